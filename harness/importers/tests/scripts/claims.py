"""Divides an assertion into a step that observes, and what that step should give."""

import ast
import copy
import math
import re
from typing import Any

from .answers import TYPE_TESTS, Answers
from .known import Grade
from .literals import MUTABLE, is_plain
from .model import UNKNOWN, CannotDivideError, Form, LeftOutError, Scope
from .shortcuts import expect_of_earlier_step
from .syntax import arguments, called_name, expression, free_names
from .writing import Writer

_OPPOSITES = {ast.Eq: ast.NotEq, ast.Is: ast.IsNot, ast.In: ast.NotIn}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}
_DENIALS = (ast.NotEq, ast.IsNot, ast.NotIn)
_ANCHORS = {"re.search": "{}", "re.match": r"\A(?:{})", "re.fullmatch": r"\A(?:{})\Z"}
_TYPED = {"strict_types": True}


class Claim:
    """One assertion, in the scope in which it stands."""

    def __init__(self, writer: Writer, scope: Scope) -> None:
        self._writer, self._knowledge, self._scope = writer, writer.knowledge, scope
        self._answers = Answers(writer.knowledge, scope)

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
        # A value that the result must differ from is no answer: nearly any result would pass.
        is_denial = isinstance(test, ast.Compare) and all(isinstance(e, _DENIALS) for e in test.ops)
        parts = ast.iter_child_nodes(test) if is_denial else [test]
        if any(self._answers.held_by(each, not is_denial) for each in parts):
            self._keep(test, "no expected value can stand for its comparison")
            return
        is_wanted = True
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            test, is_wanted = test.operand, False
        if not isinstance(test, ast.Compare) and called_name(test) not in (*TYPE_TESTS, "all"):
            test = expression("std_bool(x)", x=test)
        code = self._writer.code(test, self._scope)
        self._writer.add([ast.Expr(code)], keys={"expected": is_wanted})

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
                if (value := self._known(b)) is None or value is UNKNOWN:
                    return self._equal(a, b)
                if type(value) in (bool, int, str):
                    return self._equal(a, b, **_TYPED)
                return expect_of_earlier_step(self._writer, self._scope, a, b, UNKNOWN)
        return self._matches(test)

    def _matches(self, test: ast.expr) -> bool:
        match test:
            case ast.Compare(ast.Call() as a, [ast.IsNot()], [ast.Constant(None)]):
                return self._dotted(a.func) in _ANCHORS and self._matches(a)
            case ast.Compare(a, [ast.In()], [b]) if self._writer.form is Form.SHORT:
                if isinstance(text := self._known(a), str) and text:
                    return self._expect(b, re.compile(_escaped(text)))
            case ast.Call(f, [a, b], []) if template := _ANCHORS.get(self._dotted(f)):
                if isinstance(regex := self._known(a), str | re.Pattern):
                    regex = re.compile(regex)
                    return self._expect(b, re.compile(template.format(regex.pattern), regex.flags))
            case ast.Call(ast.Attribute(a, "startswith" | "endswith" as method), [b], []):
                if isinstance(text := self._known(b), str):
                    template = r"\A{}" if method == "startswith" else r"{}\Z"
                    return self._expect(a, re.compile(template.format(_escaped(text))))
        return False

    def _one_of_the_constants(self, actual: ast.expr, constant: ast.expr) -> bool:
        """Each implementation chooses its own values for constants, so the answer is the name."""
        outer, _, name = (dotted := self._dotted(constant)).rpartition(".")
        if not (name.isupper() and self._knowledge.is_own(dotted)) or self._dotted(actual):
            return False
        choices = {
            own: node
            for node in self._writer.constants
            if (own := self._dotted(node).removeprefix(f"{outer}.")).isidentifier()
        }
        if len(choices) < 2 or name not in choices:
            return False
        names = sorted(choices)
        table = ast.Dict([choices[each] for each in names], [ast.Constant(each) for each in names])
        return self._expect(expression("table.get(x)", table=table, x=actual), name)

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
            if expect_of_earlier_step(self._writer, self._scope, a, b, UNKNOWN):
                return True
            return not rules and (
                self._one_of_the_constants(a, b) or self._one_of_the_constants(b, a)
            )
        self._writer.note_answers(b, self._scope)
        return self._expect(a, copy.deepcopy(value), **rules)

    def _expect(self, actual: ast.expr, value: object, **rules: Any) -> bool:
        if expect_of_earlier_step(self._writer, self._scope, actual, None, value):
            return True
        if self._answers.held_by(actual, is_truth=isinstance(value, bool)):
            return False
        keys = {"expected": value} | ({"compare": rules} if rules else {})
        self._writer.add([ast.Expr(self._writer.code(actual, self._scope))], keys=keys)
        return True

    def _keep(self, test: ast.expr, reason: str) -> None:
        self._writer.add([ast.Assert(self._writer.code(test, self._scope), None)], exposed=reason)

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


def _escaped(text: str) -> str:
    return re.escape(text).replace("\\ ", " ")
