"""A Kattis package's output validator: the default one as rules, or its own as `accepts`."""

import math
import os
from pathlib import Path

from harness.archive.layout import HOOKS_FILE
from harness.errors import InputError, Problem
from harness.importers.io.files import PYTHON_MAIN_FILES, PackageFiles
from harness.importers.io.pairs import package_files
from harness.judging.comparing import expected_value
from harness.judging.hooks import HookQuestion
from harness.judging.judge import Judge
from harness.languages.table import LanguageTable
from harness.model.case import VALIDATOR_FOLDER, VALIDATOR_SETTING
from harness.model.source import Source
from harness.model.steps import Channel
from harness.sandbox.python.module import load_script
from harness.support.files import as_typed, is_junk_file
from harness.values.compare import Compare, Tolerance

_SCRIPTS = ("build", "run")
_CONTRACT = f'''\
"""The program in {VALIDATOR_FOLDER}/ decides which outputs are right, as on a Kattis judge."""

{VALIDATOR_SETTING} = {{flags!r}}
# A judge gives a validator this long for each output.
HOOK_CPU_SECONDS = 60
'''
_SWITCHES = ("case_sensitive", "space_change_sensitive")
_TOLERANCES = {
    "float_tolerance": ("abs", "rel"),
    "float_absolute_tolerance": ("abs",),
    "float_relative_tolerance": ("rel",),
}
# Beside a Python validator, these are data or notes. Any other file may be a program to build.
_PYTHON_OR_DATA = (".py", ".txt", ".md", ".json", ".csv", ".yaml", ".dat")


def default_rules(flags: list[str], place: str) -> Compare:
    """The default validator compares tokens, and ignores their case."""
    bounds: dict[str, float] = {}
    words = iter(flags)
    for flag in words:
        if flag in _TOLERANCES:
            bounds |= dict.fromkeys(_TOLERANCES[flag], _tolerance(flag, next(words, ""), place))
        elif flag not in _SWITCHES:
            cure = f"The flags are {', '.join((*_SWITCHES, *_TOLERANCES))}."
            raise InputError(Problem(place, f"`{flag}` is no flag of the default validator", cure))
    return Compare(
        text="exact" if "space_change_sensitive" in flags else "tokens",
        ignore_case="case_sensitive" not in flags,
        tolerance=Tolerance(**bounds) if bounds else None,
        kattis=True,
    )


def _tolerance(flag: str, word: str, place: str) -> float:
    try:
        if 0 <= float(word) < math.inf:
            return float(word)
    except ValueError:
        pass
    raise InputError(Problem(place, f"`{flag}` needs a number", f"Write `{flag} 1e-6`."))


def own_validator(package: PackageFiles, flags: list[str], table: LanguageTable) -> Source:
    """The `contract.py` that runs the package's validator, with that validator's files."""
    home, paths = _validator_files(package.folder)
    files = {path.relative_to(home).as_posix(): package.data(path) for path in paths}
    programs = [name for name in files if name.endswith(".py") and "/" not in name]
    if programs and all(name.endswith(_PYTHON_OR_DATA) for name in files):
        return _python_validator(files, programs, flags)
    names = ", ".join(path.relative_to(package.folder).as_posix() for path in paths)
    if not files.keys().isdisjoint(_SCRIPTS):
        cause = f"its custom validator has a script of its own to build or run it: {names}"
        cure = "If the script only compiles the source beside it, remove the script."
        raise InputError(Problem(as_typed(package.folder), cause, cure))
    if not table.of_files(files):
        cause = f"its custom validator is in no known language: {names}"
        cure = "Without it, right answers would fail. languages.yaml can add its language."
        raise InputError(Problem(as_typed(package.folder), cause, cure))
    own = tuple((f"{VALIDATOR_FOLDER}/{name}", data) for name, data in sorted(files.items()))
    return Source(HOOKS_FILE, _CONTRACT.format(flags=flags).encode(), own)


def _python_validator(files: dict[str, bytes], programs: list[str], flags: list[str]) -> Source:
    """It runs in the hooks' own process, so `contract.py` holds its files."""
    # As a judge does, take the first file if none is named as the main one.
    main = next((name for name in programs if name.lower() in PYTHON_MAIN_FILES), programs[0])
    lines = ["", "", f"FLAGS = {flags!r}", f"MAIN = {main!r}", "FILES = {"]
    for name, data in files.items():
        lines.append(f"    {name!r}: (")
        lines += [f"        {line!r}" for line in data.splitlines(keepends=True) or [b""]]
        lines.append("    ),")
    lines += ["}", ""]
    script = load_script("importers/io", "run_validator")
    return Source(HOOKS_FILE, script.data + "\n".join(lines).encode())


def _validator_files(package: Path) -> tuple[Path, list[Path]]:
    """The validator's folder, and its files. It may itself be a file, or a folder of them."""
    found = [each for each in package.glob("output_validators/*") if not is_junk_file(each.name)]
    if (package / "output_validator").is_dir():
        found = [package / "output_validator"]
    if len(found) > 1:
        cause = f"it has several validators: {', '.join(sorted(each.name for each in found))}"
        cure = "Keep one. If they are parts of one, put them in a folder of their own."
        raise InputError(Problem(as_typed(package), cause, cure))
    if found and found[0].is_file():
        return found[0].parent, found
    files = sorted(package_files(found[0])) if found else []
    if not files:
        cure = "Add it to output_validators/, or remove `validation` from problem.yaml."
        raise InputError(Problem(as_typed(package), "its custom validator is missing", cure))
    return Path(os.path.commonpath([path.parent for path in files])), files


def require_verdicts(judge: Judge, package: Path) -> None:
    """Refuse a validator that can judge neither the first answer file nor an empty output."""
    check = judge.checks[0]
    [step] = check.steps
    answer = expected_value(step.expectations[0], step)
    questions = [
        HookQuestion(check, 0, Channel.STDOUT, "", output, answer) for output in (answer, "")
    ]
    first, second = judge.launcher.run(judge.hooks.accepts(questions))
    if first.failure and second.failure:
        cause = f"its custom validator gives no verdict on `{check.name}`: {first.failure.summary}"
        cure = "Fix it, or show that it works by giving a right program as `--solution`."
        raise InputError(Problem(as_typed(package), cause, cure))
