"""The stages of a page and their tables, as data that HTML and Markdown both print."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from harness.model.case import Implementation, Role
from harness.model.check import Check
from harness.model.results import CaseRun, Observation, Outcome, Result
from harness.reports import wording
from harness.reports.site.marks import DiffLine, Piece, diff, mark_pair
from harness.values.compare import Compare

# The JSON and the bundle hold every value whole.
VALUE_WIDTH = 2000


class TableRow(NamedTuple):
    cells: wording.RowText
    passed: bool
    # The two values again, cut where they differ.
    actual: list[Piece]
    expected: list[Piece]
    notes: list[str]
    output: str


class Table(NamedTuple):
    rows: list[TableRow]
    exit: str
    passed: bool
    score: str


class Stage(NamedTuple):
    implementation: Implementation
    title: str
    remark: str
    previous: Implementation | None
    changes: list[DiffLine]
    tables: dict[int, Table]


class Input(NamedTuple):
    name: str
    call: str
    rules: str
    hidden: bool


def stages(run: CaseRun) -> Iterator[Stage]:
    previous = None
    # Implementations that pass a check share its observation, and so its row.
    rows: dict[int, TableRow] = {}
    for implementation, group in groupby(run.results, key=lambda result: result.implementation):
        tables = {result.variant: _table(result, rows) for result in group}
        remark = ""
        if implementation.role is not Role.REPAIRED and all(t.passed for t in tables.values()):
            remark = "No check on these pages shows a defect in this implementation."
        yield Stage(
            implementation,
            wording.stage_title(implementation, verified=not run.problems),
            remark,
            previous,
            list(diff(previous.source.text, implementation.source.text)) if previous else [],
            tables,
        )
        previous = implementation


def _table(result: Result, known: dict[int, TableRow]) -> Table:
    for each in result.observations:
        if id(each) not in known:
            known[id(each)] = _row(each, result.implementation.source.name)
    rows = [known[id(each)] for each in result.observations]
    score = f"{sum(row.passed for row in rows)}/{len(rows)}"
    return Table(rows, wording.exit_label(result), result.passed, score)


def _row(observation: Observation, file_name: str) -> TableRow:
    cells, check = wording.row(observation, VALUE_WIDTH), observation.check
    actual, expected = [Piece(cells.actual)], [Piece(cells.expected)]
    if observation.outcome is Outcome.FAILED and not check.raises:
        actual, expected = mark_pair(cells.actual, cells.expected, check.compare)
    notes = [note for note in wording.explanation(observation, file_name) if note != cells.actual]
    return TableRow(cells, observation.passed, actual, expected, notes, observation.output)


def input_of(check: Check) -> Input:
    call = wording.call_text(check, VALUE_WIDTH)
    return Input(check.name, call, _rules(check.compare), check.hidden)


def _rules(compare: Compare) -> str:
    rules = [
        *["types must match"] * compare.strict_types,
        *["any kind of sequence"] * compare.any_sequence,
        *["in any order"] * compare.ignore_order,
    ]
    if tolerance := compare.tolerance:
        rules.append(f"within {tolerance.abs:g} absolute or {tolerance.rel:g} relative")
    return f"Compared: {', '.join(rules)}." if rules else ""
