"""Knows which pages are just what a new run of their case would give, so that it need not run.

The cache holds no page and no code. For each case it holds a fingerprint of all that its pages were
made from, and the inode and the times of each page. The kernel chooses those, so pages that were
edited, or that came with somebody's archive, never match.
"""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from harness.archive.languages import LANGUAGES_FILE
from harness.errors import InputError
from harness.model.results import CaseRun
from harness.reports.site.catalogue import CatalogueEntry
from harness.support.cache import CacheEntry
from harness.support.digests import content_or_nothing, digest
from harness.support.tree import files_below

_Stamps = dict[str, tuple[int, ...]]


class _Built(NamedTuple):
    fingerprint: str
    entry: CatalogueEntry
    stamps: _Stamps


def is_repeatable(run: CaseRun) -> bool:
    """Would the run give the same again, as far as one can tell?

    A broken claim or a death may come from a busy machine, and no fingerprint covers a compiler.
    """
    case = run.case
    if run.problems or not all(each.source.is_python for each in case.implementations):
        return False
    # A contract with files of its own may have a program among them.
    if case.hooks and case.hooks.files:
        return False
    errors = (each.error for result in run.results for each in result.observations)
    return not any(error and error.ends_process for error in errors)


class BuiltPages:
    """What earlier builds left in one folder. `setting` is what all of its pages depend on."""

    def __init__(self, archive: Path, out: Path, setting: str) -> None:
        self._archive = archive
        self._out = out
        self._setting = digest(
            [setting.encode(), content_or_nothing(f"{archive}/{LANGUAGES_FILE}")]
        )
        self._cache = CacheEntry("report", os.fsencode(out))
        self._built: dict[str, _Built] = self._cache.load() or {}
        self._fingerprints: dict[str, str] = {}

    def look_at(self, case_id: str, from_others: str) -> None:
        """Call this before the case is read. `from_others` is what other cases mean for it."""
        if not self._cache.can_be_kept:
            return
        try:
            files = list(self._files_of(case_id))
        except (OSError, InputError):
            # Reading the case will say what is wrong, if anything is.
            return
        texts = [self._setting, from_others, *files]
        self._fingerprints[case_id] = digest(map(os.fsencode, texts))

    def _files_of(self, case_id: str) -> Iterator[str]:
        for top in ("fixtures", "implementations"):
            folder = self._archive / top / case_id
            for path in files_below(folder):
                file = f"{folder}/{path}"
                status = os.lstat(file)
                if not stat.S_ISREG(status.st_mode):
                    raise OSError(f"{file} is not a plain file")
                with open(file, "rb", buffering=0) as stream:
                    content = hashlib.file_digest(stream, "sha256").hexdigest()
                # The time shows a change that was made and undone while the case was being read.
                yield f"{file} {status.st_ctime_ns} {content}"

    def current(self, case_id: str, paths: Iterable[str]) -> CatalogueEntry | None:
        """The case's entry, if it is unchanged and its files, now at `paths`, are untouched."""
        built = self._built.get(case_id)
        if not built or built.fingerprint != self._fingerprints.get(case_id):
            return None
        return built.entry if self._stamps(paths) == built.stamps else None

    def note(self, case_id: str, entry: CatalogueEntry, paths: Iterable[str]) -> None:
        """Call this once the files of a repeatable run are in place."""
        if fingerprint := self._fingerprints.get(case_id):
            self._built[case_id] = _Built(fingerprint, entry, self._stamps(paths))

    def forget(self, case_id: str) -> None:
        self._built.pop(case_id, None)

    def save(self) -> None:
        self._cache.store(self._built)

    def _stamps(self, paths: Iterable[str]) -> _Stamps:
        stamps: _Stamps = {}
        for path in paths:
            status = os.lstat(f"{self._out}/{path}")
            stamps[path] = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return stamps
