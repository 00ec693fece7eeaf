"""Values and users' text, formatted for people to read."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import compress, count
from operator import ne
from typing import Any

from harness.values.codec import decode, encode, int_to_text
from harness.values.compare import Difference
from harness.values.tables import Table

ELLIPSIS = "…"
_BRACKETS: dict[type, Sequence[str]] = {
    list: "[]",
    tuple: "()",
    set: "{}",
    frozenset: ("frozenset({", "})"),
    dict: "{}",
}
_MOST_SIMPLE_ITEMS = 100
_LEAD_IN = 12
_DIFFERENCE_LIMIT = 60
# Control characters, line separators, changes of direction, and what UTF-8 or XML cannot hold.
_UNSAFE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
    r"\ud800-\udfff\ufffe\uffff]"
)


def visible(text: str, keep: str = "") -> str:
    """Spell out control and direction-changing characters, except those in `keep`.

    Every renderer sends users' text through here before it applies its own format's quoting.
    Special spaces and joiners belong to many names, so they stay as typed.
    """
    if text.isprintable() or _is_printable_but_for(keep, text):
        return text
    return _UNSAFE.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def spelled_out(text: str, keep: str = "") -> str:
    """Spell out every character that cannot be seen. In code and in answers, each one matters."""
    if text.isprintable() or _is_printable_but_for(keep, text):
        return text
    return "".join(
        character if character.isprintable() or character in keep else ascii(character)[1:-1]
        for character in text
    )


def _is_printable_but_for(keep: str, text: str) -> bool:
    for kept in keep:
        text = text.replace(kept, "")
    return text.isprintable()


def show(value: object, limit: int | None = None) -> str:
    """Python's repr, with sets in a stable order, cut to `limit` characters."""
    if _is_small_and_simple(value):
        return shorten(repr(value), limit)
    if limit is None:
        return "".join(_pieces(value))
    pieces, length = [], 0
    for piece in _pieces(value):
        pieces.append(piece)
        length += len(piece)
        if length > limit:
            break
    return shorten("".join(pieces), limit)


def _is_small_and_simple(value: Any) -> bool:
    """Does `repr` show it as we would? That is five times as fast, and most values are such."""
    items = [value]
    for item in items:
        kind = type(item)
        if kind is str:
            continue
        if kind is list or kind is tuple:
            if len(items) + len(item) > _MOST_SIMPLE_ITEMS:
                return False
            items += item
        elif kind is not int or item.bit_length() > 64:
            return False
    return True


def shorten(text: str, limit: int | None) -> str:
    return text if limit is None or len(text) <= limit else text[: limit - 1] + ELLIPSIS


def _pieces(value: Any) -> Iterator[str]:
    kind = type(value)
    if kind is int:
        yield int_to_text(value)
    elif kind is Fraction:
        yield f"Fraction({int_to_text(value.numerator)}, {int_to_text(value.denominator)})"
    elif kind is Table:
        yield from _table_pieces(value)
    elif kind not in _BRACKETS or not value:
        yield spelled_out(repr(value))
    else:
        yield _BRACKETS[kind][0]
        for index, item in enumerate(in_stable_order(value) if kind in (set, frozenset) else value):
            if index:
                yield ", "
            yield from _pieces(item)
            if kind is dict:
                yield ": "
                yield from _pieces(value[item])
        yield ",)" if kind is tuple and len(value) == 1 else _BRACKETS[kind][1]


def _table_pieces(table: Table) -> Iterator[str]:
    """As pandas would be asked to make it."""
    if table.columns is None:
        yield "Series("
        yield from _pieces([row[0] for row in table.rows])
    else:
        yield f"DataFrame(columns={show(table.columns)}, data="
        yield from _pieces(table.rows)
    if table.index is not None:
        yield ", index="
        yield from _pieces(table.index)
    yield ")"


def in_stable_order(members: set[Any] | frozenset[Any]) -> list[Any]:
    """The members in the order in which a record holds them."""
    return list(map(decode, encode(members)["value"]))


def show_pair(actual: object, expected: object, limit: int | None = None) -> tuple[str, str]:
    """Show two values so that they look different if they are, however long they are."""
    left, right = show(actual), show(expected)
    may_look_alike = left != right and not (left.isascii() and right.isascii())
    if may_look_alike and _appearance(left) == _appearance(right):
        left, right = (text.encode("ascii", "backslashreplace").decode() for text in (left, right))
    if limit is not None and left != right and max(len(left), len(right)) > limit:
        shared = shared_length(left, right)
        if shared > limit - _LEAD_IN:
            start = shared - min(_LEAD_IN, limit // 3)
            left, right = ELLIPSIS + left[start:], ELLIPSIS + right[start:]
    return shorten(left, limit), shorten(right, limit)


def shared_length(left: Sequence[str], right: Sequence[str]) -> int:
    """How many items both start with."""
    differing_indexes = compress(count(), map(ne, left, right))
    return next(differing_indexes, min(len(left), len(right)))


def _appearance(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def show_call(
    function: str, args: tuple[object, ...], kwargs: dict[str, object], limit: int | None = None
) -> str:
    parts = [show(argument, limit) for argument in args]
    parts += [f"{visible(name)}={show(argument, limit)}" for name, argument in kwargs.items()]
    return shorten(f"{function}({', '.join(parts)})", limit)


def show_difference(difference: Difference) -> str:
    """For instance `at [1]['size']: 3, expected 4`."""
    path = "".join(f"[{show(step, _DIFFERENCE_LIMIT)}]" for step in difference.path)
    actual, expected = show_pair(difference.actual, difference.expected, _DIFFERENCE_LIMIT)
    return f"at {path}: {actual}, expected {expected}" if path else f"{actual}, expected {expected}"
