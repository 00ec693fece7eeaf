"""Reads an archive's `languages.yaml`, and the `languages` of a case."""

import glob
import os
import re
import stat
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from harness.archive.document import Document
from harness.archive.reader import read_document
from harness.archive.schema import validate
from harness.errors import InputError, Problem, did_you_mean
from harness.languages.table import PYTHON, SHIPPED, LanguageRows, LanguageTable
from harness.model.case import Case
from harness.support.files import MEGABYTE, as_typed, read_file

LANGUAGES_FILE = "languages.yaml"
_MISNAMED = "languages.yml"
_NEEDED_KEYS = ("endings", "run", "trial")
_PLACEHOLDERS = {
    "compile": ("build", "files", "flags", "main"),
    "run": ("build", "flags", "main", "memory_mb", "stack_kb"),
}
_LIST_PLACEHOLDERS = ("files", "flags")
_TOOL_NAME = re.compile(r"[\w+][\w+.-]*")
# The keys that hold regular expressions, with the group that each needs.
_GROUPS = {"entry": "", "includes": "file", "error": "", "exceptions": "", "out_of_memory": ""}


def read_language_rows(root: Path) -> LanguageRows:
    path = root / LANGUAGES_FILE
    if not os.path.lexists(path):
        if os.path.lexists(root / _MISNAMED):
            cure = f"Name it {LANGUAGES_FILE}."
            raise InputError(Problem(as_typed(root / _MISNAMED), "would be ignored", cure))
        return {}
    document = read_document(read_file(path, MEGABYTE), as_typed(path))
    validate(document, "languages")
    document.raise_problems()
    rows = {name: row for name, row in document.data.items() if name != "$schema"}
    for name, row in rows.items():
        _check_row(document, name, row)
    document.raise_problems()
    _check_endings(document, rows)
    document.raise_problems()
    return rows


def _check_row(document: Document, name: str, row: dict[str, Any]) -> None:
    meant = SHIPPED.of_word(name)
    if meant == PYTHON:
        document.add_problem((name,), "Python has no row, and cannot be changed", "Remove it.")
    elif meant and meant != name:
        document.add_problem(
            (name,), f"`{name}` is another word for `{meant}`", f"Write `{meant}`."
        )
    elif not meant and (missing := [key for key in _NEEDED_KEYS if key not in row]):
        cure = f"{did_you_mean(name, SHIPPED.names)} `harness schema languages` describes each key."
        cause = f"`{name}` is a new language, and lacks `{'`, `'.join(missing)}`"
        document.add_problem((name,), cause, cure.strip())
    for pattern in row.get("readable", ()):
        if private := _first_private(pattern):
            cause = f"`readable` would open {private} to programs, and that is closed to others"
            document.add_problem((name, "readable"), cause, "Name only what the tools need.")
    for key in _PLACEHOLDERS:
        _check_command(document, (name, key), row.get(key, []))
    for key, group in _GROUPS.items():
        patterns = row.get(key, [])
        for pattern in [patterns] if isinstance(patterns, str) else patterns:
            _check_pattern(document, (name, key), pattern, group)


def _first_private(pattern: str) -> str:
    """An archive may come from anywhere, and root or the owner may be the one who runs it."""
    for top in glob.glob(pattern):
        real = Path(top).resolve()
        inside = (path for path in real.rglob("*") if not path.is_symlink())
        for path in chain([real], real.parents, inside):
            with suppress(OSError):
                if not path.stat().st_mode & stat.S_IROTH:
                    return str(path)
    return ""


def _check_command(document: Document, path: tuple[str, str], words: list[str]) -> None:
    known = _PLACEHOLDERS[path[1]]
    if words and not (_TOOL_NAME.fullmatch(words[0]) or words[0].startswith("{build}/")):
        cure = "Put each word in an item of its own, and the program's folder on the PATH."
        document.add_problem(path, f"`{words[0]}` is not the name of a program", cure)
    for word in words:
        for name in re.findall(r"(?<!\$)\{(\w+)\}", word):
            if name not in known:
                cure = f"Those of `{path[1]}` are {', '.join(f'{{{each}}}' for each in known)}."
                document.add_problem(path, f"`{{{name}}}` is not a known placeholder", cure)
            elif name in _LIST_PLACEHOLDERS and word != f"{{{name}}}":
                cause = f"`{{{name}}}` stands for several words"
                document.add_problem(path, cause, "Put it in an item of its own.")


def _check_pattern(document: Document, path: tuple[str, str], pattern: str, group: str) -> None:
    try:
        groups = re.compile(pattern).groupindex
    except (re.error, OverflowError, RecursionError) as error:
        cause = f"`{path[1]}` is not a regular expression: {error}"
        document.add_problem(path, cause, "Fix it, and put it in single quotes.")
        return
    if pattern and group and group not in groups:
        document.add_problem(
            path, f"`{path[1]}` has no group `{group}`", f"Add `(?P<{group}>...)`."
        )


def _check_endings(document: Document, rows: LanguageRows) -> None:
    table = LanguageTable(rows)
    owners = {".py": PYTHON, ".ipynb": PYTHON}
    for name in sorted(table.names, key=lambda each: "endings" in rows.get(each, ())):
        for ending in table[name].endings:
            if owners.setdefault(ending, name) != name:
                cause = f"`{ending}` is also an ending of {table.title(owners[ending])}"
                cure = "An ending decides the language, so only one can have it."
                document.add_problem((name, "endings"), cause, cure)


def languages_taken(document: Document, table: LanguageTable) -> LanguageRows:
    """The `languages` of a `case.yaml` that fits its schema, by their own names."""
    written = document.data.get("languages", {})
    by_word = written if isinstance(written, dict) else {word: {} for word in written}
    taken: LanguageRows = {}
    for word, settings in by_word.items():
        path = ("languages", word)
        name = table.of_word(str(word))
        known = sorted([PYTHON, *table.names])
        if not name:
            cure = did_you_mean(str(word), known) or f"These are known: {', '.join(known)}."
            cure += f" {LANGUAGES_FILE} can add others."
            document.add_problem(path, f"`{word}` is not a known language", cure)
        elif name in taken:
            document.add_problem(path, f"{table.title(name)} is named twice", "Keep one.")
        elif name == PYTHON and settings:
            document.add_problem(path, "Python has no `flags`", "Write `python: {}`.")
        for flag in settings.get("flags", ()):
            if re.match(r"-\S+ +-", flag):
                cure = "Put a comma after each, like [-std=c99, -Wall]."
                document.add_problem(path, f"`{flag}` is several flags in one item", cure)
        taken[name] = settings
    return taken


def language_problems(case: Case) -> list[Problem]:
    """For each language that the case names or is written in, and cannot take."""
    problems = []
    place = as_typed(case.folder / "case.yaml")
    for name in case.languages:
        if cause := case.why_not(name):
            cure = f"Take that out of the case, or `{name}` out of `languages`."
            problems.append(Problem(place, cause, cure))
    for each in case.implementations:
        if not problems and (cause := case.why_not(each.source.language)):
            cure = "Take that out of the case, or write this implementation in Python."
            if case.languages:
                cure = f"Add `{each.source.language}` to `languages` in case.yaml."
            problems.append(Problem(f"implementations/{case.id}/{each.source.name}", cause, cure))
    return problems
