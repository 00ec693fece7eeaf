"""Steps through a HumanEval test, and records each call that it makes and what it claims of it.

All that does not depend on the function under test really runs: loops, helpers, random draws.
"""

import ast
import builtins
import inspect
import random
from collections.abc import Iterator
from types import FunctionType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.importers.humaneval.scripts.humaneval_claims import (
        Claim,
        arguments_of,
        depends_on_function,
        recorded_call,
    )
    from harness.importers.humaneval.scripts.humaneval_state import (
        CANDIDATE,
        TEST_FILE,
        Scope,
        State,
        UnsupportedTestError,
        reachable,
    )
    from harness.importers.humaneval.scripts.humaneval_syntax import (
        demanded_exception,
        smaller_steps,
    )

Jump = ast.Break | ast.Continue | ast.Return | None


class Recorder:
    def __init__(self) -> None:
        self.state = State()
        self.calls: list[dict[str, Any]] = []
        self.entered: set[str] = set()
        self.line = 0

    def run(self, block: list[ast.stmt], scope: "Scope") -> Jump:
        """Return the statement that ended the block early, if any did."""
        for statement in block:
            self.line = statement.lineno
            if jump := self._step(statement, scope):
                return jump
        return None

    def _step(self, node: ast.stmt, scope: "Scope") -> Jump:
        match node:
            case ast.Break() | ast.Continue() | ast.Return(None):
                return node
            case ast.Return(ast.expr() as value):
                self._plain_step(ast.copy_location(ast.Expr(value), node), scope)
                return node
            case ast.If(test) if not depends_on_function(test, scope):
                return self.run(
                    node.body if self.state.evaluate(test, scope) else node.orelse, scope
                )
            case ast.For(_, head) | ast.While(head) if not depends_on_function(head, scope):
                return self._loop(node, scope)
            case ast.Assert():
                self._assert(node, scope)
            case ast.Global() | ast.Nonlocal():
                raise UnsupportedTestError(
                    "the test uses `global` or `nonlocal`", "Pass the value instead."
                )
            case ast.Assign([ast.Name(alias)], ast.Name(name)) if scope.get(name) is CANDIDATE:
                scope[alias] = CANDIDATE
            case _:
                self._plain_step(node, scope)
        return None

    def _plain_step(self, node: ast.stmt, scope: "Scope") -> None:
        if self._demand_exception(node, scope) or self._step_into(node, scope):
            return
        if not isinstance(node, ast.FunctionDef) and depends_on_function(node, scope):
            Claim(scope, self.state, self.calls).add(node)
        else:
            self.state.evaluate(node, scope)

    def _loop(self, node: ast.For | ast.While, scope: "Scope") -> Jump:
        for _ in self._rounds(node, scope):
            jump = self.run(node.body, scope)
            if isinstance(jump, ast.Break | ast.Return):
                return jump if isinstance(jump, ast.Return) else None
        return self.run(node.orelse, scope)

    def _rounds(self, node: ast.For | ast.While, scope: "Scope") -> Iterator[None]:
        if isinstance(node, ast.While):
            while self.state.evaluate(node.test, scope):
                yield
        else:
            bind = compile(f"{ast.unparse(node.target)} = _item", TEST_FILE, "exec")
            for item in self.state.evaluate(node.iter, scope):
                scope["_item"] = item
                exec(bind, scope)
                yield

    def _assert(self, node: ast.Assert, scope: "Scope") -> None:
        test = node.test
        if not depends_on_function(test, scope):
            if not self.state.evaluate(test, scope):
                raise UnsupportedTestError(
                    "this assertion fails whatever the function returns", "Fix it."
                )
        elif self._may_divide(test, scope) and (steps := smaller_steps(node)):
            # A comprehension's variables do not outlive it.
            self.run(steps, dict(scope))
        elif isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or):
            first, *rest = test.values
            if depends_on_function(first, scope):
                Claim(scope, self.state, self.calls).add(node)
            elif not self.state.evaluate(first, scope):
                left = ast.copy_location(ast.BoolOp(ast.Or(), rest), test) if rest[1:] else rest[0]
                self._assert(ast.copy_location(ast.Assert(left, None), node), scope)
        else:
            Claim(scope, self.state, self.calls).add(node)

    def _may_divide(self, test: ast.expr, scope: "Scope") -> bool:
        """`all` over the items of a result is one claim as it stands."""
        match test:
            case ast.Call(_, [ast.GeneratorExp(_, loops) | ast.ListComp(_, loops)]):
                return not any(depends_on_function(loop, scope) for loop in loops)
        return True

    def _demand_exception(self, node: ast.stmt, scope: "Scope") -> bool:
        match demanded_exception(node):
            case ast.Call(ast.Name(name)) as call, kind if scope.get(name) is CANDIDATE:
                exception = self.state.evaluate(kind, scope)
                if isinstance(exception, type):
                    name = exception.__name__
                    if getattr(builtins, name, None) is not exception:
                        name = f"{exception.__module__}.{name}".removeprefix("problem.")
                    self.calls.append(recorded_call(call, scope, self.state) | {"raises": name})
                    return True
        return False

    def _step_into(self, node: ast.stmt, scope: "Scope") -> bool:
        """Follow a call of one of the test's own functions, if that may call the one under test."""
        match node:
            case ast.Expr(ast.Call(ast.Name(name)) as call):
                function, source = scope.get(name), self.state.definition_of(name, scope)
            case _:
                return False
        if not isinstance(source, ast.FunctionDef) or source.decorator_list:
            return False
        assert isinstance(function, FunctionType)
        # Under these names the function is handed on, which evaluating them would refuse.
        stand_in, parts = object(), [*call.args, *(each.value for each in call.keywords)]
        handed = {p.id for p in parts if isinstance(p, ast.Name) and scope.get(p.id) is CANDIDATE}
        if not handed and not any(item is CANDIDATE for item in reachable(function)):
            return False
        args, kwargs = arguments_of(call, scope | dict.fromkeys(handed, stand_in), self.state)
        bound = inspect.signature(function).bind(*args, **kwargs)
        bound.apply_defaults()
        given = {k: CANDIDATE if v is stand_in else v for k, v in bound.arguments.items()}
        self.entered.add(name)
        self.run(source.body, function.__globals__ | given)
        return True


def record(solution: str, test: str, function: str) -> dict[str, Any]:
    """The test's calls and the helpers that their claims need, or why it cannot be recorded."""
    recorder = Recorder()
    scope: Scope = {"__name__": "problem"}
    try:
        random.seed(0)
        exec(compile(solution, TEST_FILE, "exec"), scope)
        for statement in ast.parse(solution).body:
            recorder.state.note_origin(statement, scope)
        scope[function] = CANDIDATE
        recorder.run(ast.parse(test).body, scope)
        if "check" not in recorder.entered and callable(scope.get("check")):
            recorder.run(ast.parse(f"check({function})").body, scope)
    except UnsupportedTestError as error:
        return {"refusal": (recorder.line, *error.args)}
    except SyntaxError as error:
        return {"refusal": (error.lineno or 0, f"SyntaxError: {error.msg}", "Fix the test.")}
    except Exception as error:
        return {"refusal": (recorder.line, f"{type(error).__name__}: {error}", "Fix the test.")}
    return {"calls": recorder.calls, "definitions": list(recorder.state.definitions.values())}
