"""Finds the tests of a module, as unittest and pytest do."""

import ast
from dataclasses import dataclass, field
from typing import Any

from .modules import as_function
from .syntax import FUNCTIONS, assignment, load, replaced, stored_names


@dataclass
class Test:
    name: str
    function: Any
    class_name: str = ""
    is_unittest: bool = False
    # The decorators of its classes, and statements that bind their members as `self.x`.
    decorators: list[ast.expr] = field(default_factory=list)
    members: list[ast.stmt] = field(default_factory=list)
    # Why it cannot be followed, if it cannot.
    obstacle: str = ""

    @property
    def id(self) -> str:
        return f"{self.class_name}.{self.name}".lstrip(".")


def find_tests(body: list[ast.stmt]) -> list[Test]:
    tests: dict[str, list[Test]] = {}
    classes: dict[str, ast.ClassDef] = {}
    for node in body:
        if isinstance(node, FUNCTIONS) and is_test(node):
            tests[node.name] = [Test(node.name, node)]
        elif isinstance(node, ast.ClassDef):
            classes[node.name] = node
            tests[node.name] = _of_class(node, classes)
        elif isinstance(node, ast.If | ast.Try | ast.With | ast.For):
            inner = [each for each in ast.iter_child_nodes(node) if isinstance(each, ast.stmt)]
            for each in find_tests(inner):
                each.obstacle = "it is defined inside another statement"
                tests[each.id] = [each]
    return [test for each in tests.values() for test in each]


def is_test(node: Any) -> bool:
    is_fixture = any("fixture" in ast.unparse(e).partition("(")[0] for e in node.decorator_list)
    return node.name.startswith("test") and not is_fixture


def _lineage(node: ast.ClassDef, classes: dict[str, ast.ClassDef]) -> list[ast.ClassDef]:
    """The class's bases that the tests define, and then the class."""
    bases = (classes.get(getattr(each, "id", "")) for each in reversed(node.bases))
    lines = (_lineage(base, classes) for base in bases if base and base is not node)
    return list(dict.fromkeys([*(each for line in lines for each in line), node]))


def _of_class(node: ast.ClassDef, classes: dict[str, ast.ClassDef]) -> list[Test]:
    lineage = _lineage(node, classes)
    bases = [ast.unparse(base) for each in lineage for base in each.bases]
    foreign = [each.rpartition(".")[2] for each in bases if each not in (*classes, "object")]
    is_unittest = any(each.endswith("TestCase") for each in foreign)
    if not (is_unittest or node.name.startswith("Test")):
        return []
    members: list[ast.stmt] = []
    methods: dict[str, Any] = {}
    bound: set[str] = set()
    for each in lineage:
        own = {name: f"self.{name}" for name in bound}
        members += [assignment(f"super.{each.name}.{n}", load(f"self.{n}")) for n in methods]
        for member in each.body:
            if isinstance(member, FUNCTIONS):
                methods[member.name] = function = as_function(member, each.name)
                members.append(named := ast.copy_location(type(function)(**vars(function)), member))
                named.name = f"self.{member.name}"
            elif isinstance(member, ast.Assign | ast.AnnAssign) and member.value:
                value = replaced(member.value, {name: load(new) for name, new in own.items()})
                members += [assignment(f"self.{name}", value) for name in stored_names(member)]
            elif isinstance(member, ast.ClassDef):
                members += [member, assignment(f"self.{member.name}", load(member.name))]
            bound |= stored_names(member)
            own = {name: f"self.{name}" for name in bound}
    # Each test runs these bindings, so those of the tests that nothing names are left out.
    used = {e.id for each in members for e in ast.walk(each) if isinstance(e, ast.Name)}
    idle = {f"self.{name}" for name, function in methods.items() if is_test(function)} - used
    members = [each for each in members if getattr(each, "name", "") not in idle]
    decorators = [decorator for each in lineage for decorator in each.decorator_list]
    obstacle = next((f"its class extends {e}" for e in foreign if e != "TestCase"), "")
    tests = [
        Test(name, function, node.name, is_unittest, decorators, members, obstacle)
        for name, function in methods.items()
        if is_test(function)
    ]
    inner = [each for each in node.body if isinstance(each, ast.ClassDef)]
    for test in find_tests(list(inner)) if not is_unittest else ():
        test.class_name, test.obstacle = f"{node.name}.{test.class_name}", "its class is nested"
        tests.append(test)
    return tests
