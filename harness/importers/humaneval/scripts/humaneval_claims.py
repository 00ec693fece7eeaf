"""Turns a test's statement about a result into a claim. It runs before the recorder.

A claim is the statement with `actual` in place of the call, and `_known_N` in place of each part
that does not depend on the result.
"""

import ast
import builtins
import copy
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.importers.humaneval.scripts.humaneval_state import (
        CANDIDATE,
        RESERVED,
        Derived,
        Scope,
        State,
        UnsupportedTestError,
        compiled,
        mutable_parts,
    )
    from harness.importers.humaneval.scripts.humaneval_syntax import (
        eager_parts,
        free_uses,
        stored_names,
    )
    from harness.importers.scripts.plain_values import unplain_type

_ONE_CALL = "A check is one call with fixed arguments. Assert something about each call by itself."


def depends_on_function(node: ast.AST, scope: "Scope") -> bool:
    values = (scope.get(use.id) for use in free_uses(node))
    return any(value is CANDIDATE or isinstance(value, Derived) for value in values)


def arguments_of(call: ast.Call, scope: "Scope", state: "State") -> tuple[Any, Any]:
    """Evaluate a call's arguments, and not the call."""
    collect = ast.parse("lambda *args, **kwargs: (args, kwargs)", mode="eval").body
    node = ast.fix_missing_locations(ast.Call(collect, call.args, call.keywords))
    return state.evaluate(node, scope)  # type: ignore[no-any-return]


def recorded_call(call: ast.Call, scope: "Scope", state: "State") -> dict[str, Any]:
    if any(depends_on_function(part, scope) for part in (*call.args, *call.keywords)):
        raise UnsupportedTestError("an argument depends on the result of another call", _ONE_CALL)
    args, kwargs = arguments = arguments_of(call, scope, state)
    if kind := unplain_type(arguments):
        raise UnsupportedTestError(f"an argument holds a `{kind}`, which is not a plain value", "")
    parts = mutable_parts(arguments)
    if len(set(map(id, parts))) < len(parts):
        cause = "the arguments hold the same list, dict or set twice, which a fixture cannot say"
        raise UnsupportedTestError(cause, "Give each place its own copy.")
    state.lend(arguments)
    args, kwargs = copy.deepcopy((list(args), kwargs))
    return {
        "args": args,
        "kwargs": kwargs,
        "raises": "",
        "claims": [],
        "known": [],
        "merged": False,
    }


class Claim:
    """Adds one statement to the claims of the one call in `calls` that it is about."""

    def __init__(self, scope: "Scope", state: "State", calls: list[dict[str, Any]]) -> None:
        self._scope, self._state, self._calls = scope, state, calls
        self._about: set[int] = set()
        self._made: dict[str, Any] | None = None
        # Each part that does not depend on the result: its node, its value, its text.
        self._known: list[tuple[ast.Name, object, str]] = []
        # Those of them that the claim may change, like `groups[0]` in `note(actual, groups[0])`.
        self._changed: list[object] = []
        self._uses: dict[str, list[tuple[ast.Name, ast.AST]]] = {}

    def add(self, statement: ast.stmt) -> None:
        self._refuse_control_flow(statement)
        node = copy.deepcopy(statement)
        for each in ast.walk(node):
            if isinstance(each, ast.Assert):
                each.msg = None
        self._root, self._free = node, {id(use): use for use in free_uses(node)}
        stored = stored_names(node)
        self._rewrite_parts(node, eager=True)
        carried = self._bind_names(stored)
        if len(self._about) != 1:
            raise UnsupportedTestError("this relates the results of different calls", _ONE_CALL)
        call = self._calls[min(self._about)]
        for placeholder, value, text in self._known:
            self._state.vet(value, text)
            placeholder.id = f"_known_{len(call['known'])}"
            call["known"].append((copy.deepcopy(value), not _is_literal(text)))
        self._state.lend(self._changed)
        match node:
            case ast.Assign([ast.Name()], ast.Name("actual")):
                self._scope[stored.pop()] = Derived(frozenset(self._about), "actual")
                return
        call["claims"] += [f"{_local(name)} = {first.id}" for name, first in carried.items()]
        call["claims"].append(ast.unparse(node))
        for name in stored | carried.keys():
            old, calls = self._scope.get(name), frozenset(self._about)
            if name in carried:
                self._state.lend(old)
            if isinstance(old, Derived) and not isinstance(node, ast.Assign):
                # A variable that is assigned on some paths only may still hold an earlier result.
                calls |= old.calls
            self._scope[name] = Derived(calls, _local(name))

    def _refuse_control_flow(self, statement: ast.stmt) -> None:
        try:
            compiled(statement)
        except SyntaxError:
            raise UnsupportedTestError("a result decides how the test goes on", _ONE_CALL) from None
        if any(isinstance(each, ast.NamedExpr) for each in ast.walk(statement)):
            raise UnsupportedTestError(
                "`:=` is used beside a result", "Assign on a line of its own."
            )

    def _rewrite_parts(self, node: ast.AST, eager: bool) -> None:
        once = set(map(id, eager_parts(node))) if eager else set()

        def rewritten(part: object) -> object:
            return (
                self._rewrite(part, node, id(part) in once) if isinstance(part, ast.AST) else part
            )

        for field, part in ast.iter_fields(node):
            setattr(node, field, [*map(rewritten, part)] if type(part) is list else rewritten(part))

    def _rewrite(self, node: ast.AST, parent: ast.AST, eager: bool) -> ast.AST:
        match node:
            case ast.Call(ast.Name(name) as function) if (
                id(function) in self._free and self._scope.get(name) is CANDIDATE
            ):
                self._call(node, eager)
                return ast.Name("actual")
            case ast.Name(name):
                if id(node) in self._free:
                    self._uses.setdefault(name, []).append((node, parent))
                node.id = _local(name)
                return node
            case ast.arg(name):
                node.arg = _local(name)
            case ast.Starred() | ast.Slice():
                pass
            case ast.expr() if eager and not depends_on_function(node, self._scope):
                value = self._state.evaluate(node, self._scope)
                if not unplain_type(value):
                    if not self._only_looks(parent, value):
                        self._changed.append(value)
                    return self._fixed(value, ast.unparse(node))
                eager = False
        self._rewrite_parts(node, eager)
        return node

    def _call(self, node: ast.Call, eager: bool) -> None:
        varies = any(id(use) not in self._free for use in free_uses(node))
        if varies or not (eager or self._made):
            cause = "the function is called in a comprehension, a `try`, a `with` or a condition"
            raise UnsupportedTestError(
                cause, "Call it in a plain loop, an assertion or an assignment."
            )
        call = recorded_call(node, self._scope, self._state)
        if self._made and repr(call) == repr(self._made | {"merged": False}):
            self._made["merged"] = True
        else:
            self._made = call
            self._about.add(len(self._calls))
            self._calls.append(call)

    def _fixed(self, value: object, text: str) -> ast.Name:
        self._known.append((ast.Name(""), value, text))
        return self._known[-1][0]

    def _bind_names(self, stored: set[str]) -> dict[str, ast.Name]:
        """Put in each variable's value. Return the first values of those that the claim changes."""
        carried = {}
        maybe_kept = set() if isinstance(self._root, ast.Assign) else stored
        for name in sorted((self._uses.keys() | maybe_kept) & self._scope.keys()):
            value, uses = self._scope[name], self._uses.get(name, [])
            if isinstance(value, Derived):
                self._about |= value.calls if uses else set()
                if name not in stored:
                    for use, _ in uses:
                        use.id = value.name
                elif value.name != _local(name) and value.calls <= self._about:
                    carried[name] = ast.Name(value.name)
            elif unplain_type(value):
                if uses:
                    self._state.vet(value, name)
                    self._state.keep_helper(name, self._scope)
            elif name in stored or not all(self._only_looks(user, value) for _, user in uses):
                carried[name] = self._fixed(value, name)
            else:
                self._known += [(use, value, name) for use, _ in uses]
        return carried

    def _only_looks(self, user: ast.AST, value: object) -> bool:
        """Is it sure that this use of a value leaves it as it is?"""
        parts = mutable_parts(value)
        match user:
            case ast.Compare() | ast.BinOp():
                return True
            case ast.Call(ast.Name(name)) if hasattr(builtins, name) and name not in self._scope:
                return True
            case ast.comprehension() | ast.For() | ast.Subscript(ctx=ast.Load()):
                return all(part is value for part in parts)
        return not parts


def _local(name: str) -> str:
    return f"{name}_" if name in RESERVED else name


def _is_literal(text: str) -> bool:
    return not any(free_uses(ast.parse(text)))
