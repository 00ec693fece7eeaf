"""Applies a patch to a case's `buggy` code."""

from contextlib import suppress

from harness.errors import InputError, Problem
from harness.judging.inputs import module_for
from harness.model.case import Case, Role
from harness.model.source import Source
from harness.repair.candidates.diffs import Change, read_changes
from harness.repair.candidates.hunks import patched
from harness.repair.candidates.placing import (
    belongs,
    held_files,
    is_test_or_doc,
    root_of,
    source_from,
)


def apply_patch(name: str, data: bytes, case: Case) -> tuple[Source, tuple[str, ...]]:
    """The patched code, and the changed files that the case does not hold."""
    buggy = case.first(Role.BUGGY)
    if not buggy:
        cause = f"is a patch, and {case.id} has no buggy code to apply it to"
        cure = (
            "Give the changed file or folder itself, "
            f"or add the code before the patch as implementations/{case.id}/buggy.py."
        )
        raise InputError(Problem(name, cause, cure))
    files, main = held_files(case, buggy.source), module_for(case, buggy.source).path
    changes = read_changes(data.decode(errors="surrogateescape"), name, main)
    root = root_of((path for each in changes for path in (each.old, each.new)), files)
    aliases = {}
    if root is None and not buggy.source.path and (path := _stands_for(files[main], changes, name)):
        root, aliases = path[: path.rfind("/") + 1], {path: main}
    before, passed_over = dict(files), []
    for change in changes:
        old, new = (
            aliases.get(path) or (path.removeprefix(root or "") * path.startswith(root or ""))
            for path in (change.old, change.new)
        )
        if not _apply(change, old, new, files, name):
            passed_over.append(change.path)
    if files == before and passed_over:
        cause = f"changes only files that {case.id} does not hold: {', '.join(passed_over[:10])}"
        cure = f"The case holds {', '.join(sorted(before)[:10])}{', ...' * (len(before) > 10)}."
        raise InputError(Problem(name, cause, cure))
    return source_from(name, files, case), tuple(dict.fromkeys(passed_over))


def _apply(change: Change, old: str, new: str, files: dict[str, bytes], name: str) -> bool:
    """`old` and `new` are the paths among `files`. Return False if the change is not about them."""
    is_renamed = change.is_moved or change.is_copied
    source = old if old in files or is_renamed else new or old
    only_adds = bool(change.hunks) and all(h.header.startswith("@@ -0,0 ") for h in change.hunks)
    is_new = not change.old or (only_adds and source not in files)
    if not (belongs(source, files) if is_new else source in files):
        return False
    if not change.new:
        del files[source]
        return True
    if change.is_binary:
        cause = f"changes {change.path}, which is binary"
        raise InputError(Problem(name, cause, "Give the changed folder or the revision itself."))
    data = patched(b"" if is_new else files[source], change, name)
    if change.is_moved:
        del files[source]
    if not is_renamed or belongs(new, files):
        files[new if is_renamed else source] = data
    return True


def _stands_for(code: bytes, changes: list[Change], name: str) -> str:
    """The file of a patch that is the case's single file, which has another name in the archive."""
    edits = [
        e for e in changes if e.old.endswith(".py") and e.new and any(h.lines for h in e.hunks)
    ]
    edits = [e for e in edits if not is_test_or_doc("/".join(e.old.split("/")[-2:]))]
    fitting = set()
    for each in edits:
        with suppress(InputError):
            patched(code, each, name)
            fitting.add(each.old)
    if len(fitting) > 1:
        cause = f"{' and '.join(sorted(fitting))} could each be the case's file"
        raise InputError(Problem(name, cause, "Name it with `module:` in case.yaml."))
    # If the only file does not fit, applying it shows the hunk.
    return fitting.pop() if fitting else edits[0].old if len(edits) == 1 else ""
