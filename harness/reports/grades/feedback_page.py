"""One student's feedback, as a page."""

from collections.abc import Sequence

from harness.grading.model import Row
from harness.reports import html
from harness.reports.grades.disclosure import student_view
from harness.reports.grades.feedback import score_text
from harness.reports.grades.sheet import sheet


def feedback_page(rows: Sequence[Row]) -> str:
    """One file with no link, so that it can be sent as it is."""
    sheets = [sheet(row, student_view(row)) for row in rows]
    return html.render(
        "grades/feedback.html", name=rows[0].student.name, score=score_text(rows), sheets=sheets
    )
