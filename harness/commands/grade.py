"""The work of `harness grade`: read the input, grade it, and fill the results folder."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from harness.cluster.connection import Cluster
from harness.cluster.work import ClusterBackend
from harness.commands.workspace import Workspace
from harness.errors import InputError, Problem
from harness.grading.backend import Backend, LocalBackend, with_max_deaths
from harness.grading.catalogue import Catalogue
from harness.grading.inputs import are_samples
from harness.grading.model import Submission
from harness.grading.results.counts import USUAL_KS, OutcomeCounts
from harness.grading.results.driver import Finished, grade_into
from harness.grading.results.folder import ResultsFolder
from harness.grading.results.lines import LineFormat
from harness.grading.samples.reader import Samples
from harness.model.case import Case
from harness.model.results import CaseRun
from harness.reports.grades import summary as summary_text
from harness.support.files import as_typed
from harness.support.workers import Workers

# Takes the results and their number, and passes each result on.
Progress = Callable[[Iterable[Finished], int], Iterable[Finished]]


@dataclass(frozen=True)
class GradeOptions:
    paths: Sequence[Path]
    names: Sequence[str]
    out: Path
    student: str | None
    ks: Sequence[int]
    max_deaths: int | None
    verdict_only: bool
    extract: str | None
    scheduler: str | None
    search: bool
    max_memory: int | None
    roster: Path | None
    grade_column: str | None
    roster_encoding: str | None
    zip_encoding: str | None
    skip_failing_lines: bool


class GradeSummary(NamedTuple):
    json: str
    text: str
    newly_set_aside: int


def grade(workspace: Workspace, options: GradeOptions, progress: Progress) -> GradeSummary:
    with ExitStack() as closing:
        job = _Job(workspace, options, progress, closing)
        summary, text = job.grade_class() if job.is_class else job.grade_samples()
        if job.search:
            with workspace.runner(*options.paths, options.out) as runner:
                summary["search"], found = job.search.run(runner)
            text += f"\n\n{found}"
        document = json.dumps(summary, indent=2, allow_nan=False)
        job.folder.write_summary(document + "\n")
    return GradeSummary(document, text, job.folder.newly_set_aside)


def _refuse_unused_options(options: GradeOptions, is_class: bool) -> None:
    if is_class and options.ks:
        raise InputError(Problem("-k", "pass@k is for samples, not for a class", "Leave it out."))
    if is_class and options.extract:
        raise InputError(Problem("--extract", "a student's file is run as it is", "Leave it out."))
    if is_class and options.verdict_only:
        cause = "a class gets points and feedback for every check"
        raise InputError(Problem("--verdict-only", cause, "Leave it out."))
    for flag, given in (
        ("--roster", options.roster),
        ("--zip-encoding", options.zip_encoding),
        ("--skip-failing-lines", options.skip_failing_lines),
    ):
        if given and not is_class:
            raise InputError(Problem(flag, "this is for a class, not for samples", "Leave it out."))
    if (options.grade_column or options.roster_encoding) and not options.roster:
        flag = "--grade-column" if options.grade_column else "--roster-encoding"
        raise InputError(Problem(flag, "there is no roster", "Add `--roster FILE`."))
    if options.roster and options.student is not None:
        raise InputError(Problem("--student", "the roster names the students", "Leave it out."))
    if options.student is not None and not is_class:
        raise InputError(Problem("--student", "samples have no student", "Leave it out."))
    if options.student is not None and not options.student.strip():
        raise InputError(Problem("--student", "the name is empty", "Give any name."))


def _with_max_memory(case: Case, megabytes: int) -> Case:
    limits = replace(case.limits, memory_mb=min(megabytes, case.limits.memory_mb))
    return replace(case, limits=limits)


class _Job:
    """One run. The zips and the locked results folder stay open until `closing` ends."""

    def __init__(
        self, workspace: Workspace, options: GradeOptions, progress: Progress, closing: ExitStack
    ) -> None:
        self._options, self._progress, self._closing = options, progress, closing
        self._workspace, self._archive = workspace, workspace.archive
        self._catalogue = Catalogue(self._archive)
        self._chosen = list(dict.fromkeys(map(self._catalogue.select, options.names)))
        self.is_class = not are_samples(options.paths, options.out, self._catalogue)
        _refuse_unused_options(options, self.is_class)
        self.folder = ResultsFolder(options.out)
        self.search = None
        if options.search:
            # Imported here, so that other runs do not wait for the search to load.
            from harness.commands.grade_search import PassSearch

            self.search = PassSearch()

    def grade_samples(self) -> tuple[dict[str, Any], str]:
        ks, out = self._options.ks, as_typed(self._options.out)
        samples = Samples(
            self._options.paths,
            self._catalogue,
            self._chosen,
            verdict_only=self._options.verdict_only,
            extract=self._options.extract != "none",
        )
        counts, _ = self._grade(list(samples.counts), samples, samples.counts.total())
        self.folder.remove_rendered()
        without = [id for id in self._chosen or self._archive.ids if id not in samples.counts]
        tasks = map(self._catalogue.task_id, without)
        summary = counts.of_samples(ks or USUAL_KS, tasks, samples.left_out)
        return summary, summary_text.of_samples(summary, ks, counts.reused, out)

    def grade_class(self) -> tuple[dict[str, Any], str]:
        # Imported here, so that grading samples does not wait for zips and templates to load.
        from harness.commands.grade_files import ClassFiles
        from harness.grading.classroom.roster import Roster
        from harness.grading.classroom.students import Classroom
        from harness.grading.classroom.uploads import UploadLister

        options, out = self._options, as_typed(self._options.out)
        lister = UploadLister(
            self._closing, [*self._archive.private, options.out], options.zip_encoding
        )
        titles = [*self._chosen, *map(self._catalogue.title, self._chosen)]
        roster = None
        if options.roster:
            roster = Roster(options.roster, options.roster_encoding, options.grade_column, titles)
        sheet = roster.sheet if roster else None
        room = Classroom(
            options.paths,
            self._catalogue,
            self._chosen,
            lister,
            options.student,
            roster,
            options.skip_failing_lines,
        )
        counts, runs = self._grade(room.cases, room, len(room.students) * len(room.cases))
        files = ClassFiles(self.folder, runs, sheet)
        # A cluster's client leaves threads behind, and a process with threads must not fork.
        jobs = 1 if options.scheduler else self._workspace.jobs
        files.write(room, len(room.students), room.doubts, jobs)
        summary = counts.of_class(len(room.students), lister.ignored, room.doubts, room.unmatched)
        return summary, summary_text.of_class(summary, files.scores, counts.reused, out, sheet)

    def _grade(
        self, ids: Sequence[str], submissions: Iterable[Submission], count: int
    ) -> tuple[OutcomeCounts, list[CaseRun]]:
        with Workers(self._workspace.jobs, len(ids)) as workers:
            loaded = self._archive.cases(ids, workers)
            cases = [with_max_deaths(case, self._options.max_deaths) for case in loaded]
        if most := self._options.max_memory:
            cases = [_with_max_memory(case, most) for case in cases]
        with ExitStack() as running:
            backend = self._start_backend(cases, running)
            self._closing.enter_context(self.folder)
            counts = OutcomeCounts(cases, backend.conditions)
            line_format = LineFormat(cases, backend.conditions, backend.software())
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
        private = [*self._archive.private, *options.paths, options.out]
        cluster = Cluster(options.scheduler, unconfined=self._workspace.unconfined, private=private)
        return ClusterBackend(running.enter_context(cluster), cases, whole_runs=self.is_class)
