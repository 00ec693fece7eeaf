"""Writes the cases of an import that makes many, one at a time so that memory stays small.

A case that is refused does not stop the others. The rest are then written all together, or not at
all.
"""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from harness.archive.install import case_files, folders_of, require_room
from harness.archive.store import Archive
from harness.errors import InputError, Problem
from harness.model.case import Case, Role
from harness.model.check import Check
from harness.model.steps import DataFile, bytes_of
from harness.support.transaction import Content, Transaction

# A longer input or output goes in a file of its own, so that the YAML stays easy to read.
MAX_INLINE_TEXT = 2000


@dataclass(frozen=True)
class Imported:
    """`notes` say where the case is not all that its source held.

    If `is_limit_measured`, the time limit comes from a timing, and may differ in the next import.
    """

    case: Case
    notes: tuple[str, ...] = ()
    is_limit_measured: bool = False


@dataclass
class Summary:
    """`written` are those of the `imported` ids that the archive did not already hold."""

    imported: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    refused: int = 0
    checks: int = 0
    exposed: int = 0
    bugs: int = 0
    notes: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def write_cases(results: Iterable[Imported | InputError], archive: Archive, force: bool) -> Summary:
    summary = Summary()
    with Transaction(archive.root) as change:
        for result in results:
            case = _stage(result.case, change) if isinstance(result, Imported) else result
            if isinstance(case, InputError):
                summary.refused += 1
                summary.problems += case.problems
                continue
            assert isinstance(result, Imported)
            summary.imported.append(case.id)
            summary.checks += len(case.checks)
            summary.exposed += sum(check.exposed for check in case.checks)
            summary.bugs += sum(each.role is not Role.REPAIRED for each in case.implementations)
            summary.notes += (f"{case.id}: {note}." for note in result.notes)
            if _is_new(case, archive, result.is_limit_measured):
                summary.written.append(case.id)
            else:
                _unstage(case.id, change)
        if not force:
            cure = "It differs from this import. Add `--force` to replace it. Nothing was written."
            require_room(change, summary.written, cure)
        if summary.written:
            change.commit(folder for case_id in summary.written for folder in folders_of(case_id))
    return summary


def _stage(case: Case, change: Transaction) -> Case | InputError:
    """Put the case in the draft, and read it back as any command would."""
    texts: dict[str, Content] = {}

    def moved(text: object, name: str) -> object:
        if not isinstance(text, str) or len(text) <= MAX_INLINE_TEXT:
            return text
        path = f"fixtures/{case.id}/data/{name}"
        texts[path] = data = bytes_of(text)
        return DataFile(f"data/{name}", change.staged / path, len(data))

    def with_files(check: Check, stem: str) -> Check:
        if len(check.sequence) != 1:
            return check
        [step] = check.sequence
        step = replace(step, stdin=moved(step.stdin, f"{stem}.in"))  # type: ignore[arg-type]
        if check.is_program:
            expectations = tuple(
                replace(each, value=moved(each.value, f"{stem}.{each.channel}"))
                if not each.file
                else each
                for each in step.expectations
            )
            step = replace(step, expectations=expectations)
        return replace(check, sequence=(step,))

    variants = tuple(
        replace(
            variant,
            checks=tuple(
                with_files(check, f"{variant.number}-{number}")
                for number, check in enumerate(variant.checks, 1)
            ),
        )
        for variant in case.variants
    )
    for path, content in (case_files(replace(case, variants=variants)) | texts).items():
        change.write(path, content)
    try:
        return Archive(change.staged).load(case.id)
    except InputError as error:
        _unstage(case.id, change)
        cause = f"{case.task_id or case.id} is refused, as no valid case can hold it"
        return InputError(Problem("", f"{cause}: {error.problems[0].cause}"))


def _unstage(case_id: str, change: Transaction) -> None:
    for folder in folders_of(case_id):
        shutil.rmtree(change.staged / folder, ignore_errors=True)


def _is_new(case: Case, archive: Archive, is_limit_measured: bool) -> bool:
    try:
        old = archive.load(case.id)
    except InputError:
        return True
    if is_limit_measured:
        old = replace(old, limits=replace(old.limits, cpu_seconds=case.limits.cpu_seconds))
    return old.digest != case.digest
