"""Follows the examples of a doctest. Each has to print what it shows, and nothing else."""

import ast
import re
from typing import Any

from .division import Division
from .known import Certainty
from .model import ANY_OUTPUT, UNKNOWN, Example, Scope, TestForm
from .sealing import Sealing, is_trivial
from .syntax import DEFINITIONS, expression, has, load, rebuilt, statements
from .walker import Walker

_EXACT = {"text": "exact"}
_CAPTURE = """
with std_contextlib.redirect_stdout(std_io.StringIO()) as printed:
    pass
"""
# How NumPy shows a value, even a truth value, depends on options that the code may have set.
_PRINT_OPTIONS = """{
    name: value
    for name, value in std_sys.modules['numpy'].get_printoptions().items()
    if std_isinstance(value, (std_int, std_float, std_str))
} if std_sys.modules.get('numpy') else {}"""
_SET_PRINT_OPTIONS = """\
actual, print_options = actual
if print_options:
    import numpy
    numpy.set_printoptions(**print_options)
"""
# pytest adds these options to doctest's.
_OF_PYTEST = {"NUMBER", "ALLOW_UNICODE", "ALLOW_BYTES"}


class Session:
    def __init__(
        self, walker: Walker, scope: Scope, keeps_last_value: bool, is_otters: bool
    ) -> None:
        self._walker = walker
        self._claims = walker.claims
        self._writer = walker.writer
        self._scope = scope
        self._keeps_last_value = keeps_last_value
        self._is_otters = is_otters

    def follow(self, example: Example, body: list[ast.stmt]) -> None:
        """`body` has the example's statements, with those of any helper that it imports."""
        want = re.sub(r"(?m)^<BLANKLINE>[ \t]*$", "", example.want)
        example = example._replace(want=want)
        body = [self._with_module_names(each) for each in body]
        match ast.parse(example.source).body:
            case _ if ANY_OUTPUT in example.flags:
                self._walker.run(body, self._scope)
                self._claims.add_unused(self._scope)
            case _ if example.exception:
                self._raises(example, body)
            case [ast.Expr()] if isinstance(body[0], ast.Expr):
                self._shows(example, body[0].value)
            case [ast.For() | ast.While() | ast.If() | ast.With() | ast.Try()] if want or not has(
                body[0], ast.Assert
            ):
                self._prints(example, _displaying(body[0]))
            case _ if want:
                self._prints(example, ast.If(ast.Constant(True), body, []))
            case _:
                self._silently(body)

    def _with_module_names(self, node: Any) -> Any:
        """In a doctest, `vars()` and `globals()` hold the names of the solution."""
        match node:
            case ast.Call(ast.Name("vars" | "globals" | "locals" | "dir" as name), [], []):
                module = f"std_sys.modules[{self._walker.knowledge.module!r}]"
                return expression(f"std_{'dir' if name == 'dir' else 'vars'}({module})")
        return node if isinstance(node, DEFINITIONS) else rebuilt(node, self._with_module_names)

    def _silently(self, body: list[ast.stmt]) -> None:
        start = len(self._writer.drafts)
        self._walker.run(body, self._scope)
        for draft in self._writer.drafts[start:]:
            if not draft.optional:
                draft.keys |= {"stdout": "", "compare": draft.keys.get("compare", {}) | _EXACT}

    def _shows(self, example: Example, node: ast.expr) -> None:
        scope = self._scope
        writer = self._writer
        if self._keeps_last_value and example.want:
            self._silently(statements("_ = x", x=node))
            node = load("_")
        is_known = self._walker.knowledge.certainty(node, scope) is Certainty.KNOWN
        known = self._walker.knowledge.value(node, scope) if is_known else UNKNOWN
        if known is not UNKNOWN and example.want == ("" if known is None else f"{known!r}\n"):
            return
        value = _value_shown(example.want)
        place = Sealing(self._claims, scope)
        reason = place.reason(node, is_verdict=value is UNKNOWN or is_trivial(value))
        if reason and writer.form is not TestForm.ASSERTS and self._shows_apart(example, node):
            return
        needs_text = value is UNKNOWN or _is_loose(example) or self._is_otters
        if needs_text or writer.form is not TestForm.PINNED:
            is_call = isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
            may_print = is_call and value is UNKNOWN and not example.source.startswith("print(")
            self._prints(example, _displaying(ast.Expr(node)), self._is_otters and may_print)
            return
        # Equal text means equal types, and the same order of keys.
        rules = _EXACT | {"strict_types": True, "key_order": True}
        keys = {"expected": value, "stdout": "", "compare": rules}
        writer.add([ast.Expr(writer.code(node, scope))], keys=keys, exposed=reason)

    def _shows_apart(self, example: Example, node: ast.expr) -> bool:
        division = Division(self._claims, self._scope)
        rest = division.of(node)
        if division.reason():
            return False
        code = self._claims.condition_code(rest, self._scope)
        shown = example.want.rstrip("\n")
        if not shown:
            test = expression("x is None", x=code)
        elif _is_loose(example):
            test = _checked(example, expression("repr(x) + '\\n'", x=code))
        else:
            test = expression("repr(x) == shown", x=code, shown=ast.Constant(shown))
        draft = self._claims.add_condition(ast.Expr(test), division.code, self._scope)
        draft.keys |= {"stdout": "", "compare": _EXACT}
        if self._is_otters:
            [run] = draft.code
            assert isinstance(run, ast.Expr)
            options = self._writer.code(expression(_PRINT_OPTIONS), self._scope)
            run.value = ast.Tuple([run.value, options], ast.Load())
            draft.keys["satisfies"] = _SET_PRINT_OPTIONS + draft.keys["satisfies"]
        return True

    def _prints(self, example: Example, node: ast.stmt, may_lack_end: bool = False) -> None:
        writer = self._writer
        scope = self._scope
        reason = Sealing(self._claims, scope).reason(node)
        code = writer.statement(node, scope)
        if not (may_lack_end or _is_loose(example)) and writer.form is not TestForm.ASSERTS:
            writer.add([code], keys={"stdout": example.want, "compare": _EXACT}, exposed=reason)
            return
        capture: Any = writer.statement(statements(_CAPTURE)[0], scope)
        capture.body = [code]
        text = writer.code(expression("printed.getvalue()"), scope)
        # doctest adds a missing last line end.
        got = expression("actual.removesuffix('\\n') + '\\n' if actual else ''")
        keys = {"satisfies": ast.unparse(_checked(example, got))}
        writer.add([capture, ast.Expr(text)], keys=keys, exposed=reason)

    def _raises(self, example: Example, body: list[ast.stmt]) -> None:
        name, _, message = example.exception.removesuffix("\n").partition(": ")
        if self._writer.form is not TestForm.PINNED:
            name = name.rpartition(".")[2]
        keys: dict[str, Any] = {"raises": name, "compare": _EXACT | {"exact_class": True}}
        counts = "IGNORE_EXCEPTION_DETAIL" not in example.flags
        shown = example._replace(want=message)
        if counts and not _is_loose(shown):
            keys["message"] = message
        error = self._walker.blocks.raising(body, self._scope, keys)
        if counts and _is_loose(shown):
            condition = ast.unparse(_checked(shown, load("actual")))
            assert error.code
            self._writer.add(statements("str(x)", x=error.code), keys={"satisfies": condition})


def _value_shown(want: str) -> Any:
    """The value that Python's prompt shows with just this text, or UNKNOWN."""
    try:
        value = ast.literal_eval(want or "None")
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return UNKNOWN
    is_shown_so = not want or (value is not None and f"{value!r}\n" == want)
    return value if is_shown_so and "Ellipsis" not in want else UNKNOWN


def _is_loose(example: Example) -> bool:
    """Could one of its options let another text pass?"""
    flags = set(example.flags)
    has_gap = "ELLIPSIS" in flags and "..." in example.want
    return has_gap or bool(example.want and flags & {"NORMALIZE_WHITESPACE", *_OF_PYTEST})


def _checked(example: Example, got: ast.expr) -> ast.expr:
    """An expression in which doctest's own checker compares the text."""
    checker = "__import__('doctest').OutputChecker()"
    if _OF_PYTEST.intersection(example.flags):
        checker = "__import__('_pytest.doctest').doctest._get_checker()"
    flags = f"sum(map(__import__('doctest').register_optionflag, {example.flags}))"
    template = f"{checker}.check_output(want, got, {flags if example.flags else 0})"
    return expression(template, want=ast.Constant(example.want), got=got)


def _displaying(node: Any) -> Any:
    """At the prompt, each expression that stands alone shows its value."""
    if isinstance(node, ast.Expr):
        is_print = getattr(getattr(node.value, "func", None), "id", "") == "print"
        return node if is_print else ast.Expr(expression("std_sys.displayhook(x)", x=node.value))
    return node if isinstance(node, (*DEFINITIONS, ast.expr)) else rebuilt(node, _displaying)
