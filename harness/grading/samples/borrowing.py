"""What a chat reply's final block needs from the blocks before it."""

import ast
import builtins
from collections.abc import Iterable, Iterator

from harness.grading.bindings import module_level
from harness.support.syntax import name_bound_by, tree_of


def needed_definitions(code: str, earlier: Iterable[str], preamble: str) -> str:
    """The earlier imports, functions and classes that the code uses and nothing else defines.

    Of several with one name, the last counts. They come in the reply's order.
    """
    definitions = [definition for block in earlier for definition in _definitions(block)]
    if not (definitions and (tree := tree_of(code))):
        return ""
    places: dict[str, list[int]] = {}
    for place, (name, node) in enumerate(definitions):
        # `import os.path` does not replace `import os`, and several `import *` add up.
        if not (name == "*" or isinstance(node, ast.Import)):
            places.pop(name, None)
        places.setdefault(name, []).append(place)
    given = tree_of(preamble)
    settled = set(map(name_bound_by, module_level(*tree.body, *(given.body if given else ()))))
    settled.discard("*")
    wanted = [name for node in tree.body for name in _free(node)]
    taken: set[int] = set()
    while wanted:
        if (name := wanted.pop()) in settled:
            continue
        settled.add(name)
        if name not in places and not hasattr(builtins, name):
            wanted.append("*")
        for place in places.get(name, ()):
            taken.add(place)
            wanted += _free(definitions[place][1])
    try:
        return "".join(ast.unparse(definitions[place][1]) + "\n" for place in sorted(taken))
    except (RecursionError, ValueError):
        return ""


def _definitions(block: str) -> Iterator[tuple[str, ast.stmt]]:
    tree = tree_of(block)
    for node in tree.body if tree else ():
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                yield name, node
            case ast.Import(aliases):
                yield from ((name_bound_by(each), ast.Import([each])) for each in aliases)
            case ast.ImportFrom(module, aliases, 0) if module != "__future__":
                yield from ((name_bound_by(e), ast.ImportFrom(module, [e], 0)) for e in aliases)


def _free(statement: ast.stmt) -> set[str]:
    """The names that a statement reads and does not bind. A method does not hide a global name."""
    if isinstance(statement, ast.ClassDef):
        parts = ast.iter_child_nodes(statement)
        return {name for part in parts for name in _unbound(part)}
    return _unbound(statement)


def _unbound(part: ast.AST) -> set[str]:
    nodes = list(ast.walk(part))
    read = {node.id for node in nodes if isinstance(node, ast.Name)}
    return read - set(map(name_bound_by, nodes[1:]))
