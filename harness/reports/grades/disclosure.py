"""What a student may see. Feedback and Gradescope see a row only through this.

Nothing that a hidden check's process said gets through, not even an error while loading: by then
the process already holds the hidden arguments.
"""

from dataclasses import dataclass, replace

from harness.errors import counted
from harness.grading.model import Row, points_of
from harness.model.check import Check
from harness.model.results import FailureKind, Observation, Outcome
from harness.model.steps import Content
from harness.reports import wording

LONGEST_VALUE = 400
_MAX_PRINTED_LINES = 40


@dataclass(frozen=True)
class StudentView:
    """`shown` are the open checks. `problem` is why nothing ran, or an error seen in the source."""

    problem: str
    shown: tuple[Observation, ...]
    hidden_count: int
    hidden_passed: int
    hidden_score: float
    hidden_max_score: float
    file_name: str
    several_variants: bool
    files: dict[str, Content]
    is_for_staff: bool = False

    @property
    def hidden_line(self) -> str:
        return f"{self.hidden_passed} of {counted(self.hidden_count, 'hidden check')} passed."

    @property
    def blocker(self) -> Observation | None:
        """An observation whose error kept every open check from being called."""
        tried = [each for each in self.shown if each.outcome is not Outcome.SKIPPED]
        if tried and (error := tried[0].error) and error.unusable:
            return tried[0] if all(each.error == error for each in tried) else None
        return None

    def name_of(self, check: Check) -> str:
        return wording.check_name(check) + (f" (variant {check.variant})" * self.several_variants)

    def account(self, observation: Observation) -> wording.Account:
        # A hook's message comes from the teacher's code, and could reveal a hidden answer.
        observation = observation if self.is_for_staff else replace(observation, note="")
        return wording.account(observation, self.file_name, LONGEST_VALUE, self.files)


def printed(observation: Observation) -> str:
    """The start of what an open check printed: a loop can fill a page with short lines."""
    lines = observation.output.removesuffix("\n").split("\n")
    if len(lines) <= _MAX_PRINTED_LINES:
        return observation.output
    return "\n".join([*lines[:_MAX_PRINTED_LINES], "[output cut short]"])


def staff_view(row: Row) -> StudentView:
    """For staff pages only: it shows hidden checks as if they were open."""
    return replace(
        student_view(row),
        problem=row.problem,
        shown=row.observations,
        hidden_count=0,
        several_variants=len(row.case.variants) > 1,
        is_for_staff=True,
    )


def student_view(row: Row) -> StudentView:
    hidden = [each for each in row.observations if each.check.hidden]
    passed = [each.check for each in hidden if each.passed]
    shown = tuple(each for each in row.observations if not each.check.hidden)
    problem = row.problem
    error = hidden[0].error if hidden and not shown else None
    if error and error.kind is FailureKind.FORBIDDEN:
        # Found in the text, before anything ran.
        problem = f"{error.message}, at line {error.line}" if error.line else error.message
    return StudentView(
        problem,
        shown,
        len(hidden),
        len(passed),
        points_of(passed),
        points_of(each.check for each in hidden),
        row.submission.rpartition("/")[2],
        len({each.check.variant for each in shown}) > 1,
        row.case.files,
    )
