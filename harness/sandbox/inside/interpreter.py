"""Makes the child look like an ordinary interpreter to the code that it runs."""

from __future__ import annotations

import builtins
import io
import os
import sys

from harness.sandbox.inside import compat, protocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

__builtins__ = dict(vars(builtins))  # type: ignore[assignment]

# What most submissions import. A parent loads these once it meets a source that imports anything.
COMMON_MODULES = (
    "collections",
    "functools",
    "heapq",
    "itertools",
    "math",
    "random",
    "re",
    "typing",
)
_OWN_FRAMES = 10


class Prints(io.RawIOBase):
    """The bytes behind `sys.stdout` and `sys.stderr`: the first few go into the reply."""

    name = "<stdout>"
    mode = "wb"
    send: Callable[[bytes], object] = len
    in_check = 0
    in_all = 0

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def close(self) -> None:
        """Stay open: a later variant loads the module again, and may print."""

    def write(self, data: Any) -> int:
        data = bytes(data)
        room = min(
            protocol.MAX_PRINTED_PER_CHECK - self.in_check, protocol.MAX_PRINTED - self.in_all
        )
        kept = data[: max(room, 0)]
        self.in_check += len(data)
        self.in_all += len(kept)
        if kept:
            self.send(b"%b %b\n" % (protocol.PRINTED, kept.hex().encode()))
        if len(kept) < len(data):
            self.send(protocol.PRINTS_CUT + b"\n")
            # From here on a print costs no Python call, so a flood of them does not time out.
            self.__dict__["write"] = len
        return len(data)

    def next_check(self) -> None:
        self.in_check = 0
        self.__dict__.pop("write", None)


prints = Prints()
_original_builtins = dict(vars(builtins))


def _open_streams() -> None:
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(prints, "utf-8", "backslashreplace", write_through=True)  # type: ignore[arg-type,unused-ignore]
        for _ in range(2)
    )
    sys.stdin = sys.__stdin__  # type: ignore[assignment,unused-ignore]
    sys.__stdout__, sys.__stderr__ = sys.stdout, sys.stderr  # type: ignore[misc]
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(null, descriptor)
    if null > 2:
        os.close(null)


def prepare(import_path: list[str]) -> None:
    """Call this once, before the first job. Children inherit the result from their parent."""
    import site

    site.setquit()
    site.sethelper()
    sys.dont_write_bytecode = True
    sys.path[:] = import_path
    sys.argv[:] = ["solution.py"]
    sys.setrecursionlimit(sys.getrecursionlimit() + _OWN_FRAMES)
    compat.fit_thread_stacks()
    for name in [name for name in sys.modules if name.partition(".")[0] == "harness"]:
        del sys.modules[name]
    _open_streams()


def load_common_modules() -> None:
    for name in COMMON_MODULES:
        __import__(name)


def reset(first: bool) -> None:
    """Before each load of a source that imports: undo what an earlier load may have changed."""
    if not first:
        vars(builtins).update(_original_builtins)
        _open_streams()
    if random := sys.modules.get("random"):
        random.seed(0)
