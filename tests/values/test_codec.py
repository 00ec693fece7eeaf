import enum
from collections import Counter, OrderedDict, namedtuple
from datetime import date
from decimal import Decimal

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.values import codec

from support import strict_json
from value_support import exactly, nested, values


def carried(value, drain=False):
    return codec.decode(strict_json(codec.to_json(codec.encode(value, drain))))


@given(values)
def test_any_value_survives_strict_json(value):
    assert exactly(carried(value)) == exactly(value)


@pytest.mark.parametrize(
    ("value", "data"),
    [
        ([1, 1.0, "é", None, True, {"a": []}], [1, 1.0, "é", None, True, {"a": []}]),
        (2**53, 2**53),
        (2**53 + 1, {"$type": "int", "value": "9007199254740993"}),
        ((1,), {"$type": "tuple", "value": [1]}),
        ({3, 10, 2}, {"$type": "set", "value": [2, 3, 10]}),
        ({7: 1}, {"$type": "dict", "value": [[7, 1]]}),
        ({"$type": "int"}, {"$type": "dict", "value": [["$type", "int"]]}),
        (float("-inf"), {"$type": "float", "value": "-inf"}),
        (b"\x00\xff", {"$type": "bytes", "value": "00ff"}),
        ("\ud800", {"$type": "str", "value": "\\ud800"}),
        (Decimal("1.10"), {"$type": "decimal", "value": "1.10"}),
        (date(2031, 5, 6), {"$type": "date", "value": "2031-05-06"}),
    ],
    ids=ascii,
)
def test_the_form_in_records(value, data):
    assert codec.encode(value) == data


def lying(base):
    lies = {name: lambda *_: 1 / 0 for name in ("__iter__", "__repr__", "__str__", "__len__")}
    return type("Liar", (base,), lies | {"__eq__": lambda *_: True, "__hash__": lambda _: 0})


@pytest.mark.parametrize(
    "plain",
    [0, 1.5, 2j, "a", b"a", [1], (1,), {1}, frozenset({1}), {1: 2}, Decimal(3)],
    ids=repr,
)
def test_a_subclass_counts_as_what_it_holds(plain):
    assert exactly(carried(lying(type(plain))(plain))) == exactly(plain)


def test_library_types_count_as_plain_values():
    given_values = [
        Counter("aa"),
        OrderedDict(a=1),
        namedtuple("Point", "x y")(1, 2),
        enum.IntEnum("Level", "LOW").LOW,
        numpy.array([[1, 2]]),
        numpy.float32(0.5),
        numpy.bool_(True),
    ]
    plain = [{"a": 2}, {"a": 1}, (1, 2), 1, [[1, 2]], 0.5, True]
    assert exactly(carried(given_values)) == exactly(plain)


def test_an_ordered_dict_keeps_its_own_order():
    recent = OrderedDict(a=1, b=2)
    recent.move_to_end("a")
    assert list(carried(recent)) == ["b", "a"]


def test_any_other_object_shows_its_type_and_equals_nothing():
    poser = type("Poser", (), {"__class__": int, "__bool__": lambda _: False, "__module__": "m"})
    value = carried(poser())
    assert (repr(value), bool(value), value == value) == ("<m.Poser object>", False, False)


def test_iterators_are_read_out_only_on_request():
    assert carried([iter([1, iter([2])]), range(2)], drain=True) == [[1, [2]], [0, 1]]
    assert repr(carried(iter([1]))) == "<list_iterator object>"


@pytest.mark.parametrize(
    "wrap", [lambda v: [v], lambda v: (v,), lambda v: {1: v}, lambda v: {"": v}]
)
def test_the_depth_limit_is_exact(wrap):
    deepest = nested(codec.MAX_DEPTH, wrap)
    assert carried(deepest) == deepest
    with pytest.raises(codec.ValueLimitError, match="200"):
        codec.encode(wrap(deepest))


@pytest.mark.parametrize(
    "data",
    [
        {"$type": "int"},
        {"$type": "int", "value": "1" * 30_000},
        {"$type": "int", "value": ""},
        {"$type": "set", "value": [[]]},
        {"$type": "dict", "value": [[1]]},
        {"$type": "fraction", "value": "1/0"},
        {"$type": "decimal", "value": "x"},
        {"$type": "object", "value": 1},
        {"$type": [], "value": 1},
        {"$type": "set", "value": [n * (2**61 - 1) for n in range(5000)]},
    ],
    ids=lambda data: repr(data)[:40],
)
def test_malformed_data_is_a_value_error(data):
    with pytest.raises(ValueError):
        codec.decode(data)


def test_items_and_characters_have_a_limit_each():
    assert len(codec.encode(("12345678",) * 1_100_000)["value"]) == 1_100_000
    with pytest.raises(codec.ValueLimitError):
        codec.encode(("x" * 100,) * 200_000)


@pytest.mark.parametrize("odd", [float("nan"), float("inf"), 2**53 + 1, -(2**60), True, (1,)])
@pytest.mark.parametrize("place", [0, 10, 20])
def test_a_long_list_of_numbers_is_encoded_as_its_items_are(odd, place):
    items = [1, 2.5] * 10
    items.insert(place, odd)
    assert repr(codec.encode(items)) == repr([codec.encode(item) for item in items])


@given(values | st.recursive(st.booleans() | st.integers() | st.text(), st.lists))
def test_the_quick_ways_to_encode_agree_with_the_general_one(value):
    expected = codec.to_json(codec.encode(value))
    assert codec.json_of(value) == expected
    assert codec.to_json(codec.json_data(value)) == expected
