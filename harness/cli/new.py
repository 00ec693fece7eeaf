"""`harness new` starts a case."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from harness.cli import options
from harness.cli.console import program, say, width
from harness.commands.workspace import Workspace
from harness.errors import counted
from harness.importers.new import notes_on, write_from_calls, write_starter
from harness.model.case import Case
from harness.reports.wording import call_text
from harness.support.files import as_typed
from harness.values.show import show, visible

_MOST_CHECKS_SHOWN = 40


@click.command("new")
@click.argument("case_id", metavar="CASE")
@click.option(
    "--from",
    "solution",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A reference solution, whose results become the expected values. Needs --calls.",
)
@click.option(
    "--calls",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="One Python call on each line. A comment after a call names its check.",
)
@click.option("--force", is_flag=True, help="Replace the case, and all its files, if it exists.")
@options.workspace
def command(
    case_id: str, solution: Path | None, calls: Path | None, force: bool, **shared: Any
) -> None:
    """Start a case that runs as it is and shows what to edit.

    With --from and --calls, write its checks by running a reference solution instead.
    """
    if (solution is None) != (calls is None):
        raise click.UsageError("--from and --calls go together: a solution, and the calls to make.")
    workspace = Workspace(**shared, may_be_new=True)
    archive = workspace.archive
    if solution and calls:
        case, files = write_from_calls(archive, case_id, solution, calls, workspace.runner, force)
        for line in (*_recorded(case), *notes_on(case)):
            say(line)
    else:
        files = write_starter(archive, case_id, force)
    say("Wrote these files for you to edit:")
    for name in sorted(files):
        say(visible(f"  {as_typed(archive.root / name)}"))
    say(f"Next: {program()} run {case_id}")


def _recorded(case: Case) -> Iterator[str]:
    """The solution's results become the expected values, so its author should see them."""
    yield f"Recorded {counted(len(case.checks), 'check')}:"
    room = max(width() // 2 - 6, 20)
    for check in case.checks[:_MOST_CHECKS_SHOWN]:
        result = (
            f"raises {check.raises}" if check.raises else f"returns {show(check.expected, room)}"
        )
        yield visible(f"  {call_text(check, room)} {result}")
    if len(case.checks) > _MOST_CHECKS_SHOWN:
        yield f"  … and {len(case.checks) - _MOST_CHECKS_SHOWN:,} more"
