"""A diff of two tables, each laid out in columns."""

from itertools import zip_longest
from typing import Any

from harness.reports.marks import DiffLine, Piece
from harness.reports.text_diff import text_diff
from harness.values.compare import Compare, equal
from harness.values.show import show, show_pair
from harness.values.tables import Table

_WIDEST_CELL = 30
_ROWS_BEFORE = 2
_MOST_ROWS = 40
_MOST_COLUMNS = 30
# A diff of texts would mark runs of spaces, so this sign takes their place until it is made.
_PADDING = "\N{SYMBOL FOR SPACE}"


def table_diff(actual: Table, expected: Table, rules: Compare) -> list[DiffLine]:
    """It starts just before the first row that differs. What `rules` allow is no difference."""
    new, old = (_grid(each, expected.index is not None) for each in (actual, expected))
    if rules.ignore_order:
        new[1:], old[1:] = sorted(new[1:], key=show), sorted(old[1:], key=show)
    shared = min(len(new), len(old))
    first = next((n for n in range(shared) if not _same(new[n], old[n], rules)), shared)
    start = max(first - _ROWS_BEFORE, 1)
    new, old = ([grid[0], *grid[start : start + _MOST_ROWS]] for grid in (new, old))
    shown = [_row_texts(*pair, rules) for pair in zip_longest(new, old, fillvalue=list[Any]())]
    sides = [pair[0] for pair in shown[: len(new)]], [pair[1] for pair in shown[: len(old)]]
    columns = zip_longest(*sides[0], *sides[1], fillvalue="")
    widths = [max(map(len, column)) for column in columns]
    mine, theirs = (
        [" | ".join(map(_padded, row, widths)).rstrip(_PADDING) for row in side] for side in sides
    )
    if mine[0] != theirs[0]:
        return _diff(mine, theirs)
    lines = [DiffLine(" ", [Piece(theirs[0].replace(_PADDING, " "))])] if expected.columns else []
    if start > 1:
        lines.append(DiffLine("@", [Piece(f"[from row {start:,} on]")]))
    body = _diff(mine[1:], theirs[1:])
    return lines + body if body else []


def _padded(text: str, width: int) -> str:
    return text.replace(_PADDING, ascii(_PADDING)[1:-1]).ljust(width, _PADDING)


def _diff(mine: list[str], theirs: list[str]) -> list[DiffLine]:
    return [
        DiffLine(sign, [each._replace(text=each.text.replace(_PADDING, " ")) for each in pieces])
        for sign, pieces in text_diff("\n".join(mine), "\n".join(theirs), Compare())
    ]


class _NoHeading(str):
    """Stands above the labels, and above the values of a series."""

    def __repr__(self) -> str:
        return ""


_BLANK = _NoHeading()


def _grid(table: Table, with_labels: bool) -> list[list[Any]]:
    """The headings and then the rows."""
    rows = [[_BLANK] if table.columns is None else table.columns, *table.rows]
    if not with_labels:
        return rows
    return [[label, *row] for label, row in zip([_BLANK, *table.labels], rows, strict=True)]


def _same(actual: list[Any], expected: list[Any], rules: Compare) -> bool:
    return len(actual) == len(expected) and all(
        equal(*pair, rules) for pair in zip(actual, expected, strict=True)
    )


def _row_texts(
    actual: list[Any], expected: list[Any], rules: Compare
) -> tuple[list[str], list[str]]:
    mine, theirs = ([show(e, _WIDEST_CELL) for e in r[:_MOST_COLUMNS]] for r in (actual, expected))
    for n in range(min(len(mine), len(theirs))):
        if equal(actual[n], expected[n], rules):
            mine[n] = theirs[n]
        else:
            mine[n], theirs[n] = show_pair(actual[n], expected[n], _WIDEST_CELL)
    return mine, theirs
