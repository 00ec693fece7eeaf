"""What a HumanEval test may read while it is recorded. It runs before the recorder.

The function under test is never called. A marker stands for it, and another for each value that
depends on a result. Code that really runs must reach neither, nor anything that the function
might have changed.
"""

import ast
import dis
import gc
from collections.abc import Iterator
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from harness.importers.humaneval.scripts.humaneval_syntax import free_uses
    from harness.importers.scripts.plain_values import parts_of, unplain_type

Scope = dict[str, Any]
CANDIDATE = object()
TEST_FILE = "<problem>"
# What contract.py calls its hooks and their parameters.
RESERVED = ("accepts", "admits", "inputs", "call", "actual", "expected")


class UnsupportedTestError(Exception):
    """The test cannot be turned into checks. The arguments are the cause and the cure."""


class Derived(NamedTuple):
    """A value that depends on the results of these calls, and its name in their claims."""

    calls: frozenset[int]
    name: str


def mutable_parts(value: object) -> list[object]:
    return [part for part in parts_of(value) if type(part) in (list, dict, set)]


@cache
def global_names(code: CodeType) -> list[str]:
    loads = ("LOAD_GLOBAL", "LOAD_NAME")
    names = [each.argval for each in dis.get_instructions(code) if each.opname in loads]
    for constant in code.co_consts:
        names += global_names(constant) if isinstance(constant, CodeType) else []
    return names


@cache
def compiled(node: ast.expr | ast.stmt) -> CodeType:
    if isinstance(node, ast.expr):
        return compile(ast.Expression(node), TEST_FILE, "eval")
    return compile(ast.Module([node], []), TEST_FILE, "exec")


def reachable(value: object) -> Iterator[object]:
    """All that code could get at through a value, short of libraries."""
    found, seen = [value], set()
    for item in found:
        if id(item) in seen or isinstance(item, str | int | float | ModuleType):
            continue
        seen.add(id(item))
        yield item
        if isinstance(item, type):
            found += vars(item).values()
        elif not isinstance(item, FunctionType):
            found += gc.get_referents(item)
        elif item.__code__.co_filename == TEST_FILE:
            found += map(item.__globals__.get, global_names(item.__code__))
            found += [item.__closure__, item.__defaults__, item.__kwdefaults__]


class State:
    def __init__(self) -> None:
        self.definitions: dict[str, str] = {}
        self._lent: dict[int, object] = {}
        self._origins: dict[tuple[str, int], tuple[ast.stmt, Scope, object]] = {}

    def lend(self, value: object) -> None:
        """From here on, nobody knows what the value's lists, dicts and sets hold."""
        self._lent |= {id(part): part for part in mutable_parts(value)}

    def vet(self, value: object, name: str) -> None:
        for item in reachable(value):
            if item is CANDIDATE or isinstance(item, Derived):
                cause = (
                    f"`{name}` reaches the function or a result in a way that is not a plain call"
                )
                raise UnsupportedTestError(
                    cause, "Call the function in an assertion or an assignment."
                )
            if id(item) in self._lent:
                raise UnsupportedTestError(
                    f"`{name}` is used after a call that may have changed it",
                    "A check sees only what is returned. Pass a copy, as in `f(list(xs))`.",
                )

    def evaluate(self, node: ast.expr | ast.stmt, scope: Scope) -> Any:
        """Really run code, unless it reads something that depends on the function."""
        if not isinstance(node, ast.FunctionDef):
            for name, value in _values_read(node, scope):
                self.vet(value, name)
        value = eval(compiled(node), scope)
        if isinstance(node, ast.stmt):
            self.note_origin(node, scope)
        return value

    def note_origin(self, node: ast.stmt, scope: Scope) -> None:
        """Remember the statement that makes a helper, so that contract.py can make it too."""
        made: dict[str, ast.stmt] = {}
        match node:
            case ast.FunctionDef(name) | ast.ClassDef(name):
                made = {name: node}
            case ast.Assign([ast.Name(name)], ast.Lambda()):
                made = {name: node}
            case ast.Import(aliases):
                made = {a.asname or a.name.partition(".")[0]: ast.Import([a]) for a in aliases}
            case ast.ImportFrom(module, [ast.alias("*")]):
                public = vars(__import__(module or "", fromlist=["*"]))
                made = {name: ast.ImportFrom(module, [ast.alias(name)], 0) for name in public}
            case ast.ImportFrom(module, aliases):
                made = {a.asname or a.name: ast.ImportFrom(module, [a], 0) for a in aliases}
        for name in made.keys() & scope.keys():
            self._origins[name, id(scope[name])] = made[name], scope, scope[name]

    def definition_of(self, name: str, scope: Scope) -> ast.stmt | None:
        origin = self._origins.get((name, id(scope.get(name))))
        return origin[0] if origin else None

    def keep_helper(self, name: str, scope: Scope, within: tuple[str, ...] = ()) -> None:
        """Add a helper to `definitions`, after all that it needs."""
        if name not in scope or name in within:
            return
        value = scope[name]
        if origin := self._origins.get((name, id(value))):
            node, home, _ = origin
            if not isinstance(node, ast.Import | ast.ImportFrom):
                for needed in global_names(compiled(node)):
                    self.keep_helper(needed, home, (*within, name))
            source = ast.unparse(node)
        elif unplain_type(value):
            raise UnsupportedTestError(
                f"`{name}` is needed to judge a result, and is no plain value, function or import",
                "Make it inside the assertion.",
            )
        else:
            source = f"{name} = {value!r}"
        if name in RESERVED or self.definitions.setdefault(name, source) != source:
            cause = f"the helper `{name}` would have two meanings in contract.py"
            raise UnsupportedTestError(cause, "Rename it, or pass it as an argument.")


def _values_read(node: ast.AST, scope: Scope) -> Iterator[tuple[str, object]]:
    """What a node reads. `cases[i]` reads one item, so the other items may have been lent."""
    free = {id(use): use for use in free_uses(node)}
    holders = {id(each.value): each for each in ast.walk(node) if isinstance(each, ast.Subscript)}
    for use in free.values():
        value, holder = scope.get(use.id), holders.get(id(use))
        while holder and type(value) in (list, tuple, dict) and isinstance(holder.ctx, ast.Load):
            index = holder.slice
            if not isinstance(index, ast.Constant) and id(index) not in free:
                break
            try:
                value = value[eval(compiled(index), scope)]  # type: ignore[index]
            except (LookupError, TypeError, NameError):
                break
            holder = holders.get(id(holder))
        yield use.id, value
