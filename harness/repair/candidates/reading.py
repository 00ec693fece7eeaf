"""Reads whatever a user names as a candidate."""

from pathlib import Path
from typing import NamedTuple

from harness.archive.code import read_code, read_folder
from harness.model.case import Case
from harness.model.source import Source
from harness.repair.candidates.diffs import is_patch
from harness.repair.candidates.patches import apply_patch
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
    return Candidate(source.name, source)


def from_path(path: Path, name: str, case: Case) -> Candidate:
    """A file, a patch or a folder. The folder may also be the package, or a project with `src/`."""
    if not path.is_dir():
        return from_code(read_code(path, case.module, name), case)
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


def from_revision(repository: Path, revision: str, case: Case) -> Candidate:
    return Candidate(revision, read_revision(repository, revision, case))
