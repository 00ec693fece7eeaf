"""A Kattis package's output validator: the default one as rules, or its own as `accepts`."""

import math
from pathlib import Path

from harness.archive.code import read_source
from harness.errors import InputError, Problem
from harness.importers.io.pairs import require_inside
from harness.model.source import Source
from harness.support.files import as_typed, is_junk_file
from harness.values.compare import Compare, Tolerance

_SWITCHES = ("case_sensitive", "space_change_sensitive")
_TOLERANCES = {
    "float_tolerance": ("abs", "rel"),
    "float_absolute_tolerance": ("abs",),
    "float_relative_tolerance": ("rel",),
}
_HOOK = '''\
"""Runs the package's own output validator, as a Kattis judge does."""

import os
import sys
import tempfile

FLAGS = {flags!r}
VALIDATOR = (
{lines}
)


def accepts(call, actual, expected):
    with tempfile.TemporaryDirectory() as folder:
        paths = [os.path.join(folder, name) for name in ("input", "answer", "output")]
        for path, text in zip(paths, (call.stdin, expected, actual)):
            with open(path, "w") as file:
                file.write(text)
        sys.argv = ["validator", paths[0], paths[1], folder + "/", *FLAGS]
        with open(paths[2]) as sys.stdin:
            os.dup2(sys.stdin.fileno(), 0)
            try:
                exec(compile(VALIDATOR, "validator", "exec"), {{"__name__": "__main__"}})
            except SystemExit as end:
                return end.code == 42
    return False
'''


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
    text = "tokens"
    if "space_change_sensitive" in flags:
        # `exact` would switch the tolerance off.
        text = "lines" if bounds else "exact"
    tolerance = Tolerance(**bounds) if bounds else None
    return Compare(text=text, ignore_case="case_sensitive" not in flags, tolerance=tolerance)


def _tolerance(flag: str, word: str, place: str) -> float:
    try:
        if 0 <= float(word) < math.inf:
            return float(word)
    except ValueError:
        pass
    raise InputError(Problem(place, f"`{flag}` needs a number", f"Write `{flag} 1e-6`."))


def own_validator(package: Path, flags: list[str]) -> Source:
    """The `contract.py` that runs the package's validator, which must be one Python file."""
    files = sorted(
        path
        for path in package.glob("output_validator*/**/*")
        if path.is_file() and not is_junk_file(path.name)
    )
    if not files:
        cure = "Add it to output_validators/, or remove `validation` from problem.yaml."
        raise InputError(Problem(as_typed(package), "its custom validator is missing", cure))
    if len(files) > 1 or files[0].suffix != ".py":
        names = ", ".join(path.relative_to(package).as_posix() for path in files)
        cause = f"its custom validator is not one Python file, and cannot be run here: {names}"
        cure = "Without it, right answers would fail. Put a Python version in its place."
        raise InputError(Problem(as_typed(package), cause, cure))
    require_inside(files[0], package)
    lines = "\n".join(f"    {line + chr(10)!r}" for line in read_source(files[0]).text.split("\n"))
    return Source("contract.py", _HOOK.format(flags=flags, lines=lines).encode())
