"""Reads a child's reply. Any byte of it may be forged, so no content makes this module raise."""

import json
import signal
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

from harness.errors import closest
from harness.model.case import Limits, Source
from harness.model.results import Failure, FailureKind
from harness.sandbox.inside import protocol
from harness.sandbox.jobs import Reply
from harness.values import codec
from harness.values.show import shorten

if TYPE_CHECKING:
    from harness.sandbox.inside.protocol import StepData

_UNREADABLE = Failure(FailureKind.CRASH, "sent a reply that could not be read")
_CUT_NOTICE = b"\n[output cut short]"
_MAIN_GUARD = '`if __name__ == "__main__":`'
_MOVE_THE_LINE = f"move this line under {_MAIN_GUARD}"
_MAX_FAILURE_BYTES = 1 << 18
# Stands for the tag of a step that has no line, because the process ended first.
_NO_LINE = b""


class StepResult:
    """What one step gave: a value or a failure. `classes` are an exception's, most exact first.

    The value is decoded only when it is asked for. Most values equal the expected one to the byte,
    and the judge sees that from `value_json`.
    """

    def __init__(
        self,
        value_json: bytes = b"",
        output: str = "",
        failure: Failure | None = None,
        classes: tuple[str, ...] = (),
    ) -> None:
        self.value_json, self.output, self.classes = value_json, output, classes
        self._failure = failure

    @property
    def value(self) -> Any:
        return self._decoded[0]

    @property
    def failure(self) -> Failure | None:
        return self._failure or self._decoded[1]

    @cached_property
    def _decoded(self) -> tuple[Any, Failure | None]:
        if len(self.value_json) > codec.MAX_VALUE_BYTES:
            return None, _UNREADABLE
        try:
            value = codec.decode(json.loads(self.value_json.decode("ascii")))
            if len(self.value_json) > codec.MAX_ITEMS // 2:
                # A forged value may break the limits, and could then not be recorded.
                codec.encode(value)
        except (ValueError, RecursionError, codec.ValueLimitError):
            return None, _UNREADABLE
        return value, None


def read_reply(
    reply: Reply, groups: Sequence[Sequence["StepData"]], source: Source, limits: Limits
) -> tuple[list[StepResult], bool]:
    """A result for each step that ran, and whether the last of them ended the process."""
    if not reply.stop and (values := _only_values(reply.data, groups)):
        return values, False
    lines, failures = _step_lines(reply), _FailureReader(reply, source, limits)
    results: list[StepResult] = []
    for group in groups:
        tag, body, load_output = next(lines)
        if tag != protocol.LOADED:
            failure, died = failures.of_load(tag, body)
            results.append(StepResult(output=load_output, failure=failure))
            if died:
                return results, True
            results += [StepResult(failure=failure)] * (len(group) - 1)
            continue
        for step in group:
            tag, body, output = next(lines)
            if load_output:
                output, load_output = load_output + output, ""
            if tag == protocol.RETURNED:
                results.append(StepResult(body, output))
                continue
            failure, classes = failures.of_step(tag, body, step)
            results.append(StepResult(b"", output, failure, classes))
            if failure.ends_process:
                return results, True
    return results, False


def _only_values(data: bytes, groups: Sequence[Sequence["StepData"]]) -> list[StepResult]:
    """A quick way to read the usual reply, in which every step returned. Else an empty list."""
    steps, tag = sum(map(len, groups)), b"\n%b " % protocol.RETURNED
    if data.count(b"\n") != steps + len(groups) or data.count(tag) != steps:
        return []
    before, *loads = data.removesuffix(b"\n").split(protocol.LOADED + tag)
    values = [load.removesuffix(b"\n").split(tag) for load in loads]
    if before or [*map(len, values)] != [*map(len, groups)] or not data.endswith(b"\n"):
        return []
    return list(map(StepResult, chain(*values)))


def _step_lines(reply: Reply) -> Iterator[tuple[bytes, bytes, str]]:
    """Each step's tag, body and prints. A line that came after the child was stopped is ignored."""
    data, start = reply.data, 0
    steps_left = reply.stop.finished_steps if reply.stop else len(data)
    printed, print_lines = b"", 0
    while (end := data.find(b"\n", start)) >= 0:
        tag, _, body = data[start:end].partition(b" ")
        start = end + 1
        if tag == protocol.PRINTED or tag == protocol.PRINTS_CUT:
            print_lines += 1
            if print_lines > 2 * protocol.MAX_PRINTED:
                break
            if len(printed) <= protocol.MAX_PRINTED_PER_CHECK:
                printed += _unhex(body) if tag == protocol.PRINTED else _CUT_NOTICE
            continue
        if (steps_left := steps_left - 1) < 0:
            break
        yield tag, body, printed.decode(errors="backslashreplace") if printed else ""
        printed = b""
    while True:
        yield _NO_LINE, b"", printed.decode(errors="backslashreplace")


def _unhex(body: bytes) -> bytes:
    try:
        return bytes.fromhex(body[: 2 * protocol.MAX_PRINTED_PER_CHECK].decode())
    except ValueError:
        return b""


def _parse(body: bytes) -> object:
    try:
        return json.loads(body.decode("ascii")) if len(body) < _MAX_FAILURE_BYTES else None
    except (ValueError, RecursionError):
        return None


class _FailureReader:
    """Reads the lines that hold no value, and words them for the author of the code."""

    def __init__(self, reply: Reply, source: Source, limits: Limits) -> None:
        self._reply, self._source, self._limits = reply, source, limits

    def of_load(self, tag: bytes, body: bytes) -> tuple[Failure, bool]:
        """Why the module did not load, and whether that ended the process."""
        failure, _ = self._exception(tag, body, protocol.LOAD_RAISED)
        message = failure.message
        if failure.ends_process:
            cure = f"move top-level loops and calls under {_MAIN_GUARD}"
            message = f"the file never finished loading ({message}); {cure}"
        elif failure.exception == "SystemExit":
            message = f"the file exits as it loads; {_MOVE_THE_LINE}"
        return replace(failure, message=message, while_loading=True), failure.ends_process

    def of_step(self, tag: bytes, body: bytes, step: "StepData") -> tuple[Failure, tuple[str, ...]]:
        """Why a step gave no value, and the classes of its exception if it raised one."""
        match tag, _parse(body):
            case protocol.NO_FUNCTION, {"functions": list(names)}:
                message = f"no function named `{step['function']}` is defined"
                if near := closest(step["function"], [str(name)[:200] for name in names[:100]]):
                    message += f"; is `{near}` a misspelling of it?"
                return Failure(FailureKind.MISSING_FUNCTION, message), ()
            case protocol.OVER_LIMIT, {"cause": str(cause)}:
                return Failure(FailureKind.VALUE_LIMIT, f"the returned value {cause[:200]}"), ()
        return self._exception(tag, body, protocol.RAISED)

    def _exception(self, tag: bytes, body: bytes, usual: bytes) -> tuple[Failure, tuple[str, ...]]:
        """`usual` is the tag that an exception has at this place of the reply."""
        if tag == _NO_LINE:
            return self._death(), ()
        match _parse(body) if tag in (usual, protocol.OUT_OF_MEMORY) else None:
            case {"classes": [str(), *_] as names, "message": str(message), "lines": dict(lines)}:
                classes = tuple(str(name)[:200] for name in names[:100])
            case _:
                return _UNREADABLE, ()
        line = lines.get(self._source.name)
        line = line if type(line) is int and 0 < line < 1 << 31 else None
        code = shorten(self._source.line(line).strip(), 200) if line else ""
        if tag == protocol.OUT_OF_MEMORY:
            message = f"needed more than {self._limits.memory_mb} MB of memory"
            return Failure(FailureKind.MEMORY, message, "", line, code), classes
        name, message = classes[0].rpartition(".")[2], message[: protocol.MAX_MESSAGE]
        if (name, message) == ("EOFError", "EOF when reading a line"):
            message = f"standard input is empty; take values as arguments, or {_MOVE_THE_LINE}"
        kind = FailureKind.EXCEPTION if tag == protocol.RAISED else FailureKind.LOAD
        return Failure(kind, message, name, line, code), classes

    def _death(self) -> Failure:
        if self._reply.stop:
            return self._reply.stop.failure
        if (code := self._reply.exit_code) >= 0:
            message = f"the process exited with status {code} before it answered"
        else:
            message = f"the process was ended by signal {-code} ({signal.strsignal(-code)})"
        return Failure(FailureKind.CRASH, message)
