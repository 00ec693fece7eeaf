"""Runs a candidate on the inputs of a search, and decides what each difference proves.

A suspect is an input that the candidate failed in a batch. If `confirming.py` finds the difference
true, it is a counterexample within the contract, and a lead elsewhere.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from itertools import takewhile
from math import inf

from harness.model.case import Limits
from harness.model.check import Check
from harness.model.results import FailureKind, Observation, Outcome
from harness.model.source import Source
from harness.model.steps import Call, Channel
from harness.repair.results import Doubt, Findings
from harness.repair.search.arguments import Arguments
from harness.repair.search.confirming import Confirmer
from harness.repair.search.forms import PROGRAM, function_of, given_to, is_call
from harness.repair.search.literals import literals_of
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
    if error and error.is_a_signal:
        return False
    return error is not None and (
        error.ends_process
        or error.kind is FailureKind.VALUE_LIMIT
        or error.exception == "RecursionError"
    )


def _is_wrong(observation: Observation) -> bool:
    """Did it give another answer, or raise another exception?"""
    return not observation.passed and not _is_exhausted(observation)


def _is_small(call: Call) -> bool:
    if function_of(call.function) == PROGRAM:
        return False
    if is_call(call):
        parts = list(scalars(input_of(call)))
    else:
        parts = list(scalars([literals_of(step).values for step in call.args]))
    size = sum(len(part) if type(part) in (str, bytes) else 1 for part in parts)
    numbers = [part for part in parts if type(part) in (int, float, Decimal, Fraction)]
    try:
        return size <= _SMALL and all(abs(number) <= _SMALL for number in numbers)
    except ArithmeticError:
        return False


class _Search:
    def __init__(self, probes: Probes, candidate: Source) -> None:
        self._probes = probes
        self._reference = probes.reference
        self._candidate = candidate
        self._judge = probes.reference.judge
        self._limits = probes.reference.limits_for(candidate)
        self._confirmer = Confirmer(probes.reference, self._observe)
        self._leads: dict[Doubt, Observation] = {}
        # The calls that must come before the lead about state.
        self._earlier: tuple[Check, ...] = ()
        self._has_likely_lead = False
        self._deaths = 0
        # Examining an exhaustion is expensive, so only this many are, by the size of their input.
        self._exhaustions_left = {"small": 2, "large": 1}

    def run(self, batches: Iterable[list[Check]]) -> Findings:
        seed = self._probes.seed
        tried = 0
        searched: set[str] = set()
        for checks in batches:
            observations = self._observe(checks, self._limits)
            ran = [each for each in observations if each.outcome is not Outcome.SKIPPED]
            tried += len(ran)
            searched.update(each.check.place for each in ran)
            if proof := self._examine_batch(ran):
                return Findings(tried, seed, proof)
            can_learn_more = self._probes.has_contract or not self._has_likely_lead
            if not can_learn_more or self._deaths >= _MAX_DEATHS:
                break
        if not self._leads:
            self._compare_arguments()
        if lead := self._leads.get(Doubt.CONTRACT):
            exclusion = self._exclusion(lead)
            return Findings(tried, seed, lead=lead, doubt=Doubt.CONTRACT, exclusion=exclusion)
        if lead := self._leads.get(Doubt.STATE):
            return Findings(tried, seed, lead=lead, doubt=Doubt.STATE, earlier=self._earlier)
        findings = Findings(tried, seed, not_covered=self._not_covered(searched))
        for doubt in (Doubt.RESOURCES, Doubt.ARGUMENTS):
            if doubt in self._leads:
                return replace(findings, lead=self._leads[doubt], doubt=doubt)
        return findings

    def _observe(self, checks: Sequence[Check], limits: Limits | None) -> Sequence[Observation]:
        return self._judge.on(checks).observe(self._candidate, limits)

    def _not_covered(self, searched: set[str]) -> tuple[Check, ...]:
        """The case's checks that belong to none of the forms that were searched."""
        # A check may hold lists, so it cannot be in a set itself.
        covered = {id(check) for name in searched for check in self._reference.forms[name].checks}
        return tuple(check for check in self._judge.case.checks if id(check) not in covered)

    def _compare_arguments(self) -> None:
        checks = self._probes.watching_arguments
        observations = self._observe(checks, self._limits)
        changed = [
            each for each in observations if not each.passed and each.channel is Channel.ARGS_AFTER
        ]
        if lead := self._first_true(changed, batch=()):
            self._leads[Doubt.ARGUMENTS] = lead

    def _exclusion(self, lead: Observation) -> str:
        """An `admits` expression that would exclude a lead which is unlike the checks."""
        case = self._judge.case
        maker = self._probes.makers.get(lead.check.place)
        if lead.check.call.function != case.function or not isinstance(maker, Arguments):
            return ""
        names = []
        if parameters := parameters_of(case.function, case, self._reference.source):
            names = [each.arg for each in parameters.posonlyargs + parameters.args]
        return maker.likeness.exclusion(input_of(lead.check.call), names)

    def _examine_batch(self, batch: list[Observation]) -> Observation | None:
        """Return a counterexample, or note leads."""
        if any(_is_wrong(each) for each in batch):
            wrong = [each for each in self._confirmer.steady_part(batch) if _is_wrong(each)]
            if proof := self._examine_wrong(wrong, batch):
                return proof
        for suspect in batch:
            if suspect.passed or not _is_exhausted(suspect):
                continue
            if proof := self._examine_exhaustion(suspect):
                return proof
        return None

    def _examine_wrong(
        self, suspects: list[Observation], batch: list[Observation]
    ) -> Observation | None:
        inside, outside = [], []
        for each in suspects:
            if self._probes.is_within_contract(given_to(each.check)):
                inside.append(each)
            else:
                outside.append(each)
        if proof := self._first_true(inside, batch):
            # Without `admits`, a shrunk input may be outside the contract. A batch is sorted by
            # size, so this is already the smallest drawn input that is confirmed to fail.
            can_admit = self._probes.contract.can_admit(given_to(proof.check))
            return self._smallest_true(proof) if can_admit else proof
        if not self._has_likely_lead:
            self._note_lead(outside, batch)
        return None

    def _note_lead(self, suspects: list[Observation], batch: list[Observation]) -> None:
        is_likely = self._probes.is_like_the_checks
        likely = [each for each in suspects if is_likely(given_to(each.check))]
        if lead := self._first_true(likely, batch):
            self._leads[Doubt.CONTRACT] = self._smallest_true(lead, is_likely)
            self._has_likely_lead = True
        elif Doubt.CONTRACT not in self._leads and (lead := self._first_true(suspects, batch)):
            self._leads[Doubt.CONTRACT] = self._smallest_true(lead)

    def _first_true(
        self, suspects: list[Observation], batch: Sequence[Observation]
    ) -> Observation | None:
        """The first true difference. One that needs earlier calls of `batch` is noted as a lead."""
        for rerun in self._reruns(suspects):
            if rerun.passed:
                self._note_state(rerun.check, batch)
            elif self._confirmer.is_true(rerun.check):
                return rerun
        return None

    def _reruns(self, suspects: list[Observation]) -> Iterator[Observation]:
        """Run the first suspects and a sample of the rest alone, if the reference confirms them."""
        stride = len(suspects) // _SUSPECTS_TO_RERUN + 1
        rest = suspects[_SUSPECTS_TO_RERUN::stride]
        for suspect in (*suspects[:_SUSPECTS_TO_RERUN], *rest):
            rerun = self._rerun(suspect.check)
            # The reference runs after the candidate, to reveal a result that depends on the clock.
            if not _is_exhausted(rerun) and self._reference.confirms(suspect.check):
                yield rerun

    def _note_state(self, check: Check, batch: Sequence[Observation]) -> None:
        if not batch or Doubt.STATE in self._leads:
            return
        before = list(takewhile(lambda each: each is not check, (each.check for each in batch)))
        if earlier := self._confirmer.needed_before(check, before):
            lead = self._confirmer.rerun(check, earlier)
            # With a note it was `accepts` that failed, and that may keep state of its own.
            if _is_wrong(lead) and not lead.note:
                self._leads[Doubt.STATE] = lead
                self._earlier = earlier

    def _smallest_true(
        self, failure: Observation, keep: Callable[[Call], bool] | None = None
    ) -> Observation:
        """Shrinking takes less care than `is_true`, so its result is confirmed once more."""
        smallest, _ = self._shrunk(failure, keep)
        if smallest is failure or self._confirmer.is_true(smallest.check):
            return smallest
        return failure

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
        size = "small" if is_small else "large"
        if not self._exhaustions_left[size]:
            return None
        self._exhaustions_left[size] -= 1
        smallest, is_stuck = self._shrunk(suspect) if is_small else (suspect, False)
        rerun = self._rerun(smallest.check, with_more_time=is_stuck)
        is_allowed = self._probes.is_within_contract
        if not rerun.passed and is_allowed(call) and not is_allowed(given_to(rerun.check)):
            # Without `admits`, shrinking can leave the contract. Go back to the drawn input. The
            # code counts as stuck only if it finishes neither input in the longer time.
            is_stuck = is_stuck and _is_exhausted(rerun)
            rerun = self._rerun(suspect.check, with_more_time=is_stuck)
        if rerun.passed or not self._reference.confirms(rerun.check):
            return None
        # A timeout has now been seen twice, and each further one would take seconds.
        if rerun.outcome is not Outcome.TIMEOUT and not self._confirmer.is_true(rerun.check):
            return None
        if _is_exhausted(rerun) and not is_stuck:
            self._leads.setdefault(Doubt.RESOURCES, rerun)
        elif is_allowed(given_to(rerun.check)):
            return rerun
        else:
            self._leads.setdefault(Doubt.CONTRACT, rerun)
        return None

    def _rerun(self, check: Check, with_more_time: bool = False) -> Observation:
        """Run in a clean process, for at least the case's time."""
        limits = self._judge.case.limits
        seconds = round(_STUCK_TIME_FACTOR * self._limits.cpu_seconds, 1)
        if with_more_time and seconds > limits.cpu_seconds:
            limits = replace(limits, cpu_seconds=seconds, wall_seconds=None)
        return self._confirmer.rerun(check, limits=limits)

    def _shrunk(
        self, failure: Observation, keep: Callable[[Call], bool] | None = None
    ) -> tuple[Observation, bool]:
        """A smaller failure of the same sort, and whether nothing smaller was left to try."""
        exhausted = _is_exhausted(failure)
        # Slow code uses up its time limit on most proposals, so the total time is limited too.
        seconds = _SHRINK_TIME_FACTOR * self._limits.cpu_seconds if exhausted else inf
        deadline = time.monotonic() + seconds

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
        observations = self._observe(checks, limits)
        failures = [
            each for each in observations if each.has_failed and _is_exhausted(each) is exhausted
        ]
        if exhausted:
            return failures[0] if failures else None
        return next((each for each in self._reruns(failures) if not each.passed), None)
