"""Keeps a test as it was written, for its own framework to run."""

import ast
import copy
from typing import Any

from .collecting import Test
from .model import Job
from .syntax import FUNCTIONS, free_names, source_of, stored_names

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
status = pytest.main([{target!r}, *options.split()], [Plugin()])
for report in reports:
    assert not report.failed, report.longreprtext.splitlines()[-1]
assert status == 0 and any(each.when == 'call' and each.passed for each in reports), status"""
_USED_BY_FRAMEWORK = ("setup", "teardown", "pytest")


def whole_test(job: Job, body: list[ast.stmt], test: Test | None) -> dict[str, Any]:
    check: dict[str, Any] = {"setup": [], "exposed": "it is kept whole"}
    if not test:
        return check | {"steps": [{"run": source_of(body)}]}
    source = source_of(_only(body, test))
    if test.is_unittest:
        run = _UNITTEST.format(class_name=test.class_name, name=test.name)
        return check | {"steps": [{"run": f"__file__ = {job.name!r}\n{source}"}, {"run": run}]}
    if job.shares_names:
        source = f"from {job.module} import *\n{source}"
    # Checks share a process, in which pytest would not import a second file of the same name.
    file = f"whole_{test.id.replace('.', '_')}.py"
    run = _PYTEST.format(target="::".join([file, *test.id.split(".")]))
    return check | {"steps": [{"run": run}], "files": {file: source + "\n"}}


def _only(body: list[ast.stmt], test: Test) -> list[ast.stmt]:
    """The module without the other tests and their tables, as those may be sealed."""
    body = copy.deepcopy(body)
    for node in (node for each in body for node in ast.walk(each)):
        if isinstance(node, ast.ClassDef):
            kept = [each for each in node.body if not _is_other_test(each, test)]
            node.body = kept or [ast.Pass()]
    wanted, kept = {test.id.partition(".")[0]}, []
    while found := [each for each in body if each not in kept and _is_needed(each, wanted)]:
        kept += found
        for each in found:
            parameters = {node.arg for node in ast.walk(each) if isinstance(node, ast.arg)}
            texts = {n.value for n in ast.walk(each) if isinstance(n, ast.Constant)}
            wanted |= free_names(each) | parameters | {e for e in texts if isinstance(e, str)}
    return [each for each in body if each in kept]


def _is_other_test(node: ast.stmt, test: Test) -> bool:
    return isinstance(node, FUNCTIONS) and node.name.startswith("test") and node.name != test.name


def _is_needed(node: ast.stmt, wanted: set[str]) -> bool:
    names = stored_names(node)
    if isinstance(node, ast.Assert):
        return False
    if not names or "*" in names or names & wanted:
        return True
    decorators = "".join(map(ast.unparse, getattr(node, "decorator_list", ())))
    is_implied = any(name.lower().startswith(_USED_BY_FRAMEWORK) for name in names)
    is_implied = is_implied and not isinstance(node, ast.Import)
    return is_implied or "autouse" in decorators or "name=" in decorators
