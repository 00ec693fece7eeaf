"""Scores as every format writes them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache

from harness.grading.model import Row, total
from harness.reports.wording import percentage

MAX_LISTED = 10


@lru_cache(256)
def number(value: float) -> str:
    """With no exponent and no trailing zeros."""
    return format(Decimal(str(total([value]))), "f")


def percent(part: float, whole: float = 1) -> str:
    return number(percentage(part, whole))


def totals(rows: Sequence[Row]) -> tuple[float, float]:
    """A student's score and the most that it could be."""
    return total(row.score for row in rows), total(row.max_score for row in rows)


@dataclass
class ClassScores:
    """The class's scores, and the first few rows that had nothing to run."""

    max_score: float = 0
    scores: list[float] = field(default_factory=list)
    not_run: list[Row] = field(default_factory=list)
    not_run_count: int = 0

    def add(self, rows: Sequence[Row]) -> None:
        score, self.max_score = totals(rows)
        self.scores.append(score)
        not_run = [row for row in rows if not row.observations]
        self.not_run_count += len(not_run)
        self.not_run += not_run[: MAX_LISTED - len(self.not_run)]

    @property
    def mean(self) -> str:
        return number(round(total(self.scores) / len(self.scores), 2))

    @property
    def median(self) -> str:
        ordered, middle = sorted(self.scores), len(self.scores) // 2
        return number(round((ordered[middle] + ordered[~middle]) / 2, 2))
