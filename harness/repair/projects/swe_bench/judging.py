"""Judges the predictions for one task. They share one run of its base."""

import posixpath
import threading
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from harness.errors import InputError
from harness.repair.projects.baseline import Baseline
from harness.repair.projects.judge import CandidateTrial, JudgeOptions
from harness.repair.projects.layout import ProjectLayout
from harness.repair.projects.outcomes import file_of
from harness.repair.projects.patching import patched
from harness.repair.projects.project import GitProject
from harness.repair.projects.results import Assessment, ProjectVerdict
from harness.repair.projects.snapshot import Snapshot, changed_paths, laid_over
from harness.repair.projects.suite import ProjectSuite, Request, SuiteSettings
from harness.repair.projects.swe_bench.records import BenchTask, Prediction, patch_bytes
from harness.repair.projects.swe_bench.resolving import Resolution, Statuses, resolve
from harness.sandbox.python.pool import Sandbox


class TaskJudge:
    """Safe to call from many threads. Nothing is read or run until the first prediction."""

    def __init__(
        self,
        task: BenchTask,
        project: GitProject,
        launcher: Sandbox,
        settings: SuiteSettings,
        seconds: float | None,
    ) -> None:
        self._task = task
        self._project = project
        self._launcher = launcher
        self._settings = settings
        self._seconds = seconds
        self._lock = threading.Lock()

    def judge(self, prediction: Prediction, name: str) -> tuple[Assessment, Resolution]:
        """What is wrong with one task or its environment does not stop the others."""
        try:
            assessment, resolution = self._judge(prediction, name)
        except InputError as error:
            assessment = Assessment(name, ProjectVerdict.INVALID, problems=error.problems)
            resolution = Resolution(None, error.problems[0].cause.partition("\n")[0])
        commit = self._task.base_commit
        return replace(assessment, base="its task's base", base_commit=commit), resolution

    def _judge(self, prediction: Prediction, name: str) -> tuple[Assessment, Resolution]:
        if prediction.is_empty:
            return Assessment(name, ProjectVerdict.UNFIXED), Resolution(False)
        with self._lock:
            baseline = self._baseline
        try:
            snapshot = self._with_task_tests(prediction.patch, name)
        except InputError as error:
            invalid = Assessment(name, ProjectVerdict.INVALID, problems=error.problems)
            return invalid, Resolution(False)
        # An agent's own tests were written without the task's, and often collide with them.
        options = JudgeOptions(runs_own_tests=False)
        assessment = CandidateTrial(baseline, name, snapshot, options).assess()
        if assessment.verdict is ProjectVerdict.INVALID:
            return assessment, Resolution(False)
        before = Statuses(assessment.before, self._files)
        after = Statuses(assessment.after, self._files)
        with_fix = self._run_fix if self._task.patch else None
        return assessment, resolve(self._task, before, after, with_fix)

    @cached_property
    def _base(self) -> Snapshot:
        return self._project.files_of(self._project.base(self._task.base_commit).commit)

    @cached_property
    def _trusted(self) -> Snapshot:
        name = f"the `test_patch` of {self._task.id}"
        return patched(self._base, patch_bytes(self._task.test_patch), name)

    @cached_property
    def _files(self) -> list[str]:
        """The test modules that the task changes, or that its ids name."""
        layout = ProjectLayout(self._trusted, self._settings.interpreter.modules)
        changed = filter(layout.is_test_module, changed_paths(self._base, self._trusted))
        named = map(file_of, (*self._task.fail_to_pass, *self._task.pass_to_pass))
        return sorted({*changed, *named} & self._trusted.keys())

    @cached_property
    def _baseline(self) -> Baseline:
        more = self._settings.pytest_args
        # Given a file and its folder, some versions of pytest run only the file.
        files = [path for path in self._files if not _is_within(path, more)]
        suite = ProjectSuite(self._launcher, replace(self._settings, pytest_args=[*files, *more]))
        return Baseline(suite, self._base, self._trusted, self._seconds)

    def _with_task_tests(self, patch: str | None, name: str) -> Snapshot:
        snapshot = patched(self._base, patch_bytes(patch), name)
        return laid_over(snapshot, self._trusted, changed_paths(self._base, self._trusted))

    def _run_fix(self) -> Statuses:
        snapshot = self._with_task_tests(self._task.patch, f"the `patch` of {self._task.id}")
        side = self._baseline.with_tests(snapshot, Request(files=self._files))
        return Statuses(side.run, self._files)


def _is_within(path: str, arguments: Iterable[str]) -> bool:
    places = map(posixpath.normpath, arguments)
    return any(place in (".", path) or path.startswith(f"{place}/") for place in places)
