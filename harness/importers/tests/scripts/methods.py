"""Says what unittest's and mock's `assert*` methods mean, as `assert` statements."""

import ast

from .syntax import arguments, expression

_UNITTEST = {
    **dict.fromkeys(("Equal", "Equals", "MultiLineEqual", "DictEqual", "SetEqual"), "a == b"),
    **dict.fromkeys(("ListEqual", "TupleEqual"), "a == b"),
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
    "Regex": "std_re.search(b, a)",
    "NotRegex": "not std_re.search(b, a)",
    "SequenceEqual": "std_list(a) == std_list(b)",
    **dict.fromkeys(("AlmostEqual", "AlmostEquals"), "std_abs(a - b) <= room"),
    "NotAlmostEqual": "std_abs(a - b) > room",
}
_LAST_CALL = "(m.call_args.args, m.call_args.kwargs) == (args, kwargs)"
_MOCK = {
    "assert_called": "m.called",
    "assert_not_called": "m.call_count == 0",
    "assert_called_once": "m.call_count == 1",
    "assert_called_with": _LAST_CALL,
    "assert_called_once_with": f"m.call_count == 1 and {_LAST_CALL}",
}
_KEYWORDS = {
    **dict.fromkeys(("first", "expr", "obj", "member", "text", "expr1"), "a"),
    **dict.fromkeys(("second", "cls", "container", "expected_regex", "expr2"), "b"),
}


def as_assert(node: ast.AST) -> ast.Assert | None:
    """None if the statement is not such a call, or if no `assert` says the same."""
    match node:
        case ast.Expr(ast.Call(ast.Name("self.fail") | ast.Attribute(ast.Name("pytest"), "fail"))):
            return ast.Assert(ast.Constant(False), None)
        case ast.Expr(ast.Call(ast.Name(name)) as call) if name.startswith("self.assert"):
            test = _of_unittest(name.removeprefix("self.assert"), call)
        case ast.Expr(ast.Call(ast.Attribute(mock, name)) as call) if name in _MOCK:
            keys = [ast.Constant(each.arg) if each.arg else None for each in call.keywords]
            kwargs = ast.Dict(list(keys), [each.value for each in call.keywords])
            args = ast.Tuple(call.args, ast.Load())
            test = expression(_MOCK[name], m=mock, args=args, kwargs=kwargs)
        case _:
            return None
    return ast.Assert(test, None) if test else None


def _of_unittest(method: str, call: ast.Call) -> ast.expr | None:
    template = _UNITTEST.get(method)
    given = arguments(call, "a", "b", "places", "msg", "delta")
    parts = {_KEYWORDS.get(name, name): each for name, each in given.items()}
    if not template or any(isinstance(each, ast.Starred) for each in call.args):
        return None
    if "a" not in parts or ("b" not in parts and "b" in template.replace("abs", "")):
        return None
    if method == "SequenceEqual" and len(parts.keys() - {"msg"}) > 2:
        return None
    if "room" in template:
        places = parts.get("places", ast.Constant(7))
        parts["room"] = parts.get("delta") or expression("std_float(f'5e{-n - 1}')", n=places)
    return expression(template, **parts)
