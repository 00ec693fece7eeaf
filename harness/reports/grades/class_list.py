"""The overview's list of students, and the parts of the class that it can be narrowed to."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.grading.classroom.history import Points
from harness.grading.model import NotRunReason, has_score, is_absent, totals
from harness.model.results import Outcome
from harness.reports.grades.behaviours import Person
from harness.reports.grades.texts import NotedRow

_BANDS = 10
_NOT_RUN_WORDS: dict[str, str] = {
    NotRunReason.MISSING: "No code handed in",
    NotRunReason.EMPTY: "Empty file",
    NotRunReason.AMBIGUOUS: "Not clear which file",
    NotRunReason.UNREADABLE: "Unreadable file",
    NotRunReason.EXCUSED: "Excused",
}


class CaseCell(NamedTuple):
    """`tone` is a class of the stylesheet."""

    points: Points
    words: str
    tone: str


class StudentLine(NamedTuple):
    person: Person
    points: Points
    cells: list[CaseCell]
    # The student is absent or excused, so the first cell says all.
    is_away: bool
    late: bool
    notes: list[str]


class Selection(NamedTuple):
    """Some students, by their places in the list. A link shows them by its `key`."""

    key: str
    label: str
    places: list[int]


def line_of(noted: Sequence[NotedRow], person: Person) -> StudentLine:
    rows = [each.row for each in noted]
    score, most = totals(rows)
    is_away = is_absent(rows) or rows[0].outcome == NotRunReason.EXCUSED
    with_notes = [each for each in noted if each.row.observations and each.note]
    notes = list(dict.fromkeys(each.note for each in with_notes))
    # A note on every case, such as which attempt counts, is said once.
    if len(notes) > 1 or len(with_notes) < len(noted):
        notes = [f"{each.row.case.id}: {each.note}" for each in with_notes]
    return StudentLine(
        person=person,
        points=Points(score if has_score(rows) and not is_away else None, most),
        cells=list(map(_cell, noted)),
        is_away=is_away,
        late=any(row.late for row in rows),
        notes=notes,
    )


def _cell(noted: NotedRow) -> CaseCell:
    row = noted.row
    points = Points.of(row)
    if not row.observations:
        return CaseCell(points, _NOT_RUN_WORDS[row.outcome], "warn")
    tone = "pass" if row.outcome == Outcome.PASSED else "fail"
    return CaseCell(points, noted.gist.behaviour.words, tone)


def bands_of(lines: Sequence[StudentLine]) -> list[Selection]:
    """The students in each tenth of the range. Full marks have their own band."""
    width = 100 // _BANDS
    labels = [f"{start}\N{EN DASH}{start + width - 1}%" for start in range(0, 100, width)]
    bands = [Selection(f"band-{n}", label, []) for n, label in enumerate([*labels, "100%"])]
    for line in lines:
        share = line.points.share
        if share is not None:
            band = _BANDS if share >= 1 else min(int(round(share * _BANDS, 9)), _BANDS - 1)
            bands[band].places.append(line.person.place)
    return bands


def usual_selections(lines: Sequence[StudentLine], bands: Sequence[Selection]) -> list[Selection]:
    under_half = [place for band in bands[: _BANDS // 2] for place in band.places]
    unscored = [line.person.place for line in lines if line.points.score is None]
    return [
        Selection("under-half", "Under 50%", under_half),
        Selection("no-score", "No score", unscored),
        Selection("late", "Late", [line.person.place for line in lines if line.late]),
    ]
