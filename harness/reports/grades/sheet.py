"""What is said about one submission, as data. Feedback and staff pages only lay it out."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from harness.errors import counted
from harness.grading.model import Row
from harness.model.results import Observation, Outcome
from harness.reports import wording
from harness.reports.account import Account, error_details
from harness.reports.explanation import notes_beside_row
from harness.reports.grades.disclosure import (
    LONGEST_VALUE,
    CheckWords,
    StudentView,
    praise,
    staff_view,
)
from harness.reports.grades.figures import brief
from harness.reports.passages import Passage

SKIPPED_NOTE = "Checks are skipped once too many have timed out or crashed. They earn no points."


class CheckFinding(NamedTuple):
    """A check that failed, or that passed and printed something."""

    title: str
    observation: Observation
    account: Account
    rules: str
    cause: str
    printed: Passage | None


class Blocker(NamedTuple):
    """Why no check could be run."""

    lines: list[str]
    details: Passage | None
    cause: str
    printed: Passage | None


class CheckLine(NamedTuple):
    name: str
    outcome: str
    points: str
    passed: bool
    hidden: bool


class Sheet(NamedTuple):
    """It is made from a view alone, so students with equal results can share it."""

    view: StudentView
    blocker: Blocker | None
    passed_line: str
    findings: list[CheckFinding]
    checks: list[CheckLine]
    notes: list[str]
    praise: list[str]


def points_text(row: Row) -> str:
    return f"{brief(row.score)} of {brief(row.max_score)} points" if row.has_score else "No score"


def sheet_of(view: StudentView) -> Sheet:
    blocker = None
    if first := view.blocker:
        lines = [wording.row(first).actual, *notes_beside_row(first, view.wording.file_name)]
        words = view.words(first)
        blocker = Blocker(lines, error_details(first, LONGEST_VALUE), words.cause, words.printed)
    passed = [each for each in view.shown if each.passed]
    notes = [SKIPPED_NOTE] if any(each.outcome is Outcome.SKIPPED for each in view.shown) else []
    if exposed := wording.exposed_note(each.check for each in view.shown):
        notes.append(exposed)
    return Sheet(
        view=view,
        blocker=blocker,
        passed_line=_passed_line(view),
        findings=[] if blocker else list(_findings(view)),
        checks=[_check_line(each, view) for each in view.shown],
        notes=notes,
        praise=[f"{view.name_of(each.check)}: {praise(each)}" for each in passed if praise(each)],
    )


def staff_sheet(students: Sheet, row: Row) -> Sheet:
    """The staff's sheet for a row, which is the student's own if that hides nothing."""
    view = staff_view(students.view, row)
    hides_a_note = any(each.note for each in row.observations)
    names_differ = view.several_variants != students.view.several_variants
    if students.view.hidden_count or hides_a_note or names_differ:
        return sheet_of(view)
    return students._replace(view=view, passed_line=_passed_line(view))


def _passed_line(view: StudentView) -> str:
    passed = sum(each.passed for each in view.shown)
    kind = "check" if view.is_for_staff else "open check"
    return f"{passed} of {counted(len(view.shown), kind)} passed."


def _check_line(observation: Observation, view: StudentView) -> CheckLine:
    check = observation.check
    return _line_of(view.name_of(check), observation.outcome, check.points, check.hidden)


@lru_cache(8192, typed=True)
def _line_of(name: str, outcome: Outcome, points: float, hidden: bool) -> CheckLine:
    passed = outcome is Outcome.PASSED
    earned = f"{brief(points if passed else 0)} of {brief(points)}"
    return CheckLine(name, wording.outcome_label(outcome), earned, passed, hidden)


def _findings(view: StudentView) -> Iterator[CheckFinding]:
    """What went wrong comes first. A skipped check has nothing to show."""
    failing = [each for each in view.shown if each.has_failed]
    printing = [each for each in view.shown if each.passed and each.output]
    # Checks of which the same would be said get one finding.
    alike: dict[tuple[object, ...], list[tuple[Observation, CheckWords]]] = {}
    for each in failing + printing:
        words = view.words(each)
        key = (words.lines, each.output, each.check.hidden)
        alike.setdefault(key, []).append((each, words))
    for (each, words), *others in alike.values():
        more = f", and {len(others)} more like it" if others else ""
        title = f"{words.account.row.outcome}: {view.name_of(each.check)}{more}"
        rules = wording.rules_text(each.check)
        yield CheckFinding(title, each, words.account, rules, words.cause, words.printed)
