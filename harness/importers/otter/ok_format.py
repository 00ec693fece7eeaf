"""Reads tests in the OK format: from a file like `tests/q1.py`, or from a notebook's metadata."""

import ast
import re
from textwrap import dedent
from typing import Any

from harness.errors import InputError, Problem
from harness.importers.otter.exception_format import question_of_source
from harness.importers.otter.model import Question, TestCase, question, test_case
from harness.python.syntax import tree_of

# By these, a file that does not parse is known to be meant as a test.
_SIGNS = re.compile(rb"""OK_FORMAT|['"]suites['"]""")


def is_test_file(code: bytes) -> bool:
    """Files from before Otter 4 do not set `OK_FORMAT`."""
    tree = tree_of(code)
    if tree is None:
        return bool(_SIGNS.search(code))
    values = _assigned(tree)
    if "OK_FORMAT" in values:
        return True
    match values.get("test"):
        case ast.Dict(keys):
            return any(isinstance(key, ast.Constant) and key.value == "suites" for key in keys)
    return False


def question_of_file(code: bytes, place: str) -> Question:
    tree = tree_of(code)
    if tree is None:
        cure = "Run it with Python to see where, and fix it."
        raise InputError(Problem(place, "is not valid Python", cure))
    values = _assigned(tree)
    match values.get("OK_FORMAT"):
        case ast.Constant(False):
            return question_of_source(code, place)
    try:
        test = ast.literal_eval(values["test"])
    except (KeyError, ValueError, TypeError):
        cause = "does not set `test` to a dict of plain values"
        raise InputError(Problem(place, cause, "Write it out, with no names or calls.")) from None
    return _question(test, place)


def tests_in_metadata(notebook: dict[str, Any]) -> dict[str, Any]:
    match notebook:
        case {"metadata": {"otter": {"tests": dict(tests)}}}:
            return tests
    return {}


def questions_of_notebook(notebook: dict[str, Any], place: str) -> list[Question]:
    tests = tests_in_metadata(notebook)
    return [_in_metadata(test, f"{place}, test {name}") for name, test in tests.items()]


def has_hidden_case(test: object) -> bool:
    return any(each.hidden for each in _in_metadata(test, "the notebook's metadata").cases)


def _in_metadata(test: object, place: str) -> Question:
    """There an exception-based test is its source."""
    return question_of_source(test, place) if isinstance(test, str) else _question(test, place)


def _assigned(tree: ast.Module) -> dict[str, ast.expr]:
    values = {}
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name(name)], value):
                values[name] = value
    return values


def _question(test: object, place: str) -> Question:
    match test:
        case dict({"name": str(name), "suites": [{"cases": [*cases]} as suite]}):
            _refuse_what_otter_refuses(suite, place)
            read = [_case(each, f"{name} - {n}", place) for n, each in enumerate(cases, 1)]
            return question(name, read, test, place)
    cure = "As in Otter, a test has a `name`, and `suites` with exactly one suite of `cases`."
    raise InputError(Problem(place, "is not a test in the OK format", cure))


def _refuse_what_otter_refuses(suite: Any, place: str) -> None:
    if suite.get("type", "doctest") != "doctest":
        cause = f"its suite is of the type {suite['type']!r:.40}"
        raise InputError(Problem(place, cause, "As in Otter, only `doctest` can be run."))
    for key in ("setup", "teardown"):
        if str(suite.get(key) or "").strip():
            cause = f"its suite has a `{key}`, which Otter does not run"
            raise InputError(Problem(place, cause, "Move that code into the cases."))


def _case(keys: object, name: str, place: str) -> TestCase:
    if not (isinstance(keys, dict) and isinstance(keys.get("code"), str)):
        raise InputError(Problem(place, f"`{name}` has no `code`", "Give it a doctest as text."))
    # Otter hides a case that does not say.
    hidden = bool(keys.get("hidden", True))
    return test_case(str(keys.get("name") or name), dedent(keys["code"]), hidden, keys, place)
