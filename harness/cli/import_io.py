"""`harness import io` makes a case of input and answer files, or of a Kattis package."""

from pathlib import Path
from typing import Any

import click

from harness.archive.store import Archive
from harness.cli import console, options
from harness.cli.import_summary import finish
from harness.commands.workspace import Workspace
from harness.errors import InputError, Problem, returning_errors
from harness.importers.batch import Imported, require_same_checks, write_cases
from harness.importers.io.folders import problem_folders, read_problem
from harness.importers.io.kattis import Package
from harness.importers.io.programs import with_programs
from harness.importers.progress import PROGRESS
from harness.support.files import as_typed


@click.command("io")
@click.argument("folder", type=click.Path(path_type=Path))
@click.option(
    "--solution",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A program that must pass every test. It becomes `repaired`.",
)
@click.option("--id", "case_id", metavar="CASE", help="By default, the folder's name.")
@click.option(
    "--compare",
    "rule",
    type=click.Choice(["exact", "lines", "tokens"]),
    help="How output is compared. By default, `lines` for .out files and `tokens` for .ans files.",
)
@click.option(
    "--cpu-seconds",
    type=click.FloatRange(0, 3600, min_open=True),
    metavar="N",
    help="The time limit for each test, in place of the package's.",
)
@click.option("--force", is_flag=True, help="Replace cases that exist already and differ.")
@options.workspace
def command(
    folder: Path,
    solution: Path | None,
    case_id: str | None,
    rule: str | None,
    cpu_seconds: float | None,
    force: bool,
    **shared: Any,
) -> None:
    """Make a case with a program check for each NAME.in and its NAME.ans or NAME.out.

    FOLDER may also be a Kattis package, or a contest with one in each of its folders. A package's
    secret data becomes hidden checks, and its submissions become implementations.
    """
    workspace = Workspace(**shared, may_be_new=True)
    folders = problem_folders(folder)
    if len(folders) > 1 and (solution or case_id):
        cause = f"holds {len(folders)} packages, and `--id` and `--solution` are for one"
        raise InputError(Problem(as_typed(folder), cause, "Name one package's folder."))
    packages = _readable(folders, case_id, rule, workspace.archive)
    if not force:
        for package in packages:
            require_same_checks(package.case, workspace.archive)
    PROGRESS.total = len(packages)
    with workspace.runner(folder, *filter(None, [solution])) as runner:

        @returning_errors
        def attempt(package: Package) -> Imported:
            return with_programs(package, runner, solution, cpu_seconds)

        summary = write_cases(map(attempt, packages), workspace.archive, force)
    summary.refused += len(folders) - len(packages)
    finish(summary, workspace.archive)


def _readable(
    folders: list[Path], case_id: str | None, rule: str | None, archive: Archive
) -> list[Package]:
    """Running programs can take minutes, so a folder that cannot be read is named before that."""
    packages = []
    for folder in folders:
        PROGRESS.step = f"reading {as_typed(folder)}"
        try:
            packages.append(read_problem(folder, case_id, rule, archive.language_rows))
        except InputError as error:
            console.complain(*error.problems)
    PROGRESS.step = ""
    return packages
