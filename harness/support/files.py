"""Reading users' files, with errors that say what to do."""

import io
import json
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from harness.errors import InputError, Problem

if TYPE_CHECKING:
    from gzip import GzipFile

MEGABYTE = 1 << 20
MAX_SOURCE_BYTES = MEGABYTE

# A bundle or a kit may run on Windows, which lacks the first flag and needs the second.
_READ_WITHOUT_WAITING = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_JUNK_NAMES = {"__pycache__", "__macosx", "thumbs.db", "desktop.ini"}
_JUNK_ENDINGS = ("~", ".bak", ".orig", ".rej", ".swp", ".swo", ".tmp", ".pyc", ":zone.identifier")


def is_junk_file(name: str) -> bool:
    """Is this a file that an editor or an operating system leaves behind?"""
    folded = name.casefold()
    return (
        name.startswith((".", "#", "~$")) or folded in _JUNK_NAMES or folded.endswith(_JUNK_ENDINGS)
    )


def natural_order(name: str) -> tuple[tuple[str | int, ...], str]:
    """A sort key under which `x-9` comes before `x-10`."""
    pieces = re.split(r"(\d{1,30})", name.casefold())
    return tuple(int(piece) if index % 2 else piece for index, piece in enumerate(pieces)), name


def as_typed(path: Path) -> str:
    """The path as a user would type it: relative, if it lies below the working folder."""
    return str(path).removeprefix(os.getcwd() + os.sep)


def path_argument(name: str, given: str | os.PathLike[str]) -> Path:
    """Convert the argument `name` of a public function to a Path, or raise an InputError."""
    try:
        return Path(given)
    except TypeError:
        cause = f"must be a path, not {type(given).__name__}"
        raise InputError(Problem(name, cause, "Pass its path, as text or a `Path`.")) from None


def read_file(path: Path, limit: int) -> bytes:
    """Read a regular file of at most `limit` bytes."""
    try:
        # Non-blocking, so that a named pipe is refused and not waited for.
        descriptor = os.open(path, _READ_WITHOUT_WAITING)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                kind = "a folder, " if stat.S_ISDIR(status.st_mode) else ""
                cause = f"this is {kind}not a regular file"
                cure = "Name a plain file, or put one in its place."
            elif status.st_size > limit:
                cause = f"the file is larger than the limit of {limit // MEGABYTE} MB"
                cure = "Make it smaller, or divide it."
            else:
                return os.read(descriptor, status.st_size)
        finally:
            os.close(descriptor)
    except OSError as error:
        cause, cure = f"cannot be read: {error.strerror}", "Check the path and its permissions."
    raise InputError(Problem(as_typed(path), cause, cure))


def decode_text(data: bytes, file: str, errors: str = "strict") -> str:
    """Decode UTF-8, UTF-16 or UTF-32, with or without a BOM. `file` is named in the error."""
    try:
        return data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding).count("\n") + 1
        cure = "Save the file as UTF-8."
        raise InputError(Problem(f"{file}:{line}", "this is not UTF-8 text", cure)) from None


def decode_stream(data: "io.BufferedReader | GzipFile") -> io.TextIOWrapper:
    """As `decode_text`. A byte that cannot be decoded becomes a surrogate, to be found by line."""
    return io.TextIOWrapper(data, json.detect_encoding(data.peek(4)), "surrogateescape")


def folders_above(path: str) -> Iterator[str]:
    """For `a/b/c`, that is `a/b` and then `a`."""
    while path := path.rpartition("/")[0]:
        yield path


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]
