"""Finds a case's files in a project, where they may lie below a folder such as `src/`."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from harness.archive.data import problem_with_name
from harness.judging.inputs import module_for
from harness.model.case import Case
from harness.model.source import Source, module_path

_NOT_THE_CODE = re.compile(
    r"(.*/)?((tests?|testing|docs?|examples?|benchmarks?)/.*"
    r"|(tests?|test_.*|.*_test|conftest|setup|noxfile)\.py)"
)
# Every source gets the files of `common/`, so one that is deleted has to be covered by this.
_DELETED = b"raise ModuleNotFoundError(f'No module named {__name__!r}', name=__name__)\n"


def is_test_or_doc(path: str) -> bool:
    return bool(_NOT_THE_CODE.fullmatch(path))


def root_of(paths: Iterable[str], held: Collection[str]) -> str | None:
    """The folder, like "" or "src/", below which most of the paths are files of the case."""
    roots = Counter(
        path[:start]
        for path in paths
        for start in (0, *(slash.end() for slash in re.finditer("/", path)))
        if path[start:] in held and not is_test_or_doc(f"{_last_folder(path[:start])}/")
    )
    return min(roots, key=lambda root: (-roots[root], len(root), root), default=None)


def _last_folder(root: str) -> str:
    return root.rstrip("/").rpartition("/")[2]


def belongs(path: str, held: Collection[str]) -> bool:
    """Is a new file a part of the code, or data in one of its folders?"""
    if path in held:
        return True
    folder, slash, _ = path.partition("/")
    is_inside = bool(slash) and any(each.startswith(f"{folder}/") for each in held)
    is_valid = not problem_with_name(path)
    return is_valid and (is_inside or path.endswith(".py")) and not is_test_or_doc(path)


def held_files(case: Case, source: Source) -> dict[str, bytes]:
    """A copy of all the files that a source runs with."""
    return dict(module_for(case, source).files)


def source_from(name: str, files: Mapping[str, bytes], case: Case) -> Source:
    """`files` are all that there are. Those that are the same in `common/` are left to it."""
    common = dict(case.common)
    own = {path: data for path, data in files.items() if common.get(path) != data}
    own |= {path: _DELETED for path in common.keys() - files.keys() if path.endswith(".py")}
    main = module_path(case.module, files)
    if main in files:
        own[main] = files[main]
    source = Source.of_folder(name, own or {main: _DELETED}, case.module)
    return replace(source, path="") if list(own) == [main] else source
