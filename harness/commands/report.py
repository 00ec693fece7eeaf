"""`harness report`: runs cases and writes their pages."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from harness.archive.store import Archive
from harness.errors import InputError, Problem
from harness.judging.runner import Runner
from harness.model.results import CaseRun
from harness.reports.site.build import Build, Settings
from harness.reports.site.folder import Folder
from harness.support.files import as_typed
from harness.support.workers import Workers


def write_report(
    archive: Archive,
    ids: list[str],
    out: Path,
    settings: Settings,
    *,
    jobs: int | None,
    unconfined: bool,
    watch: Callable[[Build, Iterator[CaseRun]], Iterator[CaseRun]],
) -> int:
    """Return how many cases the index lists. The runs pass through `watch`, to show progress."""
    for top in ("fixtures", "implementations"):
        if Path(os.path.realpath(out)).is_relative_to(os.path.realpath(archive.root / top)):
            cure = "Choose another folder with `--out`."
            raise InputError(Problem(as_typed(out), f"lies in the archive's {top}/", cure))
    with Folder(out) as folder:
        build = Build(archive, ids, folder, settings)
        with (
            Workers(jobs, len(build.ids)) as workers,
            Runner(jobs, unconfined=unconfined, private=[*archive.private, out]) as runner,
        ):
            runs = runner.run(archive.cases(build.ids, workers))
            build.add(watch(build, runs), runner.conditions, workers)
        return build.finish()
