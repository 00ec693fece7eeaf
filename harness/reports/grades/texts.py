"""Reads a class's results, and puts equal ones into words only once.

Most of a class gives one of a few results, and to word a result costs several times as much as to
run it. This is the only cache of whole results.
"""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from harness.grading.model import Row, Submission
from harness.grading.results.rows import ObservationReader, UnreadObservations, row_from, split_line
from harness.model.case import Case
from harness.model.record import json_text
from harness.reports.grades.behaviours import ResultBehaviour, behaviour_of
from harness.reports.grades.causes import Questions, SourceFacts
from harness.reports.grades.disclosure import StudentView, student_view
from harness.reports.grades.feedback import CaseMarkdown, case_markdown
from harness.reports.grades.gradebook import note_on_result
from harness.reports.grades.gradescope import GradescopeTests
from harness.reports.grades.pages import CaseHtml, CaseRenderer
from harness.reports.grades.sheet import Sheet, sheet_of, staff_sheet
from harness.support.cached import cached_property
from harness.support.recent import Recent

# The results that are remembered are this long together, as JSON.
_REMEMBERED_BYTES = 512 << 10
_MOST_VARIATIONS = 8
# It stands for the start of a file's name in texts that several students share.
_STAND_IN = "file5f2c9e71"


class ResultGist(NamedTuple):
    """All that the gradebook and the overview need of most results' checks."""

    note: str
    behaviour: ResultBehaviour


class ResultTexts:
    """What each format says of one row's checks. Each is made when it is first asked for."""

    def __init__(self, row: Row, view: StudentView, tests: GradescopeTests) -> None:
        self.observations = row.observations
        self._row = row
        self._view = view
        self._tests = tests
        self._renderer = CaseRenderer(has_run=bool(row.observations))
        self._variations: dict[tuple[str, SourceFacts], ResultTexts] = {}

    def for_pages_of(self, row: Row) -> "ResultTexts":
        """For a row with an equal result: these texts, with its own file's name and its facts."""
        facts = self._questions.ask(row.source)
        if not self._view.file_name:
            return self if facts == self._view.facts else self._variation("", facts)
        # Each student's file may have another name, so that is put into the finished texts.
        stem, dot, ending = row.file_name.partition(".")
        if not stem.isprintable() or "`" in stem:
            return self._variation(row.file_name, facts)
        return self._variation(_STAND_IN + dot + ending, facts)._with_stem(stem)

    def _variation(self, file_name: str, facts: SourceFacts) -> "ResultTexts":
        if texts := self._variations.get((file_name, facts)):
            return texts
        view = replace(
            self._view, file_name=file_name, facts=facts, worded={}, worded_by_content={}
        )
        texts = ResultTexts(self._row, view, self._tests)
        if len(self._variations) < _MOST_VARIATIONS:
            self._variations[file_name, facts] = texts
        return texts

    def _with_stem(self, stem: str) -> "ResultTexts":
        """Markdown has the name only in code blocks, and `Markup` escapes what is put in it."""
        named = ResultTexts(self._row, self._view, self._tests)
        checks = self.markdown.checks.replace(_STAND_IN, stem)
        named.markdown = self.markdown._replace(checks=checks)
        named.html, named.staff_html = (
            each._replace(verdict=each.verdict.replace(_STAND_IN, stem))
            for each in (self.html, self.staff_html)
        )
        named.gradescope_tests = self.gradescope_tests.replace(_STAND_IN, json.dumps(stem)[1:-1])
        return named

    @cached_property
    def _questions(self) -> Questions:
        return Questions.of(self.observations)

    @cached_property
    def _sheet(self) -> Sheet:
        return sheet_of(self._view)

    @cached_property
    def markdown(self) -> CaseMarkdown:
        return case_markdown(self._sheet)

    @cached_property
    def html(self) -> CaseHtml:
        return self._renderer.render(self._sheet)

    @cached_property
    def staff_html(self) -> CaseHtml:
        return self._renderer.render(staff_sheet(self._sheet, self._row))

    @cached_property
    def gradescope_tests(self) -> str:
        return self._tests.json_of(self._row, self._view)

    @cached_property
    def gist(self) -> ResultGist:
        return ResultGist(note_on_result(self._row, self._view), behaviour_of(self.observations))


class WordedRow(NamedTuple):
    """For a student's own files."""

    row: Row
    texts: ResultTexts


class NotedRow(NamedTuple):
    """For the files of the whole class."""

    row: Row
    gist: ResultGist

    @property
    def note(self) -> str:
        """For the staff: what to look at in the result, and how the file was chosen."""
        return ". ".join(filter(None, (self.gist.note, self.row.choice)))


class RowReader:
    """Its rows have no `source`, so nothing of one student's code is in the texts of another."""

    def __init__(self, cases: Iterable[Case]) -> None:
        self._by_stored_id = {json_text(case.id): ObservationReader(case) for case in cases}
        self._tests = GradescopeTests()
        self._recent: Recent[ResultTexts] = Recent(_REMEMBERED_BYTES)

    def read(self, line: bytes, submission: Submission) -> WordedRow:
        members, observed = split_line(line)
        reader = self._by_stored_id[members["case"]]
        case = reader.case
        key = ascii([case.id, members["outcome"], members.get("problem")]).encode() + observed
        if texts := self._recent.get(key):
            return WordedRow(row_from(members, texts.observations, case, submission), texts)
        row = row_from(members, reader.read(observed), case, submission)
        texts = ResultTexts(row, student_view(row), self._tests)
        self._recent.add(key, texts, len(key))
        return WordedRow(row, texts)

    def read_with(self, gist: ResultGist, line: bytes, submission: Submission) -> NotedRow:
        """For a line that another process has read, and made this gist of."""
        members, observed = split_line(line)
        reader = self._by_stored_id[members["case"]]
        observations = UnreadObservations(reader, observed)
        return NotedRow(row_from(members, observations, reader.case, submission), gist)
