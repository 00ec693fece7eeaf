"""`harness import page` makes cases of Failure Map pages."""

from pathlib import Path

import click

from harness.archive.install import install
from harness.archive.store import Archive
from harness.cli import options
from harness.cli.console import say
from harness.errors import counted
from harness.importers.page.convert import Imported, import_pages
from harness.judging.runner import Runner
from harness.support.files import as_typed
from harness.values.show import visible


@click.command("page")
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="FILE..."
)
@click.option(
    "--id",
    "case_id",
    metavar="CASE",
    help="The case's id. By default, the page's own, or a script's file name.",
)
@click.option("--force", is_flag=True, help="Replace a case that exists, with all its files.")
@options.root
@options.jobs
@options.unconfined
def command(
    files: tuple[Path, ...],
    case_id: str | None,
    force: bool,
    root: Path | None,
    jobs: int | None,
    unconfined: bool,
) -> None:
    """Make a case of each FILE: a Failure Map page saved as text, or a stage's script.

    Every SHA-256 is verified, and the new case must reproduce the page's tables. If any file is
    refused, nothing is written. Scripts with one id become the stages of one case.
    """
    archive = Archive.find(root, may_be_new=True)
    with Runner(jobs, unconfined=unconfined, private=archive.private) as runner:
        imported = import_pages(runner, files, case_id)
    install(
        archive,
        {each.id: each.files for each in imported},
        overwrite=force,
        cure_if_present="Add `--force` to replace that case, or give this one another `--id`.",
    )
    for each in imported:
        say(visible(_summary(each)))
        for note in each.notes:
            say(visible(f"  {note}"))
    say(visible(f"Imported {counted(len(imported), 'case')} into {as_typed(archive.root)}."))


def _summary(case: Imported) -> str:
    tables = counted(case.tables, "table")
    hashes = f"{case.hashes} of {case.hashes} hashes verified" if case.hashes else "no hash given"
    return (
        f"{case.id}: {case.status}; {', '.join(case.implementations)}; "
        f"{counted(case.checks, 'check')} in {counted(case.variants, 'variant')}; "
        f"{hashes}, {tables} reproduced"
    )
