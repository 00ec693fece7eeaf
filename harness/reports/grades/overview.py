"""The class at a glance, as one HTML file. It shows hidden checks, so it is for staff only.

It answers a teacher's questions in their order: what must I decide, what did the regrade change,
what did the class get wrong, and how did each student do?
"""

import base64
import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING
from urllib.parse import quote

from markupsafe import Markup

from harness.grading.classroom.history import Points, ScoreChange
from harness.grading.model import Student
from harness.model.results import CaseRun
from harness.reports import html, wording
from harness.reports.grades import regrade
from harness.reports.grades.behaviours import CaseAnalysis, Person
from harness.reports.grades.class_list import (
    Selection,
    StudentLine,
    bands_of,
    line_of,
    usual_selections,
)
from harness.reports.grades.decisions import Decisions
from harness.reports.grades.figures import ClassScores, brief, percent
from harness.reports.grades.mistakes import mistakes_in
from harness.reports.grades.texts import NotedRow
from harness.support.alphabet import plain_letters

if TYPE_CHECKING:
    from harness.grading.classroom.sheet import UploadRules


class Overview:
    def __init__(self, runs: Sequence[CaseRun], upload: "UploadRules | None") -> None:
        self._cases = {run.case.id: CaseAnalysis(run) for run in runs}
        self._decisions = Decisions(upload)
        self._lines: list[StudentLine] = []
        self._people: dict[Student, Person] = {}

    def add(self, noted: Sequence[NotedRow], staff_page: str) -> None:
        student = noted[0].row.student
        person = Person(student.name, student.id, quote(staff_page), len(self._lines))
        for index, (row, gist) in enumerate(noted, 1):
            at_case = person
            if len(noted) > 1:
                at_case = person._replace(link=f"{person.link}#case-{index}")
            self._cases[row.case.id].add(row, gist.behaviour, at_case)
        self._decisions.add(noted, person)
        self._lines.append(line_of(noted, person))
        self._people[student] = person

    def html(
        self, scores: ClassScores, doubts: Sequence[str], changes: Sequence[ScoreChange]
    ) -> str:
        lines, people = self._lines, self._people
        analyses = list(self._cases.values())
        bands = bands_of(lines)
        before: dict[int, Points | None] = {
            people[each.student].place: each.before for each in changes if each.after
        }
        changed = Selection("changed", "Changed by the regrade", list(before))
        script = (html.TEMPLATES / "grades/overview.js").read_text("utf-8")
        return html.render(
            "grades/overview.html",
            scores=scores,
            doubts=doubts,
            decisions=self._decisions.listed(analyses),
            changes=changes,
            changed_cases=dict.fromkeys(
                case for each in changes if each.before and each.after for case in each.cases
            ),
            before=before,
            people_of=lambda students: [people[each] for each in students if each in people],
            cases=list(map(mistakes_in, analyses)),
            lines=lines,
            bands=bands,
            selections=[*usual_selections(lines, bands), changed],
            script=Markup(script),
            # The page's policy lets no other script run.
            script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            regrade=regrade,
            brief=brief,
            percent=percent,
            plain_letters=plain_letters,
            exposed_note=wording.exposed_note,
        )
