"""A case and its checks, as frozen values."""

import hashlib
import marshal
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.support.syntax import TooComplexError, coding_of
from harness.values.codec import encode, to_json
from harness.values.compare import Compare

MAX_CHECKS = 100_000
PROSE_FIELDS = (
    "category",
    "summary",
    "contract",
    "root_cause",
    "repair",
    "unsuccessful_approach",
    "why_it_matters",
    "scope",
)


class Role(StrEnum):
    BUGGY = "buggy"
    PARTIAL = "partial"
    REPAIRED = "repaired"


@dataclass(frozen=True)
class Limits:
    cpu_seconds: float = 2
    memory_mb: int = 1024
    wall_seconds: float | None = None
    max_deaths: int = 3

    @property
    def wall_limit(self) -> float:
        """Time spent computing or asleep. Waiting for a core does not count."""
        return self.wall_seconds or 2 * self.cpu_seconds + 1

    @property
    def for_hooks(self) -> "Limits":
        """The limits of `contract.py`. A tight limit is meant only for submissions."""
        return Limits(
            max(self.cpu_seconds, Limits.cpu_seconds), max(self.memory_mb, Limits.memory_mb)
        )


@dataclass(frozen=True)
class Source:
    """Python source. Bytes are decoded as Python decodes a file."""

    name: str
    code: bytes | str

    @property
    def data(self) -> bytes:
        return self.code.encode(errors="surrogatepass") if isinstance(self.code, str) else self.code

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    @cached_property
    def text(self) -> str:
        """The source for display, with Unix line ends."""
        text = self.code
        if isinstance(text, bytes):
            try:
                text = text.decode(coding_of(text))
            except (SyntaxError, UnicodeError, LookupError, TooComplexError):
                text = self.data.decode(errors="backslashreplace")
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def line(self, number: int) -> str:
        lines = self.text.split("\n")
        return lines[number - 1] if 0 < number <= len(lines) else ""


@dataclass(frozen=True)
class Implementation:
    name: str
    role: Role
    source: Source


@dataclass(frozen=True)
class Call:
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


@dataclass(frozen=True)
class Check:
    """One call and its right result. `compare` already includes the case's rules."""

    variant: int
    name: str
    call: Call
    expected: Any = None
    raises: str | None = None
    compare: Compare = field(default_factory=Compare)
    hidden: bool = False
    points: float = 1
    place: str = field(default="", compare=False)

    @cached_property
    def expected_json(self) -> str:
        return to_json(encode(self.expected))


@dataclass(frozen=True)
class Variant:
    number: int
    checks: tuple[Check, ...]


@dataclass(frozen=True)
class Case:
    id: str
    title: str
    variants: tuple[Variant, ...]
    implementations: tuple[Implementation, ...] = ()
    hooks: Source | None = None
    category: str = ""
    summary: str = ""
    contract: str = ""
    root_cause: str = ""
    repair: str = ""
    unsuccessful_approach: str = ""
    why_it_matters: str = ""
    scope: str = ""
    mechanism: str = ""
    evaluation_group: str = ""
    repair_access: str = "open"
    function: str = "solve"
    task_id: str = ""
    prompt: str = ""
    prelude: str = ""
    forbid: tuple[str, ...] = ()
    compare: Compare = field(default_factory=Compare)
    limits: Limits = field(default_factory=Limits)
    folder: Path = field(default=Path(), compare=False)

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        return tuple(check for variant in self.variants for check in variant.checks)

    def first(self, role: Role) -> Implementation | None:
        """The leading implementation of a role: `repaired` comes before `repaired-fast`."""
        return next((each for each in self.implementations if each.role is role), None)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the parsed fixtures, the hooks and the implementations.

        Settings at their defaults are left out, so that a new setting changes no old digest.
        """
        settings = {
            name: getattr(self, name)
            for name in (*PROSE_FIELDS, "title", "mechanism", "evaluation_group", "repair_access")
        }
        settings |= {name: getattr(self, name) for name in ("task_id", "prompt", "prelude")}
        settings |= {"forbid": sorted(self.forbid), "limits": _changed(self.limits, Limits())}
        rules = {
            compare: _changed(compare, Compare()) for compare in {c.compare for c in self.checks}
        }
        content = [
            sorted((name, value) for name, value in settings.items() if value),
            [
                [
                    *(check.variant, check.name, check.call.function, check.call.encoded),
                    *(check.expected_json, check.raises, rules[check.compare]),
                    *(check.hidden, float(check.points)),
                ]
                for check in self.checks
            ],
            self.hooks and self.hooks.sha256,
            [[each.name, each.source.sha256] for each in self.implementations],
        ]
        return hashlib.sha256(to_json(content).encode()).hexdigest()


def _changed(settings: Compare | Limits, defaults: Compare | Limits) -> dict[str, object]:
    if settings == defaults:
        return {}
    return {
        name: float(value) if type(value) is int else value
        for name, value in asdict(settings).items()
        if getattr(settings, name) != getattr(defaults, name)
    }
