"""The output folder. Files are written to a draft, and moved in only when the build is complete.

Only files that the harness wrote are replaced or removed. Each of them holds a mark with its own
path, so a copy under another name belongs to the user. A separate list of our files would be
missing in a fresh checkout, and an open build would then leave member pages in place.
"""

import contextlib
import fcntl
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self

from harness.errors import InputError, Problem
from harness.reports.site import places
from harness.support.files import as_typed, holding_signals

_STAGING = ".harness-report-draft"
_MARK_WITHIN_BYTES = 512


def mark(path: str) -> str:
    return f"Written by harness report as [{path}]"


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._staging = root / _STAGING
        self._staged: dict[str, bool] = {}

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as undo:
            try:
                if not self.root.exists():
                    self.root.mkdir(parents=True)
                    undo.callback(_remove_if_empty, self.root)
                lock = os.open(self.root, os.O_RDONLY | os.O_DIRECTORY)
                undo.callback(os.close, lock)
                _lock(lock, self.root)
                # A killed build may have left pages of the member tier here.
                shutil.rmtree(self._staging, ignore_errors=True)
                self._staging.mkdir(mode=0o700)
            except OSError as error:
                cause = f"cannot be written: {error.strerror}"
                cure = "Choose another folder with `--out`."
                raise InputError(Problem(as_typed(self.root), cause, cure)) from None
            undo.callback(shutil.rmtree, self._staging, ignore_errors=True)
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def is_ours(self, path: str) -> bool:
        file = self.root / path
        if file.is_symlink() or not file.is_file():
            return False
        with file.open("rb", buffering=0) as stream:
            if path.endswith(".zip"):
                stream.seek(max(0, file.stat().st_size - _MARK_WITHIN_BYTES))
            return os.fsencode(mark(path)) in stream.read(_MARK_WITHIN_BYTES)

    def our_files(self) -> list[str]:
        found = [name for name in os.listdir(self.root) if name.endswith(".md")]
        if not (self.root / places.SITE).is_symlink():
            for parent, _, names in os.walk(self.root / places.SITE):
                prefix = os.path.relpath(parent, self.root)
                found += [f"{prefix}/{name}" for name in names]
        return list(filter(self.is_ours, found))

    def read(self, path: str) -> str:
        """The text of a file of ours, or "" if there is none."""
        return (self.root / path).read_text("utf-8", "replace") if self.is_ours(path) else ""

    def keep(self, path: str) -> None:
        self._staged[path] = False

    def write(self, path: str, content: str | bytes) -> None:
        """Put a file in the draft. Its content must carry `mark(path)`."""
        draft = self._staging / path
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        self._staged[path] = True

    def commit(self, earlier: list[str], stays: Callable[[str], bool]) -> None:
        """Move the draft in. Remove each `earlier` file that is not in it, unless it `stays`."""
        if problems := list(dict.fromkeys(self._obstacles(set(earlier)))):
            raise InputError(*problems)
        with holding_signals():
            self._move_in(earlier, stays)

    def _move_in(self, earlier: list[str], stays: Callable[[str], bool]) -> None:
        # If we are killed from here on, the next build finds no catalogue and renews every page.
        (self.root / places.CATALOGUE).unlink(missing_ok=True)
        for path in earlier:
            if path not in self._staged and not stays(path):
                (self.root / path).unlink(missing_ok=True)
                if "/" in path:
                    _remove_if_empty((self.root / path).parent)
        # The index moves first, so that it warns of the member tier before any such page is there.
        first, last = places.MARKDOWN_INDEX, places.CATALOGUE
        for path in sorted(self._staged, key=lambda each: (each != first, each == last)):
            if self._staged[path]:
                (self.root / path).parent.mkdir(parents=True, exist_ok=True)
                os.replace(self._staging / path, self.root / path)

    def _obstacles(self, ours: set[str]) -> Iterator[Problem]:
        cure = "Move it away, or choose another folder with `--out`. Nothing was written."
        for parent in sorted({each for path in self._staged for each in _folders_of(path)}):
            folder = self.root / parent
            if folder.is_symlink() or (folder.exists() and not folder.is_dir()):
                yield Problem(as_typed(folder), "is in the way: it is not a plain folder", cure)
        for path in self._staged:
            if path not in ours and os.path.lexists(self.root / path):
                cause = "is in the way, and `harness report` did not write it"
                yield Problem(as_typed(self.root / path), cause, cure)


def _folders_of(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


def _lock(descriptor: int, root: Path) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        cause, cure = "another `harness report` is writing here", "Wait for it to finish."
        raise InputError(Problem(as_typed(root), cause, cure)) from None
    except OSError:
        # Some network file systems cannot lock a folder.
        return
