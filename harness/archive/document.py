"""A fixture file once it is read, and the keys under which YAML's scalars have other meanings."""

from dataclasses import dataclass, field
from typing import Any

from harness.errors import InputError, Problem
from harness.model.case import PROSE_FIELDS

VALUE_KEYS = frozenset({"args", "kwargs", "expected", "args_after"})
# Under these keys `0`, `1.10` or `None` is the text as written, and `null` is no text.
TEXT_KEYS = frozenset(
    {"name", "title", "task_id", "mechanism", "evaluation_group", "minted_from", "prompt", "hint"}
    | {"praise", "checkpoint"}
    | set(PROSE_FIELDS)
)
# Under these `null` is the text as written too. Only the streams may be a `!file`.
STREAM_KEYS = frozenset({"stdin", "stdout", "stderr"})
VERBATIM_KEYS = STREAM_KEYS | {"message", "run", "satisfies", "setup", "module", "admits"}
# All that is directly inside these is text as written.
FILES_KEYS = frozenset({"files", "files_after"})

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
