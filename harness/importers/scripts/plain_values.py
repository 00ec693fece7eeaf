"""Runs before an importer's script, and tells which values a fixture can hold as they are."""

from typing import Any

_CONTAINERS = (list, tuple, set, frozenset, dict)
_SCALARS = (type(None), bool, int, float, complex, str, bytes)
_LIBRARY_SCALARS = {"decimal.Decimal", "fractions.Fraction", "datetime.date", "datetime.datetime"}


def parts_of(value: Any) -> list[Any]:
    """The value and all that it holds. A container that is held twice is listed twice."""
    parts, opened = [value], set()
    for part in parts:
        if type(part) in _CONTAINERS and id(part) not in opened:
            opened.add(id(part))
            parts += [*part, *part.values()] if type(part) is dict else part
    return parts


def unplain_type(value: object) -> str:
    """The name of the first type in a value that is not plain, or "". A subclass is not plain."""
    for kind in map(type, parts_of(value)):
        known = kind in _CONTAINERS or kind in _SCALARS
        if not known and f"{kind.__module__}.{kind.__name__}" not in _LIBRARY_SCALARS:
            return kind.__name__
    return ""
