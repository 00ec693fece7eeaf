"""Judging other people's code, which unlike a case's own implementations must obey `forbid`."""

from harness.judging.forbid import forbidden_use
from harness.judging.judge import Judge
from harness.model.results import Observation
from harness.model.source import Source


async def observe_submission(
    judge: Judge, source: Source, verdict_only: bool = False
) -> tuple[Observation, ...]:
    if failure := forbidden_use(source, judge.case.forbid):
        return judge.not_run(failure)
    return await (judge.observe_until_wrong if verdict_only else judge.observe_async)(source)
