"""Writes all the files that a class gets, in one pass over its results."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, groupby
from typing import NamedTuple

from harness.grading.model import GradeSheet, Student, Submission
from harness.grading.results import layout
from harness.grading.results.folder import ResultsFolder
from harness.grading.results.lines import RowReader
from harness.model.record import json_text
from harness.model.results import CaseRun
from harness.reports.grades.feedback import feedback
from harness.reports.grades.feedback_page import feedback_page
from harness.reports.grades.figures import ClassScores
from harness.reports.grades.gradebook import Gradebook
from harness.reports.grades.gradescope import results_json
from harness.reports.grades.overview import Overview
from harness.reports.grades.staff import staff_page
from harness.reports.grades.upload import Upload
from harness.support.workers import Workers

_LONGEST_NAME_BYTES = 150


class _OneStudent(NamedTuple):
    file_name: str
    stored: list[tuple[bytes, Submission]]


class ClassFiles:
    """Helper processes write each student's files, while this one gathers those of the class."""

    def __init__(
        self, folder: ResultsFolder, runs: Sequence[CaseRun], sheet: GradeSheet | None
    ) -> None:
        self._folder, self._runs = folder, runs
        self._upload = sheet and Upload(sheet)
        self._reader = RowReader(run.case for run in runs)
        self._waiting: deque[_OneStudent] = deque()
        self._taken: set[str] = set()
        self.scores = ClassScores()

    def write(
        self, submissions: Iterable[Submission], size: int, doubts: Sequence[str], jobs: int | None
    ) -> None:
        """`submissions` are those that were graded, in order, of a class of `size` students."""
        gradebook, overview = Gradebook([run.case for run in self._runs]), Overview(self._runs)
        with Workers(jobs, size, inherited=[self._write_own]) as workers:
            for markdown in workers.map(self._write_own, self._students(submissions)):
                student = self._waiting.popleft()
                rows = self._reader.rows(student.stored)
                if self._upload:
                    self._upload.add(rows, markdown)
                self.scores.add(rows)
                gradebook.add(rows)
                overview.add(rows, layout.staff_page(student.file_name))
        for name, text in self._upload.files() if self._upload else ():
            self._folder.write(name, text)
        self._folder.write(layout.GRADEBOOK, gradebook.text())
        self._folder.write(layout.OVERVIEW, overview.html(self.scores, doubts))

    def _students(self, submissions: Iterable[Submission]) -> Iterator[_OneStudent]:
        stored = zip(self._folder.lines(), submissions, strict=True)
        for whose, group in groupby(stored, key=lambda each: each[1].student):
            assert whose
            name = self._file_name(whose)
            self._folder.record(layout.files_of_student(name))
            self._waiting.append(student := _OneStudent(name, list(group)))
            yield student

    def _write_own(self, student: _OneStudent) -> str:
        """Returns the feedback in Markdown."""
        rows, name = self._reader.rows(student.stored), student.file_name
        write, markdown = self._folder.write_recorded, feedback(rows)
        write(layout.feedback_file(name), markdown)
        write(layout.feedback_page(name), feedback_page(rows))
        write(layout.staff_page(name), staff_page(rows, name))
        write(layout.gradescope_file(name), results_json(rows))
        return markdown

    def _file_name(self, student: Student) -> str:
        """Safe on any system, and distinct also on one that ignores case."""
        whole = json_text("_".join(filter(None, student)))
        safe = "".join(each if each.isprintable() else "_" for each in whole)
        safe = (
            re.sub(r'[/\\:*?"<>|]', "_", safe)
            .encode()[:_LONGEST_NAME_BYTES]
            .decode(errors="ignore")
        )
        safe = safe.strip(". ") or "student"
        names = (safe if number == 1 else f"{safe}-{number}" for number in count(1))
        name = next(name for name in names if name.casefold() not in self._taken)
        self._taken.add(name.casefold())
        return name
