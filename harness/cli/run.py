import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from harness.cli import console, options
from harness.commands.run import running
from harness.commands.workspace import Workspace
from harness.errors import counted
from harness.model import record
from harness.model.results import CaseRun, Conditions, Status
from harness.reports import junit, wording
from harness.support.transaction import publishing
from harness.values.codec import to_json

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
@options.workspace
@options.scheduler
def command(
    names: tuple[str, ...],
    variant: int | None,
    tables: str | None,
    as_json: bool,
    junit_file: Path | None,
    scheduler: str | None,
    **shared: Any,
) -> None:
    """Run every implementation of each CASE (by default, all) and print the tables.

    A role is a claim: `buggy` and `partial` must load and fail a check, and `repaired` must pass
    them all. If a claim does not hold, the case is broken and the exit status is 1.
    """
    workspace = Workspace(**shared)
    ids = workspace.archive.select(names)
    tables = tables or ("first" if len(ids) <= _MOST_CASES_WITH_TABLES else "none")
    with (
        running(workspace, scheduler, ids, variant, console.complain) as (runs, conditions),
        publishing(junit_file) if junit_file else nullcontext() as xml,
    ):
        if xml:
            runs = junit.written_to(xml, runs, conditions)
        runs = _as_json(runs, conditions) if as_json else _as_tables(runs, conditions, tables)
        statuses = Counter(run.status for run in runs)
    if not as_json:
        console.say(_summary(statuses, tables, variant, workspace.unconfined))
    sys.exit(1 if statuses[Status.BROKEN] else 0)


def _as_tables(runs: Iterable[CaseRun], conditions: Conditions, tables: str) -> Iterator[CaseRun]:
    # Imported here, so that `--json` does not wait for tabulate to load.
    from harness.reports import terminal

    width = console.width()
    for run in runs:
        if tables == "none":
            console.say(terminal.case_line(run, width))
        else:
            console.say(terminal.case_report(run, conditions, width, tables == "all") + "\n\n")
        yield run


def _as_json(runs: Iterable[CaseRun], conditions: Conditions) -> Iterator[CaseRun]:
    """Collect the record in a temporary file, so that an error never prints half of it."""
    opening, closing = record.run_frame(conditions)
    with tempfile.TemporaryFile("w+", encoding="ascii") as spool:
        spool.write(opening)
        for index, run in enumerate(runs):
            if index:
                spool.write(",")
            spool.write(to_json(record.case_data(run)))
            yield run
        spool.write(closing + "\n")
        spool.seek(0)
        shutil.copyfileobj(spool, sys.stdout)
        sys.stdout.flush()


def _summary(statuses: Counter[Status], tables: str, variant: int | None, unconfined: bool) -> str:
    parts = wording.status_counts(statuses)
    scope = f" on variant {variant}" if variant else ""
    if unconfined:
        scope += ", unconfined"
    line = f"{counted(statuses.total(), 'case')}{scope}: {parts}."
    return line if tables == "all" or variant else f"{line} `--tables all` prints every table."
