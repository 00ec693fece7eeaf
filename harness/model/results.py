"""What was observed when code ran against a case, as frozen values."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from operator import attrgetter
from typing import Any

from harness.model.case import Case, Check, Implementation, Role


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


class FailureKind(StrEnum):
    """Why a call gave no value."""

    EXCEPTION = "exception"
    LOAD = "load"
    MISSING_FUNCTION = "missing_function"
    FORBIDDEN = "forbidden"
    VALUE_LIMIT = "value_limit"
    TIMEOUT = "timeout"
    MEMORY = "memory"
    CRASH = "crash"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Failure:
    """What happened in place of a value. `line` and `code` point into the implementation."""

    kind: FailureKind
    message: str
    exception: str = ""
    line: int | None = None
    code: str = ""
    while_loading: bool = False

    @property
    def summary(self) -> str:
        return ": ".join(filter(None, (self.exception, self.message)))

    @property
    def ends_process(self) -> bool:
        """Do the remaining checks need a new process? This is what `max_deaths` counts."""
        return self.kind in (FailureKind.TIMEOUT, FailureKind.MEMORY, FailureKind.CRASH)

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

    A passed `raises` check keeps its exception in `error`. `note` says why `accepts` failed.
    """

    check: Check
    outcome: Outcome
    actual: Any = None
    error: Failure | None = None
    output: str = ""
    note: str = ""
    passed: bool = field(init=False, compare=False)

    def __post_init__(self) -> None:
        # Not a property: it is read several times for every check of every submission.
        object.__setattr__(self, "passed", self.outcome is Outcome.PASSED)


def all_passed(observations: tuple[Observation, ...]) -> bool:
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
