"""Moves the interpreter's machine code into huge pages, as Node.js does with `--use-largepages`.

A fork does not pass on the pages of a mapped file. So each child would map hundreds of them again,
and unmap them as it ends. A huge page of ordinary memory is passed on whole.

Only speed depends on this. If the system refuses any step, the code stays where it is.
"""

from __future__ import annotations

import ctypes
import mmap
import os

_HUGE_PAGE_BYTES = 2 << 20
# MREMAP_MAYMOVE | MREMAP_FIXED
_MOVE_TO_ADDRESS = 3
_FAILED = -1


def move_interpreter() -> None:
    # Other processors have other sizes of page, and must be told when machine code is written.
    if not hasattr(mmap, "MADV_HUGEPAGE") or os.uname().machine != "x86_64":
        return
    try:
        in_interpreter = ctypes.cast(ctypes.pythonapi.Py_Main, ctypes.c_void_p).value or 0
        span = _read_only_span_around(in_interpreter)
    except (OSError, AttributeError):
        return
    start = _rounded_up(span.start)
    size = (span.stop - start) // _HUGE_PAGE_BYTES * _HUGE_PAGE_BYTES
    if size > 0:
        _replace_with_copy(start, size)


def _rounded_up(address: int) -> int:
    return address + -address % _HUGE_PAGE_BYTES


def _read_only_span_around(address: int) -> range:
    """A program's code and its constants are separate mappings of one file, side by side."""
    spans: list[range] = []
    last_file = b""
    with open("/proc/self/maps", "rb") as maps:
        for line in maps:
            bounds, rights, _, _, file = line.split()[:5]
            if rights not in (b"r--p", b"r-xp"):
                continue
            start, stop = (int(bound, 16) for bound in bounds.split(b"-"))
            if file == last_file and start == spans[-1].stop:
                start = spans.pop().start
            spans.append(range(start, stop))
            last_file = file
    return next((span for span in spans if address in span), range(0))


def _replace_with_copy(start: int, size: int) -> None:
    """The copy takes the original's place in one step, as this very code runs from it."""
    # The spare page leaves room to begin at the edge of one.
    room_size = size + _HUGE_PAGE_BYTES
    writable = mmap.PROT_READ | mmap.PROT_WRITE
    room = _call("mmap", 0, room_size, writable, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)
    if room == _FAILED:
        return
    copy = _rounded_up(room)
    if _call("madvise", copy, size, mmap.MADV_HUGEPAGE) == 0:
        ctypes.memmove(copy, start, size)
        if _call("mprotect", copy, size, mmap.PROT_READ | mmap.PROT_EXEC) == 0:
            _call("mremap", copy, size, size, _MOVE_TO_ADDRESS, start)
    _call("munmap", room, room_size)


def _call(name: str, *arguments: int) -> int:
    function = ctypes.CDLL(None)[name]
    function.restype = ctypes.c_long
    result: int = function(*map(ctypes.c_long, arguments))
    return result
