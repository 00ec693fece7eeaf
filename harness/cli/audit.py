"""`harness audit` finds wrong programs that a case's checks let through."""

import sys
from pathlib import Path

import click

from harness.archive.store import Archive
from harness.cli import console, options, search_options
from harness.judging.runner import Runner
from harness.repair.audit.auditor import audit
from harness.repair.record import audit_json
from harness.reports.audit import audit_report


@click.command("audit")
@click.argument("name", metavar="CASE")
@click.option(
    "--write",
    is_flag=True,
    help="Add the checks that close the holes, as a new variant. No existing file is touched.",
)
@search_options.tries
@search_options.seed
@options.as_json
@options.root
@options.jobs
@options.unconfined
def command(
    name: str,
    write: bool,
    tries: int,
    seed: int,
    as_json: bool,
    root: Path | None,
    jobs: int | None,
    unconfined: bool,
) -> None:
    """Find wrong programs that the checks of CASE let through.

    Each mutant is the repaired code with one small fault. One that passes every check, and is
    wrong on another admitted input, is a hole. The exit status is 1 if a hole is left open, or if
    an implementation's results change between two runs.
    """
    archive = Archive.find(root)
    case = archive.case(name)
    with Runner(jobs, unconfined=unconfined, private=archive.private) as runner:
        result = audit(runner, case, tries, seed, write)
    console.say(audit_json(result) if as_json else audit_report(result, console.width()))
    sys.exit(0 if result.holds else 1)
