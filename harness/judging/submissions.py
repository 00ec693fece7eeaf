"""Judging other people's code, which unlike a case's own implementations must obey its rules."""

from collections import defaultdict
from dataclasses import replace

from harness.judging.forbid import broken_rule
from harness.judging.judge import Judge
from harness.model.results import Failure, FailureKind, Observation, all_passed
from harness.model.source import Source


async def observe_submission(
    judge: Judge, source: Source, verdict_only: bool = False
) -> tuple[Observation, ...]:
    case = judge.case
    if cause := case.why_not(source.language):
        return judge.not_run(Failure(FailureKind.FORBIDDEN, cause))
    if failure := broken_rule(source, case.forbid, case.require, case.common):
        return judge.not_run(failure)
    observe = judge.observe_until_wrong if verdict_only else judge.observe_async
    observations = await observe(source)
    if case.scores and not all_passed(observations):
        return await _with_scores_settled(judge, source, observations)
    return observations


async def _with_scores_settled(
    judge: Judge, source: Source, observations: tuple[Observation, ...]
) -> tuple[Observation, ...]:
    """Run the variants that were skipped, where a named score still depends on them.

    So a score follows from its own variants alone, and not from how many checks of the others
    were run and ended a process. Each score costs at most one more such end.
    """
    checks_of = judge.checks_by_variant
    rows_of: dict[int, list[Observation]] = defaultdict(list)
    for observation in observations:
        rows_of[observation.check.variant].append(observation)
    limits = replace(judge.case.limits, max_deaths=1)
    for variants in judge.case.scores.values():
        for variant in variants:
            if any(row.has_failed for each in variants for row in rows_of[each]):
                break
            checks = checks_of[variant]
            passes = [row for row in rows_of[variant] if row.passed]
            if len(passes) < len(checks):
                rows_of[variant] = list(await judge.on(checks).observe_async(source, limits))
    return tuple(row for variant in checks_of for row in rows_of[variant])
