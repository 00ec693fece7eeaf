"""Reads the submissions of a Kattis package, and the files that it adds to every submission."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from harness.errors import InputError
from harness.importers.describing import distinct
from harness.importers.io.files import PYTHON_MAIN_FILES, PackageFiles
from harness.importers.io.verdicts import Label, Labels
from harness.languages.table import PYTHON, LanguageTable
from harness.languages.tools import is_installed
from harness.model.case import Case, Implementation
from harness.model.source import Files, Source, module_path
from harness.support.files import is_junk_file

_FOR_ALL = "default"
_PYTHON_2 = re.compile(rb"#!.*python2")
# The format's own codes for some of our languages.
_CODES = {"python3numpy": PYTHON}


class LabelledSubmission(NamedTuple):
    """A program that comes with a problem, and what is claimed of it."""

    implementation: Implementation
    label: Label


class _LeftOutError(Exception):
    """Its message completes "is left out, as"."""


def language_of_code(code: str, table: LanguageTable) -> str:
    """Our name for a language of the format's table, or ""."""
    return _CODES.get(code) or table.of_word(code)


def read_includes(files: PackageFiles, table: LanguageTable) -> dict[str, dict[str, bytes]]:
    """The files of `include/` by language, of those that we have. "" stands for all."""
    includes = {}
    for folder in sorted(files.folder.glob("include/*/")):
        language = language_of_code(folder.name, table)
        if language or folder.name == _FOR_ALL:
            includes[language] = files.program(folder)
    return includes


def has_python_driver(includes: dict[str, dict[str, bytes]]) -> bool:
    paths = {*includes.get("", ()), *includes.get(PYTHON, ())}
    return not paths.isdisjoint(PYTHON_MAIN_FILES)


def as_common(includes: dict[str, dict[str, bytes]]) -> Files:
    """Python has no folder of its own in `common/`, and the other languages ignore its files."""
    common = includes.get("", {}) | includes.get(PYTHON, {})
    for language, files in includes.items():
        if language not in ("", PYTHON):
            common |= {f"{language}/{path}": data for path, data in files.items()}
    return tuple(sorted(common.items()))


def read_examples(
    files: PackageFiles, case: Case, notes: list[str]
) -> dict[str, LabelledSubmission]:
    """By their paths in the package. Each one that is left out gets a note."""
    top = files.folder / "submissions"
    paths = [
        path
        for path in sorted(top.glob("*/*"))
        if not any(map(is_junk_file, path.relative_to(top).parts))
    ]
    labels = Labels(files)
    found: dict[str, tuple[Source, Label]] = {}
    left_out: dict[str, list[str]] = {}
    for path in paths:
        name = path.relative_to(top).as_posix()
        label = labels.of(name)
        try:
            found[name] = _source_of(path, label, files, case), label
        except _LeftOutError as error:
            left_out.setdefault(str(error), []).append(name)
    for reason, names in left_out.items():
        notes.append(f"left out of submissions/, as {reason}: {', '.join(names)}")

    examples = {}
    stems = distinct(_plain_name(Path(name).stem) for name in found)
    for (name, (source, label)), stem in zip(found.items(), map(_plain_name, stems), strict=True):
        assert label.role
        own_name = f"{label.role}-{stem}"
        ending = f"/{source.path}" if source.path else Path(source.name).suffix
        source = replace(source, name=own_name + ending)
        examples[f"submissions/{name}"] = LabelledSubmission(
            Implementation(own_name, label.role, source), label
        )
    return examples


def _source_of(path: Path, label: Label, package: PackageFiles, case: Case) -> Source:
    if not label.role:
        raise _LeftOutError("the package does not say whether they are right")
    try:
        files = package.program(path)
    except InputError as error:
        raise _LeftOutError(f"they cannot be read ({error.problems[0].cause})") from None
    table = case.language_table
    language = _language_of(files, label, table)
    if not language:
        raise _LeftOutError("no known language is theirs")
    if cause := case.why_not(language):
        raise _LeftOutError(cause)
    if language == PYTHON:
        return _python_source(files, label, case.module)
    if not is_installed(table[language]):
        raise _LeftOutError(f"{table.title(language)} is not installed here")
    return _other_source(files, label, language, case)


def _language_of(files: dict[str, bytes], label: Label, table: LanguageTable) -> str:
    if label.language:
        return language_of_code(label.language, table)
    python = [data for path, data in files.items() if path.endswith((".py", ".py3"))]
    language = table.of_files(files)
    in_language = [path for path in files if table.of_file(path) == language]
    if language and len(in_language) >= len(python):
        return language
    return PYTHON if python and not any(map(_PYTHON_2.match, python)) else ""


def _python_source(files: dict[str, bytes], label: Label, module: str) -> Source:
    """A folder's main file becomes the case's module."""
    if len(files) == 1:
        [code] = files.values()
        return Source("solution.py", code)
    mains = [
        label.entry_point,
        *PYTHON_MAIN_FILES,
        *(each for each in files if each.endswith(".py")),
    ]
    main = next((each for each in mains if each in files), min(files))
    path = module_path(module, ())
    if path != main and path in files:
        raise _LeftOutError(f"they have a {path} that is not their main file")
    others = {name: data for name, data in files.items() if name != main}
    return Source.of_folder("", others | {path: files[main]}, module)


def _other_source(files: dict[str, bytes], label: Label, name: str, case: Case) -> Source:
    language = case.language_table[name]
    if len(files) == 1:
        [(path, data)] = files.items()
        ending = language.ending_for(path)
        # A driver may know the file by its name, which only a folder keeps.
        if not case.common_for(name):
            return Source(f"solution{ending}", data, language=name)
        files = {Path(path).stem + ending: data}
    source = Source.of_program("", files, language, case.module)
    is_as_stated = label.entry_point in ("", source.path, Path(source.path).stem)
    if not (is_as_stated or label.entry_point.endswith(f".{Path(source.path).stem}")):
        raise _LeftOutError("their `entrypoint` is not the file with the program's start")
    return source


def _plain_name(name: str) -> str:
    return "-".join(re.findall(r"\w+", name))
