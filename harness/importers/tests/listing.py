"""Asks pytest, in the sandbox, which tests a file has and whether the solution passes them."""

import ast
import posixpath
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

from harness.archive.data import problem_with_name
from harness.errors import InputError, Problem
from harness.importers.tests.files import SETTINGS_FILES
from harness.importers.tests.scripts.model import Test
from harness.importers.tests.scripts.reasons import Reason, Why
from harness.judging.recording import record_now
from harness.judging.runner import Runner
from harness.model.case import Case, Limits
from harness.model.check import Check
from harness.model.source import Source, module_path
from harness.model.steps import Call, Channel, Content
from harness.python.imports import module_name_of
from harness.python.names import name_bound_by
from harness.python.syntax import parse
from harness.sandbox.python.module import load_script
from harness.values.show import shorten

_LIMITS = Limits(cpu_seconds=120, memory_mb=2048)
_LONGEST_DETAIL = 240
# With no solution, the tests still have to import something.
_STAND_IN = """\
from unittest.mock import MagicMock as _Anything
def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    return _Anything()
"""
# A benchmark's tests run in the namespace of the solution.
_IN_THE_SOLUTION = """\
import {module} as _solution
exec(compile({text!r}, "<test>", "exec"), vars(_solution))
globals().update({{name: vars(_solution)[name] for name in {names!r} if name in vars(_solution)}})
"""


@dataclass
class Listed:
    """A test, and what is known of it before it is divided."""

    name: str
    test: Test
    left_out: Reason | None = None
    points: float | None = None
    is_hidden: bool = False
    checkpoint: str = ""


def list_tests(
    file: Source, solution: Source | None, settings: Case, runner: Runner, shares_names: bool
) -> list[Listed]:
    """In the order in which pytest runs them."""
    home = home_of(file, solution, settings)
    path = module_path(home, dict(settings.common)) if home else _path_of(file)
    files = _laid_out(file, path)
    if shares_names:
        # pytest runs the tests in the order of these names.
        bound = map(name_bound_by, ast.walk(parse(file.code)))
        names = list(dict.fromkeys(filter(None, bound)))
        files[path] = _IN_THE_SOLUTION.format(module=settings.module, text=file.text, names=names)
    options = [] if solution else ["--setup-plan"]
    if ">>>" in file.text and not shares_names:
        options += ["--doctest-modules", f"--doctest-glob={PurePath(path).name}"]
    # Plugins take longer to load than most files take to run.
    has_settings = any(PurePath(name).name in (*SETTINGS_FILES, "conftest.py") for name in files)
    check = Check.of_call(
        1,
        "list",
        Call("listed", (path, options, has_settings or "async " in file.text)),
        setup=load_script("importers/tests", "listing").text,
        files=files,
    )
    case = replace(settings, limits=_LIMITS, setup="")
    source = solution or Source("stand_in.py", _STAND_IN)
    [[seen]] = record_now(runner.sandbox, case, source, [check])
    found: dict[str, Any] = (
        {"error": seen.failure.summary} if seen.failure else seen.get(Channel.VALUE)
    )
    if "error" in found:
        cause = f"pytest cannot run it: {shorten(found['error'], _LONGEST_DETAIL)}"
        raise InputError(Problem(file.name, cause, _cure_for(found, settings.module)))
    if found["is_skipped"] and not found["tests"]:
        return [Listed(PurePath(file.name).name, Test(), Reason(Why.SKIPPED))]
    return [_listed(each, bool(home)) for each in found["tests"]]


def _cure_for(found: dict[str, Any], module: str) -> str:
    if found.get("refuses_settings"):
        return (
            "Check the project's settings for pytest. A plugin that they use, as `--cov` uses "
            "pytest-cov, must be installed beside the harness."
        )
    return (
        "Check that pytest runs it on this solution. If it imports the solution by another "
        f"name than `{module}`, give that with `--module`."
    )


def home_of(file: Source, solution: Source | None, settings: Case) -> str:
    """The name of the solution's module that the test file is, as with doctests; or else ""."""
    if solution and solution.data == file.data:
        return settings.module
    files = (*settings.common, *(solution.files if solution else ()))
    path = next((path for path, data in files if data == file.data and path.endswith(".py")), "")
    return module_name_of(path)


def _path_of(file: Source) -> str:
    """Where it lies in its project."""
    path = file.path or file.name
    path = PurePath(path).name if problem_with_name(path) else path
    return path if PurePath(path).suffix else f"{path}_file.py"


def _laid_out(file: Source, path: str) -> dict[str, Content]:
    """Data files also lie in the working folder, as they do for a check."""
    files: dict[str, Content] = {path: file.data}
    for name, data in file.files:
        place = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
        files[place.replace("../", "")] = data
        if not name.endswith(".py") and not name.startswith("../"):
            files.setdefault(name, data)
    return files


def _listed(found: dict[str, Any], is_in_solution: bool) -> Listed:
    is_doctest = "examples" in found["test"]
    test = Test(**found["test"], may_split=found["weight"] is None and not is_doctest)
    reasons = {
        "skipped": Reason(Why.SKIPPED),
        "expected to fail": Reason(Why.EXPECTED_TO_FAIL),
        "failed": Reason(
            Why.SOLUTION_FAILS, shorten(found["detail"].split("\n")[0], _LONGEST_DETAIL)
        ),
    }
    reason = reasons.get(found["outcome"])
    if found["has_partial_credit"]:
        reason = Reason(Why.PARTIAL_CREDIT)
    if is_in_solution and not is_doctest:
        reason = Reason(Why.IN_THE_SOLUTION)
    return Listed(".".join(test.path), test, reason, found["weight"], found["is_hidden"])
