"""The stages of a page and their tables, as data that HTML and Markdown both print."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from harness.errors import counted
from harness.model.case import Case, Implementation, Role
from harness.model.check import Check
from harness.model.results import CaseRun, Observation, Result
from harness.model.source import module_path
from harness.reports import wording
from harness.reports.account import Account, account_of
from harness.reports.explanation import explanation
from harness.reports.listing import ListedFile, changes, own_files, stage_name
from harness.reports.marks import DiffLine
from harness.reports.passages import WHOLE_CHARACTERS, Passage
from harness.reports.transcript import transcript_of
from harness.values.show import ELLIPSIS

VALUE_WIDTH = 2000
_WIDEST_RIGHT_VALUE = 300


class StageRow(NamedTuple):
    """Only a check that failed has an `account`. `whole` has the values that a pass cuts short."""

    cells: wording.RowText
    account: Account | None
    whole: wording.RowText | None
    output: str

    @property
    def passed(self) -> bool:
        return self.account is None


class StageTable(NamedTuple):
    rows: list[StageRow]
    exit: str
    passed: bool
    score: str
    # Why the code did not compile or load. It is the same for each check, so it is said once.
    load_error: list[str]


class Stage(NamedTuple):
    implementation: Implementation
    title: str
    remark: str
    name: str
    files: list[ListedFile]
    # The name of the stage that `changes` start from.
    previous: str
    changes: list[DiffLine]
    tables: dict[int, StageTable]


class Input(NamedTuple):
    name: str
    given: Passage
    is_one_call: bool
    rules: str
    hidden: bool


# The last pass of each check and its row, by the variant and the check's place in it.
_Passes = dict[tuple[int, int], tuple[Observation, StageRow]]


def stages(run: CaseRun, fold_long: bool) -> Iterator[Stage]:
    case = run.case
    previous = None
    # Implementations that pass a check share its observation, and so its row.
    passes_seen: _Passes = {}
    for implementation, group in groupby(run.results, key=lambda result: result.implementation):
        tables = {result.variant: _table(case, result, passes_seen) for result in group}
        source = implementation.source
        others = [each.source for each in case.implementations if each.name != implementation.name]
        remark = ""
        passes = all(table.passed for table in tables.values())
        if passes and implementation.role is not Role.REPAIRED:
            remark = "No check on these pages shows a defect in this implementation."
        yield Stage(
            implementation=implementation,
            title=wording.stage_title(implementation, verified=not run.problems),
            remark=remark,
            name=stage_name(source),
            files=own_files(source, case, [previous] if previous else others, fold_long),
            previous=stage_name(previous) if previous else "",
            changes=list(changes(previous, source, case)) if previous else [],
            tables=tables,
        )
        previous = source


def _table(case: Case, result: Result, passes_seen: _Passes) -> StageTable:
    rows = []
    for place, observation in enumerate(result.observations):
        if not observation.passed:
            rows.append(_failed_row(observation, result.implementation.source.name, case))
            continue
        seen, row = passes_seen.get((result.variant, place), (None, None))
        if row is None or seen is not observation:
            row = _passed_row(observation)
            passes_seen[result.variant, place] = observation, row
        rows.append(row)
    score = f"{sum(row.passed for row in rows)}/{len(rows)}"
    load_error = _load_error(result)
    if load_error:
        rows = list(map(_without_details, rows))
    return StageTable(rows, wording.exit_label(result), result.passed, score, load_error)


def _load_error(result: Result) -> list[str]:
    first = result.observations[0]
    if not (first.error and first.error.unusable):
        return []
    if any(each.error != first.error for each in result.observations):
        return []
    return explanation(first, result.implementation.source.name)


def _without_details(row: StageRow) -> StageRow:
    if not row.account:
        return row
    account = row.account._replace(notes=[], passages=[], whole_row=None, hint="")
    return row._replace(account=account)


def _passed_row(observation: Observation) -> StageRow:
    cells = wording.row(observation, _WIDEST_RIGHT_VALUE)
    is_cut = ELLIPSIS in cells.actual + cells.expected
    whole = wording.row(observation, WHOLE_CHARACTERS) if is_cut else cells
    return StageRow(cells, None, None if whole == cells else whole, observation.output)


def _failed_row(observation: Observation, file_name: str, case: Case) -> StageRow:
    account = account_of(observation, file_name, VALUE_WIDTH, case.files)
    if not account.shows_values and _are_lines(observation):
        cells = _line_counts(observation)
        account = account._replace(
            row=cells,
            rules=None,
            whole_row=wording.row(observation, WHOLE_CHARACTERS),
        )
    return StageRow(account.row, account, None, observation.output)


def _are_lines(observation: Observation) -> bool:
    actual, expected = observation.actual, observation.expected
    if type(actual) is not str or type(expected) is not str or wording.is_searched(observation):
        return False
    return "\n" in actual.strip() or "\n" in expected.strip()


def _line_counts(observation: Observation) -> wording.RowText:
    """Many lines are unreadable in a cell, and the diff below it shows what is wrong with them."""
    file = observation.expectation.file if observation.expectation else ""

    def cell(text: str) -> str:
        size = "a long text" if observation.first_line else counted(len(text.splitlines()), "line")
        return wording.on_channel(observation.channel, file, text, size)

    cells = wording.row(observation, _WIDEST_RIGHT_VALUE)
    return cells._replace(actual=cell(observation.actual), expected=cell(observation.expected))


def input_of(check: Check, case: Case) -> Input:
    is_python = all(each.source.is_python for each in case.implementations)
    program = module_path(case.module, dict(case.common)) if is_python else "program"
    return Input(
        wording.check_name(check),
        transcript_of(check, program, VALUE_WIDTH, case.files),
        check.is_plain_call and not case.files,
        wording.rules_text(check),
        check.hidden,
    )
