"""Finds the definition of a test that pytest has listed."""

import ast
import copy
from dataclasses import dataclass, field
from typing import Any

from .model import CannotDivideError, Test
from .modules import as_function
from .syntax import FUNCTIONS, assignment, assigns, load, replaced


@dataclass
class Owner:
    """The module or the class that a test stands in."""

    functions: dict[str, Any]
    # The decorators of a class and its bases, and statements that bind their members as `self.x`.
    decorators: list[ast.expr] = field(default_factory=list)
    members: list[ast.stmt] = field(default_factory=list)

    def function_of(self, test: Test) -> ast.FunctionDef:
        function = self.functions.get(test.path[-1])
        if not function or test.is_replaced:
            raise CannotDivideError("it is made while its file runs")
        if not isinstance(function, ast.FunctionDef):
            raise CannotDivideError("it is a coroutine")
        return function


def owner_named(names: list[str], body: list[ast.stmt], test_names: list[str]) -> Owner:
    """`names` are those of the classes around a test."""
    if not names:
        return Owner({each.name: each for each in body if isinstance(each, FUNCTIONS)})
    classes = {each.name: each for each in body if isinstance(each, ast.ClassDef)}
    if len(names) > 1 or names[0] not in classes:
        raise CannotDivideError("its class is defined inside another statement")
    return _of_class(classes[names[0]], classes, test_names)


def _lineage(node: ast.ClassDef, classes: dict[str, ast.ClassDef]) -> list[ast.ClassDef]:
    """The class's bases that the tests define, and then the class."""
    bases = (classes.get(getattr(each, "id", "")) for each in reversed(node.bases))
    lines = (_lineage(base, classes) for base in bases if base and base is not node)
    return list(dict.fromkeys([*(each for line in lines for each in line), node]))


def _of_class(node: ast.ClassDef, classes: dict[str, ast.ClassDef], test_names: list[str]) -> Owner:
    lineage = _lineage(node, classes)
    for base in (ast.unparse(base) for each in lineage for base in each.bases):
        if base not in (*classes, "object") and base.rpartition(".")[2] != "TestCase":
            raise CannotDivideError(f"its class extends {base}")
    members: list[ast.stmt] = []
    methods: dict[str, Any] = {}
    bound: set[str] = set()
    for each in lineage:
        members += [assignment(f"super.{each.name}.{n}", load(f"self.{n}")) for n in methods]
        for member in each.body:
            if isinstance(member, FUNCTIONS):
                methods[member.name] = function = as_function(member, each.name)
                named = copy.copy(function)
                named.name = f"self.{member.name}"
                members.append(named)
            elif isinstance(member, ast.Assign | ast.AnnAssign) and member.value:
                value = replaced(member.value, {name: load(f"self.{name}") for name in bound})
                members += [assignment(f"self.{name}", value) for name in assigns(member)]
            elif isinstance(member, ast.ClassDef):
                members += [member, assignment(f"self.{member.name}", load(member.name))]
            bound |= assigns(member)
    # Each test runs these bindings, so those of the tests that nothing names are left out.
    used = {e.id for each in members for e in ast.walk(each) if isinstance(e, ast.Name)}
    idle = {f"self.{name}" for name in test_names} - used
    members = [each for each in members if getattr(each, "name", "") not in idle]
    if overridden := methods.keys() & {"run", "__call__", "__init__"}:
        raise CannotDivideError(f"its class has its own `{min(overridden)}`")
    return Owner(methods, [one for each in lineage for one in each.decorator_list], members)
