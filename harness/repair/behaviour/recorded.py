"""Tells the recorder what to watch, and makes snippets of what it wrote.

A project's own code shares the recorder's process, so a record that makes no sense is passed over.
"""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from harness.python.names import reads
from harness.python.syntax import parse, tree_of
from harness.repair.behaviour.changes import ChangedFunction
from harness.repair.behaviour.results import Snippet
from harness.repair.behaviour.slicing import mock_parameters, snippets_of
from harness.repair.projects.outcomes import SuiteRun, file_of
from harness.repair.projects.suite import Extension
from harness.support.ordered import round_robin

_MOST_SEEDS = 300
_MOST_TESTS = 60
_MOST_FROM_ONE_TEST = 60
# Every file costs each copy the time to collect it.
_MOST_FILES = 4


class Seed(NamedTuple):
    """A snippet to start from, and the id of the test that it comes from."""

    snippet: Snippet
    origin: str
    # It calls a function that the test only reaches through other code of the project.
    is_internal: bool = False
    # If not, an exception only shows that the snippet lacks something that the test had.
    may_raise: bool = True


def recorder_of(functions: Sequence[ChangedFunction]) -> Extension:
    """Add this to a run of the suite, and give its runs to `seeds_from`."""
    if not functions:
        return Extension()
    by_path: dict[str, list[tuple[int, bool]]] = defaultdict(list)
    for each in functions:
        by_path[each.path].append((each.lines.start, each.is_in_both))
    return Extension(["calls"], {"HARNESS_CHANGED_FUNCTIONS": json.dumps(by_path)})


def seeds_from(runs: Sequence[SuiteRun], favoured: Collection[str]) -> list[Seed]:
    """Those of the `favoured` tests come first. After them, each test function gets its turn."""
    # A later run has the candidate's own version of a test.
    records = list({each["test"]: each for run in runs for each in _records(run)}.values())
    sources = {each["function"]: each for run in runs for each in _records(run) if "source" in each}
    seeds: dict[str, Seed] = {}
    files: set[str] = set()
    for group in _first_and_others(records, favoured):
        for seed in round_robin([_seeds_of(each, sources.get(each["function"])) for each in group]):
            file = file_of(seed.snippet.test)
            if file and file not in files:
                if len(files) == _MOST_FILES:
                    continue
                files.add(file)
            key = seed.snippet.source + (seed.snippet.test if seed.snippet.parameters else "")
            seeds.setdefault(key, seed)
            if len(seeds) >= _MOST_SEEDS:
                break
    return list(seeds.values())


def reaching_tests(run: SuiteRun, favoured: Collection[str]) -> list[str]:
    """The ids of some of the tests that reached a changed function, from a few files."""
    _, others = _first_and_others(list(_records(run)), favoured)
    tests = [*list(favoured)[:_MOST_TESTS], *(each["test"] for each in others[:_MOST_TESTS])]
    files = list(dict.fromkeys(map(file_of, tests)))[:_MOST_FILES]
    return [each for each in tests if file_of(each) in files]


def _first_and_others(
    records: list[dict[str, Any]], favoured: Collection[str]
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    by_function: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for record in records:
        if record["test"] not in favoured:
            by_function[record["function"]].append(record)
    first = [each for each in records if each["test"] in favoured]
    # New rows of a table of parameters are mostly its last.
    others = round_robin([reversed(each) for each in by_function.values()])
    return first[:_MOST_SEEDS], list(islice(others, _MOST_SEEDS))


def _records(run: SuiteRun) -> Iterator[dict[str, Any]]:
    for record in run.extras.get("calls", ()):
        match record:
            case {"test": str(), "function": str(), "lines": list(), "calls": dict()}:
                yield record


def _seeds_of(record: dict[str, Any], with_source: dict[str, Any] | None) -> Iterator[Seed]:
    test = record["test"]
    calls = (
        Seed(Snippet(source), test, is_internal=not is_outermost)
        for source, is_outermost in record["calls"].items()
        if tree_of(source)
    )
    slices = _slices(record, with_source) if with_source else iter(())
    return islice(round_robin([slices, calls]), _MOST_FROM_ONE_TEST)


def _slices(record: dict[str, Any], with_source: dict[str, Any]) -> Iterator[Seed]:
    test = record["test"]
    with suppress(SyntaxError, RecursionError, TypeError, LookupError, AttributeError):
        function = _function_in(with_source["source"], with_source["first_line"])
        if not function:
            return
        written = dict(_table_cells(function, record["rows"])) | record["parameters"]
        setting = [statement for each in written.values() for statement in parse(each).body]
        given = written.keys() | mock_parameters(function)
        names = [each.arg for each in function.args.args if each.arg not in given]
        may_raise = "raises" in with_source["source"].lower()
        for source in snippets_of(function, setting, set(record["lines"])):
            # A fixture that the test never names is there for what it does.
            used = reads(parse(source)) | {"self"} | (set(names) - reads(*function.body))
            snippet = Snippet(source, test, tuple(each for each in names if each in used))
            yield Seed(snippet, test, may_raise=may_raise)


def _table_cells(function: ast.FunctionDef, rows: dict[str, int]) -> Iterator[tuple[str, str]]:
    """Statements that set parameters as a `parametrize` writes them, whatever their values are."""
    for decorator in function.decorator_list:
        match decorator:
            case ast.Call(
                ast.Attribute(attr="parametrize"), [heading, ast.List(table) | ast.Tuple(table)]
            ):
                names = re.findall(r"\w+", ast.unparse(heading))
                if names[0] not in rows or any(isinstance(row, ast.Starred) for row in table):
                    continue
                row = table[rows[names[0]]]
                cells = [row]
                match row:
                    case ast.Call(ast.Attribute(attr="param"), arguments):
                        cells = arguments
                    case ast.Tuple(items) | ast.List(items) if len(names) > 1:
                        cells = items
                if len(cells) == len(names):
                    for name, cell in zip(names, cells, strict=True):
                        yield name, f"{name} = {ast.unparse(cell)}"


def _function_in(source: str, first_line: int) -> ast.FunctionDef | None:
    """A method is put in a block, since taking its indent away would change its long strings."""
    is_indented = source[:1].isspace()
    tree = parse(f"if 1:\n{source}" if is_indented else f"\n{source}")
    ast.increment_lineno(tree, first_line - 2)
    node = tree.body[0].body[0] if isinstance(tree.body[0], ast.If) else tree.body[0]
    return node if isinstance(node, ast.FunctionDef) else None
