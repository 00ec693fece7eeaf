"""Calls the `admits` and `inputs` hooks of a case's `contract.py`, in the sandbox."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from harness.errors import InputError
from harness.judging.hooks import Hooks
from harness.model.results import FailureKind
from harness.model.steps import Call
from harness.repair.search.parts import HOLDS_AN_OBJECT
from harness.sandbox.module import load_script
from harness.values.show import show_call

_DRAWN_AT_ONCE = 250
_CACHE_SIZE = 8
# One call imports Hypothesis and draws many inputs, so it gets the time of several.
_TIME_FACTOR = 5


class Contract:
    def __init__(self, hooks: Hooks) -> None:
        self._hooks = hooks
        self.can_admit = "admits" in hooks.defined
        # Drawing is slow, and many candidates are judged on one seed.
        self.draws = lru_cache(_CACHE_SIZE)(self._draws)

    def admitted(self, calls: Sequence[Call]) -> list[Call]:
        """The calls that `admits` accepts, or all without it. If it raises, that means no."""
        if not self.can_admit or not calls:
            return list(calls)
        results = list(zip(calls, self._hooks.admits(calls), strict=True))
        for call, result in results:
            if result.failure and result.failure.kind is not FailureKind.EXCEPTION:
                shown = show_call(call.function, call.args, call.kwargs, 200)
                cure = "Make it answer quickly, whatever the input. No verdict was given."
                raise self._hooks.fault(
                    f"`admits` fails on {shown}", result.failure, "admits", cure
                )
        return [call for call, result in results if result.value is True]

    def _draws(self, function: str, seed: int, count: int) -> list[Call]:
        """Up to `count` inputs of the strategy. There are none if `inputs` returns None."""
        if "inputs" not in self._hooks.defined:
            return []
        found, usual = [], self._hooks.limits
        limits = replace(usual, cpu_seconds=_TIME_FACTOR * usual.cpu_seconds)
        script = load_script("repair/search", "draw_inputs")
        for start in range(0, count, _DRAWN_AT_ONCE):
            arguments = function, seed * count + start, min(_DRAWN_AT_ONCE, count - start)
            result = self._hooks.call(script, Call("_harness_draw", arguments), limits)
            if result.failure:
                cure = "Fix the strategy. No verdict was given."
                raise self._hooks.fault("`inputs` fails", result.failure, "inputs", cure)
            found += [Call(function, args) for args in result.value]
        if invalid := next((call for call in found if HOLDS_AN_OBJECT in call.key), None):
            shown = show_call(function, invalid.args, {}, 200)
            cause = f"`inputs` drew what is not a plain value: {shown}"
            raise self._hooks.fault(cause, hook="inputs", cure="Draw only what a check can hold.")
        return found

    def unusable_strategy_error(self, example: Call, subject: str) -> InputError:
        shown = show_call(example.function, example.args, {}, 200)
        cause = f"{subject} none of what `inputs` draws, such as {shown}"
        cure = "Draw a tuple with one item for each argument. No verdict was given."
        return self._hooks.fault(cause, hook="inputs", cure=cure)
