"""The files that Canvas or Moodle imports."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator, Sequence

from harness.grading.model import CourseSystem, GradeSheet, NotRunReason, Row
from harness.grading.results import layout
from harness.reports.grades.figures import number, totals
from harness.reports.grades.gradebook import cell_text


class Upload:
    def __init__(self, sheet: GradeSheet) -> None:
        self._sheet = sheet
        self._rows: list[list[str]] = []
        self._feedback = io.BytesIO()

    def add(self, rows: Sequence[Row], feedback: str) -> None:
        sheet, student = self._sheet, rows[0].student
        cells = [cell if cell == "-" else cell_text(cell) for cell in sheet.rows[student]]
        earlier, (score, most) = cells[sheet.column], totals(rows)
        is_absent = all(row.outcome == NotRunReason.MISSING for row in rows)
        # An excused student stays excused, and a grade given by hand is not replaced with a 0.
        if not (earlier.upper() == "EX" or (is_absent and re.search(r"\d", earlier))):
            scaled = score * sheet.points / most if sheet.points and most else score
            cells[sheet.column] = number(round(scaled, 2))
        self._rows.append(cells)
        if sheet.system is CourseSystem.MOODLE:
            # Moodle takes the participant from between the first two underscores.
            name = re.sub(r"[\W_]+", " ", student.name).strip()[:60] or "Participant"
            member = zipfile.ZipInfo(f"{name}_{student.id}_assignsubmission_file_/feedback.md")
            member.external_attr = 0o644 << 16
            with zipfile.ZipFile(self._feedback, "a") as archive:
                archive.writestr(member, feedback.encode(errors="replace"), zipfile.ZIP_DEFLATED)

    def files(self) -> Iterator[tuple[str, str | bytes]]:
        csv.writer(text := io.StringIO()).writerows([*self._sheet.above, *self._rows])
        yield layout.upload_file(self._sheet.system), text.getvalue()
        if self._sheet.system is CourseSystem.MOODLE:
            yield layout.MOODLE_FEEDBACK, self._feedback.getvalue()
