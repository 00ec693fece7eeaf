"""Runs a source on a case's checks, and gives each an outcome. Expected values stay here."""

import marshal
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, chain, islice
from typing import Any, NamedTuple

from harness.judging.comparing import Comparer, Comparison, deciding, not_reached
from harness.judging.hooks import Hooks, Question
from harness.judging.inputs import batch_of, module_for
from harness.judging.order import running_order
from harness.judging.parts import with_failed_parts
from harness.model.case import Case, Limits
from harness.model.check import Check
from harness.model.results import Failure, FailureKind, Observation, Outcome
from harness.model.source import Source
from harness.model.steps import Pattern
from harness.sandbox.execute import Batch, Execution, Launcher, call_step
from harness.sandbox.module import Module, load_script
from harness.sandbox.reply import StepResult

# Wrong values repeat from one submission to the next, so a few short ones are remembered.
_VALUES_REMEMBERED = 8
_SHORT_VALUE_BYTES = 256
# Most wrong code fails early, so for a verdict this many steps go first. That costs right code one
# more process, which is worth it only if many steps are left.
_FIRST_PART_STEPS = 16
_STEPS_WORTH_A_PROCESS = 64


class _Process(NamedTuple):
    """The checks that share a process: their steps, their indexes, and how many steps each has."""

    batch: Batch
    indexes: list[int]
    lengths: list[int]
    # Whether each check is one call whose value alone decides it.
    is_plain: bool

    def parts(self) -> Iterator["_Process"]:
        """A small first part and the rest, if it is large and has a fresh module to cut at."""
        groups, ends = self.batch.groups, list(accumulate(map(len, self.batch.groups)))
        cut = max(bisect_right(ends, _FIRST_PART_STEPS), 1)
        if ends[-1] - ends[cut - 1] < _STEPS_WORTH_A_PROCESS:
            yield self
            return
        checks = bisect_right(list(accumulate(self.lengths)), ends[cut - 1])
        for loads, part in ((groups[:cut], slice(checks)), (groups[cut:], slice(checks, None))):
            batch = Batch(loads, self.batch.output_bytes)
            yield _Process(batch, self.indexes[part], self.lengths[part], self.is_plain)


class Judge:
    """Judges any number of sources on one list of checks, which it encodes once. Thread-safe."""

    def __init__(
        self, launcher: Launcher, case: Case, hooks: Hooks, checks: Sequence[Check]
    ) -> None:
        self.launcher, self.case, self.hooks, self.checks = launcher, case, hooks, tuple(checks)
        self._has_accepts = "accepts" in hooks.defined
        self._processes = list(map(self._process, running_order(case, checks)))
        # For each plain check, the observations that are known already, by the value's JSON.
        # `accepts` has said yes to the expected values of the case's own checks, and no others.
        is_verified = checks is case.checks or not self._has_accepts
        self._known = [_exact_pass(check) if is_verified else {} for check in checks]

    def _process(self, groups: list[list[int]]) -> _Process:
        checks = [[self.checks[index] for index in group] for group in groups]
        batch = batch_of(self.case, checks, self._has_accepts)
        steps = list(chain(*batch.groups))
        starts = [position for position, step in enumerate(steps) if "continues" not in step]
        lengths = [
            end - start for start, end in zip(starts, [*starts[1:], len(steps)], strict=True)
        ]
        return _Process(batch, list(chain(*groups)), lengths, "options" not in batch.keys)

    def on(self, checks: Sequence[Check]) -> "Judge":
        """A judge of the same case on other checks."""
        return Judge(self.launcher, self.case, self.hooks, checks)

    def with_limits(self, limits: Limits) -> "Judge":
        """A judge of the same checks under other limits. It shares their encoding."""
        other = copy(self)
        other.case = replace(self.case, limits=limits)
        return other

    def observe(self, source: Source, limits: Limits | None = None) -> tuple[Observation, ...]:
        """Run a source, and return an observation for each check, in the order of `checks`."""
        return self.launcher.run(self.observe_async(source, limits))

    async def observe_async(
        self, source: Source, limits: Limits | None = None
    ) -> tuple[Observation, ...]:
        """As `observe`, for `Launcher.run_all`."""
        execution = Execution(module_for(self.case, source), limits or self.case.limits)
        by_index: dict[int, Observation] = {}
        for process in self._processes:
            # Each process is judged before the next starts, so large outputs do not pile up.
            observations = await self._observe(process, execution, source)
            by_index.update(zip(process.indexes, observations, strict=True))
        return tuple(map(by_index.__getitem__, range(len(self.checks))))

    async def observe_until_wrong(self, source: Source) -> tuple[Observation, ...]:
        """As `observe_async`, but after a wrong answer only a named score can start a process.

        It returns the observations that were made. If they all pass, every check has one.
        """
        case = self.case
        # A death is a wrong answer, but checks after it may still earn a score.
        limits = case.limits if case.scores else replace(case.limits, max_deaths=1)
        execution = Execution(module_for(case, source), limits)
        by_index: dict[int, Observation] = {}
        failed_variants = set[int]()
        for process in self._parts:
            if failed_variants:
                alive = filter(failed_variants.isdisjoint, case.scores.values())
                if not (needed := set(chain(*alive))):
                    break
                if needed.isdisjoint(self.checks[index].variant for index in process.indexes):
                    continue
            observations = await self._observe(process, execution, source)
            by_index.update(zip(process.indexes, observations, strict=True))
            failed_variants.update(each.check.variant for each in observations if not each.passed)
        return tuple(map(by_index.__getitem__, sorted(by_index)))

    @cached_property
    def _parts(self) -> list[_Process]:
        return [part for process in self._processes for part in process.parts()]

    def not_run(self, reason: Failure) -> tuple[Observation, ...]:
        """The observations of a source that may not be run."""
        return tuple(not_reached(check, reason) for check in self.checks)

    async def _observe(
        self, process: _Process, execution: Execution, source: Source
    ) -> list[Observation]:
        observations = await self._judge(process, await execution.run(process.batch))
        failed = execution.failed_parts
        return with_failed_parts(observations, source, failed) if failed else observations

    async def _judge(self, process: _Process, results: list[StepResult]) -> list[Observation]:
        if not process.is_plain:
            rest = iter(results)
            by_check = [list(islice(rest, length)) for length in process.lengths]
            return await self._compare(process.indexes, by_check, process.batch.output_bytes)
        rows: list[Any] = [
            not result.output and self._known[index].get(result.value_json)
            for index, result in zip(process.indexes, results, strict=True)
        ]
        if new := [position for position, row in enumerate(rows) if not row]:
            indexes = [process.indexes[position] for position in new]
            compared = await self._compare(indexes, [[results[position]] for position in new], 0)
            for position, index, row in zip(new, indexes, compared, strict=True):
                rows[position] = row
                self._remember(index, results[position], row)
        return rows

    async def _compare(
        self, indexes: list[int], results: list[list[StepResult]], output_bytes: int
    ) -> list[Observation]:
        by_check = [
            Comparer(self.checks[index], own, self._has_accepts, output_bytes).comparisons()
            for index, own in zip(indexes, results, strict=True)
        ]
        # Each process gets its own search and hook, so that hidden checks stay apart there too.
        undecided = [each for each in chain(*by_check) if each.is_open]
        await self._search([each for each in undecided if isinstance(each.expected, Pattern)])
        await self._ask_accepts([e for e in undecided if not isinstance(e.expected, Pattern)])
        return [self._with_accepted(deciding(comparisons), comparisons) for comparisons in by_check]

    def _with_accepted(
        self, observation: Observation, comparisons: list[Comparison]
    ) -> Observation:
        """A plain call's row holds all that the hook saw. Any other row has to remember it."""
        if observation.check.is_plain_call and not self.case.files:
            return observation
        accepted = tuple(
            self.hooks.fingerprint(_question(each))
            for each in comparisons
            if each.is_open and each.observation.passed and not isinstance(each.expected, Pattern)
        )
        return replace(observation, accepted=accepted) if accepted else observation

    def _remember(self, index: int, result: StepResult, observation: Observation) -> None:
        """What `accepts` said is never kept: another answer of that source may have swayed it."""
        is_short_value = 0 < len(result.value_json) <= _SHORT_VALUE_BYTES and not result.output
        has_room = len(self._known[index]) < _VALUES_REMEMBERED
        if is_short_value and has_room and not self._has_accepts:
            self._known[index][result.value_json] = observation

    async def _search(self, comparisons: list[Comparison]) -> None:
        if not comparisons:
            return
        steps = []
        for each in comparisons:
            rules = each.observation.check.steps[each.observation.step].compare
            arguments = [each.expected.regex, rules.ignore_case, each.actual]
            steps.append(call_step("search", marshal.dumps((arguments, {}))))
        searcher = Execution(Module(load_script("judging", "search_text")), self.hooks.limits)
        for each, result in zip(comparisons, await searcher.run(Batch([steps])), strict=True):
            each.observation = _decided(each.observation, result, "`!pattern`")

    async def _ask_accepts(self, comparisons: list[Comparison]) -> None:
        if not comparisons:
            return
        results = await self.hooks.accepts(list(map(_question, comparisons)))
        for each, result in zip(comparisons, results, strict=True):
            # With None, the hook has left it to the usual comparison.
            if result.failure or result.value is not None:
                each.observation = _decided(each.observation, result, "`accepts`")


def _exact_pass(check: Check) -> dict[bytes, Observation]:
    """A value that equals the expected one to the byte passes under any `compare` rules."""
    if check.raises or not check.is_plain_call or '"$type":"object"' in check.expected_json:
        return {}
    return {check.expected_json.encode(): Observation(check, Outcome.PASSED, check.expected)}


def _question(comparison: Comparison) -> Question:
    row = comparison.observation
    file = row.expectation.file if row.expectation else ""
    values = comparison.actual, comparison.expected, comparison.actual_json
    return Question(row.check, row.step, row.channel, file, *values)


def _decided(observation: Observation, result: StepResult, asked: str) -> Observation:
    outcome = Outcome.PASSED if result.value is True else Outcome.FAILED
    if not result.failure:
        return replace(observation, outcome=outcome)
    outcome = Outcome.SKIPPED if result.failure.kind is FailureKind.SKIPPED else outcome
    return replace(observation, outcome=outcome, note=f"{asked}: {result.failure.summary}")
