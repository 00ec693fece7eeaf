"""Chooses among the differences that a search has seen, and confirms and shrinks those."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from harness.model.results import Observation, Outcome
from harness.model.steps import Call
from harness.repair.behaviour.changes import LineTable
from harness.repair.behaviour.families import Families
from harness.repair.behaviour.replay import Budget, ReplayQuestion
from harness.repair.behaviour.results import ChangedBehaviour, Response, View
from harness.repair.behaviour.sides import Sides, agree, expecting, observed
from harness.repair.search.confirming import Confirmer
from harness.values.show import show

_MOST_SHOWN = 5
_SUSPECTS_PER_WAY = 5
_SUSPECTS_TO_SIFT = 20
_SHRINK_BATCH = 30
# As a share of the time. The rest is for confirming what shrinking gave.
_END_OF_SHRINKING = 0.85
# A candidate is stuck if it needs more than this, where the reference is so many times quicker.
_SECONDS_TO_BE_STUCK = 1.0
_STUCK_TIME_FACTOR = 30
_PYTEST_FAILURE = Response(View.RAISES, "builtins.Failed")


class Suspect(NamedTuple):
    """`failure` expects the reference's `Response`, and has the candidate's."""

    failure: Observation
    is_internal: bool


class _Way(NamedTuple):
    """Differences of one way probably have one cause, so only one of them is shown."""

    new_lines: frozenset[int]
    reference_raises: bool
    candidate_raises: bool


class Examiner:
    """If the reference `is_known_right`, one true difference is enough."""

    def __init__(
        self,
        sides: Sides,
        families: Families,
        lines: LineTable,
        budget: Budget,
        is_known_right: bool,
    ) -> None:
        self._sides = sides
        self._families = families
        self._lines = lines
        self._budget = budget
        self._is_known_right = is_known_right
        self._confirmer = Confirmer(sides, sides.run_candidate)
        self._suspects: dict[_Way, list[Suspect]] = defaultdict(list)
        self._ways_shown_by_tests: set[_Way] = set()
        self._deaths: list[Call] = []
        self._found: dict[_Way, ChangedBehaviour] = {}

    @property
    def changes(self) -> list[ChangedBehaviour]:
        """Where `pytest.raises` misses its exception, the bare call shows the same more plainly."""
        plain = {way.new_lines for way, each in self._found.items() if not _fails_in_pytest(each)}
        return [
            each
            for way, each in self._found.items()
            if not _fails_in_pytest(each) or way.new_lines not in plain
        ]

    @property
    def has_suspects(self) -> bool:
        return bool(self._suspects or self._deaths)

    def add(self, suspect: Suspect, is_shown_by_a_test: bool) -> None:
        if suspect.failure.actual.view is View.DEATH:
            self._deaths.append(suspect.failure.check.call)
            return
        way = self._way_of(suspect.failure)
        self._suspects[way].append(suspect)
        if is_shown_by_a_test:
            self._ways_shown_by_tests.add(way)

    def has_enough(self) -> bool:
        """An input that is like the tests' is the most believable, so the search can end there."""
        if self._is_known_right:
            suspects = (each for found in self._suspects.values() for each in found)
            if any(self._is_like_the_tests(each.failure) for each in suspects):
                self._examine_suspects()
        return bool(self._found)

    def finish(self) -> None:
        if not self._found:
            self._examine_suspects()
        if not self._found:
            self._examine_death()

    def _way_of(self, failure: Observation) -> _Way:
        return _Way(
            failure.actual.lines & self._lines.new,
            failure.expected.view is View.RAISES,
            failure.actual.view is View.RAISES,
        )

    def _is_like_the_tests(self, failure: Observation) -> bool:
        return self._families.is_like_the_tests(failure.check.call)

    def _examine_suspects(self) -> None:
        ranked = self._steady_suspects()

        def interest(way: _Way) -> tuple[object, ...]:
            """First what no test shows, and of that first where the reference has an answer."""
            both_raise = way.reference_raises and way.candidate_raises
            is_known = way in self._ways_shown_by_tests
            return is_known, way.reference_raises, both_raise, self._rank(ranked[way][0])

        wanted = 1 if self._is_known_right else _MOST_SHOWN
        confirmed = []
        for way in sorted(ranked, key=interest):
            failures = (each.failure for each in ranked[way][:_SUSPECTS_PER_WAY])
            if found := next(filter(self._is_true, failures), None):
                confirmed.append(found)
            if len(confirmed) == wanted or (confirmed and self._budget.left(_END_OF_SHRINKING) < 0):
                break
        for done, failure in enumerate(confirmed):
            seconds = self._budget.left(_END_OF_SHRINKING) / (len(confirmed) - done)
            self._keep(self._shrunk(failure, seconds))

    def _steady_suspects(self) -> dict[_Way, list[Suspect]]:
        """Take the best of each way that another interpreter gives the same answer for.

        One request does for all. Else those that hold an address would crowd out the true ones.
        """
        suspects = [
            each
            for found in self._suspects.values()
            for each in sorted(found, key=self._rank)[:_SUSPECTS_TO_SIFT]
        ]
        self._suspects.clear()
        steady: dict[_Way, list[Suspect]] = defaultdict(list)
        if suspects:
            again = self._sides.observe([each.failure.check for each in suspects], hash_seed=1)
            for suspect, observation in zip(suspects, again, strict=True):
                if observation.passed:
                    steady[self._way_of(suspect.failure)].append(suspect)
        return steady

    def _rank(self, suspect: Suspect) -> tuple[bool, bool, int]:
        source = self._families.snippet_of(suspect.failure.check.call).source
        return suspect.is_internal, not self._is_like_the_tests(suspect.failure), len(source)

    def _is_true(self, failure: Observation) -> bool:
        # Most false suspects come from what an earlier snippet left behind, and pass alone.
        if self._confirmer.rerun(failure.check).outcome is not Outcome.FAILED:
            return False
        if sorted(show(failure.actual.value)) == sorted(show(failure.expected.value)):
            self._confirmer.doubt_order()
        return self._confirmer.is_true(failure.check) and self._budget.left() > 0

    def _shrunk(self, failure: Observation, seconds: float) -> Observation:
        """A smaller input that differs in the same way, and that is as much like the tests'."""
        families = self._families
        end = self._budget.left() - seconds
        must_be_like = self._is_like_the_tests(failure)
        best = failure

        def first_failure(calls: Sequence[Call], may_run_less: bool = False) -> Observation | None:
            calls = [each for each in calls if not must_be_like or families.is_like_the_tests(each)]
            for start in range(0, len(calls), _SHRINK_BATCH):
                if self._budget.left() <= end:
                    return None
                batch = calls[start : start + _SHRINK_BATCH]
                if found := self._first_like(best, batch, may_run_less):
                    return found
            return None

        while shorter := first_failure(list(families.shorter(best.check.call)), may_run_less=True):
            best = shorter
        shrinker = families.maker(best.check.call).shrinker(first_failure, best)
        shrinker.run()
        if shrinker.best is not failure and self._is_true(shrinker.best):
            return shrinker.best
        return failure

    def _first_like(
        self, model: Observation, calls: Sequence[Call], may_run_less: bool
    ) -> Observation | None:
        """The first call that differs as `model` does. With fewer statements, fewer lines run."""
        sides = self._sides
        wanted = model.actual.lines & self._lines.new
        pairs = []
        responses = sides.ask(sides.candidate, calls, trace=True)
        for call, response in zip(calls, responses, strict=True):
            lines = response.lines & self._lines.new
            is_same_way = lines <= wanted if may_run_less else lines == wanted
            if is_same_way and response.lines and _is_same_sort(response, model.actual):
                pairs.append((call, response))
        answers = sides.ask(sides.reference, [call for call, _ in pairs])
        for (call, response), answer in zip(pairs, answers, strict=True):
            if _is_same_sort(answer, model.expected) and not agree(answer, response):
                return observed(expecting(call, answer), response)
        return None

    def _examine_death(self) -> None:
        """Is the candidate stuck, or does it crash, where the reference answers at once?"""
        if not self._deaths or self._budget.left() < _SECONDS_TO_BE_STUCK:
            return
        call = min(self._deaths, key=lambda each: len(each.key))
        question = ReplayQuestion(self._families.snippet_of(call), _SECONDS_TO_BE_STUCK)
        [answer] = self._sides.reference.ask([question])
        if answer.is_answer and answer.seconds * _STUCK_TIME_FACTOR < _SECONDS_TO_BE_STUCK:
            [response] = self._sides.candidate.ask([question])
            if response.view is View.DEATH:
                self._keep(observed(expecting(call, answer), response))

    def _keep(self, failure: Observation) -> None:
        """Shrinking may have led to a way that is shown already."""
        way = self._way_of(failure)
        change = ChangedBehaviour(
            self._families.snippet_of(failure.check.call),
            failure.expected,
            failure.actual,
            self._lines.functions_of(failure.actual.lines),
            is_shown_by_a_test=way in self._ways_shown_by_tests,
        )
        self._found.setdefault(way, change)


def _fails_in_pytest(change: ChangedBehaviour) -> bool:
    return _PYTEST_FAILURE in (change.reference, change.candidate)


def _is_same_sort(one: Response, other: Response) -> bool:
    """Both give a value, or both raise the same exception."""
    if View.RAISES in (one.view, other.view):
        return one == other
    return one.is_answer and other.is_answer
