"""Reads a child's reply. Any byte of it may be forged, so no content makes this module raise."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any

from harness.model.case import Limits
from harness.model.results import Failure
from harness.sandbox.jobs import Reply
from harness.sandbox.python.failures import NO_LINE, UNREADABLE, FailureReader, StepLine
from harness.sandbox.python.inside import protocol
from harness.sandbox.python.module import Module
from harness.values import codec

if TYPE_CHECKING:
    from harness.sandbox.python.inside.protocol import StepData

CUT_NOTICE = "\n[output cut short]"
_BEFORE_A_VALUE = b"\n%b " % protocol.RETURNED
_JSON = json.JSONDecoder()
_MAX_FAILED_PARTS = 200
# An honest child writes fewer lines of prints and parts than this.
_MAX_OTHER_LINES = 4 * protocol.MAX_PRINTED


class StepResult:
    """What one step gave: a value or a failure, and the channels that it was asked to report.

    A value is decoded only when it is asked for. Most values equal the expected one to the byte,
    and the judge sees that from `value_json`.
    """

    # An exception's classes, most exact first, and its own message.
    classes: tuple[str, ...] = ()
    message = ""
    # The JSON of each reported channel.
    observed: Sequence[bytes] = ()
    # For a program, its output and exit status.
    reply: Reply | None = None
    _value_and_failure: tuple[Any, Failure | None] | None = None

    def __init__(
        self, value_json: bytes = b"", output: str = "", failure: Failure | None = None
    ) -> None:
        self.value_json = value_json
        self.output = output
        self.reported_failure = failure

    @property
    def value(self) -> Any:
        return self._decoded()[0]

    @property
    def failure(self) -> Failure | None:
        """What the child reported, or else that its value cannot be decoded."""
        return self.reported_failure or self._decoded()[1]

    @property
    def ended_the_process(self) -> bool:
        return self.reported_failure is not None and self.reported_failure.ends_process

    def _decoded(self) -> tuple[Any, Failure | None]:
        if self._value_and_failure is None:
            self._value_and_failure = decode_value(self.value_json)
        return self._value_and_failure


def decode_value(text: bytes) -> tuple[Any, Failure | None]:
    """The value, or a failure if the JSON is not as an honest child writes it."""
    if len(text) > codec.MAX_VALUE_BYTES:
        return None, UNREADABLE
    try:
        value, end = _JSON.raw_decode(text.decode("ascii"))
        if end < len(text):
            return None, UNREADABLE
        # Without an object it has no tag, and with few lists it is not too deep.
        if b"{" in text or text.count(b"[") >= codec.MAX_DEPTH:
            value = codec.decode(value)
        if len(text) > codec.MAX_ITEMS // 2:
            # A forged value may break the limits, and could then not be recorded.
            codec.encode(value)
    except (ValueError, RecursionError, codec.ValueLimitError):
        return None, UNREADABLE
    return value, None


def read_reply(
    reply: Reply, groups: Sequence[Sequence["StepData"]], module: Module, limits: Limits
) -> tuple[list[StepResult], bool]:
    """A result for each step that ran, and whether the last of them ended the process."""
    first_step = groups[0][0]
    if "argv" in first_step:
        result = _read_program(reply, first_step, FailureReader(reply, module, limits))
        return [result], result.ended_the_process
    results = only_values(reply.data, groups)
    if len(results) == sum(map(len, groups)):
        return results, False
    results = []
    lines = _step_lines(reply)
    failures = FailureReader(reply, module, limits)
    for group in groups:
        results += _read_group(group, lines, failures)
        if results[-1].ended_the_process:
            return results, True
    return results, False


def _read_group(
    steps: Sequence["StepData"], lines: Iterator[StepLine], failures: FailureReader
) -> list[StepResult]:
    """The results of one load's steps, up to the one that ended the process."""
    load = next(lines)
    if load.tag != protocol.LOADED:
        failure = failures.of_load(load)
        first = StepResult(output=load.output, failure=failure)
        if failure.ends_process:
            return [first]
        return [first, *repeat(StepResult(failure=failure), len(steps) - 1)]
    results = []
    for step in steps:
        line = next(lines)
        if line.has_parts:
            # The watcher may have been led to give this step the time of many cells.
            result = StepResult(failure=UNREADABLE)
        elif line.tag == protocol.RETURNED:
            result = StepResult(line.body)
        else:
            result = _failed_step(line, step, failures)
        result.output = line.output
        result.observed = line.observed
        results.append(result)
        if result.ended_the_process:
            break
    results[0].output = load.output + results[0].output
    return results


def _failed_step(line: StepLine, step: "StepData", failures: FailureReader) -> StepResult:
    found = failures.of_step(line, step)
    result = StepResult(failure=found.failure)
    result.classes = found.classes
    result.message = found.message
    return result


def read_parts(
    reply: Reply, module: Module, limits: Limits
) -> tuple[dict[int, Failure], dict[int, Failure]]:
    """The parts of the source that raised, and the one that ended the process if any did.

    Each is under its first line.
    """
    starts = {b"%d" % start: start for start in module.source.parts}
    # A part may go on after an error. Its last one is the one that can have stopped it.
    errors: dict[int, StepLine] = {}
    # The first line of the part that is running, or 0 between two loads.
    running = 0
    last_line = StepLine(NO_LINE, b"", "", [])
    for text in reply.data.split(b"\n", _MAX_OTHER_LINES)[:-1]:
        tag, _, body = text.partition(b" ")
        if tag == protocol.PART:
            running = starts.get(body, 0)
        elif tag == protocol.PART_RAISED:
            if running and len(errors) < _MAX_FAILED_PARTS:
                errors[running] = StepLine(tag, body, "", [])
        elif running and tag in (protocol.STOPPED, protocol.OUT_OF_MEMORY):
            last_line = StepLine(tag, body, "", [])
            break
        elif tag not in protocol.WITHIN_A_STEP:
            running = 0
    failures = FailureReader(reply, module, limits)
    raised = {start: failures.of_part(line, start) for start, line in errors.items()}
    fatal = {running: failures.of_part(last_line, running)} if running else {}
    return raised, fatal


def _read_program(reply: Reply, step: "StepData", failures: FailureReader) -> StepResult:
    """A program may end at any point with any status, but not by a signal or at a limit."""
    lines = _step_lines(reply)
    has_started = next(lines).tag == protocol.LOADED
    line = next(lines)
    if reply.stop or reply.exit_code < 0 or not has_started:
        result = StepResult(failure=failures.of_death(line))
    elif line.tag in (protocol.RETURNED, NO_LINE):
        result = StepResult(b"null")
    else:
        result = _failed_step(line, step, failures)
    result.observed = line.observed
    result.reply = reply
    return result


def only_values(data: bytes, groups: Sequence[Sequence["StepData"]]) -> list[StepResult]:
    """A quick way to read the usual reply, in which every step so far returned. Else an empty list.

    It splits the whole reply at once, which takes no turn of a Python loop for each line.
    """
    before, *loads = data.removesuffix(b"\n").split(protocol.LOADED + _BEFORE_A_VALUE, len(groups))
    # A value that ends in the word of a load would hide that the next line is no load's first.
    starts_lines = all(load.endswith(b"\n") for load in loads[:-1])
    if before or not (loads and starts_lines and data.endswith(b"\n")):
        return []
    values = [
        load.removesuffix(b"\n").split(_BEFORE_A_VALUE, len(group))
        for load, group in zip(loads, groups, strict=False)
    ]
    sizes = list(map(len, values))
    if data.count(b"\n") != sum(sizes) + len(sizes):
        return []
    # Only the last load may have steps left to run.
    wanted = [len(group) for group in groups[: len(sizes)]]
    if sizes[:-1] != wanted[:-1] or sizes[-1] > wanted[-1]:
        return []
    return list(map(StepResult, chain(*values)))


def _step_lines(reply: Reply) -> Iterator[StepLine]:
    """The line of each load and each step. After the last one, it gives `NO_LINE` for ever."""
    data = reply.data
    start = 0
    other_lines = 0
    printed = b""
    observed: list[bytes] = []
    has_parts = False
    while (end := data.find(b"\n", start)) >= 0:
        tag, _, body = data[start:end].partition(b" ")
        start = end + 1
        if tag not in protocol.WITHIN_A_STEP:
            yield StepLine(
                tag, body, printed.decode(errors="backslashreplace"), observed, has_parts
            )
            printed = b""
            observed = []
            has_parts = False
            continue
        other_lines += 1
        if other_lines > _MAX_OTHER_LINES:
            break
        has_room = len(printed) <= protocol.MAX_PRINTED_PER_STEP
        if tag == protocol.OBSERVED:
            observed.append(body)
        elif tag == protocol.PART:
            has_parts = True
        elif tag == protocol.PRINTED and has_room:
            printed += _unhex(body)
        elif tag == protocol.PRINTS_CUT and has_room:
            printed += CUT_NOTICE.encode()
    while True:
        yield StepLine(NO_LINE, b"", printed.decode(errors="backslashreplace"), [])


def _unhex(body: bytes) -> bytes:
    try:
        return bytes.fromhex(body[: 2 * protocol.MAX_PRINTED_PER_STEP].decode())
    except ValueError:
        return b""
