"""Tells whether code that a step would run gives an answer away."""

import ast
import re

from .known import Grade, Knowledge, definition_of
from .literals import MUTABLE
from .model import Scope
from .syntax import called_name

TYPE_TESTS = ("isinstance", "issubclass", "hasattr", "callable")
# A function with such a name compares, even if it comes with the solution, as `is_same_tree` does.
_COMPARING = re.compile("same|equal|close|(start|end)swith|__(eq|contains)__|is(sub|super)set")
_CONTAINERS = ("list", "tuple", "set", "frozenset", "dict", "sorted")
_VALUE = "value"


class Answers:
    def __init__(self, knowledge: Knowledge, scope: Scope) -> None:
        self._knowledge, self._scope = knowledge, scope

    def held_by(self, node: ast.AST, is_truth: bool = True) -> bool:
        """Does this code compare a result with something that the test spells out?

        `is_truth` says that only the truth of the code counts, so a call in it may be comparing.
        """
        if isinstance(node, ast.Lambda) or self._grade(node) is Grade.KNOWN:
            return False
        if isinstance(node, ast.Compare) and self._compares(node):
            return True
        if isinstance(node, ast.Call) and is_truth and self._call_compares(node):
            return True
        is_truth = is_truth and not (isinstance(node, ast.Call) and self._is_own(node.func))
        return any(self.held_by(each, is_truth) for each in ast.iter_child_nodes(node))

    def _compares(self, node: ast.Compare) -> bool:
        sides = [node.left, *node.comparators]
        values = (self._knowledge.known(each, self._scope) for each in sides)
        if isinstance(node.ops[0], ast.Is) and any(isinstance(each, MUTABLE) for each in values):
            # A list that is compared by identity is an input.
            return False
        spelled = list(filter(None, map(self._spelling, sides)))
        # Between two objects that are made alike, the comparison itself is what is tested.
        is_alike = len(spelled) == 2 and spelled[0] == spelled[1] != _VALUE
        return bool(spelled) and not is_alike

    def _call_compares(self, call: ast.Call) -> bool:
        name, args = called_name(call), call.args
        if name in TYPE_TESTS or not args:
            return False
        if self._is_own(call.func):
            has_result = any(self._grade(each) is Grade.UNKNOWN for each in args)
            return bool(_COMPARING.search(name)) and len(args) == 2 and has_result
        binding = self._scope.find(getattr(call.func, "id", ""))
        if binding and (helper := definition_of(binding)):
            return len(args) > 1 or any(isinstance(e, ast.Compare) for e in ast.walk(helper[0]))
        is_function = bool(self._knowledge.dotted(call.func, self._scope))
        is_comparing = len(args) > 1 if is_function else bool(_COMPARING.search(name))
        return is_comparing and any(self._spelling(each) == _VALUE for each in args)

    def _spelling(self, node: ast.expr) -> str:
        """For a value that the test spells out, "value" or the name of what makes it; else ""."""
        knowledge, scope = self._knowledge, self._scope
        if self._grade(node) is not Grade.UNKNOWN:
            value = knowledge.known(node, scope)
            return "" if value is None or isinstance(value, type) else _VALUE
        if dotted := knowledge.dotted(node, scope):
            return _VALUE if dotted.rpartition(".")[2].isupper() else ""
        match node:
            case ast.Name(name) if origin := knowledge.binding(name, scope).origin:
                tree, home = origin
                return (
                    Answers(knowledge, home)._spelling(tree) if isinstance(tree, ast.expr) else ""
                )
            case ast.Attribute(whole):
                return self._spelling(whole)
            case ast.Call():
                return self._maker(node)
            case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts) | ast.Dict(_, parts):
                return _VALUE if any(map(self._spelling, parts)) else ""
            case ast.BinOp(a, _, b) if Grade.KNOWN in (self._grade(a), self._grade(b)):
                return _VALUE
        return _VALUE if isinstance(node, ast.JoinedStr) else ""

    def _maker(self, call: ast.Call) -> str:
        dotted = self._knowledge.dotted(call.func, self._scope)
        parts = [*call.args, *(each.value for each in call.keywords)]
        spelled = list(filter(None, map(self._spelling, parts)))
        if dotted.startswith("builtins."):
            return spelled[0] if spelled and called_name(call) in _CONTAINERS else ""
        is_named = dotted or isinstance(call.func, ast.Name)
        is_given = spelled or called_name(call)[:1].isupper()
        return dotted or ast.unparse(call.func) if is_named and is_given else ""

    def _is_own(self, node: ast.expr) -> bool:
        return self._knowledge.is_own(self._knowledge.dotted(node, self._scope))

    def _grade(self, node: ast.AST) -> Grade:
        return self._knowledge.grade(node, self._scope)
