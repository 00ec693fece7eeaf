"""Finds the checks whose answers another check carries into the process that they share."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from harness.importers.tests.entries import named_files
from harness.importers.tests.scripts.model import DivisionJob, TestForm
from harness.importers.tests.scripts.modules import ModuleReader
from harness.importers.tests.scripts.reasons import Reason, Why
from harness.importers.tests.scripts.sealing import is_trivial
from harness.importers.tests.scripts.syntax import FUNCTIONS, has, source_of
from harness.importers.tests.scripts.whole import needed_by
from harness.importers.tests.trial import Attempt, Trial
from harness.model.check import Check
from harness.model.steps import Condition, Content
from harness.python.syntax import parse
from harness.values.literal import literal_value

_DISPLAYS = (ast.List, ast.Tuple, ast.Set, ast.Dict)
_HOLDERS = (*_DISPLAYS, ast.Assign, ast.AnnAssign, ast.Return, ast.Yield)


@dataclass
class _Load:
    """What a test uses of its file, and what its exposed checks take along."""

    # The nodes that may hold answers: its function, and its tables, variables and fixtures.
    places: set[ast.AST]
    data_files: set[str]
    is_whole: bool
    # The `repr` of each value that is written out in those checks.
    literals: set[str] = field(default_factory=set)


def expose_carried(attempts: list[Attempt], trial: Trial, keeps_exposed: bool) -> None:
    kept = [each for each in attempts if each.checks]
    checks = [check for each in kept for check, _ in each.checks]
    checks = [each for each in checks if keeps_exposed or not each.exposed]
    laid_out = {name for each in checks for name in each.files}
    if not laid_out and not any(each.exposed for each in checks):
        return
    loads = _loads_of(kept, trial.job, trial.data)
    carriers = []
    for attempt, load in zip(kept, loads, strict=True):
        if exposed := [check for check, _ in attempt.checks if check.exposed and keeps_exposed]:
            load.literals = _literals_in([code for each in exposed for code in each.step_sources])
            carriers.append(load)
    for attempt, load in zip(kept, loads, strict=True):
        sharing = [each for each in carriers if not each.places.isdisjoint(load.places)]
        for index, (check, reason) in enumerate(attempt.checks):
            # Its own steps do not get such a file, so it was read for the answer.
            has_lost_file = bool((load.data_files & laid_out) - check.files.keys())
            if not reason and (has_lost_file or any(_carries(each, check) for each in sharing)):
                trial.expose(attempt, index, Reason(Why.CARRIED))


def _loads_of(
    attempts: list[Attempt], job: DivisionJob, data: Mapping[str, Content]
) -> list[_Load]:
    body = ModuleReader(job).test_file()
    # The tests of one function differ only in their parameters.
    found: dict[tuple[str, ...], tuple[set[ast.AST], set[str]]] = {}
    loads = []
    for attempt in attempts:
        test = attempt.listed.test
        is_whole = attempt.form is TestForm.WHOLE
        if test.examples:
            # An example shows its own answer.
            loads.append(_Load(set(), set(), is_whole))
            continue
        path = tuple(test.path)
        if path not in found:
            code = needed_by(test, body, job.test_names)
            files = named_files([source_of(code)], data)
            found[path] = set(_places_in(code, job.test_names)), set(files)
        loads.append(_Load(*found[path], is_whole))
    return loads


def _places_in(code: list[ast.stmt], test_names: list[str]) -> Iterator[ast.AST]:
    for node in (node for each in code for node in ast.walk(each)):
        is_test = isinstance(node, FUNCTIONS) and node.name in test_names
        if is_test or (isinstance(node, _HOLDERS) and has(node, ast.Constant)):
            yield node


def _carries(carrier: _Load, check: Check) -> bool:
    """A whole test takes along all that it shares. Another takes only what it writes out."""
    if carrier.is_whole:
        return True
    inputs = _literals_in(check.step_sources) | set(map(repr, check.call.args))
    answers = set()
    for expected in (each.value for step in check.steps for each in step.expectations):
        if isinstance(expected, Condition):
            answers |= _literals_in([expected.source])
        else:
            answers.add(repr(expected))
    return not carrier.literals.isdisjoint(answers - inputs)


def _literals_in(sources: list[str]) -> set[str]:
    """A value that anyone would try counts only as the cell of a table."""
    nodes = [node for source in sources for node in ast.walk(parse(source))]
    tables = [node for node in nodes if isinstance(node, _DISPLAYS)]
    cells = {cell for table in tables for cell in ast.iter_child_nodes(table)}
    found = set()
    for node in nodes:
        if isinstance(node, (*_DISPLAYS, ast.Constant, ast.UnaryOp)):
            try:
                value = literal_value(node)
            except ValueError:
                continue
            if node in cells or not is_trivial(value):
                found.add(repr(value))
    return found
