"""Builds a fixture's data from parser events, without recursion and within the limits.

PyYAML's own loaders follow YAML 1.1, accept repeated keys, and expand aliases without bound.
"""

from collections.abc import Iterator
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
from harness.archive.document import VALUE_KEYS, Document
from harness.archive.events import line_of, parse, too_deep
from harness.archive.nodes import INVALID, MERGE, NO_KEY, OpenNode, ScalarReader
from harness.archive.scalars import YamlError
from harness.support.files import decode_text
from harness.values.codec import MAX_DEPTH
from harness.values.show import show

MAX_ALIAS_EXPANSION = 5_000_000
# A value is nested in up to five levels: the document, `checks`, a check, `steps` and a step.
_MAX_NESTING = MAX_DEPTH + 5
# Deeper lists are read in the general way, which keeps the limit above.
_SIMPLE_DEPTH = 10
_CHARACTERS_PER_ITEM = 16


def read_document(data: bytes, name: str, folder: DataFolder | None = None) -> Document:
    """Raise InputError if the file cannot be read to its end; else note problems in the result."""
    document = Document(name)
    try:
        text = decode_text(data, name)
        _DocumentBuilder(document, ScalarReader(document, text, folder)).build(text)
    except YamlError as error:
        document.add_problem(error.line, error.cause, error.cure)
        document.raise_problems()
    return document


class _DocumentBuilder:
    def __init__(self, document: Document, scalar_reader: ScalarReader) -> None:
        self.document = document
        self.scalar = scalar_reader.read
        self.stack = [OpenNode(None, [], None, 0)]
        # Each anchor's value, size and height, or None while its node is still open. A scalar is
        # kept as its event, because its type depends on where the alias is used.
        self.anchors: dict[str, tuple[Any, int, int] | None] = {}
        self.size = self.expansion = 0

    def build(self, text: str) -> None:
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
                self.add(self.scalar(event, self.stack[-1]), event)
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
        self.document.add_problem(line_of(event), cause, cure)

    def open(self, event: Any, items: Any) -> None:
        if len(self.stack) > _MAX_NESTING:
            raise too_deep(line_of(event))
        node = OpenNode(event, items, None, self.size)
        parent = self.stack[-1]
        if parent.path is not None or parent.start is None:
            self.place(node, parent)
        if event.anchor:
            self.anchors[event.anchor] = None
        self.stack.append(node)
        self.size += 1

    def place(self, node: OpenNode, parent: OpenNode) -> None:
        """Give a node its path and its line, unless it is a value."""
        key = parent.key
        if parent.path is None:
            node.path = ()
            self.document.lines[()] = line_of(node.start)
            return
        if type(parent.items) is list:
            node.path = (*parent.path, len(parent.items))
            node.is_step = parent.under == "steps"
        elif type(key) is str and key not in VALUE_KEYS and not key.startswith("x-"):
            node.path = (*parent.path, key)
            node.under = key
        else:
            return
        self.document.lines.setdefault(node.path, line_of(node.start))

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
            raise YamlError(f"the alias `*{name}` has no anchor", cure, line_of(event))
        anchored = self.anchors[name]
        if anchored is None:
            cause = f"the alias `*{name}` lies inside the value that it names"
            raise YamlError(cause, "A value cannot contain itself. Write it out.", line_of(event))
        value, size, height = anchored
        self.size += size
        self.expansion += size
        if self.expansion > MAX_ALIAS_EXPANSION:
            cause = f"aliases expand past the limit of {MAX_ALIAS_EXPANSION:,} items"
            raise YamlError(cause, "Use fewer aliases of aliases.", line_of(event))
        if len(self.stack) + height > _MAX_NESTING + 1:
            raise too_deep(line_of(event))
        parent.height = max(parent.height, height)
        self.add(self.scalar(value, parent) if type(value) is ScalarEvent else value, event)

    def add(self, value: Any, event: Any) -> None:
        parent = self.stack[-1]
        if type(parent.items) is list:
            if parent.path is not None:
                self.document.lines.setdefault((*parent.path, len(parent.items)), line_of(event))
            elif parent.start is None:
                self.document.lines[()] = line_of(event)
            parent.items.append(_placeholder(event) if value is INVALID else value)
        elif parent.key is NO_KEY:
            parent.key = self.key(value, parent, event)
        else:
            if parent.key is MERGE:
                self.merge(value, parent, event)
            elif parent.key is not INVALID:
                parent.items[parent.key] = _placeholder(event) if value is INVALID else value
            parent.key = NO_KEY

    def key(self, key: Any, parent: OpenNode, event: Any) -> Any:
        try:
            is_repeated = key in parent.items
        except TypeError:
            self.add_problem(
                event, "a list, set or dict cannot be a key", "Use !tuple or !frozenset."
            )
            return INVALID
        if is_repeated:
            cure = "Remove one of the two."
            if key in (0, 1):
                cure += " 1, 1.0 and true are one key."
            self.add_problem(event, f"the key {show(key, 60)} is repeated", cure)
        if parent.path is not None:
            self.document.lines[(*parent.path, key)] = line_of(event)
        return key

    def merge(self, value: Any, parent: OpenNode, event: Any) -> None:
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
