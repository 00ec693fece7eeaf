"""Collects the files that come along with a student's main file.

A Python file comes along only if the main file or a check imports it, directly or not. So `forbid`
does not judge a student's own tests, drafts or answers to other cases.
"""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from harness.archive.code import MAX_FOLDER_BYTES, MAX_FOLDER_FILES
from harness.archive.data import problem_with_name
from harness.grading.classroom.files import StudentFile
from harness.grading.classroom.targets import Target
from harness.grading.classroom.uploads import Parts
from harness.model.source import Files
from harness.python.imports import imports_of, module_name_of
from harness.python.notebooks import is_notebook
from harness.support.files import MAX_SOURCE_BYTES, MEGABYTE, folders_above

PACKAGE_FILE = "__init__.py"


class Companions(NamedTuple):
    """`notes` tell the staff what had to be left out."""

    files: Files
    used: list[StudentFile]
    notes: list[str]


class _Importable(NamedTuple):
    """The path of a module, and the files that could be meant by it."""

    path: str
    copies: list[StudentFile]


def companions_of(main: StudentFile, files: Sequence[StudentFile], target: Target) -> Companions:
    others = [each for each in files if each.upload.read and each is not main]
    if not others:
        return Companions((), [], [])
    collector = _PythonCollector(main, target)
    modules = (each for each in others if each.is_python and not is_notebook(each.name))
    collector.add_imported([main, *modules])
    collector.add_data([each for each in others if not each.is_python])
    return Companions(tuple(sorted(collector.files.items())), collector.used, collector.notes)


def data_beside(
    root: Parts, files: Sequence[StudentFile], code_paths: Iterable[str], target: Target
) -> Companions:
    """The data below `root`, for a program in another language."""
    if not files:
        return Companions((), [], [])
    collector = _Collector(root, code_paths, target)
    collector.add_data(files)
    return Companions(tuple(sorted(collector.files.items())), collector.used, collector.notes)


def borrowed_files(code: bytes, own: Files, spare: Files, target: Target) -> Files:
    """The `spare` files that a main file with its `own` companions lacks, and imports or names."""
    paths = {path for path, _ in own}
    folders = {folder for path in paths for folder in folders_above(path)}
    left = {
        path: data
        for path, data in spare
        if path not in folders and paths.isdisjoint([path, *folders_above(path)])
    }
    if not left:
        return ()
    borrowed = {}
    imported = set(target.imports)
    pending = [(target.case.module.replace(".", "/"), code)]
    pending += [(path, data) for path, data in own if path.endswith(".py")]
    while pending:
        user, text = pending.pop()
        imported |= imports_of(text, _package_of(user))
        for path in [path for path in left if _is_used(path, text, imported)]:
            borrowed[path] = left.pop(path)
            if path.endswith(".py"):
                pending.append((path, borrowed[path]))
    return tuple(sorted(borrowed.items()))


def _is_used(path: str, code: bytes, imported: set[str]) -> bool:
    if path.endswith(".py"):
        return module_name_of(path) in imported
    return os.fsencode(path.rpartition("/")[2]) in code


class _Collector:
    """`root` is the folder in which the student ran their code."""

    def __init__(self, root: Parts, code_paths: Iterable[str], target: Target) -> None:
        self._root = root
        self._target = target
        case = target.case
        # The paths of all the files that will lie in the working folder.
        self._paths = {*code_paths, *dict(case.common), *case.files}
        for check in case.checks:
            self._paths.update(check.files)
        self._folders = {folder for path in self._paths for folder in folders_above(path)}
        self._size = 0
        self.files: dict[str, bytes] = {}
        self.used: list[StudentFile] = []
        self.notes: list[str] = []

    def add_data(self, files: Sequence[StudentFile]) -> None:
        data = [each for each in files if not each.is_document]
        found = _by_path(data, self._root, ())
        # `data-1.txt` may be Canvas's name for `data.txt`, or the student's own name.
        found = {path: copies for path, copies in found.items() if len(copies) == 1}
        beside = [each for each in data if each.folder == self._root]
        uses = Counter(each.name_before_upload for each in beside)
        for each in beside:
            if uses[each.name_before_upload] == 1:
                found[each.name_before_upload] = [each]
        for each in beside:
            found[each.name] = [each]
        for path, copies in sorted(found.items()):
            # What the student's own run left behind must not pass for the work of the code.
            if path not in self._target.outputs:
                self._add(path, copies, MAX_FOLDER_BYTES)

    def _add(self, path: str, copies: Sequence[StudentFile], limit: int) -> bool:
        file = next((each for each in copies if each.name == each.original_name), copies[0])
        data, problem = file.read(limit)
        if any(each.read(limit)[0] != data for each in copies if each is not file):
            if file.name == file.original_name:
                self.notes.append(f"used {file.name}, of which there is a different copy")
            else:
                problem = "there are several different copies of it"
        if cause := problem_with_name(path):
            problem = f"its name {cause}"
        elif path in self._folders or not self._paths.isdisjoint(folders_above(path)):
            problem = "a file and a folder would have the same name"
        elif len(self.files) >= MAX_FOLDER_FILES or self._size + len(data) > MAX_FOLDER_BYTES:
            megabytes = MAX_FOLDER_BYTES // MEGABYTE
            problem = f"a submission holds at most {MAX_FOLDER_FILES:,} files and {megabytes} MB"
        if problem:
            self.notes.append(f"left out {path}: {problem}")
            return False
        self.files[path] = data
        self._size += len(data)
        self._paths.add(path)
        self._folders.update(folders_above(path))
        self.used += copies
        return True


class _PythonCollector(_Collector):
    def __init__(self, main: StudentFile, target: Target) -> None:
        self._main = main
        module = tuple(target.case.module.split("."))
        self._package = module if main.original_name == PACKAGE_FILE else module[:-1]
        depth = len(main.folder) - len(self._package)
        root = main.folder[:depth] if main.folder[depth:] == self._package else main.folder
        ending = f"/{PACKAGE_FILE}" if module == self._package else ".py"
        super().__init__(root, ["/".join(module) + ending], target)

    def add_imported(self, python: Sequence[StudentFile]) -> None:
        modules = self._modules(python)
        module = self._target.case.module
        wanted = imports_of(self._main.read()[0], ".".join(self._package))
        # Under its own name, the main file would hide the library that it means to import.
        wanted -= {name for name, found in modules.items() if found.copies == [self._main]}
        pending = sorted(wanted | self._target.imports | imports_of(f"import {module}"))
        seen = {module}
        while pending:
            name = pending.pop()
            if name in seen:
                continue
            seen.add(name)
            if name.endswith(".*"):
                package = name.removesuffix(".*")
                pending += [each for each in modules if each.rpartition(".")[0] == package]
            elif name in modules:
                path, copies = modules[name]
                if self._add(path, copies, MAX_SOURCE_BYTES):
                    pending += sorted(imports_of(self.files[path], _package_of(path)))

    def _modules(self, python: Sequence[StudentFile]) -> dict[str, _Importable]:
        """Each name that can be imported."""
        folder = self._main.folder
        case = self._target.case
        # Canvas drops folders, so a package's modules may simply lie beside the main file.
        places = [(folder, self._package), (self._root, ())]
        places += [(folder[:depth], ()) for depth in range(len(folder), -1, -1)]
        taken = {module_name_of(path) for path, _ in case.common} | sys.stdlib_module_names
        modules: dict[str, _Importable] = {}
        for source, destination in places:
            for path, files in _by_path(python, source, destination).items():
                name = module_name_of(path)
                answers_another = files[0].case not in ("", case.id)
                if not (name in taken and (answers_another or files[0] is self._main)):
                    modules.setdefault(name, _Importable(path, files))
        return modules


def _by_path(
    files: Sequence[StudentFile], source: Parts, destination: Parts
) -> dict[str, list[StudentFile]]:
    """The files below the folder `source`, by the path that each gets below `destination`."""
    found: dict[str, list[StudentFile]] = {}
    for each in files:
        if each.folder[: len(source)] == source:
            parts = (*destination, *each.folder[len(source) :], each.original_name)
            found.setdefault("/".join(parts), []).append(each)
    return found


def _package_of(path: str) -> str:
    return path.rpartition("/")[0].replace("/", ".")
