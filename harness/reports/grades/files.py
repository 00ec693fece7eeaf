"""All the files that a class gets, from one pass over its results."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, groupby

from harness.grading.model import GradeSheet, Row, Student
from harness.grading.results import layout
from harness.model.results import CaseRun
from harness.reports.grades.feedback import feedback
from harness.reports.grades.feedback_page import feedback_page
from harness.reports.grades.figures import ClassScores
from harness.reports.grades.gradebook import Gradebook
from harness.reports.grades.gradescope import results_json
from harness.reports.grades.overview import Overview
from harness.reports.grades.staff import staff_page
from harness.reports.grades.upload import Upload

_LONGEST_NAME_BYTES = 150


class ClassFiles:
    def __init__(
        self, runs: Sequence[CaseRun], doubts: Sequence[str], sheet: GradeSheet | None
    ) -> None:
        self._upload = sheet and Upload(sheet)
        self._runs, self._doubts = runs, doubts
        self._taken: set[str] = set()
        self.scores = ClassScores()

    def of(self, rows: Iterable[Row]) -> Iterator[tuple[str, str | bytes]]:
        """Each file's place in the results folder, and its text. Rows come student by student."""
        gradebook, overview = Gradebook([run.case for run in self._runs]), Overview(self._runs)
        for student, group in groupby(rows, key=lambda row: row.student):
            own, name = list(group), self._file_name(student)
            yield layout.feedback_file(name), (markdown := feedback(own))
            if self._upload:
                self._upload.add(own, markdown)
            yield layout.feedback_page(name), feedback_page(own)
            yield layout.staff_page(name), staff_page(own, name)
            yield layout.gradescope_file(name), results_json(own)
            self.scores.add(own)
            gradebook.add(own)
            overview.add(own, layout.staff_page(name))
        if self._upload:
            yield from self._upload.files()
        yield layout.GRADEBOOK, gradebook.text()
        yield layout.OVERVIEW, overview.html(self.scores, self._doubts)

    def _file_name(self, student: Student) -> str:
        """Safe on any system, and distinct also on one that ignores case."""
        whole = "_".join(filter(None, student))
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
