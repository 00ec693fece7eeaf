"""Follows `with` and `try` statements: expected exceptions, subtests and other contexts."""

import ast
from typing import TYPE_CHECKING, Any

from harness.python.names import reads

from .known import Certainty
from .model import UNKNOWN, CannotDivideError, NameBinding, Scope
from .placing import Placing
from .sealing import Sealing
from .syntax import (
    arguments,
    assignment,
    brief,
    called_name,
    expression,
    has,
    is_assertion,
    load,
    parts_of,
    statements,
)

if TYPE_CHECKING:
    from .walker import Walker

_RAISES = ("self.assertRaises", "pytest.raises")
_RAISES_REGEX = ("self.assertRaisesRegex", "self.assertRaisesRegexp")


class Blocks:
    def __init__(self, walker: "Walker") -> None:
        self._walker = walker
        self._writer = walker.writer
        self._knowledge = walker.knowledge

    def _name(self, node: ast.expr, scope: Scope) -> str:
        function = node.func if isinstance(node, ast.Call) else node
        name = getattr(function, "id", "")
        return name if name.startswith("self.") else self._knowledge.dotted(function, scope)

    def with_statement(self, node: ast.With, scope: Scope) -> None:
        item, *others = node.items
        body: list[ast.stmt] = [ast.With(others, node.body, lineno=1)] if others else node.body
        context, home = self._returned(item.context_expr, scope)
        name = self._name(context, home)
        if (
            name == "self.subTest"
            or name.endswith(".subtests.test")
            or (name == "contextlib.nullcontext" and not item.optional_vars)
        ):
            if isinstance(context, ast.Call):
                self._walker.compute_messages(parts_of(context), home)
            self._walker.run(body, scope)
        elif isinstance(context, ast.Call) and name in (*_RAISES, *_RAISES_REGEX):
            given = arguments(context, "expected_exception", "expected_regex")
            if "msg" in given:
                self._walker.compute_messages([given["msg"]], home)
            regex = given.get("match") or given.get("expected_regex")
            kind = given.get("expected_exception") or load("BaseException")
            caught = self._raises(kind, regex, home, body, scope, item.optional_vars)
            if given.keys() - {"expected_exception", "expected_regex", "match", "msg", "check"}:
                raise CannotDivideError(f"it uses `{brief(context)}`")
            if "check" in given:
                self._assert_of(caught, "check(error)", home, check=given["check"])
        elif (value := self._knowledge.known(context, home, Certainty.KNOWN)) is not UNKNOWN:
            with value as entered:
                if item.optional_vars:
                    self._walker.bind(item.optional_vars, NameBinding(entered), scope)
                self._walker.run(body, scope)
        elif self._is_divided(node, scope):
            self._inside(item.context_expr, item.optional_vars, body, scope)
        else:
            self._walker.run_or_write(node, scope)

    def _is_divided(self, node: ast.With, scope: Scope) -> bool:
        if has(node, ast.Yield, ast.Return):
            return True
        # A context like `pytest.warns` must see an exception, so it is not entered by hand.
        is_judging = is_assertion(node.items[0].context_expr)
        return not is_judging and any(self._walker.asserts(each, scope) for each in node.body)

    def _returned(self, node: ast.expr, scope: Scope) -> tuple[ast.expr, Scope]:
        """A context may come from a row of a table, or from a helper of one line."""
        if isinstance(node, ast.Name):
            origin = self._knowledge.binding(node.id, scope).origin
            if origin and self._name(*origin) in (*_RAISES, "contextlib.nullcontext"):
                return origin
        if helper := self._walker.helper(node, scope):
            match helper[0].body:
                case [ast.Return(ast.Call() as call)] if isinstance(node, ast.Call):
                    home = Scope(helper[1], helper[0])
                    home.names = self._walker.arguments(helper, node, scope)
                    return call, home
        return node, scope

    def _inside(
        self, context: ast.expr, target: ast.expr | None, body: list[ast.stmt], scope: Scope
    ) -> None:
        """One step enters the context and a later one leaves it, so each assertion is a step."""
        entered, leave = self.enter(context, scope, getattr(target, "id", ""))
        if target:
            self._walker.bind(target, entered, scope)
        try:
            self._walker.run(body, scope)
        finally:
            self._writer.add(leave)

    def enter(
        self, context: ast.expr, scope: Scope, name: str
    ) -> tuple[NameBinding, list[ast.stmt]]:
        """Return what the context gives, and the code that leaves it."""
        writer = self._writer
        is_patch = ".patch" in self._name(context, scope)
        code = writer.code(context, scope)
        manager = writer.variable("patcher" if is_patch else "context", context)
        enter = "start()" if is_patch else "__enter__()"
        leave = "stop()" if is_patch else "__exit__(*[None] * 3)"
        variable = writer.variable(name, context) if name else ""
        writer.add(statements(f"{manager} = x", x=code))
        writer.add(statements(f"{variable} = {manager}.{enter}" if name else f"{manager}.{enter}"))
        is_result = Placing(self._walker.claims, scope).has_result(context)
        entered = NameBinding(code=load(variable), is_result=is_result)
        return entered, statements(f"{manager}.{leave}")

    def raises_call(self, call: ast.Call, scope: Scope) -> bool:
        """`assertRaises(Error, function, argument)`, and the like."""
        name = self._name(call, scope)
        start = 2 if name in _RAISES_REGEX else 1
        if name not in (*_RAISES, *_RAISES_REGEX) or len(call.args) <= start:
            return False
        function, *args = call.args[start:]
        action: ast.expr = ast.Call(function, args, call.keywords)
        if isinstance(function, ast.Lambda) and not args and not call.keywords:
            action = function.body
        regex = call.args[1] if start == 2 else None
        self._raises(call.args[0], regex, scope, [ast.Expr(action)], scope, None)
        return True

    def try_statement(self, node: ast.Try, scope: Scope) -> None:
        handlers = node.handlers
        if not handlers or all(isinstance(e, ast.Import | ast.ImportFrom) for e in node.body):
            try:
                self._walker.run([*node.body, *node.orelse], scope)
            finally:
                self._walker.run(node.finalbody, scope)
        elif all(_fails(each.body) for each in handlers):
            # Any exception fails the test, with or without the handlers.
            self._walker.run([*node.body, *node.orelse, *node.finalbody], scope)
        elif (action := _must_raise(node)) and (kind := handlers[0].type):
            caught = self._raises(kind, None, scope, action, scope, None)
            if name := handlers[0].name:
                scope.names[name] = NameBinding(code=caught.code)
            self._walker.run([*handlers[0].body, *node.finalbody], scope)
        else:
            self._walker.run_or_write(node, scope)

    def _raises(
        self,
        kind: ast.expr,
        regex: ast.expr | None,
        home: Scope,
        body: list[ast.stmt],
        scope: Scope,
        target: ast.expr | None,
    ) -> NameBinding:
        """`kind` and `regex` belong to `home`. Return the exception."""
        if any(has(each, ast.Return, ast.Yield) for each in body):
            raise CannotDivideError("it returns while it waits for an exception")
        # An assertion on the exception is never reached inside the block that raises it.
        target_name = getattr(target, "id", "")
        body = [body[0], *(each for each in body[1:] if target_name not in reads(each))]
        name = self._class_name(kind, home)
        keys: dict[str, Any] = {"raises": name or "BaseException"}
        pattern = self._knowledge.known(regex, home) if regex else None
        if isinstance(pattern, str):
            keys["message_pattern"] = pattern
        caught = self.raising(body, scope, keys)
        if not name:
            self._assert_of(caught, "std_isinstance(error, kind)", home, kind=kind)
        if regex and pattern is not None and not isinstance(pattern, str):
            self._assert_of(caught, "std_re.search(regex, std_str(error))", home, regex=regex)
        if target:
            self._walker.bind(target, NameBinding(code=caught.code, is_caught=True), scope)
        return caught

    def raising(self, body: list[ast.stmt], scope: Scope, keys: dict[str, Any]) -> NameBinding:
        """Write a step that must raise. Return the exception."""
        writer = self._writer
        block = ast.If(ast.Constant(True), body, [])
        reason = Sealing(self._walker.claims, scope).reason(block)
        if len(body) == 1 and isinstance(body[0], ast.Expr | ast.Assign):
            code = [writer.statement(body[0], scope)]
        else:
            code = writer.statement(block, scope).body  # type: ignore[attr-defined]
        writer.add(code, keys=keys, exposed=reason)
        error = writer.variable("error", body[0])
        last = writer.code(expression("std_sys.last_value"), scope)
        writer.add([assignment(error, last)], optional=True)
        return NameBinding(code=load(error))

    def _assert_of(self, error: NameBinding, template: str, home: Scope, **parts: ast.expr) -> None:
        scope = Scope(home)
        scope.names[".error"] = error
        self._walker.claims.add(expression(template, error=load(".error"), **parts), scope)

    def _class_name(self, node: ast.expr, scope: Scope) -> str:
        """What `raises` calls an exception class, or "" if it cannot name it."""
        value = self._knowledge.known(node, scope)
        dotted = self._knowledge.dotted(node, scope)
        if not dotted and isinstance(value, type):
            dotted = f"{value.__module__}.{value.__name__}"
        if dotted.startswith("builtins.") or self._knowledge.is_own(dotted):
            name = dotted.rpartition(".")[2]
            # A check cannot expect this one, which is the outcome `memory`.
            return "" if name == "MemoryError" else name
        binding = scope.find(getattr(node, "id", ""))
        if binding and binding.origin and isinstance(binding.origin[0], ast.ClassDef):
            return binding.origin[0].name
        return dotted


def _fails(body: list[ast.stmt]) -> bool:
    match body:
        case [ast.Assert(ast.Constant(False | 0))]:
            return True
        case [ast.Expr(call)]:
            return called_name(call) == "fail"
        case [ast.Raise() as node]:
            return is_assertion(node)
    return False


def _must_raise(node: ast.Try) -> list[ast.stmt]:
    """The statements of a `try` that fails the test unless they raise."""
    if len(node.handlers) != 1:
        return []
    if _fails(node.orelse):
        return node.body
    caught = getattr(node.handlers[0].type, "id", "")
    catches_failure = caught in ("", "Exception", "BaseException", "AssertionError")
    return node.body[:-1] if _fails(node.body[-1:]) and not catches_failure else []
