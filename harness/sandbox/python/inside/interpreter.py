"""Makes the child look like an ordinary interpreter to the code that it runs."""

from __future__ import annotations

import builtins
import sys

from harness.sandbox.python.inside import compat, libraries, stack, streams

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__builtins__ = dict(vars(builtins))  # type: ignore[assignment]

# The frames of the executor, which should not count against the code's recursion limit.
_OWN_FRAMES = 18
_HIGHEST_LIMIT = 2**31 - 1

original_builtins: dict[str, Any] = {}


def prepare(import_path: list[str]) -> None:
    """Call this once, before the first job. Children inherit the result from their parent."""
    import site

    site.setquit()
    site.sethelper()
    sys.dont_write_bytecode = True
    sys.path[:] = import_path
    sys.argv[:] = ["solution.py"]
    _leave_own_frames_uncounted()
    stack.let_grow()
    compat.fit_thread_stacks()
    # The code under test may have a package of this name, and must not find ours.
    for name in [name for name in sys.modules if name.partition(".")[0] == "harness"]:
        del sys.modules[name]
    original_builtins.update(vars(builtins))
    streams.reset()


def _leave_own_frames_uncounted() -> None:
    """Also under a limit that the code sets. Contest code asks for as little as its input needs."""
    set_limit = sys.setrecursionlimit
    get_limit = sys.getrecursionlimit

    def setrecursionlimit(limit: int, /) -> None:
        has_room = 0 < limit <= _HIGHEST_LIMIT - _OWN_FRAMES
        set_limit(limit + _OWN_FRAMES if has_room else limit)

    def getrecursionlimit() -> int:
        return get_limit() - _OWN_FRAMES

    setrecursionlimit(get_limit())
    sys.setrecursionlimit = setrecursionlimit
    sys.getrecursionlimit = getrecursionlimit


def reset(is_first: bool) -> None:
    """Before each load of a source that imports: undo what an earlier load may have changed."""
    if not is_first:
        vars(builtins).update(original_builtins)
        streams.reset()
    libraries.seed()
