"""Finds out which of Otter's files were given, and reads them and the files that go with them."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from harness.archive.code import MAX_FOLDER_BYTES, read_folder
from harness.errors import InputError, Problem
from harness.importers.otter import ok_format
from harness.importers.otter.master import is_master, read_master
from harness.importers.otter.model import OtterAssignment
from harness.importers.tests.files import data_beside, imported_names, modules_beside
from harness.python.notebooks import MAX_NOTEBOOK_BYTES, is_notebook, source_of_notebook
from harness.support.files import (
    MAX_SOURCE_BYTES,
    as_typed,
    is_junk_file,
    natural_order,
    read_file,
)
from harness.support.tree import is_inside

_SOLUTION_TAG = "otter_assign_solution_cell"


def otter_paths(given: Sequence[Path]) -> list[Path]:
    """Otter's files among those given, or none. A folder stands for the OK tests in it."""
    paths = [each for path in given for each in _python_files_in(path) or [path]]
    found = list(filter(_is_otters, paths))
    # A damaged test must not be passed over, as its question would be missing from the grades.
    others = [each for each in paths if each not in found]
    if found and others:
        cause = f"holds no test of Otter's, as {as_typed(found[0])} does"
        cure = "Fix it, or name only the files that hold Otter's tests."
        raise InputError(Problem(as_typed(others[0]), cause, cure))
    return list(dict.fromkeys(found))


def _python_files_in(folder: Path) -> list[Path]:
    files = [each for each in folder.glob("*.[pP][yY]") if each.name != "__init__.py"]
    files = [each for each in files if not is_junk_file(each.name)]
    return sorted(files, key=lambda each: natural_order(each.name))


def _is_otters(path: Path) -> bool:
    if is_notebook(path.name):
        return True
    if path.suffix.lower() != ".py" or not path.is_file() or path.stat().st_size > MAX_SOURCE_BYTES:
        return False
    return ok_format.is_test_file(read_file(path, MAX_SOURCE_BYTES))


def read_assignment(paths: Sequence[Path]) -> OtterAssignment:
    notebooks = [each for each in paths if is_notebook(each.name)]
    if notebooks and len(paths) > 1:
        cause = "a notebook with tests is imported alone"
        cure = "Name one notebook. If it is the solution, give it as `--solution`."
        raise InputError(Problem(as_typed(notebooks[0]), cause, cure))
    if notebooks:
        return _of_notebook(notebooks[0])
    questions = []
    for path in paths:
        code = read_file(path, MAX_SOURCE_BYTES)
        questions.append(ok_format.question_of_file(code, as_typed(path)))
    return OtterAssignment(questions)


def _of_notebook(path: Path) -> OtterAssignment:
    data, place = read_file(path, MAX_NOTEBOOK_BYTES), as_typed(path)
    code = source_of_notebook(data, place)
    notebook = json.loads(data)
    if is_master(notebook):
        return read_master(notebook, path)
    if questions := ok_format.questions_of_notebook(notebook, place):
        return OtterAssignment(questions, code)
    cause = "has neither Otter's `# BEGIN QUESTION` cells, nor tests in its metadata"
    cure = "If its tests are files, name their folder, and give the notebook as `--solution`."
    raise InputError(Problem(place, cause, cure))


def is_for_staff(notebook: dict[str, Any]) -> bool:
    """Is it a master notebook, or one that `otter assign` has made for the autograder?"""
    if is_master(notebook) or _SOLUTION_TAG in json.dumps(notebook["cells"]):
        return True
    return any(map(ok_format.has_hidden_case, ok_format.tests_in_metadata(notebook).values()))


def listed_files(names: Iterable[str], notebook: Path) -> dict[str, bytes]:
    """The files and folders that a master notebook lists."""
    files: dict[str, bytes] = {}
    for name in names:
        path = notebook.parent / name
        if not (path.exists() and is_inside(path, notebook.parent)):
            cause = f"lists `{name}`, which is not in its folder"
            raise InputError(Problem(as_typed(notebook), cause, "Put it beside the notebook."))
        key = path.resolve().relative_to(notebook.parent.resolve())
        if path.is_dir():
            files |= {(key / inner).as_posix(): data for inner, data in read_folder(path).items()}
        else:
            files[key.as_posix()] = read_file(path, MAX_FOLDER_BYTES)
    return files


def files_used_by(sources: Sequence[bytes], folder: Path) -> dict[str, bytes]:
    """The modules and the data in a folder that some code imports or names."""
    names = [name for each in sources for name in imported_names(each)]
    files = modules_beside(folder, names, set())
    files |= data_beside(folder, [*sources, *files.values()])
    # A notebook names itself to Otter, and may hold solutions or hidden tests.
    return {name: data for name, data in files.items() if not is_notebook(name)}
