"""Reads a problem package in the format of Kattis: its settings, its data and its submissions."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from harness.errors import InputError, Problem
from harness.importers.io.files import PackageFiles, words
from harness.importers.io.pairs import FilePair, check_of, find_pairs, require_inside
from harness.importers.io.submissions import (
    LabelledSubmission,
    as_common,
    has_python_driver,
    language_of_code,
    read_examples,
    read_includes,
)
from harness.importers.io.validators import default_rules, own_validator
from harness.languages.table import PYTHON, LanguageRows, LanguageTable
from harness.model.case import Case, Limits, Variant
from harness.model.check import Check
from harness.model.steps import Program, text_or_bytes
from harness.support.files import as_typed
from harness.values.compare import Compare

_GROUP_FILES = ("testdata.yaml", "test_group.yaml")
_FLAG_KEYS = ("output_validator_flags", "output_validator_args")


class Timing(NamedTuple):
    """How a time limit follows from the submissions. The defaults are those of 2025-09."""

    # Whether the package states a limit, so that none has to be measured.
    is_stated: bool = True
    # The limit is this many times the slowest time, rounded up to a multiple of `resolution`.
    multiplier: float = 2
    resolution: float = 1
    # A submission that is too slow needs this many times the limit.
    margin: float = 1.5


_LEGACY_TIMING = Timing(multiplier=5, margin=2)


@dataclass
class Package:
    """The case, still without implementations, and the programs that may become those.

    `submissions` are by their path.
    """

    folder: Path
    case: Case
    notes: list[str]
    submissions: dict[str, LabelledSubmission] = field(default_factory=dict)
    timing: Timing = field(default_factory=Timing)


def read_package(folder: Path, case_id: str, rows: LanguageRows) -> Package:
    """`rows` are the languages of the archive that the case is for."""
    files = PackageFiles(folder)
    settings = files.settings
    kinds = words(settings.get("validation")) + words(settings.get("type"))
    for kind in ("interactive", "multi-pass", "submit-answer"):
        if kind in kinds:
            cause = f"the problem is `{kind}`, and a check runs a program once on a fixed input"
            raise InputError(Problem(files.settings_place, cause, "Leave this problem out."))
    is_custom = "custom" in kinds or (folder / "output_validator").is_dir()
    checks, flags = _checks(files, is_custom)
    notes: list[str] = []
    if "scoring" in kinds or "score" in kinds:
        notes.append("its scoring is not kept: each test is worth one point")
    table = LanguageTable(rows)
    includes = read_includes(files, table)
    limits, timing = _limits(files)
    statement = _statement(files)
    case = Case(
        case_id,
        _title(settings.get("name"), statement) or case_id,
        (Variant(1, tuple(checks)),),
        hooks=own_validator(files, flags, table) if is_custom else None,
        contract=statement,
        compare=checks[0].compare,
        limits=limits,
        program=True,
        common=as_common(includes),
        languages=_languages(files, table, has_python_driver(includes), notes),
        language_rows={name: dict(row) for name, row in rows.items()},
    )
    return Package(folder, case, notes, read_examples(files, case, notes), timing)


def _checks(files: PackageFiles, is_custom: bool) -> tuple[list[Check], list[str]]:
    """The checks, and the flags of a custom validator."""
    folder = files.folder
    pairs = []
    # The other folders hold data that tests the package's own validators.
    for group in (folder / "data/sample", folder / "data/secret"):
        if group.exists():
            require_inside(group, folder)
            pairs += find_pairs(group, folder / "data")
    if not pairs:
        cure = "Put `*.in` and `*.ans` files in data/sample/ or data/secret/."
        raise InputError(Problem(as_typed(folder), "holds no test data", cure))
    checks = []
    all_flags = []
    for pair in pairs:
        settings = _settings_of_test(pair.input, files)
        flags = words(files.settings.get("validator_flags"))
        flags += _nearest_words(settings, *_FLAG_KEYS)
        rules = Compare(text="tokens") if is_custom else default_rules(flags, files.settings_place)
        check = check_of(pair, folder, rules, hidden=pair.name.startswith("secret/"))
        checks.append(_with_arguments_and_files(check, pair, settings, files))
        all_flags.append(flags)
    if is_custom and any(flags != all_flags[0] for flags in all_flags):
        cause = "its custom validator gets different flags for different tests"
        raise InputError(Problem(as_typed(folder), cause, "Give all tests the same flags."))
    return checks, all_flags[0]


def _settings_of_test(test: Path, files: PackageFiles) -> list[dict[str, Any]]:
    """Those of the test itself, and then of the groups around it, the nearest first."""
    groups = [each for each in test.parents if each.is_relative_to(files.folder / "data")]
    paths = [test.with_suffix(".yaml"), *(each / name for each in groups for name in _GROUP_FILES)]
    return [files.mapping(path) for path in paths if path.exists()]


def _nearest_words(settings: list[dict[str, Any]], *keys: str) -> list[str]:
    """The value of one of the keys, from the first settings that have any."""
    for each in settings:
        for key in keys:
            if key in each:
                return words(each[key])
    return []


def _with_arguments_and_files(
    check: Check, pair: FilePair, settings: list[dict[str, Any]], files: PackageFiles
) -> Check:
    [step] = check.steps
    if arguments := _nearest_words(settings, "args"):
        check = replace(check, steps=(replace(step, action=Program(tuple(arguments))),))
    folder = pair.input.with_suffix(".files")
    if not folder.is_dir():
        return check
    laid = files.as_they_are(folder)
    return replace(check, files={name: text_or_bytes(data) for name, data in laid.items()})


def _languages(
    files: PackageFiles, table: LanguageTable, has_driver: bool, notes: list[str]
) -> LanguageRows:
    """The case's `languages`, which is empty if it takes all."""
    codes = words(files.settings.get("languages"))
    takes_all = codes in ([], ["all"])
    if takes_all and not has_driver:
        return {}
    if takes_all:
        names = [PYTHON, *table.names]
    else:
        names = [language_of_code(code, table) for code in codes]
    if has_driver and PYTHON in names:
        notes.append("it takes no Python, as a Python program cannot start in a file of include/")
        names = [name for name in names if name != PYTHON]
    if not any(names):
        cause = f"none of its languages can be judged here: {', '.join(codes)}"
        raise InputError(Problem(files.settings_place, cause, "languages.yaml can add others."))
    return {name: {} for name in names if name}


def _limits(files: PackageFiles) -> tuple[Limits, Timing]:
    stated = files.settings.get("limits") or {}
    usual = _LEGACY_TIMING if files.is_legacy else Timing()
    try:
        # A judge ends at the first test that fails, so a slow program costs one timeout.
        limits = Limits(memory_mb=int(stated.get("memory", Limits.memory_mb)), max_deaths=1)
        seconds = stated.get("time_limit")
        if seconds is None and (files.folder / ".timelimit").exists():
            seconds = files.text(files.folder / ".timelimit")
        if seconds is not None:
            limits = replace(limits, cpu_seconds=_positive(seconds))
        newer = stated.get("time_multipliers", {})
        multiplier = newer.get("ac_to_time_limit", usual.multiplier)
        margin = newer.get("time_limit_to_tle", usual.margin)
        return limits, Timing(
            is_stated=seconds is not None,
            multiplier=_positive(stated.get("time_multiplier", multiplier)),
            resolution=_positive(stated.get("time_resolution", usual.resolution)),
            margin=_positive(stated.get("time_safety_margin", margin)),
        )
    except (AttributeError, TypeError, ValueError, OverflowError):
        cure = "Write them like `limits: {time_limit: 2, memory: 1024}`."
        cause = "its limits are not positive numbers"
        raise InputError(Problem(files.settings_place, cause, cure)) from None


def _positive(value: Any) -> float:
    if not 0 < float(value) < float("inf"):
        raise ValueError(value)
    return float(value)


def _statement(files: PackageFiles) -> str:
    found = files.folder.glob("*statement/problem*")
    paths = [path for path in found if path.suffix in (".md", ".tex")]
    first = min(paths, key=lambda path: (".en." not in path.name, path.name), default=None)
    return files.text(first).strip() if first else ""


def _title(name: object, statement: str) -> str:
    if isinstance(name, dict):
        name = name.get("en") or next(iter(name.values()), "")
    found = re.search(r"\\problemname\{(.+)\}", statement)
    return str(name or (found[1] if found else "")).strip()
