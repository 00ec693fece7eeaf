"""Makes a failing input smaller, by proposing smaller ones and testing them in batches."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import chain, count, islice, product, repeat, takewhile
from string import ascii_lowercase
from typing import Any

from harness.model.results import Observation
from harness.model.steps import Call
from harness.repair.search.forms import given_to
from harness.repair.search.parts import (
    COLLECTIONS,
    Input,
    Route,
    input_of,
    members,
    rebuilt,
    renamed,
    replaced,
    scalars,
    size_order,
    with_scalars,
)
from harness.repair.search.shape import ANY, InputShape, Place
from harness.values.show import show

# Runs some calls, and returns the first on which the code still fails.
Test = Callable[[Sequence[Call]], Observation | None]
# Each function proposes smaller inputs, and may use this share of the effort.
Allowances = dict[Callable[[Input], Iterator[Input]], float]

# Effort is counted in characters of input, so that it is the same on every machine.
_EFFORT = 900_000
_EFFORT_PER_CALL = 50
_EFFORT_PER_BATCH = 4000
_FIRST_BATCH_CHARACTERS = 5000
_LONG = 48
_CUTS_PER_SIZE = 4


class Shrinker(ABC):
    def __init__(self, test: Test, failure: Observation) -> None:
        self._test = test
        self.best = failure
        self._effort = 0
        self._tried: set[str] = set()

    @abstractmethod
    def allowances(self) -> Allowances:
        """Each sort of proposal has its own, so that a long input gets some of each."""

    def run(self) -> bool:
        """Shrink `best`. Return False if the effort ran out before the proposals did."""
        left = {propose: int(share * _EFFORT) for propose, share in self.allowances().items()}
        while True:
            before = self.best
            for propose in left:
                self._effort = left[propose]
                while self._effort > 0:
                    proposals = propose(input_of(given_to(self.best.check)))
                    if not self._improve(proposals):
                        break
                left[propose] = self._effort
            if self.best is before:
                return min(left.values()) > 0

    def _improve(self, proposals: Iterator[Input]) -> bool:
        best = given_to(self.best.check)
        calls = (Call(best.function, *given) for given in proposals)
        smaller = (call for call in calls if self._is_worth_trying(call, best))
        size = max(4, _FIRST_BATCH_CHARACTERS // len(best.key))
        while self._effort > 0:
            batch = list(islice(smaller, size))
            if not batch:
                break
            self._effort -= _EFFORT_PER_BATCH
            if found := self._test(batch):
                self.best = found
                return True
            self._tried.update(call.key for call in batch)
            size *= 2
        return False

    def _is_worth_trying(self, call: Call, best: Call) -> bool:
        self._effort -= len(call.key) + _EFFORT_PER_CALL
        return size_order(call) < size_order(best) and call.key not in self._tried


class ArgumentShrinker(Shrinker):
    def __init__(self, test: Test, failure: Observation, shape: InputShape) -> None:
        super().__init__(test, failure)
        self._shape = shape

    def allowances(self) -> Allowances:
        return {self._cuts: 1, self._simpler_places: 1 / 3, self._simpler_scalars: 1 / 3}

    def _while_effort_lasts(self, given: Input) -> Iterator[tuple[Place, Route, Any]]:
        return takewhile(lambda _: self._effort > 0, self._shape.walk(given))

    def _cuts(self, given: Input) -> Iterator[Input]:
        """Propose copies with members of a collection removed.

        Other parts may refer to the members. So it also proposes removing everything with the same
        names, and lowering the integers that may be indexes.
        """
        indexes = []
        collections = []
        for place, route, part in self._shape.walk(given):
            if type(part) is int and ANY not in place:
                indexes.append((route, part))
            elif self._shape.is_collection(place, part):
                collections.append((route, part))
        # The outer ones come first, and of those the long ones.
        for route, old in sorted(collections, key=lambda each: (len(each[0]), -len(each[1]))):
            items = members(old)
            for start, stop in spans(len(items)):
                if self._effort <= 0:
                    return
                if names := {name for name in map(_name, items[start:stop]) if name is not None}:
                    yield self._without(given, (), names)
                cut = replaced(given, route, rebuilt(old, items[:start] + items[stop:]))
                yield cut
                if later := [(place, index) for place, index in indexes if index > start]:
                    for place, index in later:
                        cut = replaced(cut, place, max(start, index - (stop - start)))
                    yield cut

    def _without(self, value: Any, place: Place, names: set[str]) -> Any:
        if type(value) not in COLLECTIONS:
            return value
        kept = []
        is_record = self._shape.is_record(place, value)
        for step, member in zip(self._shape.steps(place, value), members(value), strict=True):
            if not is_record and _name(member) in names:
                continue
            if type(value) is dict:
                key, inner = member
                kept.append((key, self._without(inner, (*place, step), names)))
            else:
                kept.append(self._without(member, (*place, step), names))
        return rebuilt(value, kept)

    def _simpler_places(self, given: Input) -> Iterator[Input]:
        """Change all the scalars of a place at once. One by one is too slow for a long input."""
        texts: dict[Place, set[str]] = defaultdict(set)
        for place, route, part in self._while_effort_lasts(given):
            if type(part) is str:
                texts[place].add(part)
            elif type(part) in (list, tuple) and self._shape.is_collection(place, part) and part:
                if all(type(item) is int for item in part):
                    yield replaced(given, route, rebuilt(part, [0] * len(part)))
                    yield replaced(given, route, rebuilt(part, range(len(part))))
                simplest = min(part, key=lambda item: len(show(item)))
                yield replaced(given, route, rebuilt(part, [simplest] * len(part)))
        for found in texts.values():
            for new in (_short_names(), repeat("a")):
                yield _with_names(given, dict(zip(sorted(found), new, strict=False)))

    def _simpler_scalars(self, given: Input) -> Iterator[Input]:
        uses = Counter(map(show, scalars(given)))
        unused = next(name for name in _short_names() if show(name) not in uses)
        for _, route, part in self._while_effort_lasts(given):
            is_shared = type(part) not in COLLECTIONS and uses.pop(show(part), 0) > 1
            for new in simpler(part, unused):
                if is_shared:
                    yield renamed(given, part, new)
                yield replaced(given, route, new)


def spans(length: int) -> Iterator[tuple[int, int]]:
    """Ranges to cut: the whole, halves, quarters and so on. If long, only a few of each size."""
    size = length
    while size:
        starts = range(0, length, size)
        step = max(1, len(starts) // _CUTS_PER_SIZE) if length > _LONG else 1
        for start in dict.fromkeys((length - size, *starts[::step])):
            yield start, min(start + size, length)
        size //= 2


def _name(member: Any) -> str | None:
    """What other parts may call a member: itself, or its first field or key, if that is text."""
    first = member[0] if type(member) in (list, tuple) and member else member
    return first if type(first) is str else None


def _short_names() -> Iterator[str]:
    spellings = (product(ascii_lowercase, repeat=length) for length in count(1))
    return map("".join, chain.from_iterable(spellings))


def _with_names(given: Input, names: dict[str, str]) -> Input:
    return with_scalars(given, lambda each: names.get(each, each) if type(each) is str else each)


def simpler(value: Any, unused: str) -> Iterator[Any]:
    kind = type(value)
    if kind is int:
        yield from (0, 1, abs(value))
        steps = (abs(value) >> shift for shift in range(1, min(value.bit_length(), 70)))
        yield from (value - step if value > 0 else value + step for step in steps)
    elif kind in (str, bytes):
        if kind is str:
            yield from ("a", unused)
        yield from (value[:start] + value[stop:] for start, stop in spans(len(value)))
    elif kind in (float, Decimal, Fraction):
        yield from (kind(0), kind(1))
        try:
            yield from (kind(round(value)), round(value, 1), round(value, 3), kind(value // 2))
        except (ArithmeticError, ValueError):
            return
