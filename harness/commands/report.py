"""`harness report`: runs cases and writes their pages."""

import platform
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from harness.archive.store import workers_for
from harness.commands.workspace import Workspace
from harness.errors import InputError, Problem
from harness.model.results import CaseRun, Status
from harness.portable.bundle.zipped import bundle
from harness.reports.site.build import SiteBuild
from harness.reports.site.case_writer import CaseWriter, Settings
from harness.reports.site.folder import Folder
from harness.reports.site.reuse import BuiltPages
from harness.reports.site.tiers import LeftOut
from harness.sandbox.software import software_digest
from harness.support.files import as_typed
from harness.support.transaction import Transaction
from harness.support.tree import is_inside

Watch = Callable[[SiteBuild, Iterator[CaseRun]], Iterator[CaseRun]]


class Reported(NamedTuple):
    # How many cases the index lists.
    listed: int
    # The cases that did not have to run again.
    unchanged: Counter[Status]
    left_out: list[LeftOut]


def write_report(
    workspace: Workspace, names: Collection[str], out: Path, settings: Settings, watch: Watch
) -> Reported:
    """Report the cases that are named, or else all. Runs pass through `watch`, to show progress."""
    archive = workspace.archive
    # A name that is mistyped is refused before the folder is touched.
    archive.select(names)
    for top in ("fixtures", "implementations"):
        if is_inside(out, archive.root / top):
            cure = "Choose another folder with `--out`."
            raise InputError(Problem(as_typed(out), f"lies in the archive's {top}/", cure))
    with Transaction(out, wait=False) as change:
        writer = CaseWriter(Folder(change), settings, bundle)
        machine = (platform.node(), platform.release(), software_digest(), workspace.unconfined)
        built = BuiltPages(archive.root, out, repr((settings, machine)))
        build = SiteBuild(archive, names, writer, built)
        workers = workers_for(workspace.jobs, len(build.ids), inherited=[writer])
        with workers, workspace.runner(out) as runner:
            runs = runner.run(archive.cases(build.ids, workers))
            build.add(watch(build, runs), runner.conditions, workers)
        return Reported(build.finish(), build.unchanged, build.left_out)
