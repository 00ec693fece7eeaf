"""What a case's `contract.py` says about inputs: which it admits, and those its strategy draws."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from harness.errors import InputError
from harness.judging.hooks import Hooks
from harness.model.case import Call
from harness.model.results import FailureKind
from harness.repair.search.parts import HOLDS_AN_OBJECT, call_key
from harness.sandbox.execute import load_script
from harness.values.show import show_call

_DRAWN_AT_ONCE = 250
_DRAWS_KEPT = 8
# One call imports Hypothesis and draws many inputs, so it gets the time of several.
_PATIENCE = 5


class Contract:
    def __init__(self, hooks: Hooks) -> None:
        self._hooks = hooks
        self.can_admit = "admits" in hooks.defined
        # Drawing is slow, and many candidates are judged on one seed.
        self.draws = lru_cache(_DRAWS_KEPT)(self._draws)

    def admitted(self, calls: Sequence[Call]) -> list[Call]:
        """Those that `admits` does not reject. It may raise on an input of the wrong form."""
        if not self.can_admit or not calls:
            return list(calls)
        answers = list(zip(calls, self._hooks.admits(calls), strict=True))
        for call, answer in answers:
            if answer.failure and answer.failure.kind is not FailureKind.EXCEPTION:
                shown = show_call(call.function, call.args, call.kwargs, 200)
                cure = "Make it answer quickly, whatever the input. No verdict was given."
                raise self._hooks.fault(
                    f"`admits` fails on {shown}", answer.failure, "admits", cure
                )
        return [call for call, answer in answers if answer.value is True]

    def _draws(self, function: str, seed: int, count: int) -> list[Call]:
        """Up to `count` inputs of the strategy. There are none if `inputs` returns None."""
        if "inputs" not in self._hooks.defined:
            return []
        found = []
        for start in range(0, count, _DRAWN_AT_ONCE):
            arguments = function, seed * count + start, min(_DRAWN_AT_ONCE, count - start)
            found += [Call(function, args) for args in self._ask(Call("_harness_draw", arguments))]
        if strange := next((call for call in found if HOLDS_AN_OBJECT in call_key(call)), None):
            shown = show_call(function, strange.args, {}, 200)
            cause = f"`inputs` drew what is not a plain value: {shown}"
            raise self._hooks.fault(cause, hook="inputs", cure="Draw only what a check can hold.")
        return found

    def useless_strategy(self, example: Call, judge: str) -> InputError:
        shown = show_call(example.function, example.args, {}, 200)
        cause = f"{judge} none of what `inputs` draws, such as {shown}"
        cure = "Draw a tuple with one item for each argument. No verdict was given."
        return self._hooks.fault(cause, hook="inputs", cure=cure)

    def _ask(self, call: Call) -> Any:
        usual = self._hooks.limits
        limits = replace(usual, cpu_seconds=_PATIENCE * usual.cpu_seconds)
        [answer] = self._hooks.ask([call], load_script("repair/search", "draw_inputs"), limits)
        if answer.failure:
            cure = "Mend the strategy. No verdict was given."
            raise self._hooks.fault("`inputs` fails", answer.failure, "inputs", cure)
        return answer.value
