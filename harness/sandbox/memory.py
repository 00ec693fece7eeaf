"""Files that live in memory."""

import ctypes
import os
import tempfile

_CLOSE_ON_EXEC = 1
# Python builds for old systems, such as conda's, leave out `os.memfd_create`. Holding the
# interpreter lock through so short a call also spares a switch of threads.
_memfd_create = getattr(ctypes.PyDLL(None), "memfd_create", None)


def memory_file() -> int:
    """The descriptor of a new, empty file with no name."""
    if _memfd_create:
        descriptor: int = _memfd_create(b"harness", _CLOSE_ON_EXEC)
        if descriptor >= 0:
            return descriptor
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def read_start(file: int, most: int) -> bytes:
    size = os.lseek(file, 0, os.SEEK_END)
    os.lseek(file, 0, os.SEEK_SET)
    return os.read(file, min(size, most)) if size else b""
