"""Finds the variables that keep their contents from one call of a function to the next."""

import ast
import re
from collections.abc import Iterator

from harness.python.syntax import tree_of

_CHANGING_METHODS = frozenset(
    [
        "add",
        "append",
        "clear",
        "discard",
        "extend",
        "insert",
        "pop",
        "remove",
        "setdefault",
        "update",
    ]
)
_Function = ast.FunctionDef | ast.AsyncFunctionDef
_MAY_HAVE_DEFAULTS = re.compile(r"""def\s(?!\s*\w+\([^()=#'"]*\))""")
_TOP_LEVEL_TARGETS = re.compile(r"^\S.*=", re.MULTILINE)
# What may lead from a name to an attribute or a subscript.
_ACCESS = re.compile(r"[\s)\\]*+[.\[#]")
_MOST_NAMES_SEARCHED = 50


def lasting_names(text: str) -> tuple[str, ...]:
    """The global variables and default arguments that a function changes."""
    tree = tree_of(text) if _may_keep_state(text) else None
    if not tree:
        return ()
    top_level: set[str] = set()
    for statement in tree.body:
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            top_level |= _assigned(statement)
    functions = (node for node in ast.walk(tree) if isinstance(node, _Function))
    return tuple(dict.fromkeys(name for each in functions for name in _changed(each, top_level)))


def _may_keep_state(text: str) -> bool:
    """Parsing is expensive, and the text alone shows that most sources need none."""
    if "global" in text or _MAY_HAVE_DEFAULTS.search(text):
        return True
    names = set(re.findall(r"\w+", " ".join(_TOP_LEVEL_TARGETS.findall(text))))
    if len(names) > _MOST_NAMES_SEARCHED:
        return True
    return any(_ACCESS.match(rest) for name in names for rest in text.split(name)[1:])


def _changed(function: _Function, top_level: set[str]) -> Iterator[str]:
    nodes = list(ast.walk(function))
    assigned = _assigned(function)
    declared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
    yield from sorted(declared & assigned)
    parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
    with_defaults = _with_mutable_defaults(function.args)
    for name in map(_changed_name, nodes):
        is_global = name in top_level and name not in parameters
        if (is_global or name in with_defaults) and name not in assigned:
            yield name


def _with_mutable_defaults(arguments: ast.arguments) -> set[str]:
    pairs = zip(reversed(arguments.args), reversed(arguments.defaults), strict=False)
    return {each.arg for each, default in pairs if isinstance(default, ast.List | ast.Dict)}


def _assigned(tree: ast.AST) -> set[str]:
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return {node.id for node in names if isinstance(node.ctx, ast.Store)}


def _changed_name(node: ast.AST) -> str:
    match node:
        case ast.Attribute(ast.Name(name), method) if method in _CHANGING_METHODS:
            return name
        case ast.Subscript(ast.Name(name), _, ast.Store()):
            return name
    return ""
