"""Turns records into cases: one in memory, or all those of some files into an archive."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.archive.store import Archive, collecting
from harness.errors import InputError, Problem, counted, returning_errors
from harness.importers.batch import Imported, Summary, write_cases
from harness.importers.labels import implementation, try_role
from harness.importers.problems.importer import Importer
from harness.importers.problems.records import Record, read_records, without_arrays
from harness.importers.problems.shapes import identify
from harness.importers.problems.unread import refuse_unread_tests
from harness.judging.runner import Runner
from harness.model.case import MAX_CHECKS, Case, Role
from harness.support.files import as_typed
from harness.support.json_lines import MAX_PROBLEMS
from harness.values.codec import ValueLimitError

# APPS has hundreds of solutions for some problems. One is enough to show that a case can be passed.
_MAX_REFERENCES_TRIED = 5
# A record can take many megabytes, so only a few wait in memory.
_RECORDS_AHEAD = 8


def case_from_record(record: Mapping[str, Any], runner: Runner) -> Case:
    """The case of one record of any known shape. Nothing is read from disk or written to it.

    A record whose tests cannot all be run is an InputError. Solutions that the checks do not depend
    on are not run, and not kept. The caller decides about any `exposed` checks.
    """
    importer = Importer(runner, allow_exposed=True)
    return convert(Record(without_arrays(record), "problem"), importer, with_reference=False).case


def convert(record: Record, importer: Importer, with_reference: bool = True) -> Imported:
    shape, record = identify(record)
    refuse_unread_tests(record, record.data, (*shape.keys, *shape.other_keys))
    try:
        imported = shape.convert(record, importer)
        if len(imported.case.checks) > MAX_CHECKS:
            raise record.refusal(f"it has more than the limit of {MAX_CHECKS:,} checks")
        for check in imported.case.checks:
            # Encoding shows now whether the values can be sent.
            _ = check.call.packed, check.expected_json
    except ValueLimitError as error:
        raise record.refusal(f"a value of its tests {error}") from None
    if with_reference and (programs := shape.references(record)[:_MAX_REFERENCES_TRIED]):
        return _with_reference(imported, programs, importer.runner)
    return imported


def _with_reference(imported: Imported, programs: list[str], runner: Runner) -> Imported:
    judge = runner.judge(imported.case)
    reasons = []
    for program in programs:
        repaired = implementation(Role.REPAIRED, program)
        if not (reason := try_role(judge, repaired)[0]):
            return replace(imported, case=replace(imported.case, implementations=(repaired,)))
        reasons.append(reason)
    tried = counted(len(programs), "solution")
    note = f"it has no `repaired`. Of {tried} tried, none passes. Of the first: {reasons[0]}"
    return replace(imported, notes=(*imported.notes, note))


@dataclass
class Survey:
    """Files in which a first reading found nothing wrong."""

    paths: Sequence[Path]

    def records(self) -> Iterator[Record]:
        """Each problem once."""
        seen = set()
        for path in self.paths:
            for _, record in map(identify, read_records(path)):
                if record.case_id not in seen:
                    seen.add(record.case_id)
                    yield record


def survey(paths: Sequence[Path]) -> Survey:
    """Read the files once without running anything. An InputError has all that is wrong in them."""
    first: dict[str, tuple[str, bytes]] = {}
    problems: list[Problem] = []

    def add(record: Record) -> None:
        _, record = identify(record)
        content = hashlib.sha256(ascii(sorted(record.data.items())).encode()).digest()
        if record.case_id not in first:
            first[record.case_id] = record.place, content
        elif first[record.case_id][1] != content:
            other = first[record.case_id][0]
            cause = f"another problem, at {other}, also becomes the case {record.case_id}"
            cure = "Give each problem its own task_id, or each set an archive of its own."
            raise InputError(Problem(record.place, cause, cure))

    for path in paths:
        own: list[Problem] = []
        record = None
        with collecting(own):
            for record in read_records(path):
                with collecting(own):
                    add(record)
                if len(own) > MAX_PROBLEMS:
                    break
        if not record and not own:
            own.append(Problem(as_typed(path), "holds no problem", "Check the path."))
        # A file of another shape would repeat one long cure for each of its lines.
        cures = set()
        for problem in own:
            problems.append(replace(problem, cure="") if problem.cure in cures else problem)
            cures.add(problem.cure)
    if problems:
        raise InputError(*problems)
    return Survey(paths)


def import_problems(found: Survey, archive: Archive, importer: Importer, force: bool) -> Summary:
    """Write a case for each record that can be converted, and report the others as problems."""

    @returning_errors
    def attempt(record: Record) -> Imported:
        return convert(record, importer)

    return write_cases(
        importer.runner.map(attempt, found.records(), _RECORDS_AHEAD), archive, force
    )
