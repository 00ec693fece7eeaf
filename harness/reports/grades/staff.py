"""One student's page for the staff: their code, and every check, hidden ones included."""

from collections.abc import Sequence
from urllib.parse import quote

from harness.grading.model import Row
from harness.grading.results import layout
from harness.reports import html
from harness.reports.grades.disclosure import staff_view
from harness.reports.grades.feedback import score_text
from harness.reports.grades.gradebook import note_on
from harness.reports.grades.sheet import sheet
from harness.reports.listing import ListedFile, listed_file


def staff_page(rows: Sequence[Row], file_name: str) -> str:
    return html.render(
        "grades/staff.html",
        name=str(rows[0].student),
        score=score_text(rows),
        parts=[(sheet(row, staff_view(row)), note_on(row), _code(row)) for row in rows],
        overview=f"../{layout.OVERVIEW}",
        feedback=f"../{quote(layout.feedback_page(file_name))}",
    )


def _code(row: Row) -> list[ListedFile]:
    if row.source is None:
        return []
    others = (listed_file(path, data, may_fold=True) for path, data in row.source.files)
    return [listed_file(row.submission, row.source.data), *others]
