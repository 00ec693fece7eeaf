"""Compares what a source did with what its checks expect. Expected values never leave this side."""

from collections.abc import Sequence
from dataclasses import replace

from harness.judging.hooks import Hooks
from harness.judging.order import running_order
from harness.model.case import Case, Check, Limits, Source
from harness.model.results import Failure, FailureKind, Observation, Outcome
from harness.sandbox.execute import Batch, Execution, Launcher, Module, call_step
from harness.sandbox.reply import StepResult
from harness.values.compare import equal, raised_as

PRELUDE_NAME = "<prelude>"
# Wrong values repeat from one submission to the next, so a few short ones are remembered.
_VALUES_REMEMBERED = 8
_SHORT_VALUE_BYTES = 256
_OUTCOMES = {
    FailureKind.TIMEOUT: Outcome.TIMEOUT,
    FailureKind.MEMORY: Outcome.MEMORY,
    FailureKind.CRASH: Outcome.CRASHED,
    FailureKind.SKIPPED: Outcome.SKIPPED,
}


def module_for(case: Case, source: Source) -> Module:
    return Module(source, before=(Source(PRELUDE_NAME, case.prelude),) if case.prelude else ())


def batch_of(groups: Sequence[Sequence[Check]]) -> Batch:
    """The checks' inputs, without their expected values."""
    return Batch(
        [
            [call_step(c.call.function, c.call.packed, c.compare.any_sequence) for c in group]
            for group in groups
        ]
    )


class Judge:
    """Judges any number of sources on one list of checks, which it encodes once. Thread-safe."""

    def __init__(
        self, launcher: Launcher, case: Case, hooks: Hooks, checks: Sequence[Check]
    ) -> None:
        self.launcher, self.case, self.hooks, self.checks = launcher, case, hooks, tuple(checks)
        self._has_accepts = "accepts" in hooks.defined
        # For each process, its batch and the indexes of its checks.
        self._batches = [
            (
                batch_of([[checks[index] for index in group] for group in groups]),
                [index for group in groups for index in group],
            )
            for groups in running_order(checks)
        ]
        # For each check, the observations that are known already, by the value's JSON.
        self._known = [self._exact_pass(check) for check in checks]

    def on(self, checks: Sequence[Check]) -> "Judge":
        """A judge of the same case on other checks."""
        return Judge(self.launcher, self.case, self.hooks, checks)

    def _exact_pass(self, check: Check) -> dict[bytes, Observation]:
        """A value that equals the expected one to the byte passes under any `compare` rules."""
        if self._has_accepts or check.raises or '"$type":"object"' in check.expected_json:
            return {}
        return {check.expected_json.encode(): Observation(check, Outcome.PASSED, check.expected)}

    def observe(self, source: Source, limits: Limits | None = None) -> tuple[Observation, ...]:
        """Run a source, and return an observation for each check, in the order of `checks`."""
        return self.launcher.run(self.observe_async(source, limits))

    async def observe_async(
        self, source: Source, limits: Limits | None = None
    ) -> tuple[Observation, ...]:
        """As `observe`, for `Launcher.run_all`."""
        execution = Execution(module_for(self.case, source), limits or self.case.limits)
        by_index: dict[int, Observation] = {}
        for batch, indexes in self._batches:
            observations = [
                (not result.output and self._known[index].get(result.value_json))
                or self._observation(index, result)
                for index, result in zip(indexes, await execution.run(batch), strict=True)
            ]
            if self._has_accepts:
                # Each batch has its own hook process, so that hidden checks stay apart there too.
                await self._ask_accepts(observations)
            by_index.update(zip(indexes, observations, strict=True))
        return tuple(map(by_index.__getitem__, range(len(self.checks))))

    def not_run(self, reason: Failure) -> tuple[Observation, ...]:
        """The observations of a source that may not be run."""
        return tuple(Observation(check, Outcome.ERROR, error=reason) for check in self.checks)

    def _observation(self, index: int, result: StepResult) -> Observation:
        observation, known = _compare(self.checks[index], result), self._known[index]
        is_short_value = 0 < len(result.value_json) <= _SHORT_VALUE_BYTES and not result.output
        if is_short_value and len(known) < _VALUES_REMEMBERED:
            known[result.value_json] = observation
        return observation

    async def _ask_accepts(self, observations: list[Observation]) -> None:
        """Replace each outcome that came from comparing values with the hook's."""
        values = {
            position: (each.check, each.actual)
            for position, each in enumerate(observations)
            if not each.error and not each.check.raises
        }
        results = await self.hooks.accepts([*values.values()])
        for position, result in zip(values, results, strict=True):
            observations[position] = _decided_by_hook(observations[position], result)


def _compare(check: Check, result: StepResult) -> Observation:
    failure = result.failure
    if failure is None:
        right = not check.raises and equal(result.value, check.expected, check.compare)
        outcome = Outcome.PASSED if right else Outcome.FAILED
    elif failure.kind is FailureKind.EXCEPTION and raised_as(result.classes, check.raises):
        outcome = Outcome.PASSED
    else:
        outcome = _OUTCOMES.get(failure.kind, Outcome.ERROR)
    return Observation(check, outcome, result.value, failure, result.output)


def _decided_by_hook(observation: Observation, result: StepResult) -> Observation:
    outcome = Outcome.PASSED if result.value is True else Outcome.FAILED
    if not result.failure:
        return replace(observation, outcome=outcome)
    outcome = Outcome.SKIPPED if result.failure.kind is FailureKind.SKIPPED else outcome
    return replace(observation, outcome=outcome, note=f"`accepts`: {result.failure.summary}")
