"""Finds the top-level statements that keep a file from loading, and leaves them out."""

import ast
from dataclasses import replace

from harness.grading.bindings import Definition
from harness.judging.judge import Judge
from harness.model.results import Observation
from harness.model.source import Source
from harness.support.syntax import tree_of

_MAX_SKIPPED = 20


def fails_to_load(observations: tuple[Observation, ...]) -> bool:
    return any(e.error and e.error.while_loading and not e.check.is_program for e in observations)


async def without_failing_lines(judge: Judge, source: Source) -> tuple[Source, list[int]]:
    """The source that loads, and the lines left out. If there is none, the source as it was."""
    checks = [check for check in judge.checks if not check.is_program]
    if not checks:
        return source, []
    # An open check is preferred, because the student is told which lines failed.
    probe = judge.on([min(checks, key=lambda check: check.hidden)])
    tree = tree_of(source.text)
    statements = tree.body if tree else []
    skipped: list[ast.stmt] = []

    async def loads(count: int) -> bool:
        start = _without(source, [*skipped, *statements[count:]])
        return not fails_to_load(await probe.observe_async(start))

    good = 0
    while statements and len(skipped) < _MAX_SKIPPED:
        if await loads(bad := len(statements)):
            return _without(source, skipped), [each.lineno for each in skipped]
        while bad - good > 1:
            middle = (good + bad) // 2
            good, bad = (middle, bad) if await loads(middle) else (good, middle)
        if good == len(statements) or isinstance(statements[good], Definition):
            break
        skipped.append(statements[good])
        good += 1
    return source, []


def note_on_skipped(lines: list[int]) -> str:
    where = f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}"
    return f"graded without the code at {where}, which failed as the file was loaded"


def _without(source: Source, statements: list[ast.stmt]) -> Source:
    """Each statement becomes `()` over the same lines, so errors keep their line numbers."""
    lines = source.text.encode().split(b"\n")
    for statement in reversed(statements):
        decorators = getattr(statement, "decorator_list", ())
        first = min(each.lineno for each in (statement, *decorators)) - 1
        last = (statement.end_lineno or statement.lineno) - 1
        before, after = (
            lines[first][: statement.col_offset],
            lines[last][statement.end_col_offset :],
        )
        lines[first : last + 1] = (before + b"(" + b"\n" * (last - first) + b")" + after).split(
            b"\n"
        )
    return replace(source, code=b"\n".join(lines).decode())
