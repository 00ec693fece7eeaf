"""One problem as its benchmark publishes it, and the files that hold such records."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.errors import InputError, Problem
from harness.support.files import MEGABYTE, as_typed, decode_text, natural_order, read_file
from harness.support.json_lines import read_objects
from harness.values.codec import ValueLimitError, int_from_text
from harness.values.literal import parse_literal

_APPS_FILES = {
    "question": "question.txt",
    "input_output": "input_output.json",
    "solutions": "solutions.json",
    "starter_code": "starter_code.py",
}
_STATEMENT_KEYS = (
    *("question", "question_content", "description", "problem_statement", "problem"),
    *("text", "prompt"),
)
# A record holds all the tests of its problem.
_MAX_RECORD_BYTES = 512 * MEGABYTE
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Record:
    """`position` counts from 0 in its file. `task_id` is set once the shape is known."""

    data: Mapping[str, Any]
    place: str
    position: int = 0
    task_id: str = ""

    @property
    def case_id(self) -> str:
        return re.sub(r"[^\w.-]+", "-", self.task_id).strip("-.")

    def has(self, key: str) -> bool:
        return self.data.get(key) is not None

    def refusal(self, cause: str, cure: str = "") -> InputError:
        return InputError(Problem(self.place, f"{self.task_id} is refused: {cause}", cure))

    def text(self, key: str) -> str:
        """A key that is absent counts as empty."""
        value = self.data[key] if self.has(key) else ""
        if not _is_text(value):
            raise self.refusal(f"`{key}` is not text", "Make it a string.")
        return str(value)

    def first_text(self, *keys: str) -> str:
        """The first of these keys' values that is text and not empty."""
        values = (self.data.get(key) for key in keys)
        return next((str(value) for value in values if value and _is_text(value)), "")

    @property
    def statement(self) -> str:
        """What the problem asks for, in words."""
        return self.first_text(*_STATEMENT_KEYS).strip()

    @cached_property
    def asks_for_a_class(self) -> bool:
        """Is the function to be a method of `Solution`, as on LeetCode?"""
        return "class Solution" in self.text("starter_code") + self.statement

    def texts(self, key: str) -> list[str]:
        values = self.decoded(key) or []
        if not (isinstance(values, list | tuple) and all(map(_is_text, values))):
            raise self.refusal(f"`{key}` is not a list of texts")
        return list(values)

    def name(self, key: str) -> str:
        if not (name := self.text(key)).isidentifier():
            cure = f"`{key}` must name a top-level function or class."
            raise self.refusal(f"`{name}` is not the name of a function", cure)
        return name

    def file_name(self, key: str) -> str:
        name = self.text(key)
        if name and not re.fullmatch(r"\w[\w.-]*", name):
            raise self.refusal(f"`{key}` is not the name of a file")
        return name

    def decoded(self, key: str) -> Any:
        """Many sets keep a list or a mapping in a string."""
        value = self.data.get(key)
        return self.from_text(value or "null", f"`{key}`") if isinstance(value, str) else value

    def from_text(self, text: str, what: str) -> Any:
        """Most sets write JSON, and some a Python literal."""
        try:
            return self.from_json(text, what)
        except InputError:
            with suppress(ValueError):
                return parse_literal(text)
            raise

    def from_json(self, text: str, what: str) -> Any:
        try:
            return json.loads(text, parse_int=_integer)
        except (ValueError, RecursionError, ValueLimitError) as error:
            raise self.refusal(f"{what} cannot be read as JSON: {error}") from None


def _integer(text: str) -> int:
    """Some answers have more digits than `int` is allowed to read."""
    return int(text) if len(text) < 100 else int_from_text(text)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and (value.isascii() or not _SURROGATE.search(value))


def without_arrays(value: Any) -> Any:
    """pandas reads the lists of a Parquet file as NumPy's arrays."""
    if isinstance(value, Mapping):
        return {key: without_arrays(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        plain = value.tolist()
        return list(map(without_arrays, plain)) if isinstance(plain, list) else plain
    return value


def read_records(path: Path) -> Iterator[Record]:
    if not path.is_dir():
        for position, entry in enumerate(read_objects(path, _MAX_RECORD_BYTES)):
            yield Record(entry.data, entry.place, position)
        return
    questions = [*path.glob("question.txt")] or path.glob("*/question.txt")
    for folder in sorted((each.parent for each in questions), key=lambda f: natural_order(f.name)):
        data: dict[str, object] = {"problem_id": folder.resolve().name, "input_output": ""}
        for key, name in _APPS_FILES.items():
            if (folder / name).exists():
                content = read_file(folder / name, _MAX_RECORD_BYTES)
                data[key] = decode_text(content, as_typed(folder / name))
        yield Record(data, as_typed(folder))
