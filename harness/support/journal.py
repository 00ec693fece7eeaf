"""The list of a transaction's changes, and how they are made, finished or undone.

1. The journal is written.
2. Each new file or folder moves next to its place, under a hidden name. Only this step may have
   to copy, as the place can be on another file system.
3. Each old one is renamed to a hidden name, and the new one to the real name.
4. The journal is renamed. From here on, the change counts as made.
5. The old ones are deleted.

While the journal has its first name, nothing has been deleted, so all can be undone. The writer
does that after an error or a signal. After `kill -9` or a power cut, the next reader or writer
does it. Each step is on the disk before the next begins.
"""

import hashlib
import json
import os
import shutil
import stat
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from harness.errors import InputError, Problem
from harness.support.disk import flush, flush_whole
from harness.support.files import MEGABYTE, as_typed
from harness.support.writing import writing_to

DRAFT = ".harness-draft"
JOURNAL = f"{DRAFT}/journal"
DONE = f"{DRAFT}/done"


class Change(NamedTuple):
    """One entry of the journal. `digest` is of the new content, and is empty for a removal."""

    path: str
    existed: bool
    digest: str
    token: str

    def target(self, root: Path) -> str:
        return os.path.join(root, self.path)

    def folder(self, root: Path) -> str:
        return os.path.dirname(self.target(root))

    def new(self, root: Path) -> str:
        return f"{self.folder(root)}/.harness-new-{self.token}"

    def old(self, root: Path) -> str:
        return f"{self.folder(root)}/.harness-old-{self.token}"


def make_changes(root: Path, staged: Path, changes: Sequence[Change]) -> None:
    """Take steps 1 to 4. The new content is below `staged`, and the caller holds the lock."""
    _require_inside(root, changes)
    with writing_to(root):
        _write_journal(root, changes)
    arriving = [change for change in changes if change.digest]
    for change in arriving:
        with writing_to(change.target(root)):
            shutil.move(os.path.join(staged, change.path), change.new(root))
    with writing_to(root):
        flush_whole(change.new(root) for change in arriving)
    for change in changes:
        with writing_to(change.target(root)):
            if change.existed:
                os.rename(change.target(root), change.old(root))
            if change.digest:
                os.rename(change.new(root), change.target(root))
    with writing_to(root):
        flush(change.folder(root) for change in changes)
        os.rename(root / JOURNAL, root / DONE)
        flush([root / DRAFT])


def recover(root: Path) -> None:
    """Undo or finish what the journal lists, and empty the draft. The caller holds the lock."""
    draft = root / DRAFT
    if draft.is_symlink():
        raise InputError(Problem(as_typed(draft), "is a link, and is in the way", "Remove it."))
    if not draft.exists():
        return
    unfinished = _read_journal(root, JOURNAL)
    for change in reversed(unfinished):
        _undo(root, change)
    made = _read_journal(root, DONE)
    for change in made:
        _finish(root, change)
    flush(change.folder(root) for change in [*unfinished, *made])
    for leftover in list(draft.iterdir()):
        _remove(str(leftover))


def digest_of(path: str, known: Mapping[str, str] | None = None) -> str:
    """A hash of a file, or of all that a folder holds. It is empty if nothing is there.

    `known` has the SHA-256 of files that need not be read, by their paths.
    """
    if known and path in known:
        return known[path]
    try:
        mode = os.lstat(path).st_mode
    except (OSError, ValueError):
        return ""
    if stat.S_ISLNK(mode):
        return f"link to {os.readlink(path)}"
    if stat.S_ISREG(mode):
        digest = hashlib.sha256()
        with open(path, "rb", buffering=0) as file:
            while piece := file.read(MEGABYTE // 16):
                digest.update(piece)
        return digest.hexdigest()
    if stat.S_ISDIR(mode):
        entries = [(name, digest_of(f"{path}/{name}", known)) for name in sorted(os.listdir(path))]
        return f"folder {hashlib.sha256(json.dumps(entries).encode()).hexdigest()}"
    return "special"


def remove_if_empty(folder: Path | str) -> None:
    with suppress(OSError):
        os.rmdir(folder)


def _write_journal(root: Path, changes: Sequence[Change]) -> None:
    unfinished = root / f"{JOURNAL}.tmp"
    unfinished.write_text(json.dumps(changes), "ascii")
    flush([unfinished])
    unfinished.rename(root / JOURNAL)
    flush([root / DRAFT, root])


def _read_journal(root: Path, name: str) -> list[Change]:
    path = root / name
    if not path.is_file():
        return []
    try:
        changes = [
            Change(str(target), bool(existed), str(digest), str(token))
            for target, existed, digest, token in json.loads(path.read_bytes())
        ]
    except (ValueError, TypeError):
        cure = "Remove it. Any files that were being replaced are named `.harness-old-*`."
        raise InputError(Problem(as_typed(path), "is damaged", cure)) from None
    _require_inside(root, changes)
    return changes


def _require_inside(root: Path, changes: Sequence[Change]) -> None:
    """A journal can come with a stranger's archive, so it may not reach out, or into `.git`."""
    folders = {change.folder(root) for change in changes}
    allowed = {folder for folder in folders if _is_open_folder(root, folder)}
    for change in changes:
        is_ordinary = os.path.basename(change.path).casefold() not in ("", ".", "..", ".git")
        if not (change.folder(root) in allowed and is_ordinary and change.token.isalnum()):
            cause = f"is hidden, or leads out of {as_typed(root)}"
            cure = f"Use a plain folder in place of a link. If {DRAFT} is not yours, remove it."
            raise InputError(Problem(as_typed(root / change.path), cause, cure))


def _is_open_folder(root: Path, folder: str) -> bool:
    inside = Path(os.path.relpath(os.path.realpath(folder), root.resolve()))
    return not any(part.startswith(".") for part in inside.parts)


def _undo(root: Path, change: Change) -> None:
    """Every step can be repeated, as the process that undoes may be killed too."""
    target, new, old = change.target(root), change.new(root), change.old(root)
    _remove(new)
    if os.path.lexists(old):
        if os.path.lexists(target):
            is_spare = digest_of(target) in (change.digest, digest_of(old))
            os.rename(target, new if is_spare else _backup_name(target))
        os.rename(old, target)
    elif not change.existed and os.path.lexists(target) and digest_of(target) == change.digest:
        os.rename(target, new)
    _remove(new)


def _finish(root: Path, change: Change) -> None:
    # The change is made, so an old file that cannot be deleted is no reason to fail.
    with suppress(OSError):
        _remove(change.old(root))
    if not change.digest and "/" in change.path:
        remove_if_empty(change.folder(root))


def _backup_name(path: str) -> str:
    """Where to keep what a user edited after a write was killed. Archives ignore `.bak`."""
    names = (f"{path}.{number}.bak" for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def _remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)
