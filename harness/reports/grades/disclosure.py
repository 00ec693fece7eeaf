"""What a student may see. Feedback and Gradescope see a row only through this.

Nothing that a hidden check's process said gets through, not even an error while loading: by then
the process already holds the hidden arguments. Besides the score, a student learns only whether
time or memory ran out in any of them.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from harness.errors import counted
from harness.grading.model import Row, points_of
from harness.model.case import Case
from harness.model.check import Check
from harness.model.results import FailureKind, Observation, Outcome
from harness.reports.account import Account, account_of, names_the_file
from harness.reports.grades.causes import Questions, SourceFacts, likely_cause
from harness.reports.passages import Passage
from harness.reports.wording import check_name
from harness.values.show import visible

LONGEST_VALUE = 400
_MAX_PRINTED_LINES = 40
_WIDEST_PRINTED_LINE = 2000
_LIMITS = {Outcome.TIMEOUT: "time", Outcome.MEMORY: "memory"}


class CheckWords(NamedTuple):
    """All that is said of one check's result."""

    account: Account
    cause: str
    printed: Passage | None
    # The opened account as plain text.
    lines: tuple[str, ...]


class CheckWording:
    """Words each check of one result only once. Every format asks, and so does the staff's view."""

    def __init__(self, case: Case, file_name: str, facts: SourceFacts) -> None:
        self._case = case
        self.file_name = file_name
        self.facts = facts
        self._known: dict[Hashable, CheckWords] = {}

    def words(self, observation: Observation) -> CheckWords:
        key = _what_words_depend_on(observation)
        if key not in self._known:
            file_name = self.file_name if names_the_file(observation) else ""
            account = account_of(observation, file_name, LONGEST_VALUE, self._case.files)
            cause = "" if observation.passed else likely_cause(observation, self.facts)
            lines = tuple(account.opened().lines)
            self._known[key] = CheckWords(account, cause, _printed(observation), lines)
        return self._known[key]


def _what_words_depend_on(observation: Observation) -> Hashable:
    """Variants often repeat a check, so plain wrong answers are known by their content."""
    check = observation.check
    has_more = observation.error or observation.output or observation.note
    is_unusual = has_more or observation.expectation or observation.passes_alone
    if observation.outcome is Outcome.FAILED and not is_unusual and check.likeness:
        return check.likeness, observation.actual_json
    return check.variant, check.name, observation.note


@dataclass(frozen=True)
class StudentView:
    """`shown` are the open checks. `problem` is why nothing ran, or an error seen in the source.

    Students with equal results share one view, so it holds no name and no code. The exceptions are
    the `wording`'s file name and facts, which are empty unless the text of a check may need them.
    """

    problem: str
    shown: tuple[Observation, ...]
    hidden_count: int
    hidden_passed: int
    # The limits that any hidden check ran into.
    hidden_limits: tuple[str, ...]
    hidden_score: float
    hidden_max_score: float
    several_variants: bool
    case: Case
    wording: CheckWording
    is_for_staff: bool = False

    @property
    def title(self) -> str:
        return self.case.title if self.is_for_staff else title_for_students(self.case)

    @property
    def hidden_line(self) -> str:
        sentences = [
            f"{self.hidden_passed} of {counted(self.hidden_count, 'hidden check')} passed."
        ]
        where = "it" if self.hidden_count == 1 else "at least one of them"
        sentences += [f"Your code ran out of {limit} in {where}." for limit in self.hidden_limits]
        return " ".join(sentences)

    @cached_property
    def blocker(self) -> Observation | None:
        """An observation whose error kept every open check from being called."""
        tried = [each for each in self.shown if each.outcome is not Outcome.SKIPPED]
        error = tried[0].error if tried else None
        if error and error.unusable:
            return tried[0] if all(each.error == error for each in tried) else None
        return None

    def name_of(self, check: Check) -> str:
        name = check_name(check)
        return f"{name} (variant {check.variant})" if self.several_variants else name

    def words(self, observation: Observation) -> CheckWords:
        # A hook's message comes from the teacher's code, and could reveal a hidden answer.
        if observation.note and not self.is_for_staff:
            observation = replace(observation, note="")
        return self.wording.words(observation)


def title_for_students(case: Case) -> str:
    """A minted title tells a fault or quotes the solution, and a commit's subject tells its fix."""
    return case.id if case.minted_from or case.from_commit else case.title


def praise(observation: Observation) -> str:
    return visible(" ".join(observation.check.praise.split())) if observation.passed else ""


def _printed(observation: Observation) -> Passage | None:
    """What a check printed, if anything. A loop can fill a page with short lines."""
    if not observation.output:
        return None
    return Passage.of_text(observation.output, _MAX_PRINTED_LINES, _WIDEST_PRINTED_LINE)


def staff_view(view: StudentView, row: Row) -> StudentView:
    """For staff pages only: a row's view, with its hidden checks as if they were open."""
    return replace(
        view,
        problem=row.problem,
        shown=tuple(row.observations),
        hidden_count=0,
        several_variants=len(row.case.variants) > 1,
        is_for_staff=True,
    )


def student_view(row: Row) -> StudentView:
    hidden = [each for each in row.observations if each.check.hidden]
    passed = [each.check for each in hidden if each.passed]
    hidden_outcomes = {each.outcome for each in hidden}
    shown = tuple(each for each in row.observations if not each.check.hidden)
    problem = row.problem
    error = hidden[0].error if hidden and not shown else None
    if error and error.kind is FailureKind.FORBIDDEN:
        # Found in the text, before anything ran.
        problem = f"{error.message}, at line {error.line}" if error.line else error.message
    file_name = row.file_name if any(map(names_the_file, row.observations)) else ""
    facts = Questions.of(row.observations).ask(row.source) if row.source else SourceFacts()
    return StudentView(
        problem=problem,
        shown=shown,
        hidden_count=len(hidden),
        hidden_passed=len(passed),
        hidden_limits=tuple(_LIMITS[each] for each in _LIMITS if each in hidden_outcomes),
        hidden_score=points_of(passed),
        hidden_max_score=points_of(each.check for each in hidden),
        several_variants=len({each.check.variant for each in shown}) > 1,
        case=row.case,
        wording=CheckWording(row.case, file_name, facts),
    )
