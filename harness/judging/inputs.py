"""Turns checks into what a child is sent. This is where their expected values are left behind."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

from harness.model.case import Case
from harness.model.check import Check
from harness.model.source import Source
from harness.model.steps import Call, Channel, Code, Expectation, Pattern, Program, Step
from harness.python.syntax import compile_cell
from harness.python.wrapping import in_function
from harness.sandbox import caps
from harness.sandbox.python.execute import Batch, call_step, decoded_ahead
from harness.sandbox.python.inside import protocol
from harness.sandbox.python.module import Module
from harness.values import codec
from harness.values.codec import MAX_VALUE_BYTES
from harness.values.compare import Compare

if TYPE_CHECKING:
    from harness.sandbox.python.inside.protocol import StepData

PRELUDE_NAME = "<prelude>"
STREAMS = (Channel.STDOUT, Channel.STDERR)
_NEVER_REPORTED = (Channel.VALUE, Channel.MESSAGE, Channel.EXIT)
# Output may be this much longer than the expected text and still be right: more digits, or spaces.
_OUTPUT_FACTOR = 16
_SPARE_OUTPUT_BYTES = 1 << 20


def module_for(case: Case, source: Source) -> Module:
    before = (Source(PRELUDE_NAME, case.prelude),) if case.prelude else ()
    if case.top_level_return:
        source = replace(source, code=in_function(source.code))
    return Module(
        source, before, name=case.module, common=case.common, times_each_cell=case.is_for_notebooks
    )


def batch_of(case: Case, groups: Sequence[Sequence[Check]], has_accepts: bool = False) -> Batch:
    """A check's steps follow one step for each of its setups."""
    loads = [[step for check in group for step in steps_of(case, check)] for group in groups]
    if any("stdin" in step for step in chain(*loads)):
        # What one check leaves unread must not reach the next.
        for step in chain(*loads):
            if "continues" not in step:
                step.setdefault("stdin", "")
                step.setdefault("options", _options())
    first_check = groups[0][0]
    output_bytes = _output_bytes(first_check.steps[0], has_accepts) if first_check.is_program else 0
    return Batch(loads, output_bytes)


def steps_of(case: Case, check: Check) -> list["StepData"]:
    setups = [] if check.is_program else case.setups(check)
    if check.is_plain_call and not setups and not case.files:
        reading = _reading_by(check.steps[0].compare)
        return [decoded_ahead(call_step(check.call.function, check.call.packed, reading))]
    steps = [*map(setup_step, setups), *map(_step_data, check.steps)]
    for step in steps[1:]:
        step["continues"] = True
    if case.files or check.files or any(step.expects(Channel.FILES_AFTER) for step in check.steps):
        steps[0]["files"] = case.files | check.files
    if check.checkpoint:
        steps[0]["checkpoint"] = check.checkpoint
    return steps


def setup_step(source: str) -> "StepData":
    code = compile_cell(source, protocol.SETUP_FILE)
    return {"code": code, "reading": 0, "options": _options(send_value=False)}


def reported(step: Step) -> list[Expectation]:
    """The expectations whose channels the child has to send. A program's output is read outside."""
    skipped = _NEVER_REPORTED + STREAMS if isinstance(step.action, Program) else _NEVER_REPORTED
    return [each for each in step.expectations if each.channel not in skipped]


def _step_data(step: Step) -> "StepData":
    data: StepData
    match step.action:
        case Call(function) as call:
            data = call_step(function, call.packed)
        case Code(source):
            data = {"code": compile_cell(source, protocol.STEP_FILE)}
        case Program(argv):
            data = {"argv": list(argv)}
    data["reading"] = _reading(step)
    data["options"] = {
        # A step that should raise sends its value too, so the child cannot tell which is expected.
        "send_value": bool(step.raises) or step.expects(Channel.VALUE),
        "report": [(each.channel.value, each.file) for each in reported(step)],
        "hide_prompts": step.compare.ignore_prompts,
        "print_traceback": step.expects(Channel.STDERR),
    }
    if step.stdin is not None:
        data["stdin"] = step.stdin
    return data


def _reading(step: Step) -> int:
    """The flags with which the child encodes the step's value."""
    if step.has_condition:
        return (codec.DRAIN if step.compare.any_sequence else 0) | codec.KEEP_TYPES
    return _reading_by(step.compare)


def _reading_by(rules: Compare) -> int:
    reading = codec.DRAIN if rules.any_sequence else 0
    if rules.python_types:
        reading |= codec.NO_SUBCLASSES if rules.strict_types else codec.NO_LOOKALIKES
    return reading


def _options(send_value: bool = True) -> "protocol.Options":
    """Those of a step that reports no other channel."""
    return {"send_value": send_value, "report": [], "hide_prompts": False, "print_traceback": False}


def _output_bytes(step: Step, has_accepts: bool) -> int:
    """How much of a program's output to read. The child is not told, as that would be a hint."""
    most = protocol.MAX_PRINTED_PER_STEP
    for each in step.expectations:
        if each.channel in STREAMS:
            is_open_ended = (
                has_accepts or isinstance(each.value, Pattern) or step.compare.text == "contains"
            )
            spare = MAX_VALUE_BYTES if is_open_ended else _SPARE_OUTPUT_BYTES
            most = max(most, _OUTPUT_FACTOR * each.size + spare)
    return min(most, caps.MAX_PROGRAM_OUTPUT_BYTES)
