"""The collections that are open while a fixture is read, and what a scalar means in each."""

import re
from dataclasses import dataclass
from typing import Any

from harness.archive import scalars
from harness.archive.data import DataFolder
from harness.archive.document import (
    FILES_KEYS,
    STREAM_KEYS,
    TEXT_KEYS,
    VALUE_KEYS,
    VERBATIM_KEYS,
    Document,
    Path,
)
from harness.archive.events import line_of
from harness.archive.scalars import YamlError
from harness.errors import InputError
from harness.model.steps import Pattern

_EXACT_KEYS = STREAM_KEYS | {"message"}
_TIGHT_COMMENT = re.compile(r"[ \t]+#[^\s#]")
_HOLDERS_OF_TEXT = FILES_KEYS | {"steps", "argv", "flags", "showing_bug", "pytest_args"}
_PATTERN_KEYS = frozenset({"expected", "message", "stdout", "stderr"})
_USUAL_KEYS = VALUE_KEYS | {"name"}
# A mapping's `key` while it waits for one, and after `<<`.
NO_KEY = object()
MERGE = object()
INVALID = object()


@dataclass(slots=True)
class OpenNode:
    """A sequence or mapping whose end has not come yet. `path` is None inside a value."""

    start: Any
    items: Any
    path: Path | None
    size_before: int
    key: Any = NO_KEY
    merged: dict[Any, Any] | None = None
    height: int = 0
    open_bracket: bool = False
    # The key under which it stands, if that is one of the fixture's own.
    under: str = ""
    is_step: bool = False

    @property
    def wants_key(self) -> bool:
        return self.key is NO_KEY


class ScalarReader:
    def __init__(self, document: Document, text: str, folder: DataFolder | None) -> None:
        self.document = document
        self.folder = folder
        self.lines = text.splitlines() if "#" in text else []

    def read(self, event: Any, parent: OpenNode) -> Any:
        """The scalar's value. A mistake is noted in the document, and gives `INVALID`."""
        text = event.value
        try:
            if event.tag:
                return self.tagged_scalar(event.tag, text, parent)
            if event.style or (text in _USUAL_KEYS and parent.key is NO_KEY and not parent.under):
                return text
            if text == "<<" and parent.key is NO_KEY and type(parent.items) is dict:
                return MERGE
            is_in_value = parent.path is None
            if not is_in_value and (parent.key in TEXT_KEYS or _takes_text_as_written(parent)):
                return self.text(event, parent)
            if not text or text[0] == "(" or text[-1] == ")":
                self.check_for_python_syntax(text, parent)
            return scalars.read_plain(text)
        except YamlError as error:
            self.document.add_problem(line_of(event), error.cause, error.cure)
            return INVALID

    def tagged_scalar(self, tag: str, text: str, parent: OpenNode) -> Any:
        if tag == "!file":
            return self.file(text, parent)
        if tag == "!pattern":
            return self.pattern(text, parent)
        return scalars.read_tagged(tag, text)

    def text(self, event: Any, parent: OpenNode) -> str | None:
        """A scalar without quotes, in a place where a fixture has text."""
        text: str = event.value
        _refuse_lost_text(event, parent, self.lines)
        if text not in ("null", "~"):
            return text
        if parent.under == "files_after" and not parent.wants_key:
            # The file must be absent.
            return None
        return text if _takes_text_as_written(parent) or parent.key == "name" else ""

    def file(self, name: str, parent: OpenNode) -> object:
        """A stream or a file is read when it is needed. Anywhere else it is text from the start."""
        if not self.folder:
            raise YamlError("`!file` needs the folder of a case", "Write the text itself.")
        file = self.folder.file(name)
        if parent.under in FILES_KEYS or (parent.path is not None and parent.key in STREAM_KEYS):
            return file
        try:
            return file.read_text()
        except InputError as error:
            problem = error.problems[0]
            raise YamlError(f"{problem.place}: {problem.cause}", problem.cure) from None

    def pattern(self, regex: str, parent: OpenNode) -> Pattern:
        is_file_content = parent.under == "files_after" and not parent.wants_key
        if parent.under in FILES_KEYS - {"files_after"} or not (
            is_file_content or parent.key in _PATTERN_KEYS
        ):
            cure = "It stands for all of `expected`, `message`, `stdout`, `stderr` or a file after."
            raise YamlError("a `!pattern` cannot stand here", cure)
        return Pattern(scalars.checked_regex(regex))

    def check_for_python_syntax(self, text: str, parent: OpenNode) -> None:
        if parent.start is None or parent.start.tag:
            return
        if not text and parent.path is not None and parent.key == "expected":
            raise YamlError("`expected` is empty", 'Write `null` for None, or `""` for empty text.')
        if not parent.start.flow_style:
            return
        if not text:
            cure = (
                "Write `!set [1, 2]` for a set, or `{a: null}` for a dict; a colon needs a space."
            )
            raise YamlError("this key has no value", cure)
        surplus = text.count("(") - text.count(")")
        if surplus < 0 and parent.open_bracket:
            parent.open_bracket = False
            cure = 'Write `!tuple [1, 2]` for a tuple, or `"(1, 2)"` for the text.'
            raise YamlError("YAML reads round brackets as pieces of text, cut at each comma", cure)
        parent.open_bracket |= surplus > 0 and bool(text.strip("() "))


def _refuse_lost_text(event: Any, parent: OpenNode, lines: list[str]) -> None:
    """Text without quotes loses its line breaks and its `#3`, which matter in a stream or file."""
    if not (parent.under in FILES_KEYS or (parent.path and parent.key in _EXACT_KEYS)):
        return
    end = event.end_mark
    if end.line > event.start_mark.line and parent.key != "message":
        cure = "Write `|` after the key, and the text on the lines below."
        raise YamlError("YAML joins these lines into one", cure)
    if _TIGHT_COMMENT.match("".join(lines[end.line : end.line + 1]), end.column):
        cure = "Put the text in quotes. If it is a comment, put a space after the `#`."
        raise YamlError("YAML drops the `#` here and all that follows it", cure)


def _takes_text_as_written(node: OpenNode) -> bool:
    """Is the next scalar text, even if it looks like a number or `null`?"""
    if node.under in _HOLDERS_OF_TEXT or node.key in VERBATIM_KEYS:
        return True
    # A step that YAML has cut in pieces gets a message of its own.
    return node.is_step and node.key != "expected" and node.key not in TEXT_KEYS
