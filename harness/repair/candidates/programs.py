"""Reads a patch or a revision for a case whose code is in another language than Python.

Python finds its files by a module's name. Here a file is known by its path, or by its ending.
"""

import posixpath
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from harness.archive.data import problem_with_name
from harness.archive.revision import Revision
from harness.errors import InputError, Problem
from harness.model.case import Case
from harness.model.source import Source
from harness.repair.candidates.applying import applied
from harness.repair.candidates.changes import Action, FileChange
from harness.repair.candidates.diffs import read_changes
from harness.repair.candidates.placing import is_beside_the_code
from harness.values.show import visible


class KnownProgram:
    """One of a case's implementations, as the files that a candidate may change."""

    def __init__(self, case: Case, source: Source) -> None:
        self._case = case
        self._source = source
        self._language = case.language_table[source.language]
        self._main = source.path or case.module + self._language.ending_for(source.name)
        self._files = {self._main: source.data, **dict(source.files)}
        self._common = dict(case.common_for(source.language))

    def patched(self, name: str, data: bytes) -> tuple[Source, tuple[str, ...]]:
        """The patched code, and the changed files that are no part of it."""
        written = read_changes(data, name, self._main)
        edited = [each for each in written if each.action is not Action.ADD]
        known = self._known_paths(name, [(each.old, each.new) for each in edited])
        root = self._root(known)
        held = set(self._files)
        changes = []
        passed_over = []
        for change in written:
            if placed := self._placed(change, known, root, held):
                changes.append(placed)
                held.add(placed.new)
            else:
                passed_over.append(change.new)
        source = self._source_of(name, applied(changes, self._files, name))
        return source, tuple(dict.fromkeys(passed_over))

    def at_revision(self, repository: Path, name: str) -> Source:
        revision = Revision(repository, name)
        folder = posixpath.normpath(self._case.source_folder or ".")
        prefix = "" if folder == "." else f"{folder}/".removeprefix(revision.prefix)
        paths = [path for path in revision.paths if path.startswith(prefix)]
        known = self._known_paths(name, [(path, path) for path in paths])
        if not known:
            cure = "Name the folder that holds the code with `source_folder:` in case.yaml."
            raise InputError(Problem(name, visible(f"holds no {self._main}"), cure))
        root = self._root(known)
        places = {path: known.get(path) or self._new_path(path, root) for path in paths}
        files = revision.read(path for path in paths if places[path])
        return self._source_of(name, {places[path]: data for path, data in files.items()})

    def with_file(self, source: Source) -> Source:
        """One file takes the place of its namesake in the folder, or else of the main file."""
        language = self._language
        if source.language != language.name and not source.name.endswith(language.headers):
            return source
        name = posixpath.basename(source.name)
        namesakes = [path for path in self._files if posixpath.basename(path) == name]
        path = namesakes[0] if len(namesakes) == 1 else self._main
        others = tuple(sorted(each for each in self._files.items() if each[0] != path))
        return replace(source, files=others, path=path, language=language.name)

    def _known_paths(self, name: str, pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
        """For each path that means one of its files, that file. `diff` gives a file two paths."""
        found: dict[str, str] = {}
        unknown = []
        for old, new in pairs:
            path = self._file_at(old) or self._file_at(new)
            if path in self._files:
                found[old] = path
            elif not path and self._is_source(old) and not is_beside_the_code(old.lstrip("/")):
                unknown.append(old)
        if not (found or self._source.path):
            # A single file has no path of its own in the archive, so it may be called anything.
            found = dict.fromkeys(unknown, self._main)
        first_of: dict[str, str] = {}
        for written, path in found.items():
            if first_of.setdefault(path, written) != written:
                cause = f"{first_of[path]} and {written} could each be the case's {path}"
                cure = "Name its file with `module:` in case.yaml, or give the changed file itself."
                raise InputError(Problem(name, visible(cause), cure))
        return found

    def _file_at(self, written: str) -> str:
        """The longest of the case's paths in which this one ends."""
        paths = [
            each for each in (*self._files, *self._common) if f"/{written}".endswith(f"/{each}")
        ]
        path = max(paths, key=len, default="")
        is_a_copy = is_beside_the_code(written.removesuffix(path)) and not written.startswith("/")
        return "" if is_a_copy else path

    def _is_source(self, path: str) -> bool:
        return path.endswith(self._language.endings)

    def _root(self, known: Mapping[str, str]) -> str:
        """The folder of the project that holds the code: "", or a path that ends in a slash."""
        if not known:
            return ""
        written, path = next(iter(known.items()))
        if self._source.path and written.endswith(path):
            return written.removesuffix(path)
        return written[: written.rfind("/") + 1]

    def _new_path(self, written: str, root: str) -> str:
        """Where a new file of code goes among the case's, or "" if it is none."""
        path = written.removeprefix(root)
        is_code = path.endswith(self._language.endings + self._language.headers)
        if not (is_code and written.startswith(root)) or path in self._common:
            return ""
        return "" if problem_with_name(path) or is_beside_the_code(path) else path

    def _placed(
        self, change: FileChange, known: Mapping[str, str], root: str, held: Collection[str]
    ) -> FileChange | None:
        old = known.get(change.old) or self._new_path(change.old, root)
        new = self._new_path(change.new, root)
        if old in held and change.action is not Action.ADD:
            if not change.has_two_files:
                return replace(change, old=old, new=old)
            return replace(change, old=old, new=new) if new else None
        if new and change.makes_its_file:
            return replace(change, old=new, new=new, action=Action.ADD)
        return None

    def _source_of(self, name: str, files: dict[str, bytes]) -> Source:
        if files.keys() <= {self._main} and not self._source.path:
            return Source(name, files.get(self._main, b""), language=self._language.name)
        return Source.of_program(
            name, files or {self._main: b""}, self._language, self._case.module
        )
