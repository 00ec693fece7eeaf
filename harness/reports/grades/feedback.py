"""One student's feedback, in Markdown. A kit carries this module, so it imports no library."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from harness.grading.model import Row
from harness.reports import markdown
from harness.reports.grades.disclosure import student_view
from harness.reports.grades.figures import score_text
from harness.reports.grades.sheet import CheckLine, Sheet, points_text, sheet_of
from harness.reports.passages import Passage

_HEAD_OF_CHECKS = markdown.table(("Check", "Outcome", "Points"), [])


class CaseMarkdown(NamedTuple):
    """The part of one case's feedback that students with equal results share."""

    heading: str
    problem: str
    checks: str


def case_markdown(sheet: Sheet) -> CaseMarkdown:
    view = sheet.view
    names = dict.fromkeys((view.case.id, view.title))
    heading = "## " + ": ".join(map(markdown.text, names))
    return CaseMarkdown(heading, view.problem, "\n\n".join(filter(None, _about_checks(sheet))))


def feedback(rows: Sequence[Row], cases: Sequence[CaseMarkdown] = ()) -> str:
    """`cases` has the `case_markdown` of each row, if that has been made already."""
    cases = cases or [case_markdown(sheet_of(student_view(row))) for row in rows]
    blocks = [
        f"# Feedback for {markdown.text(rows[0].student.name)}",
        f"**Score: {score_text(rows)}**",
    ]
    for row, case in zip(rows, cases, strict=True):
        blocks += _blocks(row, case)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _blocks(row: Row, case: CaseMarkdown) -> Iterator[str]:
    yield case.heading
    if not row.observations:
        yield f"{points_text(row)}. Nothing could be run: {markdown.text(case.problem)}."
        return
    yield f"{points_text(row)} for {markdown.code(row.file_name)}."
    if case.problem:
        yield markdown.fenced(case.problem, "text")
    yield case.checks


def _about_checks(sheet: Sheet) -> Iterator[str]:
    view = sheet.view
    if blocker := sheet.blocker:
        yield "No check could be run, because of this:"
        yield markdown.fenced("\n".join(blocker.lines), "text")
        if blocker.details:
            yield f"{blocker.details.title}:"
            yield markdown.fenced(blocker.details.opened().text, "text")
        yield from _cause_and_prints(blocker.cause, blocker.printed)
    elif view.shown:
        yield from _checks(sheet)
    if view.hidden_count:
        yield "### Hidden checks"
        yield view.hidden_line


def _checks(sheet: Sheet) -> Iterator[str]:
    yield sheet.passed_line
    for each in sheet.findings:
        yield f"### {markdown.text(each.title)}"
        yield from markdown.account_blocks(each.account)
        yield each.rules
        yield from _cause_and_prints(each.cause, each.printed)
    yield "### All open checks"
    yield "\n".join([_HEAD_OF_CHECKS, *map(_check_row, sheet.checks)])
    yield from map(markdown.text, sheet.praise)
    yield from sheet.notes


@lru_cache(8192)
def _check_row(line: CheckLine) -> str:
    return markdown.table_row((markdown.text(line.name), line.outcome, line.points))


def _cause_and_prints(cause: str, printed: Passage | None) -> Iterator[str]:
    if cause:
        yield f"**Likely cause:** {markdown.with_code(cause)}"
    if printed:
        yield "Your code printed:"
        yield markdown.fenced(printed.text, "text")
