"""Judging other people's code, which unlike a case's own implementations must obey its rules."""

from harness.judging.forbid import broken_rule
from harness.judging.judge import Judge
from harness.model.results import Observation
from harness.model.source import Source


async def observe_submission(
    judge: Judge, source: Source, verdict_only: bool = False
) -> tuple[Observation, ...]:
    case = judge.case
    if failure := broken_rule(source, case.forbid, case.require, case.common):
        return judge.not_run(failure)
    return await (judge.observe_until_wrong if verdict_only else judge.observe_async)(source)
