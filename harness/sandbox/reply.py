"""Reads a child's reply. Any byte of it may be forged, so nothing here raises on its account."""

import json
import os
import signal
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from harness.errors import did_you_mean
from harness.model.case import Limits, Source
from harness.model.results import Failure, FailureKind
from harness.sandbox.inside import protocol
from harness.values import codec
from harness.values.show import shorten

_UNREADABLE = Failure(FailureKind.CRASH, "sent a reply that could not be read")
_CUT_NOTICE = b"\n[output cut short]"
_GUARD = '`if __name__ == "__main__":`'
_MAIN_GUARD = f"move this line under {_GUARD}"
NEVER_LOADED = "the file never finished loading"
_NO_INPUT = f"standard input is empty; take values as arguments, or {_MAIN_GUARD}"


@dataclass(frozen=True, eq=False)
class StepResult:
    """What one call gave: a value, or a failure. `classes` are an exception's, most exact first."""

    value: Any = None
    failure: Failure | None = None
    classes: tuple[str, ...] = ()
    output: str = ""


# A value that came with no prints stays the reply's line, as one that matches need not be decoded.
Fact = bytes | StepResult


def returning(value_json: str) -> Fact:
    """The fact of a call that returns this value and prints nothing."""
    return protocol.RETURNED + value_json.encode()


def answer_of(fact: Fact, output: str = "") -> StepResult:
    if isinstance(fact, StepResult):
        return fact
    try:
        if len(fact) - 1 > codec.MAX_VALUE_BYTES:
            raise ValueError("too long")
        value = codec.decode(json.loads(fact[1:].decode("ascii")))
        if len(fact) > codec.MAX_ITEMS // 2:
            codec.encode(value)
    except (ValueError, RecursionError, codec.ValueLimitError):
        return StepResult(failure=_UNREADABLE, output=output)
    return StepResult(value, output=output)


class Asked(NamedTuple):
    """What the reply should answer: the names of the functions called, group by group."""

    subject: Source
    functions: Sequence[Sequence[str]]
    limits: Limits


def read_reply(
    reply: bytes, asked: Asked, status: int, stopped: tuple[Failure, int] | None = None
) -> tuple[list[Fact], bool]:
    """Return a fact per call, in order, and whether the last of them ended the process."""
    if not stopped and (values := _nothing_but_values(reply, asked)):
        return values, False
    steps = _steps(reply, stopped[1] if stopped else None)
    facts: list[Fact] = []
    for functions in asked.functions:
        mark, body, earlier = next(steps)
        if mark != protocol.LOADED:
            failure = (_trouble(mark, body, asked, None) or _death(mark, status, stopped)).failure
            assert failure
            unloaded = StepResult(failure=_while_loading(failure))
            facts.append(replace(unloaded, output=earlier))
            if mark != protocol.NOT_LOADED:
                return facts, True
            facts += [unloaded] * (len(functions) - 1)
            continue
        for function in functions:
            mark, body, output = next(steps)
            output, earlier = earlier + output, ""
            if mark == protocol.RETURNED:
                facts.append(answer_of(mark + body, output) if output else mark + body)
                continue
            trouble = _trouble(mark, body, asked, function)
            facts.append(replace(trouble or _death(mark, status, stopped), output=output))
            if not trouble or mark == protocol.OUT_OF_MEMORY:
                return facts, True
    return facts, False


def _while_loading(failure: Failure) -> Failure:
    message = failure.message
    if failure.kind is not FailureKind.LOAD:
        message = f"{NEVER_LOADED} ({message}); move top-level loops and calls under {_GUARD}"
    return replace(failure, message=message, while_loading=True)


def _nothing_but_values(reply: bytes, asked: Asked) -> list[Fact]:
    """The usual reply, taken apart without a step of Python for each line. Else an empty list."""
    calls = sum(map(len, asked.functions))
    steps = calls + len(asked.functions)
    if reply.count(b"\n") != steps or reply.count(b"\n" + protocol.RETURNED) != calls:
        return []
    lines, start = reply.split(b"\n"), 0
    facts: list[Fact] = []
    for functions in asked.functions:
        if lines[start] != protocol.LOADED:
            return []
        end = start + 1 + len(functions)
        facts += lines[start + 1 : end]
        start = end
    return [] if lines[-1] else facts


def _steps(reply: bytes, count: int | None) -> Iterator[tuple[bytes, bytes, str]]:
    """Each step's mark, body and prints. After `count` steps or the reply's end, an empty mark."""
    printed, start, print_lines = b"", 0, 0
    while (end := reply.find(b"\n", start)) >= 0:
        mark, body, start = reply[start : start + 1], reply[start + 1 : end], end + 1
        if mark == protocol.PRINTED or mark == protocol.PRINTS_CUT:
            print_lines += 1
            if print_lines > 2 * protocol.MAX_PRINTED:
                break
            if len(printed) <= protocol.MAX_PRINTED_PER_CHECK:
                printed += _unhex(body) if mark == protocol.PRINTED else _CUT_NOTICE
            continue
        if count is not None and (count := count - 1) < 0:
            break
        yield mark, body, printed.decode(errors="backslashreplace") if printed else ""
        printed = b""
    while True:
        yield b"", b"", printed.decode(errors="backslashreplace")


def _unhex(body: bytes) -> bytes:
    try:
        return bytes.fromhex(body[: 2 * protocol.MAX_PRINTED_PER_CHECK].decode())
    except ValueError:
        return b""


def _death(mark: bytes, status: int, stopped: tuple[Failure, int] | None) -> StepResult:
    if mark:
        return StepResult(failure=_UNREADABLE)
    if stopped:
        return StepResult(failure=stopped[0])
    code = os.waitstatus_to_exitcode(status)
    if code >= 0:
        message = f"the process exited with status {code} before it answered"
    else:
        message = f"the process was ended by signal {-code} ({signal.strsignal(-code)})"
    return StepResult(failure=Failure(FailureKind.CRASH, message))


def _trouble(mark: bytes, body: bytes, asked: Asked, function: str | None) -> StepResult | None:
    """Read a line that reports no value. `function` is None for a load."""
    try:
        match mark, json.loads(body.decode("ascii")) if len(body) < 1 << 18 else None:
            case protocol.NO_FUNCTION, list(names) if function:
                hint = did_you_mean(function, [name[:200] for name in map(str, names[:100])])
                found = hint.removeprefix("Did you mean ").removesuffix("?")
                message = f"no function named `{function}` is defined"
                message += f"; is {found} a misspelling of it?" if hint else ""
                return StepResult(failure=Failure(FailureKind.MISSING_FUNCTION, message))
            case protocol.OVER_LIMIT, str(cause) if function:
                failure = Failure(FailureKind.VALUE_LIMIT, f"the returned value {cause[:200]}")
                return StepResult(failure=failure)
            case _, [[str(), *_] as classes, str(message), dict(lines)] if mark in (
                protocol.OUT_OF_MEMORY,
                protocol.RAISED if function else protocol.NOT_LOADED,
            ):
                lineage = tuple(str(name)[:200] for name in classes[:100])
                line = lines.get(asked.subject.name)
                return StepResult(None, _exception(mark, lineage[0], message, line, asked), lineage)
    except (ValueError, RecursionError):
        pass
    return None


def _exception(mark: bytes, name: str, message: str, line: object, asked: Asked) -> Failure:
    name, message = name.rpartition(".")[2], message[: protocol.MAX_MESSAGE]
    number = line if type(line) is int and 0 < line < 1 << 31 else None
    code = shorten(asked.subject.line(number).strip(), 200) if number else ""
    if mark == protocol.OUT_OF_MEMORY:
        message = f"needed more than {asked.limits.memory_mb} MB of memory"
        return Failure(FailureKind.MEMORY, message, "", number, code)
    if name == "EOFError" and message == "EOF when reading a line":
        message = _NO_INPUT
    elif name == "SystemExit" and mark == protocol.NOT_LOADED:
        message = f"the file exits as it loads; {_MAIN_GUARD}"
    kind = FailureKind.EXCEPTION if mark == protocol.RAISED else FailureKind.LOAD
    return Failure(kind, message, name, number, code)
