"""Follows a test's statements: runs the known ones, and has the others written as steps."""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count, islice
from typing import Any

from harness.python.names import in_one_scope, name_bound_by, reads, root_name

from .blocks import Blocks
from .claims import Claims
from .known import Certainty, definition_of
from .messages import is_message, write_message
from .methods import as_text, messages_of, without_messages
from .model import UNKNOWN, CannotDivideError, LeftOutError, NameBinding, Scope
from .placing import Placing
from .reasons import Reason, Why
from .sealing import Sealing
from .syntax import (
    DEFINITIONS,
    assignment,
    assigns,
    expression,
    has,
    is_assertion,
    is_written_out,
    load,
    outer_names,
)
from .tables import KnownRows, Rows

_MAX_ROWS = 20_000
_MAX_DEPTH = 12
_MAY_RAISE = (
    ast.Call,
    ast.Attribute,
    ast.Subscript,
    ast.BinOp,
    ast.UnaryOp,
    ast.Compare,
    ast.FormattedValue,
    ast.comprehension,
    ast.Starred,
)


class _Jump(Exception):
    """`return`, `break` or `continue`."""

    def __init__(self, node: ast.stmt, binding: NameBinding | None = None) -> None:
        self.node = node
        self.binding = binding


class Walker:
    def __init__(self, claims: Claims) -> None:
        self.claims = claims
        self.writer = claims.writer
        self.knowledge = claims.knowledge
        self.blocks = Blocks(self)
        self._rows = count(1)
        self._depth = 0
        self._on_yield: dict[Scope, Callable[[NameBinding], None]] = {}
        self.cleanups: list[tuple[ast.stmt, Scope]] = []
        # While this is set, a name that is bound to a result is computed only if it is used.
        self.is_lazy = False
        self.splits_assertions = False

    def run(self, body: list[ast.stmt], scope: Scope) -> None:
        for node in body:
            if isinstance(node, ast.With):
                # A subtest's labels come before its body.
                self.compute_messages(messages_of(node), scope)
                self._statement(node, scope)
            else:
                self._statement(node, scope)
                self.compute_messages(messages_of(node), scope)

    def compute_messages(self, messages: list[ast.expr], scope: Scope) -> None:
        for message in messages:
            if self.helper(message, scope):
                self.bound(message, scope, "message")
            else:
                write_message(message, self.claims, scope)

    def _statement(self, node: ast.stmt, scope: Scope) -> None:
        if isinstance(node, ast.Expr) and self.helper(node.value, scope):
            self.bound(node.value, scope, "result")
            return
        node = without_messages(node)
        match node:
            case ast.Pass() | ast.Global() | ast.Nonlocal() | ast.Expr(ast.Constant()):
                pass
            case ast.Import() | ast.ImportFrom():
                self._import(node, scope)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                scope.names[name] = NameBinding(origin=(node, scope))
            case ast.Assert(test):
                self._assert(test, scope)
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                self.assign(target, value, scope, scope)
            case ast.Expr(ast.Call() as call) if self._special_call(call, scope):
                pass
            case _:
                self._control(node, scope)

    def _control(self, node: ast.stmt, scope: Scope) -> None:
        match node:
            case ast.Return(value):
                raise _Jump(node, self.bound(value or ast.Constant(None), scope, "result"))
            case ast.Break() | ast.Continue():
                raise _Jump(node)
            case ast.Expr(ast.Yield(value)) if scope in self._on_yield:
                self._on_yield.pop(scope)(self.bound(value or ast.Constant(None), scope, "result"))
            case ast.If(test, body, orelse):
                value = self._known(test, scope)
                if value is UNKNOWN:
                    self.run_or_write(node, scope)
                else:
                    self.run(body if value else orelse, scope)
            case ast.For() | ast.While():
                self._loop(node, scope)
            case ast.With():
                self.blocks.with_statement(node, scope)
            case ast.Try():
                self.blocks.try_statement(node, scope)
            case _:
                self.run_or_write(node, scope)

    def _known(self, node: ast.expr, scope: Scope) -> Any:
        return self.knowledge.known(node, scope, Certainty.KNOWN)

    def _assert(self, test: ast.expr, scope: Scope) -> None:
        match test:
            case ast.Call(
                ast.Name("all"), [ast.GeneratorExp(item, [loop]) | ast.ListComp(item, [loop])]
            ):
                if self.knowledge.certainty(loop.iter, scope) is Certainty.KNOWN:
                    body: ast.stmt = ast.Assert(item, None)
                    for condition in reversed(loop.ifs):
                        body = ast.If(condition, [body], [])
                    rows = ast.For(loop.target, loop.iter, [body], [], lineno=1)
                    self._loop(rows, Scope(scope, test))
                    return
        self.claims.add(test, scope)
        if self.splits_assertions:
            self.writer.row = next(self._rows)

    def _special_call(self, call: ast.Call, scope: Scope) -> bool:
        """Return whether the call needs no step of its own."""
        name = call.func.id if isinstance(call.func, ast.Name) else ""
        dotted = self.knowledge.dotted(call.func, scope)
        if name == "self.skipTest" or dotted in ("pytest.skip", "pytest.xfail"):
            raise LeftOutError(Reason(Why.SKIPPED))
        if name == "self.addCleanup" and call.args:
            cleanup = ast.Expr(ast.Call(call.args[0], call.args[1:], call.keywords))
            self.cleanups.append((cleanup, scope.frozen(reads(call))))
            return True
        if dotted == "random.seed" and self.knowledge.job.shares_random:
            args = [self.writer.code(each, scope) for each in call.args]
            self.writer.add([ast.Expr(ast.Call(self.writer.code(call.func, scope), args, []))])
            return False
        if dotted == "builtins.print" and self._is_remark(call, scope):
            write_message(as_text(call), self.claims, scope)
            return True
        is_inherited = name.startswith("super.") and not scope.find(name)
        is_path = dotted.startswith("sys.path.")
        return is_inherited or is_path or self.blocks.raises_call(call, scope)

    def _is_remark(self, call: ast.Call, scope: Scope) -> bool:
        """A test's own `print` mostly helps its author, and may print an answer."""
        if any(each.arg == "file" for each in call.keywords):
            return False
        is_one_value = len(call.args) == 1 and not is_message(call.args[0])
        if is_one_value and has(call.args[0], ast.Call):
            # The test may go on to read what is printed.
            return bool(Sealing(self.claims, scope).reason(call))
        return True

    def run_or_write(self, node: ast.stmt, scope: Scope) -> None:
        leaves = any(isinstance(each, ast.Return | ast.Yield) for each in in_one_scope(node))
        if leaves or _jumps(node):
            raise CannotDivideError("a result decides which of its statements run")
        new_names = frozenset(name for name in assigns(node) if not scope.find(name))
        is_known = self.knowledge.certainty(node, scope, new_names) is Certainty.KNOWN
        if is_known and (names := self.knowledge.execute(node, scope)) is not None:
            for name in assigns(node) & names.keys():
                scope.owner(name).names[name] = NameBinding(names[name])
            return
        reason = Sealing(self.claims, scope).reason(node)
        if not (reason and self.claims.statement_apart(node, scope)):
            self.writer.add([self.writer.statement(node, scope)], exposed=reason)
        if self.splits_assertions and is_assertion(getattr(node, "value", node)):
            self.writer.row = next(self._rows)

    def _import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        for each in node.names:
            name = name_bound_by(each)
            if isinstance(node, ast.Import):
                dotted = each.name if each.asname else name
                text = ast.unparse(ast.Import([each]))
            else:
                dotted = f"{node.module}.{each.name}"
                text = ast.unparse(ast.ImportFrom(node.module, [each], 0))
            if name == "*":
                self.knowledge.import_all(dotted.removesuffix(".*"), scope)
            else:
                scope.names[name] = self.knowledge.imported(name, dotted, text)

    def assign(self, target: ast.expr, value: ast.expr, scope: Scope, home: Scope) -> None:
        """Bind a target of `scope` to an expression of `home`."""
        match target, value:
            case ast.Name("self.maxDiff" | "self.longMessage"), _:
                pass
            case ast.Name(name), _:
                scope.owner(name).names[name] = self.bound(value, home, name, scope.owner(name))
            case ast.Tuple(names) | ast.List(names), _ if not has(target, ast.Starred):
                for name_node, binding in zip(names, self._parts(value, names, home), strict=True):
                    self.bind(name_node, binding, scope)
            case _ if scope is home and not self.helper(value, home):
                self.run_or_write(ast.Assign([target], value, lineno=1), scope)
            case _:
                self.bind(target, self.bound(value, home, "value"), scope)

    def _parts(self, value: ast.expr, names: list[ast.expr], scope: Scope) -> list[NameBinding]:
        labels = [getattr(each, "id", "value") for each in names]
        items = value.elts if isinstance(value, ast.Tuple | ast.List) else []
        if len(items) == len(names) and not has(value, ast.Starred):
            return [self.bound(e, scope, label) for e, label in zip(items, labels, strict=True)]
        whole = self.bound(value, scope, "parts")
        inner = Scope(scope)
        inner.names["parts"] = whole
        if whole.apart:
            self.claims.add(expression(f"std_len(parts) == {len(names)}"), inner)
            items = [expression(f"std_list(parts)[{n}]") for n in range(len(names))]
            return [self.bound(e, inner, label) for e, label in zip(items, labels, strict=True)]
        if not whole.code and whole.value is not UNKNOWN:
            with suppress(TypeError):
                if len(values := list(whole.value)) == len(names):
                    return list(map(NameBinding, values))
        variables = [
            self.writer.variable(label, each) for label, each in zip(labels, names, strict=False)
        ]
        targets = ast.Tuple([ast.Name(each, ast.Store()) for each in variables], ast.Store())
        self.writer.add([ast.Assign([targets], self.writer.code(load("parts"), inner), lineno=1)])
        return [NameBinding(code=load(each)) for each in variables]

    def bind(self, target: ast.expr, binding: NameBinding, scope: Scope) -> None:
        if isinstance(target, ast.Name):
            scope.owner(target.id).names[target.id] = binding
            return
        scope.names[".value"] = binding
        if isinstance(target, ast.Tuple | ast.List) and not has(target, ast.Starred):
            self.assign(target, load(".value"), scope, scope)
        else:
            self.run_or_write(ast.Assign([target], load(".value"), lineno=1), scope)

    def bound(
        self, node: ast.expr, scope: Scope, name: str, owner: Scope | None = None
    ) -> NameBinding:
        """What an expression gives. If that is unknown, a step keeps it in a variable."""
        writer = self.writer
        knowledge = self.knowledge
        if isinstance(node, ast.Name):
            binding = knowledge.binding(node.id, scope)
            # A variable of the steps may be assigned to again, so it gets a copy.
            if binding.dotted or not (binding.code or binding.apart) or not owner:
                return binding
        if (dotted := knowledge.dotted(node, scope)) and callable(self._known(node, scope)):
            # It is another name for something of a library, which steps and conditions both have.
            library = knowledge.binding(root_name(node), scope)
            if library.statement:
                return replace(library, code=writer.code(node, scope), dotted=dotted)
        if helper := self.helper(node, scope):
            assert isinstance(node, ast.Call)
            return self.call(helper, self.arguments(helper, node, scope))
        certainty = knowledge.certainty(node, scope)
        origin = (node, scope if is_written_out(node) else scope.frozen(reads(node)))
        value = UNKNOWN if certainty is Certainty.UNKNOWN else knowledge.value(node, scope)
        if value is not UNKNOWN and (certainty is Certainty.KNOWN or id(value) in knowledge.lent):
            return NameBinding(value, origin=origin)
        sealing = Sealing(self.claims, scope)
        reason = sealing.reason(node)
        is_result = sealing.has_result(node)
        key = owner.key if owner else node
        # A message may quote an answer, but its step is dropped unless an assertion reads it.
        if reason and not is_message(node) and (apart := self.claims.value_apart(node, scope)):
            return apart
        code = self._message_code(node, scope) if is_message(node) else writer.code(node, scope)
        variable = writer.variable(name, key)
        is_idle = self.is_lazy or value is not UNKNOWN or not has(node, *_MAY_RAISE)
        step = writer.add(
            [assignment(variable, code)], optional=is_idle or is_message(node), exposed=reason
        )
        if is_message(node) and not is_idle:
            start = len(writer.drafts)
            write_message(node, self.claims, scope)
            for each in writer.drafts[start:]:
                each.stands_in_for = step
        return NameBinding(code=load(variable), origin=origin, is_result=is_result)

    def _message_code(self, message: ast.expr, scope: Scope) -> ast.expr:
        """A list that a message only shows, such as an answer, does not become an input by that."""
        lent = self.knowledge.lent
        bindings = [self.knowledge.binding(name, scope) for name in reads(message)]
        not_lent = [each for each in bindings if id(each.value) not in lent]
        code = self.writer.code(message, scope)
        for binding in not_lent:
            if not binding.is_input:
                lent.pop(id(binding.value), None)
        return code

    def helper(self, node: ast.expr, scope: Scope) -> tuple[ast.FunctionDef, Scope] | None:
        """The function of the test that this calls, if it is better followed than kept."""
        if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
            return None
        found = definition_of(self.knowledge.binding(node.func.id, scope))
        if not found or not isinstance(tree := found[0], ast.FunctionDef) or tree.decorator_list:
            return None
        is_spread = has(node, ast.Starred) or not all(each.arg for each in node.keywords)
        if is_spread or tree.args.vararg or tree.args.kwarg or has(tree, ast.Yield, ast.YieldFrom):
            return None
        returns_early = any(has(e, ast.Return) for e in tree.body if not isinstance(e, ast.Return))
        if returns_early and Placing(self.claims, scope).can_run_apart(found):
            return None
        if any(map(is_assertion, ast.walk(tree))) or outer_names(tree):
            return found if self._depth < _MAX_DEPTH else None
        is_known = self.knowledge.certainty(node, scope) is not Certainty.UNKNOWN
        return None if returns_early or is_known or self._depth >= _MAX_DEPTH else found

    def arguments(
        self, helper: tuple[ast.FunctionDef, Scope], call: ast.Call, scope: Scope
    ) -> dict[str, NameBinding]:
        signature = helper[0].args
        names = [each.arg for each in (*signature.posonlyargs, *signature.args)]
        if len(call.args) > len(names):
            raise CannotDivideError(f"it calls `{helper[0].name}` with too many arguments")
        given = [
            *zip(names, call.args, strict=False),
            *((each.arg or "", each.value) for each in call.keywords),
        ]
        return {name: self.bound(node, scope, name) for name, node in given}

    def call(
        self,
        function: tuple[ast.FunctionDef, Scope],
        given: dict[str, NameBinding],
        on_yield: Callable[[NameBinding], None] | None = None,
    ) -> NameBinding:
        """Follow a function. If it is a fixture that yields, `on_yield` runs the test."""
        tree, home = function
        scope = Scope(home, tree)
        signature = tree.args
        scope.key = (tree, self._depth)
        scope.outer_names = outer_names(tree)
        defaults = [
            *zip(
                reversed([*signature.posonlyargs, *signature.args]),
                reversed(signature.defaults),
                strict=False,
            ),
            *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
        ]
        for parameter, default in defaults:
            if default and parameter.arg not in given:
                scope.names[parameter.arg] = self.bound(default, home, parameter.arg)
        scope.names |= given
        if on_yield:
            self._on_yield[scope] = on_yield
        self._depth += 1
        try:
            self.run(tree.body, scope)
        except _Jump as jump:
            return jump.binding or NameBinding(None)
        finally:
            self._depth -= 1
        return NameBinding(None)

    def _loop(self, node: ast.For | ast.While, scope: Scope) -> None:
        rows = self._turns(node, scope) if isinstance(node, ast.While) else self._table(node, scope)
        if rows is None:
            self.run_or_write(node, scope)
            return
        for number, _ in enumerate(rows):
            if number > _MAX_ROWS:
                raise CannotDivideError(f"a loop in it has more than {_MAX_ROWS:,} turns")
            try:
                self.run(node.body, scope)
            except _Jump as jump:
                if isinstance(jump.node, ast.Return):
                    raise
                if isinstance(jump.node, ast.Break):
                    return
        self.run(node.orelse, scope)

    def _turns(self, node: ast.While, scope: Scope) -> Iterator[None] | None:
        def turns() -> Iterator[None]:
            while value := self._known(node.test, scope):
                if value is UNKNOWN:
                    raise CannotDivideError("a result decides when a loop ends")
                with self._row():
                    yield

        is_known = self.knowledge.certainty(node.test, scope) is Certainty.KNOWN
        return turns() if is_known and self.asserts(node, scope) else None

    def asserts(self, node: ast.AST, scope: Scope) -> bool:
        calls = (each for each in ast.walk(node) if isinstance(each, ast.Call))
        is_followed = has(node, ast.Return, ast.Yield) or any(self.helper(e, scope) for e in calls)
        return is_followed or any(map(is_assertion, ast.walk(node)))

    def _table(self, node: ast.For, scope: Scope) -> Iterator[None] | None:
        """Binds the loop's names for each row. A loop that asserts nothing stays a loop."""
        rows = self.rows(node.iter, scope) if self.asserts(node, scope) else None

        def bind_each() -> Iterator[None]:
            for row, home in rows or ():
                with self._row():
                    self.assign(node.target, row, scope, home)
                    yield

        return None if rows is None else bind_each()

    @contextmanager
    def _row(self) -> Iterator[None]:
        outer = self.writer.row
        self.writer.row = next(self._rows)
        try:
            yield
        finally:
            self.writer.row = next(self._rows) if self.splits_assertions else outer

    def rows(self, node: ast.expr, scope: Scope) -> Rows | None:
        """An expression for each item of a table, even if some of its cells are unknown."""
        match node:
            case ast.List(items) | ast.Tuple(items) if not has(node, ast.Starred):
                return [(each, scope) for each in items]
            case ast.Name(name):
                origin = self.knowledge.binding(name, scope).origin
                # Only a table that nothing else can have changed is taken from its source.
                uses = ast.walk(scope.node) if scope.node else ()
                is_untouched = sum(getattr(each, "id", "") == name for each in uses) <= 2
                is_unknown = self.knowledge.certainty(node, scope) is Certainty.UNKNOWN
                is_display = origin and isinstance(origin[0], ast.List | ast.Tuple)
                if origin and is_display and is_untouched and is_unknown:
                    return self.rows(*origin)
        table = self.knowledge.known(node, scope)
        if table is UNKNOWN or not hasattr(table, "__iter__"):
            return None
        self.writer.note_answers(node, scope)
        return KnownRows(list(islice(table, _MAX_ROWS + 2)), scope)


def _jumps(node: ast.AST) -> bool:
    """Does a `break` or `continue` leave this statement?"""
    if isinstance(node, (ast.For, ast.While, *DEFINITIONS)):
        return False
    is_jump = isinstance(node, ast.Break | ast.Continue)
    return is_jump or any(map(_jumps, ast.iter_child_nodes(node)))
