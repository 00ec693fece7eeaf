"""Takes snapshots of a git repository's commits and of its working tree. It writes nothing."""

import io
import os
import posixpath
import stat
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from harness.errors import InputError, Problem
from harness.repair.projects.snapshot import File, FileMode, Snapshot, is_safe_path
from harness.support.files import MEGABYTE, as_typed, folders_above, read_file
from harness.support.git import complaint, git

MAX_PROJECT_BYTES = 1024 * MEGABYTE

_DEFAULT_BRANCHES = (
    "origin/HEAD",
    "origin/main",
    "origin/master",
    "main",
    "master",
    "trunk",
    "develop",
    "dev",
)
_CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"}
_BUILT_ENDINGS = (".py", ".so")


class _Entry(NamedTuple):
    mode: FileMode
    id: str


class Repository:
    """The repository that holds `folder`."""

    def __init__(self, folder: Path) -> None:
        done = git(folder, "rev-parse", "--show-toplevel")
        if done.returncode:
            cause = f"this is no folder of a git repository: {complaint(done)}"
            cure = "Run the command in a project's clone, or name one with `--repo DIR`."
            raise InputError(Problem(as_typed(folder.absolute()), cause, cure))
        self.top = Path(os.fsdecode(done.stdout.removesuffix(b"\n")))
        self._files: dict[_Entry, File] = {}
        self._submodule = cache(_repository_at)

    def find_commit(self, revision: str) -> str | None:
        return self._try("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    def merge_base(self, one: str, other: str) -> str | None:
        return self._try("merge-base", one, other)

    def default_branch(self) -> str | None:
        """Its name, or None if it could be any of several."""
        for name in _DEFAULT_BRANCHES:
            if self.find_commit(name):
                return self._try("rev-parse", "--abbrev-ref", name) or name
        branches = self._try("for-each-ref", "--format=%(refname)", "refs/heads") or ""
        return "HEAD" if len(branches.splitlines()) <= 1 else None

    def read_commit(self, commit: str) -> Snapshot:
        entries = {}
        size = 0
        for line in self._list("ls-tree", "-r", "-l", commit):
            facts, _, path = line.partition("\t")
            mode, _, object_id, length = facts.split()
            if not is_safe_path(path):
                cause = f"holds `{path}`, which is not a path inside the project"
                raise InputError(Problem(commit[:12], cause, "git cannot check it out either."))
            entries[path] = _Entry(FileMode(mode), object_id)
            size += int(length) if length.isdigit() else 0
        _require_room(size, commit[:12])
        return self._read_entries(entries)

    def read_working_tree(self) -> Snapshot:
        """The tracked files as they are now, and those that git neither tracks nor ignores."""
        paths = [*self._index, *self._list("ls-files", "--others", "--exclude-standard")]
        files = self._read_paths(self.top, paths, self._index)
        absent = {}
        for path, (tag, entry) in self._index.items():
            if entry.mode is FileMode.SUBMODULE and os.path.isdir(self.top / path):
                if submodule := self._submodule(self.top / path):
                    files |= _below(path, submodule.read_working_tree())
                else:
                    absent[path] = entry
            elif tag.upper() == "S" and path not in files:
                # A sparse checkout has left it out, and the user has not deleted it.
                absent[path] = entry
        return files | self._read_entries(absent)

    def read_folder(self, folder: Path, known: Snapshot) -> Snapshot:
        """Another copy of the project. Of what git would ignore, only `known` paths are read."""
        variables = {
            "GIT_DIR": self._try("rev-parse", "--absolute-git-dir") or "",
            "GIT_WORK_TREE": ".",
            # With no index, every file is listed.
            "GIT_INDEX_FILE": str(self.top / ".git-has-no-such-index"),
        }
        done = git(folder, "ls-files", "-z", "--others", "--exclude-standard", variables=variables)
        if done.returncode:
            cause = f"cannot be listed: {complaint(done)}"
            raise InputError(Problem(as_typed(folder), cause, "Check its permissions."))
        listed = os.fsdecode(done.stdout).split("\0")[:-1]
        files = self._read_paths(folder, [*known, *listed], known)
        for path, file in known.items():
            if file.mode is FileMode.SUBMODULE and path not in files:
                files[path] = file
        # git lists a repository inside the folder, such as a submodule, as one entry.
        for path in listed:
            if path.endswith("/") and any(each.startswith(path) for each in known):
                files |= _below(path[:-1], self.read_folder(folder / path, {}))
        return files

    def read_built_files(self) -> Snapshot:
        """What installing the project has put in its packages, such as `_version.py`.

        git ignores these files, but the code does not load without them. No other ignored file is
        read, since one such as `.env` or `local_settings.py` may hold secrets.
        """
        packages = {
            posixpath.dirname(path) for path in self._index if path.endswith("/__init__.py")
        }
        roots = {posixpath.dirname(each) for each in packages} | {""}
        paths = []
        for path in self._list(
            "ls-files", "--others", "--ignored", "--exclude-standard", "--directory"
        ):
            folder = posixpath.dirname(path.removesuffix("/"))
            is_in_a_package = folder in packages and path.endswith(_BUILT_ENDINGS)
            is_beside_a_package = folder in roots and path.endswith(".so")
            if path.endswith(".egg-info/") and folder in roots:
                paths += [path + name for name in os.listdir(self.top / path)]
            elif is_in_a_package or is_beside_a_package:
                paths.append(path)
        built = [path for path in paths if posixpath.basename(path) != "conftest.py"]
        files = self._read_paths(self.top, built, {})
        return {path: file for path, file in files.items() if _is_built(path, file)}

    def read_ignored_files(self, below: Path) -> Snapshot:
        """Those in a folder of the project, or that one file."""
        listed = self._list(
            "ls-files", "--others", "--ignored", "--exclude-standard", "--", str(below)
        )
        return self._read_paths(self.top, listed, {})

    def tracks(self, path: Path) -> bool:
        """Is it in git's index, or anything below it?"""
        prefix = f"{os.path.relpath(path, self.top)}/"
        return any(f"{each}/".startswith(prefix) for each in self._index)

    @cached_property
    def _index(self) -> dict[str, tuple[str, _Entry]]:
        """Each tracked path, with the letter that `git ls-files -v` gives it."""
        index = {}
        for line in self._list("ls-files", "--stage", "-v"):
            facts, _, path = line.partition("\t")
            tag, mode, object_id, _ = facts.split()
            index[path] = tag, _Entry(FileMode(mode), object_id)
        return index

    @cached_property
    def _unchanged(self) -> dict[str, _Entry]:
        """The files of the working tree that git vouches for."""
        changed = set(self._list("ls-files", "--modified"))
        return {
            path: entry
            for path, (tag, entry) in self._index.items()
            if tag == "H" and path not in changed and entry.mode is not FileMode.SUBMODULE
        }

    def _read_entries(self, entries: Mapping[str, _Entry]) -> dict[str, File]:
        # A file that is checked out is preferred, as it has been through filters such as LFS.
        at_hand = [
            path
            for path, entry in entries.items()
            if entry not in self._files and self._unchanged.get(path) == entry
        ]
        files = {
            path: self._files[entry] for path, entry in entries.items() if entry in self._files
        }
        files |= self._read_paths(self.top, at_hand, entries)
        stored = {}
        for path, entry in entries.items():
            if entry.mode is FileMode.SUBMODULE:
                files |= self._read_submodule(path, entry.id)
            elif path not in files:
                stored[path] = entry
        files |= self._read_blobs(stored)
        for path, entry in entries.items():
            if entry.mode in (FileMode.PLAIN, FileMode.EXECUTABLE):
                self._files[entry] = files[path]
        return files

    def _read_submodule(self, path: str, commit: str) -> Snapshot:
        submodule = self._submodule(self.top / path)
        if not submodule:
            return {path: File(commit.encode(), FileMode.SUBMODULE)}
        if not submodule.find_commit(commit):
            cause = f"this submodule lacks the commit {commit[:12]}"
            cure = f"Run `git fetch` in {as_typed(submodule.top)}."
            raise InputError(Problem(path, cause, cure))
        return _below(path, submodule.read_commit(commit))

    def _read_blobs(self, entries: Mapping[str, _Entry]) -> dict[str, File]:
        if not entries:
            return {}
        ids = "".join(f"{entry.id}\n" for entry in entries.values())
        output = io.BytesIO(git(self.top, "cat-file", "--batch", stdin=ids.encode()).stdout)
        files = {}
        for path, entry in entries.items():
            # Each content stands between a line that ends in its size, and a line end.
            size = output.readline().rpartition(b" ")[2].strip()
            if not size.isdigit():
                cure = (
                    "If this is a partial clone, check that revision out once, or clone it whole."
                )
                raise InputError(Problem(path, "git does not have this file's content", cure))
            files[path] = File(output.read(int(size)), entry.mode)
            output.readline()
            if entry.mode is FileMode.LINK:
                files[path] = _link(self.top, path, files[path].data)
        return files

    def _read_paths(
        self, folder: Path, paths: Iterable[str], tracked: Mapping[str, object]
    ) -> dict[str, File]:
        files = {}
        size = 0
        for path, status in _regular_files_and_links(folder, paths, tracked):
            size += status.st_size
            _require_room(size, as_typed(folder / path))
            if stat.S_ISLNK(status.st_mode):
                files[path] = _link(folder, path, os.readlink(bytes(folder / path)))
                continue
            mode = FileMode.EXECUTABLE if status.st_mode & stat.S_IXUSR else FileMode.PLAIN
            file = File(read_file(folder / path, MAX_PROJECT_BYTES), mode)
            # Equal files are one object. That saves memory, and makes them quick to compare.
            known = self._files.get(self._index[path][1]) if path in self._index else None
            files[path] = known if known and known == file else file
        return files

    def _list(self, command: str, *arguments: str) -> list[str]:
        # Without this variable, git may refresh its index.
        done = git(self.top, command, "-z", *arguments, variables={"GIT_OPTIONAL_LOCKS": "0"})
        if done.returncode:
            cause = f"git cannot read this repository: {complaint(done)}"
            raise InputError(Problem(as_typed(self.top), cause, "See what `git status` says."))
        return os.fsdecode(done.stdout).split("\0")[:-1]

    def _try(self, *arguments: str) -> str | None:
        done = git(self.top, *arguments)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")


def _repository_at(folder: Path) -> Repository | None:
    """None for a submodule that is not checked out."""
    is_there = os.path.exists(folder / ".git") and os.path.realpath(folder) == str(folder)
    return Repository(folder) if is_there else None


def _regular_files_and_links(
    folder: Path, paths: Iterable[str], tracked: Mapping[str, object]
) -> Iterator[tuple[str, os.stat_result]]:
    """Those of the paths that exist, outside caches and virtual environments."""

    @cache
    def is_real(inner: str) -> bool:
        return not os.path.islink(f"{folder}/{inner}")

    @cache
    def is_installed(inner: str) -> bool:
        marks = (f"{folder}/{inner}/pyvenv.cfg", f"{folder}/{inner}/conda-meta")
        return posixpath.basename(inner) in _CACHES or any(map(os.path.exists, marks))

    for path in dict.fromkeys(paths):
        above = list(folders_above(path))
        if not (is_safe_path(path) and all(map(is_real, above))):
            continue
        if path not in tracked and any(map(is_installed, above)):
            continue
        try:
            status = os.lstat(f"{folder}/{path}")
        except (FileNotFoundError, NotADirectoryError):
            continue
        if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
            yield path, status


def _is_built(path: str, file: File) -> bool:
    if not path.endswith(".py"):
        return True
    return "version" in posixpath.basename(path) or b"generated" in file.data[:1000].lower()


def _link(top: Path, path: str, target: bytes) -> File:
    """A link into the project by its absolute path has to lead into the copy."""
    if target.startswith(bytes(top) + b"/"):
        target = os.path.relpath(target, bytes((top / path).parent))
    return File(target, FileMode.LINK)


def _below(folder: str, snapshot: Snapshot) -> dict[str, File]:
    return {f"{folder}/{path}": file for path, file in snapshot.items()}


def _require_room(size: int, place: str) -> None:
    if size > MAX_PROJECT_BYTES:
        cause = f"the project's files pass the limit of {MAX_PROJECT_BYTES // MEGABYTE:,} MB here"
        cure = "List large files that the tests do not need in .gitignore."
        raise InputError(Problem(place, cause, cure))
