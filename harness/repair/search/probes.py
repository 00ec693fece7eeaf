"""The inputs of a search, in batches, each with the reference's answer."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from random import Random

from harness.model.case import Call, Check, Source
from harness.repair.search.constants import Constants
from harness.repair.search.likeness import Likeness
from harness.repair.search.parts import call_key, input_of, size_order
from harness.repair.search.reference import Reference
from harness.repair.search.shape import Shape
from harness.repair.search.variations import Variations
from harness.values.codec import ValueLimitError

# An input of the strategy costs as much as ten variations, and each is varied in its turn.
_SHARE_DRAWN = 8
_FIRST_BATCH = 100
_LARGEST_BATCH = 500
_ATTEMPTS_PER_TRY = 6
_MOST_DEATHS = 24
_TOO_MANY_FOR_CHANCE = 20
_SMALL_INPUT = 600
_LARGEST_INPUT = 400_000


class Probes:
    """Yields up to `tries` checks, the same for the same seed. Hidden checks play no part."""

    def __init__(self, reference: Reference, candidate: Source, tries: int, seed: int) -> None:
        self.reference, self.contract, self.seed = reference, reference.contract, seed
        case = reference.case
        shown = [check.call for check in case.checks if not check.hidden]
        functions = list(dict.fromkeys(call.function for call in shown))
        if case.function not in functions:
            functions += {check.call.function for check in case.checks} & {case.function}
        # Hypothesis takes a while, in which the checks' own inputs can be varied on another core.
        background = ThreadPoolExecutor(1, "harness-draw")
        self._drawing = background.submit(self._draw, functions, tries)
        background.shutdown(wait=False)
        self._fixtures = list({call_key(call): call for call in shown}.values())
        self._constants, self._random = Constants.of(reference.source, candidate), Random(seed)
        self._learn_from(self._fixtures)
        self._seen = {hash(call_key(call)) for call in self._fixtures}
        self._small: list[Call] = []
        self._large: list[Call] = []
        self._tries = self._room = tries
        self._deaths, self._largest, self._bold = 0, _LARGEST_INPUT, True

    def _draw(self, functions: list[str], tries: int) -> dict[str, Call]:
        share = -(-tries // (_SHARE_DRAWN * max(len(functions), 1)))
        draws = (call for name in functions for call in self.contract.draws(name, self.seed, share))
        return {call_key(call): call for call in draws}

    def _learn_from(self, calls: list[Call]) -> None:
        self.shapes = {
            function: Shape([input_of(call) for call in _typical(calls, function)])
            for function in dict.fromkeys(call.function for call in calls)
        }
        self._likeness = {function: Likeness(shape) for function, shape in self.shapes.items()}
        self._variations = {
            function: Variations(shape, self._constants, self._random)
            for function, shape in self.shapes.items()
        }

    def draws(self) -> dict[str, Call]:
        """The strategy's inputs by key, once they are drawn. A faulty strategy is an InputError."""
        return self._drawing.result()

    @property
    def has_contract(self) -> bool:
        return self.contract.can_admit or bool(self.draws())

    def is_within_contract(self, call: Call) -> bool:
        return self.contract.can_admit or call_key(call) in self.draws()

    def is_like_the_checks(self, call: Call) -> bool:
        return self._likeness[call.function].holds_for(input_of(call))

    def ease_off(self, call: Call) -> None:
        """An input took too long: make no more huge numbers, and the next time no long inputs."""
        if not self._bold and len(call_key(call)) > _SMALL_INPUT // 2:
            self._largest = min(self._largest, len(call_key(call)) * 2 // 3)
        self._bold = False

    def __iter__(self) -> Iterator[list[Check]]:
        if self.contract.can_admit:
            yield from self._varied_batches(
                attempts=self._tries // 2, most_deaths=_MOST_DEATHS // 2
            )
        offered = list(self.draws().values())
        before = self._room, self._deaths
        if drawn := self.contract.admitted(offered):
            self._learn_from([*self._fixtures, *drawn])
            drawn = self._unseen(drawn)
            yield from self._answered(drawn)
            none_answered = before == (self._room, self._deaths)
            if none_answered and min(len(drawn), self._room) >= _TOO_MANY_FOR_CHANCE:
                raise self.contract.useless_strategy(drawn[0], "the repair answers")
        elif len(offered) >= _TOO_MANY_FOR_CHANCE:
            raise self.contract.useless_strategy(offered[0], "`admits` admits")
        yield from self._varied_batches(
            _ATTEMPTS_PER_TRY * (self._tries + _FIRST_BATCH), _MOST_DEATHS
        )

    def _varied_batches(self, attempts: int, most_deaths: int) -> Iterator[list[Check]]:
        size = _FIRST_BATCH
        has_parents = self._fixtures or self._small or self._large
        while has_parents and min(self._room, attempts) > 0 and self._deaths < most_deaths:
            calls = self._unseen([self._varied() for _ in range(min(size, attempts))])
            yield from self._answered(self.contract.admitted(calls))
            attempts, size = attempts - size, min(2 * size, _LARGEST_BATCH)

    def _answered(self, calls: list[Call]) -> Iterator[list[Check]]:
        """One batch, unless it is empty. Its inputs become parents of later ones."""
        # Small ones first: they are the better evidence, and a hang skips what follows it.
        calls = sorted(calls[: self._room], key=lambda call: (call.function, size_order(call)))
        checks, fatal = self.reference.answer(calls)
        for call in fatal:
            self.ease_off(call)
        for check in checks:
            is_small = len(call_key(check.call)) <= _SMALL_INPUT
            (self._small if is_small else self._large).append(check.call)
        self._room, self._deaths = self._room - len(checks), self._deaths + len(fatal)
        if checks:
            yield checks

    def _varied(self) -> Call:
        random = self._random
        odds = random.random()
        family = self._fixtures if odds < 0.3 else self._small if odds < 0.97 else self._large
        family = family or self._fixtures or self._small or self._large
        parent = min(random.choices(family, k=1 + (family is self._large)), key=size_order)
        varied = self._variations[parent.function].of(input_of(parent), self._bold)
        return Call(parent.function, *varied)

    def _unseen(self, calls: Sequence[Call]) -> list[Call]:
        fresh = []
        for call in calls:
            try:
                key = call_key(call)
            except ValueLimitError:
                continue
            if hash(key) not in self._seen and len(key) <= self._largest:
                self._seen.add(hash(key))
                fresh.append(call)
        return fresh


def _typical(calls: Sequence[Call], function: str) -> list[Call]:
    """Those to learn a shape from. Parts of large ones would make every variation large."""
    own = [call for call in calls if call.function == function]
    small = [call for call in own if len(call_key(call)) <= 2 * _SMALL_INPUT]
    return small or own
