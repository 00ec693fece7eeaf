"""The runner, through which every command runs code.

It starts the sandbox, has the guards tested, and makes a `Judge` for each case. A command keeps one
runner for as long as it runs.
"""

import os
import platform
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Self, TypeVar

from harness.errors import InputError, Problem
from harness.judging.hooks import HookFacts, Hooks
from harness.judging.inputs import PRELUDE_NAME
from harness.judging.judge import Judge
from harness.judging.programs.building import Builder
from harness.judging.roles import run_case
from harness.judging.setups import verify_alone
from harness.model.case import Case, Role
from harness.model.check import Check
from harness.model.results import CaseRun, Conditions
from harness.model.source import Source
from harness.python.constructs import unenforceable
from harness.sandbox import caps, ulimits
from harness.sandbox.guards import Guards, full_guards
from harness.sandbox.jobs import Product
from harness.sandbox.python.calls import load_failure
from harness.sandbox.python.module import Module
from harness.sandbox.python.pool import Sandbox
from harness.sandbox.python.selftest import prove_guards
from harness.support.files import as_typed
from harness.support.ordered import in_turn
from harness.support.workers import available_cores

Item = TypeVar("Item")

# One thread judges a reply while another's job already waits for the next free parent.
_THREADS_PER_JOB = 2
_AHEAD = 128


def recording_time() -> datetime:
    """Now, or `SOURCE_DATE_EPOCH` for a build that has to be repeatable."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        return datetime.fromtimestamp(int(epoch), UTC) if epoch else datetime.now(UTC)
    except (ValueError, OverflowError, OSError):
        cure = "Set it to a whole number of seconds since 1970, or unset it."
        raise InputError(Problem("SOURCE_DATE_EPOCH", f"`{epoch}` is not a time", cure)) from None


def _timed_steps(check: Check) -> int:
    """How many steps of a shared process the check takes. All but a plain call may need a load."""
    if check.is_plain_call or check.steps[0].is_plain_call:
        return 1
    return 0 if check.is_program else len(check.steps) + 1


class Runner:
    """Keeps a sandbox warm until it is closed. Safe to call from many threads.

    `private` names what code must not read even if it lies among installed packages: the archive,
    the submissions, the output.
    """

    def __init__(
        self, jobs: int | None = None, *, unconfined: bool = False, private: Iterable[Path] = ()
    ) -> None:
        if jobs is not None and jobs < 1:
            raise InputError(Problem("jobs", f"{jobs} is too few", "Ask for 1 or more."))
        self.jobs = jobs or available_cores()
        guards = Guards() if unconfined else full_guards()
        self.conditions = Conditions(platform.python_version(), recording_time(), guards.names)
        self._threads = ThreadPoolExecutor(_THREADS_PER_JOB * self.jobs, "harness")
        self.sandbox = Sandbox(self.jobs, guards, private)
        self.builder = Builder(self.sandbox)
        try:
            if not unconfined:
                prove_guards(self.sandbox)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self.sandbox.close()
        self._threads.shutdown()
        self.builder.close()

    def map(
        self, work: Callable[[Item], Product], items: Iterable[Item], ahead: int = _AHEAD
    ) -> Iterator[Product]:
        """Do `work` in threads, and yield in order. Memory does not grow with `items`.

        While one item is slow, up to `ahead` later items for each core go on, and their results
        wait. `work` may use the sandbox, but must not call `map` itself.
        """
        futures = (self._threads.submit(work, item) for item in items)
        with closing(in_turn(futures, lambda: ahead * self.jobs)) as ready:
            for future in ready:
                yield future.result()

    def judge(self, case: Case, hook_facts: HookFacts | None = None) -> Judge:
        """Get ready to judge sources on a case. A faulty prelude or hook is an InputError.

        `hook_facts` are from an earlier judge of just this case, here.
        """
        if case.is_suite_only:
            cause = "has no checks, but only its project's tests"
            cure = f"Judge a patch on those with `harness check {case.id} PATCH`."
            raise InputError(Problem(case.id, cause, cure))
        limits = case.limits.for_hooks if case.hooks else case.limits
        steps = sum(map(_timed_steps, case.checks))
        steps += len(case.variants)
        if case.is_for_notebooks:
            steps *= caps.CELLS_TIME_FACTOR
        ulimits.require_for_case(case.id, limits, steps)
        prelude = Module(Source(PRELUDE_NAME, case.prelude), common=case.common)
        if case.prelude and (failure := load_failure(self.sandbox, prelude, case.limits)):
            where = f" at its line {failure.line}" if failure.line else ""
            cause = f"`prelude` fails{where}: {failure.summary}"
            place = as_typed(case.folder / "case.yaml")
            raise InputError(Problem(place, cause, "Fix it. No code was judged."))
        if not case.first(Role.REPAIRED):
            verify_alone(self.sandbox, case)
        hooks = Hooks(self.sandbox, case, self.builder, hook_facts)
        return Judge(self.sandbox, case, hooks, case.checks, self.builder)

    def run(self, cases: Iterable[Case], variant: int | None = None) -> Iterator[CaseRun]:
        """Run every implementation of each case, and yield the cases in order as they finish."""

        def run_one(case: Case) -> CaseRun:
            if not case.implementations:
                cure = f"Add implementations/{case.id}/repaired.py, or name the other cases."
                raise InputError(Problem(case.id, "there is no implementation to run", cure))
            if case.is_suite_only:
                return CaseRun(case, ())
            return run_case(self.judge(case).keeping_whole_texts(), variant)

        return self.map(run_one, cases, _AHEAD // 4)

    def verified(self, case: Case) -> tuple[Judge, CaseRun]:
        """A judge for other people's code, and the case's own run. A broken case is an error."""
        if problems := unenforceable(case.forbid, case.folder / "case.yaml"):
            raise InputError(*problems)
        judge = self.judge(case)
        run = run_case(judge)
        if run.problems:
            cure = f"See `harness run {case.id}`, and fix the case. No other code was judged."
            raise InputError(
                *(Problem(case.id, f"the case is broken: {cause}", cure) for cause in run.problems)
            )
        return judge, run
