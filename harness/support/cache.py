"""Keeps slow work from one command to the next, in the user's own cache folder.

An entry is found by a hash of all that it was made from, so a stale one is never found. Any of it
may be deleted at any time, and a cache that cannot be used is only slower.

Confined code cannot reach the folder. But an archive could bring files into it, if CI keeps its
cache inside the checkout. So each name is also made from the inode and the change time of a marker
file, which the kernel chooses and no archive can know.
"""

import contextlib
import hashlib
import os
import pickle
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from harness.support.digests import digest, harness_digest

MAX_BYTES = 2 << 30
MAX_DAYS_UNUSED = 30

_MARKER = "CACHEDIR.TAG"
# Backup tools leave out a folder whose marker starts with this line.
_MARKER_TEXT = b"Signature: 8a477f597d28d172789f06886806bc55\n"
_TRIMMED = "trimmed"
_SECONDS_BETWEEN_TRIMS = 3600
_CHECKSUM_BYTES = 32


def cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME", "")
    if not os.path.isabs(home):
        home = os.path.expanduser("~/.cache")
    return Path(home, "failure-map-harness")


class CacheEntry:
    """`key` must hold all that the value depends on, apart from the harness and its Python."""

    def __init__(self, *key: bytes | str) -> None:
        self._path: Path | None = None
        with contextlib.suppress(OSError):
            folder = cache_folder()
            if salt := _salt(folder):
                parts = [salt, harness_digest(), sys.version, sys.prefix, *key]
                self._path = folder / digest(_encoded(parts))

    @property
    def can_be_kept(self) -> bool:
        return self._path is not None

    def load(self) -> Any:
        """The stored value, or None."""
        if not self._path:
            return None
        try:
            data = memoryview(self._path.read_bytes())
            os.utime(self._path)
        except OSError:
            return None
        checksum, pickled = data[:_CHECKSUM_BYTES], data[_CHECKSUM_BYTES:]
        # A power cut may have left it incomplete.
        return pickle.loads(pickled) if hashlib.sha256(pickled).digest() == checksum else None

    def store(self, value: object) -> None:
        if not self._path:
            return
        pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        with contextlib.suppress(OSError):
            # A draft that is left behind is trimmed like any entry.
            descriptor, draft = tempfile.mkstemp(dir=self._path.parent)
            with open(descriptor, "wb") as file:
                file.write(hashlib.sha256(pickled).digest())
                file.write(pickled)
            os.replace(draft, self._path)
            _trim_now_and_then(self._path.parent)


def _encoded(parts: Iterable[bytes | str]) -> Iterable[bytes]:
    for part in parts:
        yield part if isinstance(part, bytes) else part.encode(errors="surrogatepass")


def _salt(folder: Path) -> str:
    """Empty if the folder must not be used. Entries hold answers, so it is the user's alone."""
    if os.environ.get("HARNESS_NO_CACHE") or not folder.is_absolute():
        return ""
    marker = folder / _MARKER
    if not marker.exists():
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with contextlib.suppress(FileExistsError), marker.open("xb") as file:
            file.write(_MARKER_TEXT)
    status = folder.lstat()
    if status.st_uid != os.geteuid() or status.st_mode & 0o077:
        return ""
    status = marker.lstat()
    return f"{status.st_ino} {status.st_ctime_ns}"


def _trim_now_and_then(folder: Path) -> None:
    """Remove what has not been used for long, and then the oldest until the rest fits."""
    stamp = folder / _TRIMMED
    now = time.time()
    if stamp.exists() and now - stamp.stat().st_mtime < _SECONDS_BETWEEN_TRIMS:
        return
    stamp.touch()
    entries = [
        (entry.stat(), entry.path)
        for entry in os.scandir(folder)
        if entry.name not in (_MARKER, _TRIMMED)
    ]
    room = MAX_BYTES
    for status, path in sorted(entries, key=lambda entry: entry[0].st_mtime, reverse=True):
        room -= status.st_size
        if room < 0 or now - status.st_mtime > MAX_DAYS_UNUSED * 86_400:
            os.unlink(path)
