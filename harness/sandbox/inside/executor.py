"""Runs one job: loads the source, runs each step, and writes a line of the reply after each.

This is the only code that calls an implementation. The sandbox's children run it, and so do the
scripts of a bundle.
"""

from __future__ import annotations

import builtins
import marshal
import os
import sys

from harness.sandbox.inside import interpreter, protocol
from harness.values import codec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mmap import mmap
    from types import CodeType
    from typing import Any

    from harness.sandbox.inside.protocol import JobData, StepData

# A private copy, so that an implementation that patches the built-ins does not break this module.
__builtins__ = dict(vars(builtins))  # type: ignore[assignment]

_MODULE_NAME = "solution"
_ModuleType = type(sys)
_unmarshal = marshal.loads
_LOADED_LINE = protocol.LOADED + b"\n"
_RETURNED = protocol.RETURNED.decode()
# Made ahead, for when there is no memory left to make a line.
_NO_MEMORY_LINE = protocol.OUT_OF_MEMORY + b' {"classes":["MemoryError"],"message":"","lines":{}}\n'
_MAX_NAMES = 50
_WARM_UP_RUNS = 20


def read_job(file: mmap) -> JobData:
    """Read the job from its memory file, and leave the position where the reply starts."""
    job: JobData = _unmarshal(memoryview(file)[protocol.HEADER_BYTES :])
    file.seek(-protocol.REPLY_BYTES, os.SEEK_END)
    return job


def run_job(job: JobData, reply: mmap) -> None:
    finished_steps = memoryview(reply)[: protocol.HEADER_BYTES].cast("Q")
    prints = interpreter.prints
    prints.send = send = reply.write
    room, steps = protocol.MAX_VALUES_BYTES, 0
    compiled: list[CodeType] = []
    for index, group in enumerate(job["groups"]):
        try:
            if job["imports"]:
                interpreter.reset(first=not index)
            namespace, line = _load(job, compiled), _LOADED_LINE
        except BaseException as error:
            line = _failure_line(protocol.LOAD_RAISED, error, job)
        send(line)
        finished_steps[0] = steps = steps + 1
        for step in _unmarshal(group) if line is _LOADED_LINE else ():
            line = _call(namespace, step, job, room)
            room -= len(line)
            send(line)
            finished_steps[0] = steps = steps + 1
            if line.startswith(protocol.OUT_OF_MEMORY):
                break
            if prints.in_check:
                prints.next_check()
        # The memory that the code holds would count against later checks. They get a new process.
        if line.startswith(protocol.OUT_OF_MEMORY):
            return


def _load(job: JobData, compiled: list[CodeType]) -> dict[str, Any]:
    """Run the sources in a new module. `compiled` keeps their code for the next load."""
    module = sys.modules[_MODULE_NAME] = _ModuleType(_MODULE_NAME)
    module.__file__ = job["sources"][-1][0]
    namespace = module.__dict__
    namespace["__builtins__"] = builtins.__dict__
    for index, (name, source) in enumerate(job["sources"]):
        if index == len(compiled):
            compiled.append(compile(source, name, "exec", dont_inherit=True))
        exec(compiled[index], namespace)
    return namespace


def _call(namespace: dict[str, Any], step: StepData, job: JobData, room: int) -> bytes:
    """Make one call, and return its line. `room` is how many bytes of values may still be sent."""
    function = namespace.get(step["function"])
    if not callable(function):
        names = [key[:200] for key, value in namespace.items() if callable(value)]
        return _line(protocol.NO_FUNCTION, {"functions": names[-_MAX_NAMES:]})
    try:
        args, kwargs = _unmarshal(step["arguments"])
        if step["has_tags"]:
            args = [codec.decode(argument) for argument in args]
            kwargs = {key: codec.decode(argument) for key, argument in kwargs.items()}
        text = codec.to_json(codec.encode(function(*args, **kwargs), step["drain"]))
        if len(text) > codec.MAX_VALUE_BYTES:
            raise codec.ValueLimitError(f"is over the limit of {codec.MAX_VALUE_BYTES >> 20} MB")
        if len(text) > room:
            limit = protocol.MAX_VALUES_BYTES >> 20
            raise codec.ValueLimitError(f"takes all results together past the limit of {limit} MB")
        return f"{_RETURNED} {text}\n".encode()
    except codec.ValueLimitError as error:
        return _line(protocol.OVER_LIMIT, {"cause": str(error)})
    except BaseException as error:
        return _failure_line(protocol.RAISED, error, job)


def _line(tag: bytes, body: object) -> bytes:
    return b"%b %b\n" % (tag, codec.to_json(body).encode())


def _failure_line(tag: bytes, error: BaseException, job: JobData) -> bytes:
    try:
        tag = protocol.OUT_OF_MEMORY if isinstance(error, MemoryError) else tag
        return _line(tag, _describe(error, job))
    except MemoryError:
        return _NO_MEMORY_LINE


def _describe(error: BaseException, job: JobData) -> dict[str, object]:
    """The exception's classes, its message, and its innermost line in each of the job's files."""
    files, lines = {name for name, _ in job["sources"]}, {}
    frame = error.__traceback__
    while frame:
        if frame.tb_frame.f_code.co_filename in files:
            lines[frame.tb_frame.f_code.co_filename] = frame.tb_lineno
        frame = frame.tb_next
    error.__traceback__ = None
    try:
        if isinstance(error, SyntaxError) and error.filename in files and not lines:
            lines[error.filename], message = error.lineno or 1, str(error.msg)
        else:
            message = str(error)
    except BaseException:
        message = "(its message could not be read)"
    classes = [codec.class_name(kind)[:200] for kind in type(error).__mro__[:_MAX_NAMES]]
    return {"classes": classes, "message": message[: protocol.MAX_MESSAGE], "lines": lines}


def warm_up(reply: mmap) -> None:
    """Run a job of our own in the parent.

    The first `compile` of a process builds all the AST classes, and the first calls of a function
    specialise its bytecode. When the parent has done both, no child has to.
    """
    source = "def solve(*args):\n    return [{'a': sorted(args)}, [('b', 1.5)], None, True, ['c']]"
    arguments = marshal.dumps(([2, 1], {}))
    step: StepData = {
        "function": "solve",
        "arguments": arguments,
        "has_tags": False,
        "drain": False,
    }
    job: JobData = {
        "memory_bytes": 0,
        "cpu_seconds": 0,
        "sources": [("<warm-up>", source)],
        "imports": False,
        "groups": [marshal.dumps([step] * 4)] * 2,
    }
    for _ in range(_WARM_UP_RUNS):
        reply.seek(protocol.HEADER_BYTES)
        run_job(job, reply)
    interpreter.prints.send = len
    del sys.modules[_MODULE_NAME]
