"""Keeps a test as it was written, for its own framework to run."""

import ast
import copy
from functools import lru_cache
from typing import Any

from harness.python.names import reads

from .model import ANY_OUTPUT, DivisionJob, Example, Test
from .syntax import DEFINITIONS, FUNCTIONS, assigns, source_of

_UNITTEST = """\
import unittest
result = unittest.TestResult()
unittest.TestSuite([{class_name}({name!r})]).run(result)
for _, report in result.errors + result.failures:
    assert False, report.splitlines()[-1].removeprefix('AssertionError: ')
assert not result.skipped, 'skipped'"""
_PYTEST = """\
import pytest
class Plugin:
    def pytest_runtest_logreport(self, report):
        reports.append(report)
reports = []
options = '-qx --capture=sys -p no:cacheprovider -p no:failure_map_pytest --import-mode=importlib'
options += ' -o python_classes=*'
status = pytest.main([{target!r}, '-o', 'python_functions={name}', *options.split()], [Plugin()])
for report in reports:
    assert not report.failed, report.longreprtext.splitlines()[-1]
assert status == 0 and any(each.when == 'call' and each.passed for each in reports), status"""
_DOCTEST = """\
import doctest, inspect, pathlib, sys, {module}
file = getattr({module}, '__file__', '')  # A notebook has none.
if file and not pathlib.Path(file).exists():
    pathlib.Path(file).write_text(inspect.getsource({module}))
sys.path.insert(0, '.')
names, report = dict(vars({module})), []
exec({before!r}, names)
examples = []
for source, want, exception, flags in {examples!r}:
    options = dict.fromkeys(map(doctest.register_optionflag, flags), True)
    examples.append(doctest.Example(source, want, exception or None, options=options))
test = doctest.DocTest(examples, names, '', None, 0, None)
result = doctest.DocTestRunner(verbose=False).run(test, out=report.append)
assert not result.failed, report[0].partition('Failed example:')[2].strip()"""
_DECLARATIONS = (*DEFINITIONS, ast.Assign, ast.AnnAssign, ast.Import, ast.ImportFrom)
_USED_BY_FRAMEWORK = ("setup", "teardown", "pytest")


def whole_test(job: DivisionJob, body: list[ast.stmt], test: Test) -> dict[str, Any]:
    if not test.path:
        return {"setup": [], "steps": [{"run": _loading(job, source_of(body))}]}
    source = source_of(needed_by(test, body, job.test_names))
    if test.is_unittest and len(test.path) == 2:
        run = _UNITTEST.format(class_name=test.path[0], name=test.path[1])
        return {"setup": [], "steps": [{"run": _loading(job, source)}, {"run": run}]}
    if job.shares_names:
        source = f"from {job.module} import *\n__name__ = {job.module!r}\n{source}"
    # Checks share a process, in which pytest would not import a second file of the same name.
    file = f"whole_{'_'.join([job.name.partition('.')[0], *test.path])}_{test.index}.py"
    target = "::".join([file, *test.path]) + test.label
    run = _PYTEST.format(target=target, name=test.path[-1])
    return {"setup": [], "steps": [{"run": run}], "files": {file: source + "\n"}}


def _loading(job: DivisionJob, source: str) -> str:
    own_name = f"__name__ = {job.module!r}\n" if job.shares_names and "__name__" in source else ""
    return f"__file__ = {job.name!r}\n{own_name}{source}"


def whole_doctest(job: DivisionJob, test: Test) -> dict[str, Any]:
    """Its helpers may read the solution's file, so that is written to the working folder."""
    examples = [Example(*each) for each in test.examples]
    before = [test.before, *(each.source for each in examples if ANY_OUTPUT in each.flags)]
    rows = [tuple(each) for each in examples if ANY_OUTPUT not in each.flags]
    run = _DOCTEST.format(module=job.module, before="\n".join(before), examples=rows)
    files = {f"{name}.py": text for name, text in job.helpers.items() if name not in job.conftests}
    return {"setup": [], "steps": [{"run": run}], "files": files}


def needed_by(test: Test, body: list[ast.stmt], test_names: list[str]) -> list[ast.stmt]:
    """The module without the other tests and their tables, as those may be sealed."""
    if not test.path:
        return body
    others = set(test_names) - {test.path[-1]}
    body = [_without_methods(each, others) for each in body]
    wanted = {test.path[0]}
    kept: list[ast.stmt] = []
    while found := [each for each in body if each not in kept and _is_needed(each, wanted)]:
        kept += found
        for each in found:
            parameters = {node.arg for node in ast.walk(each) if isinstance(node, ast.arg)}
            texts = {n.value for n in ast.walk(each) if isinstance(n, ast.Constant)}
            wanted |= reads(each) | parameters | {e for e in texts if isinstance(e, str)}
    return [each for each in body if each in kept]


def _without_methods(node: ast.stmt, names: set[str]) -> ast.stmt:
    """A class, or a block that may hold one, is copied. Any other statement stays the same node."""
    if not isinstance(node, ast.ClassDef | ast.If | ast.Try | ast.With | ast.For):
        return node
    members = node.body
    if isinstance(node, ast.ClassDef):
        members = [each for each in members if not _defines(each, names)]
    smaller = copy.copy(node)
    smaller.body = [_without_methods(each, names) for each in members] or [ast.Pass()]
    return smaller


def _defines(node: ast.stmt, names: set[str]) -> bool:
    return isinstance(node, FUNCTIONS) and node.name in names


def _is_needed(node: ast.stmt, wanted: set[str]) -> bool:
    if isinstance(node, ast.Assert):
        return False
    names = _only_needed_for(node)
    return not names or not names.isdisjoint(wanted)


# Each test of a file asks about all of its statements.
@lru_cache(8192)
def _only_needed_for(node: ast.stmt) -> frozenset[str]:
    """The names that a statement declares. It is empty if every test needs the statement."""
    names = frozenset(assigns(node))
    if not isinstance(node, _DECLARATIONS) or "*" in names:
        return frozenset()
    decorators = "".join(map(ast.unparse, getattr(node, "decorator_list", ())))
    is_implied = any(name.lower().startswith(_USED_BY_FRAMEWORK) for name in names)
    is_implied = is_implied and not isinstance(node, ast.Import)
    if is_implied or "autouse" in decorators or "name=" in decorators:
        return frozenset()
    return names
