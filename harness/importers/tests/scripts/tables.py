"""The tables from which tests take their rows.

A test with parameters needs just its own row. To compute the whole table for each test would take
quadratic time.
"""

import ast
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from harness.python.names import mentions, name_bound_by, reads

from .model import NameBinding, Scope
from .syntax import DEFINITIONS, arguments, assigns, called_name, has, load

# An expression for each row of a table, and the scope in which it stands.
Rows = Sequence[tuple[ast.expr, Scope]]


class KnownRows(Rows):
    """The rows of a table whose value is known. Each is made when it is asked for."""

    def __init__(self, values: list[object], scope: Scope) -> None:
        self._values = values
        self._scope = scope

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, index: Any) -> Any:
        home = Scope(self._scope)
        home.names["row"] = NameBinding(self._values[index])
        return load("row"), home


def parameter_tables(body: list[ast.stmt]) -> dict[str, ast.Assign | ast.AnnAssign]:
    """The tables that a file names only to give tests their parameters, each with its statement."""
    nodes = [node for statement in body for node in ast.walk(statement)]
    as_parameters = {each for node in nodes for each in _used_as_parameters(node)}
    other_uses = Counter(
        node.id for node in nodes if isinstance(node, ast.Name) and node not in as_parameters
    )
    variables = _variables_of(body, nodes)
    tables: dict[str, ast.Assign | ast.AnnAssign] = {}
    for statement in body:
        match statement:
            case ast.Assign([ast.Name(name)], rows) | ast.AnnAssign(ast.Name(name), _, rows):
                # Its one other use is this assignment.
                if other_uses[name] == 1 and rows and _has_separate_rows(rows, variables):
                    tables[name] = statement
    named = {each.id for each in as_parameters if isinstance(each, ast.Name)}
    return {name: statement for name, statement in tables.items() if name in named}


def _variables_of(body: list[ast.stmt], nodes: list[ast.AST]) -> set[str]:
    """The file's names that may give something else at another time."""
    times_bound = Counter(name_bound_by(each) for each in nodes if not isinstance(each, ast.alias))
    # The file and its helpers may all import the same.
    times_bound.update({name_bound_by(each) for each in nodes if isinstance(each, ast.alias)})
    variables = set()
    for statement in body:
        for name in assigns(statement):
            if times_bound[name] > 1 or not _binds_a_constant(statement):
                variables.add(name)
    return variables


def _binds_a_constant(statement: ast.stmt) -> bool:
    match statement:
        case ast.Import() | ast.ImportFrom():
            return "random" not in ast.unparse(statement)
        case ast.Assign(value=ast.Constant()) | ast.AnnAssign(value=ast.Constant()):
            return True
    # A row that uses a class of the tests is computed alone in any case.
    return isinstance(statement, ast.ClassDef)


def _used_as_parameters(node: ast.AST) -> Iterator[ast.AST]:
    """The tables in a definition's decorators, and all that only gives their rows ids."""
    if not isinstance(node, DEFINITIONS):
        return
    for call in node.decorator_list:
        if not isinstance(call, ast.Call) or called_name(call) not in ("parametrize", "fixture"):
            continue
        for name, value in arguments(call, "argnames", "argvalues").items():
            if name in ("argvalues", "params"):
                yield value
            elif name == "ids":
                yield from ast.walk(value)


def _has_separate_rows(table: ast.expr, variables: set[str]) -> bool:
    """Does each row give the same when it is computed alone, and after the file has run?"""
    if not isinstance(table, ast.List | ast.Tuple) or has(table, ast.Starred, ast.NamedExpr):
        return False
    return reads(table).isdisjoint(variables) and "random" not in mentions(table)
