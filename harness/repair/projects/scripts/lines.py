"""Finds out which of some watched lines run.

As a watched file is imported, each watched statement gets a probe in front of it, which notes its
first run in a file. All other code runs at full speed, as no tracer is set. Python calls `watch` as
it starts, so the processes that tests start are counted too.
"""

from __future__ import annotations

import ast
import builtins
import importlib
import os
import sys
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from os import O_APPEND, O_CREAT, O_WRONLY, close, write
from os import open as open_descriptor
from types import CodeType
from typing import Any

from . import place

_PROBE = "_harness_line_ran"
_LOG_VARIABLE = "HARNESS_LINES_RUN"
# In the log, this line number means that the file was given its probes.
_LOADED = 0
_NEVER_EXPECTED = ("pragma: no cover", "TYPE_CHECKING", '"__main__"', "'__main__'")
_PATHS = sorted(place.WATCHED_LINES)


class _Probes(dict):  # type: ignore[type-arg]
    """A probe looks up its key here. After the first time, that runs no Python code."""

    def __init__(self, log: str) -> None:
        self._log = log

    def __missing__(self, key: str) -> None:
        self[key] = None
        try:
            descriptor = open_descriptor(self._log, O_WRONLY | O_APPEND | O_CREAT)
            write(descriptor, f"{key}\n".encode())
            close(descriptor)
        except OSError:
            # The test may have used up its descriptors on purpose.
            del self[key]


def watch() -> None:
    log = os.path.join(os.environ.get("TMPDIR", "/tmp"), ".lines-run")
    probes = _Probes(os.environ.setdefault(_LOG_VARIABLE, log))
    setattr(builtins, _PROBE, probes)
    numbers = {os.path.join(place.TOP, path): number for number, path in enumerate(_PATHS)}
    usual_get_code = SourceFileLoader.get_code

    def get_code(loader: Any, name: str) -> CodeType | None:
        if loader.path not in numbers:
            return usual_get_code(loader, name)
        number = numbers[loader.path]
        tree = _with_probes(loader.get_data(loader.path), loader.path, number)
        # To look the key up writes it to the log.
        probes[f"{number} {_LOADED}"]
        code: CodeType = loader.source_to_code(tree, loader.path)
        return code

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]
    _import_other_sitecustomize()


def unrun() -> dict[str, list[int]]:
    """The first line of each watched statement that has not run."""
    try:
        with open(os.environ[_LOG_VARIABLE], encoding="ascii") as log:
            ran = set(log.read().splitlines())
    except (KeyError, OSError):
        ran = set()
    imported = {
        getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())
    }
    found = {}
    for number, path in enumerate(_PATHS):
        absolute = os.path.join(place.TOP, path)
        # Another loader, such as pytest's for a plugin, has read it. Then nothing is known.
        if absolute in imported and f"{number} {_LOADED}" not in ran:
            continue
        try:
            with open(absolute, "rb") as file:
                source = file.read()
            statements = list(_watched_statements(ast.parse(source), source, path))
        except (OSError, SyntaxError, ValueError):
            continue
        lines = {statement.lineno for _, statement in statements}
        found[path] = sorted(line for line in lines if f"{number} {line}" not in ran)
    return found


def _import_other_sitecustomize() -> None:
    """Ours has hidden the one that the environment may have."""
    ours = sys.modules.pop("sitecustomize")
    folder = os.path.dirname(os.path.dirname(__file__))
    path = list(sys.path)
    sys.path[:] = [entry for entry in path if entry != folder]
    try:
        importlib.import_module("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = ours
    finally:
        sys.path.insert(path.index(folder), folder)


def _with_probes(source: bytes, file: str, number: int) -> ast.Module:
    tree = ast.parse(source, file)
    for block, statement in list(_watched_statements(tree, source, _PATHS[number])):
        probe = ast.parse(f"{_PROBE}['{number} {statement.lineno}']").body[0]
        for node in ast.walk(probe):
            ast.copy_location(node, statement)
        block.insert(block.index(statement), probe)
    return tree


def _watched_statements(
    tree: ast.Module, source: bytes, path: str
) -> Iterator[tuple[list[ast.stmt], ast.stmt]]:
    """Each statement that has a watched line of its own, with the block that it is in."""
    watched = set(place.WATCHED_LINES[path])
    text = source.splitlines()
    pending: list[ast.AST] = [tree]
    while pending:
        node = pending.pop()
        for block in _blocks_of(node):
            for statement in block:
                first_line = text[statement.lineno - 1].decode(errors="replace")
                if _does_nothing(statement) or any(mark in first_line for mark in _NEVER_EXPECTED):
                    continue
                pending.append(statement)
                if not watched.isdisjoint(_own_lines(statement)):
                    yield block, statement


def _blocks_of(node: ast.AST) -> Iterator[list[ast.stmt]]:
    for name in ("body", "orelse", "finalbody"):
        if block := getattr(node, name, None):
            yield block
    for clause in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
        yield clause.body


def _own_lines(statement: ast.stmt) -> range:
    """Its lines, as far as the first statement inside it."""
    first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
    inner = [block[0].lineno for block in _blocks_of(statement)]
    if inner:
        return range(first, max(min(inner), statement.lineno + 1))
    return range(first, (statement.end_lineno or statement.lineno) + 1)


def _does_nothing(statement: ast.stmt) -> bool:
    """Nothing may stand in front of a docstring or an import from `__future__`."""
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Constant)
    if isinstance(statement, ast.ImportFrom):
        return statement.module == "__future__"
    return isinstance(statement, (ast.Global, ast.Nonlocal))
