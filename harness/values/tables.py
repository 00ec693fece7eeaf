"""The plain form of a pandas table or series. The harness itself never imports pandas.

The sandbox's parent loads this module with the codec, so it imports nothing.
"""

from __future__ import annotations

import builtins
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__builtins__ = dict(vars(builtins))  # type: ignore[assignment]


class Table:
    """A series has no `columns`, and one value in each row. A missing value is None.

    `index` holds the rows' labels. It is None if they are only numbered from 0.
    """

    __slots__ = ("columns", "index", "rows")

    def __init__(
        self, rows: list[list[Any]], columns: list[Any] | None, index: list[Any] | None = None
    ) -> None:
        if type(rows) is not list or {type(columns), type(index)} - {list, type(None)}:
            raise ValueError("`rows`, `columns` and `index` must be lists")
        width = 1 if columns is None else len(columns)
        for number, row in enumerate(rows, 1):
            if type(row) is not list or len(row) != width:
                raise ValueError(f"row {number} is not a list of length {width}")
        if index is not None and len(index) != len(rows):
            raise ValueError("`index` does not have one label for each row")
        self.columns, self.index = columns, index
        self.rows = [[None if type(v) is float and v != v else v for v in row] for row in rows]

    @property
    def labels(self) -> list[Any]:
        return list(range(len(self.rows))) if self.index is None else self.index

    @property
    def parts(self) -> dict[str, Any]:
        """The arguments that make this table."""
        return {"columns": self.columns, "index": self.index, "rows": self.rows}

    def __eq__(self, other: object) -> bool:
        return type(other) is Table and self.parts == other.parts

    def __repr__(self) -> str:
        return f"Table({self.rows!r}, {self.columns!r}, {self.index!r})"


def from_pandas(value: Any) -> Table:
    """`value` is a DataFrame or a Series."""
    is_series = value.ndim == 1
    columns = [value] if is_series else [value.iloc[:, n] for n in range(value.shape[1])]
    cells = list(map(_plain_items, columns))
    rows = [[column[n] for column in cells] for n in range(len(value))]
    index = _plain_items(value.index)
    is_numbered = value.index.dtype.kind in "iu" and value.index.name is None
    has_labels = bool(index) and not (is_numbered and index == list(range(len(index))))
    return Table(
        rows, None if is_series else _plain_items(value.columns), index if has_labels else None
    )


def _plain_items(values: Any) -> list[Any]:
    pandas = sys.modules["pandas"]
    as_text = (pandas.Timedelta, pandas.Period, pandas.Interval)
    return [
        None
        if each is pandas.NA or each is pandas.NaT or (type(each) is float and each != each)
        else (str(each) if isinstance(each, as_text) else each)
        for each in values.tolist()
    ]


def with_pandas(value: Any) -> Any:
    """An argument, with a DataFrame or a Series in place of each table in it."""
    kind = type(value)
    if kind is list or kind is tuple:
        return kind(map(with_pandas, value))
    if kind is dict:
        return {key: with_pandas(each) for key, each in value.items()}
    if kind is not Table:
        return value
    pandas = __import__("pandas")
    if value.columns is None:
        return pandas.Series([row[0] for row in value.rows], index=value.index)
    return pandas.DataFrame(value.rows, index=value.index, columns=value.columns)
