"""The column of grades in a course system, and which of its cells an upload may change."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.grading.model import UNKNOWN_WORK, CourseSystem, Row, Student, is_absent, total, totals


class GradeSheet(NamedTuple):
    """The table that a course system imports. `column` is for the grade, out of `points`."""

    system: CourseSystem
    above: list[list[str]]
    rows: dict[Student, list[str]]
    column: int
    points: float

    @property
    def heading(self) -> str:
        return self.above[0][self.column]

    def grade_of(self, student: Student) -> str:
        """The cell as it was exported. Moodle writes a dash for none."""
        grade = self.rows[student][self.column] if student in self.rows else ""
        return "" if grade == "-" else grade

    def scaled(self, score: float, most: float) -> float:
        return round(score * self.points / most if self.points and most else score, 2)


def is_excused(grade: str) -> bool:
    return grade.casefold() in ("ex", "excused")


def is_unassigned(grade: str) -> bool:
    """Canvas's mark for a cell that takes no grade."""
    return grade.casefold() == "n/a"


def points_in(grade: str) -> float | None:
    is_number = re.fullmatch(r"-?\d+(?:[.,]\d+)?", grade)
    return float(grade.replace(",", ".")) if is_number else None


@dataclass
class Written:
    """What earlier uploads held, by student's id. It tells our grades from a teacher's own."""

    last: dict[str, float] = field(default_factory=dict)
    # The cells that the last upload replaced. With the same export again, they are still ours.
    replaced: dict[str, str] = field(default_factory=dict)


class UploadRules:
    """Decides each student's row. A blank cell clears a grade in Canvas, so no row has one.

    `representatives` are those whose rows Canvas writes to a whole group, if there are groups.
    """

    def __init__(
        self,
        sheet: GradeSheet,
        written: Written,
        representatives: set[Student],
        missing_is_zero: bool,
        overwrite: bool,
    ) -> None:
        self.sheet = sheet
        self.representatives = representatives
        self._written = written
        self._missing_is_zero = missing_is_zero
        self._overwrite = overwrite
        self.absent = 0
        # Why each student has no row, unless they are absent or excused.
        self.left_out: dict[Student, str] = {}
        self.has_kept_a_grade = False

    def grade_for(self, rows: Sequence[Row]) -> float | None:
        """The grade for one student's row, or None if they get no row."""
        student = rows[0].student
        held = self.sheet.grade_of(student)
        if is_excused(held):
            return None
        if is_absent(rows) and not self._missing_is_zero:
            self.absent += 1
            return None
        grade = self.sheet.scaled(*totals(rows))
        # An absent student's grade was given for work that we have not seen.
        may_overwrite = self._overwrite and not is_absent(rows)
        reason = self._why_no_row(rows)
        is_free = self._is_free(student, held, grade)
        if not (reason or is_free or may_overwrite):
            reason = f"the roster's {held} stays, in place of {total([grade])}"
            if not is_absent(rows):
                self.has_kept_a_grade = True
        if reason:
            self.left_out[student] = reason
            return None
        self._written.last[student.id] = grade
        if is_free:
            self._written.replaced[student.id] = held
        return grade

    def _why_no_row(self, rows: Sequence[Row]) -> str:
        student = rows[0].student
        if student not in self.sheet.rows:
            return "not on the roster"
        if is_unassigned(self.sheet.grade_of(student)):
            return "Canvas takes no grade for them (N/A)"
        if self.representatives and student not in self.representatives:
            return (
                "a row could undo their group's grade. Name the file after the member whose id "
                "is in the latest download, or enter the grade by hand"
            )
        for row in rows:
            if row.outcome in UNKNOWN_WORK:
                return f"their work on {row.case.id} is {row.outcome}"
            if not row.has_score:
                return f"a file that matched nobody may be their work on {row.case.id}"
        return ""

    def _is_free(self, student: Student, held: str, grade: float) -> bool:
        """Can this cell be written without losing what a teacher entered?"""
        if not held or held == self._written.replaced.get(student.id):
            return True
        points = points_in(held)
        return points is not None and points in (grade, self._written.last.get(student.id))
