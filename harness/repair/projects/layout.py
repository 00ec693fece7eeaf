"""Says which of a project's files are its tests, and from which folders its code is imported.

A candidate is judged by the trusted tests. So all that is called a test here, with pytest's
settings and whatever else could steer a run, is taken from the trusted side.
"""

import configparser
import posixpath
import re
import sys
import tomllib
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase

from harness.repair.candidates.placing import is_beside_the_code
from harness.repair.projects.outcomes import Collected
from harness.repair.projects.snapshot import File, Snapshot, changed_paths, laid_over
from harness.support.files import folders_above

_ONLY_FOR_PYTEST = {"conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"}
_SHARED_SETTINGS = {"pyproject.toml", "setup.cfg", "tox.ini"}
_USUAL_PATTERNS = ("test_*.py", "*_test.py")
_ALWAYS_TEST_FOLDERS = {"tests", "testdata", "test_data", "__snapshots__"}
# These are a part of the code too, as in `django/test/` and `numpy/testing/`.
_MAYBE_TEST_FOLDER = re.compile(
    r"t|specs?|testing|(\w*[_-]|unit)?tests?([_-]?suite|[_-]\w+)?", re.I
)
_MODULE_ENDINGS = (".py", ".pyc", ".so")
_RUN_AT_START = {"sitecustomize", "usercustomize"}


class ProjectLayout:
    """`installed` are the environment's top-level modules.

    `collected` is what pytest found in `trusted`. Without it, test files are told by their names.
    """

    def __init__(
        self, trusted: Snapshot, installed: Collection[str], collected: Collected | None = None
    ) -> None:
        self._trusted = trusted
        self._installed = installed
        self._collected = collected
        self._patterns = collected.patterns if collected else _configured_patterns(trusted)
        self.doctest_modules = collected.doctest_modules if collected else frozenset()
        modules = [path for path in trusted if self._is_named_as_a_test(path)]
        if collected:
            modules += collected.test_files
        self._test_folders = set(filter(None, map(_innermost_test_folder, modules)))
        self._own_modules = top_modules(trusted, import_roots(trusted, installed))

    def is_test_module(self, path: str) -> bool:
        """Is it a file from which pytest takes tests?"""
        if self._collected and path in self._collected.test_files:
            return True
        if self._collected and path in self._trusted and not self._is_in_a_test_folder(path):
            # A library may have a module such as `test_utils.py`.
            return False
        return self._is_named_as_a_test(path)

    def is_only_tests(self, path: str) -> bool:
        """Is it a test module, and by its name or its place no part of the code as well?"""
        name = posixpath.basename(path)
        is_usual = any(fnmatchcase(name, pattern) for pattern in _USUAL_PATTERNS)
        return self.is_test_module(path) and (is_usual or self._is_in_a_test_folder(path))

    def is_test_file(self, path: str) -> bool:
        """Is it a test module, or a helper, data or settings for the tests?"""
        if posixpath.basename(path) in _ONLY_FOR_PYTEST:
            return True
        return self._is_in_a_test_folder(path) or self.is_test_module(path)

    def test_changes(self, old: Snapshot, new: Snapshot) -> list[str]:
        """The changed paths that are about testing, and not about the code."""
        roots = import_roots(new, self._installed)
        changed = changed_paths(old, new)
        new_modules = [path for path in changed if path not in old and self.is_test_module(path)]
        # A project may get its first tests, or a second folder of them.
        new_folders = {
            folder
            for folder in filter(None, map(_innermost_test_folder, new_modules))
            if not any(path.startswith(f"{folder}/") for path in old)
        }
        found = []
        for path in changed:
            if self.is_test_file(path) or not new_folders.isdisjoint(folders_above(path)):
                found.append(path)
            elif posixpath.basename(path) in _SHARED_SETTINGS:
                if _pytest_settings(path, old.get(path)) != _pytest_settings(path, new.get(path)):
                    found.append(path)
            elif path not in old and self._steers_the_run(path, roots):
                found.append(path)
        return found

    def with_trusted_tests(self, snapshot: Snapshot) -> Snapshot:
        """The snapshot's code, with the trusted tests in place of its own."""
        return laid_over(snapshot, self._trusted, self.test_changes(self._trusted, snapshot))

    def _is_named_as_a_test(self, path: str) -> bool:
        # As in pytest, a pattern with a slash is for the whole path.
        return path.endswith(".py") and any(
            fnmatchcase(f"/{path}", f"*/{pattern}")
            if "/" in pattern
            else fnmatchcase(posixpath.basename(path), pattern)
            for pattern in self._patterns
        )

    def _is_in_a_test_folder(self, path: str) -> bool:
        return any(
            folder in self._test_folders or posixpath.basename(folder) in _ALWAYS_TEST_FOLDERS
            for folder in folders_above(path)
        )

    def _steers_the_run(self, path: str, roots: Iterable[str]) -> bool:
        """Would this new file be loaded in place of a library, or as a plugin?"""
        if path == "__init__.py" or path.endswith(
            (".dist-info/entry_points.txt", ".egg-info/entry_points.txt")
        ):
            return True
        for name in top_modules([path], roots) - self._own_modules:
            if name in sys.stdlib_module_names or name in self._installed or name in _RUN_AT_START:
                return True
        return False


def import_roots(snapshot: Snapshot, installed: Collection[str]) -> list[str]:
    """The folders to put on the import path, so that the copy wins over an installed package."""
    packages = {posixpath.dirname(path) for path in snapshot if path.endswith("/__init__.py")}
    roots = set()
    for package in packages:
        parent, name = posixpath.split(package)
        if name in installed and packages.isdisjoint(folders_above(package)):
            roots.add(parent)
    modules = [path for path in snapshot if path.endswith(".py")]
    for folder in {each for path in modules for each in folders_above(path)}:
        is_usual = posixpath.basename(folder) == "src" or folder == "lib"
        if is_usual and packages.isdisjoint([folder, *folders_above(folder)]):
            roots.add(folder)
    return [*sorted(root for root in roots if root and not is_beside_the_code(f"{root}/")), ""]


def top_modules(paths: Iterable[str], roots: Iterable[str]) -> set[str]:
    """The names under which the modules among these files are imported."""
    prefixes = [f"{root}/" if root else "" for root in roots]
    return {
        path.removeprefix(prefix).partition("/")[0].partition(".")[0]
        for path in paths
        if path.endswith(_MODULE_ENDINGS)
        for prefix in prefixes
        if path.startswith(prefix)
    }


def _innermost_test_folder(module: str) -> str:
    for folder in folders_above(module):
        if _MAYBE_TEST_FOLDER.fullmatch(posixpath.basename(folder)):
            return folder
    return ""


def _configured_patterns(snapshot: Snapshot) -> Sequence[str]:
    """pytest's `python_files`, as far as it can be told without pytest."""
    for name in ("pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"):
        settings = _pytest_settings(name, snapshot.get(name))
        if not isinstance(settings, dict):
            continue
        for section in (settings, *settings.values()):
            if isinstance(section, dict) and (patterns := section.get("python_files")):
                if isinstance(patterns, list):
                    return list(map(str, patterns))
                return str(patterns).split()
    return _USUAL_PATTERNS


def _pytest_settings(path: str, file: File | None) -> object:
    """pytest's part of a file that other tools read too. Damage stops pytest, so that counts."""
    if not file:
        return None
    try:
        text = file.data.decode()
        if path.endswith(".toml"):
            return tomllib.loads(text).get("tool", {}).get("pytest")
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
    except (ValueError, AttributeError, RecursionError, configparser.Error):
        return file
    sections = {name: dict(parser[name]) for name in ("pytest", "tool:pytest") if name in parser}
    return sections or None
