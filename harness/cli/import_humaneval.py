"""`harness import humaneval` makes cases of HumanEval problems."""

import sys
from pathlib import Path
from typing import Any

import click

from harness.archive.store import Archive
from harness.cli import console, options
from harness.commands.workspace import Workspace
from harness.errors import counted
from harness.importers.humaneval.convert import import_tasks
from harness.importers.humaneval.problems import read_tasks
from harness.model.case import Case, Role
from harness.support.files import as_typed
from harness.values.show import visible


@click.command("humaneval")
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="FILE..."
)
@click.option("--force", is_flag=True, help="Replace cases that exist already and differ.")
@options.workspace
def command(files: tuple[Path, ...], force: bool, **shared: Any) -> None:
    """Make a case of each problem in the format of HumanEval or HumanEvalPack.

    A FILE is JSON Lines, gzipped or not. The task HumanEval/0 becomes the case HumanEval-0, with
    its canonical solution as `repaired` and its bug, if it has one, as `buggy`.

    A problem whose test cannot keep its meaning is refused by name. The others are imported, and
    the exit status is 2.
    """
    workspace = Workspace(**shared, may_be_new=True)
    archive = workspace.archive
    tasks = read_tasks(files)
    with workspace.runner(*files) as runner:
        done = import_tasks(tasks, archive, runner, force)
    console.complain(*(f"note: {note}" for each in done.imported for note in each.notes))
    console.complain(*done.problems)
    console.say(_summary([each.case for each in done.imported], done.written, len(tasks), archive))
    sys.exit(2 if done.problems else 0)


def _summary(cases: list[Case], written: int, total: int, archive: Archive) -> str:
    line = f"Imported {len(cases):,} of {counted(total, 'problem')}"
    if not cases:
        return f"{line}."
    bugs = sum(bool(case.first(Role.BUGGY)) for case in cases)
    details = [
        counted(sum(len(case.checks) for case in cases), "check"),
        *[counted(bugs, "bug")] * bool(bugs),
        *[f"{len(cases) - written:,} already there"] * (written < len(cases)),
    ]
    place = visible(as_typed(archive.root / "fixtures"))
    next_step = f"Next: {console.program()} run {cases[0].id}"
    return f"{line} into {place}: {', '.join(details)}.\n{next_step}"
