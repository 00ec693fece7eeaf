import copy
import math
from decimal import Decimal
from fractions import Fraction
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.values.compare import Compare, Tolerance, equal, first_difference

from value_support import nested, values

NAN = float("nan")
PLAIN = Compare()
STRICT = Compare(strict_types=True)
ANY_SEQUENCE = Compare(any_sequence=True)
ANY_ORDER = Compare(ignore_order=True)
CLOSE = Compare(tolerance=Tolerance(abs=1e-6))
RELATIVE = Compare(tolerance=Tolerance(rel=1e-3))

# Few enough that two draws are often equal, and often only just not.
atoms = st.sampled_from([0, 1, True, 1.0, 1 + 0j, Decimal(1), Fraction(1), "1", b"1", None])
near_values = st.recursive(
    atoms,
    lambda inner: st.one_of(
        st.lists(inner, max_size=2),
        st.lists(inner, max_size=2).map(tuple),
        st.sets(atoms, max_size=2),
        st.frozensets(atoms, max_size=2),
        st.dictionaries(atoms, inner, max_size=2),
    ),
    max_leaves=3,
)
rules = st.builds(Compare, *[st.booleans()] * 3, st.none() | st.just(Tolerance(1e-6, 1e-9)))


@settings(max_examples=600)
@given(near_values, near_values)
def test_the_default_is_pythons_equality(left, right):
    assert equal(left, right, PLAIN) == (left == right)


@given(values, rules)
def test_a_value_equals_its_copy_under_any_rules(value, compare):
    assert equal(copy.deepcopy(value), value, compare)


@given(values, values, rules)
def test_comparison_is_symmetric_and_never_raises(left, right, compare):
    assert equal([left, right], [right, left], compare) == equal(
        [right, left], [left, right], compare
    )


@settings(max_examples=300)
@given(st.data(), st.sampled_from([Tolerance(abs=1), Tolerance(rel=0.2), Tolerance(0.5, 0.4)]))
def test_any_order_with_a_tolerance_agrees_with_trying_every_order(data, tolerance):
    number = st.sampled_from([0.0, 0.9, 1, 1.8, 2, 2.2, 2.7, NAN, math.inf])
    record = st.fixed_dictionaries({"b": number, "a": number, 1: st.just("text")})
    item = data.draw(st.sampled_from([number, st.tuples(number, number), record]))
    expected = data.draw(st.lists(item, max_size=4))
    actual = data.draw(st.lists(item, min_size=len(expected), max_size=len(expected)))
    in_order = Compare(tolerance=tolerance)
    some_order = any(equal(list(order), expected, in_order) for order in permutations(actual))
    assert equal(actual, expected, Compare(ignore_order=True, tolerance=tolerance)) == some_order


@pytest.mark.parametrize(
    ("actual", "expected", "compare", "same"),
    [
        ([NAN, {NAN}, {NAN: 1}], [float("nan"), {float("nan")}, {float("nan"): 1}], PLAIN, True),
        (Decimal("sNaN"), 1, PLAIN, False),
        ((1,), [1], PLAIN, False),
        (1, 1.0, STRICT, False),
        ({1: "a"}, {True: "a"}, STRICT, False),
        ({(1,)}, {(1.0,)}, STRICT, False),
        ({"k": (1, [2])}, {"k": [1, (2,)]}, ANY_SEQUENCE, True),
        ("ab", ["a", "b"], ANY_SEQUENCE, False),
        ({1}, [1], ANY_SEQUENCE, False),
        ([[2], {"a": 1}], [{"a": 1}, [2]], ANY_ORDER, True),
        ([[2, 1]], [[1, 2]], ANY_ORDER, False),
        (["a", "b", "b"], ["a", "a", "b"], ANY_ORDER, False),
        ((2, 1), [1, 2], ANY_ORDER, False),
        ({"k": [0.1 + 0.2]}, {"k": [0.3]}, CLOSE, True),
        ({0.1 + 0.2}, {0.3}, CLOSE, True),
        (1, 1.0000001, CLOSE, True),
        (10**17 + 1, 1e17, CLOSE, False),
        (10**400, 1.0, RELATIVE, False),
        (1e308, math.inf, RELATIVE, False),
        (NAN, 1.0, RELATIVE, False),
        (1001, 1000, RELATIVE, False),
        (nested(200), nested(200), ANY_ORDER, True),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_rules(actual, expected, compare, same):
    assert equal(actual, expected, compare) is same


def test_many_records_in_any_order_with_a_tolerance():
    expected = [{"name": "a", "x": float(n)} for n in range(5000)]
    actual = [{"x": each["x"] + 1e-9, "name": "a"} for each in reversed(expected)]
    compare = Compare(ignore_order=True, tolerance=Tolerance(1e-6))
    assert equal(actual, expected, compare)
    assert not equal([*actual[1:], {"x": 4999.5, "name": "a"}], expected, compare)


def test_the_first_difference_has_a_path():
    found = first_difference([1, {"a": (2, 3)}], [1, {"a": (2, 4)}], PLAIN)
    assert (found.path, found.actual, found.expected) == ((1, "a", 1), 3, 4)
