"""The inputs and results of grading. They are plain values, so that a cluster can pickle them."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple

from harness.model.case import Case
from harness.model.check import Check
from harness.model.results import Observation, Outcome, all_passed
from harness.model.source import Files, Source

# The first and the last number of each run of lines.
LineRanges = tuple[tuple[int, int], ...]


class Form(StrEnum):
    """How code arrives. A file is run as it is; a solution or a completion may be a chat reply."""

    FILE = "file"
    SOLUTION = "solution"
    COMPLETION = "completion"


class Task(NamedTuple):
    """All that grading one submission depends on, besides its case."""

    case: str
    code: str | bytes
    form: Form
    verdict_only: bool = False
    # The other files of a student's folder.
    files: Files = ()
    skip_failing_lines: bool = False
    extract: bool = True
    # For a sample, "" leaves it to the reply's fence. For a file, "" is Python.
    language: str = ""
    # Where a student's main file lies among their `files`, unless it is Python.
    path: str = ""

    @property
    def data(self) -> bytes:
        return self.code.encode(errors="surrogatepass") if isinstance(self.code, str) else self.code


class NotRunReason(StrEnum):
    MISSING = "missing"
    EMPTY = "empty"
    AMBIGUOUS = "ambiguous"
    UNREADABLE = "unreadable"
    EXCUSED = "excused"


# Something was handed in, but what it would earn is not known.
UNKNOWN_WORK = (NotRunReason.AMBIGUOUS, NotRunReason.UNREADABLE)


class NotRun(NamedTuple):
    """Stands in for a task when there is nothing to run, and says why."""

    case: str
    reason: NotRunReason
    problem: str


class Student(NamedTuple):
    """`id` is from the roster, or else the number that Canvas or Moodle puts in a file's name."""

    name: str
    id: str = ""

    def __str__(self) -> str:
        return f"{self.name} ({self.id})" if self.id else self.name


class CourseSystem(StrEnum):
    CANVAS = "Canvas"
    MOODLE = "Moodle"


class GradeRecord(NamedTuple):
    """A finished result: its observations as JSON text, and the facts that summaries need."""

    outcome: str
    score: float
    observations: str
    problem: str = ""
    # The lines of a reply from which the code was taken, unless the sample was graded whole.
    extracted: LineRanges | None = None
    passed_scores: tuple[str, ...] = ()
    # What the code was read as, unless that is Python.
    language: str = ""

    @property
    def passed(self) -> bool:
        return self.outcome == Outcome.PASSED


class OldResult(NamedTuple):
    """Stands in for a task in a folder that holds a student's result, but not their files."""

    case: str
    fingerprint: str
    record: GradeRecord


class Submission(NamedTuple):
    """A student's answer to one case, or a model's sample. Each gives one line of the results.

    `choice` tells the staff which file was graded, if others were left out. `had_other_answer` says
    that one of those was a different answer. `answers` counts the files that fit equally well.
    `has_score` is false if the student is excused, or if their work is not known.
    """

    name: str
    work: Task | NotRun | OldResult
    student: Student | None = None
    late: bool = False
    sample: dict[str, Any] | None = None
    choice: str = ""
    had_other_answer: bool = False
    answers: int = 0
    has_score: bool = True


@dataclass(frozen=True)
class Grade:
    """One source against one case."""

    case: str
    observations: tuple[Observation, ...]

    @property
    def passed(self) -> bool:
        return all_passed(self.observations)

    @property
    def outcome(self) -> Outcome:
        """The outcome of the first check that ran and did not pass, or else `passed`."""
        for each in self.observations:
            if not each.passed and each.outcome is not Outcome.SKIPPED:
                return each.outcome
        return Outcome.PASSED if all_passed(self.observations) else Outcome.SKIPPED

    @property
    def score(self) -> float:
        return total([each.check.points for each in self.observations if each.passed])

    @property
    def max_score(self) -> float:
        return points_of(each.check for each in self.observations)


@dataclass(frozen=True)
class VerdictGrade(Grade):
    """All of the `points` or none. It keeps only the observation that decided a failure."""

    points: float
    is_pass: bool

    @classmethod
    def of(cls, case: Case, observations: tuple[Observation, ...]) -> "VerdictGrade":
        wrong = [each for each in observations if not each.passed]
        ran = [each for each in wrong if each.outcome is not Outcome.SKIPPED]
        is_pass = not wrong and 0 < len(observations) == len(case.checks)
        return cls(case.id, tuple((ran or wrong)[:1]), total([case.points]), is_pass)

    @property
    def passed(self) -> bool:
        return self.is_pass

    @property
    def outcome(self) -> Outcome:
        return Outcome.PASSED if self.is_pass else super().outcome

    @property
    def score(self) -> float:
        return self.points if self.is_pass else 0

    @property
    def max_score(self) -> float:
        return self.points


class Row(NamedTuple):
    """A student's line of the results, read back. `observations` is empty if nothing ran."""

    student: Student
    submission: str
    case: Case
    outcome: str
    score: float
    max_score: float
    observations: Sequence[Observation]
    problem: str
    late: bool
    choice: str = ""
    # The code that was graded, if there is any and the row is for the student's own pages.
    source: Source | None = None
    has_score: bool = True

    @property
    def file_name(self) -> str:
        return self.submission.rpartition("/")[2]


def has_score(rows: Sequence[Row]) -> bool:
    return all(row.has_score for row in rows)


def is_absent(rows: Sequence[Row]) -> bool:
    """The student handed in no code for any case."""
    return all(row.outcome == NotRunReason.MISSING for row in rows)


def totals(rows: Sequence[Row]) -> tuple[float, float]:
    """A student's score and the most that it could be."""
    if len(rows) == 1:
        return rows[0].score, rows[0].max_score
    return total([row.score for row in rows]), total([row.max_score for row in rows])


def passed_scores(case: Case, observations: tuple[Observation, ...]) -> tuple[str, ...]:
    """The case's named scores for which every check was run and passed."""
    if not case.scores:
        return ()
    passes = Counter(each.check.variant for each in observations if each.passed)
    whole = {each.number for each in case.variants if passes[each.number] == len(each.checks)}
    return tuple(name for name, variants in case.scores.items() if whole.issuperset(variants))


def with_every_check(case: Case) -> Case:
    """No check is skipped after a timeout or a crash, so their order cannot decide a grade."""
    return replace(case, limits=replace(case.limits, max_deaths=len(case.checks) + 1))


def total(numbers: Iterable[float]) -> float:
    """A sum without floating-point noise: 0.1 + 0.2 is 0.3, and 1.5 + 1.5 is 3."""
    exact = float(f"{math.fsum(numbers):.15g}")
    return int(exact) if exact.is_integer() else exact


def points_of(checks: Iterable[Check]) -> float:
    return total([check.points for check in checks])
