"""The likely cause of the mistakes that beginners make most.

A student believes what they are told, so a cause is given only if the result or the source shows
it. To say nothing is always allowed.
"""

import ast
import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from harness.model.results import Failure, FailureKind, Observation, Outcome
from harness.model.source import Source
from harness.model.steps import Call, Channel, Code, Criterion
from harness.python.lasting import lasting_names
from harness.python.returning import lacks_a_return
from harness.python.syntax import tree_of
from harness.reports.wording import rules_of
from harness.values.compare import Compare, Tolerance, equal
from harness.values.show import show, visible

# What a line or its error looks like, and the Python that first accepts it.
_LATER_SYNTAX = (
    (r"^(async +)?(def|class) +\w+ *\[|^type +\w+ *[\[=]", (3, 12)),
    (r"\nf-string(: unmatched|: expecting '}'| expression part cannot include)", (3, 12)),
    (r"\nmultiple exception types must be parenthesized|^[^'\"]*\bt['\"]", (3, 14)),
)
_BUT_FOR_ROUNDING = Compare(tolerance=Tolerance(abs=1e-12, rel=1e-9))
# A step that calls one of these may not call the student's code at all.
_BUILT_IN_METHODS = frozenset([*dir(list), *dir(dict), *dir(set), *dir(str)])


class SourceFacts(NamedTuple):
    """What one student's code shows. Each is looked for only if a result gives reason to."""

    lasting_names: tuple[str, ...] = ()
    # The functions that gave None because they lack a `return`.
    without_return: frozenset[str] = frozenset()
    never_prints: bool = False


class Questions(NamedTuple):
    """Which of the `SourceFacts` a result gives reason to look for."""

    passes_alone: bool
    gave_none: frozenset[str]
    printed_nothing: bool

    @classmethod
    def of(cls, observations: Sequence[Observation]) -> "Questions":
        wrong = list(filter(_is_wrong_answer, observations))
        return cls(
            passes_alone=any(each.passes_alone for each in wrong),
            gave_none=frozenset(filter(None, map(_function_that_gave_none, wrong))),
            printed_nothing=any(map(_printed_nothing, wrong)),
        )

    def ask(self, source: Source | None) -> SourceFacts:
        if not (source and source.is_python and any(self)):
            return SourceFacts()
        lasting = lasting_names(source.text) if self.passes_alone else ()
        # With several modules, what is called or printed may lie in any of them.
        if any(path.endswith(".py") for path, _ in source.files):
            return SourceFacts(lasting)
        return SourceFacts(
            lasting,
            frozenset(name for name in self.gave_none if lacks_a_return(source.text, name)),
            self.printed_nothing and not re.search("print|write|import", source.text),
        )


def likely_cause(observation: Observation, facts: SourceFacts) -> str:
    """One or two sentences, or ""."""
    if observation.error and not observation.passed:
        return _of_error(observation.error)
    if not _is_wrong_answer(observation):
        return ""
    if observation.passes_alone:
        return _of_earlier_calls(facts.lasting_names)
    if _printed_nothing(observation) and facts.never_prints:
        return "Your code never calls `print`. To return a value does not print it."
    if observation.channel is not Channel.VALUE or isinstance(observation.expected, Criterion):
        return ""
    if observation.actual is None:
        return _of_none(observation, facts)
    return _of_values(observation)


def _is_wrong_answer(observation: Observation) -> bool:
    return observation.outcome is Outcome.FAILED and not (observation.error or observation.raises)


def _printed_nothing(observation: Observation) -> bool:
    return observation.actual == "" and observation.channel is Channel.STDOUT


def _function_that_gave_none(observation: Observation) -> str:
    """Its name, or "" if the step's value is not None, or is not that of a call."""
    if observation.actual is not None or observation.channel is not Channel.VALUE:
        return ""
    action = observation.check.steps[observation.step].action
    if isinstance(action, Call):
        return action.function
    tree = tree_of(action.source) if isinstance(action, Code) else None
    match tree.body if tree else []:
        case [*_, ast.Expr(ast.Call(ast.Name(name)))]:
            return name
        case [*_, ast.Expr(ast.Call(ast.Attribute(_, name)))] if name not in _BUILT_IN_METHODS:
            return name
    return ""


def _of_error(error: Failure) -> str:
    if error.kind is FailureKind.TIMEOUT and re.match(r"(while|for)\b", error.code):
        return (
            f"The loop at line {error.line} was still running. Check that it can end for this "
            "input, and that it does not do too much work."
        )
    if error.exception == "RecursionError":
        return (
            "Calls were nested too deeply. If a function calls itself, check that every input "
            "reaches a base case."
        )
    if error.exception == "SyntaxError" and error.kind is not FailureKind.COMPILE:
        for pattern, version in _LATER_SYNTAX:
            if sys.version_info < version and re.search(pattern, f"{error.code}\n{error.message}"):
                return (
                    "This line may need Python {}.{} or later, and the checks ran with "
                    "Python {}.{}. Write it in a way that the older one knows."
                ).format(*version, *sys.version_info[:2])
    return ""


def _of_earlier_calls(names: Sequence[str]) -> str:
    sentences = ["Earlier calls matter here."]
    quoted = [f"`{visible(name)}`" for name in names]
    if len(quoted) == 1:
        sentences.append(f"{quoted[0]} keeps its contents from one call to the next.")
    elif quoted:
        sentences.append(f"These keep their contents between calls: {', '.join(quoted)}.")
    sentences.append("This check passes when it runs alone, and fails after the checks before it.")
    return " ".join(sentences)


def _of_none(observation: Observation, facts: SourceFacts) -> str:
    name = _function_that_gave_none(observation)
    if not name:
        return ""
    expected = observation.expected
    answer = (expected if type(expected) is str else show(expected)).strip()
    if answer and f"\n{observation.output.strip()}".endswith(f"\n{answer}"):
        return (
            "Your code printed the expected answer, and returned None. The check looks at the "
            "returned value: use `return` in place of `print`."
        )
    if name in facts.without_return:
        return (
            f"`{visible(name)}` reached its end without a `return`, and so gave None. Check that "
            "every path through it returns a value."
        )
    return ""


def _of_values(observation: Observation) -> str:
    """A slip is the cause only if it explains every difference between the two values."""
    rules = rules_of(observation)
    if rules.text or observation.first_line:
        return ""
    pairs = list(_differing_items(observation.actual, observation.expected, rules))
    if not pairs:
        return ""
    first, *others = pairs
    for slip in (_spaces_or_capitals, _needless_text, _missing_text, _rounding, _other_sequence):
        cause = slip(*first)
        if cause and all(slip(*pair) for pair in others):
            return cause
    return ""


def _differing_items(actual: Any, expected: Any, rules: Compare) -> Iterator[tuple[Any, Any]]:
    """The smallest parts that stand in the same place in both values, and differ."""
    waiting = [(actual, expected)]
    while waiting:
        mine, theirs = waiting.pop()
        if equal(mine, theirs, rules):
            continue
        kind = type(mine) if type(mine) is type(theirs) and not rules.ignore_order else None
        if kind in (list, tuple) and len(mine) == len(theirs):
            waiting += reversed(list(zip(mine, theirs, strict=True)))
        elif kind is dict and mine.keys() == theirs.keys() and not rules.key_order:
            waiting += [(mine[key], theirs[key]) for key in reversed(mine)]
        else:
            yield mine, theirs


def _spaces_or_capitals(actual: Any, expected: Any) -> str:
    are_texts = type(actual) is type(expected) is str
    if are_texts and actual.casefold().split() == expected.casefold().split():
        return "The texts differ only in spaces or in capital letters."
    return ""


def _needless_text(actual: Any, expected: Any) -> str:
    if type(actual) is str and type(expected) is not str and actual.strip() == show(expected):
        mine, theirs = show(actual, 60), show(expected, 60)
        return f"`{mine}` is text, and `{theirs}` is not. Leave out the quotes, or the `str(...)`."
    return ""


def _missing_text(actual: Any, expected: Any) -> str:
    if type(expected) is str and type(actual) is not str and expected == show(actual):
        mine, theirs = show(actual, 60), show(expected, 60)
        return f"The check expects the text `{theirs}`, and `{mine}` is not text. Use `str(...)`."
    return ""


def _rounding(actual: Any, expected: Any) -> str:
    are_floats = {type(actual), type(expected)} in ({float}, {int, float})
    if are_floats and actual != expected and equal(actual, expected, _BUT_FOR_ROUNDING):
        return (
            "The numbers differ only by a rounding error: floats are not exact, so `0.1 + 0.2` is "
            "not `0.3`. Round the result, or compute it in another way."
        )
    return ""


def _other_sequence(actual: Any, expected: Any) -> str:
    kinds = {type(actual), type(expected)}
    if kinds == {list, tuple} and equal(list(actual), list(expected), Compare()):
        mine, theirs = type(actual).__name__, type(expected).__name__
        return f"The items are right, but this is a {mine}, not a {theirs}."
    return ""
