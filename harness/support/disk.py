"""Waits until what was written is on the disk, so that a power cut cannot take it back."""

import ctypes
import errno
import os
import stat
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path

from harness.support.writing import writing_to

# Each `fsync` waits for the disk. Beyond this many, one wait for the whole file system is shorter.
_MOST_SINGLE_FLUSHES = 32


def flush(paths: Iterable[Path | str]) -> None:
    """Flush the content of each file, and the list of names of each folder."""
    existing = [path for path in dict.fromkeys(paths) if os.path.exists(path)]
    if len(existing) > _MOST_SINGLE_FLUSHES and _has_syncfs():
        one_on_each_disk = {os.stat(path).st_dev: path for path in existing}
        for path in one_on_each_disk.values():
            _flush_file_system(path)
    else:
        for path in existing:
            _flush_one(path)


def flush_whole(paths: Iterable[str]) -> None:
    """Flush each file, and each folder with all that it holds. None may hold a mount point."""
    listed: list[str] = []
    for path in paths:
        # With more than these, the whole file system is flushed, so the rest need no listing.
        listed += islice(_paths_from(path), _MOST_SINGLE_FLUSHES + 1 if _has_syncfs() else None)
    flush(listed)


def start_flushing(descriptor: int) -> None:
    """Have the disk begin on a large file, which then leaves the memory. This does not wait."""
    if hasattr(os, "posix_fadvise"):
        with suppress(OSError):
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def flushing_meanwhile(folder: Path, files: int) -> Iterator[None]:
    """Let the disk take the `files` that were just written there, while the block does other work.

    This only shortens the wait of a later `flush`. The block must not fork.
    """
    if files <= _MOST_SINGLE_FLUSHES or not _has_syncfs():
        yield
        return
    with ThreadPoolExecutor(1) as thread:
        flushed = thread.submit(_flush_file_system, folder)
        yield
        # The system may report an error only once.
        with writing_to(folder):
            flushed.result()


def _paths_from(path: str) -> Iterator[str]:
    yield path
    if os.path.isdir(path):
        for name in os.listdir(path):
            yield from _paths_from(f"{path}/{name}")


@cache
def _has_syncfs() -> bool:
    return hasattr(ctypes.CDLL(None), "syncfs")


def _flush_one(path: Path | str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some shared and network file systems cannot flush a folder.
        is_folder = stat.S_ISDIR(os.fstat(descriptor).st_mode)
        if not (is_folder and error.errno in (errno.EINVAL, errno.ENOTSUP, errno.EBADF)):
            raise
    finally:
        os.close(descriptor)


def _flush_file_system(path: Path | str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor) != 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    finally:
        os.close(descriptor)
