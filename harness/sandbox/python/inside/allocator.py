"""Prepares the parent's memory so that a child takes fewer page faults, which are its main cost."""

from __future__ import annotations

import ctypes
import mmap

# The sizes of block that Python's own allocator hands out, and the small ones of the C library's.
_PYTHON_SIZES = range(16, 513, 16)
_C_SIZES = range(24, 1033, 16)
_C_HEADER_BYTES = 8
_MOST_PLUGS_OF_A_SIZE = 2000


def plug_holes() -> None:
    """Use up the free blocks that lie between live objects.

    A child that put an object in such a block would have to copy the whole page. Once they are
    gone, its new objects lie together on a few fresh pages.
    """
    _plug("PyMem_RawMalloc", _C_SIZES, _C_HEADER_BYTES)
    _plug("PyObject_Malloc", _PYTHON_SIZES, header_bytes=0)


def _plug(function: str, sizes: range, header_bytes: int) -> None:
    try:
        allocate = ctypes.pythonapi[function]
    except AttributeError:
        return
    allocate.restype = ctypes.c_size_t
    for size in sizes:
        # A long run of blocks in a row means that the allocator has come to fresh memory.
        bytes_in_a_row = 0
        last_address = 0
        for _ in range(_MOST_PLUGS_OF_A_SIZE):
            address = allocate(size)
            if address == last_address + size + header_bytes:
                bytes_in_a_row += size
            else:
                bytes_in_a_row = 0
            if bytes_in_a_row >= mmap.PAGESIZE // 2:
                break
            last_address = address
