"""Runs a source on a case's checks, and gives each an outcome. Expected values stay here."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, cast

from harness.judging.comparing import Comparer, Comparison, deciding, not_reached, of_plain_value
from harness.judging.executions import execution_of
from harness.judging.hooks import Hooks
from harness.judging.inputs import batch_of
from harness.judging.known import KnownReplies, KnownValues
from harness.judging.order import running_order
from harness.judging.parts import with_failed_parts
from harness.judging.programs.building import Builder
from harness.judging.settling import accepted_fingerprints, settle
from harness.judging.stopping import EarlyStop, in_parts
from harness.model.case import Case, Limits
from harness.model.check import Check
from harness.model.results import Failure, Observation, all_passed
from harness.model.source import Source
from harness.sandbox.jobs import Launcher, Work
from harness.sandbox.python.execute import Batch, Execution, IsEnough
from harness.sandbox.python.reply import StepResult
from harness.support.cached import cached_property
from harness.values.text import MAX_KEPT_CHARACTERS, MAX_PUBLISHED_CHARACTERS

if TYPE_CHECKING:
    from harness.judging.programs.running import ProgramExecution


class _Process(NamedTuple):
    """The checks that share a process: their steps, their indexes, and where their steps begin."""

    batch: Batch
    indexes: list[int]
    # One more than there are checks: the last is the number of steps.
    starts: list[int]
    # Whether each check is one call whose value alone decides it.
    is_plain: bool
    stop: EarlyStop
    known_replies: KnownReplies


class _Compared(NamedTuple):
    """What the results of a process show so far. Checks are counted by their position in it."""

    # For each check, its observation if its value alone has decided it.
    known: list[Observation | None]
    # The comparisons of each of the others.
    new: dict[int, list[Comparison]]
    stops_early: bool = False


class Judge:
    """Judges any number of sources on one list of checks, which it encodes once. Thread-safe."""

    def __init__(
        self,
        launcher: Launcher,
        case: Case,
        hooks: Hooks,
        checks: Sequence[Check],
        builder: Builder | None = None,
    ) -> None:
        self.launcher = launcher
        self.builder = builder or Builder(launcher)
        self.case = case
        self.hooks = hooks
        self.checks = tuple(checks)
        self._has_accepts = "accepts" in hooks.defined
        self._longest_whole = MAX_KEPT_CHARACTERS
        self._order = running_order(case, checks)
        # The usual case, in which one process's observations need no sorting.
        indexes = [list(chain(*loads)) for loads in self._order]
        self._runs_in_order = indexes == [list(range(len(checks)))]
        # `accepts` has said yes to the expected values of the case's own checks, and no others.
        is_verified = (checks is case.checks and hooks.accepts_expected) or not self._has_accepts
        # Copies of this judge share these, which are made when they are first needed.
        self._made: dict[bool, list[_Process]] = {}
        self._known = KnownValues(checks, expected_passes=is_verified)

    @cached_property
    def checks_by_variant(self) -> Mapping[int, Sequence[Check]]:
        by_variant = defaultdict(list)
        for check in self.checks:
            by_variant[check.variant].append(check)
        return by_variant

    def _process(self, loads: list[list[int]]) -> _Process:
        checks = [[self.checks[index] for index in load] for load in loads]
        batch = batch_of(self.case, checks, self._has_accepts)
        steps = list(chain(*batch.groups))
        starts = [position for position, step in enumerate(steps) if "continues" not in step]
        indexes = list(chain(*loads))
        variants = [self.checks[index].variant for index in indexes]
        return _Process(
            batch,
            indexes,
            starts=[*starts, len(steps)],
            is_plain="options" not in batch.keys,
            stop=EarlyStop(self.case, indexes, variants),
            known_replies=KnownReplies(len(indexes)),
        )

    def on(self, checks: Sequence[Check]) -> "Judge":
        """A judge of the same case on other checks."""
        other = Judge(self.launcher, self.case, self.hooks, checks, self.builder)
        other._longest_whole = self._longest_whole
        return other

    def keeping_whole_texts(self) -> "Judge":
        """A judge for the case's own implementations, whose wrong texts a reader wants whole."""
        other = copy(self)
        other._longest_whole = MAX_PUBLISHED_CHARACTERS
        return other

    def with_limits(self, limits: Limits) -> "Judge":
        """A judge of the same checks under other limits. It shares their encoding."""
        other = copy(self)
        other.case = replace(self.case, limits=limits)
        return other

    def observe(self, source: Source, limits: Limits | None = None) -> tuple[Observation, ...]:
        """Run a source, and return an observation for each check, in the order of `checks`."""
        return self.launcher.run(self.observe_async(source, limits))

    def observe_each(self, sources: Sequence[Source]) -> list[tuple[Observation, ...]]:
        """As `observe`, for a few sources that run side by side."""

        def works() -> Iterator[Work[tuple[Observation, ...]]]:
            yield from map(self.observe_async, sources)
            # The children are busy by now, and this process would only wait for them.
            self._known.prepare()

        return list(self.launcher.run_all(works()))

    async def observe_async(
        self, source: Source, limits: Limits | None = None
    ) -> tuple[Observation, ...]:
        """As `observe`, for `Launcher.run_all`."""
        execution = execution_of(self.builder, self.case, source, limits or self.case.limits)
        processes = self._processes(may_stop_early=False)
        if self._runs_in_order:
            return tuple(await self._observe(processes[0], execution, source))
        by_index: dict[int, Observation] = {}
        for process in processes:
            # Each process is judged before the next starts, so large outputs do not pile up.
            observations = await self._observe(process, execution, source)
            # An open check that runs again among the hidden ones keeps its first observation.
            for index, observation in zip(process.indexes, observations, strict=True):
                by_index.setdefault(index, observation)
        return tuple([by_index[index] for index in range(len(self.checks))])

    async def observe_until_wrong(self, source: Source) -> tuple[Observation, ...]:
        """As `observe_async`, but after a wrong answer it goes on only for a named score.

        It returns the observations up to there, however far the code got before it was stopped.
        If they all pass, every check has one.
        """
        case = self.case
        # A death is a wrong answer, but checks after it may still earn a score.
        limits = case.limits if case.scores else replace(case.limits, max_deaths=1)
        execution = execution_of(self.builder, case, source, limits)
        observed: list[tuple[_Process, list[Observation]]] = []
        failed = set[int]()
        for process in self._processes(may_stop_early=True):
            if not process.stop.is_needed(failed):
                continue
            observations = await self._observe(process, execution, source, failed)
            observed.append((process, observations))
            if not all_passed(observations):
                failed.update(each.check.variant for each in observations if not each.passed)
        if self._runs_in_order:
            return tuple(chain.from_iterable(observations for _, observations in observed))
        by_index: dict[int, Observation] = {}
        for process, observations in observed:
            for index, observation in zip(process.indexes, observations, strict=False):
                # The process may have been stopped for it, so a failure on a second run counts.
                if index not in by_index or by_index[index].passed:
                    by_index[index] = observation
        return tuple(map(by_index.__getitem__, sorted(by_index)))

    def _processes(self, may_stop_early: bool) -> list[_Process]:
        """For a run that may stop early, the long ones are cut in two."""
        if may_stop_early not in self._made:
            order = self._order
            if may_stop_early:
                order = list(chain.from_iterable(map(in_parts, order)))
            self._made[may_stop_early] = list(map(self._process, order))
        return self._made[may_stop_early]

    def not_run(self, reason: Failure) -> tuple[Observation, ...]:
        """The observations of a source that may not be run."""
        return tuple(not_reached(check, reason) for check in self.checks)

    async def _observe(
        self,
        process: _Process,
        execution: "Execution | ProgramExecution",
        source: Source,
        failed: set[int] | None = None,
    ) -> list[Observation]:
        """With `failed`, the variants that are wrong so far, it stops as early as it may."""

        def is_enough(results: list[StepResult]) -> bool:
            known = self._known_observations(process, results)
            return self._compare(process, results, known, failed).stops_early

        may_stop = None if failed is None else is_enough
        if process.is_plain and isinstance(execution, Execution) and execution.is_straightforward:
            results, known = await self._run_plain(process, execution, may_stop)
        else:
            results = await execution.run(process.batch, may_stop)
            known = self._known_observations(process, results)
        compared = self._compare(process, results, known, failed)
        if compared.new:
            # Each process gets its own search and hook, so that hidden checks stay apart there too.
            await settle(chain.from_iterable(compared.new.values()), self.hooks)
        for position, comparisons in compared.new.items():
            compared.known[position] = self._observation_of(comparisons)
        observations = cast(list[Observation], compared.known)
        if execution.failed_parts:
            return with_failed_parts(observations, source, execution.failed_parts)
        return observations

    async def _run_plain(
        self, process: _Process, execution: Execution, may_stop: IsEnough | None
    ) -> tuple[list[StepResult], Sequence[Observation | None]]:
        """The results, and what is known of them. A reply that is known whole needs no results."""
        reply = await execution.job(process.batch, may_stop)
        if observations := process.known_replies.observations(reply):
            return [], observations
        results = await execution.run(process.batch, may_stop, reply)
        known = self._known_observations(process, results)
        process.known_replies.remember(reply, known)
        return results, known

    def _compare(
        self,
        process: _Process,
        results: list[StepResult],
        known: Sequence[Observation | None],
        failed: set[int] | None,
    ) -> _Compared:
        """All that can be decided without the sandbox, for the checks that have run."""
        known = list(known)
        if all(known) and (failed is None or all_passed(cast(list[Observation], known))):
            return _Compared(known, {})
        new: dict[int, list[Comparison]] = {}
        wrong = set(failed or ())
        for position, observation in enumerate(known):
            if observation is None and process.is_plain and not self._has_accepts:
                observation = self._of_new_value(process.indexes[position], results[position])
                known[position] = observation
            if observation is None:
                new[position] = self._comparisons(process, results, position)
                last = new[position][-1]
                if last.is_open:
                    continue
                observation = last.observation
            if failed is None or observation.passed:
                continue
            wrong.add(observation.check.variant)
            if process.stop.may_stop_after(wrong, position):
                return _Compared(known[: position + 1], new, stops_early=True)
        return _Compared(known, new)

    def _known_observations(
        self, process: _Process, results: list[StepResult]
    ) -> Sequence[Observation | None]:
        """For each check that has run, the observation that its value gave before, or None."""
        if not process.is_plain:
            checks_run = bisect_right(process.starts, len(results)) - 1
            return [None] * checks_run
        return self._known.observations(process.indexes, results)

    def _of_new_value(self, index: int, result: StepResult) -> Observation | None:
        """Not for a case with `accepts`, which another answer of the source may sway."""
        observation = of_plain_value(self.checks[index], result)
        if observation:
            self._known.remember(index, result, observation)
        return observation

    def _comparisons(
        self, process: _Process, results: list[StepResult], position: int
    ) -> list[Comparison]:
        check = self.checks[process.indexes[position]]
        own_results = results[process.starts[position] : process.starts[position + 1]]
        comparer = Comparer(
            check, own_results, self._has_accepts, process.batch.output_bytes, self._longest_whole
        )
        return comparer.comparisons()

    def _observation_of(self, settled: list[Comparison]) -> Observation:
        observation = deciding(settled)
        # A plain call's row holds all that `accepts` saw. Any other row has to remember it.
        if observation.check.is_plain_call and not self.case.files:
            return observation
        accepted = accepted_fingerprints(settled, self.hooks)
        return replace(observation, accepted=accepted) if accepted else observation
