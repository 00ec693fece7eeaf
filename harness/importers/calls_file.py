"""Reads a file of calls. Each line is a check, and `;` divides it into steps."""

import ast
import io
import re
import tokenize
from dataclasses import dataclass
from pathlib import Path

from harness.archive.store import MAX_FIXTURE_BYTES, collecting
from harness.errors import InputError, Problem
from harness.python.names import binds
from harness.python.syntax import Import, compile_cell, parse
from harness.support.files import as_typed, decode_text, read_file

_FORMAT_CURE = (
    "Write one check on each line, like `mean([1, 2])` or `s = Stack(); s.push(1); s.pop()`, "
    "and no expected value."
)


@dataclass(frozen=True)
class Statement:
    code: str
    node: ast.stmt

    @property
    def called(self) -> str:
        """The name of the function or method, if the statement is a call."""
        match self.node:
            case ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(attr=name))):
                return name
        return ""

    @property
    def imported(self) -> set[str]:
        """The names that it binds, if it is an import."""
        return binds(self.node) if isinstance(self.node, Import) else set()


@dataclass(frozen=True)
class CallLine:
    place: str
    statements: tuple[Statement, ...]
    comment: str

    @property
    def code(self) -> str:
        return "; ".join(each.code for each in self.statements)

    @property
    def is_import(self) -> bool:
        return all(each.imported for each in self.statements)

    @property
    def function(self) -> str:
        """The function's name, if the line is one call by a bare name."""
        match [each.node for each in self.statements]:
            case [ast.Expr(ast.Call(ast.Name(name)))]:
                return name
        return ""

    @property
    def names(self) -> list[str]:
        """The names that it uses, each as often as it does."""
        nodes = (node for each in self.statements for node in ast.walk(each.node))
        return [node.id for node in nodes if isinstance(node, ast.Name)]


def read_lines(path: Path) -> list[CallLine]:
    text = decode_text(read_file(path, MAX_FIXTURE_BYTES), as_typed(path))
    lines = []
    problems: list[Problem] = []
    for number, row in enumerate(re.split(r"\r\n?|\n", text), 1):
        code = row.strip().removeprefix(">>>").lstrip()
        if not code or code.startswith("#"):
            continue
        with collecting(problems):
            line = _parsed(f"{as_typed(path)}:{number}", code)
            if line.statements:
                lines.append(line)
    if problems:
        raise InputError(*problems)
    if all(line.is_import for line in lines):
        raise InputError(Problem(as_typed(path), "holds no call", _FORMAT_CURE))
    return lines


def _parsed(place: str, text: str) -> CallLine:
    try:
        pieces, comment = _divided(text)
        for piece in pieces:
            compile_cell(piece, "<step>")
        statements = tuple(Statement(code, node) for code in pieces for node in parse(code).body)
    except (SyntaxError, tokenize.TokenError) as error:
        cause = f"this is not valid Python: {error.args[0]}"
        raise InputError(Problem(place, cause, _FORMAT_CURE)) from None
    except RecursionError:
        raise InputError(Problem(place, "this nests too deeply", _FORMAT_CURE)) from None
    if any(_states_an_answer(each.node) for each in statements):
        cause = "this states an answer, which the solution gives"
        raise InputError(Problem(place, cause, _FORMAT_CURE))
    return CallLine(place, statements, comment)


def _divided(text: str) -> tuple[list[str], str]:
    """The steps and the comment. Unlike in Python, a `;` also ends a `for` or a `with`."""
    pieces = []
    start, end = 0, len(text)
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.exact_type == tokenize.SEMI:
            pieces.append(text[start : token.start[1]])
            start = token.end[1]
        elif token.type == tokenize.COMMENT:
            end = token.start[1]
    return [each.strip() for each in (*pieces, text[start:end])], text[end + 1 :].strip()


def _states_an_answer(node: ast.stmt) -> bool:
    """`f(1) == 2` does. `Point(1, 2) == Point(1, 2)` tries the solution's own `__eq__`."""
    match node:
        case ast.Expr(ast.Compare(left, [ast.Eq()], [right])):
            return _is_literal(left) or _is_literal(right)
    return isinstance(node, ast.Assert)


def _is_literal(node: ast.expr) -> bool:
    return not any(isinstance(each, ast.Name) for each in ast.walk(node))
