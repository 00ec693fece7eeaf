"""Writes all the files that a class gets, in one pass over its results."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, groupby
from typing import NamedTuple

from harness.grading.classroom.history import Points, ScoreHistory
from harness.grading.classroom.sheet import UploadRules
from harness.grading.model import Row, Student, Submission, Task
from harness.grading.results import layout
from harness.grading.results.folder import ResultsFolder
from harness.grading.results.rendered import RenderedFiles
from harness.grading.samples.completions import program_of
from harness.model.record import json_text
from harness.model.results import CaseRun
from harness.reports.grades.feedback import feedback
from harness.reports.grades.figures import ClassScores
from harness.reports.grades.gradebook import Gradebook
from harness.reports.grades.gradescope import results_json
from harness.reports.grades.overview import Overview
from harness.reports.grades.pages import feedback_page, staff_page
from harness.reports.grades.texts import NotedRow, ResultGist, RowReader, WordedRow
from harness.reports.grades.upload import UploadFiles
from harness.support.ordered import in_chunks
from harness.support.workers import Workers

_LONGEST_NAME_BYTES = 150
_STUDENTS_PER_CHUNK = 16


class _OneStudent(NamedTuple):
    file_name: str
    stored: list[tuple[bytes, Submission]]


class _Drafted(NamedTuple):
    """What is left of one student's files: their digests, and what the class's files need."""

    digests: dict[str, str]
    # One for each case.
    gists: list[ResultGist]
    # It is empty unless an upload needs it.
    feedback: str


def _bytes_in(student: _OneStudent) -> int:
    return sum(len(line) for line, _ in student.stored)


def _with_code(row: Row, submission: Submission) -> Row:
    if isinstance(submission.work, Task):
        return row._replace(source=program_of(row.case, submission.work).source)
    return row


def _own_files(name: str, worded: Sequence[WordedRow], notes: Sequence[str]) -> dict[str, str]:
    rows = [each.row for each in worded]
    texts = [each.texts.for_pages_of(each.row) for each in worded]
    return {
        layout.feedback_file(name): feedback(rows, [each.markdown for each in texts]),
        layout.feedback_page(name): feedback_page(rows, [each.html for each in texts]),
        layout.staff_page(name): staff_page(rows, [each.staff_html for each in texts], notes, name),
        layout.gradescope_file(name): results_json(rows, [each.gradescope_tests for each in texts]),
    }


class ClassFiles:
    """Helper processes write each student's files, while this one gathers those of the class."""

    def __init__(
        self,
        folder: ResultsFolder,
        rendered: RenderedFiles,
        runs: Sequence[CaseRun],
        rules: UploadRules | None,
        history: ScoreHistory,
    ) -> None:
        self._folder = folder
        self._rendered = rendered
        self._rules = rules
        self._upload = UploadFiles(rules.sheet) if rules else None
        self._reader = RowReader(run.case for run in runs)
        self._gradebook = Gradebook([run.case for run in runs])
        self._overview = Overview(runs, rules)
        self._waiting: deque[_OneStudent] = deque()
        self._taken: set[str] = set()
        self.scores = ClassScores()
        # With this run's scores, once the files are drafted.
        self.history = history

    def draft_own(
        self, submissions: Iterable[Submission], size: int, jobs: int | None
    ) -> dict[str, str]:
        """Write the students' own files out of sight, and return each one's digest.

        `submissions` are those that were graded, in order, of a class of `size` students.
        """
        digests: dict[str, str] = {}
        points = {}
        with Workers(jobs, size, inherited=[self._draft_chunk]) as workers:
            chunks = workers.map(self._draft_chunk, self._chunks(submissions), at_once=1)
            for drafted in chain.from_iterable(chunks):
                digests |= drafted.digests
                student = self._waiting.popleft()
                pairs = zip(drafted.gists, student.stored, strict=True)
                noted = [self._reader.read_with(gist, *stored) for gist, stored in pairs]
                rows = [each.row for each in noted]
                not_uploaded = self._add_to_upload(rows, drafted.feedback)
                self.scores.add(rows)
                points[rows[0].student] = {row.case.id: Points.of(row) for row in rows}
                self._gradebook.add(rows, [each.note for each in noted], not_uploaded)
                self._overview.add(noted, layout.staff_page(student.file_name))
        self.history = self.history.with_run(points)
        return digests

    def draft_shared(self, doubts: Sequence[str]) -> dict[str, str]:
        """The same for the files of the whole class. Call this after `draft_own`."""
        files = dict(self._upload.files() if self._upload else ())
        files[layout.GRADEBOOK] = self._gradebook.text()
        files[layout.OVERVIEW] = self._overview.html(self.scores, doubts, self.history.changes())
        return {name: self._rendered.draft(name, text) for name, text in files.items()}

    def _add_to_upload(self, rows: Sequence[Row], markdown: str) -> str:
        """Return why the student has no row, if that needs saying."""
        if not (self._rules and self._upload):
            return ""
        student = rows[0].student
        grade = self._rules.grade_for(rows)
        if grade is not None:
            self._upload.add(student, grade, markdown)
        return self._rules.left_out.get(student, "")

    def _chunks(self, submissions: Iterable[Submission]) -> Iterator[list[_OneStudent]]:
        for chunk in in_chunks(self._students(submissions), _STUDENTS_PER_CHUNK, _bytes_in):
            self._waiting += chunk
            yield chunk

    def _students(self, submissions: Iterable[Submission]) -> Iterator[_OneStudent]:
        stored = zip(self._folder.lines(), submissions, strict=True)
        for whose, group in groupby(stored, key=lambda each: each[1].student):
            assert whose
            yield _OneStudent(self._file_name(whose), list(group))

    def _draft_chunk(self, students: list[_OneStudent]) -> list[_Drafted]:
        return list(map(self._draft_student, students))

    def _draft_student(self, student: _OneStudent) -> _Drafted:
        read = [self._reader.read(*stored) for stored in student.stored]
        worded = [
            WordedRow(_with_code(row, submission), texts)
            for (row, texts), (_, submission) in zip(read, student.stored, strict=True)
        ]
        noted = [NotedRow(row, texts.gist) for row, texts in read]
        files = _own_files(student.file_name, worded, [each.note for each in noted])
        return _Drafted(
            digests={name: self._rendered.draft(name, text) for name, text in files.items()},
            gists=[each.gist for each in noted],
            feedback=files[layout.feedback_file(student.file_name)] if self._upload else "",
        )

    def _file_name(self, student: Student) -> str:
        """Safe on any system, and distinct also on one that ignores case."""
        whole = json_text("_".join(filter(None, student)))
        if not whole.isprintable():
            whole = "".join(each if each.isprintable() else "_" for each in whole)
        safe = re.sub(r'[/\\:*?"<>|]', "_", whole)
        safe = safe.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore")
        safe = safe.strip(". ") or "student"
        names = (safe if number == 1 else f"{safe}-{number}" for number in count(1))
        name = next(name for name in names if name.casefold() not in self._taken)
        self._taken.add(name.casefold())
        return name
