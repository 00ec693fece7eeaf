"""Runs a candidate on the inputs of a search, and decides what each difference proves.

A suspect is an input that the candidate failed in a batch. It becomes a counterexample if it fails
again in a fresh process, the reference repeats its result, and it is within the contract.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from math import inf

from harness.model.check import Check
from harness.model.results import FailureKind, Observation, Outcome
from harness.model.source import Source
from harness.model.steps import Call, Channel
from harness.repair.results import Doubt, Findings
from harness.repair.search.arguments import Arguments
from harness.repair.search.forms import given_to, is_call
from harness.repair.search.parts import input_of, scalars
from harness.repair.search.probes import Probes
from harness.repair.search.signature import parameters_of

_SUSPECTS_TO_RERUN = 8
_MAX_DEATHS = 24
# These are multiples of the time that the search gives each input.
_STUCK_TIME_FACTOR = 30
_SHRINK_TIME_FACTOR = 100
# Code is only called stuck on an input with at most this many items, and no larger number.
_SMALL = 100


def search(probes: Probes, candidate: Source, batches: Iterable[list[Check]]) -> Findings:
    """Search on `batches`, which come from `probes`. Several searches may share a list of them."""
    findings = _Search(probes, candidate).run(batches)
    # A faulty strategy is reported even if the search ended before it was needed.
    probes.draws()
    return findings


def _is_exhausted(observation: Observation) -> bool:
    """Did it run out of time, memory or stack? Right code can do that on a large input."""
    error = observation.error
    return error is not None and (
        error.ends_process
        or error.kind is FailureKind.VALUE_LIMIT
        or error.exception == "RecursionError"
    )


def _is_small(call: Call) -> bool:
    if not is_call(call):
        return False
    parts = list(scalars(input_of(call)))
    size = sum(len(part) if type(part) in (str, bytes) else 1 for part in parts)
    numbers = [part for part in parts if type(part) in (int, float, Decimal, Fraction)]
    try:
        return size <= _SMALL and all(abs(number) <= _SMALL for number in numbers)
    except ArithmeticError:
        return False


class _Search:
    def __init__(self, probes: Probes, candidate: Source) -> None:
        self._probes, self._reference, self._candidate = probes, probes.reference, candidate
        self._judge = probes.reference.judge
        self._limits = probes.reference.limits_for(candidate)
        self._leads: dict[Doubt, Observation] = {}
        self._has_likely_lead = False
        self._deaths = 0
        # Examining an exhaustion is expensive. This many are left for small inputs and for others.
        self._exhaustions_left = {True: 2, False: 1}

    def run(self, batches: Iterable[list[Check]]) -> Findings:
        tried, seed, searched = 0, self._probes.seed, set[str]()
        for checks in batches:
            observations = self._judge.on(checks).observe(self._candidate, self._limits)
            ran = [each for each in observations if each.outcome is not Outcome.SKIPPED]
            tried += len(ran)
            searched.update(each.check.place for each in ran)
            if proof := self._examine_all([each for each in ran if not each.passed]):
                return Findings(tried, seed, proof)
            can_learn_more = self._probes.has_contract or not self._has_likely_lead
            if not can_learn_more or self._deaths >= _MAX_DEATHS:
                break
        if not self._leads:
            self._compare_arguments()
        if doubt := next((each for each in Doubt if each in self._leads), None):
            lead = self._leads[doubt]
            return Findings(tried, seed, None, lead, doubt, exclusion=self._exclusion(lead))
        covered = {id(check) for name in searched for check in self._reference.forms[name].checks}
        others = tuple(check for check in self._judge.case.checks if id(check) not in covered)
        return Findings(tried, seed, not_covered=others)

    def _compare_arguments(self) -> None:
        checks = self._probes.watching_arguments
        observations = self._judge.on(checks).observe(self._candidate, self._limits)
        changed = [e for e in observations if not e.passed and e.channel is Channel.ARGS_AFTER]
        if lead := self._first_confirmed(changed):
            self._leads[Doubt.ARGUMENTS] = lead

    def _exclusion(self, lead: Observation) -> str:
        """An `admits` expression that would exclude a lead which is unlike the checks."""
        case, maker = self._judge.case, self._probes.makers.get(lead.check.place)
        if lead.check.call.function != case.function or not isinstance(maker, Arguments):
            return ""
        parameters = parameters_of(case.function, case, self._reference.source)
        names = (
            [each.arg for each in parameters.posonlyargs + parameters.args] if parameters else []
        )
        return maker.likeness.exclusion(input_of(lead.check.call), names)

    def _examine_all(self, suspects: list[Observation]) -> Observation | None:
        """Return a counterexample, or note leads."""
        probes = self._probes
        wrong = [each for each in suspects if not _is_exhausted(each)]
        admitted = [each for each in wrong if probes.is_within_contract(given_to(each.check))]
        if proof := self._first_confirmed(admitted):
            # Without `admits`, a shrunk input may be outside the contract. A batch is sorted by
            # size, so this is already the smallest drawn input that is confirmed to fail.
            can_admit = probes.contract.can_admit(given_to(proof.check))
            return self._shrunk(proof)[0] if can_admit else proof
        if not self._has_likely_lead:
            self._note_lead([e for e in wrong if not probes.is_within_contract(given_to(e.check))])
        proofs = map(self._examine_exhaustion, filter(_is_exhausted, suspects))
        return next(filter(None, proofs), None)

    def _note_lead(self, suspects: list[Observation]) -> None:
        is_likely = self._probes.is_like_the_checks
        if lead := self._first_confirmed(
            [each for each in suspects if is_likely(given_to(each.check))]
        ):
            self._leads[Doubt.CONTRACT] = self._shrunk(lead, is_likely)[0]
            self._has_likely_lead = True
        elif Doubt.CONTRACT not in self._leads and (lead := self._first_confirmed(suspects)):
            self._leads[Doubt.CONTRACT] = self._shrunk(lead)[0]

    def _first_confirmed(self, suspects: list[Observation]) -> Observation | None:
        """Rerun the first suspects and a sample of the rest, until one fails in a fresh process."""
        rest = suspects[_SUSPECTS_TO_RERUN :: len(suspects) // _SUSPECTS_TO_RERUN + 1]
        for suspect in (*suspects[:_SUSPECTS_TO_RERUN], *rest):
            rerun = self._rerun(suspect.check)
            # The reference runs after the candidate, to reveal a result that depends on the clock.
            if _is_exhausted(rerun) or not self._reference.confirms(suspect.check):
                continue
            if not rerun.passed:
                return rerun
            if not suspect.note:
                self._leads.setdefault(Doubt.STATE, suspect)
        return None

    def _examine_exhaustion(self, suspect: Observation) -> Observation | None:
        """Return a counterexample if the code is stuck, and not merely slow.

        Shrinking finds the smallest input that exceeds the search's short time limit. Slow code
        only just exceeds it there, and so finishes when given much more time. Stuck code does not.
        """
        call = given_to(suspect.check)
        if suspect.outcome is not Outcome.ERROR:
            self._deaths += 1
            self._probes.avoid_slow_inputs(call)
        is_small = _is_small(call)
        if not self._exhaustions_left[is_small]:
            return None
        self._exhaustions_left[is_small] -= 1
        smallest, is_stuck = self._shrunk(suspect) if is_small else (suspect, False)
        rerun = self._rerun(smallest.check, _STUCK_TIME_FACTOR * is_stuck)
        is_allowed = self._probes.is_within_contract
        if not rerun.passed and is_allowed(call) and not is_allowed(given_to(rerun.check)):
            # Without `admits`, shrinking can leave the contract. Go back to the drawn input. The
            # code counts as stuck only if it finishes neither input in the longer time.
            is_stuck = is_stuck and _is_exhausted(rerun)
            rerun = self._rerun(suspect.check, _STUCK_TIME_FACTOR * is_stuck)
        if rerun.passed or not self._reference.confirms(rerun.check):
            return None
        if _is_exhausted(rerun) and not is_stuck:
            self._leads.setdefault(Doubt.RESOURCES, rerun)
        elif is_allowed(given_to(rerun.check)):
            return rerun
        else:
            self._leads.setdefault(Doubt.CONTRACT, rerun)
        return None

    def _rerun(self, check: Check, time_factor: int = 0) -> Observation:
        """Run in a fresh process, for the case's time or `time_factor` times the search's."""
        limits = self._judge.case.limits
        if (seconds := round(time_factor * self._limits.cpu_seconds, 1)) > limits.cpu_seconds:
            limits = replace(limits, cpu_seconds=seconds, wall_seconds=None)
        [observation] = self._judge.on([check]).observe(self._candidate, limits)
        return observation

    def _shrunk(
        self, failure: Observation, keep: Callable[[Call], bool] | None = None
    ) -> tuple[Observation, bool]:
        """A smaller failure of the same sort, and whether nothing smaller was left to try."""
        exhausted = _is_exhausted(failure)
        # Slow code uses up its time limit on most proposals, so the total time is limited too.
        deadline = time.monotonic() + (
            _SHRINK_TIME_FACTOR * self._limits.cpu_seconds if exhausted else inf
        )

        def test(calls: Sequence[Call]) -> Observation | None:
            if time.monotonic() > deadline:
                return None
            return self._first_failure(list(filter(keep, calls)), exhausted)

        shrinker = self._probes.makers[failure.check.place].shrinker(test, failure)
        is_smallest = shrinker.run()
        return shrinker.best, is_smallest and time.monotonic() <= deadline

    def _first_failure(self, calls: Sequence[Call], exhausted: bool) -> Observation | None:
        checks, _ = self._reference.answer(self._probes.contract.admitted(calls))
        limits = replace(self._limits, max_deaths=1) if exhausted else self._limits
        observations = self._judge.on(checks).observe(self._candidate, limits)
        failures = [
            each
            for each in observations
            if each.outcome not in (Outcome.PASSED, Outcome.SKIPPED)
            and _is_exhausted(each) is exhausted
        ]
        return next(iter(failures), None) if exhausted else self._first_confirmed(failures)
