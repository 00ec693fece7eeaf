"""Builds a fixture's data from parser events, without recursion and within the limits.

PyYAML's own loaders follow YAML 1.1, accept repeated keys, and expand aliases without bound.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from yaml import (
    AliasEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)

from harness.archive import scalars
from harness.archive.data import DataFolder
from harness.archive.events import parse, too_deep
from harness.archive.scalars import YamlError
from harness.errors import InputError, Problem
from harness.model.case import PROSE_FIELDS
from harness.model.steps import Pattern
from harness.support.files import decode_text
from harness.values.codec import MAX_DEPTH
from harness.values.show import show

MAX_ALIAS_EXPANSION = 5_000_000
VALUE_KEYS = frozenset({"args", "kwargs", "expected", "args_after"})
# Under these keys `0`, `1.10` or `None` is the text as written, and `null` is no text.
_TEXT_KEYS = frozenset(
    {"name", "title", "task_id", "mechanism", "evaluation_group", "minted_from", "prompt", "hint"}
    | {"praise", "checkpoint"}
    | set(PROSE_FIELDS)
)
# Under these `null` is the text as written too. Only the streams may be a `!file`.
STREAM_KEYS = frozenset({"stdin", "stdout", "stderr"})
VERBATIM_KEYS = STREAM_KEYS | {"message", "run", "satisfies", "setup", "module", "admits"}
# All that is directly inside these is text as written.
FILES_KEYS = frozenset({"files", "files_after"})
_EXACT_KEYS = STREAM_KEYS | {"message"}
_TIGHT_COMMENT = re.compile(r"[ \t]+#[^\s#]")
_HOLDERS_OF_TEXT = FILES_KEYS | {"steps", "argv", "flags", "showing_bug", "pytest_args"}
_PATTERN_KEYS = frozenset({"expected", "message", "stdout", "stderr"})
# A value is nested in up to five levels: the document, `checks`, a check, `steps` and a step.
_MAX_NESTING = MAX_DEPTH + 5
# Deeper lists are read in the general way, which keeps the limit above.
_SIMPLE_DEPTH = 10
_CHARACTERS_PER_ITEM = 16
_USUAL_KEYS = VALUE_KEYS | {"name"}
_NO_KEY, _MERGE, _INVALID = object(), object(), object()

Path = tuple[object, ...]


@dataclass
class Document:
    """A file's data, the line of each key outside the values, and what is wrong so far."""

    name: str
    data: Any = None
    lines: dict[Path, int] = field(default_factory=dict)
    _problems: list[tuple[int, str, str]] = field(default_factory=list)

    def line(self, path: Path) -> int:
        while path and path not in self.lines:
            path = path[:-1]
        return self.lines.get(path, 1)

    def add_problem(self, where: Path | int, cause: str, cure: str) -> None:
        self._problems.append((where if isinstance(where, int) else self.line(where), cause, cure))

    def raise_problems(self) -> None:
        if self._problems:
            ordered = sorted(dict.fromkeys(self._problems), key=lambda problem: problem[0])
            raise InputError(*(Problem(f"{self.name}:{n}", *words) for n, *words in ordered))


@dataclass(slots=True)
class _OpenNode:
    """A sequence or mapping whose end has not come yet. `path` is None inside a value."""

    start: Any
    items: Any
    path: Path | None
    size_before: int
    key: Any = _NO_KEY
    merged: dict[Any, Any] | None = None
    height: int = 0
    open_bracket: bool = False
    # The key under which it stands, if that is one of the fixture's own.
    under: str = ""
    is_step: bool = False

    @property
    def wants_key(self) -> bool:
        return self.key is _NO_KEY


def read_document(data: bytes, name: str, folder: DataFolder | None = None) -> Document:
    """Raise InputError if the file cannot be read to its end; else note problems in the result."""
    document = Document(name)
    try:
        _DocumentBuilder(document, folder).build(decode_text(data, name))
    except YamlError as error:
        document.add_problem(error.line, error.cause, error.cure)
        document.raise_problems()
    return document


def _line(event: Any) -> int:
    return event.start_mark.line + 1  # type: ignore[no-any-return]


def _refuse_lost_text(event: Any, parent: _OpenNode, lines: list[str]) -> None:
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


def _takes_text_as_written(node: _OpenNode) -> bool:
    """Is the next scalar text, even if it looks like a number or `null`?"""
    if node.under in _HOLDERS_OF_TEXT or node.key in VERBATIM_KEYS:
        return True
    # A step that YAML has cut in pieces gets a message of its own.
    return node.is_step and node.key != "expected" and node.key not in _TEXT_KEYS


class _DocumentBuilder:
    def __init__(self, document: Document, folder: DataFolder | None) -> None:
        self.document, self.folder = document, folder
        self.stack = [_OpenNode(None, [], None, 0)]
        # Each anchor's value, size and height, or None while its node is still open. A scalar is
        # kept as its event, because its type depends on where the alias is used.
        self.anchors: dict[str, tuple[Any, int, int] | None] = {}
        self.size = self.expansion = 0

    def build(self, text: str) -> None:
        self.lines = text.splitlines() if "#" in text else []
        roots = self.stack[0].items
        events = parse(text)
        # Only an alias needs the size and the height of what it names.
        has_no_anchor = "&" not in text
        for event in events:
            kind = type(event)
            if kind is SequenceStartEvent and has_no_anchor and self.starts_a_value(event):
                event = self.simple_lists(event, events)
                if event is None:
                    continue
                kind = type(event)
            if kind is ScalarEvent:
                size = 1 + len(event.value) // _CHARACTERS_PER_ITEM
                self.size += size
                if event.anchor:
                    self.anchors[event.anchor] = (event, size, 0)
                self.add(self.scalar(event), event)
            elif kind is SequenceStartEvent:
                self.open(event, [])
            elif kind is MappingStartEvent:
                self.open(event, {})
            elif kind is SequenceEndEvent or kind is MappingEndEvent:
                self.close()
            elif kind is AliasEvent:
                self.alias(event)
            elif len(roots) > 1 and roots.pop() is not None:
                cure = "Keep one document to a file: remove the `---`, or use another variant."
                raise YamlError("a second document starts here", cure, self.document.lines[()])
        self.document.data = roots[0] if roots else None

    def starts_a_value(self, event: Any) -> bool:
        parent = self.stack[-1]
        is_a_value = parent.path is not None and parent.key in VALUE_KEYS
        return is_a_value and not event.tag and len(self.stack) + _SIMPLE_DEPTH < _MAX_NESTING

    def simple_lists(self, first: Any, events: Iterator[Any]) -> Any:
        """Read lists of words and numbers, which are most of a fixture, with no node for each.

        At any other event, the lists so far become open nodes, and that event is returned.
        """
        items: list[Any] = []
        opened = [(first, items)]
        for event in events:
            kind = type(event)
            if kind is ScalarEvent and not event.tag:
                value = event.value if event.style else scalars.read_simple(event.value)
                if value is scalars.NOT_SIMPLE:
                    break
                items.append(value)
            elif kind is SequenceStartEvent and not event.tag and len(opened) < _SIMPLE_DEPTH:
                items = []
                opened.append((event, items))
            elif kind is SequenceEndEvent:
                _, finished = opened.pop()
                if not opened:
                    self.add(finished, first)
                    return None
                items = opened[-1][1]
                items.append(finished)
            else:
                break
        for start, items in opened:
            self.open(start, items)
        return event

    def add_problem(self, event: Any, cause: str, cure: str) -> None:
        self.document.add_problem(_line(event), cause, cure)

    def scalar(self, event: Any) -> Any:
        text, parent = event.value, self.stack[-1]
        try:
            if event.tag:
                return self.tagged_scalar(event.tag, text, parent)
            if event.style or (text in _USUAL_KEYS and parent.key is _NO_KEY and not parent.under):
                return text
            if text == "<<" and parent.key is _NO_KEY and type(parent.items) is dict:
                return _MERGE
            is_in_value = parent.path is None
            if not is_in_value and (parent.key in _TEXT_KEYS or _takes_text_as_written(parent)):
                return self.text(event, parent)
            if not text or text[0] == "(" or text[-1] == ")":
                self.check_for_python_syntax(text, parent)
            return scalars.read_plain(text)
        except YamlError as error:
            self.add_problem(event, error.cause, error.cure)
            return _INVALID

    def tagged_scalar(self, tag: str, text: str, parent: _OpenNode) -> Any:
        if tag == "!file":
            return self.file(text, parent)
        if tag == "!pattern":
            return self.pattern(text, parent)
        return scalars.read_tagged(tag, text)

    def text(self, event: Any, parent: _OpenNode) -> str | None:
        """A scalar without quotes, in a place where a fixture has text."""
        text: str = event.value
        _refuse_lost_text(event, parent, self.lines)
        if text not in ("null", "~"):
            return text
        if parent.under == "files_after" and not parent.wants_key:
            # The file must be absent.
            return None
        return text if _takes_text_as_written(parent) or parent.key == "name" else ""

    def file(self, name: str, parent: _OpenNode) -> object:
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

    def pattern(self, regex: str, parent: _OpenNode) -> Pattern:
        is_file_content = parent.under == "files_after" and not parent.wants_key
        if parent.under in FILES_KEYS - {"files_after"} or not (
            is_file_content or parent.key in _PATTERN_KEYS
        ):
            cure = "It stands for all of `expected`, `message`, `stdout`, `stderr` or a file after."
            raise YamlError("a `!pattern` cannot stand here", cure)
        return Pattern(scalars.checked_regex(regex))

    def check_for_python_syntax(self, text: str, parent: _OpenNode) -> None:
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

    def open(self, event: Any, items: Any) -> None:
        if len(self.stack) > _MAX_NESTING:
            raise too_deep(_line(event))
        node = _OpenNode(event, items, None, self.size)
        parent = self.stack[-1]
        if parent.path is not None or parent.start is None:
            self.place(node, parent)
        if event.anchor:
            self.anchors[event.anchor] = None
        self.stack.append(node)
        self.size += 1

    def place(self, node: _OpenNode, parent: _OpenNode) -> None:
        """Give a node its path and its line, unless it is a value."""
        key = parent.key
        if parent.path is None:
            node.path = ()
            self.document.lines[()] = _line(node.start)
            return
        if type(parent.items) is list:
            node.path = (*parent.path, len(parent.items))
            node.is_step = parent.under == "steps"
        elif type(key) is str and key not in VALUE_KEYS and not key.startswith("x-"):
            node.path = (*parent.path, key)
            node.under = key
        else:
            return
        self.document.lines.setdefault(node.path, _line(node.start))

    def close(self) -> None:
        node = self.stack.pop()
        event = node.start
        value = node.merged | node.items if node.merged else node.items
        if event.tag:
            value = self.tagged(value, event)
        if event.anchor:
            self.anchors[event.anchor] = (value, self.size - node.size_before, node.height + 1)
        parent = self.stack[-1]
        if node.height >= parent.height:
            parent.height = node.height + 1
        self.add(value, event)

    def tagged(self, items: Any, event: Any) -> Any:
        if event.tag in ("!table", "!series"):
            try:
                return scalars.read_table(event.tag, items)
            except YamlError as mistake:
                self.add_problem(event, mistake.cause, mistake.cure)
                return items
        kinds = scalars.SEQUENCE_TAGS if type(items) is list else scalars.MAPPING_TAGS
        kind = kinds.get(event.tag)
        if kind is None or (type(items) is dict and kind is not dict and any(items.values())):
            error = scalars.wrong_tag(event.tag)
            self.add_problem(event, error.cause, error.cure)
            return items
        try:
            value = kind(items)
        except TypeError:
            self.add_problem(
                event, "a set cannot hold a list, set or dict", "Use !tuple or !frozenset."
            )
            return items
        if len(value) < len(items):
            self.add_problem(
                event, "this set repeats a member", "Remove it; 1, 1.0 and true are one."
            )
        return value

    def alias(self, event: Any) -> None:
        name, parent = event.anchor, self.stack[-1]
        if name not in self.anchors:
            cure = (
                f"Mark an earlier value with `&{name}`, or put text that starts with `*` in quotes."
            )
            raise YamlError(f"the alias `*{name}` has no anchor", cure, _line(event))
        anchored = self.anchors[name]
        if anchored is None:
            cause = f"the alias `*{name}` lies inside the value that it names"
            raise YamlError(cause, "A value cannot contain itself. Write it out.", _line(event))
        value, size, height = anchored
        self.size += size
        self.expansion += size
        if self.expansion > MAX_ALIAS_EXPANSION:
            cause = f"aliases expand past the limit of {MAX_ALIAS_EXPANSION:,} items"
            raise YamlError(cause, "Use fewer aliases of aliases.", _line(event))
        if len(self.stack) + height > _MAX_NESTING + 1:
            raise too_deep(_line(event))
        parent.height = max(parent.height, height)
        self.add(self.scalar(value) if type(value) is ScalarEvent else value, event)

    def add(self, value: Any, event: Any) -> None:
        parent = self.stack[-1]
        if type(parent.items) is list:
            if parent.path is not None:
                self.document.lines.setdefault((*parent.path, len(parent.items)), _line(event))
            elif parent.start is None:
                self.document.lines[()] = _line(event)
            parent.items.append(_placeholder(event) if value is _INVALID else value)
        elif parent.key is _NO_KEY:
            parent.key = self.key(value, parent, event)
        else:
            if parent.key is _MERGE:
                self.merge(value, parent, event)
            elif parent.key is not _INVALID:
                parent.items[parent.key] = _placeholder(event) if value is _INVALID else value
            parent.key = _NO_KEY

    def key(self, key: Any, parent: _OpenNode, event: Any) -> Any:
        try:
            hash(key)
        except TypeError:
            self.add_problem(
                event, "a list, set or dict cannot be a key", "Use !tuple or !frozenset."
            )
            return _INVALID
        if key in parent.items:
            cure = "Remove one of the two."
            if key in (0, 1):
                cure += " 1, 1.0 and true are one key."
            self.add_problem(event, f"the key {show(key, 60)} is repeated", cure)
        if parent.path is not None:
            self.document.lines[(*parent.path, key)] = _line(event)
        return key

    def merge(self, value: Any, parent: _OpenNode, event: Any) -> None:
        sources = value if type(value) is list else [value]
        if parent.merged is not None or not all(type(source) is dict for source in sources):
            cure = "Write `<<: *one` or `<<: [*one, *other]`, once."
            self.add_problem(event, "`<<` merges mappings only", cure)
            return
        parent.merged = {}
        for source in sources:
            for key, item in source.items():
                parent.merged.setdefault(key, item)


def _placeholder(event: Any) -> str:
    """Replaces an invalid scalar, so that the rest of the file can still be validated."""
    return getattr(event, "value", "")
