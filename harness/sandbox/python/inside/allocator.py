"""Prepares the parent's memory so that a child takes fewer page faults, which are its main cost."""

from __future__ import annotations

import ctypes
import mmap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# The sizes of block that Python's own allocator hands out, and the small ones of the C library's.
_PYTHON_SIZES = range(16, 513, 16)
_C_SIZES = range(24, 1033, 16)
_C_HEADER_BYTES = 8
_POOL_BYTES = 16 << 10
_MOST_PLUGS_OF_A_SIZE = 2000


def plug_holes() -> None:
    """Use up the free blocks that lie between live objects.

    A child that put an object in such a block would have to copy the whole page. Once they are
    gone, its new objects lie together on a few fresh pages.
    """
    try:
        allocate_in_c = _function("PyMem_RawMalloc")
        allocate_in_python = _function("PyObject_Malloc")
    except AttributeError:
        return
    for size in _C_SIZES:
        _reach_fresh_memory(allocate_in_c, size, _C_HEADER_BYTES)
    for size in _PYTHON_SIZES:
        _reach_fresh_memory(allocate_in_python, size, header_bytes=0)
        _reach_start_of_pool(allocate_in_python, size)


def _function(name: str) -> Callable[[int], int]:
    allocate = ctypes.pythonapi[name]
    allocate.restype = ctypes.c_size_t
    return allocate


def _reach_fresh_memory(allocate: Callable[[int], int], size: int, header_bytes: int) -> None:
    """A long run of blocks in a row means that the allocator has come to fresh memory."""
    bytes_in_a_row = 0
    last_address = 0
    for _ in range(_MOST_PLUGS_OF_A_SIZE):
        address = allocate(size)
        if address == last_address + size + header_bytes:
            bytes_in_a_row += size
        else:
            bytes_in_a_row = 0
        if bytes_in_a_row >= mmap.PAGESIZE // 2:
            return
        last_address = address


def _reach_start_of_pool(allocate: Callable[[int], int], size: int) -> None:
    """Each new object also writes its pool's header. At the start, both lie on the same page."""
    pool = allocate(size) // _POOL_BYTES
    for _ in range(_POOL_BYTES // size):
        if allocate(size) // _POOL_BYTES != pool:
            return
