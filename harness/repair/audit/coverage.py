"""Finds the lines and branches of a source that no check reaches.

It inserts calls that record numbered marks, as a tracer cannot see branches within one line.
"""

import ast
from dataclasses import astuple, replace
from itertools import chain

from harness.judging.inputs import batch_of, module_for
from harness.judging.order import running_order
from harness.model.case import Case
from harness.model.check import Check
from harness.model.source import Source
from harness.model.steps import Call
from harness.repair.audit.edits import conditions
from harness.repair.nodes import is_inert, live_nodes
from harness.repair.results import Gap, Missed
from harness.sandbox.execute import Execution
from harness.sandbox.module import load_script
from harness.sandbox.pool import Sandbox
from harness.support.syntax import parse
from harness.values.show import shorten

# The marks make code several times slower.
_TIME_FACTOR = 20
_REPORT = Check(0, "marks", Call("_harness_reached"))


def gaps(sandbox: Sandbox, case: Case, source: Source) -> tuple[Gap, ...] | None:
    """Return None if the marked source cannot be written, or if it breaks a limit."""
    if not all(check.is_plain_call and not case.setups(check) for check in case.checks):
        return None
    marker = _Marker(source)
    try:
        marked = replace(source, code=ast.unparse(ast.fix_missing_locations(marker.tree)))
    except (ValueError, RecursionError):
        return None
    module = module_for(case, marked)
    module = replace(module, before=(*module.before, load_script("repair/audit", "reached")))
    limits = replace(
        case.limits,
        cpu_seconds=_TIME_FACTOR * case.limits.cpu_seconds,
        wall_seconds=None,
        max_deaths=1,
    )
    reached: set[int] = set()
    for groups in running_order(case, case.checks):
        # Each load of the module ends with a call that returns the marks that it reached.
        checks = [[*(case.checks[index] for index in group), _REPORT] for group in groups]
        results = sandbox.run(Execution(module, limits).run(batch_of(case, checks)))
        for check, result in zip(chain(*checks), results, strict=True):
            if check is _REPORT:
                if type(result.value) is not list:
                    return None
                reached.update(mark for mark in result.value if type(mark) is int)
    # A condition that was never evaluated is inside another gap, so it is not reported again.
    never_tested = {m for pair in marker.branches if reached.isdisjoint(pair) for m in pair}
    unseen = {marker.gaps[mark] for mark in never_tested}
    missed = {gap for mark, gap in enumerate(marker.gaps) if mark not in reached} - unseen
    return tuple(sorted(missed, key=astuple))


class _Marker:
    """Inserts the marks into `tree`. `gaps[mark]` is what to report if a mark is not reached."""

    def __init__(self, source: Source) -> None:
        self._source, self.tree = source, parse(source.text)
        self.gaps: list[Gap] = []
        self.branches: list[tuple[int, int]] = []
        for node in list(live_nodes(self.tree)):
            tests = conditions(node)
            for name, value in ast.iter_fields(node):
                if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                    setattr(node, name, [each for old in value for each in self._statement(old)])
                elif tests and name == "ifs":
                    setattr(node, name, list(map(self._condition, tests)))
                elif tests and value is tests[0]:
                    setattr(node, name, self._condition(value))

    def _mark(self, line: int, missed: Missed, code: str) -> int:
        self.gaps.append(Gap(line, missed, shorten(" ".join(code.split()), 200)))
        return len(self.gaps) - 1

    def _statement(self, node: ast.stmt) -> list[ast.stmt]:
        is_future = isinstance(node, ast.ImportFrom) and node.module == "__future__"
        if is_future or is_inert(node):
            return [node]
        mark = self._mark(node.lineno, Missed.RUN, self._source.line(node.lineno))
        return [ast.Expr(ast.Call(ast.Name("_harness_reach"), [ast.Constant(mark)], [])), node]

    def _condition(self, test: ast.expr) -> ast.expr:
        code = ast.get_source_segment(self._source.text, test) or ""
        marks = (
            self._mark(test.lineno, Missed.TRUE, code),
            self._mark(test.lineno, Missed.FALSE, code),
        )
        self.branches.append(marks)
        return ast.Call(ast.Name("_harness_branch"), [test, *map(ast.Constant, marks)], [])
