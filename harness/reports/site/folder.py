"""The output folder. Files are written to a draft, and moved in only when the build is complete.

Only files that the harness wrote are replaced or removed. Each of them holds a mark with its own
path, so a copy under another name belongs to the user. A separate list of our files would be
missing in a fresh checkout, and an open build would then leave member pages in place.
"""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping

from harness.errors import InputError, Problem
from harness.reports.site import places
from harness.support.files import as_typed, folders_above
from harness.support.transaction import Transaction
from harness.support.tree import files_below

KEPT = "kept"
_MARK_WITHIN_BYTES = 512


def mark(path: str) -> str:
    return f"Written by harness report as [{path}]"


class Folder:
    def __init__(self, change: Transaction) -> None:
        self.root = change.root
        self._change = change
        # Each path of this build, with the digest of its new content, or `KEPT`.
        self._staged: dict[str, str] = {}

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
        site = self.root / places.SITE
        if site.is_dir() and not site.is_symlink():
            found += [f"{places.SITE}/{path}" for path in files_below(site)]
        return list(filter(self.is_ours, found))

    def read(self, path: str) -> str:
        """The text of a file of ours, or "" if there is none."""
        return (self.root / path).read_text("utf-8", "replace") if self.is_ours(path) else ""

    def draft(self, path: str, content: str | bytes) -> str:
        """Put a file in the draft, from any process, and return its digest for `include`.

        Its content must carry `mark(path)`.
        """
        data = content.encode() if isinstance(content, str) else content
        self._change.write(path, data)
        return hashlib.sha256(data).hexdigest()

    def include(self, digests: Mapping[str, str]) -> None:
        """Make these files a part of the build. One whose digest is `KEPT` stays as it is."""
        self._staged.update(digests)

    def write(self, path: str, content: str | bytes) -> None:
        self._staged[path] = self.draft(path, content)

    @property
    def paths(self) -> list[str]:
        """Of the files of this build."""
        return list(self._staged)

    def commit(self, earlier: list[str], stays: Callable[[str], bool]) -> None:
        """Move the draft in. Remove each `earlier` file that is not in it, unless it `stays`."""
        if problems := list(dict.fromkeys(self._obstacles(set(earlier)))):
            raise InputError(*problems)
        gone = [path for path in earlier if path not in self._staged and not stays(path)]
        written = [path for path, digest in self._staged.items() if digest != KEPT]
        # The index moves first, so that it warns of the member tier before any such page is there.
        written.sort(key=lambda path: path != places.MARKDOWN_INDEX)
        self._change.commit([*gone, *written], {path: self._staged[path] for path in written})

    def _obstacles(self, ours: set[str]) -> Iterator[Problem]:
        cure = "Move it away, or choose another folder with `--out`. Nothing was written."
        for parent in sorted({each for path in self._staged for each in folders_above(path)}):
            folder = self.root / parent
            if folder.is_symlink() or (folder.exists() and not folder.is_dir()):
                yield Problem(as_typed(folder), "is in the way: it is not a plain folder", cure)
        for path in self._staged:
            if path not in ours and os.path.lexists(f"{self.root}/{path}"):
                cause = "is in the way, and `harness report` did not write it"
                yield Problem(as_typed(self.root / path), cause, cure)
