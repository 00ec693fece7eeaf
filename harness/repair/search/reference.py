"""Runs a case's `repaired` implementation, to get the expected results of new inputs."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from harness.judging.inputs import module_for
from harness.judging.judge import Judge
from harness.model.case import Limits, Role
from harness.model.check import Check
from harness.model.results import CaseRun, Failure, Outcome, all_passed
from harness.model.source import Source
from harness.model.steps import Call
from harness.repair.search.contract import Contract
from harness.repair.search.parts import HOLDS_AN_OBJECT, input_of, scalars
from harness.sandbox.reply import StepResult
from harness.values.compare import Compare, Tolerance

_QUICK_SECONDS = 0.1
_DEATHS_PER_BATCH = 4
_REPEATS = 20
# Right programs that add up in another order differ by about this much.
_ROUNDING = 1e-9
_ROUNDING_OF_AN_ARGUMENT = 1e-14


def quick_limits(judge: Judge, source: Source) -> Limits:
    """Short limits within which a source still finishes the checks, so that a hang is cheap."""
    limits, seconds = judge.case.limits, _QUICK_SECONDS
    while seconds < limits.cpu_seconds:
        quick = replace(limits, cpu_seconds=seconds, wall_seconds=2 * seconds, max_deaths=1)
        if all(each.outcome is not Outcome.TIMEOUT for each in judge.observe(source, quick)):
            return replace(quick, max_deaths=_DEATHS_PER_BATCH)
        seconds *= 4
    return replace(limits, max_deaths=_DEATHS_PER_BATCH)


class Reference:
    """The repair of a case that has been verified. Thread-safe."""

    def __init__(self, judge: Judge, run: CaseRun) -> None:
        self.judge, self.case = judge, judge.case
        self._repairs = [e.source for e in self.case.implementations if e.role is Role.REPAIRED]
        self.contract = Contract(judge.hooks)
        self.source = self._repairs[0]
        self._shown = judge.on([check for check in judge.checks if not check.hidden])
        self.limits = self.limits_for(self.source)
        self.covered = [
            check
            for check in judge.checks
            if check.is_plain_call
            and not (self.case.setups(check) or self.case.files)
            and not (check.compare.text or check.compare.ignore_case)
        ]
        self.not_covered = tuple(check for check in judge.checks if check not in self.covered)
        self._rules = {
            function: _loosest([c.compare for c in judge.checks if c.call.function == function])
            for function in {check.call.function for check in judge.checks}
        }
        self._expected_failures = [
            (each.check, each.error)
            for result in run.results
            if result.implementation.source is self.source
            for each in result.observations
            if each.error and not each.check.hidden
        ]

    def limits_for(self, source: Source) -> Limits:
        """The limits for a search's inputs, which are like those of the shown checks."""
        return quick_limits(self._shown, source)

    def answer(self, calls: Sequence[Call]) -> tuple[list[Check], list[Call]]:
        """A check for each call that has a right answer, and the calls that ended the process."""
        module, fatal = module_for(self.case, self.source), []
        checks: list[Check] = []
        for function, group in groupby(calls, key=lambda call: call.function):
            batch, drain = list(group), self._rules[function].any_sequence
            results = self.judge.launcher.call(module, batch, self.limits, drain)
            checks += filter(None, map(self._as_check, batch, results))
            failures = zip(batch, (each.failure for each in results), strict=True)
            fatal += [call for call, failure in failures if failure and failure.ends_process]
        return checks, fatal

    def confirms(self, check: Check) -> bool:
        """Does every repair pass the check in a fresh process, and again each time it is asked?"""
        # The reference must repeat itself exactly: a tolerance could hide that it reads the clock.
        exact = replace(check, compare=self._rules[check.call.function])
        return all(
            all_passed(self.judge.on([exact if s is self.source else check] * _REPEATS).observe(s))
            for s in self._repairs
        )

    def _as_check(self, call: Call, result: StepResult) -> Check | None:
        rules = self._rules[call.function]
        if result.failure:
            raises = self._intended_exception(call, result.failure)
            return Check(0, "counterexample", call, None, raises, rules) if raises else None
        if any(type(each) in (float, complex) for each in scalars(result.value)):
            rules = _allowing_for_rounding(rules, call)
        check = Check(0, "counterexample", call, result.value, None, rules)
        return None if HOLDS_AN_OBJECT in check.expected_json else check

    def _intended_exception(self, call: Call, failure: Failure) -> str | None:
        """The exception to expect, if a check expects it too and the code raises it on purpose."""
        for check, known in self._expected_failures:
            alike = check.call.function == call.function and known.exception == failure.exception
            if alike and (failure.line == known.line or failure.code.startswith("raise ")):
                return check.raises
        return None


def _loosest(rules: list[Compare]) -> Compare:
    """Rules that allow every difference that any of the given rules allows."""
    tolerances = [each.tolerance for each in rules if each.tolerance]
    return Compare(
        strict_types=all(each.strict_types for each in rules),
        any_sequence=any(each.any_sequence for each in rules),
        ignore_order=any(each.ignore_order for each in rules),
        tolerance=Tolerance(max(t.abs for t in tolerances), max(t.rel for t in tolerances))
        if tolerances
        else None,
    )


def _allowing_for_rounding(rules: Compare, call: Call) -> Compare:
    sizes = [abs(each) for each in scalars(input_of(call)) if type(each) in (int, float)]
    largest = max((size for size in sizes if size < 1e300), default=0)
    noise = float(f"{_ROUNDING_OF_AN_ARGUMENT * largest:.0e}")
    tolerance = rules.tolerance or Tolerance(_ROUNDING, _ROUNDING)
    return replace(rules, tolerance=replace(tolerance, abs=max(tolerance.abs, noise)))
