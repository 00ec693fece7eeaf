"""Reads files of JSON objects one object at a time, however the file was saved."""

import gzip
import json
import os
import re
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from harness.errors import InputError, Problem
from harness.support.files import MEGABYTE, as_typed, decode_stream

MAX_OBJECT_CHARACTERS = 64 * MEGABYTE
MAX_PROBLEMS = 20
# Data sets are often published in these forms.
TABLE_ENDINGS = (".parquet", ".arrow")

_CHUNK = 1 << 16
_CURE = "Each line must be one whole JSON object, in UTF-8."
_BLANKS = re.compile(r"[ \t\r\n]*")
_UNDECODED = re.compile("[\udc80-\udcff]")
# An array of objects, or objects spread over several lines as `jq` prints them.
_NOT_BY_LINE = re.compile(r"\s*(\[\s*[{\]]|\{[ \t\r]*\n\s*\")")
_DECODER = json.JSONDecoder()


class Entry(NamedTuple):
    """One object and its place. `item` is 0 in JSON Lines; in other forms it counts from 1."""

    file: str
    line: int
    item: int
    data: dict[str, Any]

    @property
    def position(self) -> str:
        """Unique within the file: `12` for a line, `12#3` for an array's third item, on line 12."""
        return f"{self.line}#{self.item}" if self.item else str(self.line)

    @property
    def place(self) -> str:
        return f"{self.file}:{self.position}"


def read_objects(path: Path, longest_line: int = 0) -> Iterator[Entry]:
    """Yield the objects of a JSON Lines file or a JSON array, gzipped or not.

    Reading goes on past a malformed line, and ends with one InputError that names them all.
    `longest_line` replaces the usual limit on the characters of a line of JSON Lines.
    """
    file = as_typed(path)
    if path.suffix.lower() in TABLE_ENDINGS:
        cure = "Save it as JSON Lines first, for instance with `to_json` of `datasets`."
        raise InputError(Problem(file, f"{path.suffix} files are not read", cure))
    problems: list[Problem] = []
    try:
        with _opened(path) as text:
            for found in _objects(text, file, longest_line or MAX_OBJECT_CHARACTERS):
                if isinstance(found, Entry):
                    yield found
                elif len(problems) < MAX_PROBLEMS:
                    problems.append(found)
                else:
                    problems.append(Problem(file, "more lines are malformed; reading stopped here"))
                    break
    except (gzip.BadGzipFile, EOFError, zlib.error):
        problems.append(Problem(file, "the gzip data is damaged or cut short", "Get a new copy."))
    except UnicodeError:
        problems.append(Problem(file, "the text is damaged or cut short", "Save it as UTF-8."))
    except OSError as error:
        cure = "Check the path and its permissions."
        problems.append(Problem(file, f"cannot be read: {error.strerror}", cure))
    if problems:
        raise InputError(*problems)


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError(0, "it is not a regular file")
    with path.open("rb") as stored:
        data = gzip.GzipFile(fileobj=stored) if stored.peek(2)[:2] == b"\x1f\x8b" else stored
        with decode_stream(data) as text:
            yield text


def _objects(text: TextIO, file: str, longest_line: int) -> Iterator[Entry | Problem]:
    is_by_line = not _NOT_BY_LINE.match(text.read(_CHUNK))
    text.seek(0)
    if is_by_line:
        return _lines(text, file, longest_line)
    return _Stream(text, file).objects()


def _lines(text: TextIO, file: str, longest: int) -> Iterator[Entry | Problem]:
    for number, line in enumerate(iter(lambda: text.readline(longest + 1), ""), 1):
        if len(line) > longest:
            cause = f"this is longer than the limit of {longest // MEGABYTE} MB"
            yield Problem(f"{file}:{number}", cause, _CURE)
            return
        line = line.rstrip()
        if line:
            try:
                yield _checked(Entry(file, number, 0, json.loads(line)), line)
            except (ValueError, RecursionError) as error:
                yield _malformed(f"{file}:{number}", line, error)


def _malformed(place: str, line: str, error: Exception) -> Problem:
    if line.lstrip().startswith("```"):
        return Problem(place, "this is a Markdown code fence", "Remove the ``` lines.")
    if line.lstrip().startswith(("#", "//")):
        return Problem(place, "this is a comment, and JSON has none", "Remove it.")
    column = f" at column {error.colno}" if isinstance(error, json.JSONDecodeError) else ""
    return Problem(place, _not_json(error) + column, _CURE)


def _checked(entry: Entry, text: str) -> Entry | Problem:
    if not text.isascii() and _UNDECODED.search(text):
        return Problem(entry.place, "this is not UTF-8", "Save the file as UTF-8.")
    if not isinstance(entry.data, dict):
        return Problem(entry.place, "this is JSON, but not an object", "Write it as `{...}`.")
    return entry


def _not_json(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        reason = error.msg.removesuffix(" at").removesuffix(" starting")
        return f"this is not JSON: {reason[0].lower()}{reason[1:]}"
    if isinstance(error, RecursionError):
        return "this is nested too deeply"
    return "a number here has too many digits"


class _Stream:
    """Reads an array, or objects that span several lines.

    It stops at the first syntax error, because it cannot know where the next object starts.
    """

    def __init__(self, text: TextIO, file: str) -> None:
        self._text = text
        self._file = file
        self._buffer = ""
        # The place of the next character: its index in the buffer, and its line in the file.
        self._at = 0
        self._line = 1

    def objects(self) -> Iterator[Entry | Problem]:
        items = count(1)
        try:
            if not self._take("["):
                while self._peek():
                    yield self._value(next(items))
                return
            while not self._take("]"):
                yield self._value(next(items))
                if not self._take(",") and self._peek() != "]":
                    raise self._error("a `,` or the array's closing `]` is missing")
            if self._peek():
                raise self._error("there is more text after the array's closing `]`")
        except InputError as error:
            yield from error.problems

    def _value(self, item: int) -> Entry | Problem:
        self._peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                failed_at = error.pos - self._at
                if not self._read_more():
                    self._advance(self._at + failed_at)
                    raise self._error(_not_json(error)) from None
            except (ValueError, RecursionError) as error:
                raise self._error(_not_json(error)) from None
            else:
                entry = Entry(self._file, self._line, item, value)
                text = self._buffer[self._at : end]
                self._advance(end)
                return _checked(entry, text)

    def _peek(self) -> str:
        """Skip blanks, and return the next character, or "" at the end."""
        while True:
            blanks = _BLANKS.match(self._buffer, self._at)
            assert blanks
            self._advance(blanks.end())
            if self._at < len(self._buffer) or not self._read_more():
                return self._buffer[self._at : self._at + 1]

    def _take(self, mark: str) -> bool:
        if self._peek() != mark:
            return False
        self._at += 1
        return True

    def _advance(self, to: int) -> None:
        self._line += self._buffer.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        """Double the buffer, so that a long value is parsed only a few times."""
        held = len(self._buffer) - self._at
        more = self._text.read(max(_CHUNK, held)) if held <= MAX_OBJECT_CHARACTERS else ""
        self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)

    def _error(self, cause: str) -> InputError:
        return InputError(Problem(f"{self._file}:{self._line}", cause, "Fix the JSON there."))
