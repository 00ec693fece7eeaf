"""The one account of a check's result, which every page, feedback and terminal lays out.

It has the input up to the step that decided, both values, the diff and the hint. Each long part
comes brief and whole. All text from here has been through `visible`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from harness.model.results import Observation, Outcome
from harness.model.steps import Channel, Condition, Content
from harness.reports.explanation import notes_beside_row
from harness.reports.marks import DiffLine, Piece, mark_pair
from harness.reports.passages import WHOLE_CHARACTERS, Passage, lines_of
from harness.reports.table_diff import table_diff
from harness.reports.text_diff import (
    BRIEF,
    LINE_END,
    SPACE,
    WHOLE,
    DiffSize,
    nearest_line,
    text_diff,
)
from harness.reports.transcript import transcript_of
from harness.reports.wording import (
    RowText,
    are_compared,
    is_searched,
    row,
    rules_of,
    subject_of,
)
from harness.values.compare import Compare
from harness.values.show import ELLIPSIS, visible
from harness.values.tables import Table

_WIDEST_CELL_ABOVE_A_DIFF = 160
_LONGEST_VALUE_BESIDE_A_DIFF = 70
_MOST_PASSAGE_LINES = 15
_INDENT = " " * len("Expected: ")


class Account(NamedTuple):
    """`given` is one bare call if `is_one_call`. `notes` do not repeat the row."""

    given: Passage
    is_one_call: bool
    row: RowText
    # By which the row's two values differ. It is None if the row is not about such a pair.
    rules: Compare | None
    # False for long texts and those of several lines, which on one line add nothing to their diff.
    shows_values: bool
    # The row with its values whole, if it cuts one.
    whole_row: RowText | None
    notes: list[str]
    # What has several lines, and so does not fit a row: a condition, or a compiler's message.
    passages: list[Passage]
    diff_title: str
    diff: list[DiffLine]
    # Empty if `diff` leaves nothing out.
    whole_diff: list[DiffLine]
    hint: str

    @property
    def marked_values(self) -> tuple[list[Piece], list[Piece]]:
        """The row's actual and expected value, cut where they differ."""
        if self.rules is None:
            return [Piece(self.row.actual)], [Piece(self.row.expected)]
        return mark_pair(self.row.actual, self.row.expected, self.rules)

    @property
    def has_more(self) -> bool:
        """Is there anything besides the input, the row and the notes?"""
        return bool(self.whole_row or self.passages or self.diff or self.hint)

    @property
    def diff_lines(self) -> list[str]:
        return [line.with_sign for line in self.diff]

    @property
    def result_lines(self) -> list[str]:
        """The input, both values, the notes and the passages, as plain text."""
        given = self.given.texts
        lines = [f"Input:    {given[0]}"] if self.is_one_call else given
        if self.shows_values:
            lines += [f"Expected: {self.row.expected}", f"Actual:   {self.row.actual}"]
        lines += [_INDENT + note for note in self.notes]
        for passage in self.passages:
            lines += [f"{passage.title}:", *(f"  {text}" for text in passage.texts)]
        return lines

    @property
    def lines(self) -> list[str]:
        """All of it, as plain text."""
        lines = self.result_lines
        if self.diff:
            lines += [f"{self.diff_title}:", *self.diff_lines]
        if self.hint:
            lines += f"Hint: {self.hint}".split("\n")
        return lines

    def opened(self) -> "Account":
        """For a file of plain text, whose reader has nothing to click."""
        if not (self.given.whole or self.passages):
            return self
        passages = [each.opened() for each in self.passages]
        return self._replace(given=self.given.opened(), passages=passages)


def names_the_file(observation: Observation) -> bool:
    """Can `account_of` or `explanation` mention the implementation's file?"""
    return bool(observation.error) or observation.check.is_program


def account_of(
    observation: Observation, file_name: str, limit: int, files: Mapping[str, Content] | None = None
) -> Account:
    """`file_name` is the implementation's, and `files` are the case's."""
    check = observation.check
    diff = _diff_of(observation, BRIEF)
    is_repeated = diff and not check.is_plain_call
    cells = row(observation, min(limit, _WIDEST_CELL_ABOVE_A_DIFF) if is_repeated else limit)
    whole_diff = _whole_diff(observation, diff) if diff else []
    has_failed = observation.has_failed
    return Account(
        given=transcript_of(check, file_name, limit, files, observation),
        is_one_call=check.is_plain_call and not files,
        row=cells,
        rules=rules_of(observation) if are_compared(observation) else None,
        shows_values=not diff or _are_short_lines(observation, cells),
        whole_row=_whole_row(observation, cells) if has_failed else None,
        notes=notes_beside_row(observation, file_name),
        passages=list(_passages(observation, limit)) if has_failed else [],
        diff_title=_diff_title(observation, whole_diff or diff) if diff else "",
        diff=diff,
        whole_diff=whole_diff,
        hint=visible(check.hint.strip(), keep="\n") if has_failed else "",
    )


def _are_short_lines(observation: Observation, cells: RowText) -> bool:
    if max(len(cells.actual), len(cells.expected)) > _LONGEST_VALUE_BESIDE_A_DIFF:
        return False
    values = observation.actual, observation.expected
    return not any(type(value) is str and "\n" in value.strip() for value in values)


def _whole_row(observation: Observation, cells: RowText) -> RowText | None:
    if ELLIPSIS not in cells.actual + cells.expected:
        return None
    whole = row(observation, WHOLE_CHARACTERS)
    return None if whole == cells else whole


def error_details(observation: Observation, limit: int) -> Passage | None:
    """A compiler's errors in its own words, whose lines and spaces point at the place."""
    if not (observation.error and observation.error.details):
        return None
    details = observation.error.details
    return Passage.of_text(details, _MOST_PASSAGE_LINES, limit, "The compiler's message")


def _passages(observation: Observation, limit: int) -> Iterator[Passage]:
    def passage(title: str, text: str) -> Passage:
        return Passage.of_text(text, _MOST_PASSAGE_LINES, limit, title)

    if details := error_details(observation, limit):
        yield details
    if observation.error:
        return
    actual, expected = observation.actual, observation.expected
    if isinstance(expected, Condition) and "\n" in expected.source.strip():
        yield passage("The condition, in which `actual` is the value", expected.source.strip("\n"))
    if is_searched(observation) and type(actual) is str:
        if "\n" in expected.strip():
            yield passage("The text that it must contain", expected)
        if "\n" in actual.strip():
            yield passage(f"Searched in {subject_of(observation)}", actual)


def _diff_of(observation: Observation, size: DiffSize) -> list[DiffLine]:
    """The diff of a row about two texts or two tables. One line that was returned needs none."""
    if observation.outcome is not Outcome.FAILED or observation.error:
        return []
    if type(observation.actual) not in (str, Table):
        return []
    actual, expected = observation.actual, observation.expected
    rules = rules_of(observation)
    if is_searched(observation) and type(actual) is str:
        return nearest_line(actual, expected, rules, size)
    if not are_compared(observation):
        return []
    if type(actual) is type(expected) is Table:
        return table_diff(actual, expected, rules, size)
    if type(actual) is not str or type(expected) is not str:
        return []
    if observation.channel in (Channel.VALUE, Channel.MESSAGE) and "\n" not in actual + expected:
        return []
    if observation.channel is Channel.VALUE and not rules.text:
        rules = replace(rules, text="exact")
    lines = text_diff(actual, expected, rules, observation.first_line, size)
    if lines and not (actual or observation.first_line):
        lines.insert(0, DiffLine.whole("@", f"[{subject_of(observation)} is empty]"))
    if lines and observation.first_line and ELLIPSIS in (actual[-1:], expected[-1:]):
        kept = min(len(lines_of(text)) for text in (actual, expected) if text.endswith(ELLIPSIS))
        last = observation.first_line + kept - 1
        end = f"[the excerpt ends in line {last:,}, and what follows may differ too]"
        lines.append(DiffLine.whole("@", end))
    return lines


def _whole_diff(observation: Observation, brief: list[DiffLine]) -> list[DiffLine]:
    if not any(ELLIPSIS in line.text for line in brief):
        return []
    whole = _diff_of(observation, WHOLE)
    return [] if whole == brief else whole


def _diff_title(observation: Observation, diff: list[DiffLine]) -> str:
    changed = "".join(line.text for line in diff if line.sign in "-+")
    signs = {SPACE: "a space", LINE_END: "a line end"}
    legend = "".join(f", {sign} is {signs[sign]}" for sign in signs if sign in changed)
    subject = subject_of(observation)
    if observation.first_line:
        subject = f"an excerpt of {subject}"
    what = "The nearest line of" if is_searched(observation) else "Difference in"
    return f"{what} {subject} (- actual, + expected{legend})"
