"""Scores as every format writes them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from statistics import fmean, median

from harness.errors import counted
from harness.grading.model import (
    UNKNOWN_WORK,
    NotRunReason,
    Row,
    has_score,
    is_absent,
    total,
    totals,
)
from harness.reports.wording import percentage

MAX_LISTED = 10


# A class has few different scores, and each is written many times.
@lru_cache(1024, typed=True)
def number(value: float) -> str:
    """With no exponent and no trailing zeros."""
    if isinstance(value, int):
        return str(value)
    return format(Decimal(str(total([value]))), "f")


def brief(points: float) -> str:
    """For a reader: a third of a point is 0.333. Files that a program reads have every digit."""
    return number(round(points, 3) or points)


def percent(part: float, whole: float = 1) -> str:
    return number(percentage(part, whole))


def score_text(rows: Sequence[Row]) -> str:
    return " of ".join(map(brief, totals(rows))) if has_score(rows) else "none"


def why_not_run(rows: Sequence[Row], case_count: int) -> str:
    """For one student's rows in which nothing ran. What holds for every case is said once."""
    cases_by_problem: dict[str, list[str]] = {}
    for row in rows:
        # If missing work has no score, `choice` says why.
        is_open = row.outcome == NotRunReason.MISSING and not row.has_score
        problem = f"{row.problem}; {row.choice}" if is_open else row.problem
        cases_by_problem.setdefault(problem, []).append(row.case.id)
    return " · ".join(
        problem if len(cases) == case_count else f"{', '.join(cases)}: {problem}"
        for problem, cases in cases_by_problem.items()
    )


def _needs_a_look(row: Row) -> bool:
    """Nothing ran, and not because the student is excused or their work may be elsewhere."""
    if row.observations:
        return False
    return row.has_score or row.outcome in UNKNOWN_WORK


@dataclass
class ClassScores:
    """The class's scores, and the rows with nothing to run of the first few students who have any.

    A student who has no score, or who is absent, is only counted.
    """

    max_score: float = 0
    scores: list[float] = field(default_factory=list)
    not_run: list[list[Row]] = field(default_factory=list)
    students_not_run: int = 0
    without_score: int = 0
    absent: int = 0

    def add(self, rows: Sequence[Row]) -> None:
        score, self.max_score = totals(rows)
        if not has_score(rows):
            self.without_score += 1
        elif is_absent(rows):
            self.absent += 1
        else:
            self.scores.append(score)
        if not_run := list(filter(_needs_a_look, rows)):
            self.students_not_run += 1
            if len(self.not_run) < MAX_LISTED:
                self.not_run.append(not_run)

    @property
    def not_counted(self) -> str:
        """Who is in neither the mean nor the median, or "" if everyone is."""
        groups = []
        if self.absent:
            groups.append(f"{counted(self.absent, 'student')} who handed in no code")
        if self.without_score:
            groups.append(f"{counted(self.without_score, 'student')} with no score")
        return " and ".join(groups)

    @property
    def mean(self) -> str:
        return number(round(fmean(self.scores), 2)) if self.scores else "none"

    @property
    def median(self) -> str:
        return number(round(median(self.scores), 2)) if self.scores else "none"
