"""Turns what a test asserts about one call into an expected value and a rule to compare by."""

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from harness.importers.humaneval.recording import RecordedCall
from harness.support.syntax import parse
from harness.values.compare import Compare, equal
from harness.values.show import show

EQUAL = "assert actual == expected"
IDENTICAL = "assert actual is expected"
SAME_TRUTH = "assert bool(actual) == bool(expected)"

_KNOWN = r"_known_(\d+)"
_EQUALITY = re.compile(rf"assert (?:actual (==|is) {_KNOWN}|{_KNOWN} (==|is) actual)")
_NEARNESS = re.compile(rf"\(actual(?: -|,) {_KNOWN}\b|\({_KNOWN}(?: -|,) actual\b")
_TRUTH = {"assert actual": True, "assert not actual": False}
_CONVERSIONS: dict[str, Callable[[Any], object]] = {
    kind.__name__: kind for kind in (tuple, list, set, frozenset, sorted)
}
_ITERATING = {*_CONVERSIONS, "sum", "min", "max", "all", "any", "dict", "Counter", "join"}
_EXACTLY = Compare(strict_types=True)


@dataclass(frozen=True)
class Meaning:
    """`rule` is Python that raises unless `actual` is right, given `call` and `expected`."""

    expected: Any
    rule: str
    compare: Compare

    @property
    def needs_hook(self) -> bool:
        return self.rule not in (EQUAL, IDENTICAL)


def stated_meaning(recorded: RecordedCall) -> Meaning | None:
    """The meaning, where the test itself says what is expected."""
    claim = "\n".join(recorded.claims)
    if recorded.raises:
        return Meaning(None, EQUAL, Compare())
    if claim in _TRUTH:
        return Meaning(_TRUTH[claim], SAME_TRUTH, Compare())
    if found := _EQUALITY.fullmatch(claim):
        value, _ = recorded.known[int(found[2] or found[3])]
        if value is None or "==" in found.groups():
            return Meaning(value, EQUAL, Compare())
        if type(value) is bool:
            return Meaning(value, IDENTICAL, Compare(strict_types=True))
    return None


def only_iterates(recorded: RecordedCall) -> bool:
    """Is the result only ever iterated over? Then an iterator is as good as a list."""
    nodes = list(ast.walk(parse("\n".join(recorded.claims))))
    iterated: list[ast.expr] = []
    for node in nodes:
        match node:
            case ast.Call(ast.Name(name) | ast.Attribute(_, name), [items]):
                iterated += [items] if name in _ITERATING else []
            case ast.For(iter=items) | ast.comprehension(iter=items):
                iterated.append(items)
    uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == "actual"]
    return bool(uses) and all(use in iterated for use in uses)


def meaning_given(recorded: RecordedCall, canonical: object) -> Meaning:
    """The meaning of any other claim, given what the canonical solution returns.

    Known values are written as `expected` or as arguments where they are the same. That changes
    nothing for this call, and lets calls share a rule, which may then judge new inputs too.
    """
    claim = "\n".join(recorded.claims)
    expected = canonical
    near = _NEARNESS.search(claim)
    if near and len(recorded.claims) == 1 and re.match(r"assert [\w.]*(abs|isclose)\(", claim):
        # The test allows a margin around a target, so the target is shown as the expected value.
        target, _ = recorded.known[int(near[1] or near[2])]
        expected = target if ">" not in claim and "==" not in claim else canonical
    names = {"expected": expected}
    for name, convert in _CONVERSIONS.items():
        if re.search(rf"\b{name}\(actual\)", claim):
            with suppress(TypeError):
                names[f"{name}(expected)"] = convert(expected)
    arguments = {f"call.args[{index}]": each for index, each in enumerate(recorded.call.args)}

    taken: set[str] = set()

    def written(index: int) -> str:
        value, from_variable = recorded.known[index]
        for text, each in (names | arguments if from_variable else names).items():
            if text not in taken and _same(each, value):
                # Two lists that are equal must not become one list, which the rule might change.
                taken.update([text] if isinstance(value, list | dict | set) else [])
                return text
        return show(value)

    rule = ast.unparse(_Substitution(written).visit(parse(claim))) or "pass"
    return Meaning(expected, rule, Compare(any_sequence=only_iterates(recorded)))


def _same(left: object, right: object) -> bool:
    """Could no code tell them apart? Equality overlooks a dict's order and the sign of zero."""
    return equal(left, right, _EXACTLY) and show(left) == show(right)


class _Substitution(ast.NodeTransformer):
    def __init__(self, written: Callable[[int], str]) -> None:
        self._written = written

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if not (known := re.fullmatch(_KNOWN, node.id)):
            return node
        [statement] = parse(self._written(int(known[1]))).body
        assert isinstance(statement, ast.Expr)
        return statement.value
