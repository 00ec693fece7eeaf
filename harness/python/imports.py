"""Which modules a source imports, read from its text. Nothing of it runs."""

import ast
from collections.abc import Iterator

from harness.python.syntax import tree_of

# Functions whose first argument may name a module or its file.
_LOADERS = {"import_module", "__import__", "run_module", "run_path", "open"}
_CAN_IMPORT = (ast.Import, ast.ImportFrom, ast.Call)


def imports_of(code: str | bytes, package: str = "") -> set[str]:
    """Dotted names that may be modules, with the packages above them. `a.*` is all of `a`."""
    tree = tree_of(code)
    return imports_in(tree, package) if tree else set()


def imports_in(tree: ast.AST, package: str = "") -> set[str]:
    """As `imports_of`, for source that is parsed already."""
    return set(imports_in_order(tree, package))


def imports_in_order(tree: ast.AST, package: str = "") -> list[str]:
    """Those of the top level come first, as they are written. A name may be repeated."""
    nodes = (node for node in ast.walk(tree) if isinstance(node, _CAN_IMPORT))
    names = (name for node in nodes for name in _named(node, package) if name)
    return [each for name in names for each in _with_packages(name)]


def _with_packages(name: str) -> list[str]:
    """`a`, `a.b` and `a.b.c` for `a.b.c`."""
    parts = name.split(".")
    return [".".join(parts[:count]) for count in range(1, len(parts) + 1)]


def _named(node: ast.AST, package: str) -> Iterator[str]:
    match node:
        case ast.Import(aliases):
            yield from (each.name for each in aliases)
        case ast.ImportFrom(module, aliases, level):
            parts = package.split(".")
            above = parts[: len(parts) + 1 - level] if level else []
            for alias in aliases:
                yield ".".join(filter(None, (*above, module, alias.name)))
        case ast.Call(
            ast.Attribute(_, "run_line_magic"), [ast.Constant("run"), ast.Constant(str(line))]
        ):
            # A notebook's `%run -i helper.py`.
            words = (word.strip("'\"") for word in line.split() if not word.startswith("-"))
            yield _module_at(next(words, ""))
        case ast.Call(ast.Name(name) | ast.Attribute(_, name), [ast.Constant(str(text)), *_]):
            if name in _LOADERS and (name != "open" or text.endswith(".py")):
                text = _module_at(text)
                yield package + text if text.startswith(".") else text


def module_name_of(path: str) -> str:
    """The name under which `a/b.py`, or `a/b/__init__.py`, is imported."""
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _module_at(path: str) -> str:
    return path.removeprefix("./").removesuffix(".py").replace("/", ".")
