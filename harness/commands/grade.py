"""The work of `harness grade`: read the input, grade it, and fill the results folder."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple

from harness.archive.store import workers_for
from harness.commands.grade_options import GradeOptions, refuse_unused_options
from harness.commands.workspace import Workspace
from harness.errors import counted
from harness.grading.backend import Backend, LocalBackend, with_max_deaths
from harness.grading.catalogue import Catalogue
from harness.grading.inputs import are_samples
from harness.grading.model import Submission, with_every_check
from harness.grading.results.counts import USUAL_KS, OutcomeCounts
from harness.grading.results.driver import Finished, grade_into
from harness.grading.results.folder import ResultsFolder
from harness.grading.results.layout import SET_ASIDE, WRITTEN
from harness.grading.results.lines import LineFormat
from harness.grading.results.rendered import RenderedFiles
from harness.grading.samples.reader import Samples
from harness.model.case import Case
from harness.model.results import CaseRun
from harness.reports.grades import summary as summary_text
from harness.support.files import as_typed
from harness.support.transaction import Transaction

# Takes the results and their number, and passes each result on.
Progress = Callable[[Iterable[Finished], int], Iterable[Finished]]


class GradeSummary(NamedTuple):
    json: str
    text: str
    # What the run did to the files that the folder held before.
    notes: list[str]


def grade(workspace: Workspace, options: GradeOptions, progress: Progress) -> GradeSummary:
    with ExitStack() as closing:
        grading = _GradingRun(workspace, options, progress, closing)
        summary, text = grading.grade_class() if grading.is_class else grading.grade_samples()
        if grading.search:
            with workspace.runner(*options.paths, options.out) as runner:
                summary["search"], found = grading.search.run(runner)
            text += f"\n\n{found}"
        document = json.dumps(summary, indent=2, allow_nan=False)
        grading.folder.write_summary(document + "\n")
    return GradeSummary(document, text, grading.notes)


def _with_max_memory(case: Case, megabytes: int) -> Case:
    limits = replace(case.limits, memory_mb=min(megabytes, case.limits.memory_mb))
    return replace(case, limits=limits)


class _GradingRun:
    """One run. The zips and the locked results folder stay open until `closing` ends."""

    def __init__(
        self, workspace: Workspace, options: GradeOptions, progress: Progress, closing: ExitStack
    ) -> None:
        self._workspace = workspace
        self._options = options
        self._progress = progress
        self._closing = closing
        self._archive = workspace.archive
        self._catalogue = Catalogue(self._archive)
        self._chosen = list(dict.fromkeys(map(self._catalogue.select, options.names)))
        self.is_class = not are_samples(options.paths, options.out, self._catalogue)
        refuse_unused_options(options, self.is_class)
        self.folder = ResultsFolder(options.out)
        self.notes: list[str] = []
        self.search = None
        if options.search:
            # Imported here, so that other runs do not wait for the search to load.
            from harness.commands.grade_search import PassSearch

            self.search = PassSearch()

    def grade_samples(self) -> tuple[dict[str, Any], str]:
        ks = self._options.ks
        out = as_typed(self._options.out)
        samples = Samples(
            self._options.paths,
            self._catalogue,
            self._chosen,
            verdict_only=self._options.verdict_only,
            extract=self._options.extract != "none",
        )
        cases = self._load(list(samples.counts))
        counts, _ = self._grade(cases, samples, samples.counts.total(), self._lock_folder)
        if (self.folder.path / WRITTEN).exists():
            with Transaction(self.folder.path) as change:
                self.notes += RenderedFiles(change).publish({}, keep_all=True)
        if left := self.folder.newly_set_aside:
            self.notes.append(
                f"the results now cover only this input, and leave out "
                f"{counted(left, 'earlier result')}. Nothing is lost: "
                f"{as_typed(self.folder.path / SET_ASIDE)} keeps each for reuse. "
                "To bring them back, grade their input again."
            )
        without = [case for case in self._chosen or self._archive.ids if case not in samples.counts]
        tasks = map(self._catalogue.task_id, without)
        summary = counts.of_samples(ks or USUAL_KS, tasks, samples.left_out)
        return summary, summary_text.of_samples(summary, ks, counts.reused, out)

    def grade_class(self) -> tuple[dict[str, Any], str]:
        # Imported here, so that grading samples does not wait for zips and templates to load.
        from harness.commands.grade_class import ClassRun

        options = self._options
        private = self._archive.private
        run = ClassRun(options, self._catalogue, self._chosen, private, self.folder, self._closing)
        room = run.room
        cases = self._load(room.cases)
        for case in cases:
            room.refuse_outdated_results(case)
        counts, runs = self._grade(cases, room, len(room.students) * len(cases), run.begin)
        # A cluster's client leaves threads behind, and a process with threads must not fork.
        jobs = 1 if options.scheduler else self._workspace.jobs
        summary, text = run.finish(counts, runs, jobs)
        self.notes += run.notes
        return summary, text

    def _lock_folder(self) -> None:
        self._closing.enter_context(self.folder)

    def _load(self, ids: Sequence[str]) -> list[Case]:
        with workers_for(self._workspace.jobs, len(ids)) as workers:
            loaded = self._archive.cases(ids, workers)
            cases = [with_max_deaths(case, self._options.max_deaths) for case in loaded]
        if most := self._options.max_memory:
            cases = [_with_max_memory(case, most) for case in cases]
        return cases

    def _grade(
        self,
        cases: list[Case],
        submissions: Iterable[Submission],
        count: int,
        open_folder: Callable[[], None],
    ) -> tuple[OutcomeCounts, list[CaseRun]]:
        """The folder is opened only once the sandbox has started and the cases are sound."""
        to_run = cases
        if self.is_class and not self._options.max_deaths:
            to_run = list(map(with_every_check, cases))
        with ExitStack() as running:
            backend = self._start_backend(to_run, running)
            open_folder()
            counts = OutcomeCounts(cases, backend.conditions)
            line_format = LineFormat(to_run, backend.conditions, backend.software(), backend.tools)
            finished = grade_into(self.folder, submissions, line_format, backend)
            for submission, record, reused in self._progress(finished, count):
                counts.add(submission.work.case, record, reused)
                if self.search and record.passed:
                    self.search.add(submission)
        if self.search:
            self.search.cases = cases
        return counts, backend.runs

    def _start_backend(self, cases: list[Case], running: ExitStack) -> Backend:
        options = self._options
        if options.scheduler is None:
            runner = self._workspace.runner(*options.paths, options.out)
            return LocalBackend(running.enter_context(runner), cases, whole_runs=self.is_class)
        # Imported here, so that a run on this machine does not wait for them.
        from harness.cluster.connection import Cluster
        from harness.cluster.work import ClusterBackend

        private = [*self._archive.private, *options.paths, options.out]
        cluster = Cluster(options.scheduler, unconfined=self._workspace.unconfined, private=private)
        return ClusterBackend(running.enter_context(cluster), cases, whole_runs=self.is_class)
