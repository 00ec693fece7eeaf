"""`harness import problems` makes cases of a benchmark's records."""

from pathlib import Path
from typing import Any

import click

from harness.cli import options
from harness.cli.import_summary import finish
from harness.commands.workspace import Workspace
from harness.importers.problems.importing import import_problems, survey


@click.command("problems")
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="FILE..."
)
@click.option("--force", is_flag=True, help="Replace cases that exist already and differ.")
@options.workspace
def command(files: tuple[Path, ...], force: bool, **shared: Any) -> None:
    """Make a case of each problem of a benchmark, as it is published.

    A FILE is JSON Lines or a JSON array, gzipped or not, in the shape of HumanEval, HumanEvalPack,
    HumanEval+, MBPP, MBPP+, APPS, TACO, LiveCodeBench, LeetCodeDataset or ClassEval. It may also
    be a folder of APPS. The task HumanEval/0 becomes the case HumanEval-0.

    A problem that no case can hold is refused by name. The others are imported, and the exit
    status is 2.
    """
    workspace = Workspace(**shared, may_be_new=True)
    found = survey(files)
    with workspace.runner(*files) as runner:
        summary = import_problems(found, workspace.archive, runner, force)
    finish(summary, workspace.archive)
