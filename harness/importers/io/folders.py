"""Reads a folder of tests, a package or a contest. Nothing runs, so a bad one is known at once."""

import os
from pathlib import Path

from harness.archive.install import validate_case_id
from harness.errors import InputError, Problem
from harness.importers.io.files import SETTINGS_FILE
from harness.importers.io.kattis import Package, read_package
from harness.importers.io.pairs import check_of, find_pairs
from harness.languages.table import LanguageRows
from harness.model.case import Case, Variant
from harness.support.files import as_typed
from harness.values.compare import Compare

# Judges of contests, which write `.ans`, ignore spacing. Courses mostly ask for it.
_RULE_BY_ENDING = {".ans": "tokens", ".out": "lines"}


def problem_folders(folder: Path) -> list[Path]:
    """The folder itself, or its packages if it holds a contest."""
    if (folder / SETTINGS_FILE).exists():
        return [folder]
    return sorted(path.parent for path in folder.glob(f"*/{SETTINGS_FILE}")) or [folder]


def read_problem(
    folder: Path,
    case_id: str | None = None,
    rule: str | None = None,
    rows: LanguageRows | None = None,
) -> Package:
    """`rule` is how output is compared, like the key `text` of a fixture.

    `rows` are the languages of the archive that the case is for.
    """
    case_id = case_id or Path(os.path.abspath(folder)).name
    validate_case_id(case_id)
    if not (folder / SETTINGS_FILE).exists():
        return _plain_folder(folder, case_id, rule, rows or {})
    if rule:
        cause = "is a Kattis package, whose validator says how output is compared"
        cure = f"Leave `--compare` out. To change the rules, edit its {SETTINGS_FILE}."
        raise InputError(Problem(as_typed(folder), cause, cure))
    return read_package(folder, case_id, rows or {})


def _plain_folder(folder: Path, case_id: str, rule: str | None, rows: LanguageRows) -> Package:
    pairs = find_pairs(folder, folder)
    if not pairs:
        cure = "Each test is a `NAME.in`, with `NAME.ans` or `NAME.out` beside it."
        raise InputError(Problem(as_typed(folder), "holds no `*.in` file", cure))
    checks = []
    for pair in pairs:
        compare = Compare(text=rule or _RULE_BY_ENDING[pair.answer.suffix])
        is_hidden = "secret" in pair.name.split("/")[:-1]
        checks.append(check_of(pair, folder, compare, is_hidden))
    variant = Variant(1, tuple(checks))
    case = Case(
        case_id, case_id, (variant,), compare=checks[0].compare, program=True, language_rows=rows
    )
    if rule:
        return Package(folder, case, [f"output is compared by `{rule}`"])
    endings = sorted({pair.answer.suffix for pair in pairs})
    rules = " and ".join(f"by `{_RULE_BY_ENDING[each]}` for {each} files" for each in endings)
    return Package(folder, case, [f"output is compared {rules}. `--compare` changes that"])
