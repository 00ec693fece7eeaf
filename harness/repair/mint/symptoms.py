"""Says in a few words what a caller sees in a failed check, such as "returns an empty list".

Each phrase is true of that check. Several are given, so that one can be found which is true of all
the checks that a fault fails.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from harness.model.results import Observation
from harness.model.steps import Channel, Code, Criterion
from harness.values.compare import Compare, first_difference
from harness.values.show import show

_LONGEST_VALUE = 24
_NOUNS: dict[type, str] = {
    list: "list",
    tuple: "tuple",
    set: "set",
    frozenset: "set",
    dict: "dict",
    str: "string",
}
_PARTS: dict[type, str] = {str: "characters", dict: "keys"}
_UNDER_CHANNEL = {
    Channel.MESSAGE: "raises an error with a wrong message",
    Channel.STDOUT: "prints wrong text",
    Channel.STDERR: "writes wrong text to standard error",
    Channel.ARGS_AFTER: "leaves its arguments in a wrong state",
    Channel.FILES_AFTER: "leaves a wrong file",
    Channel.EXIT: "exits with a wrong status",
}


def symptoms(observation: Observation) -> list[str]:
    """The most exact phrase comes first. It is empty if no more can be said than `vaguely` does."""
    error = observation.error
    if observation.raises:
        if error:
            return [f"raises {error.exception} instead of {observation.raises}"]
        return [f"does not raise {observation.raises}"]
    if error:
        return [] if _is_failed_assertion(observation) else [f"raises {error.exception}"]
    actual, expected = observation.actual, observation.expected
    rules = observation.check.steps[observation.step].compare
    if isinstance(expected, Criterion) or observation.first_line or rules.text == "contains":
        return []
    if observation.channel is Channel.VALUE:
        return list(_of_value(verb_of(observation), actual, expected, rules))
    if observation.channel is Channel.STDOUT and type(actual) is type(expected) is str:
        return list(_of_printed_text(actual, expected))
    if observation.channel is Channel.EXIT:
        return [f"exits with status {actual}"]
    return []


def vaguely(observation: Observation) -> str:
    """The phrase that is left when none of the `symptoms` will do."""
    if _is_failed_assertion(observation):
        return "fails an assertion"
    if observation.error or observation.raises:
        return "goes wrong"
    return _UNDER_CHANNEL.get(observation.channel, f"{verb_of(observation)} a wrong result")


def best_symptom(observation: Observation) -> str:
    return next(iter(symptoms(observation)), vaguely(observation))


def shared_symptom(failed: Sequence[Observation]) -> str:
    """The most exact phrase that is true of them all, or ""."""
    first, *others = map(symptoms, failed)
    return next((phrase for phrase in first if all(phrase in each for each in others)), "")


def verb_of(observation: Observation) -> str:
    is_code = isinstance(observation.check.steps[observation.step].action, Code)
    return "gives" if is_code else "returns"


def _is_failed_assertion(observation: Observation) -> bool:
    error = observation.error
    return bool(error and observation.check.exposed and error.exception == "AssertionError")


def _short(value: object) -> str:
    """The value as it is written, or "" if that is too long for a title."""
    text = show(value, _LONGEST_VALUE + 1)
    return text if len(text) <= _LONGEST_VALUE else ""


def _is_simple(value: object) -> bool:
    """Two collections side by side make a puzzle, where words would say what differs."""
    return bool(_short(value)) and not isinstance(value, list | tuple | set | frozenset | dict)


def _of_value(verb: str, actual: Any, expected: Any, rules: Compare) -> Iterator[str]:
    if _is_simple(actual) and _is_simple(expected):
        yield f"{verb} {_short(actual)} instead of {_short(expected)}"
    if actual is None:
        yield f"{verb} None"
    elif _is_number(actual) and _is_number(expected):
        yield from (f"{verb} a number {fault}" for fault in _of_number(actual, expected))
    elif type(actual) is type(expected) and type(actual) in _NOUNS:
        noun = _NOUNS[type(actual)]
        if not actual:
            yield f"{verb} an empty {noun}"
        yield from (f"{verb} a {noun} {fault}" for fault in _of_whole(actual, expected, rules))


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def _of_number(actual: float, expected: float) -> Iterator[str]:
    if actual and actual == -expected:
        yield "with the wrong sign"
    if not (actual < expected or actual > expected):
        return
    excess = "too small" if actual < expected else "too large"
    if type(actual) is type(expected) is int and abs(actual - expected) == 1:
        yield f"that is 1 {excess}"
        yield "that is off by one"
    yield f"that is {excess}"


def _of_whole(actual: Any, expected: Any, rules: Compare) -> Iterator[str]:
    """What is wrong with a collection, or else with the first of its parts that differs."""
    if faults := list(_of_items(actual, expected)):
        yield from faults
        return
    found = first_difference(actual, expected, rules)
    if not found or not found.path:
        return
    if len(actual) == len(expected) and _is_simple(found.actual) and _is_simple(found.expected):
        yield f"with {_short(found.actual)} in place of {_short(found.expected)}"
    if type(actual) is dict and _short(found.path[0]):
        yield f"with a wrong value for {_short(found.path[0])}"
    kind = type(found.actual)
    if kind is type(found.expected) and kind in (list, tuple, set, dict):
        for fault in _of_items(found.actual, found.expected):
            yield f"{fault} in an inner {_NOUNS[kind]}"


def _of_items(actual: Any, expected: Any) -> Iterator[str]:
    noun = _PARTS.get(type(actual), "items")
    mine, theirs = Counter(map(show, actual)), Counter(map(show, expected))
    if mine == theirs:
        if type(actual) in (list, tuple, str):
            yield f"with its {noun} in the wrong order"
    elif mine < theirs:
        if item := _only_item(theirs - mine):
            yield f"without {item}"
        yield f"with {noun} missing"
    elif mine > theirs:
        if item := _only_item(mine - theirs):
            yield f"with an extra {item}"
        yield f"with extra {noun}"


def _only_item(items: Counter[str]) -> str:
    text = next(iter(items))
    return text if items.total() == 1 and len(text) <= _LONGEST_VALUE else ""


def _of_printed_text(actual: str, expected: str) -> Iterator[str]:
    mine, theirs = (
        list(map(str.rstrip, text.rstrip().splitlines())) for text in (actual, expected)
    )
    if not mine:
        yield "prints nothing"
    if len(mine) == len(theirs):
        differing = [pair for pair in zip(mine, theirs, strict=True) if pair[0] != pair[1]]
        if len(differing) == 1 and all(map(_short, differing[0])):
            printed, wanted = map(_short, differing[0])
            yield f"prints {printed} instead of {wanted}"
    if Counter(mine) < Counter(theirs):
        yield "leaves lines out of its output"
    elif Counter(mine) > Counter(theirs):
        yield "prints extra lines"
    elif mine != theirs and Counter(mine) == Counter(theirs):
        yield "prints its lines in the wrong order"
