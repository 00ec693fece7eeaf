"""Decides which expressions depend only on the test, and computes those."""

import ast
import builtins
import os
import pkgutil
from enum import IntEnum
from functools import lru_cache
from types import CodeType
from typing import IO, Any

from harness.python.names import reads

from .model import UNKNOWN, CannotDivideError, DivisionJob, NameBinding, Scope
from .syntax import (
    DEFINITIONS,
    STANDARD,
    is_assertion,
    is_lookup,
    is_written_out,
    load,
    local_names,
    outer_names,
)

# These give the same result here as they would in a check. `random` is seeded.
_PURE_MODULES = frozenset(
    {"bisect", "cmath", "collections", "copy", "csv", "datetime", "decimal", "errno", "fractions"}
    | {"functools", "heapq", "itertools", "json", "math", "numpy", "operator", "pathlib", "random"}
    | {"re", "statistics", "string", "textwrap", "typing"}
)
_PURE_NAMES = frozenset(
    {"sys.version_info", "sys.platform", "sys.maxsize", "sys.float_info", "pytest.approx"}
    | {"os.name", "os.sep", "os.linesep", "os.strerror", "os.path.join", "os.path.dirname"}
    | {"os.path.basename", "os.path.abspath"}
)
_IMPURE_STARTS = ("numpy.random", "numpy.load", "numpy.save")
_IMPURE_BUILTINS = frozenset(
    ["print", "input", "eval", "exec", "id", "globals", "locals", "__import__", "exit"]
)
# Methods of paths and dates that look at the world or change it.
IMPURE_METHODS = frozenset(
    {"now", "today", "utcnow", "cwd", "home", "exists", "is_file", "is_dir", "iterdir", "glob"}
    | {"rglob", "stat", "open", "mkdir", "rmdir", "touch", "unlink", "rename", "chmod"}
    | {"symlink_to", "write_text", "write_bytes"}
)


class Certainty(IntEnum):
    KNOWN = 0
    # Known, unless the code under test has changed a list or dict that it was given.
    LENT = 1
    UNKNOWN = 2


class Knowledge:
    def __init__(self, job: DivisionJob) -> None:
        self.job = job
        self.module = job.module
        self._defined = set(job.defined)
        self._own_modules = {job.module.partition(".")[0], *job.other_modules}
        # The solution's names that the test sees without an import.
        self._seen_without_import = self._defined if job.shares_names else set()
        # Each object that a step has been given, by its id, with the variable that holds it there.
        self.lent: dict[int, tuple[object, str]] = {}
        # The names that the test would find among the solution's, if that had them.
        self.open_to_solution: set[str] = set()
        self._imports_all = False

    def binding(self, name: str, scope: Scope) -> NameBinding:
        if found := scope.find(name):
            return found
        if name in self._seen_without_import:
            return self.imported(name, f"{self.module}.{name}", "")
        if self._imports_all:
            self.open_to_solution.add(name)
        bare = name.removeprefix(STANDARD)
        if hasattr(builtins, bare):
            return NameBinding(code=load(bare), dotted=f"builtins.{bare}")
        if bare != name or name in _PURE_MODULES - {"numpy"}:
            return NameBinding(code=load(bare), dotted=bare, statement=f"import {bare}")
        return NameBinding(code=load(name), dotted=f"{self.module}.{name}")

    def imported(self, name: str, dotted: str, statement: str) -> NameBinding:
        """Steps see the solution's names without an import, unless a built-in has the name."""
        module, _, own = dotted.rpartition(".")
        if module == self.module and hasattr(builtins, own):
            code = ast.parse(dotted, mode="eval").body
            return NameBinding(code=code, dotted=dotted, statement=f"import {module}")
        if module == self.module and name == own and own not in self.job.submodules:
            statement = ""
        return NameBinding(code=load(name), dotted=dotted, statement=statement)

    def import_all(self, module: str, scope: Scope) -> None:
        if module == self.module:
            self._seen_without_import = self._defined
            self._imports_all = True
        elif self.is_own(module):
            raise CannotDivideError(f"it imports `*` from {module}")
        else:
            names: dict[str, Any] = {}
            exec(f"from {module} import *", names)
            for name in names.keys() - {"__builtins__"}:
                statement = f"from {module} import {name}"
                scope.names[name] = self.imported(name, f"{module}.{name}", statement)

    def dotted(self, node: ast.AST, scope: Scope) -> str:
        """The full name of something imported, such as `pytest.raises`, or ""."""
        match node:
            case ast.Name(name):
                return self.binding(name, scope).dotted
            case ast.Attribute(value, attribute):
                outer = self.dotted(value, scope)
                return f"{outer}.{attribute}" if outer else ""
        return ""

    def is_own(self, dotted: str) -> bool:
        return dotted.partition(".")[0] in self._own_modules

    def certainty(
        self, node: ast.AST, scope: Scope, hidden: frozenset[Any] = frozenset()
    ) -> Certainty:
        """`hidden` holds the names of inner scopes, and the functions that are being looked at."""
        is_inner_name = isinstance(node, ast.Name) and node.id in hidden
        if isinstance(node, ast.Constant) or is_inner_name or is_written_out(node):
            return Certainty.KNOWN
        if is_assertion(node) or isinstance(node, ast.NamedExpr | ast.Await | ast.ClassDef):
            return Certainty.UNKNOWN
        if isinstance(node, ast.Attribute) and node.attr in IMPURE_METHODS:
            return Certainty.UNKNOWN
        if isinstance(node, ast.Import | ast.ImportFrom):
            if isinstance(node, ast.ImportFrom):
                is_pure = self.is_pure(node.module or "")
            else:
                is_pure = all(self.is_pure(each.name) for each in node.names)
            return Certainty.KNOWN if is_pure else Certainty.UNKNOWN
        if isinstance(node, DEFINITIONS) and outer_names(node):
            return Certainty.UNKNOWN
        is_visible = is_lookup(node) and hidden.isdisjoint(reads(node))
        if is_visible and (dotted := self.dotted(node, scope)):
            is_impure = isinstance(getattr(node, "ctx", None), ast.Store)
            return Certainty.KNOWN if self.is_pure(dotted) and not is_impure else Certainty.UNKNOWN
        if isinstance(node, ast.Name):
            return self._certainty_of_name(node.id, scope, hidden)
        worst = Certainty.KNOWN
        inner = hidden | local_names(node)
        for child in ast.iter_child_nodes(node):
            worst = max(worst, self.certainty(child, scope, inner))
            if worst is Certainty.UNKNOWN:
                return worst
        if is_visible and self.lent and id(self.value(node, scope)) in self.lent:  # type: ignore[arg-type]
            return Certainty.LENT
        return worst

    def _certainty_of_name(self, name: str, scope: Scope, hidden: frozenset[Any]) -> Certainty:
        binding = self.binding(name, scope)
        if function := definition_of(binding):
            if function[0] in hidden:
                return Certainty.KNOWN
            entered = frozenset(each for each in hidden if not isinstance(each, str))
            return self.certainty(*function, entered | {function[0]})
        if binding.value is UNKNOWN:
            return Certainty.UNKNOWN
        return Certainty.LENT if id(binding.value) in self.lent else Certainty.KNOWN

    def is_pure(self, dotted: str) -> bool:
        parts = dotted.split(".")
        if parts[0] == "builtins":
            return parts[1] not in _IMPURE_BUILTINS
        starts = {".".join(parts[:count]) for count in (2, 3)}
        is_listed = parts[0] in _PURE_MODULES or not _PURE_NAMES.isdisjoint(starts)
        return is_listed and not self.is_own(dotted) and not dotted.startswith(_IMPURE_STARTS)

    def known(self, node: ast.expr, scope: Scope, worst: Certainty = Certainty.LENT) -> Any:
        """The value of an expression, or UNKNOWN."""
        return self.value(node, scope) if self.certainty(node, scope) <= worst else UNKNOWN

    def value(self, node: ast.expr, scope: Scope) -> Any:
        """An expression that raises is left to a step, where the test may be expecting that."""
        if isinstance(node, ast.Constant):
            return node.value
        try:
            names = {} if is_written_out(node) else self._namespace(node, scope, {})
            return eval(_compiled(node), names)
        except Exception:
            return UNKNOWN

    def execute(self, node: ast.stmt, scope: Scope) -> dict[str, Any] | None:
        """Run a known statement, and return its names. None if it raised."""
        try:
            return self._execute(node, self._namespace(node, scope, {}))
        except Exception:
            return None

    def _execute(self, node: ast.stmt, names: dict[str, Any]) -> dict[str, Any]:
        exec(compile(ast.fix_missing_locations(ast.Module([node], [])), "<test>", "exec"), names)
        return names

    def _namespace(self, node: ast.AST, scope: Scope, made: dict[Any, Any]) -> dict[str, Any]:
        """`made` holds the functions that are made already, as they may call each other."""
        names = {}
        for name in reads(node):
            binding = self.binding(name, scope)
            if function := definition_of(binding):
                if (tree := function[0]) not in made:
                    made[tree] = lambda *args, tree=tree, **kwargs: made[tree](*args, **kwargs)
                    inner = self._namespace(*function, made)
                    made[tree] = self._execute(tree, inner)[tree.name]
                names[name] = made[tree]
            elif binding.dotted == "builtins.open":
                names[name] = self._open
            elif binding.dotted and not self.is_own(binding.dotted):
                names[name] = pkgutil.resolve_name(binding.dotted)
            elif binding.value is not UNKNOWN:
                names[name] = binding.value
        return names

    def _open(self, file: str, mode: str = "r", **options: Any) -> IO[Any]:
        if set(mode) - set("rbt") or os.path.relpath(file) not in self.job.data_files:
            raise OSError("only a step can open this")
        return open(file, mode, **options)


@lru_cache(4096)
def _compiled(node: ast.expr) -> CodeType:
    """The file's own statements are computed again for each test."""
    return compile(ast.fix_missing_locations(ast.Expression(node)), "<test>", "eval")


def definition_of(binding: NameBinding) -> tuple[Any, Scope] | None:
    """The tree of a function or class of the test, and the scope in which it was defined."""
    is_definition = binding.origin and isinstance(binding.origin[0], DEFINITIONS)
    return binding.origin if is_definition else None
