"""Varies the snippets of a project's tests, and keeps those on which two copies differ.

The candidate reports which lines of the changed functions each snippet ran. An input that takes a
new way through them is varied further. Each difference goes to `examiner.py`.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from harness.model.steps import Call
from harness.repair.behaviour.changes import ChangedFunction, LineTable, edited_names
from harness.repair.behaviour.examiner import Examiner, Suspect
from harness.repair.behaviour.families import Families
from harness.repair.behaviour.recorded import Seed
from harness.repair.behaviour.replay import Budget, ReplayError
from harness.repair.behaviour.results import BehaviourFindings, Response, View
from harness.repair.behaviour.sides import Sides, agree, expecting, observed
from harness.repair.defaults import DEFAULT_TRIES
from harness.repair.projects.outcomes import file_of
from harness.repair.projects.suite import Copy
from harness.repair.search.constants import Constants
from harness.values.codec import ValueLimitError

# For the default number of tries. With the last request, which may run over, that is under 10 s.
_SECONDS = 8.5
# By when each stage ends, as shares of the time. The examiner gets the rest.
_END_OF_SEEDS = 0.35
_END_OF_VARYING = 0.6
_END_OF_VARYING_IN_VAIN = 0.75
_LEAST_SECONDS = 0.1
_FIRST_BATCH = 60
_LARGEST_BATCH = 240
_TRIES_PER_PARENT = 6
_PARENTS_DRAWN = 4
# Inputs that take less than this all count as equally quick, so that a seed gives the same ones.
_QUICK_SECONDS = 0.004
_IDLE_BATCHES = 5
_LONGEST_SOURCE = 5000
_ODDS_OF_A_TELLING_TEST = 0.5
# That an input is varied further, although it took no new way.
_ODDS_OF_A_PARENT = 0.05


@dataclass(frozen=True)
class Quest:
    """What to search. The `functions` are the candidate's, and `seeds` come from its run.

    If the reference `is_known_right`, one difference is enough. An input then counts only if the
    reference answers it, or raises as it does in the test.
    """

    functions: Sequence[ChangedFunction]
    seeds: Sequence[Seed]
    # Those that the change fixes or breaks.
    telling_tests: Collection[str]
    constants: Constants
    is_known_right: bool
    tries: int
    seed: int


def explore(quest: Quest, reference: Copy, candidate: Copy) -> BehaviourFindings:
    with ExitStack() as stack:
        return _Explorer(quest, (reference, candidate), stack).run()


class _Input(NamedTuple):
    """A snippet to try, and the one from the tests that it descends from."""

    call: Call
    seed: Seed
    # How long it took, once it has been tried.
    seconds: float = 0


class _Explorer:
    def __init__(self, quest: Quest, copies: tuple[Copy, Copy], stack: ExitStack) -> None:
        self._quest = quest
        self._budget = Budget(_SECONDS * max(1, quest.tries / DEFAULT_TRIES))
        self._random = Random(quest.seed)
        snippets = [each.snippet for each in quest.seeds]
        self._families = Families(snippets, quest.constants, self._random)
        files = {file_of(each.test) for each in snippets} - {""}
        self._sides = Sides(copies, files, self._families, self._budget, stack)
        self._lines = LineTable(quest.functions)
        self._examiner = Examiner(
            self._sides, self._families, self._lines, self._budget, quest.is_known_right
        )
        self._tried = 0
        self._seen: set[str] = set()
        self._reached: set[int] = set()
        # The inputs to vary, by the lines that they ran.
        self._parents: dict[frozenset[int], list[_Input]] = defaultdict(list)
        self._parents_from_telling_tests: dict[frozenset[int], list[_Input]] = defaultdict(list)
        self._reference_on_seeds: dict[Seed, Response] = {}
        self._large_numbers = True

    def run(self) -> BehaviourFindings:
        is_cut_short = False
        try:
            self._sides.start(self._lines.by_path())
            self._try_seeds()
            self._try_variations()
            self._examiner.finish()
        except ReplayError:
            is_cut_short = True
        reached = self._lines.functions_of(self._reached)
        edited = edited_names(self._quest.functions)
        return BehaviourFindings(
            self._tried,
            self._quest.seed,
            tuple(self._examiner.changes),
            unreached=tuple(name for name in edited if name not in reached),
            is_cut_short=is_cut_short,
        )

    def _try_seeds(self) -> None:
        inputs = [_Input(self._families.call_of(each.snippet), each) for each in self._quest.seeds]
        for start in range(0, len(inputs), _FIRST_BATCH):
            self._try(self._unseen(inputs[start : start + _FIRST_BATCH]), _END_OF_SEEDS)
        self._sides.shorten_limits()

    def _try_variations(self) -> None:
        idle = 0
        size = _FIRST_BATCH
        while self._parents and idle < _IDLE_BATCHES and self._tried < self._quest.tries:
            if self._examiner.has_enough():
                return
            end = _END_OF_VARYING if self._examiner.has_suspects else _END_OF_VARYING_IN_VAIN
            if self._budget.left(end) < _LEAST_SECONDS:
                return
            inputs = self._unseen(self._variations(size, self._budget.left(end) / 2))
            idle = 0 if inputs else idle + 1
            self._try(inputs, end)
            size = min(2 * size, _LARGEST_BATCH)

    def _variations(self, count: int, seconds: float) -> list[_Input]:
        """Up to `count`, but no more than will probably run in that time."""
        inputs: list[_Input] = []
        while len(inputs) < count and seconds > 0:
            # Of a few parents, a quick one is the likeliest to be taken.
            few = [self._parent() for _ in range(_PARENTS_DRAWN)]
            weights = [1 / max(each.seconds, _QUICK_SECONDS) for each in few]
            [parent] = self._random.choices(few, weights)
            for _ in range(_TRIES_PER_PARENT):
                call = self._families.varied(parent.call, self._large_numbers)
                inputs.append(_Input(call, parent.seed))
                seconds -= parent.seconds
        return inputs

    def _parent(self) -> _Input:
        """A rare way through the code, such as that of a special case, is as likely as any."""
        random = self._random
        parents = self._parents
        if self._parents_from_telling_tests and random.random() < _ODDS_OF_A_TELLING_TEST:
            parents = self._parents_from_telling_tests
        ways = list(parents)
        if random.random() < 0.5:
            new_lines = random.choice(list(dict.fromkeys(way & self._lines.new for way in ways)))
            ways = [way for way in ways if way & self._lines.new == new_lines]
        return random.choice(parents[random.choice(ways)])

    def _unseen(self, inputs: Sequence[_Input]) -> list[_Input]:
        fresh = []
        for each in inputs:
            try:
                key = each.call.key
            except ValueLimitError:
                continue
            if key not in self._seen and len(key) <= _LONGEST_SOURCE:
                self._seen.add(key)
                fresh.append(each)
        return fresh[: self._quest.tries - self._tried]

    def _try(self, inputs: Sequence[_Input], share: float) -> None:
        sides = self._sides
        # The reference will need as long as the candidate.
        seconds = self._budget.left(share) / 2
        responses = sides.ask(sides.candidate, [each.call for each in inputs], seconds, trace=True)
        # What runs no changed function cannot differ.
        pairs = [
            (each, response)
            for each, response in zip(inputs, responses, strict=True)
            if response.lines or response.view is View.DEATH
        ]
        answers = sides.ask(sides.reference, [each.call for each, _ in pairs], 2 * seconds)
        for (each, response), answer in zip(pairs, answers, strict=True):
            if View.DEATH in (response.view, answer.view):
                self._large_numbers = False
            self._reference_on_seeds.setdefault(each.seed, answer)
            if self._counts(answer, each.seed):
                self._tried += 1
                self._note(each, answer, response)

    def _counts(self, answer: Response, seed: Seed) -> bool:
        if answer.view is View.RAISES and self._quest.is_known_right:
            return seed.may_raise and answer == self._reference_on_seeds[seed]
        return answer.is_answer

    def _note(self, tried: _Input, answer: Response, response: Response) -> None:
        call, seed, _ = tried
        tried = tried._replace(seconds=response.seconds)
        is_seed = call == self._families.call_of(seed.snippet)
        is_from_telling_test = seed.origin in self._quest.telling_tests
        if response.view is not View.NONE and not agree(answer, response):
            suspect = Suspect(observed(expecting(call, answer), response), seed.is_internal)
            self._examiner.add(suspect, is_shown_by_a_test=is_seed and is_from_telling_test)
        if not response.is_answer:
            return
        lines = response.lines
        self._reached |= lines
        if is_seed or lines not in self._parents or self._random.random() < _ODDS_OF_A_PARENT:
            self._parents[lines].append(tried)
            if is_from_telling_test:
                self._parents_from_telling_tests[lines].append(tried)
