"""Feedback on answers that only the grader can judge, because the kit lacks the case's `accepts`.

An answer that differs from the expected one may still be right, so it is neither passed nor failed.
"""

from collections.abc import Iterator

from harness.errors import counted
from harness.grading.model import Row
from harness.judging.comparing import HOOK_CHANNELS
from harness.model.results import Observation, Outcome
from harness.model.steps import Criterion
from harness.reports import markdown, wording
from harness.reports.grades.disclosure import student_view

EXPLANATION = (
    "This exercise has a rule of its own for which answers are right, and only the grader has it. "
    "An answer that is not the expected one is left undecided here, so the grade may differ."
)


def is_undecided(observation: Observation) -> bool:
    """Would the grader ask `accepts` about this answer?"""
    if observation.outcome is not Outcome.FAILED or observation.error or observation.raises:
        return False
    return observation.channel in HOOK_CHANNELS and not isinstance(observation.expected, Criterion)


def feedback_without_score(row: Row) -> str:
    return "\n\n".join(filter(None, _blocks(row))) + "\n"


def _blocks(row: Row) -> Iterator[str]:
    view = student_view(row)
    passed = sum(each.passed for each in view.shown)
    undecided = sum(map(is_undecided, view.shown))
    yield f"# No score for {markdown.text(row.case.id)}"
    yield f"Of {counted(len(view.shown), 'open check')}: {passed} passed, {undecided} undecided."
    yield EXPLANATION
    if view.problem:
        yield markdown.fenced(view.problem, "text")
    for each in view.shown:
        if each.passed:
            continue
        outcome = "Undecided" if is_undecided(each) else wording.outcome_label(each.outcome)
        yield f"### {outcome}: {markdown.text(view.name_of(each.check))}"
        account, cause, printed, _ = view.words(each)
        yield from markdown.account_blocks(account)
        if cause:
            yield f"**Likely cause:** {markdown.with_code(cause)}"
        if printed:
            yield "Your code printed:"
            yield markdown.fenced(printed.text, "text")
