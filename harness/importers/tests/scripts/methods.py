"""Says what unittest's and mock's simple `assert*` methods mean, as `assert` statements.

unittest's other methods are left as they are, and are called on the plain values.
"""

import ast
import re
from typing import Any

from .syntax import arguments, called_name, expression, parts_of

_UNITTEST = {
    **dict.fromkeys(("Equal", "Equals"), "a == b"),
    **dict.fromkeys(("NotEqual", "NotEquals"), "a != b"),
    **dict.fromkeys(("True", "_"), "a"),
    "False": "not a",
    "Is": "a is b",
    "IsNot": "a is not b",
    "IsNone": "a is None",
    "IsNotNone": "a is not None",
    "In": "a in b",
    "NotIn": "a not in b",
    "IsInstance": "std_isinstance(a, b)",
    "NotIsInstance": "not std_isinstance(a, b)",
    "Less": "a < b",
    "LessEqual": "a <= b",
    "Greater": "a > b",
    "GreaterEqual": "a >= b",
}
# These also demand a type, which `==` does too if one side is written as that type.
_TYPED = {"ListEqual": ast.List, "TupleEqual": ast.Tuple, "DictEqual": ast.Dict}
_LAST_CALL = "(m.call_args.args, m.call_args.kwargs) == (args, kwargs)"
_MOCK = {
    "assert_called": "m.called",
    "assert_not_called": "m.call_count == 0",
    "assert_called_once": "m.call_count == 1",
    "assert_called_with": _LAST_CALL,
    "assert_called_once_with": f"m.call_count == 1 and {_LAST_CALL}",
}


def simplified(node: Any) -> Any:
    """As `without_messages`, but they are still computed. For statements inside others."""
    messages = [each for each in messages_of(node) if not isinstance(each, ast.Name | ast.Constant)]
    computed: list[ast.stmt] = [ast.Expr(each) for each in messages]
    plain = without_messages(node)
    if not computed:
        return plain
    body = [*computed, plain] if isinstance(node, ast.With) else [plain, *computed]
    return ast.If(ast.Constant(True), body, [])


def messages_of(node: ast.AST) -> list[ast.expr]:
    """What `without_messages` takes away, although Python computes it for a test that passes."""
    match node:
        case ast.With([ast.withitem(ast.Call() as call)]) if called_name(call) == "subTest":
            return parts_of(call)
        case ast.Expr(ast.Call(ast.Name(name)) as call) if name.startswith("self.assert"):
            kept = set(ast.walk(without_messages(node)))
            return [each for each in parts_of(call) if each not in kept]
    return []


def as_text(call: ast.Call) -> ast.expr:
    """An f-string that formats all that a `print` is given."""
    return ast.JoinedStr([ast.FormattedValue(each, ord("s"), None) for each in parts_of(call)])


def without_messages(node: Any) -> Any:
    """The statement as an `assert` if one says the same, and without what only words a failure."""
    match node:
        case ast.Assert(test):
            return ast.Assert(test, None)
        case ast.With([item], body) if called_name(item.context_expr) == "subTest":
            return ast.If(ast.Constant(True), body, [])
        case ast.Expr(ast.Call(ast.Name("self.fail") | ast.Attribute(ast.Name("pytest"), "fail"))):
            return ast.Assert(ast.Constant(False), None)
        case ast.Expr(ast.Call(ast.Name(name)) as call) if name.startswith("self.assert"):
            return _of_unittest(name.removeprefix("self.assert"), call)
        case ast.Expr(ast.Call(ast.Attribute(mock, name)) as call) if name in _MOCK:
            keys = [ast.Constant(each.arg) if each.arg else None for each in call.keywords]
            kwargs = ast.Dict(list(keys), [each.value for each in call.keywords])
            args = ast.Tuple(call.args, ast.Load())
            return ast.Assert(expression(_MOCK[name], m=mock, args=args, kwargs=kwargs), None)
    return node


def _of_unittest(method: str, call: ast.Call) -> ast.stmt:
    sides = call.args[:2]
    template = _UNITTEST.get(method, "")
    if method in _TYPED and any(isinstance(each, _TYPED[method]) for each in sides):
        template = "a == b"
    needed = 2 if re.search(r"\bb\b", template) else 1
    is_spread = any(isinstance(each, ast.Starred) for each in sides)
    if template and len(sides) >= needed and not is_spread:
        return ast.Assert(expression(template, **arguments(call, "a", "b")), None)
    if method.startswith(("Raises", "Warns")):
        return ast.Expr(call)
    args = sides if method.endswith("Equal") and "Almost" not in method else call.args
    if method == "CountEqual":
        # It reads out an iterator, which cannot leave the code's process.
        args = [e if _is_listed(e) else expression("std_list(x)", x=e) for e in args]
    return ast.Expr(ast.Call(call.func, args, [e for e in call.keywords if e.arg != "msg"]))


def _is_listed(node: ast.expr) -> bool:
    return isinstance(node, ast.List) or called_name(node) == "std_list"
