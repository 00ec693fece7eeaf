"""Tells a `setup` that fails for every implementation from one that fails for some.

The first is a fault of the fixture, and must never become a student's failure.
"""

from collections.abc import Sequence

from harness.errors import InputError, Problem
from harness.judging.inputs import module_for, setup_step
from harness.model.case import Case
from harness.model.check import Check
from harness.model.results import Failure, Observation
from harness.model.source import Source
from harness.sandbox.jobs import Launcher
from harness.sandbox.python.execute import Batch, Execution

# What a setup raises when it reaches for a name that an implementation would define.
_NEEDS_AN_IMPLEMENTATION = ("NameError", "AttributeError", "ImportError")


def verify_with_implementations(case: Case, observed: Sequence[Sequence[Observation]]) -> None:
    """For a case with a repair. `observed` has the observations of each implementation."""
    for observations in zip(*observed, strict=True):
        if not observations[0].error:
            continue
        failures = [each.error for each in observations if each.error and each.error.in_setup]
        if len(failures) == len(observations):
            raise _error(case, observations[0].check, failures[-1])


def verify_alone(launcher: Launcher, case: Case) -> None:
    """For a case with no repair: run each setup on an empty module, as far as it gets."""
    # The first check that has each combination of setups and files.
    checks: dict[tuple[str, ...], Check] = {}
    for check in case.checks:
        setups = case.setups(check)
        if setups and not check.is_program:
            checks.setdefault((*setups, *check.files), check)
    execution = Execution(module_for(case, Source("empty.py", "")), case.limits)
    has_helpers = any(each.source.files for each in case.implementations)
    for check in checks.values():
        steps = list(map(setup_step, case.setups(check)))
        for step in steps[1:]:
            step["continues"] = True
        steps[0]["files"] = case.files | check.files
        results = launcher.run(execution.run(Batch([steps])))
        failure = next((result.failure for result in results if result.failure), None)
        if not failure or failure.while_loading or failure.exception in _NEEDS_AN_IMPLEMENTATION:
            continue
        if not (has_helpers and failure.exception == "ModuleNotFoundError"):
            raise _error(case, check, failure)


def _error(case: Case, check: Check, failure: Failure) -> InputError:
    where = f" at its line {failure.step_line}" if failure.step_line else ""
    cause = (
        f"the `setup` for this check fails{where}, whatever the implementation: {failure.summary}"
    )
    levels = []
    if check.setup:
        levels.append("the check")
    if any(variant.setup for variant in case.variants if variant.number == check.variant):
        levels.append("the variant")
    if case.setup:
        levels.append("case.yaml")
    cure = f"Fix `setup` in {' or '.join(levels)}. No other code was judged."
    return InputError(Problem(check.place or case.id, cause, cure))
