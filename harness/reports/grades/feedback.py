"""One student's feedback, in Markdown."""

from collections.abc import Iterator, Sequence

from harness.errors import counted
from harness.grading.model import Row
from harness.model.results import Observation, Outcome
from harness.reports import markdown, wording
from harness.reports.grades.disclosure import StudentView, printed, student_view
from harness.reports.grades.figures import number, totals


def feedback(rows: Sequence[Row]) -> str:
    score, most = totals(rows)
    blocks = [
        f"# Feedback for {markdown.text(rows[0].student.name)}",
        f"**Score: {number(score)} of {number(most)}**",
        *(block for row in rows for block in _case(row)),
    ]
    return "\n\n".join(blocks) + "\n"


def _case(row: Row) -> Iterator[str]:
    view = student_view(row)
    yield "## " + ": ".join(map(markdown.text, dict.fromkeys((row.case.id, row.case.title))))
    points = f"{number(row.score)} of {number(row.max_score)} points"
    if not row.observations:
        yield f"{points}. Nothing could be run: {markdown.text(view.problem)}."
        return
    yield f"{points} for {markdown.code(view.file_name)}."
    if view.problem:
        yield markdown.fenced(view.problem, "text")
    if blocker := view.blocker:
        yield "No check could be run, because of this:"
        yield markdown.fenced("\n".join(wording.explanation(blocker, view.file_name)), "text")
        yield from _printed_blocks(blocker)
    elif view.shown:
        yield from _checks(view)
    if view.hidden_count:
        yield "### Hidden checks"
        yield view.hidden_line


def _checks(view: StudentView) -> Iterator[str]:
    passed = sum(each.passed for each in view.shown)
    yield f"{passed} of {counted(len(view.shown), 'open check')} passed."
    # What went wrong comes first; a skipped check has nothing to show.
    failing = [each for each in view.shown if each.outcome not in (Outcome.PASSED, Outcome.SKIPPED)]
    alike: dict[tuple[str, str], list[Observation]] = {}
    for each in (*failing, *(each for each in view.shown if each.passed and each.output)):
        alike.setdefault(("\n".join(view.account(each).lines), printed(each)), []).append(each)
    for (details, _), (each, *others) in alike.items():
        name = markdown.text(view.name_of(each.check))
        more = f", and {len(others)} more like it" if others else ""
        yield f"### {wording.outcome_label(each.outcome)}: {name}{more}"
        yield markdown.fenced(details, "text")
        yield from _printed_blocks(each)
    yield "### All open checks"
    yield markdown.table(
        ("Check", "Outcome", "Points"),
        (
            (
                markdown.text(view.name_of(each.check)),
                wording.outcome_label(each.outcome),
                f"{number(each.check.points if each.passed else 0)} of {number(each.check.points)}",
            )
            for each in view.shown
        ),
    )
    if any(each.outcome is Outcome.SKIPPED for each in view.shown):
        yield "Checks are skipped once too many have timed out or crashed. They earn no points."


def _printed_blocks(observation: Observation) -> Iterator[str]:
    if observation.output:
        yield "Your code printed:"
        yield markdown.fenced(printed(observation), "text")
