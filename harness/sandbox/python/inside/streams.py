"""Standard input, output and error, as the code under test sees them.

Calls and code steps print into Python objects, which keep a little for the reply, or all of it when
the step is asked to report that stream. A program gets real files as descriptors 0, 1 and 2.
"""

from __future__ import annotations

import builtins
import io
import os
import sys

from harness.sandbox import caps
from harness.sandbox.python.inside import protocol
from harness.values.codec import MAX_VALUE_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

__builtins__ = dict(vars(builtins))  # type: ignore[assignment]

# The job's three stream files are kept here, because code may close descriptor 0.
_STDIN_FILE = caps.MAX_OPEN_FILES - 3
# Takes bytes and says that all were written, without the cost of a call in Python.
discard = len


class Prints(io.RawIOBase):
    """The bytes behind `sys.stdout` or `sys.stderr`."""

    mode = "wb"
    send: Callable[[bytes], object] = discard
    # While this is not None, it gets all that is printed.
    captured: bytearray | None = None
    # The bytes that this step has printed, and those that the whole job has sent.
    in_step = 0
    in_all = 0

    def __init__(self, descriptor: int, name: str) -> None:
        self._descriptor = descriptor
        self.name = name

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def close(self) -> None:
        """Stay open: a later variant loads the module again, and may print."""

    def write(self, data: Any) -> int:
        data = bytes(data)
        if self.captured is not None:
            if len(self.captured) <= MAX_VALUE_BYTES:
                self.captured += data
            return len(data)
        room = min(protocol.MAX_PRINTED_PER_STEP - self.in_step, protocol.MAX_PRINTED - self.in_all)
        kept = data[: max(room, 0)]
        self.in_step += len(data)
        self.in_all += len(kept)
        if kept:
            self.send(b"%b %b\n" % (protocol.PRINTED, kept.hex().encode()))
        if len(kept) < len(data):
            self.send(protocol.PRINTS_CUT + b"\n")
            # From here on a print costs no Python call, so a flood of them does not time out.
            self.write = discard  # type: ignore[method-assign,assignment]
        return len(data)

    def next_step(self) -> None:
        self.in_step = 0
        vars(self).pop("write", None)


stdout = Prints(1, "<stdout>")
stderr = Prints(2, "<stderr>")
# The interpreter's own, which write to descriptors 1 and 2.
_real_stdout = sys.stdout
_real_stderr = sys.stderr


def next_step() -> None:
    stdout.next_step()
    stderr.next_step()


def reset() -> None:
    """Give the code new stream objects, and an empty standard input."""
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(null, descriptor)
    if null > 2:
        os.close(null)
    sys.stdout = sys.__stdout__ = _as_text(stdout)  # type: ignore[misc]
    sys.stderr = sys.__stderr__ = _as_text(stderr)  # type: ignore[misc]
    _open_stdin()


def _as_text(raw: Any) -> io.TextIOWrapper:
    return io.TextIOWrapper(raw, "utf-8", "backslashreplace", write_through=True)


def _open_stdin() -> None:
    stdin = open(0, encoding="utf-8", errors="surrogateescape", newline="\n", closefd=False)  # noqa: SIM115
    sys.stdin = sys.__stdin__ = stdin  # type: ignore[misc]


def keep_files(descriptors: Sequence[int]) -> None:
    """Take over the job's files for standard input, output and error."""
    for offset, descriptor in enumerate(descriptors):
        os.dup2(descriptor, _STDIN_FILE + offset)


def feed(data: bytes) -> None:
    """Make `data` the standard input. `sys.stdin` stays the same object, as code may hold it."""
    os.ftruncate(_STDIN_FILE, 0)
    os.dup2(_STDIN_FILE, 0)
    try:
        # Drop what an earlier check left unread in its buffer.
        sys.__stdin__.read()  # type: ignore[union-attr]
    except (ValueError, AttributeError):
        _open_stdin()
    _fill_stdin(data)


def _fill_stdin(data: bytes) -> None:
    os.lseek(0, 0, os.SEEK_SET)
    os.write(0, data)
    os.lseek(0, 0, os.SEEK_SET)


def connect_program(data: bytes) -> None:
    """Arrange the streams as `python main.py < input > output 2> errors` would."""
    for descriptor in range(3):
        os.dup2(_STDIN_FILE + descriptor, descriptor)
        os.close(_STDIN_FILE + descriptor)
    _fill_stdin(data)
    sys.stdout = sys.__stdout__ = _real_stdout  # type: ignore[misc,assignment]
    sys.stderr = sys.__stderr__ = _real_stderr  # type: ignore[misc,assignment]


def flush() -> bool:
    """Flush what the code may have wrapped in a buffer of its own.

    Return whether that worked for standard output. As in Python itself, the other does not count.
    """
    worked = _flush("stdout")
    _flush("stderr")
    return worked


def _flush(name: str) -> bool:
    # The code may have deleted the stream, or put any object in its place.
    stream = getattr(sys, name, None)
    try:
        if stream is not None and not getattr(stream, "closed", False):
            stream.flush()
    except Exception:
        return False
    return True


def without_prompt(ask: Callable[..., str]) -> Callable[..., str]:
    """An `input` that prints no prompt."""

    def input(prompt: object = "", /) -> str:
        return ask()

    return input
