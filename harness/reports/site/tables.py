"""The stages of a page and their tables, as data that HTML and Markdown both print."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from harness.model.case import Case, Implementation, Role
from harness.model.check import Check
from harness.model.results import CaseRun, Result
from harness.model.source import module_path
from harness.reports import wording
from harness.reports.account import Account, account_of, input_lines
from harness.reports.listing import ListedFile, changes, own_files, stage_name
from harness.reports.marks import DiffLine

# The JSON and the bundle hold every value whole.
VALUE_WIDTH = 2000


class TableRow(NamedTuple):
    account: Account
    passed: bool
    output: str

    @property
    def cells(self) -> wording.RowText:
        return self.account.row


class Table(NamedTuple):
    rows: list[TableRow]
    exit: str
    passed: bool
    score: str


class Stage(NamedTuple):
    implementation: Implementation
    title: str
    remark: str
    name: str
    files: list[ListedFile]
    # The name of the stage that `changes` start from.
    previous: str
    changes: list[DiffLine]
    tables: dict[int, Table]


class Input(NamedTuple):
    name: str
    lines: list[str]
    is_one_call: bool
    rules: str
    hidden: bool


def stages(run: CaseRun, fold_long: bool) -> Iterator[Stage]:
    case, previous = run.case, None
    # Implementations that pass a check share its observation, and so its row.
    rows: dict[int, TableRow] = {}
    for implementation, group in groupby(run.results, key=lambda result: result.implementation):
        tables = {result.variant: _table(case, result, rows) for result in group}
        source = implementation.source
        others = [each.source for each in case.implementations if each.name != implementation.name]
        remark = ""
        if implementation.role is not Role.REPAIRED and all(t.passed for t in tables.values()):
            remark = "No check on these pages shows a defect in this implementation."
        yield Stage(
            implementation,
            wording.stage_title(implementation, verified=not run.problems),
            remark,
            stage_name(source),
            own_files(source, case, [previous] if previous else others, fold_long),
            stage_name(previous) if previous else "",
            list(changes(previous, source, case)) if previous else [],
            tables,
        )
        previous = source


def _table(case: Case, result: Result, known: dict[int, TableRow]) -> Table:
    for each in result.observations:
        if id(each) not in known:
            name = result.implementation.source.name
            account = account_of(each, name, VALUE_WIDTH, case.files)
            known[id(each)] = TableRow(account, each.passed, each.output)
    rows = [known[id(each)] for each in result.observations]
    score = f"{sum(row.passed for row in rows)}/{len(rows)}"
    return Table(rows, wording.exit_label(result), result.passed, score)


def input_of(check: Check, case: Case) -> Input:
    program = module_path(case.module, dict(case.common))
    return Input(
        wording.check_name(check),
        input_lines(check, program, VALUE_WIDTH, case.files),
        check.is_plain_call and not case.files,
        wording.rules_text(check),
        check.hidden,
    )
