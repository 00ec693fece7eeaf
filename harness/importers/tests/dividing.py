"""Has the package `scripts` divide a file's tests, in the sandbox."""

import ast
import marshal
import re
from collections.abc import Mapping
from functools import cache
from importlib.util import MAGIC_NUMBER
from pathlib import Path, PurePath
from typing import Any

from harness.errors import InputError, Problem
from harness.importers.tests.files import SETTINGS_FILES
from harness.importers.tests.listing import Listed
from harness.importers.tests.scripts.model import DivisionJob, Test, TestForm
from harness.judging.recording import record_now
from harness.judging.runner import Runner
from harness.model.case import Case, Limits
from harness.model.check import Check
from harness.model.source import Source
from harness.model.steps import Call, Channel, Content, text_or_bytes
from harness.python.names import defined_in
from harness.python.syntax import tree_of

_MODULE = "harness_divider.main"
_LIMITS = Limits(cpu_seconds=60, memory_mb=2048)
_PYC_HEADER = MAGIC_NUMBER + bytes(12)
_HARNESS_FOLDER = Path(__file__).parents[2]
# The sandbox cannot import the harness, so it gets the modules of ours that the scripts use.
_SENT_ALONG = ("python/names", "python/syntax", "values/plain", "judging/scripts/conditions")


@cache
def _scripts() -> Source:
    """Most files are sent compiled, as a benchmark runs them once for each problem."""
    package = _MODULE.partition(".")[0]
    files = {}
    for path in Path(__file__).with_name("scripts").glob("*.py"):
        # The libraries that these import are loaded ahead, as only source is searched for those.
        if path.stem in ("__init__", "main", "literals"):
            files[f"{package}/{path.name}"] = path.read_bytes()
        elif path.stem not in ("listing", "probing"):
            files[f"{package}/{path.stem}.pyc"] = _compiled(path)
    for name in _SENT_ALONG:
        files[f"harness/{name}.pyc"] = _compiled(_HARNESS_FOLDER / f"{name}.py")
    files["harness/__init__.py"] = b""
    return Source.of_folder("<divider>", files, _MODULE)


def _compiled(path: Path) -> bytes:
    code = compile(path.read_bytes(), path.name, "exec", dont_inherit=True)
    return _PYC_HEADER + marshal.dumps(code)


def job_for(
    test: Source, listed: list[Listed], solution: Source | None, settings: Case, shares_names: bool
) -> DivisionJob:
    tree = tree_of(solution.code if solution else "") or ast.Module([], [])
    defined = defined_in(tree)
    if settings.function != Case.function:
        defined.add(settings.function)
    inside = f"{settings.module.replace('.', '/')}/"
    paths = [path for path, _ in (*settings.common, *(solution.files if solution else ()))]
    modules = [path.removesuffix(".py") for path in paths if path.endswith(".py")]
    helpers = {n[:-3]: Source(n, data).text for n, data in test.files if n.endswith(".py")}
    # A helper is known by the last part of its name, and an outer conftest.py by a longer one.
    helpers = {name.replace("../", "outer_"): text for name, text in helpers.items()}
    conftests = [name for name in helpers if name.replace("outer_", "") == "conftest"]
    return DivisionJob(
        name=PurePath(test.name).name,
        text=test.text,
        helpers={PurePath(n.removesuffix("/__init__")).name: text for n, text in helpers.items()},
        conftests=sorted(conftests, key=len, reverse=True),
        data_files=list(data_files_of(test)),
        module=settings.module,
        defined=sorted(defined),
        submodules=[
            re.split("[/.]", path.removeprefix(inside))[0]
            for path in paths
            if path.startswith(inside)
        ],
        other_modules=sorted({name.partition("/")[0] for name in modules} - helpers.keys()),
        shares_names=shares_names,
        shares_random=bool(solution and re.search(r"\brandom\b", solution.text)),
        test_names=sorted({each.test.path[-1] for each in listed if each.test.path}),
        has_hidden_tests=any(each.is_hidden for each in listed),
    )


def data_files_of(test: Source) -> dict[str, Content]:
    return {
        name: text_or_bytes(data)
        for name, data in test.files
        if not name.endswith(".py") and PurePath(name).name not in SETTINGS_FILES
    }


def divide(
    job: DivisionJob,
    data: Mapping[str, Content],
    wanted: list[tuple[Test, TestForm]],
    runner: Runner,
) -> list[dict[str, Any]]:
    """See `scripts.main.divide`."""
    call = Call("divide", (vars(job), [(vars(test), int(form)) for test, form in wanted]))
    check = Check.of_call(1, call.function, call, files=dict(data))
    case = Case("", "", (), module=_MODULE, limits=_LIMITS)
    [[seen]] = record_now(runner.sandbox, case, _scripts(), [check])
    if seen.failure:
        cause = f"its tests cannot be read: {seen.failure.summary}"
        raise InputError(Problem(job.name, cause, "Check that the tests run as they are."))
    results: list[dict[str, Any]] = seen.get(Channel.VALUE)
    return results
