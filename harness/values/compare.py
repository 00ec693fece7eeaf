"""Compares plain values as Python's `==` does, adjusted by a check's `compare` rules."""

import builtins
import cmath
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from harness.values.codec import is_long_number
from harness.values.tables import Table

_NUMBERS = (bool, int, float, complex, Decimal, Fraction)
_SEQUENCES = (list, tuple)
_SETS = (set, frozenset)
_INEXACT = (float, complex)
# Two values of one of these types are equal under any rules, or under none.
_UNTOUCHED_BY_RULES = (int, str, bool)
# Other names of standard exceptions. Looking a name up would let a fixture import any module.
_EXCEPTION_ALIASES = {
    **dict.fromkeys(("os.error", "select.error", "socket.error"), ("OSError",)),
    **dict.fromkeys(("re.error", "re.PatternError"), ("re.error", "re.PatternError")),
    **dict.fromkeys(
        ("asyncio.TimeoutError", "concurrent.futures.TimeoutError", "socket.timeout"),
        ("TimeoutError",),
    ),
}


@dataclass(frozen=True)
class Tolerance:
    abs: float = 0.0
    rel: float = 0.0


@dataclass(frozen=True)
class Compare:
    strict_types: bool = False
    any_sequence: bool = False
    ignore_order: bool = False
    tolerance: Tolerance | None = None
    key_order: bool = False
    exact_class: bool = False
    # For text: see `text.py`. If `text` is empty, printed text is compared by `lines`.
    text: str = ""
    ignore_case: bool = False
    ignore_prompts: bool = False
    # This one acts where a value is encoded: see `codec.NO_LOOKALIKES`.
    python_types: bool = False
    kattis: bool = False


USUAL_RULES = Compare()
EXACTLY = Compare(strict_types=True)


class Difference(NamedTuple):
    """The first place where two values differ: a path of indexes and keys, and the items there."""

    path: tuple[object, ...]
    actual: object
    expected: object


def equal(actual: object, expected: object, rules: Compare) -> bool:
    return first_difference(actual, expected, rules) is None


def first_difference(actual: Any, expected: Any, rules: Compare) -> Difference | None:
    if (
        rules.ignore_order
        and type(expected) in _SEQUENCES
        and _same_family(actual, expected, rules)
    ):
        return None if _pair_up(actual, expected, rules) else Difference((), actual, expected)
    return _difference(actual, expected, rules)


def raised_as(classes: Sequence[str], wanted: str | None) -> bool:
    """Does an exception with these classes meet `raises: wanted`?

    A built-in name means the built-in class; any other matches a class of that name.
    """
    if wanted is None:
        return False
    if wanted in _EXCEPTION_ALIASES:
        return not set(classes).isdisjoint(_EXCEPTION_ALIASES[wanted])
    module, _, name = wanted.removeprefix("builtins.").rpartition(".")
    built_in = None if module else getattr(builtins, name, None)
    if isinstance(built_in, type):
        return built_in.__name__ in classes
    # The C half of a module, such as `_csv`, defines its exceptions.
    package = module.partition(".")[0].lstrip("_")
    return any(
        each.rpartition(".")[2] == name
        and (not package or each.lstrip("_").startswith(f"{package}."))
        for each in classes
    )


def _family(value: Any, rules: Compare) -> type:
    """Two values can be equal only if this gives the same type for both."""
    kind = type(value)
    if kind is tuple and rules.any_sequence:
        return list
    # Comparing so long a number with a Decimal takes quadratic time, and no float is near it.
    if kind in (int, Fraction) and is_long_number(value):
        return kind if rules.strict_types else int
    if rules.strict_types:
        return kind
    if kind in _NUMBERS:
        return float
    return set if kind is frozenset else kind


def _same_family(actual: object, expected: object, rules: Compare) -> bool:
    return type(actual) is type(expected) or _family(actual, rules) is _family(expected, rules)


def _difference(actual: Any, expected: Any, rules: Compare) -> Difference | None:
    kind = type(expected)
    if kind is type(actual) and kind in _UNTOUCHED_BY_RULES:
        same = actual == expected
    elif not _same_family(actual, expected, rules):
        same = False
    elif kind in _SEQUENCES or kind is dict:
        places = _shared_places(actual, expected, rules)
        for place, left, right in places or ():
            if inner := _difference(left, right, rules):
                return Difference((place, *inner.path), inner.actual, inner.expected)
        same = places is not None
    elif kind in _SETS:
        same = _pair_up(actual, expected, rules)
    elif kind in _NUMBERS:
        same = _numbers_agree(actual, expected, rules.tolerance)
    elif kind is Table:
        return _table_difference(actual, expected, rules)
    else:
        same = actual == expected
    return None if same else Difference((), actual, expected)


def _table_difference(actual: Table, expected: Table, rules: Compare) -> Difference | None:
    """The rows' labels count only if the expected table has them. A path is a row and a column."""
    whole = Difference((), actual, expected)
    if actual.columns != expected.columns or len(actual.rows) != len(expected.rows):
        return whole
    labels = expected.labels if expected.index is None else actual.labels
    if rules.ignore_order:
        left, right = actual.rows, expected.rows
        if expected.index is not None:
            left, right = _labelled_rows(actual), _labelled_rows(expected)
        return None if _pair_up(left, right, replace(rules, ignore_order=False)) else whole
    if _difference(labels, expected.labels, rules):
        return whole
    if not (inner := _difference(actual.rows, expected.rows, rules)):
        return None
    row: Any
    column: Any
    row, column, *rest = inner.path
    heading = [] if expected.columns is None else [expected.columns[column]]
    return Difference((labels[row], *heading, *rest), inner.actual, inner.expected)


def _labelled_rows(table: Table) -> list[list[Any]]:
    return [[label, row] for label, row in zip(table.labels, table.rows, strict=True)]


def _shared_places(
    actual: Any, expected: Any, rules: Compare
) -> Iterator[tuple[object, object, object]] | None:
    """Line up the items of two containers, or return None if their shapes differ."""
    if len(actual) != len(expected):
        return None
    if type(expected) is not dict:
        return zip(range(len(expected)), actual, expected, strict=True)
    left = {_fingerprint(key, rules): item for key, item in actual.items()}
    keys = [_fingerprint(key, rules) for key in expected]
    if left.keys() != set(keys) or (rules.key_order and list(left) != keys):
        return None
    return zip(expected, map(left.__getitem__, keys), expected.values(), strict=True)


def _is_nan(number: Any) -> bool:
    return bool(number.is_nan() if type(number) is Decimal else number != number)


def _numbers_agree(actual: Any, expected: Any, tolerance: Tolerance | None) -> bool:
    if _is_nan(actual) or _is_nan(expected):
        return _fingerprint(actual, USUAL_RULES) == _fingerprint(expected, USUAL_RULES)
    if actual == expected:
        return True
    if tolerance is None or not (type(actual) in _INEXACT or type(expected) in _INEXACT):
        return False
    try:
        if not cmath.isclose(actual, expected, abs_tol=tolerance.abs, rel_tol=tolerance.rel):
            return False
        if {type(actual), type(expected)} != {int, float}:
            return True
        # Rounding a long integer to a float can hide a gap that is wider than the tolerance.
        gap = abs(Fraction(actual) - Fraction(expected))
        return bool(gap <= max(tolerance.abs, tolerance.rel * max(abs(actual), abs(expected))))
    except OverflowError:
        return False


def _fingerprint(value: Any, rules: Compare, shape_only: bool = False) -> Hashable:
    """A hashable key that is equal for values that are equal without any tolerance."""
    kind = type(value)
    if kind is str:
        return value  # type: ignore[no-any-return]
    content: Hashable
    if kind in _SEQUENCES:
        content = tuple([_fingerprint(item, rules, shape_only) for item in value])
    elif kind in _SETS:
        content = len(value), frozenset([_fingerprint(item, rules, shape_only) for item in value])
    elif kind is dict:
        pairs = [
            (_fingerprint(key, rules), _fingerprint(item, rules, shape_only))
            for key, item in value.items()
        ]
        content = tuple(pairs) if rules.key_order else frozenset(pairs)
    elif kind is Table:
        content = _fingerprint(value.parts, rules, shape_only)
    elif kind in _NUMBERS and shape_only:
        content = None
    elif kind in _NUMBERS and _is_nan(value):
        content = (repr(value.real + 0), repr(value.imag + 0)) if kind is complex else "nan"
    else:
        content = value
    return _family(value, rules), content


def _pair_up(actual: Collection[Any], expected: Collection[Any], rules: Compare) -> bool:
    """Can each expected item be given an equal actual item of its own?"""
    if len(actual) != len(expected):
        return False
    left = Counter(_fingerprint(item, rules) for item in actual)
    right = Counter(_fingerprint(item, rules) for item in expected)
    if left == right or rules.tolerance is None:
        return left == right
    by_shape: dict[Hashable, tuple[list[Any], list[Any]]] = defaultdict(lambda: ([], []))
    for side, items in enumerate((actual, expected)):
        for item in sorted(items, key=_position):
            by_shape[_fingerprint(item, rules, shape_only=True)][side].append(item)
    return all(_match(left, right, rules, rules.tolerance) for left, right in by_shape.values())


def _position(value: Any) -> float:
    """The leading number of a value. Values within a tolerance have nearby positions."""
    while type(value) in (*_SEQUENCES, dict) and value:
        if type(value) is dict:
            value = [value[key] for key in sorted(key for key in value if type(key) is str)]
        value = next((item for item in value if type(item) not in (str, type(None))), None)
    if type(value) not in _NUMBERS or _is_nan(value):
        return 0.0
    if type(value) is complex:
        return value.real
    return float(max(-1e300, min(value, 1e300)))


def _match(
    actual: Sequence[Any], expected: Sequence[Any], rules: Compare, tolerance: Tolerance
) -> bool:
    """Find a perfect matching: "close to" is not transitive, so greedy pairing can miss one."""
    if len(actual) != len(expected):
        return False
    positions = [_position(item) for item in actual]

    def partners(index: int) -> Iterator[int]:
        item = expected[index]
        middle = _position(item)
        reach = cmath.inf
        if tolerance.rel < 0.25 and type(item) in _NUMBERS and type(item) is not complex:
            reach = 2 * (tolerance.abs + tolerance.rel * abs(middle))
        elif not tolerance.rel:
            reach = 2 * tolerance.abs
        near = range(
            bisect_left(positions, middle - reach), bisect_right(positions, middle + reach)
        )
        return (other for other in near if not _difference(actual[other], item, rules))

    # Both sides are sorted, so pairing them in order settles nearly everything.
    owner = {i: i for i, item in enumerate(expected) if not _difference(actual[i], item, rules)}
    for start in [index for index in range(len(expected)) if index not in owner]:
        trail: list[tuple[int, Iterator[int]]] = [(start, partners(start))]
        taken: list[int] = []
        seen: set[int] = set()
        while trail:
            other = next((each for each in trail[-1][1] if each not in seen), None)
            if other is None:
                trail.pop()
                del taken[-1:]
                continue
            seen.add(other)
            taken.append(other)
            if other not in owner:
                owner.update(zip(taken, (index for index, _ in trail), strict=True))
                break
            trail.append((owner[other], partners(owner[other])))
        else:
            return False
    return True
