"""Finds the input files below a folder, and makes a program check of each with its answer."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from harness.errors import InputError, Problem
from harness.importers.batch import MAX_INLINE_TEXT
from harness.model.check import Check
from harness.model.steps import MAX_DATA_FILE_BYTES, Channel, DataFile, Expectation, Program, Step
from harness.support.files import MEGABYTE, as_typed, is_junk_file, natural_order
from harness.support.tree import files_below, is_inside
from harness.values.compare import Compare

_ANSWER_ENDINGS = (".ans", ".out")


class FilePair(NamedTuple):
    """`name` is the input's relative path, without its ending."""

    name: str
    input: Path
    answer: Path


def find_pairs(folder: Path, top: Path) -> list[FilePair]:
    """The pairs in natural order, named by their paths below `top`. Half a test is an error."""
    files = {path for path in package_files(folder) if not _is_laid_for_a_test(path)}
    pairs = []
    problems = []
    for path in sorted(files, key=lambda each: natural_order(str(each))):
        if path.suffix == ".in":
            answers = [path.with_suffix(ending) for ending in _ANSWER_ENDINGS]
            if answer := next((each for each in answers if each in files), None):
                pairs.append(
                    FilePair(path.relative_to(top).with_suffix("").as_posix(), path, answer)
                )
            else:
                cure = f"Add {path.stem}.ans or {path.stem}.out beside it, or remove it."
                problems.append(Problem(as_typed(path), "this input has no answer", cure))
        elif _is_answer(path) and path.with_suffix(".in") not in files:
            cure = f"Add {path.stem}.in beside it, empty if there is nothing to read, or remove it."
            problems.append(Problem(as_typed(path), "this answer has no input", cure))
    if problems:
        raise InputError(*problems)
    return pairs


def _is_laid_for_a_test(path: Path) -> bool:
    """The files in `1.files/` are for the test `1.in`, and no tests themselves."""
    folders = (each for each in path.parents if each.suffix == ".files")
    return any(each.with_suffix(".in").exists() for each in folders)


def _is_answer(path: Path) -> bool:
    """`a.out` is what a C compiler leaves behind."""
    return path.suffix in _ANSWER_ENDINGS and path.name != "a.out"


def package_files(folder: Path) -> Iterator[Path]:
    for name in files_below(folder, skip=is_junk_file):
        path = folder / name
        if path.is_dir():
            cure = "Copy what it leads to in, so that no test is missed."
            raise InputError(Problem(as_typed(path), "is a link to a folder", cure))
        yield path


def require_inside(path: Path, home: Path) -> None:
    """By a link to the outside, a stranger's package could put a private file in the archive."""
    if not is_inside(path, home):
        cause = f"is a link that leads out of {as_typed(home)}"
        raise InputError(Problem(as_typed(path), cause, "Copy the file in."))


def check_of(pair: FilePair, home: Path, compare: Compare, hidden: bool) -> Check:
    stdin, stdout = (_content(path, pair.name, home) for path in (pair.input, pair.answer))
    step = Step(Program(), (Expectation(Channel.STDOUT, stdout),), compare=compare, stdin=stdin)
    place = as_typed(pair.input)
    return Check.of_steps(1, pair.name, [step], compare=compare, hidden=hidden, place=place)


def _content(path: Path, name: str, home: Path) -> str | DataFile:
    require_inside(path, home)
    size = path.stat().st_size if path.is_file() else 0
    if size > MAX_DATA_FILE_BYTES:
        cause = f"is larger than the limit of {MAX_DATA_FILE_BYTES // MEGABYTE} MB"
        raise InputError(Problem(as_typed(path), cause, "Remove this test."))
    file = DataFile(f"data/{name}{path.suffix}", path, size)
    # Reading it shows now, with its real path, that it is text.
    text = file.read_text()
    return text if size <= MAX_INLINE_TEXT else file
