"""What the class got wrong in one case, as the overview tells it."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.errors import counted
from harness.grading.model import Row
from harness.model.case import Case, Implementation
from harness.model.check import Check
from harness.model.results import Observation, Outcome
from harness.reports import wording
from harness.reports.account import Account, account_of
from harness.reports.grades.behaviours import (
    BehaviourGroup,
    CaseAnalysis,
    CheckCounts,
    Person,
    tried_and_wrong,
)
from harness.reports.grades.disclosure import LONGEST_VALUE
from harness.reports.passages import Passage, lines_of
from harness.reports.transcript import transcript_of
from harness.values.show import ELLIPSIS, shared_length, shorten, visible

_MOST_EXAMPLES = 3
# The smaller groups after these have one example each, so that a large class's page stays light.
_GROUPS_WITH_ALL_EXAMPLES = 10
_MOST_CHECKS = 100
_GLIMPSE_WIDTH = 60
_LEAD_IN = 12
_KINDS = {
    Outcome.FAILED: "wrong answer",
    Outcome.ERROR: "error",
    Outcome.TIMEOUT: "out of time",
    Outcome.MEMORY: "out of memory",
    Outcome.CRASHED: "crash",
}


class MistakeExample(NamedTuple):
    check: Check
    account: Account


class Glimpse(NamedTuple):
    """One line about a failed check. A part that would not fit it is empty."""

    given: str
    actual: str
    expected: str


class Mistake(NamedTuple):
    """What several students share, or one student and an implementation of the case."""

    title: str
    # How its checks go wrong, such as "TypeError, wrong answer".
    kinds: str
    size: int
    glimpse: Glimpse
    known: list[Implementation]
    # What the case says of the first of the `known`.
    explanation: str
    is_blocked: bool
    # The examples are those of `person`, whose `row` they come from.
    person: Person
    row: Row
    examples: list[MistakeExample]
    more_checks: int
    # Everyone, by their own errors' messages. Those differ with the names that a student chose.
    by_errors: dict[tuple[str, ...], list[Person]]


class HardCheck(NamedTuple):
    rank: int
    counts: CheckCounts
    glimpse: str
    given: Passage


class CaseMistakes(NamedTuple):
    case: Case
    passed: int
    ran: int
    shared: list[Mistake]
    # Those whose mistake nobody shares, and what it is.
    alone: list[tuple[Person, str]]
    hardest: list[HardCheck]
    # How many more checks anybody failed.
    easier: int


def mistakes_in(analysis: CaseAnalysis) -> CaseMistakes:
    case = analysis.case
    shared: list[Mistake] = []
    alone = []
    leads: set[tuple[str, str]] = set()
    for group in analysis.groups:
        if group.example:
            most = _MOST_EXAMPLES if len(shared) < _GROUPS_WITH_ALL_EXAMPLES else 1
            shared.append(_mistake(group, *group.example, leads, most))
        else:
            [(person, errors)] = group.members
            title = group.blocked_by or f"Not passed: {_checks_named(group.failed_names)}"
            alone.append((person, " · ".join([title, *errors[:1]])))
    hardest = analysis.hardest
    listed = [_hard_check(rank, each, case) for rank, each in enumerate(hardest[:_MOST_CHECKS], 1)]
    easier = len(hardest) - len(listed)
    return CaseMistakes(case, analysis.passed, analysis.ran, shared, alone, listed, easier)


def _hard_check(rank: int, counts: CheckCounts, case: Case) -> HardCheck:
    check = counts.check
    given = transcript_of(check, "", LONGEST_VALUE, case.files)
    return HardCheck(rank, counts, wording.call_text(check, 2 * _GLIMPSE_WIDTH), given)


def _mistake(
    group: BehaviourGroup, person: Person, row: Row, leads: set[tuple[str, str]], most_examples: int
) -> Mistake:
    """`leads` are the checks and kinds that larger groups are named after. This adds its own."""
    case = row.case
    wrong = tried_and_wrong(row.observations)
    first_of_name: dict[str, Observation] = {}
    for each in wrong:
        first_of_name.setdefault(each.check.name, each)
    # What sets this group apart from the larger ones comes first.
    names = sorted(first_of_name, key=lambda name: (name, _kind(first_of_name[name])) in leads)
    count = 1 if group.blocked_by else most_examples
    shown = [first_of_name[name] for name in names[:count]]
    if shown:
        leads.add((shown[0].check.name, _kind(shown[0])))
    kinds = [] if group.blocked_by else list(dict.fromkeys(map(_kind, [*shown, *wrong])))
    examples = [
        MistakeExample(each.check, account_of(each, row.file_name, LONGEST_VALUE, case.files))
        for each in shown
    ]
    by_errors: dict[tuple[str, ...], list[Person]] = {}
    for member in group.members:
        by_errors.setdefault(member.errors, []).append(member.person)
    glimpse = Glimpse("", "", "")
    if shown:
        glimpse = _glimpse(shown[0], examples[0].account, errors_differ=len(by_errors) > 1)
    explanations = {"buggy": case.root_cause, "partial": case.unsuccessful_approach}
    return Mistake(
        title=group.blocked_by or _checks_named(names),
        kinds=shorten(", ".join(kinds), 2 * _GLIMPSE_WIDTH),
        size=len(group.members),
        glimpse=glimpse,
        known=group.known,
        explanation=explanations.get(group.known[0].name, "") if group.known else "",
        is_blocked=bool(group.blocked_by),
        person=person,
        row=row,
        examples=examples,
        more_checks=0 if group.blocked_by else len(wrong) - len(shown),
        by_errors=dict(sorted(by_errors.items(), key=lambda each: -len(each[1]))),
    )


def _kind(observation: Observation) -> str:
    if observation.outcome is Outcome.ERROR and observation.error and observation.error.exception:
        return visible(observation.error.exception)
    return _KINDS[observation.outcome]


def _checks_named(names: Sequence[str]) -> str:
    quoted = [f"“{visible(name)}”" for name in names[:2]]
    if len(names) > len(quoted):
        return f"{quoted[0]} and {counted(len(names) - 1, 'other check')}"
    return " and ".join(quoted) or "skipped checks"


def _glimpse(observation: Observation, account: Account, errors_differ: bool) -> Glimpse:
    """Only what holds for the whole group."""
    _, actual, expected, _ = wording.row(observation, _GLIMPSE_WIDTH)
    error = observation.error
    if error and errors_differ:
        actual = visible(error.exception) or _kind(observation)
    elif error:
        actual = wording.row(observation, 2 * _GLIMPSE_WIDTH).actual
    if error and error.unusable:
        return Glimpse("", actual if error.exception or not errors_differ else "", "")
    if account.diff and not wording.is_searched(observation):
        removed = _first_changed_line(account, "-")
        added = _first_changed_line(account, "+")
        actual, expected = _from_the_difference(removed, added)
    check = observation.check
    given = wording.call_text(check, _GLIMPSE_WIDTH)
    if error and error.in_setup:
        given = ""
    elif check.step_sources:
        source = check.step_sources[observation.step].strip()
        # Of several lines, any may have raised, and only the last gives the value.
        is_clear = not error or "\n" not in source
        given = shorten(visible(lines_of(source)[-1].strip()), _GLIMPSE_WIDTH) if is_clear else ""
    return Glimpse(given, actual, "" if error else expected)


def _from_the_difference(actual: str, expected: str) -> tuple[str, str]:
    """A long common start, such as a prompt, would leave no room for what differs."""
    start = shared_length(actual, expected) - _LEAD_IN
    if start > _LEAD_IN:
        actual, expected = ELLIPSIS + actual[start:], ELLIPSIS + expected[start:]
    return shorten(actual, _GLIMPSE_WIDTH), shorten(expected, _GLIMPSE_WIDTH)


def _first_changed_line(account: Account, sign: str) -> str:
    """Of the first run of changed lines, so that the two signs' lines stand in the same place."""
    has_begun = False
    for line in account.diff:
        if line.sign == sign:
            return line.text or "(an empty line)"
        if line.sign in "-+":
            has_begun = True
        elif has_begun:
            break
    return "(no such line)"
