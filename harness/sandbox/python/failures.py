"""Reads the lines of a reply that hold no value, and words them for the author of the code.

Any byte of a reply may be forged, so no content makes this module raise.
"""

import errno
import json
import os
import signal
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from harness.errors import closest
from harness.model.case import Limits
from harness.model.results import Failure, FailureKind, Frame
from harness.sandbox import caps
from harness.sandbox.jobs import Reply
from harness.sandbox.python.inside import protocol
from harness.sandbox.python.loops import FileLine, loop_around
from harness.sandbox.python.module import Module
from harness.values.show import shorten

if TYPE_CHECKING:
    from harness.sandbox.python.inside.protocol import StepData

UNREADABLE = Failure(FailureKind.CRASH, "sent a reply that could not be read")
# Stands for the tag of a step that has no line, because the process ended first.
NO_LINE = b""

# Python's own words for a refused system call that names no file, and for `input` at the end.
_REFUSED_CALL = str(OSError(errno.EPERM, os.strerror(errno.EPERM)))
_END_OF_FILE = "EOF when reading a line"
_WHAT_IS_REFUSED = "code may not start a process or use the network here"
_MAIN_GUARD = '`if __name__ == "__main__":`'
_MOVE_THE_LINE = f"move this line under {_MAIN_GUARD}"
_NO_INPUT = f"standard input is empty; take values as arguments, or {_MOVE_THE_LINE}"
_END_OF_INPUT = "it asked for more input than there is"
_MAX_CALLERS = 6
_MAX_FAILURE_BYTES = 1 << 18
_MAX_ITEMS = 100
_MAX_TEXT = 200


class StepLine(NamedTuple):
    """A step's line, with the prints and the channels that came before it."""

    tag: bytes
    body: bytes
    output: str
    observed: list[bytes]
    # Whether a part of the source was started before it. Only a load does that.
    has_parts: bool = False


class StepFailure(NamedTuple):
    """An exception also has its classes, the most exact first, and its message as it was raised."""

    failure: Failure
    classes: tuple[str, ...] = ()
    message: str = ""


class FailureReader:
    def __init__(self, reply: Reply, module: Module, limits: Limits) -> None:
        self._reply = reply
        self._module = module
        self._limits = limits
        # Wrong code often fails in the same way for hundreds of checks.
        self._known: dict[tuple[bytes, bytes, str | None, bool], StepFailure] = {}

    def of_load(self, line: StepLine) -> Failure:
        """Why the module did not load."""
        failure = self._exception(line, protocol.LOAD_RAISED, _NO_INPUT).failure
        message = failure.message
        if failure.ends_process and self._module.source.cells:
            message = f"the notebook never finished running ({message})"
        elif failure.ends_process:
            cure = f"move top-level loops and calls under {_MAIN_GUARD}"
            message = f"the file never finished loading ({message}); {cure}"
        elif failure.exception == "SystemExit":
            message = f"the file exits as it loads; {_MOVE_THE_LINE}"
        return replace(failure, message=message, while_loading=True)

    def of_part(self, line: StepLine, start: int) -> Failure:
        """Why the part of the source that begins at line `start` did not finish."""
        failure = self._exception(line, protocol.PART_RAISED, "standard input is empty").failure
        source = self._module.source
        first_line = start
        if source.cells:
            if failure.kind is FailureKind.TIMEOUT and not self._module.times_each_cell:
                failure = replace(failure, message=f"{failure.message}, with the cells before it")
            if failure.line:
                return failure
            # A cell starts with a comment of ours.
            first_line = start + 1
        # A function that raised is still there. It is the statement that called it which is lost.
        cell, number, code = source.locate(first_line)
        return replace(failure, file=cell, line=number, code=shorten(code, _MAX_TEXT))

    def of_step(self, line: StepLine, step: "StepData") -> StepFailure:
        has_input = "argv" in step or "stdin" in step or "continues" in step
        function = step.get("function")
        key = line.tag, line.body, function, has_input
        if key not in self._known:
            self._known[key] = self._of_new_line(line, function, has_input)
        return self._known[key]

    def _of_new_line(self, line: StepLine, function: str | None, has_input: bool) -> StepFailure:
        if line.tag in (protocol.NO_FUNCTION, protocol.OVER_LIMIT):
            match line.tag, _parse(line.body):
                case protocol.NO_FUNCTION, {"functions": list(names)} if function is not None:
                    return StepFailure(_missing_function(function, _texts(names)))
                case protocol.OVER_LIMIT, {"cause": str(cause)}:
                    message = f"the returned value {cause[:_MAX_TEXT]}"
                    return StepFailure(Failure(FailureKind.VALUE_LIMIT, message))
        return self._exception(line, protocol.RAISED, _END_OF_INPUT if has_input else _NO_INPUT)

    def of_death(self, line: StepLine) -> Failure:
        """Why the process ended during this line's step."""
        if not self._reply.stop and line.tag != protocol.STOPPED:
            return _crash(self._reply.exit_code)
        failure = limit_passed(self._reply.stop, self._limits)
        if line.tag == protocol.STOPPED and failure.kind is FailureKind.TIMEOUT:
            match _parse(line.body):
                case {"frames": list(frames)}:
                    return self._located(failure, loop_around(_places(frames), self._module))
        return failure

    def _exception(self, line: StepLine, usual_tag: bytes, at_end_of_input: str) -> StepFailure:
        """`usual_tag` is the one that an exception has at this place of the reply."""
        if line.tag in (NO_LINE, protocol.STOPPED):
            return StepFailure(self.of_death(line))
        if line.tag not in (usual_tag, protocol.OUT_OF_MEMORY):
            return StepFailure(UNREADABLE)
        match _parse(line.body):
            case {
                "classes": [str(), *_] as names,
                "message": str(message),
                "frames": list(frames),
                **others,
            }:
                classes = tuple(_texts(names))
                missing_name = _text_or_nothing(others.get("missing_name"))
            case _:
                return StepFailure(UNREADABLE)
        name = classes[0].rpartition(".")[2]
        message = message[: protocol.MAX_MESSAGE]
        kind = FailureKind.EXCEPTION if line.tag == protocol.RAISED else FailureKind.LOAD
        if line.tag == protocol.OUT_OF_MEMORY:
            failure = limit_passed(caps.MEMORY_LIMIT, self._limits)
        elif name == "EOFError" and message == _END_OF_FILE:
            failure = Failure(kind, at_end_of_input, name)
        elif message == _REFUSED_CALL:
            failure = Failure(kind, f"{message}; {_WHAT_IS_REFUSED}", name)
        else:
            failure = Failure(kind, message, name, missing_name=missing_name)
        return StepFailure(self._located(failure, _places(frames)), classes, message)

    def _located(self, failure: Failure, places: list[FileLine]) -> Failure:
        """Add the lines of the implementation, and the outermost one of the check's code."""
        if places and places[0].file in (protocol.STEP_FILE, protocol.SETUP_FILE):
            failure = replace(failure, step_line=places[0].line)
        own = []
        for place in places:
            source = self._module.source_at(place.file)
            if source:
                cell, number, code = source.locate(place.line)
                name = cell if source is self._module.source else f"{place.file} {cell}".rstrip()
                own.append(Frame(name, number, shorten(code, _MAX_TEXT)))
        return with_frames(failure, own)


def with_frames(failure: Failure, frames: list[Frame]) -> Failure:
    """`frames` are the implementation's own, outermost first."""
    if not frames:
        return failure
    # A recursion repeats its lines, and each is kept once.
    callers = [each for each in dict.fromkeys(frames) if each != frames[-1]]
    # Of many callers, the first and the last few stay.
    del callers[1 : 1 - _MAX_CALLERS]
    file, line, code = frames[-1]
    return replace(failure, line=line, code=code, file=file, callers=tuple(callers))


def _missing_function(function: str, defined: list[str]) -> Failure:
    message = f"no function named `{function}` is defined"
    if near := closest(function, defined):
        message += f"; is `{near}` a misspelling of it?"
    return Failure(FailureKind.MISSING_FUNCTION, message, missing_name=function)


def _parse(body: bytes) -> object:
    if len(body) >= _MAX_FAILURE_BYTES:
        return None
    try:
        return json.loads(body.decode("ascii"))
    except (ValueError, RecursionError):
        return None


def _text_or_nothing(value: object) -> str:
    return value if isinstance(value, str) else ""


def _texts(items: list[object]) -> list[str]:
    return [str(item)[:_MAX_TEXT] for item in items[:_MAX_ITEMS]]


def _places(frames: list[object]) -> list[FileLine]:
    places = []
    for frame in frames[:_MAX_ITEMS]:
        match frame:
            case [str(file), int(line)] if not isinstance(line, bool) and 0 < line < 1 << 31:
                places.append(FileLine(file, line))
    return places


def _crash(exit_code: int) -> Failure:
    if exit_code >= 0:
        message = f"the process exited with status {exit_code} before it answered"
    else:
        message = f"the process was ended by signal {-exit_code} ({signal.strsignal(-exit_code)})"
    return Failure(FailureKind.CRASH, message)


def limit_passed(name: bytes, limits: Limits) -> Failure:
    """With no name, the child itself has found that a step took too long."""
    if name == caps.WALL_LIMIT:
        return Failure(FailureKind.TIMEOUT, f"gave no answer in {limits.wall_limit:g} s")
    if name == caps.MEMORY_LIMIT:
        return Failure(FailureKind.MEMORY, f"needed more than {limits.memory_mb} MB of memory")
    if name == caps.CELLS_LIMIT:
        message = f"the cells together took {caps.CELLS_TIME_FACTOR} times the time limit of one"
        return Failure(FailureKind.TIMEOUT, message)
    if name == caps.THREAD_LIMIT:
        return Failure(FailureKind.CRASH, f"passed the limit of {caps.MAX_THREADS} threads")
    if name == caps.SCRATCH_LIMIT:
        room = f"{caps.MAX_SCRATCH_BYTES >> 20} MB or {caps.MAX_SCRATCH_ENTRIES:,} files"
        return Failure(FailureKind.CRASH, f"passed the scratch folder's limit of {room}")
    return Failure(FailureKind.TIMEOUT, f"used more than {limits.cpu_seconds:g} s of CPU time")
