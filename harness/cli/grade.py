import json
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from harness.archive.store import Archive
from harness.cli import console, options
from harness.cluster.connection import Cluster
from harness.cluster.work import ClusterBackend
from harness.errors import InputError, Problem, counted
from harness.grading.backend import Backend, LocalBackend, with_max_deaths
from harness.grading.catalogue import Catalogue
from harness.grading.inputs import are_samples
from harness.grading.model import Submission
from harness.grading.results.counts import USUAL_KS, OutcomeCounts
from harness.grading.results.driver import Finished, grade_into
from harness.grading.results.folder import ResultsFolder
from harness.grading.results.layout import SET_ASIDE, SUMMARY
from harness.grading.results.lines import LineFormat, student_rows
from harness.grading.samples.reader import Samples
from harness.judging.runner import Runner
from harness.model.case import Case
from harness.model.results import CaseRun
from harness.reports.grades import summary as summary_text
from harness.support.files import as_typed
from harness.support.workers import Workers

_SECONDS_BETWEEN_DRAWS = 0.1


@click.command("grade")
@click.argument(
    "paths", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="SUBMISSIONS..."
)
@click.option(
    "--case",
    "names",
    multiple=True,
    metavar="CASE",
    help="Grade this case; repeat it for several. By default, those that the input names.",
)
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The results folder. Work that it already holds is reused where nothing has changed.",
)
@click.option("--student", metavar="NAME", help="Take all the files as this one student's.")
@click.option(
    "-k",
    "ks",
    multiple=True,
    type=click.IntRange(1),
    metavar="K",
    help=f"Report pass@K for samples; repeat it for several. By default, {str(USUAL_KS)[1:-1]}.",
)
@click.option(
    "--max-deaths",
    type=click.IntRange(1),
    metavar="N",
    help="Skip a submission's other checks after N timeouts or crashes. By default, the case's "
    "own limit. 1 is fastest, and changes scores but no verdict.",
)
@options.as_json
@options.root
@options.jobs
@options.scheduler
@options.unconfined
def command(
    paths: tuple[Path, ...],
    names: tuple[str, ...],
    out: Path,
    student: str | None,
    ks: tuple[int, ...],
    max_deaths: int | None,
    as_json: bool,
    root: Path | None,
    jobs: int | None,
    scheduler: str | None,
    unconfined: bool,
) -> None:
    """Grade a class (files, folders, zips) or model samples (JSON Lines, also gzipped).

    Both get results.jsonl and summary.json. A class also gets a gradebook, an overview and each
    student's feedback; samples get pass@k. If a run is stopped, the same command goes on from
    there. The exit status is 0 when everything was graded, whatever the grades.
    """
    archive = Archive.find(root)
    catalogue = Catalogue(archive)
    chosen = list(dict.fromkeys(map(catalogue.select, names)))
    is_class = not are_samples(paths, out)
    _refuse_idle_options(is_class, student, ks)
    with ExitStack() as closing:
        engine = _Engine(jobs, scheduler, unconfined)
        job = _Job(archive, catalogue, paths, chosen, out, max_deaths, engine, closing)
        if is_class:
            summary, text = _grade_class(job, student)
        else:
            summary, text = _grade_samples(job, ks)
        document = json.dumps(summary, indent=2, allow_nan=False)
        job.folder.write(SUMMARY, document + "\n")
    console.say(document if as_json else text)


def _refuse_idle_options(is_class: bool, student: str | None, ks: Sequence[int]) -> None:
    if is_class and ks:
        raise InputError(Problem("-k", "pass@k is for samples, not for a class", "Leave it out."))
    if student is not None and not is_class:
        raise InputError(Problem("--student", "samples have no student", "Leave it out."))
    if student is not None and not student.strip():
        raise InputError(Problem("--student", "the name is empty", "Give any name."))


@dataclass
class _Engine:
    """Where the code runs: on this machine, or on a cluster."""

    jobs: int | None
    scheduler: str | None
    unconfined: bool

    @contextmanager
    def backend(self, cases: list[Case], private: list[Path], is_class: bool) -> Iterator[Backend]:
        if self.scheduler is None:
            with Runner(self.jobs, unconfined=self.unconfined, private=private) as runner:
                yield LocalBackend(runner, cases, whole_runs=is_class)
        else:
            with Cluster(self.scheduler, unconfined=self.unconfined, private=private) as cluster:
                yield ClusterBackend(cluster, cases, whole_runs=is_class)


@dataclass
class _Job:
    archive: Archive
    catalogue: Catalogue
    paths: Sequence[Path]
    chosen: Sequence[str]
    out: Path
    max_deaths: int | None
    engine: _Engine
    closing: ExitStack

    def __post_init__(self) -> None:
        self.folder = ResultsFolder(self.out)

    def grade(
        self, ids: Sequence[str], submissions: Iterable[Submission], count: int, *, is_class: bool
    ) -> tuple[OutcomeCounts, list[CaseRun]]:
        with Workers(self.engine.jobs, len(ids)) as workers:
            loaded = self.archive.cases(ids, workers)
            cases = [with_max_deaths(case, self.max_deaths) for case in loaded]
        private = [*self.archive.private, *self.paths, self.out]
        with self.engine.backend(cases, private, is_class) as backend:
            self.closing.enter_context(self.folder)
            counts = OutcomeCounts(cases, backend.conditions)
            finished = grade_into(
                self.folder, submissions, LineFormat(cases, backend.conditions), backend
            )
            for submission, record, reused in _with_progress(finished, count):
                counts.add(submission.work.case, record.outcome, reused)
        if left := self.folder.newly_set_aside:
            console.complain(
                f"note: the results now cover only this input, and leave out "
                f"{counted(left, 'earlier result')}. Nothing is lost: "
                f"{as_typed(self.out / SET_ASIDE)} keeps each for reuse. "
                "To bring them back, grade their input again."
            )
        return counts, backend.runs


def _with_progress(finished: Iterable[Finished], count: int) -> Iterator[Finished]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield from finished
        return
    drawn_at = 0.0
    with click.progressbar(length=count, label="Grading", show_pos=True, file=sys.stderr) as bar:
        for done, each in enumerate(finished, 1):
            if done == count or time.monotonic() - drawn_at > _SECONDS_BETWEEN_DRAWS:
                bar.update(done - bar.pos)
                drawn_at = time.monotonic()
            yield each


def _grade_samples(job: _Job, ks: Sequence[int]) -> tuple[dict[str, Any], str]:
    samples = Samples(job.paths, job.catalogue, job.chosen)
    counts, _ = job.grade(list(samples.counts), samples, samples.counts.total(), is_class=False)
    without = [id for id in job.chosen or job.archive.ids if id not in samples.counts]
    summary = counts.of_samples(
        ks or USUAL_KS, map(job.catalogue.task_id, without), samples.left_out
    )
    return summary, summary_text.of_samples(summary, ks, counts.reused, as_typed(job.out))


def _grade_class(job: _Job, student: str | None) -> tuple[dict[str, Any], str]:
    # Samples are graded against the clock, and need neither zips nor templates.
    from harness.grading.classroom.students import Classroom
    from harness.grading.classroom.uploads import UploadLister
    from harness.reports.grades.files import ClassFiles

    lister = UploadLister(job.closing, excluded=[*job.archive.private, job.out])
    room = Classroom(job.paths, job.catalogue, job.chosen, lister, student)
    counts, runs = job.grade(room.cases, room, len(room.students) * len(room.cases), is_class=True)
    files = ClassFiles(runs, room.doubts)
    stored = student_rows(job.folder.lines(), [run.case for run in runs])
    rows = (replace(row, choice=each) for row, each in zip(stored, room.choices, strict=True))
    for name, text in files.of(rows):
        job.folder.write(name, text)
    summary = counts.of_class(len(room.students), lister.ignored, room.doubts)
    return summary, summary_text.of_class(summary, files.scores, counts.reused, as_typed(job.out))
