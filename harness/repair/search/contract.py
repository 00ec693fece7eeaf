"""Asks the case's contract: `admits` in case.yaml, and the hooks of `contract.py`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

from harness.errors import InputError
from harness.judging.hooks import Hooks
from harness.judging.judge import Judge
from harness.model.case import Limits
from harness.model.results import FailureKind
from harness.model.source import Source
from harness.model.steps import Call
from harness.repair.search.admits import AdmitsExpression
from harness.repair.search.forms import PROGRAM, function_of, is_call
from harness.sandbox.python.module import load_script
from harness.values.plain import is_plain
from harness.values.show import show_call

DRAWN_AT_ONCE = 250
_CACHE_SIZE = 8
# One call imports Hypothesis and draws many inputs, so it gets the time of several.
_TIME_FACTOR = 5


def drawing_limits(hooks: Hooks) -> Limits:
    return replace(hooks.limits, cpu_seconds=_TIME_FACTOR * hooks.limits.cpu_seconds)


class Contract:
    def __init__(self, judge: Judge, reference: Source) -> None:
        self._hooks = judge.hooks
        self._function = judge.case.function
        self._has_hook = "admits" in judge.hooks.defined
        self._expression = AdmitsExpression(judge, reference) if judge.case.admits else None
        self.has_admits = self._has_hook or bool(self._expression)
        # Drawing is slow, and many candidates are judged on one seed.
        self.draws = lru_cache(_CACHE_SIZE)(self._draws)

    def can_admit(self, given: Call) -> bool:
        """Does an `admits` decide on this input? None is asked about a sequence or a program."""
        return is_call(given) and (self._has_hook or self._is_for_expression(given))

    def _is_for_expression(self, given: Call) -> bool:
        return bool(self._expression) and function_of(given.function) == self._function

    def admitted(self, inputs: Sequence[Call]) -> list[Call]:
        """The inputs that no `admits` rejects. If it raises, that means no."""
        rejected: set[int] = set()
        if self._expression:
            rejected |= _rejected(inputs, self._is_for_expression, self._expression.admitted)
        if self._has_hook:
            rejected |= _rejected(inputs, is_call, self._ask_hook)
        return [given for index, given in enumerate(inputs) if index not in rejected]

    def _ask_hook(self, calls: list[Call]) -> list[bool]:
        results = self._hooks.admits(calls)
        for call, result in zip(calls, results, strict=True):
            if result.failure and result.failure.kind is not FailureKind.EXCEPTION:
                cause = f"`admits` fails on {call.text(200)}"
                cure = "Make it answer quickly, whatever the input. No verdict was given."
                raise self._hooks.fault(cause, result.failure, "admits", cure)
        return [result.value is True for result in results]

    def _draws(self, name: str, seed: int, count: int) -> list[Call]:
        """Up to `count` inputs of a form. There are none if `inputs` returns None."""
        function = function_of(name)
        if "inputs" not in self._hooks.defined or not function:
            return []
        found = []
        limits = drawing_limits(self._hooks)
        script = load_script("repair/search", "draw_inputs")
        for start in range(0, count, DRAWN_AT_ONCE):
            arguments = function, seed * count + start, min(DRAWN_AT_ONCE, count - start)
            result = self._hooks.call(script, Call("_harness_draw", arguments), limits)
            if result.failure:
                cure = "Fix the strategy. No verdict was given."
                raise self._hooks.fault("`inputs` fails", result.failure, "inputs", cure)
            found += [Call(name, args) for args in result.value]
        if invalid := next((call for call in found if not is_plain(call.args)), None):
            shown = show_call(function, invalid.args, {}, 200)
            cause = f"`inputs` drew what is not a plain value: {shown}"
            raise self._hooks.fault(cause, hook="inputs", cure="Draw only what a check can hold.")
        return found

    def unusable_strategy_error(self, example: Call, subject: str) -> InputError:
        shown = show_call(function_of(example.function), example.args, {}, 200)
        cause = f"{subject} none of what `inputs` draws, such as {shown}"
        cure = "Draw a tuple with one item for each argument. No verdict was given."
        if function_of(example.function) == PROGRAM:
            cure = "Draw input on which the repair ends normally. No verdict was given."
        return self._hooks.fault(cause, hook="inputs", cure=cure)


def _rejected(
    inputs: Sequence[Call],
    is_asked: Callable[[Call], bool],
    admits: Callable[[list[Call]], list[bool]],
) -> set[int]:
    """The indexes of the inputs that `admits` is asked about, and says no to."""
    indexes = [index for index, given in enumerate(inputs) if is_asked(given)]
    if not indexes:
        return set()
    answers = admits(_calls([inputs[index] for index in indexes]))
    return {index for index, is_admitted in zip(indexes, answers, strict=True) if not is_admitted}


def _calls(inputs: Sequence[Call]) -> list[Call]:
    """The inputs with the names of their functions in place of those of their forms."""
    calls = []
    for given in inputs:
        name = function_of(given.function)
        # A call keeps its encoding, so it is copied only if it must be.
        calls.append(given if name == given.function else replace(given, function=name))
    return calls
