"""Runs a source on checks that have no answers yet, and reads what each step gave."""

from collections.abc import Sequence
from itertools import chain, islice
from typing import Any

from harness.judging.inputs import STREAMS, batch_of, module_for, reported
from harness.judging.judge import Judge
from harness.judging.order import running_order
from harness.model.case import Limits
from harness.model.check import Check
from harness.model.source import Source
from harness.model.steps import Channel, Expectation, Step
from harness.sandbox.execute import Execution
from harness.sandbox.reply import StepResult, decode_value
from harness.values.codec import Opaque

# A program's output is read only up to a limit. Anything this long may have been cut.
_LONGEST_OUTPUT = 1 << 20
_UNKNOWN = Opaque("unknown")


def record(
    judge: Judge, source: Source, checks: Sequence[Check], limits: Limits
) -> list[list[StepResult]]:
    """For each check, a result for each step. If a setup fails, its result stands for them all."""
    case = judge.case
    execution, found = Execution(module_for(case, source), limits), {}
    for groups in running_order(case, checks):
        batch = batch_of(case, [[checks[index] for index in group] for group in groups])
        results = iter(judge.launcher.run(execution.run(batch)))
        for index in chain(*groups):
            check = checks[index]
            setups = list(islice(results, 0 if check.is_program else len(case.setups(check))))
            own = list(islice(results, len(check.steps)))
            found[index] = next(([each] * len(own) for each in setups if each.failure), own)
    return [found[index] for index in range(len(checks))]


def observed(step: Step, result: StepResult, expectation: Expectation) -> Any:
    """What a channel held, or an `Opaque` if that is not known."""
    if expectation.channel is Channel.VALUE:
        return result.value
    if result.reply and expectation.channel in STREAMS:
        data = result.reply.stdout if expectation.channel is Channel.STDOUT else result.reply.stderr
        return data.decode(errors="backslashreplace") if len(data) < _LONGEST_OUTPUT else _UNKNOWN
    texts = dict(zip(reported(step), result.observed, strict=False))
    value, failure = decode_value(texts.get(expectation, b""))
    return _UNKNOWN if failure else value
