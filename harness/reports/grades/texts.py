"""Reads a class's results, and puts equal ones into words only once.

Most of a class gives one of a few results, and to word a result costs several times as much as to
run it. This is the only cache of whole results.
"""

import json
import secrets
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from harness.grading.model import Row, Submission
from harness.grading.results.rows import ObservationReader, UnreadObservations, row_from, split_line
from harness.model.case import Case
from harness.model.record import json_text
from harness.reports.grades.behaviours import ResultBehaviour, behaviour_of
from harness.reports.grades.causes import Questions, SourceFacts
from harness.reports.grades.disclosure import CheckWording, student_view
from harness.reports.grades.feedback import CaseMarkdown, case_markdown
from harness.reports.grades.gradebook import note_on_result
from harness.reports.grades.gradescope import GradescopeTests
from harness.reports.grades.pages import CaseHtml, CaseRenderer
from harness.reports.grades.sheet import sheet_of, staff_sheet
from harness.support.cached import cached_property
from harness.support.recent import Recent

# The results that are remembered are this long together, as JSON.
_REMEMBERED_BYTES = 512 << 10
_MOST_VARIATIONS = 8
# It stands for the start of a file's name in texts that several students share. It is random, so
# that nothing which a student's code prints is taken for it.
_STAND_IN = f"file{secrets.token_hex(4)}"


class ResultGist(NamedTuple):
    """All that the gradebook and the overview need of most results' checks."""

    note: str
    behaviour: ResultBehaviour


class PageTexts(NamedTuple):
    """What each format says of one row's checks."""

    markdown: CaseMarkdown
    html: CaseHtml
    staff_html: CaseHtml
    gradescope_tests: str

    def with_stem(self, stem: str) -> "PageTexts":
        """Put the start of a file's name in place of its stand-in.

        Markdown has the name only in code blocks, and `Markup` escapes what is put in it.
        """
        markdown, html, staff_html, gradescope_tests = self
        return PageTexts(
            markdown._replace(checks=markdown.checks.replace(_STAND_IN, stem)),
            html._replace(verdict=html.verdict.replace(_STAND_IN, stem)),
            staff_html._replace(verdict=staff_html.verdict.replace(_STAND_IN, stem)),
            gradescope_tests.replace(_STAND_IN, json.dumps(stem)[1:-1]),
        )


class ResultTexts:
    """The texts of one result, for all students who have it. Each is made when it is asked for."""

    def __init__(self, row: Row, tests: GradescopeTests) -> None:
        self.observations = row.observations
        self._row = row
        self._view = student_view(row)
        self._tests = tests
        self._questions = Questions.of(row.observations)
        self._variations: dict[tuple[str, SourceFacts], PageTexts] = {}

    @cached_property
    def gist(self) -> ResultGist:
        return ResultGist(note_on_result(self._row, self._view), behaviour_of(self.observations))

    def for_pages_of(self, row: Row) -> PageTexts:
        """For a row with an equal result: these texts, with its own file's name and its facts."""
        facts = self._questions.ask(row.source)
        if not self._view.wording.file_name:
            return self._variation("", facts)
        # Each student's file may have another name, so that is put into the finished texts.
        stem, dot, ending = row.file_name.partition(".")
        if not stem.isprintable() or "`" in stem:
            return self._variation(row.file_name, facts)
        return self._variation(_STAND_IN + dot + ending, facts).with_stem(stem)

    def _variation(self, file_name: str, facts: SourceFacts) -> PageTexts:
        if texts := self._variations.get((file_name, facts)):
            return texts
        view = replace(self._view, wording=CheckWording(self._row.case, file_name, facts))
        sheet = sheet_of(view)
        renderer = CaseRenderer(has_run=bool(self.observations))
        texts = PageTexts(
            markdown=case_markdown(sheet),
            html=renderer.render(sheet),
            staff_html=renderer.render(staff_sheet(sheet, self._row)),
            gradescope_tests=self._tests.json_of(self._row, view),
        )
        if len(self._variations) < _MOST_VARIATIONS:
            self._variations[file_name, facts] = texts
        return texts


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
        texts = ResultTexts(row, self._tests)
        self._recent.add(key, texts, len(key))
        return WordedRow(row, texts)

    def read_with(self, gist: ResultGist, line: bytes, submission: Submission) -> NotedRow:
        """For a line that another process has read, and made this gist of."""
        members, observed = split_line(line)
        reader = self._by_stored_id[members["case"]]
        observations = UnreadObservations(reader, observed)
        return NotedRow(row_from(members, observations, reader.case, submission), gist)
