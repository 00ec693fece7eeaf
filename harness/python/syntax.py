"""Decodes and parses foreign source in the harness's own process. Nothing of it runs."""

import ast
import codecs
import io
import re
import threading
import tokenize
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from types import CodeType

# Threads share the warning filters and, in Python 3.11, the parser's count of its depth.
_PARSER_LOCK = threading.Lock()
_CODING = re.compile(rb"[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)")
_QUADRATIC_CODINGS = ("idna", "punycode")


class TooComplexError(RecursionError):
    """The source may be valid, but parsing it would take too much time or stack."""


def coding_of(code: bytes) -> str:
    """The encoding in which Python would read a file. An unknown one raises SyntaxError."""
    _refuse_slow_coding(code)
    return tokenize.detect_encoding(io.BytesIO(code).readline)[0]


def _refuse_slow_coding(code: bytes) -> None:
    """`tokenize` cannot be asked: from Python 3.14 it uses the encoding that it finds."""
    if b"coding" not in code:
        return
    for line in re.split(rb"\r\n?|\n", code, maxsplit=2)[:2]:
        if found := _CODING.match(line):
            with suppress(LookupError):
                if (name := codecs.lookup(found[1].decode()).name) in _QUADRATIC_CODINGS:
                    raise TooComplexError(f"is written in {name}")


def parse(code: str | bytes) -> ast.Module:
    """Like `ast.parse`, but it prints no warnings."""
    if isinstance(code, bytes):
        _refuse_slow_coding(code)
    with _PARSER_LOCK, warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(code)
        except ValueError as error:
            raise SyntaxError(str(error)) from None
        except (MemoryError, RecursionError):
            raise TooComplexError("nests too deeply") from None


def tree_of(code: str | bytes) -> ast.Module | None:
    """The syntax tree, or None if the source cannot be parsed."""
    try:
        return parse(code)
    except (SyntaxError, TooComplexError):
        return None


Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
Import = ast.Import | ast.ImportFrom


def definitions(node: ast.AST, owner: str = "") -> Iterator[tuple[str, Definition]]:
    """Each function, class and method with its dotted name, but none inside a function."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            yield owner + child.name, child
            if isinstance(child, ast.ClassDef):
                yield from definitions(child, f"{owner}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from definitions(child, owner)


def first_line(node: ast.stmt) -> int:
    """That of its first decorator, if it has one."""
    if isinstance(node, Definition) and node.decorator_list:
        return node.decorator_list[0].lineno
    return node.lineno


def is_main_test(test: ast.expr) -> bool:
    match test:
        case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]):
            return True
    return False


def compile_module(code: str | bytes, name: str) -> CodeType:
    tree = parse(code)
    with _PARSER_LOCK, warnings.catch_warnings(action="ignore"):
        return compile(tree, name, "exec", dont_inherit=True, optimize=0)


@lru_cache(4096)
def compile_cell(source: str, name: str) -> tuple[CodeType, CodeType | None]:
    """Compile a step as a notebook would: its statements, and its last expression if it has one."""
    tree = parse(source)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    with _PARSER_LOCK, warnings.catch_warnings(action="ignore"):
        statements = compile(tree, name, "exec", dont_inherit=True, optimize=0)
        if not isinstance(last, ast.Expr):
            return statements, None
        return statements, compile(ast.Expression(last.value), name, "eval", dont_inherit=True)
