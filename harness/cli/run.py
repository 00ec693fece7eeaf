import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import click

from harness.archive.store import Archive
from harness.cli import console, options
from harness.cluster.work import ClusterRunner
from harness.errors import InputError, Problem, counted
from harness.judging.runner import Runner
from harness.model import record
from harness.model.case import Case
from harness.model.results import CaseRun, Conditions, Status
from harness.reports import junit, terminal
from harness.support.files import replacing
from harness.support.workers import Workers

_MOST_CASES_WITH_TABLES = 5


@click.command("run")
@options.cases
@click.option("--variant", type=click.IntRange(1), metavar="N", help="Run this variant only.")
@click.option(
    "--tables",
    type=click.Choice(["all", "first", "none"]),
    help="Print every table, those of one variant, or a line for each case. "
    f"By default, `first` for up to {_MOST_CASES_WITH_TABLES} cases and `none` for more.",
)
@options.as_json
@click.option(
    "--junit",
    "junit_file",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Also write JUnit XML. It shows hidden checks.",
)
@options.root
@options.jobs
@options.scheduler
@options.unconfined
def command(
    names: tuple[str, ...],
    variant: int | None,
    tables: str | None,
    as_json: bool,
    junit_file: Path | None,
    root: Path | None,
    jobs: int | None,
    scheduler: str | None,
    unconfined: bool,
) -> None:
    """Run every implementation of each CASE (by default, all) and print the tables.

    A role is a claim: `buggy` and `partial` must load and fail a check, and `repaired` must pass
    them all. If a claim does not hold, the case is broken and the exit status is 1.
    """
    archive = Archive.find(root)
    ids = archive.select(names)
    tables = tables or ("first" if len(ids) <= _MOST_CASES_WITH_TABLES else "none")
    with (
        Workers(jobs, len(ids)) as workers,
        Runner(jobs, unconfined=unconfined, private=archive.private)
        if scheduler is None
        else ClusterRunner(scheduler, unconfined=unconfined, private=archive.private) as runner,
        ExitStack() as end,
    ):
        runs = runner.run(_having(variant, archive.cases(ids, workers)), variant)
        if junit_file:
            runs = _also_as_junit(runs, runner.conditions, junit_file, end)
        if as_json:
            runs = _as_json(runs, runner.conditions)
        else:
            runs = _as_tables(runs, runner.conditions, tables)
        statuses = Counter(run.status for run in runs)
    if not as_json:
        console.say(_tally(statuses, tables, variant, unconfined))
    sys.exit(1 if statuses[Status.BROKEN] else 0)


def _having(variant: int | None, cases: Iterable[Case]) -> Iterator[Case]:
    found = False
    for case in cases:
        if variant is None or any(each.number == variant for each in case.variants):
            found = True
            yield case
        else:
            console.complain(f"{case.id} has no variant {variant}, and is left out.")
    if not found:
        cure = "Name a variant that has a file, or leave the option out."
        raise InputError(Problem(f"--variant {variant}", "there is nothing to run", cure))


def _as_tables(runs: Iterable[CaseRun], conditions: Conditions, tables: str) -> Iterator[CaseRun]:
    width = console.width()
    for run in runs:
        if tables == "none":
            console.say(terminal.case_line(run, width))
        else:
            console.say(terminal.case_report(run, conditions, width, tables == "all") + "\n\n")
        yield run


def _as_json(runs: Iterable[CaseRun], conditions: Conditions) -> Iterator[CaseRun]:
    """The record is kept on disk until it is whole: half a document would mislead."""
    opening, closing = record.run_frame(conditions)
    with tempfile.TemporaryFile("w+", encoding="ascii") as spool:
        spool.write(opening)
        for index, run in enumerate(runs):
            spool.write(("," if index else "") + record.case_json(run))
            yield run
        spool.write(closing + "\n")
        spool.seek(0)
        shutil.copyfileobj(spool, sys.stdout)
        sys.stdout.flush()


def _also_as_junit(
    runs: Iterable[CaseRun], conditions: Conditions, path: Path, end: ExitStack
) -> Iterator[CaseRun]:
    file = end.enter_context(replacing(path))
    file.write(junit.FRAME[0].encode())
    for run in runs:
        file.write(junit.suite_xml(run, conditions).encode())
        yield run
    file.write(junit.FRAME[1].encode() + b"\n")


def _tally(statuses: Counter[Status], tables: str, variant: int | None, unconfined: bool) -> str:
    parts = ", ".join(f"{statuses[status]:,} {status}" for status in Status if statuses[status])
    scope = f" on variant {variant}" if variant else ""
    line = f"{counted(statuses.total(), 'case')}{scope}{', unconfined' * unconfined}: {parts}."
    return line if tables == "all" or variant else f"{line} `--tables all` prints every table."
