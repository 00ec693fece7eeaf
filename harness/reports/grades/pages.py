"""One student's two pages: their feedback, and the staff's, with their code and every check."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from markupsafe import Markup

from harness.grading.model import Row
from harness.grading.results import layout
from harness.reports import html
from harness.reports.grades.disclosure import StudentView
from harness.reports.grades.figures import score_text
from harness.reports.grades.sheet import CheckFinding, CheckLine, Sheet, points_text
from harness.reports.listing import ListedFile, listed_file
from harness.reports.passages import lines_of


class CaseHtml(NamedTuple):
    """The parts of one case's section that students with equal results share.

    `verdict` follows the student's points and file, or their points alone if nothing ran.
    """

    heading: Markup
    verdict: Markup


class _FeedbackSection(NamedTuple):
    row: Row
    points: str
    case: CaseHtml


class _StaffSection(NamedTuple):
    row: Row
    points: str
    case: CaseHtml
    note: str
    code: list[ListedFile]


class CaseRenderer:
    """Renders one result's two sheets. A finding that is on both is rendered once."""

    def __init__(self, has_run: bool) -> None:
        self._has_run = has_run
        self._findings: dict[str, tuple[CheckFinding, Markup]] = {}

    def render(self, sheet: Sheet) -> CaseHtml:
        view = sheet.view
        verdict = html.macro("grades/verdict.html", "verdict")(
            sheet=sheet,
            view=view,
            has_run=self._has_run,
            findings=_joined(self._finding(each, view) for each in sheet.findings),
            check_rows=_joined(map(_check_row, sheet.checks)),
        )
        return CaseHtml(_heading(view.case.id, view.title), verdict)

    def _finding(self, finding: CheckFinding, view: StudentView) -> Markup:
        seen, text = self._findings.get(finding.title, (None, None))
        # What the code printed has another label for the staff.
        if text and seen and seen.account is finding.account and not finding.printed:
            return text
        text = html.macro("grades/parts.html", "finding")(finding, view)
        self._findings[finding.title] = finding, text
        return text


def _joined(parts: Iterable[Markup]) -> Markup:
    """`Markup.join` would pass each part through `escape`, which takes longer than to find it."""
    return Markup("".join(parts))


@lru_cache(256)
def _heading(case_id: str, title: str) -> Markup:
    return html.macro("grades/parts.html", "heading")(case_id, title)


@lru_cache(8192)
def _check_row(line: CheckLine) -> Markup:
    return html.macro("grades/parts.html", "check_row")(line)


def feedback_page(rows: Sequence[Row], cases: Sequence[CaseHtml]) -> str:
    """One file with no link, so that it can be sent as it is."""
    sections = [
        _FeedbackSection(row, points_text(row), case) for row, case in zip(rows, cases, strict=True)
    ]
    page = html.macro("grades/feedback.html", "page")
    return page(name=rows[0].student.name, score=score_text(rows), sections=sections)


def staff_page(
    rows: Sequence[Row], cases: Sequence[CaseHtml], notes: Sequence[str], file_name: str
) -> str:
    sections = [
        _StaffSection(row, points_text(row), case, note, _code(row))
        for row, case, note in zip(rows, cases, notes, strict=True)
    ]
    return html.macro("grades/staff.html", "page")(
        name=str(rows[0].student),
        score=score_text(rows),
        sections=sections,
        overview=f"../{layout.OVERVIEW}",
        feedback=f"../{quote(layout.feedback_page(file_name))}",
    )


def _code(row: Row) -> list[ListedFile]:
    if row.source is None:
        return []
    others = (listed_file(path, data, may_fold=True) for path, data in row.source.files)
    return [_with_errors_marked(listed_file(row.submission, row.source.data), row), *others]


def _with_errors_marked(main: ListedFile, row: Row) -> ListedFile:
    errors = (each.error for each in row.observations if not each.passed)
    numbers = {each.line for each in errors if each and each.line and not each.file}
    # The student's code reports its own lines, and may name one that the file does not have.
    length = len(lines_of(main.text)) if numbers and main.text else 0
    marked = tuple(number - 1 for number in sorted(numbers) if 0 < number <= length)
    if not marked:
        return main
    return main._replace(marked=marked, note=f"{main.note}, marked where a check went wrong")
