"""Turns a model's sample into a program. Code that already parses is not changed."""

import ast
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from harness.grading.model import Form, Task
from harness.grading.samples.borrowing import needed_definitions
from harness.model.case import Case
from harness.model.source import Source
from harness.support.syntax import tree_of

SOURCE_NAME = "solution.py"
# A fence opens a line, or ends a line of prose if it names Python.
_OPENING = re.compile(r"([ \t]*)(?:[^`]*[^`\s] *(?=`+[Pp]y))?(`{3,}|~{3,}) *([^\s`]*)[^`]*")
_CLOSING = re.compile(r"([ \t]*)(`{3,}|~{3,})\s*")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_PYTHON = {"", "py", "py3", "python", "python3"}
_MAX_TRIES = 8


class _Block(NamedTuple):
    language: str
    code: str
    is_closed: bool = True


def source_of(case: Case, task: Task) -> Source:
    code = task.code
    if task.form is Form.FILE or isinstance(code, bytes):
        return Source(SOURCE_NAME, code, task.files)
    prompt = case.prompt if task.form is Form.COMPLETION else ""
    program = _joined(prompt, code, case.function)
    if ("```" in code or "~~~" in code) and not tree_of(program):
        program = _from_reply(prompt, code, case.function) or program
    return Source(SOURCE_NAME, program)


def _definition(function: str) -> re.Pattern[str]:
    return re.compile(rf"^(?:async +)?(?:def|class) +{re.escape(function)}\b", re.MULTILINE)


def _joined(prompt: str, code: str, function: str) -> str:
    """The prompt, then code that either continues it or restates its function."""
    code = code.removeprefix("\ufeff")
    if not prompt or (_stands_alone(prompt) and "__future__" not in code):
        return prompt + code
    if not (_definition(function).search(code) and (tree := tree_of(code))):
        return prompt + code
    return _with_helpers(code, tree, _preamble(prompt, function))


def _with_helpers(code: str, tree: ast.Module, helpers: str) -> str:
    """Insert the helpers after any `__future__` imports, which must come first."""
    first = [n for n in tree.body if isinstance(n, ast.ImportFrom) and n.module == "__future__"]
    lines, cut = _LINE.findall(code), first[-1].end_lineno if first else 0
    return "".join((*lines[:cut], helpers, *lines[cut:]))


@lru_cache(4096)
def _stands_alone(prompt: str) -> bool:
    return prompt.endswith("\n") and tree_of(prompt) is not None


@lru_cache(4096)
def _preamble(prompt: str, function: str) -> str:
    """The part of a prompt that parses: all of it, or what precedes its unfinished function."""
    starts = [found.start() for found in _definition(function).finditer(prompt)]
    lines = _LINE.findall(prompt[: starts[-1]] if starts else "")
    while lines and lines[-1].startswith("@"):
        lines.pop()
    return next((text for text in (prompt + "\n", "".join(lines)) if tree_of(text)), "")


def _from_reply(prompt: str, reply: str, function: str) -> str:
    """The last block that defines the function, or else the most likely piece of code."""
    lines = _LINE.findall(reply)
    blocks = list(_blocks(lines))
    # A model that was prompted inside a fence only closes it.
    fence = next((index for index, line in enumerate(lines) if _CLOSING.fullmatch(line)), 0)
    lead = "".join(lines[:fence])
    if lead.strip() and tree_of(_joined(prompt, lead, function)):
        blocks = [_Block("", lead), *_blocks(lines[fence + 1 :]), *blocks]
    assignment = re.compile(rf"^{re.escape(function)} *=(?!=)", re.MULTILINE)
    for pattern in (_definition(function), assignment):
        if places := [place for place, block in enumerate(blocks) if pattern.search(block.code)]:
            final = _final(blocks, places)
            code = blocks[final].code
            earlier = [block.code for block in blocks[:final] if block.language in _PYTHON]
            helpers = needed_definitions(code, earlier, _preamble(prompt, function))
            if helpers and (tree := tree_of(code)):
                code = _with_helpers(code, tree, helpers)
            return _joined(prompt, code, function)
    pieces = [block.code for block in blocks if block.language in _PYTHON and block.code.strip()]
    bodies = [piece for piece in pieces if piece.lstrip("\r\n")[0] in " \t"]
    return _joined(prompt, bodies[-1] if bodies else pieces[0], function) if pieces else ""


def _final(blocks: list[_Block], places: list[int]) -> int:
    """The last of the places, unless it is not Python or only quotes an earlier signature."""
    if len(places) > 1:
        for place in reversed(places):
            block = blocks[place]
            if tree_of(block.code):
                return place
            if block.language in _PYTHON and not (block.is_closed and _is_signature(block.code)):
                break
    return places[-1]


def _is_signature(code: str) -> bool:
    """Does this code fail to parse only because it is a signature with no body or no colon?"""
    tree = tree_of(code.rstrip() + "\n    pass") or tree_of(code.rstrip() + ": pass")
    if not (tree and tree.body):
        return False
    *before, last = tree.body
    body = getattr(last, "body", [])
    only_imports = all(isinstance(node, ast.Import | ast.ImportFrom) for node in before)
    return only_imports and len(body) == 1 and isinstance(body[0], ast.Pass)


def _blocks(lines: list[str]) -> Iterator[_Block]:
    """Fenced blocks as Markdown reads them. One that is never closed runs to the end."""
    index, spare_tries = 0, _MAX_TRIES
    while index < len(lines):
        opening = _OPENING.fullmatch(lines[index].rstrip()) if len(lines[index]) < 500 else None
        index += 1
        if not opening:
            continue
        indent, fence, language = opening.groups()
        ends = _closings(lines, index, len(indent), fence)
        end = next(ends)
        code = _code(lines[index:end], indent)
        # A fence inside a string that spans lines does not end the block.
        if (code.count('"""') % 2 or code.count("'''") % 2) and not tree_of(code):
            while spare_tries and (later := next(ends, None)):
                spare_tries -= 1
                if tree_of(longer := _code(lines[index:later], indent)):
                    end, code = later, longer
                    break
        is_closed = end < len(lines) or code.rstrip().endswith(fence)
        if end == len(lines):
            code = code.rstrip().removesuffix(fence) + "\n"
        yield _Block(language.lower(), code, is_closed)
        index = end + 1


def _closings(lines: list[str], start: int, indent: int, fence: str) -> Iterator[int]:
    for index in range(start, len(lines)):
        closing = _CLOSING.fullmatch(lines[index])
        if closing and closing[2].startswith(fence) and len(closing[1]) < indent + 4:
            yield index
    yield len(lines)


def _code(lines: list[str], indent: str) -> str:
    is_indented = all(line.startswith(indent) or line.isspace() for line in lines)
    return "".join(line.removeprefix(indent) for line in lines) if is_indented else "".join(lines)
