"""The work of `harness kit`."""

import json
from collections.abc import Sequence
from pathlib import Path

from harness.archive.store import Archive
from harness.errors import InputError, Problem
from harness.importers.otter.files import is_for_staff
from harness.model.case import Case
from harness.portable.kit.contents import Choices, Exercise, exercise_of, kit_files
from harness.portable.kit.earlier import untouched_files
from harness.portable.kit.starter import Starter
from harness.python.constructs import unenforceable
from harness.python.notebooks import MAX_NOTEBOOK_BYTES, is_notebook, without_outputs
from harness.reports.privacy.access import access_of
from harness.support.files import as_typed, read_file
from harness.support.journal import DRAFT
from harness.support.transaction import Transaction
from harness.support.tree import files_below, is_inside


def write_kit(
    archive: Archive,
    names: Sequence[str],
    out: Path,
    starter: Path | None,
    with_contract: bool,
    with_common: bool = False,
) -> list[Exercise]:
    """No code is run."""
    cases = list(map(archive.load, archive.select(names)))
    problems: list[Problem] = []
    for case in cases:
        problems += unenforceable(case.forbid, case.folder / "case.yaml")
    if problems:
        raise InputError(*problems)
    if starter and len(cases) > 1:
        raise InputError(Problem("--starter", "this is for one case", "Make a kit for each case."))
    if any(is_inside(out, archive.root / top) for top in ("fixtures", "implementations")):
        cause = "lies among the archive's cases"
        raise InputError(Problem(as_typed(out), cause, "Name another folder."))
    _refuse_cases_for_members(archive, cases)
    choices = Choices(
        _read_starter(starter, cases[0]) if starter else None, with_contract, with_common
    )
    exercises = [exercise_of(case, choices) for case in cases]
    files = kit_files(exercises)
    with Transaction(out) as change:
        for path, content in files.items():
            change.write(path, content)
        present = set(files_below(out, skip=lambda name: name == DRAFT))
        # Anything else there would be lost or handed out, such as a solution tried in the kit.
        for path in sorted(present - untouched_files(out, cases)):
            if not change.is_unchanged(path):
                cure = "Name a new or empty folder, or remove this one first."
                raise InputError(Problem(as_typed(out), f"already holds {path}", cure))
        change.commit(sorted({path.partition("/")[0] for path in (*files, *present)}))
    return exercises


def _refuse_cases_for_members(archive: Archive, cases: Sequence[Case]) -> None:
    derived = [case.id for case in cases if case.minted_from or case.from_commit]
    if not derived:
        return
    cure = "Leave it out of the kit."
    problems = [
        Problem(case_id, f"is in the member tier only, as it was {access.member_only}", cure)
        for case_id, access in access_of(archive, derived).items()
        if access.member_only
    ]
    if problems:
        raise InputError(*problems)


def _read_starter(path: Path, case: Case) -> Starter:
    language = case.language_table.of_file(path.name)
    if not language:
        cause = "is neither a notebook nor a file in a known language"
        raise InputError(Problem(as_typed(path), cause, "Name one such as a .py or .c file."))
    if cause := case.why_not(language):
        raise InputError(Problem(as_typed(path), cause, "Name another starter."))
    data = read_file(path, MAX_NOTEBOOK_BYTES)
    if is_notebook(path.name):
        data = without_outputs(data, as_typed(path))
        if is_for_staff(json.loads(data)):
            cause = "holds Otter's solutions or hidden tests"
            cure = "Give the notebook that `otter assign` writes to `student/`."
            raise InputError(Problem(as_typed(path), cause, cure))
    return Starter(path.name, data)
