"""Puts new cases into an archive: either all of them are written, or none."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from harness.archive.layout import HOOKS_FILE, is_ignored
from harness.archive.store import Archive
from harness.archive.writer import case_text, variant_text
from harness.errors import InputError, Problem
from harness.model.case import Case
from harness.support.files import as_typed

_TOP_FOLDERS = ("implementations", "fixtures")
_ID = re.compile(r"\w[\w.-]{0,99}")

# Paths relative to the archive's root, and what each holds.
Files = Mapping[str, bytes]


def case_files(case: Case) -> dict[str, bytes]:
    """A case as the files of an archive."""
    files = {f"fixtures/{case.id}/case.yaml": case_text(case).encode()}
    for variant in case.variants:
        text = variant_text(variant.checks, case)
        files[f"fixtures/{case.id}/variant-{variant.number}.yaml"] = text.encode()
    if case.hooks:
        files[f"fixtures/{case.id}/{HOOKS_FILE}"] = case.hooks.data
    for each in case.implementations:
        files[f"implementations/{case.id}/{each.name}.py"] = each.source.data
    return files


def validate_case_id(case_id: str) -> None:
    if not _ID.fullmatch(case_id):
        cure = "Use up to 100 letters, digits, `-`, `_` and `.`, and start with a letter or digit."
    elif is_ignored(case_id):
        cure = "It would be ignored, like a backup or a temporary file. Choose another."
    else:
        return
    raise InputError(Problem(case_id, "this cannot be a case's id", cure))


def install(
    archive: Archive,
    cases: Mapping[str, Files],
    *,
    overwrite: bool = False,
    cure_if_present: str = "Choose another id, or remove that case first.",
) -> None:
    """Write the files of each case id. They are validated before any is put in its place."""
    for case_id in cases:
        validate_case_id(case_id)
    folders = [Path(top, case_id) for case_id in cases for top in _TOP_FOLDERS]
    present = {f.name: archive.root / f for f in folders if os.path.lexists(archive.root / f)}
    if present and not overwrite:
        places = map(as_typed, present.values())
        raise InputError(*(Problem(place, "already exists", cure_if_present) for place in places))
    try:
        archive.root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".new-", dir=archive.root) as name:
            _stage(Path(name), cases)
            _swap_in(Path(name), archive.root, folders)
    except OSError as error:
        cause = f"cannot be written: {error.strerror}"
        raise InputError(Problem(as_typed(archive.root), cause, "Choose another place.")) from None


def _stage(staging: Path, cases: Mapping[str, Files]) -> None:
    for case_id, files in cases.items():
        for relative, content in files.items():
            (staging / relative).parent.mkdir(parents=True, exist_ok=True)
            (staging / relative).write_bytes(content)
        Archive(staging).load(case_id)


def _swap_in(staging: Path, root: Path, folders: list[Path]) -> None:
    moves: list[tuple[Path, Path]] = []
    try:
        for index, folder in enumerate(folders):
            (root / folder).parent.mkdir(exist_ok=True)
            retired = (root / folder, staging / f"old-{index}")
            for source, target in (retired, (staging / folder, root / folder)):
                if os.path.lexists(source):
                    shutil.move(source, target)
                    moves.append((source, target))
    except BaseException:
        for source, target in reversed(moves):
            shutil.move(target, source)
        raise
