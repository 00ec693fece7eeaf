"""The steps of a check. A step has an action, inputs, and expectations on named channels."""

import hashlib
import marshal
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from harness.support.cached import cached_property
from harness.support.files import MEGABYTE, as_typed, decode_text, read_file
from harness.values.codec import encode, json_of, to_json
from harness.values.compare import Compare
from harness.values.show import shorten, show_call

MAX_DATA_FILE_BYTES = 128 * MEGABYTE
# In place of an expected exit status, this stands for any but 0.
NONZERO = "nonzero"
# A call is shown for every student who fails it, so this much of its text is kept.
_KEPT_CHARACTERS = 2000


@dataclass(frozen=True)
class Call:
    """The action of calling one function. It runs in a module that the variant shares."""

    function: str
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def packed(self) -> bytes:
        """The encoded arguments as they are sent to the sandbox. Bytes also pickle at any depth."""
        kwargs = {name: encode(value) for name, value in self.kwargs.items()}
        return marshal.dumps((list(map(encode, self.args)), kwargs))

    @property
    def encoded(self) -> tuple[list[Any], dict[str, Any]]:
        """The arguments as JSON data."""
        args, kwargs = marshal.loads(self.packed)
        return args, kwargs

    @cached_property
    def key(self) -> str:
        """A text that is the same for equal calls. The search takes its length as their size."""
        return to_json([self.function, self.encoded])

    def text(self, limit: int | None = None) -> str:
        """As Python source, cut to `limit` characters."""
        if limit is not None and limit <= _KEPT_CHARACTERS:
            return shorten(self._start_of_text, limit)
        return show_call(self.function, self.args, self.kwargs, limit)

    @cached_property
    def _start_of_text(self) -> str:
        return show_call(self.function, self.args, self.kwargs, _KEPT_CHARACTERS)


@dataclass(frozen=True)
class Code:
    """The action of running Python source. If it ends in an expression, that is its value."""

    source: str


@dataclass(frozen=True)
class Program:
    """The action of running the implementation as `__main__`, in a process of its own."""

    argv: tuple[str, ...] = ()


@dataclass(frozen=True)
class Pattern:
    """`!pattern`: a regular expression that is searched for, in place of expected text."""

    regex: str


@dataclass(frozen=True)
class Condition:
    """`satisfies`: Python that is given a step's value as `actual`, in place of an expected one."""

    source: str

    @property
    def imports(self) -> list[str]:
        """Its lines that import something."""
        lines = (line.strip() for line in self.source.split("\n"))
        return [line for line in lines if line.startswith(("import ", "from "))]


# What stands in place of an expected value, and is tested in the sandbox.
Criterion = Pattern | Condition


@dataclass(frozen=True)
class DataFile:
    """`!file`: content that stays on disk until it is needed. `name` is below the case's folder."""

    name: str
    path: Path = field(compare=False)
    size: int = field(compare=False)

    def read(self) -> bytes:
        return read_file(self.path, MAX_DATA_FILE_BYTES)

    def read_start(self, size: int) -> bytes:
        with self.path.open("rb") as file:
            return file.read(size)

    def read_text(self) -> str:
        """The same text, whichever encoding and line ends the file was saved with."""
        text = decode_text(self.read(), as_typed(self.path))
        # In a large file, to look for one character is far quicker than to look for a pair.
        if "\r" not in text:
            return text
        return text.replace("\r\n", "\n").replace("\r", "\n")

    @cached_property
    def sha256(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


Content = str | bytes | DataFile


def bytes_of(content: Content) -> bytes:
    if isinstance(content, DataFile):
        return content.read()
    return content.encode(errors="surrogatepass") if isinstance(content, str) else content


def text_or_bytes(data: bytes) -> str | bytes:
    """A file's content as a check holds it: as text if it is UTF-8, and as bytes if not."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


def text_of(content: str | DataFile) -> str:
    return content.read_text() if isinstance(content, DataFile) else content


def size_of(content: Content) -> int:
    return content.size if isinstance(content, DataFile) else len(content)


class Channel(StrEnum):
    """What a step can observe. Each but `value` is also the key that a fixture writes."""

    VALUE = "value"
    MESSAGE = "message"
    STDOUT = "stdout"
    STDERR = "stderr"
    ARGS_AFTER = "args_after"
    FILES_AFTER = "files_after"
    EXIT = "exit"


@dataclass(frozen=True)
class Expectation:
    """What one channel should hold. For `files_after`, `file` names the file."""

    channel: Channel
    value: Any
    file: str = ""

    @cached_property
    def json(self) -> str:
        return json_of(self.value)

    @property
    def size(self) -> int:
        """About how many bytes the right answer takes."""
        if isinstance(self.value, Content):
            return size_of(self.value)
        if isinstance(self.value, Condition):
            return len(self.value.source)
        return len(self.json)


@dataclass(frozen=True)
class Step:
    """A step with no expectation and no `raises` only has to finish.

    `compare` already includes the rules of the check and of the case.
    """

    action: Call | Code | Program
    expectations: tuple[Expectation, ...] = ()
    raises: str | None = None
    compare: Compare = field(default_factory=Compare)
    stdin: str | DataFile | None = None

    def expects(self, channel: Channel) -> bool:
        return any(each.channel is channel for each in self.expectations)

    @property
    def is_plain_call(self) -> bool:
        """Is it a call with no standard input, which expects only a value or an exception?"""
        if not isinstance(self.action, Call) or self.stdin is not None:
            return False
        for expectation in self.expectations:
            if expectation.channel is not Channel.VALUE or isinstance(expectation.value, Criterion):
                return False
        return True

    @property
    def has_condition(self) -> bool:
        return any(isinstance(each.value, Condition) for each in self.expectations)
