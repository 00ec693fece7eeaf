"""Writes files so that no reader sees half of one, with one kind of message for every error.

`replacing` writes one file. Many files that any later run makes again, such as feedback, take
`create` and then `move_in`. A change that must be all or nothing takes a `Transaction`.
"""

import errno
import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.errors import HarnessError, HarnessFault, InputError, Problem
from harness.support.files import as_typed

_WRONG_PATH = {
    errno.EACCES,
    errno.EEXIST,
    errno.EISDIR,
    errno.ELOOP,
    errno.ENAMETOOLONG,
    errno.ENOENT,
    errno.ENOTDIR,
    errno.EPERM,
}

Write = Callable[[bytes], None]


def error_kind(error: OSError) -> type[HarnessError]:
    """A wrong path is the user's fault. A full, read-only or failing disk is the machine's."""
    return InputError if error.errno in _WRONG_PATH else HarnessFault


class writing_to:
    """Turn an OSError into a message, with the same exit status in every command.

    Every result and every file passes through it, and a generator would cost several times as much.
    """

    def __init__(self, place: Path | str) -> None:
        self._place = place

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if not isinstance(error, OSError):
            return
        kind = error_kind(error)
        if kind is InputError:
            cure = "Check the path and its permissions, or choose another place."
        else:
            cure = "Make room on the disk or make it writable, and run the same command again."
        cause = f"cannot be written: {error.strerror or error}"
        raise kind(Problem(as_typed(Path(self._place)), cause, cure)) from None


@contextmanager
def replacing(path: Path | str) -> Iterator[Write]:
    """Write a draft of one file, which replaces `path` only if the block ends without an error."""
    # The name is the same each time, so the next write takes over the draft of a killed one.
    folder, name = os.path.split(path)
    draft = os.path.join(folder, f".{hashlib.sha256(os.fsencode(name)).hexdigest()[:12]}.tmp")
    with (naming_the_file := writing_to(path)):
        if os.path.isdir(path):
            raise IsADirectoryError(errno.EISDIR, "it is a folder")
        descriptor = _lock(draft, is_file=True)

    def write(data: bytes) -> None:
        # Other errors in the caller's block are not about this file.
        with naming_the_file:
            while data:
                data = data[os.write(descriptor, data) :]

    try:
        yield write
        with naming_the_file:
            os.replace(draft, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise
    finally:
        os.close(descriptor)


def create(path: str, data: bytes) -> None:
    """Write a new file in a hidden draft, and any folders that it needs."""
    try:
        file = open(path, "xb", buffering=0)  # noqa: SIM115
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        file = open(path, "xb", buffering=0)  # noqa: SIM115
    with file:
        while data:
            data = data[file.write(data) :]


def move_in(draft: Path, folder: Path) -> None:
    """Move a draft's content to `folder`. Each file arrives whole, and so does each new folder."""
    for each in list(draft.iterdir()):
        target = folder / each.name
        if not os.path.lexists(target):
            # This fails if a link leads to another file system. Then each file is copied.
            with suppress(OSError):
                each.rename(target)
                continue
        if each.is_dir():
            move_in(each, target)
        else:
            with replacing(target) as write:
                write(each.read_bytes())
    shutil.rmtree(draft)


@contextmanager
def locked(folder: Path, *, wait: bool = True) -> Iterator[None]:
    descriptor = _lock(os.fspath(folder), wait=wait)
    try:
        yield
    finally:
        os.close(descriptor)


def _lock(path: str, *, is_file: bool = False, wait: bool = True) -> int:
    """Create and lock a folder or an empty file, until the descriptor is closed.

    The kernel releases the lock of a killed process.
    """
    flags = os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW if is_file else os.O_RDONLY | os.O_DIRECTORY
    while True:
        try:
            descriptor = os.open(path, flags, 0o666)
        except (FileNotFoundError, NotADirectoryError):
            os.makedirs(os.path.dirname(path) if is_file else path, exist_ok=True)
            descriptor = os.open(path, flags, 0o666)
        try:
            _wait_for_lock(descriptor, path, wait)
            status = os.fstat(descriptor)
            # The command that we waited for may have renamed or removed it.
            with suppress(FileNotFoundError):
                if os.path.samestat(os.stat(path), status):
                    # After a truncation, even of an empty file, ext4 writes to disk on closing.
                    if is_file and status.st_size:
                        os.ftruncate(descriptor, 0)
                    return descriptor
        except BaseException:
            os.close(descriptor)
            raise
        os.close(descriptor)


def _wait_for_lock(descriptor: int, path: str, wait: bool) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        cause, cure = "another command is writing here", "Wait for it to finish."
        raise InputError(Problem(as_typed(Path(path)), cause, cure)) from None
    except OSError:
        # Some network file systems have no locks.
        pass
