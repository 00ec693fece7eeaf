"""Applies a patch to a snapshot. `repair/candidates/` finds its changes, and has git make them."""

import re
from dataclasses import replace

from harness.errors import InputError, Problem
from harness.repair.candidates.applying import applied
from harness.repair.candidates.changes import Action, FileChange
from harness.repair.candidates.diffs import read_changes
from harness.repair.candidates.patches import with_project_paths
from harness.repair.projects.snapshot import File, FileMode, Snapshot, is_safe_path, laid_over

_CURE = "Make the patch against the base, or pass `--base`."
_MODES = {mode.value: mode for mode in FileMode}
_LINK_TARGET = re.compile(rb"[^\0]{1,4095}")


def patched(base: Snapshot, patch: bytes, name: str, folder: str = "") -> Snapshot:
    """A patch that does not apply is an InputError, in which it is called `name`.

    Its paths start at the top, or else in `folder`.
    """
    changes = with_project_paths(read_changes(patch, name, main_file=""), base)
    # Python would prefer a compiled file to its source.
    changes = [each for each in changes if "__pycache__" not in each.new.split("/")]
    for change in changes:
        _check(change, name)
    if folder and _start_in(folder, changes, base):
        changes = [
            replace(each, old=f"{folder}/{each.old}", new=f"{folder}/{each.new}")
            for each in changes
        ]
    paths = {path for change in changes for path in (change.old, change.new)}
    modes = {path: base[path].mode for path in paths if path in base}
    for change in changes:
        modes[change.new] = _MODES.get(change.mode) or modes.get(change.old, FileMode.PLAIN)
    # To git a link is then a plain file that holds its target, so no link is ever followed.
    plain = [_as_plain_file(change, base) for change in changes]
    before = {path: base[path].data for path in paths if path in base}
    after = applied(plain, before, name, _CURE)
    files = {path: File(data, modes[path]) for path, data in after.items()}
    for path, file in files.items():
        if file.mode is FileMode.LINK and not _LINK_TARGET.fullmatch(file.data):
            raise InputError(Problem(name, f"makes {path} a link to no path", "Remove that link."))
    result = laid_over(base, files, paths)
    if displaced := base.keys() - paths - result.keys():
        cause = f"puts a file or a folder where {min(displaced)} is in the way"
        raise InputError(Problem(name, cause, _CURE))
    return result


def _check(change: FileChange, name: str) -> None:
    place = f"{name}:{change.line}"
    cure = "Write each path from the top of the project, as `git diff` does."
    for path in (change.old, change.new):
        if not path:
            raise InputError(Problem(place, "this hunk names no file", cure))
        if not is_safe_path(path) or "\0" in path:
            raise InputError(Problem(place, f"`{path}` is not a path inside the project", cure))
    if change.mode == FileMode.SUBMODULE.value:
        cause = f"changes the submodule {change.new}, whose files a patch does not hold"
        cure = "Name the revision instead, or write it with `git diff --submodule=diff`."
        raise InputError(Problem(place, cause, cure))


def _start_in(folder: str, changes: list[FileChange], base: Snapshot) -> bool:
    old_paths = [change.old for change in changes if change.action is not Action.ADD]
    is_from_top = any(path in base for path in old_paths)
    return not is_from_top and any(f"{folder}/{path}" in base for path in old_paths)


def _as_plain_file(change: FileChange, base: Snapshot) -> FileChange:
    if change.makes_its_file and change.old not in base:
        return replace(change, mode="", action=Action.ADD)
    return replace(change, mode="")
