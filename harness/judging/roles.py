"""Runs a case's own implementations, and tests what their roles claim.

`buggy` and `partial` claim to load and to fail a check. `repaired` claims to pass them all.
"""

from itertools import groupby
from operator import attrgetter

from harness.errors import counted
from harness.judging.judge import Judge
from harness.judging.setups import verify_with_implementations
from harness.model.case import Implementation, Role
from harness.model.results import CaseRun, FailureKind, Observation, Result, all_passed


def run_case(judge: Judge, variant: int | None = None) -> CaseRun:
    """Each implementation's tables, and which of the roles' claims do not hold."""
    implementations = judge.case.implementations
    chosen = judge
    if variant is not None:
        chosen = judge.on([check for check in judge.checks if check.variant == variant])
    observed = chosen.observe_each([each.source for each in implementations])
    if judge.case.first(Role.REPAIRED):
        verify_with_implementations(judge.case, observed)
    results = []
    problems = {}
    for implementation, observations in zip(implementations, observed, strict=True):
        for number, group in groupby(observations, key=attrgetter("check.variant")):
            results.append(Result(implementation, number, tuple(group)))
        should_fail = implementation.role is not Role.REPAIRED
        if chosen is not judge and should_fail and all_passed(observations):
            # The claim is about the whole case: the defect may show in another variant.
            observations = judge.observe(implementation.source)
        if problem := _broken_claim(implementation, observations):
            problems[implementation.name] = problem
    return CaseRun(judge.case, tuple(results), tuple(problems.values()), tuple(problems))


def _broken_claim(implementation: Implementation, observations: tuple[Observation, ...]) -> str:
    name = implementation.source.name
    for observation in observations:
        error = observation.error
        if error and error.unusable:
            place = f"{error.file or name}:{error.line}" if error.line else name
            if error.file:
                place = f"{name}, through {place},"
            if error.kind is FailureKind.COMPILE:
                return f"{place} {error.message}"
            return f"{place} does not load: {error.summary}"
    failing = [each.check for each in observations if not each.passed]
    if implementation.role is not Role.REPAIRED:
        return "" if failing else f"{name} passes every check, so no check shows its defect"
    if not failing:
        return ""
    first = "a hidden check" if failing[0].hidden else f"`{failing[0].name}`"
    count = counted(len(failing), "check")
    return f"{name} fails {count}, starting with {first} in variant {failing[0].variant}"
