"""Reads whatever a user names as a candidate."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from harness.archive.code import read_code, read_folder
from harness.judging.inputs import module_for
from harness.model.case import Case, Role
from harness.model.source import Source
from harness.repair.candidates.diffs import is_patch
from harness.repair.candidates.patches import apply_patch
from harness.repair.candidates.placing import source_from
from harness.repair.candidates.revisions import read_revision


class Candidate(NamedTuple):
    """`passed_over` are the files that a patch changes and the case does not hold."""

    name: str
    source: Source
    passed_over: tuple[str, ...] = ()


def from_code(source: Source, case: Case) -> Candidate:
    """One file's content, which may be a patch."""
    if not source.path and is_patch(source.name, source.data):
        return Candidate(source.name, *apply_patch(source.name, source.data, case))
    buggy = case.first(Role.BUGGY)
    if buggy and buggy.source.path and not (source.path or source.files):
        # A single file replaces only the module. The other files that a fix changed are not in
        # `common/`, so it gets those of `buggy`.
        others = {buggy.source.path: buggy.source.data, **dict(buggy.source.files)}
        others.pop(module_for(case, buggy.source).path, None)
        source = replace(source, files=tuple(sorted(others.items())))
    return Candidate(source.name, source)


def from_path(path: Path, name: str, case: Case) -> Candidate:
    """A file, a patch or a folder. The folder may also be the package, or a project with `src/`."""
    if not path.is_dir():
        source = read_code(path, case.module, name)
        return _in_place_of_namesake(path, source, case) or from_code(source, case)
    top, shown = case.module.partition(".")[0], name.rstrip("/")
    for folder, label in ((path, shown), (path / "src", f"{shown}/src")):
        if (folder / f"{top}.py").is_file() or (folder / top).is_dir():
            return Candidate(name, read_code(folder, case.module, label))
    if path.resolve().name == top and (files := read_folder(path)):
        inside = {f"{top}/{each}": data for each, data in files.items()}
        return Candidate(
            name, Source.of_folder(shown.rpartition("/")[0] or ".", inside, case.module)
        )
    return Candidate(name, read_code(path, case.module, name))


def _in_place_of_namesake(path: Path, source: Source, case: Case) -> Candidate | None:
    """A file with the name of one of `buggy`'s other Python files is a new version of that file."""
    buggy = case.first(Role.BUGGY)
    if not buggy or path.suffix != ".py":
        return None
    module = module_for(case, buggy.source)
    own = (module.path, buggy.source.path, *dict(buggy.source.files))
    same = {each for each in own if each.rpartition("/")[2] == path.name}
    same = {each for each in same if path.resolve().as_posix().endswith(f"/{each}")} or same
    if len(same) != 1 or module.path in same:
        return None
    files = module.files | {same.pop(): source.data}
    return Candidate(source.name, source_from(buggy.name, files, case))


def from_revision(repository: Path, revision: str, case: Case) -> Candidate:
    return Candidate(revision, read_revision(repository, revision, case))
