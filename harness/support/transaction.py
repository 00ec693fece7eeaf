"""Changes the files below a folder, all or nothing.

A `Transaction` locks the folder and collects new files in a draft. Its `commit` then does this:

1. It writes a journal that lists the changes.
2. It moves each new file or folder next to its place, under a hidden name. Only this step may
   have to copy, as the place can be on another file system.
3. It renames each old one to a hidden name, and the new one to the real name.
4. It renames the journal. From here on, the change counts as made.
5. It deletes the old ones.

While the journal has its first name, nothing has been deleted, so all can be undone. The writer
does that after an error or a signal. After `kill -9`, the next reader or writer does it.
"""

import hashlib
import io
import json
import os
import secrets
import shutil
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self

from harness.errors import InputError, Problem
from harness.support.files import as_typed
from harness.support.signals import holding_signals
from harness.support.writing import locked, replacing, writing_to

DRAFT = ".harness-draft"
_JOURNAL, _DONE = "journal", "done"
# The bytes of a file, or the path of a file or a folder to copy.
Content = bytes | Path


class Transaction:
    """In the `with` block, `write` files and then `commit`. Without a commit, nothing changes.

    Paths are relative to `root`. If another command is writing there, entering the block waits for
    it, or raises an InputError if `wait` is false.
    """

    def __init__(self, root: Path, *, wait: bool = True) -> None:
        self.root, self._wait = root, wait
        self._draft = root / DRAFT
        self.staged = self._draft / "new"
        # True if the last write here was stopped. It may have made its change and not said so.
        self.follows_interruption = False
        self._is_made = False

    def __enter__(self) -> Self:
        with writing_to(self.root), ExitStack() as closing:
            for folder in reversed((self.root, *self.root.parents)):
                if not os.path.lexists(folder):
                    closing.callback(self._remove_if_unused, folder)
            closing.enter_context(locked(self.root, wait=self._wait))
            self.follows_interruption = os.path.lexists(self._draft)
            _recover(self.root)
            closing.push(self._close)
            self._draft.mkdir(exist_ok=True)
            # What is staged may be private, such as the pages of the member tier.
            self.staged.mkdir(mode=0o700)
            self._closing = closing.pop_all()
        return self

    def __exit__(self, *exception: Any) -> None:
        self._closing.__exit__(*exception)

    def _close(self, kind: type[BaseException] | None, *_: object) -> None:
        with writing_to(self.root), holding_signals():
            self._is_made = os.path.lexists(self._draft / _DONE)
            _recover(self.root)
        # The empty draft is removed last, as it is what `follows_interruption` looks for.
        stopped = kind is not None and not issubclass(kind, Exception)
        if not (stopped and (self._is_made or self.follows_interruption)):
            _remove_if_empty(self._draft)

    def _remove_if_unused(self, folder: Path) -> None:
        if not self._is_made:
            _remove_if_empty(folder)

    def write(self, path: str, content: Content) -> None:
        """Put a file, or a copy of a folder, in the draft."""
        if os.path.isabs(path) or ".." in Path(path).parts:
            raise InputError(Problem(path, f"leads out of {as_typed(self.root)}", "Rename it."))
        if isinstance(content, Path) and content.is_dir():
            for each in content.iterdir():
                self.write(f"{path}/{each.name}", each)
            return
        with _opened(content) as source, writing_to(self.root / path):
            (self.staged / path).parent.mkdir(parents=True, exist_ok=True)
            with (self.staged / path).open("wb") as file:
                shutil.copyfileobj(source, file)

    def is_unchanged(self, path: str) -> bool:
        """Does the draft hold just what is at `path` now?"""
        return _digest(self.staged / path) == _digest(self.root / path)

    def commit(self, paths: Iterable[str]) -> None:
        """Replace each file or folder with the draft's, in order. Remove those that it lacks."""
        with writing_to(self.root):
            units = dict.fromkeys(map(self._first_missing, paths))
            changes = [change for unit in units if (change := self._change(unit))]
            with replacing(self._draft / _JOURNAL) as write:
                write(json.dumps(changes).encode())
        for change in changes:
            with writing_to(self.root / change.path):
                if change.digest:
                    shutil.move(self.staged / change.path, change.places(self.root).new)
        for change in changes:
            with writing_to(self.root / change.path):
                target, new, old = change.places(self.root)
                if change.existed:
                    target.rename(old)
                if change.digest:
                    new.rename(target)
        with writing_to(self.root):
            (self._draft / _JOURNAL).rename(self._draft / _DONE)

    def _first_missing(self, path: str) -> str:
        """A folder that is not there yet moves in whole, so that undoing removes it too."""
        while (parent := os.path.dirname(path)) and not os.path.lexists(self.root / parent):
            path = parent
        return path

    def _change(self, path: str) -> "_Change | None":
        existed, digest = os.path.lexists(self.root / path), _digest(self.staged / path)
        change = _Change(path, existed, digest, secrets.token_hex(6))
        # A path that is not allowed must be refused before it gets into the journal.
        change.places(self.root)
        return change if existed or digest else None


def undo_interrupted(root: Path) -> None:
    """Readers call this first. It waits for a commit that is under way, or undoes a killed one."""
    if os.path.lexists(root / DRAFT / _JOURNAL):
        with writing_to(root / DRAFT), locked(root):
            _recover(root)


def tidy(root: Path) -> None:
    """For a command that finds nothing to write: remove what a stopped one left."""
    if os.path.lexists(root / DRAFT):
        with Transaction(root):
            pass


class _Places(NamedTuple):
    target: Path
    new: Path
    old: Path


class _Change(NamedTuple):
    """One entry of the journal. `digest` is of the new content, and is empty for a removal."""

    path: str
    existed: bool
    digest: str
    token: str

    def places(self, root: Path) -> _Places:
        """A journal can come with a stranger's archive, so it may not reach out, or into `.git`."""
        folder, name = os.path.split(root / self.path)
        inside = os.path.relpath(os.path.join(os.path.realpath(folder), name), root.resolve())
        if any(part.startswith(".") for part in inside.split(os.sep)) or not self.token.isalnum():
            cause = f"is hidden, or leads out of {as_typed(root)}"
            cure = f"Use a plain folder in place of a link. If {DRAFT} is not yours, remove it."
            raise InputError(Problem(as_typed(root / self.path), cause, cure))
        hidden = (Path(folder, f".harness-{age}-{self.token}") for age in ("new", "old"))
        return _Places(Path(folder, name), *hidden)

    def undo(self, root: Path) -> None:
        """Every step can be repeated, as the process that undoes may be killed too."""
        target, new, old = self.places(root)
        _remove(new)
        if os.path.lexists(old):
            if os.path.lexists(target):
                is_spare = _digest(target) in (self.digest, _digest(old))
                target.rename(new if is_spare else _backup_name(target))
            old.rename(target)
        elif not self.existed and os.path.lexists(target) and _digest(target) == self.digest:
            target.rename(new)
        _remove(new)

    def finish(self, root: Path) -> None:
        target, _, old = self.places(root)
        # The change is made, so an old file that cannot be deleted is no reason to fail.
        with suppress(OSError):
            _remove(old)
        if not self.digest and "/" in self.path:
            _remove_if_empty(target.parent)


def _recover(root: Path) -> None:
    """Undo or finish what the journal lists, and empty the draft. The caller holds the lock."""
    draft = root / DRAFT
    if draft.is_symlink():
        raise InputError(Problem(as_typed(draft), "is a link, and is in the way", "Remove it."))
    if not draft.exists():
        return
    for change in reversed(_read_journal(draft / _JOURNAL)):
        change.undo(root)
    for change in _read_journal(draft / _DONE):
        change.finish(root)
    for leftover in list(draft.iterdir()):
        _remove(leftover)


def _read_journal(path: Path) -> list[_Change]:
    if not path.is_file():
        return []
    try:
        entries = json.loads(path.read_bytes())
        return [_Change(str(a), bool(b), str(c), str(d)) for a, b, c, d in entries]
    except (ValueError, TypeError):
        cure = "Remove it. Any files that were being replaced are named `.harness-old-*`."
        raise InputError(Problem(as_typed(path), "is damaged", cure)) from None


def _opened(content: Content) -> BinaryIO:
    if isinstance(content, bytes):
        return io.BytesIO(content)
    if not (content.is_file() and os.access(content, os.R_OK)):
        cause, cure = "is not a file that can be read", "Check the path and its permissions."
        raise InputError(Problem(as_typed(content), cause, cure))
    return content.open("rb")


def _digest(path: Path) -> str:
    """A hash of a file, or of all that a folder holds. It is empty if nothing is there."""
    if os.path.islink(path):
        return f"link to {os.readlink(path)}"
    if os.path.isdir(path):
        entries = [(name, _digest(path / name)) for name in sorted(os.listdir(path))]
        return f"folder {hashlib.sha256(json.dumps(entries).encode()).hexdigest()}"
    if os.path.isfile(path):
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return "special" if os.path.lexists(path) else ""


def _backup_name(path: Path) -> Path:
    """Where to keep what a user edited after a write was killed. Archives ignore `.bak`."""
    names = (path.with_name(f"{path.name}.{number}.bak") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
