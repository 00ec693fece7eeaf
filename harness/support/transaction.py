"""The one way to publish files: all or nothing, whatever stops the command or the machine.

A `Transaction` locks a folder and collects new files in a draft. `journal.py` then moves them in.
"""

import errno
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, Self

from harness.errors import InputError, Problem
from harness.support.disk import flush, start_flushing
from harness.support.files import as_typed, write_all
from harness.support.journal import (
    DONE,
    DRAFT,
    JOURNAL,
    Change,
    digest_of,
    make_changes,
    recover,
    remove_if_empty,
)
from harness.support.signals import holding_signals
from harness.support.writing import locked, writing_to

# The bytes of a file, or the path of a file or a folder to copy.
Content = bytes | Path
Write = Callable[[bytes], None]

_LARGE_BYTES = 256 << 10
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC


class Transaction:
    """In the `with` block, `write` files and then `commit`. Without a commit, nothing changes.

    Paths are relative to `root`. If another command is writing there, entering the block waits for
    it, or raises an InputError if `wait` is false. Forked processes may `write` too.
    """

    def __init__(self, root: Path, *, wait: bool = True) -> None:
        self.root = root
        self.staged = root / DRAFT / "new"
        # True if the last write here was stopped. It may have made its change and not said so.
        self.follows_interruption = False
        self._wait = wait
        self._is_made = False
        self._new_folders: list[Path] = []

    def __enter__(self) -> Self:
        with writing_to(self.root), ExitStack() as closing:
            folders = (self.root, *self.root.parents)
            self._new_folders = [each for each in folders if not os.path.lexists(each)]
            closing.callback(self._remove_unused_folders)
            closing.enter_context(locked(self.root, wait=self._wait))
            self.follows_interruption = os.path.lexists(self.root / DRAFT)
            recover(self.root)
            closing.push(self._close)
            (self.root / DRAFT).mkdir(exist_ok=True)
            # What is staged may be private, such as the pages of the member tier.
            self.staged.mkdir(mode=0o700)
            self._closing = closing.pop_all()
        return self

    def __exit__(self, *exception: Any) -> None:
        self._closing.__exit__(*exception)

    def _close(self, kind: type[BaseException] | None, *_: object) -> None:
        with writing_to(self.root), holding_signals():
            self._is_made = os.path.lexists(self.root / DONE)
            recover(self.root)
        # The empty draft is removed last, as it is what `follows_interruption` looks for.
        stopped = kind is not None and not issubclass(kind, Exception)
        if not (stopped and (self._is_made or self.follows_interruption)):
            remove_if_empty(self.root / DRAFT)

    def _remove_unused_folders(self) -> None:
        if not self._is_made:
            for folder in self._new_folders:
                remove_if_empty(folder)

    def write(self, path: str, content: Content) -> None:
        """Put a file, or a copy of a folder, in the draft."""
        if isinstance(content, bytes):
            with writing_to(f"{self.root}/{path}"):
                self._write_bytes(path, content)
        elif content.is_dir():
            for each in content.iterdir():
                self.write(f"{path}/{each.name}", each)
        elif content.is_file() and os.access(content, os.R_OK):
            with content.open("rb") as source, self.open(path) as file:
                shutil.copyfileobj(source, file)
        else:
            cause, cure = "is not a file that can be read", "Check the path and its permissions."
            raise InputError(Problem(as_typed(content), cause, cure))

    @contextmanager
    def open(self, path: str) -> Iterator[BinaryIO]:
        """A new file in the draft, for content that comes in pieces."""
        with writing_to(f"{self.root}/{path}"), open(self._create(path), "wb") as file:
            yield file

    def _write_bytes(self, path: str, content: bytes) -> None:
        descriptor = self._create(path)
        try:
            write_all(descriptor, content)
            if len(content) > _LARGE_BYTES:
                start_flushing(descriptor)
        finally:
            os.close(descriptor)

    def _create(self, path: str) -> int:
        if path.startswith("/") or ".." in path.split("/"):
            raise InputError(Problem(path, f"leads out of {as_typed(self.root)}", "Rename it."))
        staged = f"{self.staged}/{path}"
        try:
            return os.open(staged, _NEW_FILE, 0o666)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(staged), exist_ok=True)
            return os.open(staged, _NEW_FILE, 0o666)

    def is_unchanged(self, path: str) -> bool:
        """Does the draft hold just what is at `path` now?"""
        new = digest_of(os.path.join(self.staged, path))
        return new == digest_of(os.path.join(self.root, path))

    def commit(self, paths: Iterable[str], digests: Mapping[str, str] | None = None) -> None:
        """Replace each file or folder with the draft's, in order. Remove those that it lacks.

        `digests` has the SHA-256 of any files in the draft, which are then not read again.
        """
        known = {f"{self.staged}/{path}": digest for path, digest in (digests or {}).items()}
        changes = []
        exists = cache(os.path.lexists)
        with writing_to(self.root):
            for path in dict.fromkeys(self._first_missing(each, exists) for each in paths):
                new = digest_of(f"{self.staged}/{path}", known)
                old = digest_of(os.path.join(self.root, path))
                if new != old:
                    changes.append(Change(path, bool(old), new, secrets.token_hex(6)))
            flush(folder.parent for folder in self._new_folders)
        make_changes(self.root, self.staged, changes)

    def _first_missing(self, path: str, exists: Callable[[str], bool]) -> str:
        """A folder that is not there yet moves in whole, so that undoing removes it too."""
        parent = os.path.dirname(path)
        while parent and not exists(f"{self.root}/{parent}"):
            path, parent = parent, os.path.dirname(parent)
        return path


@contextmanager
def publishing(path: Path) -> Iterator[Write]:
    """Collect one file while other work goes on. It is published if the block has no error.

    Its folder is not locked meanwhile, as that work may take hours.
    """
    with writing_to(path):
        if path.is_dir():
            raise IsADirectoryError(errno.EISDIR, "it is a folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        spool = tempfile.TemporaryFile(dir=path.parent, buffering=0)  # noqa: SIM115

    def write(data: bytes) -> None:
        # Other errors in the caller's block are not about this file.
        with writing_to(path):
            write_all(spool.fileno(), data)

    with spool:
        yield write
        spool.seek(0)
        with Transaction(path.parent) as change:
            with change.open(path.name) as file:
                shutil.copyfileobj(spool, file)
            change.commit([path.name])


def undo_interrupted(root: Path) -> None:
    """Readers call this first. It waits for a commit that is under way, or undoes a killed one."""
    if os.path.lexists(root / JOURNAL):
        with writing_to(root / DRAFT), locked(root):
            recover(root)


def tidy(root: Path) -> None:
    """For a command that finds nothing to write: remove what a stopped one left."""
    if os.path.lexists(root / DRAFT):
        with Transaction(root):
            pass
