import sys
from pathlib import Path

import click

from harness.archive.install import case_files, install
from harness.archive.store import Archive
from harness.cli import console, options
from harness.errors import InputError, counted
from harness.importers.humaneval.convert import Imported, convert
from harness.importers.humaneval.problems import Task, read_tasks
from harness.judging.runner import Runner
from harness.model.case import Case, Role
from harness.support.files import as_typed
from harness.values.show import visible


@click.command("humaneval")
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="FILE..."
)
@click.option("--force", is_flag=True, help="Replace cases that exist already and differ.")
@options.root
@options.jobs
@options.unconfined
def command(
    files: tuple[Path, ...], force: bool, root: Path | None, jobs: int | None, unconfined: bool
) -> None:
    """Make a case of each problem in the format of HumanEval or HumanEvalPack.

    A FILE is JSON Lines, gzipped or not. The task HumanEval/0 becomes the case HumanEval-0, with
    its canonical solution as `repaired` and its bug, if it has one, as `buggy`.

    A problem whose test cannot keep its meaning is refused by name. The others are imported, and
    the exit status is 2.
    """
    archive = Archive.find(root, may_be_new=True)
    tasks = read_tasks(files)
    with Runner(jobs, unconfined=unconfined, private=[*archive.private, *files]) as runner:

        def attempt(task: Task) -> Imported | InputError:
            try:
                return convert(task, runner)
            except InputError as refusal:
                return refusal

        results = list(runner.map(attempt, tasks))
    imported = [each for each in results if isinstance(each, Imported)]
    refusals = [each for each in results if isinstance(each, InputError)]
    new = {each.case.id: case_files(each.case) for each in imported if _is_new(each.case, archive)}
    if new:
        cure = "It differs from this import. Add `--force` to replace it. Nothing was written."
        install(archive, new, overwrite=force, cure_if_present=cure)
    console.complain(*(f"note: {note}" for each in imported for note in each.notes))
    console.complain(*(problem for each in refusals for problem in each.problems))
    console.say(_summary([each.case for each in imported], len(new), len(tasks), archive))
    sys.exit(2 if refusals else 0)


def _is_new(case: Case, archive: Archive) -> bool:
    try:
        return archive.load(case.id).digest != case.digest
    except InputError:
        return True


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
    return f"{line} into {place}: {', '.join(details)}.\nNext: harness run {cases[0].id}"
