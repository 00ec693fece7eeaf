"""Makes the case of a folder of tests or of a package, and runs the programs that came with it."""

import math
import os
from dataclasses import replace
from pathlib import Path

from harness.archive.code import read_source
from harness.archive.install import validate_case_id
from harness.errors import InputError, Problem
from harness.importers.batch import Imported
from harness.importers.io.kattis import SETTINGS_FILE, Package, read_package
from harness.importers.io.pairs import check_of, find_pairs
from harness.importers.labels import implementation, try_role
from harness.judging.recording import asking, record_now
from harness.judging.runner import Runner
from harness.model.case import Case, Implementation, Role, Variant
from harness.model.steps import Channel
from harness.support.files import as_typed
from harness.values.compare import Compare

# A program that was accepted under PyPy can be far too slow here. It must not set the limit.
_MAX_MEASURED_SECONDS = 10
_REPORT_TIME = """\
import atexit as _atexit, os as _os, time as _time
_atexit.register(lambda: _os.write(2, b" %f" % _time.process_time()))
"""


def problem_folders(folder: Path) -> list[Path]:
    """The folder itself, or its packages if it holds a contest."""
    if (folder / SETTINGS_FILE).exists():
        return [folder]
    return sorted(path.parent for path in folder.glob(f"*/{SETTINGS_FILE}")) or [folder]


def convert(
    folder: Path,
    runner: Runner,
    case_id: str | None = None,
    solution: Path | None = None,
    cpu_seconds: float | None = None,
) -> Imported:
    case_id = case_id or Path(os.path.abspath(folder)).name
    validate_case_id(case_id)
    is_package = (folder / SETTINGS_FILE).exists()
    package = read_package(folder, case_id) if is_package else _plain_folder(folder, case_id)
    case, notes = package.case, package.notes
    given = [implementation(Role.REPAIRED, read_source(solution).data)] if solution else []
    is_measured = not cpu_seconds and package.multiplier is not None
    if not cpu_seconds and package.multiplier:
        programs = [*given, *package.submissions.values()]
        times = [_slowest(case, each, runner) for each in programs if each.role is Role.REPAIRED]
        if slowest := max(times, default=0):
            cpu_seconds = math.ceil(package.multiplier * slowest)
            reason = f"{package.multiplier:g} times the slowest accepted run here"
        else:
            reason = "the default, as no accepted Python program could be timed"
        notes.append(f"its time limit is {cpu_seconds or case.limits.cpu_seconds} s, {reason}")
    if cpu_seconds:
        case = replace(case, limits=replace(case.limits, cpu_seconds=cpu_seconds))
    judge = runner.judge(case)
    if solution and (reason := try_role(judge, given[0])[0]):
        cure = "Fix the solution or the answer. For a slow solution, raise `--cpu-seconds`."
        raise InputError(Problem(as_typed(solution), f"this is no solution: {reason}", cure))
    for path, submission in package.submissions.items():
        if reason := try_role(judge, submission)[0]:
            notes.append(f"{path} is left out, as {reason}")
        else:
            given.append(submission)
    return Imported(replace(case, implementations=tuple(given)), tuple(notes), is_measured)


def _plain_folder(folder: Path, case_id: str) -> Package:
    pairs, notes = find_pairs(folder)
    if not pairs:
        cure = "Each test is a `NAME.in`, with `NAME.ans` or `NAME.out` beside it."
        raise InputError(Problem(as_typed(folder), "holds no `*.in` file", cure))
    rules = Compare(text="tokens")
    checks = (
        check_of(each, folder, rules, "secret" in each.name.split("/")[:-1]) for each in pairs
    )
    case = Case(case_id, case_id, (Variant(1, tuple(checks)),), compare=rules, program=True)
    return Package(case, notes)


def _slowest(case: Case, program: Implementation, runner: Runner) -> float:
    """The CPU time of a program's slowest test, or 0 if it does not finish them all."""
    limits = replace(case.limits, cpu_seconds=_MAX_MEASURED_SECONDS)
    timed = replace(case, prelude=_REPORT_TIME, limits=limits)
    checks = [
        replace(check, sequence=(replace(check.steps[0], expectations=asking(Channel.STDERR)),))
        for check in case.checks
    ]
    times = []
    for [seen] in record_now(runner.sandbox, timed, program.source, checks):
        last = (seen.get(Channel.STDERR) or "").rpartition(" ")[2]
        if seen.failure or not (last.isascii() and last.replace(".", "", 1).isdigit()):
            return 0
        times.append(float(last))
    return min(max(times), _MAX_MEASURED_SECONDS)
