"""`harness run`: runs cases on this machine or on a cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from harness.archive.store import workers_for
from harness.commands.workspace import Workspace
from harness.errors import InputError, Problem
from harness.judging.runner import Runner
from harness.model.case import Case
from harness.model.results import CaseRun, Conditions

if TYPE_CHECKING:
    from harness.cluster.work import ClusterRunner


@contextmanager
def running(
    workspace: Workspace,
    scheduler: str | None,
    ids: list[str],
    variant: int | None,
    warn: Callable[[str], None],
) -> Iterator[tuple[Iterator[CaseRun], Conditions]]:
    """The runs are made as they are read, so read them inside the `with` block."""
    with (
        workers_for(workspace.jobs, len(ids)) as workers,
        _runner(workspace, scheduler) as runner,
    ):
        cases = _with_variant(variant, workspace.archive.cases(ids, workers), warn)
        yield runner.run(cases, variant), runner.conditions


def _runner(workspace: Workspace, scheduler: str | None) -> "Runner | ClusterRunner":
    if scheduler is None:
        return workspace.runner()
    # Imported here, so that a run on this machine does not wait for it.
    from harness.cluster.work import ClusterRunner

    private = workspace.archive.private
    return ClusterRunner(scheduler, unconfined=workspace.unconfined, private=private)


def _with_variant(
    variant: int | None, cases: Iterable[Case], warn: Callable[[str], None]
) -> Iterator[Case]:
    found = False
    for case in cases:
        for warning in case.warnings:
            warn(warning)
        if variant is None or any(each.number == variant for each in case.variants):
            found = True
            yield case
        else:
            warn(f"{case.id} has no variant {variant}, and is left out.")
    if not found:
        cure = "Name a variant that has a file, or leave the option out."
        raise InputError(Problem(f"--variant {variant}", "there is nothing to run", cure))
