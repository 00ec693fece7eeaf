"""Small questions about syntax trees, and templates to make them."""

import ast
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from harness.python.names import binds, in_one_scope, name_bound_by, own_names

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
SCOPES = (*DEFINITIONS, ast.Lambda, *COMPREHENSIONS)
# What stands inside these may run later, many times or never.
DEFERRING = (*SCOPES, ast.For, ast.While, ast.If, ast.Try, ast.With, ast.Match)
# In a template, `std_len` and `std_re` mean the built-in and the module, whatever the test binds.
STANDARD = "std_"
_LONGEST_BRIEF = 60


def rebuilt(node: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of the node in which each child is replaced by `change(child)`."""

    def each(child: Any) -> Any:
        if isinstance(child, list):
            return list(map(each, child))
        return change(child) if isinstance(child, ast.AST) else child

    fields = {name: each(child) for name, child in ast.iter_fields(node)}
    return ast.copy_location(type(node)(**fields), node)


def replaced(node: Any, parts: dict[str, Any]) -> Any:
    if isinstance(node, ast.Name) and node.id in parts:
        return parts[node.id]
    return rebuilt(node, lambda child: replaced(child, parts))


def statements(template: str, **parts: ast.AST) -> list[ast.stmt]:
    return [replaced(each, parts) for each in ast.parse(template).body]


def expression(template: str, **parts: ast.AST) -> ast.expr:
    return replaced(ast.parse(template, mode="eval").body, parts)  # type: ignore[no-any-return]


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def assignment(name: str, value: ast.expr) -> ast.Assign:
    return ast.Assign([ast.Name(name, ast.Store())], value, lineno=1)


def source_of(code: list[ast.stmt]) -> str:
    return ast.unparse(ast.fix_missing_locations(ast.Module(code, [])))


def assigns(*nodes: ast.AST) -> set[str]:
    """The names that the code binds or deletes."""
    names = set()
    for each in in_one_scope(*nodes):
        if not isinstance(each, ast.Name):
            names.add(name_bound_by(each))
        elif not isinstance(each.ctx, ast.Load):
            names.add(each.id)
    return names - {""}


@cache
def outer_names(function: ast.AST) -> frozenset[str]:
    """The names of outer scopes that it assigns to. `self.x` is one name here."""
    parts = list(ast.iter_child_nodes(function))
    names = {name for name in assigns(*parts) if name.startswith("self.")}
    for node in in_one_scope(*parts):
        if isinstance(node, ast.Global | ast.Nonlocal):
            names.update(node.names)
    return frozenset(names)


@cache
def local_names(node: ast.AST) -> frozenset[str]:
    """Those of a function, a class or a comprehension."""
    if isinstance(node, ast.ClassDef):
        return frozenset(binds(*node.body))
    names = own_names(node)
    return frozenset(names - outer_names(node)) if names else frozenset()


def is_lookup(node: ast.AST) -> bool:
    """Is this a name, or a part of one such as `rows[i].text`? Computing it has no effect."""
    if isinstance(node, ast.Subscript | ast.Attribute):
        return is_lookup(node.value) and not has(node, ast.Call)
    return isinstance(node, ast.Name)


# Each test of a table asks the same about the whole table.
@lru_cache(4096)
def has(node: ast.AST, *kinds: type) -> bool:
    return any(isinstance(each, kinds) for each in ast.walk(node))


def is_written_out(node: ast.AST) -> bool:
    """Is this a table of nothing but constants? It may be long, and needs no closer look."""
    is_display = isinstance(node, ast.List | ast.Tuple | ast.Set | ast.Dict)
    return is_display and not has(node, ast.Name, ast.Attribute, ast.Await)


def called_name(node: ast.AST) -> str:
    """The last part of the name of what a call calls."""
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(_, name)):
            return name.rpartition(".")[2]
    return ""


def is_assertion(node: ast.AST) -> bool:
    match node:
        case ast.Assert():
            return True
        case ast.Raise(ast.Name("AssertionError") | ast.Call(ast.Name("AssertionError"))):
            return True
    name = called_name(node)
    return name.startswith("assert") or name in ("fail", "raises", "warns")


def parts_of(call: ast.Call) -> list[ast.expr]:
    """All that a call is given."""
    values = [*call.args, *(each.value for each in call.keywords)]
    return [each.value if isinstance(each, ast.Starred) else each for each in values]


def brief(node: ast.AST) -> str:
    """The start of the code, for a message."""
    text = " ".join(ast.unparse(ast.fix_missing_locations(node)).split())
    return text if len(text) <= _LONGEST_BRIEF else f"{text[:_LONGEST_BRIEF]}..."


def arguments(call: ast.Call, *names: str) -> dict[str, ast.expr]:
    """A call's arguments by name. `names` are those of its first parameters."""
    named = {each.arg: each.value for each in call.keywords if each.arg}
    return dict(zip(names, call.args, strict=False)) | named
