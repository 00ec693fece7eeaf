"""What a case asks of a student's main file, read from the text of its checks."""

import ast
import builtins
from collections.abc import Iterator
from typing import NamedTuple

from harness.grading.classroom.imports import imports_of
from harness.model.case import Case
from harness.model.steps import Call, Code
from harness.support.syntax import name_bound_by, tree_of


class Target(NamedTuple):
    case: Case
    # The functions, classes and variables that the checks use. A program has none.
    names: tuple[str, ...]
    # The modules that the checks import themselves.
    imports: frozenset[str]
    # The files that the code has to write or remove.
    outputs: frozenset[str]

    @classmethod
    def of(cls, case: Case) -> "Target":
        names: set[str] = set()
        imports, outputs = imports_of(case.prelude), set[str]()
        called: dict[tuple[str, ...], set[str]] = {}
        for check in case.checks:
            outputs |= {each.file for step in check.steps for each in step.expectations}
            actions = [step.action for step in check.steps]
            sources = [each.source for each in actions if isinstance(each, Code)]
            if not check.is_program:
                functions = called.setdefault((*case.setups(check), *sources), set())
                functions |= {each.function for each in actions if isinstance(each, Call)}
        if not case.checks:
            names.add(case.function)
        for texts, functions in called.items():
            nodes = [node for text in texts if (tree := tree_of(text)) for node in ast.walk(tree)]
            used = {node.id for node in nodes if isinstance(node, ast.Name)} - vars(builtins).keys()
            names |= (used | functions) - set(map(name_bound_by, nodes))
            names.update(_taken_from(case.module, nodes))
            imports.update(*map(imports_of, texts))
        return cls(case, tuple(sorted(names)), frozenset(imports), frozenset(outputs - {""}))

    @property
    def module(self) -> str:
        """The module's name, if the case gives one."""
        return "" if self.case.module == Case.module else self.case.module

    def is_like(self, other: "Target") -> bool:
        """Could an answer to one of the two be taken for an answer to the other?"""
        return self.names == other.names


def _taken_from(module: str, nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        match node:
            case ast.ImportFrom(name, aliases, 0) if name == module:
                yield from (each.name for each in aliases if each.name != "*")
            case ast.Attribute(ast.Name(name), attribute) if name == module:
                yield attribute
