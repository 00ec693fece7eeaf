"""Whether an input is like those of the checks, and so likely to be within the contract."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

from harness.repair.search.parts import COLLECTIONS, Input
from harness.repair.search.shape import Shape

_SIZED = (*COLLECTIONS, str, bytes)
# With so many letters or digits in the examples, any other is taken to be allowed too.
_OPEN_ALPHABET = 5
_CLASSES = (str.islower, str.isupper, str.isdigit)

Habit = Callable[[Any], bool]


def _is_sorted(value: Any) -> bool:
    is_numbers = type(value) is list and all(type(item) in (int, float) for item in value)
    return is_numbers and value == sorted(value)


_HABITS: tuple[Habit, ...] = (
    lambda value: type(value) in (int, float) and value > 0,
    lambda value: type(value) in (int, float) and value >= 0,
    lambda value: type(value) in (int, float) and abs(value) <= 10_000,
    lambda value: type(value) in _SIZED and len(value) > 0,
    lambda value: type(value) in _SIZED and len(value) > 1,
    lambda value: type(value) is str and " ".join(value.split()) == value,
    _is_sorted,
)


class Likeness:
    """Keeps to what all examples of a place have in common: sign, size, order and alphabet."""

    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self._habits = {
            place: [habit for habit in (*_HABITS, _alphabet(found)) if all(map(habit, found))]
            for place, found in shape.examples.items()
        }
        self._even = set.intersection(*map(_equally_long, shape.examples[()]))

    def holds_for(self, given: Input) -> bool:
        return self._even <= _equally_long(given) and all(
            habit(part)
            for place, _, part in self._shape.walk(given)
            for habit in self._habits.get(place, ())
        )


def _alphabet(examples: list[Any]) -> Habit:
    seen = set("".join(each for each in examples if type(each) is str))
    classes = [test for test in _CLASSES if sum(map(test, seen)) >= _OPEN_ALPHABET]
    return lambda value: (
        type(value) is not str
        or all(
            each in seen or (each.isascii() and any(test(each) for test in classes))
            for each in value
        )
    )


def _equally_long(given: Input) -> set[tuple[int, int]]:
    sized = [(index, len(each)) for index, each in enumerate(given[0]) if type(each) in _SIZED]
    return {(one, other) for (one, a), (other, b) in combinations(sized, 2) if a == b}
