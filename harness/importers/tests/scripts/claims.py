"""Divides an assertion into a step that observes, and what that step should give."""

import ast
import copy
import math
import re
from typing import Any

from .known import Grade, definition_of
from .literals import MUTABLE, is_plain
from .model import UNKNOWN, CannotDivideError, Form, LeftOutError, Scope
from .shortcuts import expect_of_earlier_step
from .syntax import arguments, called_name, expression, free_names
from .writing import Writer

_OPPOSITES = {ast.Eq: ast.NotEq, ast.Is: ast.IsNot, ast.In: ast.NotIn}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}
_COMPARING_METHODS = ("startswith", "endswith", "equals", "__eq__", "__contains__")
_TYPE_TESTS = ("isinstance", "issubclass", "hasattr", "callable")
_TYPED = {"strict_types": True}


class Claim:
    """One assertion, in the scope in which it stands."""

    def __init__(self, writer: Writer, scope: Scope) -> None:
        self._writer, self._knowledge, self._scope = writer, writer.knowledge, scope

    def add(self, test: ast.expr) -> None:
        match test:
            case ast.BoolOp(ast.And(), parts):
                for part in parts:
                    self.add(part)
                return
            case ast.BoolOp(ast.Or(), [first, *rest]) if self._grade(first) is Grade.KNOWN:
                if (value := self._known(first)) is not UNKNOWN:
                    if not value:
                        self.add(ast.BoolOp(ast.Or(), rest) if rest[1:] else rest[0])
                    return
            case ast.UnaryOp(ast.Not(), ast.Compare(a, [op], [b])) if type(op) in _OPPOSITES:
                test = ast.Compare(a, [_OPPOSITES[type(op)]()], [b])
        if self._grade(test) is Grade.KNOWN and (value := self._known(test)) is not UNKNOWN:
            self._constant(test, value)
        elif self._writer.form is Form.ASSERTS:
            self._keep(test, "the solution passes it only as written, as with its own `__eq__`")
        elif not (self._within_tolerance(test) or self._divide(test)):
            self._truth(test)

    def _truth(self, test: ast.expr) -> None:
        if self.holds_answer(test):
            self._keep(test, "no expected value can stand for its comparison")
            return
        is_wanted = True
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            test, is_wanted = test.operand, False
        if not isinstance(test, ast.Compare) and called_name(test) not in (*_TYPE_TESTS, "all"):
            test = expression("std_bool(x)", x=test)
        self._expect(test, is_wanted)

    def add_count_equal(self, call: ast.Call) -> bool:
        if len(call.args) < 2 or self._writer.form is Form.ASSERTS:
            return False
        sides = (expression("std_list(x)", x=each) for each in call.args[:2])
        return self._equal(*sides, ignore_order=True)

    def _constant(self, test: ast.expr, value: object) -> None:
        if not value:
            raise LeftOutError(f"`{ast.unparse(test)[:60]}` fails whatever the code does")
        values = [self._knowledge.binding(name, self._scope).value for name in free_names(test)]
        parts = [part for each, _ in self._knowledge.lent.values() for part in _parts(each)]
        if {id(each) for each in values if isinstance(each, MUTABLE)} & set(map(id, parts)):
            raise CannotDivideError("it looks at a part of an argument after the call")

    def _within_tolerance(self, test: ast.expr) -> bool:
        match test:
            case ast.Compare(ast.Call(f, [gap]), [ast.Lt() | ast.LtE() as op], [room]):
                if self._dotted(f) not in ("builtins.abs", "math.fabs"):
                    return False
                a, b = gap, expression("0.0")
                if isinstance(gap, ast.BinOp) and isinstance(gap.op, ast.Sub):
                    a, b = gap.left, gap.right
                return self._near(a, b, self._known(room), isinstance(op, ast.Lt))
            case ast.Call(f, [a, b]) if self._dotted(f) == "math.isclose":
                given = {k: self._known(v) for k, v in arguments(test).items()}
                rule = {"rel": given.get("rel_tol", 1e-9), "abs": given.get("abs_tol", 0)}
                return UNKNOWN not in rule.values() and self._equal(a, b, tolerance=rule)
            case ast.Compare(a, [ast.Eq()], [b]):
                return self._approx(a, b) or self._approx(b, a)
        return False

    def _divide(self, test: ast.expr) -> bool:
        match test:
            case ast.Compare(a, [ast.Eq()], [b]):
                return self._equal(a, b)
            case ast.Compare(a, [ast.Is()], [b]):
                a, b = sorted((a, b), key=self._grade, reverse=True)
                if (value := self._known(b)) is None or isinstance(value, bool):
                    return self._equal(a, b, **({} if value is None else _TYPED))
                return expect_of_earlier_step(self._writer, self._scope, a, b, UNKNOWN)
            case ast.Compare(a, [ast.In()], [b]) if self._writer.form is Form.SHORT:
                if isinstance(text := self._known(a), str) and text:
                    return self._expect(b, re.compile(re.escape(text).replace("\\ ", " ")))
            case ast.Call(f, [a, b], []) if self._dotted(f) == "re.search":
                if isinstance(regex := self._known(a), str | re.Pattern):
                    return self._expect(b, re.compile(regex))
        return False

    def _near(self, a: ast.expr, b: ast.expr, room: Any, is_open: bool) -> bool:
        a, b = sorted((a, b), key=self._grade, reverse=True)
        middle = self._known(b)
        if not isinstance(room, int | float) or not isinstance(middle, int | float | complex):
            return False
        if (
            is_open
            and room in (abs(middle + room - middle), abs(middle - room - middle))
            and middle
        ):
            room = math.nextafter(room, 0)
        return self._expect(a, _inexact(middle, room), tolerance={"abs": room})

    def _approx(self, actual: ast.expr, other: ast.expr) -> bool:
        if not (isinstance(other, ast.Call) and self._dotted(other.func) == "pytest.approx"):
            return False
        given = {k: self._known(v) for k, v in arguments(other, "expected", "rel", "abs").items()}
        if any(each is UNKNOWN for each in given.values()) or not is_plain(given["expected"]):
            return False
        expected, rel, least = given["expected"], given.get("rel"), given.get("abs")
        room = {"abs": 1e-12 if least is None else least}
        if rel is not None or least is None:
            room["rel"] = 1e-6 if rel is None else rel
        rules = {"any_sequence": True} if isinstance(expected, list | tuple) else {}
        return self._expect(actual, _inexact(expected, 1), tolerance=room, **rules)

    def _equal(self, a: ast.expr, b: ast.expr, **rules: Any) -> bool:
        a, b = sorted((a, b), key=self._grade, reverse=True)
        value = self._known(b)
        if not is_plain(value):
            return expect_of_earlier_step(self._writer, self._scope, a, b, UNKNOWN)
        for name in free_names(b):
            table = self._knowledge.binding(name, self._scope).value
            if isinstance(table, (*MUTABLE, tuple)):
                self._writer.answers[id(table)] = table
        return self._expect(a, copy.deepcopy(value), **rules)

    def _expect(self, actual: ast.expr, value: object, **rules: Any) -> bool:
        if expect_of_earlier_step(self._writer, self._scope, actual, None, value):
            return True
        if self.holds_answer(actual, is_truth=isinstance(value, bool)):
            return False
        keys = {"expected": value} | ({"compare": rules} if rules else {})
        self._writer.add([ast.Expr(self._writer.code(actual, self._scope))], keys=keys)
        return True

    def _keep(self, test: ast.expr, reason: str) -> None:
        self._writer.add([ast.Assert(self._writer.code(test, self._scope), None)], exposed=reason)

    def holds_answer(self, node: ast.AST, is_truth: bool = True) -> bool:
        """Does this code compare a result with something that the test spells out?

        `is_truth` says that only the truth of the code counts, so a call in it may be comparing.
        """
        match node:
            case ast.Compare(left, ops, rest):
                sides = [left, *rest]
                if isinstance(ops[0], ast.Is | ast.IsNot) and not rest[1:]:
                    sides = [each for each in sides if not self._is_object_given(each)]
                spelled = list(filter(None, map(self._spelling, sides)))
                # Between two objects that are made alike, the comparison is what is tested.
                is_alike = len(spelled) == 2 and spelled[0] == spelled[1] != "value"
                if spelled and not is_alike and self._grade(node) is not Grade.KNOWN:
                    return True
            case ast.Call(function, args) if self._knowledge.is_own(self._dotted(function)):
                inputs = (each for each in args if not isinstance(each, ast.Lambda))
                if is_truth and any(map(self._is_result, args)) and self._is_comparer(node):
                    return True
                return any(self.holds_answer(each, False) for each in inputs)
            case ast.Call(function, args) if is_truth and called_name(node) not in _TYPE_TESTS:
                is_helper = isinstance(function, ast.Name) or self._dotted(function)
                is_comparing = called_name(node) in _COMPARING_METHODS or (is_helper and args[1:])
                if is_comparing and any(map(self._spelling, args)):
                    return True
                binding = self._scope.find(getattr(function, "id", ""))
                if binding and (helper := definition_of(binding)) and args:
                    return any(isinstance(each, ast.Compare) for each in ast.walk(helper[0]))
            case ast.Lambda():
                return False
        return any(self.holds_answer(each, is_truth) for each in ast.iter_child_nodes(node))

    def _is_comparer(self, call: ast.Call) -> bool:
        """The solution's file may bring a helper such as `is_same_tree`."""
        return bool(re.search("same|equal|close", called_name(call))) and len(call.args) == 2

    def _is_result(self, node: ast.expr) -> bool:
        return self._grade(node) is Grade.UNKNOWN

    def _is_object_given(self, node: ast.expr) -> bool:
        return self._grade(node) is Grade.LENT

    def _spelling(self, node: ast.expr) -> str:
        """For a value that the test spells out, "value" or the name of what makes it; else ""."""
        if self._grade(node) is not Grade.UNKNOWN:
            value = self._known(node)
            return "" if value is None or isinstance(value, type) else "value"
        if self._dotted(node):
            return "value" if self._dotted(node).rpartition(".")[2].isupper() else ""
        match node:
            case ast.Name(name) if origin := self._knowledge.binding(name, self._scope).origin:
                tree, home = origin
                return (
                    Claim(self._writer, home)._spelling(tree) if isinstance(tree, ast.expr) else ""
                )
            case ast.Call(function, args, keywords) if self._dotted(function) or isinstance(
                function, ast.Name
            ):
                parts = [*args, *(each.value for each in keywords)]
                is_given = any(map(self._spelling, parts)) or called_name(node)[:1].isupper()
                return ast.unparse(function) if is_given else ""
            case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts) | ast.Dict(_, parts):
                return "value" if any(map(self._spelling, parts)) else ""
            case ast.BinOp(a, _, b) if Grade.KNOWN in (self._grade(a), self._grade(b)):
                return "value"
            case ast.JoinedStr():
                return "value"
        return ""

    def _grade(self, node: ast.AST) -> Grade:
        return self._knowledge.grade(node, self._scope)

    def _known(self, node: ast.expr) -> Any:
        return self._knowledge.known(node, self._scope)

    def _dotted(self, node: ast.expr) -> str:
        return self._knowledge.dotted(node, self._scope)


def _inexact(value: Any, room: float) -> Any:
    """A tolerance does not apply between two integers."""
    if isinstance(value, list | tuple):
        return [_inexact(each, room) for each in value]
    return float(value) if type(value) is int and room >= 1 and abs(value) < 2**53 else value


def _parts(value: Any) -> list[object]:
    inner = value.values() if isinstance(value, dict) else value
    children = inner if isinstance(value, list | tuple | dict) else ()
    return [value, *(part for child in children for part in _parts(child))]
