"""What a teacher has to decide before the grades can stand. A student is in each list once."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from harness.errors import counted
from harness.grading.model import UNKNOWN_WORK, NotRunReason, is_absent
from harness.reports.grades.behaviours import CaseAnalysis, Person
from harness.reports.grades.figures import percent, why_not_run
from harness.reports.grades.texts import NotedRow

if TYPE_CHECKING:
    from harness.grading.classroom.sheet import UploadRules

# A check is doubted if this share of at least so many students fail it.
_DOUBTED_SHARE = 0.9
_FEWEST_TO_DOUBT_A_CHECK = 10


class DecisionEntry(NamedTuple):
    people: list[Person]
    words: str


class Decision(NamedTuple):
    """In `advice`, backticks enclose code."""

    key: str
    title: str
    advice: str
    entries: list[DecisionEntry]


class Decisions:
    def __init__(self, upload: "UploadRules | None") -> None:
        self._upload = upload
        self._unknown: list[DecisionEntry] = []
        self._absent: list[DecisionEntry] = []
        self._incomplete: list[DecisionEntry] = []
        self._blocked: list[DecisionEntry] = []
        self._not_uploaded: dict[str, list[Person]] = {}

    def add(self, noted: Sequence[NotedRow], person: Person) -> None:
        """Call it after the upload's rules have seen the student."""
        rows = [each.row for each in noted]
        not_run = [row for row in rows if not row.observations]
        if any(row.outcome == NotRunReason.EXCUSED for row in rows):
            return
        # Canvas gives them the grade of their group.
        if self._upload and self._upload.representatives and is_absent(rows):
            return
        is_unknown = any(row.outcome in UNKNOWN_WORK for row in rows)
        if not_run:
            entry = DecisionEntry([person], _sentence(why_not_run(not_run, len(rows))))
            if is_unknown:
                self._unknown.append(entry)
            elif is_absent(rows):
                self._absent.append(entry)
            else:
                self._incomplete.append(entry)
        blocked = [
            _why_blocked(each, len(rows)) for each in noted if each.gist.behaviour.blocked_by
        ]
        if blocked:
            self._blocked.append(DecisionEntry([person], " · ".join(blocked)))
        reason = self._upload.left_out.get(rows[0].student) if self._upload else None
        if reason and not is_unknown:
            self._not_uploaded.setdefault(reason, []).append(person)

    def listed(self, cases: Sequence[CaseAnalysis]) -> list[Decision]:
        return [each for each in self._all(cases) if each.entries]

    def _all(self, cases: Sequence[CaseAnalysis]) -> Iterator[Decision]:
        doubted = [DecisionEntry([], words) for each in cases for words in _doubted_checks(each)]
        yield Decision(
            "doubted",
            f"{counted(len(doubted), 'check')} that almost nobody passed",
            "Does the exercise ask for this? If not, correct the check and grade again.",
            doubted,
        )
        yield Decision(
            "unknown",
            f"{_students(self._unknown)} could not be graded",
            "They have no score until you add the right file.",
            self._unknown,
        )
        kept = [DecisionEntry(people, _sentence(why)) for why, people in self._not_uploaded.items()]
        advice = "Their grades in the course system stay as they are."
        if self._upload and self._upload.has_kept_a_grade:
            advice += " `--overwrite-grades` replaces those that the roster holds."
        yield Decision("not-uploaded", f"{_students(kept)} left out of the upload", advice, kept)
        advice = "Wait for their files, or let it stand."
        if self._upload and self._upload.absent:
            advice = "The upload leaves them out. `--missing zero` gives them 0 there."
        yield Decision(
            "absent", f"{_students(self._absent)} handed in no code", advice, self._absent
        )
        yield Decision(
            "incomplete",
            f"{_students(self._incomplete)} with a missing or empty file",
            "That case earns them no points until you add the file.",
            self._incomplete,
        )
        yield Decision(
            "blocked",
            f"{_students(self._blocked)} whose code does not run",
            "One slip costs all the points of a case. To forgive it, add a corrected file.",
            self._blocked,
        )


def _why_blocked(noted: NotedRow, case_count: int) -> str:
    behaviour = noted.gist.behaviour
    why = behaviour.errors[0] if behaviour.errors else behaviour.blocked_by
    return f"{noted.row.case.id}: {why}" if case_count > 1 else _sentence(why)


def _doubted_checks(analysis: CaseAnalysis) -> Iterator[str]:
    for counts in analysis.hardest:
        failed = len(counts.failed)
        if counts.ran >= _FEWEST_TO_DOUBT_A_CHECK and failed >= _DOUBTED_SHARE * counts.ran:
            share = (
                f"{failed:,} of {counted(counts.ran, 'student')} ({percent(failed, counts.ran)}%)"
            )
            yield f"{analysis.case.id}: {share} failed “{counts.check.name}”"


def _students(entries: Sequence[DecisionEntry]) -> str:
    return counted(sum(len(each.people) for each in entries), "student")


def _sentence(words: str) -> str:
    """The name of a file or a case keeps its small letter."""
    first_word = words.partition(" ")[0]
    return words[0].upper() + words[1:] if first_word.isalpha() else words
