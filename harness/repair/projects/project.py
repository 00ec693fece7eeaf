"""A project in git: reads what a user names as a candidate, as its base, or as its tests."""

import os
import posixpath
import re
import sys
import threading
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from harness.archive.code import MAX_FOLDER_BYTES
from harness.errors import InputError, Problem
from harness.repair.projects.interpreter import Interpreter, find_interpreter
from harness.repair.projects.layout import ProjectLayout
from harness.repair.projects.patching import patched
from harness.repair.projects.repository import Repository
from harness.repair.projects.snapshot import Snapshot, changed_paths, laid_over
from harness.support.files import MEGABYTE, as_typed, folders_above, read_file

WORKING_TREE = "the working tree"

_SIGNS_OF_A_PROJECT = ("pyproject.toml", "setup.py", "setup.cfg")
_RANGE = re.compile(r"(\w\S*?)\.\.\.?(\w\S*)")
_KINDS = "Name a patch, a folder, or a commit, branch or tag of the repository."


class Base(NamedTuple):
    """`name` is for people."""

    name: str
    commit: str


class Proposal(NamedTuple):
    """A candidate. `read` gives its files, or raises an InputError if it is a patch that fails."""

    name: str
    base: Base
    read: Callable[[], Snapshot]
    # Why the base may not be the one that the user means.
    base_note: str = ""


class GitProject:
    """The project that holds the folder `start`. Nothing here changes it.

    What git ignores is in no snapshot, unless it is built or lies among the `wanted` paths.
    """

    def __init__(self, start: Path, wanted: Iterable[Path] = ()) -> None:
        self.repository = Repository(start)
        self.top = self.repository.top
        # In a repository of several projects, the one that is meant.
        self.folder = self._project_folder(start.resolve())
        self._built = dict(self.repository.read_built_files())
        for path in map(Path.resolve, wanted):
            if path.is_relative_to(self.top):
                self._built |= self.repository.read_ignored_files(path)
        self._commits: dict[str, Snapshot] = {}
        self._lock = threading.Lock()

    def base(self, revision: str) -> Base:
        if commit := self.repository.find_commit(revision):
            return Base(revision, commit)
        if revision == "HEAD":
            cure = "Commit the code as it was before the change."
            raise InputError(Problem(as_typed(self.top), "this repository has no commit yet", cure))
        cure = "Name a commit, a branch or a tag. In CI, fetch it first."
        raise InputError(Problem(revision, f"there is no such revision in {self.top}", cure))

    def files_of(self, commit: str) -> Snapshot:
        with self._lock:
            if commit not in self._commits:
                self._commits[commit] = {**self._built, **self.repository.read_commit(commit)}
            return self._commits[commit]

    def working_tree(self, base: Base | None) -> Proposal:
        files = {**self._built, **self.repository.read_working_tree()}
        if not base:
            return Proposal(WORKING_TREE, self.base("HEAD"), lambda: files)
        return Proposal(WORKING_TREE, base, lambda: files, self._note_if_behind("HEAD", base))

    def proposal(self, name: str, base: Base | None) -> Proposal:
        """A patch, a folder or a revision."""
        commit = self.repository.find_commit(name)
        if commit and os.path.exists(name):
            cause = "this names both a revision and a file or folder"
            raise InputError(
                Problem(name, cause, f"Write `./{name}`, or `{name}^0` for the revision.")
            )
        if commit:
            if base:
                note = self._note_if_behind(commit, base)
            else:
                base, note = self._branch_point(name, commit)
            return Proposal(name, base, lambda: self.files_of(commit), note)
        base = base or self.base("HEAD")
        if os.path.isdir(name):
            files = self._read_folder(Path(name), self.files_of(base.commit))
            return Proposal(name, base, lambda: files)
        return self.patch(name, _read_patch(name), base)

    def patch(self, name: str, patch: bytes, base: Base) -> Proposal:
        return Proposal(
            name, base, lambda: patched(self.files_of(base.commit), patch, name, self.folder)
        )

    def with_tests(self, base: Base, name: str, installed: Collection[str]) -> Snapshot:
        """The base, with the changes to tests that a patch or a revision brings."""
        files = self.files_of(base.commit)
        old = files
        if not os.path.exists(name) and (commit := self.repository.find_commit(name)):
            new = self.files_of(commit)
            # What the base has gained since the two parted is not the revision's to take away.
            old = self.files_of(self.repository.merge_base(base.commit, commit) or base.commit)
        else:
            new = self.proposal(name, base).read()
        paths = ProjectLayout(old, installed).test_changes(old, new)
        if not paths:
            cause = f"changes no test of the base ({base.name})"
            cure = "Give `--tests` the patch or the revision that adds the tests, or pass `--base`."
            raise InputError(Problem(name, cause, cure))
        return laid_over(files, new, paths)

    def interpreter(self, name: str | None) -> Interpreter:
        """The Python of that name, or else the active one, the project's own, or ours."""
        folders = [self.top / self.folder, self.top]
        environments = [folder / each for folder in folders for each in (".venv", "venv")]
        # One that came with a checkout is foreign code, and we question a Python unconfined.
        return find_interpreter(
            name, [each for each in environments if not self.repository.tracks(each)]
        )

    def argument_in_the_copy(self, argument: str) -> str:
        """A path among pytest's arguments may be absolute, or from another of our folders."""
        path, separator, rest = argument.partition("::")
        start = self.top / self.folder
        is_elsewhere = os.path.isabs(path) or not os.path.exists(start / path)
        if is_elsewhere and os.path.exists(path) and Path(path).resolve().is_relative_to(self.top):
            return os.path.relpath(Path(path).resolve(), start) + separator + rest
        return argument

    def _project_folder(self, start: Path) -> str:
        inner = os.path.relpath(start, self.top)
        for folder in (inner, *folders_above(inner)):
            if any((self.top / folder / name).is_file() for name in _SIGNS_OF_A_PROJECT):
                return "" if folder == "." else folder
        return ""

    def _branch_point(self, name: str, commit: str) -> tuple[Base, str]:
        """The base of a revision, and any note on it."""
        default_branch = self.repository.default_branch()
        if not default_branch:
            cause = "the repository has no `main` or other usual branch that this one started from"
            raise InputError(Problem(name, cause, "Name the branch or the commit with `--base`."))
        default = self.base(default_branch)
        shared = self.repository.merge_base(default.commit, commit)
        if shared and shared != commit:
            return Base(f"its merge base with {default.name}", shared), ""
        if shared and (parent := self.repository.find_commit(f"{commit}^")):
            note = (
                f"Only its last commit is judged, since `{default.name}` has it already. "
                "To judge more, pass `--base`."
            )
            return Base(f"{name}^", parent), note
        cause = "git knows of no commit that this one started from"
        cure = "Name one with `--base`. A shallow clone needs `git fetch --unshallow`."
        raise InputError(Problem(name, cause, cure))

    def _note_if_behind(self, revision: str, base: Base) -> str:
        shared = self.repository.merge_base(base.commit, revision)
        if not shared or shared == base.commit:
            return ""
        return (
            f"`{base.name}` has commits that the candidate lacks, so it seems to undo them. "
            f"To judge only its own changes, pass `--base {shared[:10]}`, where the two parted."
        )

    def _read_folder(self, path: Path, base: Snapshot) -> Snapshot:
        """It is a copy of the repository, or of the project's folder in it."""
        if path.resolve() == self.top:
            return self.working_tree(None).read()
        if self.repository.tracks(path.resolve()):
            cure = f"To run only its tests, write `harness regress -- {path}`."
            raise InputError(Problem(str(path), "this is a part of the project, and no copy", cure))
        prefix = f"{self.folder}/" if self.folder and not (path / self.folder).is_dir() else ""
        known = {each.removeprefix(prefix): base[each] for each in base if each.startswith(prefix)}
        files = self.repository.read_folder(path.resolve(), known)
        if not any(posixpath.splitext(each)[1] == ".py" and each in known for each in files):
            cause = "this folder has none of the project's Python files in their places"
            raise InputError(Problem(str(path), cause, "Name the top of a copy of the project."))
        paths = [prefix + each for each in changed_paths(known, files)]
        copy = laid_over(base, {prefix + each: file for each, file in files.items()}, paths)
        return {**self._built, **copy}


def _read_patch(name: str) -> bytes:
    if name == "-" and sys.stdin and not sys.stdin.isatty():
        patch = sys.stdin.buffer.read(MAX_FOLDER_BYTES + 1)
        if len(patch) > MAX_FOLDER_BYTES:
            cause = f"standard input holds more than {MAX_FOLDER_BYTES // MEGABYTE} MB"
            raise InputError(Problem(name, cause, "Name the revision instead."))
        return patch
    if not os.path.lexists(name):
        if ends := _RANGE.fullmatch(name):
            cure = f"Name its last revision, and the base apart: `{ends[2]} --base {ends[1]}`."
            raise InputError(Problem(name, "a range of revisions is no candidate", cure))
        raise InputError(Problem(name, "there is no such file, folder or revision", _KINDS))
    if name.endswith(".py"):
        cure = "To run only some tests, name them after `--`. " + _KINDS
        raise InputError(Problem(name, "a Python file alone is no candidate here", cure))
    return read_file(Path(name), MAX_FOLDER_BYTES)
