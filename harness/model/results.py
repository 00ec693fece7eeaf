"""What was observed when code ran against a case, as frozen values."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from operator import attrgetter
from typing import Any, NamedTuple

from harness.model.case import Case, Implementation, Role
from harness.model.check import Check
from harness.model.steps import Channel, Expectation
from harness.support.cached import cached_property
from harness.values.codec import json_of


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"
    TIMEOUT = "timeout"
    MEMORY = "memory"
    CRASHED = "crashed"
    SKIPPED = "skipped"


class Status(StrEnum):
    VERIFIED = "verified"
    UNREPAIRED = "unrepaired"
    BROKEN = "broken"
    SUITE_ONLY = "suite-only"


class FailureKind(StrEnum):
    """Why a call gave no value."""

    EXCEPTION = "exception"
    LOAD = "load"
    COMPILE = "compile"
    MISSING_FUNCTION = "missing_function"
    FORBIDDEN = "forbidden"
    VALUE_LIMIT = "value_limit"
    TIMEOUT = "timeout"
    MEMORY = "memory"
    CRASH = "crash"
    SKIPPED = "skipped"


class Frame(NamedTuple):
    """A line of the implementation. `file` is empty for its main file."""

    file: str
    line: int
    code: str


@dataclass(frozen=True)
class Failure:
    """What happened in place of a value.

    `line` and `code` point into the implementation: into its main file, unless `file` names
    another, or a notebook's cell. `step_line` is the line of the step's own source, or of the
    setup's if `in_setup`. `callers` are the implementation's lines that led to `line`, outermost
    first.
    """

    kind: FailureKind
    message: str
    exception: str = ""
    line: int | None = None
    code: str = ""
    while_loading: bool = False
    file: str = ""
    step_line: int | None = None
    in_setup: bool = False
    callers: tuple[Frame, ...] = ()
    # The compiler's first errors in its own words, on several lines.
    details: str = ""
    # The variable or the function that was not defined, if that was the trouble. It is not stored.
    missing_name: str = field(default="", compare=False, repr=False)

    @property
    def summary(self) -> str:
        return ": ".join(filter(None, (self.exception, self.message)))

    @property
    def ends_process(self) -> bool:
        """Do the remaining checks need a new process? This is what `max_deaths` counts."""
        return self.kind in (FailureKind.TIMEOUT, FailureKind.MEMORY, FailureKind.CRASH)

    @property
    def is_a_signal(self) -> bool:
        """Did a compiled program crash by itself, as by a segmentation fault, and at no limit?"""
        return self.kind is FailureKind.CRASH and bool(self.exception)

    @property
    def unusable(self) -> bool:
        """Did the source never get as far as being called?"""
        return self.while_loading or self.kind in (
            FailureKind.MISSING_FUNCTION,
            FailureKind.FORBIDDEN,
        )


@dataclass(frozen=True)
class Observation:
    """One check against one source. `actual` means something only when `error` is None.

    A passed `raises` check keeps its exception in `error`. `note` says why `accepts` or a pattern
    gave no answer.

    Of a check's steps, the first that does not hold decides it. If all hold, the last that expects
    anything stands for them. `step` is that step's index, and `expectation` is the one of its
    expectations that `actual` belongs to. Long texts are kept only in part, from `first_line` on.
    """

    check: Check
    outcome: Outcome
    actual: Any = None
    error: Failure | None = None
    output: str = ""
    note: str = ""
    passed: bool = field(init=False, compare=False)
    step: int = 0
    expectation: Expectation | None = None
    first_line: int = 0
    # It failed after the calls before it, and passed when it was run again without them.
    passes_alone: bool = False
    # Fingerprints of the answers that `accepts` let pass, for a bundle that must do without it.
    accepted: tuple[str, ...] = field(default=(), compare=False, repr=False)
    # The errors of cells or top-level statements after which the load went on.
    failed_parts: tuple[Failure, ...] = field(default=(), compare=False, repr=False)
    # How a program ended, and what it took if it ran as a command. Neither is stored.
    exit_code: int = field(default=0, compare=False, repr=False)
    cpu_seconds: float = field(default=0.0, compare=False, repr=False)
    # Only `record.observations_json` reads and sets this.
    kept_json: str = field(default="", init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        # Not a property: it is read several times for every check of every submission.
        object.__setattr__(self, "passed", self.outcome is Outcome.PASSED)

    @cached_property
    def actual_json(self) -> str:
        return json_of(self.actual)

    @property
    def has_failed(self) -> bool:
        """A skipped check is no pass, but shows nothing of what the code would have answered."""
        return not self.passed and self.outcome is not Outcome.SKIPPED

    @property
    def expected(self) -> Any:
        """What `actual` should have been."""
        return self.expectation.value if self.expectation else self.check.expected

    @property
    def channel(self) -> Channel:
        return self.expectation.channel if self.expectation else Channel.VALUE

    @property
    def raises(self) -> str | None:
        """The exception that this row expects, if it is not about a channel."""
        return None if self.expectation else self.check.steps[self.step].raises


def all_passed(observations: Sequence[Observation]) -> bool:
    """A pass needs evidence: with no observations there is none."""
    return bool(observations) and all(map(attrgetter("passed"), observations))


@dataclass(frozen=True)
class Result:
    """One implementation against one variant: a table of a case page."""

    implementation: Implementation
    variant: int
    observations: tuple[Observation, ...]

    @property
    def passed(self) -> bool:
        return all_passed(self.observations)


@dataclass(frozen=True)
class CaseRun:
    """A case's tables, and each claim of a role that they contradict.

    `problem_owners` names the implementation that each of the `problems` is about.
    """

    case: Case
    results: tuple[Result, ...]
    problems: tuple[str, ...] = ()
    problem_owners: tuple[str, ...] = ()

    @property
    def status(self) -> Status:
        if self.problems:
            return Status.BROKEN
        if self.case.is_suite_only:
            return Status.SUITE_ONLY
        return Status.VERIFIED if self.case.first(Role.REPAIRED) else Status.UNREPAIRED

    def problem_of(self, implementation: Implementation) -> str:
        """Why the implementation's claim does not hold, or "" if it holds."""
        by_name = dict(zip(self.problem_owners, self.problems, strict=False))
        return by_name.get(implementation.name, "")


@dataclass(frozen=True)
class Conditions:
    """When, with what and under which guards something was observed."""

    python: str
    recorded_at: datetime
    confinement: tuple[str, ...]


@dataclass(frozen=True)
class Run:
    conditions: Conditions
    cases: tuple[CaseRun, ...]

    @property
    def holds(self) -> bool:
        return bool(self.cases) and not any(each.problems for each in self.cases)
