"""Makes a revision load, although git lacks the files that building the project would write."""

import re

from harness.errors import InputError, Problem
from harness.importers.commit.code import RevisionCode, TargetFunction
from harness.judging.runner import Runner
from harness.model.case import Limits
from harness.model.results import Failure
from harness.model.source import Source
from harness.model.steps import Call
from harness.sandbox.python.calls import load_failure, make_calls
from harness.sandbox.python.module import Module, load_script
from harness.support.files import MAX_SOURCE_BYTES, as_typed, read_file

_SCRIPT = "_harness_missing"
_CHOOSE_ANOTHER = "Choose a revision that loads with this Python."
# The revision's code chooses these names, and they become paths.
_NAME = re.compile(r"\w[\w.-]*")
_VERSION_FILE = re.compile(r".*/_*version_*\.py")
_VERSION = b"""\
# A stand-in for the file that building the project writes.
__version__ = version = VERSION = "0.0.0"
__version_tuple__ = version_tuple = (0, 0, 0)
__commit_id__ = commit_id = None
"""


def add_generated(code: RevisionCode, target: TargetFunction, runner: Runner) -> list[str]:
    """Add to `code.files` until the module loads, and return a note for each new file."""
    notes = []
    while failure := _load_failure(code, target, runner):
        path, data, origin = _supplied(failure, code, target, runner)
        if path in code.files:
            raise _error(code, target, failure, _CHOOSE_ANOTHER)
        code.files[path] = data
        notes.append(f"Git lacks {path}, so the case has {origin}.")
    return notes


def _load_failure(code: RevisionCode, target: TargetFunction, runner: Runner) -> Failure | None:
    source = Source.of_folder(".", code.files, target.module)
    return load_failure(runner.sandbox, Module(source, name=target.module), Limits())


def _supplied(
    failure: Failure, code: RevisionCode, target: TargetFunction, runner: Runner
) -> tuple[str, bytes, str]:
    """The path and the content of the missing file, and words for where it comes from."""
    stand_in = "a stand-in with the version 0.0.0"
    missing = _missing(code, target, runner)
    name = missing.get("distribution", "")
    if _NAME.fullmatch(name):
        text = f"Metadata-Version: 2.1\nName: {name}\nVersion: 0.0.0\n"
        return f"{re.sub('[.-]', '_', name)}-0.0.0.dist-info/METADATA", text.encode(), stand_in
    module = _missing_module(missing, code)
    if not _NAME.fullmatch(module):
        raise _error(code, target, failure, _CHOOSE_ANOTHER)
    if module.partition(".")[0] != target.package:
        cure = f"Install the package that has `{module}` where the harness is installed."
        raise _error(code, target, failure, cure)
    path = f"{module.replace('.', '/')}.py"
    if _VERSION_FILE.fullmatch(path):
        return path, _VERSION, stand_in
    built = code.revision.repository / code.root / path
    if not built.is_file() or built.is_symlink():
        cure = (
            f"Git lacks {code.root}{path}. Build the project, or write that file, so that "
            f"{as_typed(built)} exists. A compiled module cannot be a part of a case."
        )
        raise _error(code, target, failure, cure)
    return path, read_file(built, MAX_SOURCE_BYTES), "a copy from the working folder"


def _missing(code: RevisionCode, target: TargetFunction, runner: Runner) -> dict[str, str]:
    """See `scripts.missing`."""
    script = load_script("importers/commit", "missing")
    source = Source.of_folder(".", code.files | {f"{_SCRIPT}.py": script.data}, _SCRIPT)
    call = Call("missing", (target.module,))
    [result] = make_calls(runner.sandbox, Module(source, name=_SCRIPT), [call], Limits())
    return {} if result.failure else dict(result.value)


def _missing_module(missing: dict[str, str], code: RevisionCode) -> str:
    if not missing.get("member"):
        return missing.get("module", "")
    package = missing["package"]
    is_package = f"{package.replace('.', '/')}/__init__.py" in code.files
    return f"{package}.{missing['member']}" if is_package else ""


def _error(code: RevisionCode, target: TargetFunction, failure: Failure, cure: str) -> InputError:
    cause = f"`{target.module}` does not load: {failure.summary}"
    return InputError(Problem(code.revision.name, cause, cure))
