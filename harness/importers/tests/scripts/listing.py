"""Has pytest list the tests of a file and run them on the solution, which is loaded already."""

import contextlib
import doctest
import inspect
import io
import os
import sys
import types
import unittest
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import pytest
from _pytest.config import parse_warning_filter

_OPTIONS = "-q --capture=sys --tb=line --assert=plain --maxfail=0 --import-mode=importlib"
_OPTIONS += " -p no:cacheprovider -p no:failure_map_pytest -p no:faulthandler"
_GRADING_DECORATORS = "gradescope_utils.autograder_utils.decorators"
_GRADING_MARKS = ("weight", "number", "visibility", "hide_errors", "tags", "leaderboard")


def listed(path: str, options: list[str], loads_plugins: bool) -> dict[str, Any]:
    """`tests` are in the order in which pytest runs them. With an `error`, pytest could not say."""
    _stand_in_for_grading_decorators()
    sys.path += [os.path.abspath(os.path.dirname(path)), os.getcwd()]
    if not loads_plugins:
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    plugin = _Listing()
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        status = pytest.main([*_OPTIONS.split(), *options, path], [plugin])
    codes = pytest.ExitCode
    if plugin.error or status not in (codes.OK, codes.TESTS_FAILED, codes.NO_TESTS_COLLECTED):
        lines = (plugin.error or printed.getvalue()).strip().split("\n")
        causes = [line for line in lines if line.startswith("E ") or "error:" in line]
        cause = (causes or lines)[-1].removeprefix("E ").strip()
        return {"error": cause, "refuses_settings": "unrecognized arguments" in cause}
    return {"tests": list(plugin.tests.values()), "is_skipped": plugin.is_skipped}


def _stand_in_for_grading_decorators() -> None:
    """They only leave marks on a function, and need not be installed for that."""

    def decorator(name: str) -> Callable[..., Any]:
        def given(value: object = True, *_: object, **__: object) -> Callable[[Any], Any]:
            def mark(function: Any) -> Any:
                setattr(function, f"__{name}__", value)
                return function

            return mark

        return given

    module = sys.modules[_GRADING_DECORATORS] = types.ModuleType(_GRADING_DECORATORS)
    vars(module).update({name: decorator(name) for name in (*_GRADING_MARKS, "partial_credit")})


class _Listing:
    def __init__(self) -> None:
        self.tests: dict[str, dict[str, Any]] = {}
        self.error = ""
        self.is_skipped = False
        # The tests of each function, and each test's place among them, before any is reordered.
        self._counts = Counter[tuple[str, ...]]()
        self._indexes: dict[str, int] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Iterator[None]:
        """A project may ask for workers, which cannot start here."""
        config.option.numprocesses = 0
        return (yield)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.is_skipped |= report.skipped
        if report.failed:
            self.error = report.longreprtext

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._indexes[item.nodeid] = self._counts[_path(item)]
        self._counts[_path(item)] += 1

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        last_of_class = {item.parent: item for item in session.items}
        for item in session.items:
            test: dict[str, Any] = {"path": list(_path(item))}
            if isinstance(item, pytest.DoctestItem):
                test["examples"] = _examples(item)
            elif isinstance(item, pytest.Function):
                test |= _of_function(item)
                test["index"] = self._indexes[item.nodeid]
                test["count"] = self._counts[_path(item)]
                test["is_last_of_class"] = last_of_class[item.parent] is item
                test["is_last_of_file"] = session.items[-1] is item
            function = getattr(item, "obj", None)
            self.tests[item.nodeid] = {
                "test": test,
                "outcome": "passed",
                "detail": "",
                "weight": getattr(function, "__weight__", None),
                "is_hidden": getattr(function, "__visibility__", "visible") != "visible"
                or hasattr(function, "__hide_errors__"),
                "has_partial_credit": hasattr(function, "__partial_credit__"),
            }
            if session.config.option.setupplan:
                self.tests[item.nodeid]["outcome"] = _outcome_ahead(item)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: Any) -> Iterator[None]:
        report: Any = yield
        entry = self.tests[item.nodeid]
        if hasattr(report, "wasxfail"):
            entry["outcome"] = "expected to fail"
        elif not report.passed and entry["outcome"] == "passed":
            entry["outcome"] = report.outcome
            entry["detail"] = _detail(call.excinfo.value) if call.excinfo else ""
        return report  # type: ignore[no-any-return]


def _path(item: pytest.Item) -> tuple[str, ...]:
    classes = [each.name for each in item.listchain() if isinstance(each, pytest.Class)]
    return (*classes, getattr(item, "originalname", item.name))


def _of_function(item: pytest.Function) -> dict[str, Any]:
    code = getattr(inspect.unwrap(item.function), "__code__", None)
    return {
        "label": item.name.removeprefix(item.originalname),
        "fixtures": list(item.fixturenames),
        "warning_filters": _warning_filters(item),
        "is_unittest": bool(item.cls and issubclass(item.cls, unittest.TestCase)),
        "is_replaced": getattr(code, "co_name", "") != item.originalname,
    }


def _outcome_ahead(item: pytest.Item) -> str:
    """With no solution the tests are not called, so pytest does not get to see these marks."""
    owners = [getattr(item, "obj", None), getattr(item, "cls", None)]
    if any(getattr(each, "__unittest_skip__", False) for each in owners):
        return "skipped"
    marks = item.iter_markers("xfail")
    is_marked = any(all(each.args) and each.kwargs.get("condition", True) for each in marks)
    if is_marked or getattr(owners[0], "__unittest_expecting_failure__", False):
        return "expected to fail"
    return "passed"


def _warning_filters(item: pytest.Item) -> str:
    config = item.config
    marks = item.iter_markers("filterwarnings")
    texts = [*config.getini("filterwarnings"), *(config.getoption("pythonwarnings") or ())]
    texts += [text for each in marks for text in each.args]
    filters = [parse_warning_filter(text, escape=False) for text in texts]
    if not any(action == "error" for action, *_ in filters):
        return ""
    lines = [
        "import pkgutil, warnings",
        "filters = warnings.catch_warnings()",
        "filters.__enter__()",
    ]
    for action, message, category, module, _ in filters:
        kind = f"pkgutil.resolve_name('{category.__module__}:{category.__qualname__}')"
        lines.append(f"warnings.filterwarnings({action!r}, {message!r}, {kind}, {module!r})")
    return "\n".join(lines)


def _examples(item: pytest.DoctestItem) -> list[tuple[str, str, str, list[str]]]:
    """Those that are not skipped, as the fields of `model.Example`."""
    names = {flag: name for name, flag in doctest.OPTIONFLAGS_BY_NAME.items()}
    examples = []
    for each in item.dtest.examples:
        flags = dict.fromkeys(item.config.getini("doctest_optionflags"), True)
        flags |= {names[flag]: is_on for flag, is_on in each.options.items()}
        if not flags.get("SKIP"):
            chosen = sorted(name for name, is_on in flags.items() if is_on)
            examples.append((each.source, each.want, each.exc_msg or "", chosen))
    return examples


def _detail(error: Any) -> str:
    """What follows "the solution fails it"."""
    error = getattr(error, "failures", [error])[0]
    if isinstance(error, doctest.DocTestFailure):
        return f" at `{error.example.source.strip()}`: it shows {error.got.strip()!r}"
    if isinstance(error, doctest.UnexpectedException):
        return f" at `{error.example.source.strip()}`: {error.exc_info[1]!r}"
    line = ""
    entry = error.__traceback__
    while entry:
        frame = inspect.getframeinfo(entry)
        if not line and frame.filename.startswith(os.getcwd()) and frame.code_context:
            line = f" at `{frame.code_context[0].strip()}`"
        entry = entry.tb_next
    return f"{line}: {type(error).__name__}: {error}".removesuffix(": ")
