"""Reads test files and their solution from disk, and decides which file belongs to which.

What only the solution imports is a part of the solution. What the tests import is the staff's.
"""

import ast
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from configparser import ConfigParser
from configparser import Error as ConfigError
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path, PurePath
from typing import NamedTuple

from harness.archive.code import INSTALLED_FOLDERS, MAX_FOLDER_BYTES, read_folder
from harness.errors import InputError, Problem
from harness.importers.solution import read_solution
from harness.model.source import Source
from harness.python.imports import imports_in_order, imports_of
from harness.python.syntax import tree_of
from harness.support.files import MAX_SOURCE_BYTES, as_typed, decode_text, read_file
from harness.support.tree import files_below

_TEST_FILES = ("test_*.py", "*_test.py")
_TEST_FOLDERS = ("test", "tests")
# The files in which pytest looks for its settings, in its order, and what marks them there.
SETTINGS_FILES = {
    **dict.fromkeys(("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"), b""),
    "pyproject.toml": b"[tool.pytest",
    "tox.ini": b"[pytest]",
    "setup.cfg": b"[tool:pytest]",
}


class Solution(NamedTuple):
    source: Source
    module: str
    # The files that every implementation gets.
    common: dict[str, bytes]
    # Those of them that the tests import too. A submission's own copies must not count.
    fixed: dict[str, bytes]


def test_paths(given: Sequence[Path]) -> list[Path]:
    """A folder stands for the test files below it."""
    paths: list[Path] = []
    for path in given:
        if not path.is_dir():
            paths.append(path)
            continue
        patterns = _test_file_patterns(path)
        below = (path / name for name in files_below(path, _is_passed_over))
        found = sorted(each for each in below if any(map(each.match, patterns)))
        if not found:
            cause = f"holds no file named like {' or '.join(patterns)}"
            raise InputError(Problem(as_typed(path), cause, "Name the test files themselves."))
        paths += found
    return list(dict.fromkeys(paths))


def _is_passed_over(name: str) -> bool:
    """Installed libraries bring tests of their own."""
    return name.startswith(".") or name in INSTALLED_FOLDERS


def _test_file_patterns(folder: Path) -> Sequence[str]:
    """The project's `python_files`, or pytest's default."""
    for name, data in _project_of(folder.resolve())[1].items():
        if PurePath(name).name not in SETTINGS_FILES:
            continue
        try:
            if name.endswith(".toml"):
                tables = tomllib.loads(decode_text(data, name))
                settings = tables.get("tool", tables).get("pytest", {})
                patterns = settings.get("ini_options", settings).get("python_files")
            else:
                sections = ConfigParser(interpolation=None)
                sections.read_string(decode_text(data, name))
                section = "tool:pytest" if name.endswith(".cfg") else "pytest"
                patterns = sections.get(section, "python_files", fallback=None)
        except (tomllib.TOMLDecodeError, ConfigError) as error:
            place = as_typed((folder / name).resolve())
            raise InputError(Problem(place, f"cannot be read: {error}", "Fix it.")) from None
        if patterns:
            return patterns.split() if isinstance(patterns, str) else list(patterns)
    return _TEST_FILES


def read_test(path: Path, own_modules: set[str]) -> Source:
    """Its `files` are the modules that it imports, the data files that they name, and the settings
    and conftest.py files of its project. They are named from the test's folder. Its `path` is from
    the project's.
    """
    data = read_file(path, MAX_SOURCE_BYTES)
    code = data if path.suffix == ".py" else decode_text(data, as_typed(path))
    names = ["conftest", *_imports_of_test(Source(path.name, code))]
    helpers = modules_beside(path.parent, names, own_modules)
    files = helpers | data_beside(path.parent, [data, *helpers.values()])
    files.pop(path.name, None)
    root, shared = _project_of(path.resolve().parent)
    inside = path.resolve().relative_to(root).as_posix()
    return Source(as_typed(path), code, tuple(sorted((shared | files).items())), inside)


def _project_of(folder: Path) -> tuple[Path, dict[str, bytes]]:
    """The project's root, and the files of pytest's that lie between the folder and it."""
    found: dict[str, bytes] = {}
    for depth, each in enumerate([folder, *folder.parents]):
        way_up = "../" * depth
        if (each / "conftest.py").is_file():
            found[way_up + "conftest.py"] = read_file(each / "conftest.py", MAX_SOURCE_BYTES)
        for name, mark in SETTINGS_FILES.items():
            if not (each / name).is_file():
                continue
            data = read_file(each / name, MAX_SOURCE_BYTES)
            if mark in data:
                return each, found | {way_up + name: data}
        if (each / "setup.py").is_file() or (each / "pyproject.toml").is_file():
            return each, found
        if (each / ".git").exists():
            break
    is_inner = folder.name in _TEST_FOLDERS or (folder / "__init__.py").is_file()
    return (folder.parent if is_inner else folder), {}


def read_solution_of(tests: Sequence[Path], path: Path, module: str) -> Solution:
    """No test file is a part of it."""
    if path.is_dir():
        return _of_folder(tests, path, module)
    source, _ = read_solution(path, module, ())
    packages = [each for each in path.resolve().parents if _is_package(each, path)]
    if packages:
        root = packages[-1]
        main = path.resolve().relative_to(root.parent).as_posix()
        files = {f"{root.name}/{key}": data for key, data in read_folder(root).items()}
        files.pop(main)
        name = main.removesuffix(path.suffix).removesuffix("/__init__").replace("/", ".")
    else:
        name = path.stem
        files = modules_beside(path.parent, imported_names(source.data), {name})
        files |= data_beside(path.parent, [source.data, *files.values()])
    module = module or name
    test_names = {each.name for each in tests if not _holds_doctests_only(each)}
    files = {
        file: data
        for file, data in files.items()
        if not is_test(file) and PurePath(file).name not in test_names
    }
    of_solution = _reached(imported_names(source.data), files)
    of_tests = _reached(_imports_of_tests(tests, module), files)
    own = {file: data for file, data in of_solution.items() if file not in of_tests}
    common = {file: data for file, data in files.items() if file not in own}
    if own:
        main = module.replace(".", "/") + ("/__init__.py" if path.stem == "__init__" else ".py")
        source = Source.of_folder("repaired", own | {main: source.data}, module)
    return Solution(source, module, common, of_tests)


def _of_folder(tests: Sequence[Path], path: Path, module: str) -> Solution:
    files = read_folder(path)
    left_out = [path / name for name in files if is_test(name)]
    left_out += [each for each in tests if not _holds_doctests_only(each)]
    # Data beside a test may hold its answers, so the solution gets only what its own code names.
    code = [data for name, data in files.items() if name.endswith(".py") and not is_test(name)]
    if any(each.resolve().parent == path.resolve() for each in left_out):
        named = data_beside(path, code)
        left_out += [path / name for name in files.keys() - named if not name.endswith(".py")]
    if not module and "__init__.py" not in files:
        module = _first_imported(tests, files)
    source, module = read_solution(path, module, left_out)
    beside = [each for each in tests if each.resolve().parent == path.resolve()]
    if beside and "__init__.py" not in files:
        _refuse_modules_of_unknown_owner(beside, source, module)
    return Solution(replace(source, name=f"repaired/{source.path}"), module, {}, {})


def _first_imported(tests: Sequence[Path], files: Mapping[str, bytes]) -> str:
    """The first module among the files that a test imports, or ""."""
    for test in tests:
        tree = tree_of(read_file(test, MAX_SOURCE_BYTES)) or ast.Module([], [])
        for name in imports_in_order(tree):
            is_present = f"{name}.py" in files or f"{name}/__init__.py" in files
            if is_present and not is_test(f"{name}.py"):
                return name
    return ""


def _refuse_modules_of_unknown_owner(tests: Sequence[Path], solution: Source, module: str) -> None:
    """As the solution's, a helper could be faked. As a helper, an answer would not be tested."""
    files = {name: data for name, data in solution.files if "/" not in name}
    subjects = [each.stem.removeprefix("test_").removesuffix("_test") for each in tests]
    of_solution = _reached([*imported_names(solution.data), *subjects], files)
    for name in _reached(_imports_of_tests(tests, module), files):
        if name not in of_solution:
            cause = (
                f"the tests import it and `{module}` does not, so it may be a helper or an answer"
            )
            cure = (
                f"If it is a helper, give the file {solution.path} as `--solution`. "
                "If it is a part of the solution, move the tests to a folder of their own."
            )
            raise InputError(Problem(as_typed(tests[0].with_name(name)), cause, cure))


def _imports_of_tests(tests: Sequence[Path], module: str) -> list[str]:
    """What the tests and their helpers import, other than by way of the solution's module."""
    names: list[str] = []
    for path in tests:
        test = read_test(path, set(module.split(".")))
        names += _imports_of_test(test)
        for file, data in test.files:
            if file.endswith(".py"):
                names += imported_names(data)
    return names


def _imports_of_test(test: Source) -> list[str]:
    """Those of its examples too. Those of a module's own code are the solution's."""
    lines = (line.strip() for line in test.text.split("\n"))
    examples = [line.removeprefix(">>> ") for line in lines if line.startswith(">>> ")]
    names = [name for line in examples for name in imported_names(line.encode())]
    if not _is_module_with_doctests(test.data):
        names += imported_names(test.data)
    return names


def _reached(names: Iterable[str], files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The modules among `files` that have one of these names, and all that those import."""
    found: dict[str, bytes] = {}
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        for file, data in files.items():
            if PurePath(file).name == f"{name}.py" and file not in found:
                found[file] = data
                waiting += imported_names(data)
    return found


def _is_package(folder: Path, file: Path) -> bool:
    """Do the folder and all between it and the file have an `__init__.py`?"""
    between = (each for each in file.resolve().parents if each.is_relative_to(folder))
    return all((each / "__init__.py").is_file() for each in between)


def is_test(name: str) -> bool:
    *folders, file = name.split("/")
    is_named_so = any(fnmatch(file, each) for each in (*_TEST_FILES, "conftest.py", "tests.py"))
    return is_named_so or not set(folders).isdisjoint(_TEST_FOLDERS)


def _holds_doctests_only(path: Path) -> bool:
    """Such a file is a module of the solution."""
    return path.suffix == ".py" and _is_module_with_doctests(read_file(path, MAX_SOURCE_BYTES))


def _is_module_with_doctests(code: bytes) -> bool:
    if b">>>" not in code or b"def test" in code:
        return False
    return imports_of(code).isdisjoint(("unittest", "pytest"))


def imported_names(code: bytes) -> list[str]:
    """Every part of each imported name, as any of them may be a file beside the code."""
    parts = {name.rpartition(".")[2] for name in imports_of(code)}
    return sorted(filter(str.isidentifier, parts))


def modules_beside(folder: Path, names: Iterable[str], left_out: set[str]) -> dict[str, bytes]:
    """The modules and packages of a folder that have these names, and all that those import."""
    found: dict[str, bytes] = {}
    waiting = list(names)
    seen = set(left_out)
    while waiting:
        name = waiting.pop()
        if name in seen:
            continue
        seen.add(name)
        new = {}
        if (folder / f"{name}.py").is_file():
            new[f"{name}.py"] = read_file(folder / f"{name}.py", MAX_SOURCE_BYTES)
        elif (folder / name / "__init__.py").is_file():
            new = {f"{name}/{key}": data for key, data in read_folder(folder / name).items()}
        found |= new
        for file, data in new.items():
            if file.endswith(".py"):
                waiting += imported_names(data)
    return found


def data_beside(folder: Path, sources: Sequence[bytes]) -> dict[str, bytes]:
    """Each file, or folder of files, whose name is a text in the sources."""
    nodes = (node for each in sources for node in ast.walk(tree_of(each) or ast.Pass()))
    texts = {n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)}
    starts = {text.removeprefix("./").partition("/")[0] for text in texts}
    found: dict[str, bytes] = {}
    for path in sorted(folder.iterdir()):
        if path.name not in starts or path.is_symlink() or path.name.startswith("."):
            continue
        if path.is_dir():
            found |= {f"{path.name}/{name}": data for name, data in read_folder(path).items()}
        else:
            found[path.name] = read_file(path, MAX_FOLDER_BYTES)
    return {name: data for name, data in found.items() if not name.endswith(".py")}
