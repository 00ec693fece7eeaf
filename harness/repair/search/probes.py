"""Makes the inputs of a search, in batches of checks that expect the reference's results."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from random import Random

from harness.model.check import Check
from harness.model.source import Source
from harness.model.steps import Call
from harness.repair.search.constants import Constants
from harness.repair.search.likeness import Likeness
from harness.repair.search.parts import input_of, size_order
from harness.repair.search.reference import Reference
from harness.repair.search.shape import Shape
from harness.repair.search.variations import Variations
from harness.values.codec import ValueLimitError

# Drawing an input costs as much as ten variations, so only one try in this many is drawn.
_TRIES_PER_DRAW = 8
_FIRST_BATCH = 100
_LARGEST_BATCH = 500
_ATTEMPTS_PER_TRY = 6
_MAX_DEATHS = 24
_ENOUGH_TO_JUDGE_STRATEGY = 20
_SMALL_INPUT = 600
_LARGEST_INPUT = 400_000


class Probes:
    """Yields up to `tries` checks, the same for the same seed. Hidden checks play no part."""

    def __init__(self, reference: Reference, candidate: Source, tries: int, seed: int) -> None:
        self.reference, self.contract, self.seed = reference, reference.contract, seed
        case = reference.case
        shown = [check.call for check in reference.covered if not check.hidden]
        functions = list(dict.fromkeys(call.function for call in shown))
        if case.function not in functions:
            functions += {check.call.function for check in reference.covered} & {case.function}
        # Hypothesis takes a while, in which the checks' own inputs can be varied on another core.
        background = ThreadPoolExecutor(1, "harness-draw")
        self._drawing = background.submit(self._draw, functions, tries)
        background.shutdown(wait=False)
        self._fixtures = list({call.key: call for call in shown}.values())
        self._constants, self._random = Constants(reference.source, candidate), Random(seed)
        self._learn_from(self._fixtures)
        self._seen = {hash(call.key) for call in self._fixtures}
        self._small: list[Call] = []
        self._large: list[Call] = []
        self._tries = self._tries_left = tries
        self._deaths, self._largest, self._large_numbers = 0, _LARGEST_INPUT, True

    def _draw(self, functions: list[str], tries: int) -> dict[str, Call]:
        share = -(-tries // (_TRIES_PER_DRAW * max(len(functions), 1)))
        draws = (call for name in functions for call in self.contract.draws(name, self.seed, share))
        return {call.key: call for call in draws}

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
        return self.contract.can_admit or call.key in self.draws()

    def is_like_the_checks(self, call: Call) -> bool:
        return self._likeness[call.function].holds_for(input_of(call))

    def avoid_slow_inputs(self, call: Call) -> None:
        """After an input that took too long, stop making large numbers; after two, long inputs."""
        if not self._large_numbers and len(call.key) > _SMALL_INPUT // 2:
            self._largest = min(self._largest, len(call.key) * 2 // 3)
        self._large_numbers = False

    def __iter__(self) -> Iterator[list[Check]]:
        if self.contract.can_admit:
            yield from self._varied_batches(attempts=self._tries // 2, max_deaths=_MAX_DEATHS // 2)
        offered = list(self.draws().values())
        before = self._tries_left, self._deaths
        if drawn := self.contract.admitted(offered):
            self._learn_from([*self._fixtures, *drawn])
            drawn = self._unseen(drawn)
            yield from self._answered(drawn)
            none_answered = before == (self._tries_left, self._deaths)
            if none_answered and min(len(drawn), self._tries_left) >= _ENOUGH_TO_JUDGE_STRATEGY:
                raise self.contract.unusable_strategy_error(drawn[0], "the repair answers")
        elif len(offered) >= _ENOUGH_TO_JUDGE_STRATEGY:
            raise self.contract.unusable_strategy_error(offered[0], "`admits` admits")
        yield from self._varied_batches(
            _ATTEMPTS_PER_TRY * (self._tries + _FIRST_BATCH), _MAX_DEATHS
        )

    def _varied_batches(self, attempts: int, max_deaths: int) -> Iterator[list[Check]]:
        size = _FIRST_BATCH
        has_parents = self._fixtures or self._small or self._large
        while has_parents and min(self._tries_left, attempts) > 0 and self._deaths < max_deaths:
            calls = self._unseen([self._varied() for _ in range(min(size, attempts))])
            yield from self._answered(self.contract.admitted(calls))
            attempts, size = attempts - size, min(2 * size, _LARGEST_BATCH)

    def _answered(self, calls: list[Call]) -> Iterator[list[Check]]:
        """Yield the calls as one batch, unless it is empty. Later inputs are varied from them."""
        # Small inputs go first: they are easier to read, and a hang skips the calls after it.
        calls = sorted(
            calls[: self._tries_left], key=lambda call: (call.function, size_order(call))
        )
        checks, fatal = self.reference.answer(calls)
        for call in fatal:
            self.avoid_slow_inputs(call)
        for check in checks:
            is_small = len(check.call.key) <= _SMALL_INPUT
            (self._small if is_small else self._large).append(check.call)
        self._tries_left, self._deaths = self._tries_left - len(checks), self._deaths + len(fatal)
        if checks:
            yield checks

    def _varied(self) -> Call:
        random = self._random
        odds = random.random()
        parents = self._fixtures if odds < 0.3 else self._small if odds < 0.97 else self._large
        parents = parents or self._fixtures or self._small or self._large
        parent = min(random.choices(parents, k=1 + (parents is self._large)), key=size_order)
        varied = self._variations[parent.function].of(input_of(parent), self._large_numbers)
        return Call(parent.function, *varied)

    def _unseen(self, calls: Sequence[Call]) -> list[Call]:
        fresh = []
        for call in calls:
            try:
                key = call.key
            except ValueLimitError:
                continue
            if hash(key) not in self._seen and len(key) <= self._largest:
                self._seen.add(hash(key))
                fresh.append(call)
        return fresh


def _typical(calls: Sequence[Call], function: str) -> list[Call]:
    """The calls to learn a shape from. Parts of large ones would make every variation large."""
    own = [call for call in calls if call.function == function]
    small = [call for call in own if len(call.key) <= 2 * _SMALL_INPUT]
    return small or own
