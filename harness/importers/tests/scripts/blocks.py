"""Follows `with` and `try` statements: expected exceptions, subtests and other contexts."""

import ast
import re
from typing import TYPE_CHECKING

from .known import Grade
from .model import UNKNOWN, Binding, CannotDivideError, Form, Scope
from .syntax import (
    arguments,
    called_name,
    expression,
    free_names,
    has,
    is_assertion,
    load,
    statements,
)

if TYPE_CHECKING:
    from .walker import Walker

_RAISES = ("self.assertRaises", "pytest.raises")
_RAISES_REGEX = ("self.assertRaisesRegex", "self.assertRaisesRegexp")
_CATCH = """
error = None
try:
    pass
except BaseException as raised:
    error = raised
"""


class Blocks:
    def __init__(self, walker: "Walker") -> None:
        self._walker, self._writer, self._knowledge = walker, walker.writer, walker.knowledge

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
            self._walker.run(body, scope)
        elif isinstance(context, ast.Call) and name in (*_RAISES, *_RAISES_REGEX):
            given = arguments(context, "expected_exception", "expected_regex")
            regex = given.get("match") or given.get("expected_regex")
            kind = given["expected_exception"]
            self._raises(kind, regex, home, body, scope, item.optional_vars)
        elif (value := self._knowledge.known(context, home, Grade.KNOWN)) is not UNKNOWN:
            with value as entered:
                if item.optional_vars:
                    self._walker.bind(item.optional_vars, Binding(entered), scope)
                self._walker.run(body, scope)
        elif self._is_divided(node, scope):
            self.inside(item.context_expr, item.optional_vars, body, scope)
        else:
            self._walker.run_or_write(node, scope)

    def _is_divided(self, node: ast.With, scope: Scope) -> bool:
        if has(node, ast.Yield, ast.Return):
            return True
        is_judging = is_assertion(node.items[0].context_expr) and self._writer.form is Form.ASSERTS
        return not is_judging and any(self._walker.asserts(each, scope) for each in node.body)

    def _returned(self, node: ast.expr, scope: Scope) -> tuple[ast.expr, Scope]:
        """A context may come from a row of a table, or from a helper of one line."""
        if (
            isinstance(node, ast.Name)
            and (origin := self._knowledge.binding(node.id, scope).origin)
            and self._name(*origin) in (*_RAISES, "contextlib.nullcontext")
        ):
            return origin
        if helper := self._walker.helper(node, scope):
            match helper[0].body[-1:] if len(helper[0].body) == 1 else []:
                case [ast.Return(ast.Call() as call)] if isinstance(node, ast.Call):
                    home = Scope(helper[1], helper[0])
                    home.names = self._walker.arguments(helper, node, scope)
                    return call, home
        return node, scope

    def inside(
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

    def enter(self, context: ast.expr, scope: Scope, name: str) -> tuple[Binding, list[ast.stmt]]:
        """Return what the context gives, and the code that leaves it."""
        writer = self._writer
        is_patch = ".patch" in self._name(context, scope)
        code = writer.code(context, scope)
        manager = writer.variable("patcher" if is_patch else "context", context)
        enter, leave = (
            ("start()", "stop()") if is_patch else ("__enter__()", "__exit__(*[None] * 3)")
        )
        variable = writer.variable(name, context) if name else ""
        writer.add(statements(f"{manager} = x", x=code))
        writer.add(statements(f"{variable} = " * bool(name) + f"{manager}.{enter}"))
        return Binding(code=load(variable)), statements(f"{manager}.{leave}")

    def raises_call(self, call: ast.Call, scope: Scope) -> bool:
        """`assertRaises(Error, function, argument)`, and the like."""
        name = self._name(call, scope)
        start = 2 if name in _RAISES_REGEX else 1
        if name not in (*_RAISES, *_RAISES_REGEX) or len(call.args) <= start:
            return False
        function, *args = call.args[start:]
        is_thunk = isinstance(function, ast.Lambda) and not args and not call.keywords
        action = function.body if is_thunk else ast.Call(function, args, call.keywords)  # type: ignore[attr-defined]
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
            name = handlers[0].name
            self._raises(kind, None, scope, action, scope, load(name) if name else None, True)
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
        is_bare: bool = False,
    ) -> None:
        """`kind` and `regex` belong to `home`. With `is_bare`, `target` is the exception itself."""
        writer, name = self._writer, self._class_name(kind, home)
        pattern = self._knowledge.known(regex, home) if regex else None
        if any(has(each, ast.Return, ast.Yield) for each in body):
            raise CannotDivideError("it returns while it waits for an exception")
        # An assertion on the exception is never reached inside the block that raises it.
        caught = getattr(target, "id", "")
        body = [body[0], *(each for each in body[1:] if caught not in free_names(each))]
        if len(body) == 1 and isinstance(body[0], ast.Expr | ast.Assign):
            code = [writer.statement(body[0], scope)]
        else:
            code = writer.statement(ast.If(ast.Constant(True), body, []), scope).body  # type: ignore[attr-defined]
        keys = {"raises": name} | (
            {"message": re.compile(pattern)} if isinstance(pattern, str | re.Pattern) else {}
        )
        is_sealed = name and pattern is not UNKNOWN and writer.form is not Form.ASSERTS
        if is_sealed and (not target or writer.form is Form.SHORT):
            binding = Binding(draft=writer.add(code, keys=keys))
        else:
            error = writer.variable("error", kind)
            catch = statements(_CATCH.replace("error", error))
            catch[1].body = code  # type: ignore[attr-defined]
            writer.add(catch)
            if is_sealed:
                writer.add(statements(f"if {error} is not None: raise {error}"), keys=keys)
            else:
                self._assert_raised(error, kind, regex, home)
            binding = Binding(code=load(error), is_caught=not is_bare)
        if target:
            self._walker.bind(target, binding, scope)

    def _assert_raised(
        self, error: str, kind: ast.expr, regex: ast.expr | None, home: Scope
    ) -> None:
        scope = Scope(home)
        scope.names["error"] = Binding(code=load(error))
        template = (
            "std_isinstance(error, kind)"
            + " and std_re.search(regex, std_str(error))" * bool(regex)
        )
        test = self._writer.code(expression(template, kind=kind, regex=regex or kind), scope)
        self._writer.add([ast.Assert(test, None)], exposed="`raises` cannot name what it expects")

    def _class_name(self, node: ast.expr, scope: Scope) -> str:
        """What `raises` calls an exception class, or "" if it cannot name it."""
        value = self._knowledge.known(node, scope)
        dotted = self._knowledge.dotted(node, scope)
        if not dotted and isinstance(value, type):
            dotted = f"{value.__module__}.{value.__name__}"
        if dotted.startswith("builtins.") or self._knowledge.is_own(dotted):
            return dotted.rpartition(".")[2].replace("MemoryError", "")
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
