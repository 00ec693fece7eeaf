"""What a class has handed in, over all the runs into one results folder."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from harness.grading.classroom.files import StudentFile
from harness.grading.classroom.hand_ins import HandIn, Unmatched, by_student, digest_of
from harness.grading.classroom.history import ScoreHistory
from harness.grading.classroom.naming import (
    is_named_in,
    name_key,
    without_labels,
)
from harness.grading.classroom.roster import Roster, canvas_id_of
from harness.grading.classroom.sheet import Written
from harness.grading.model import CourseSystem, Student


@dataclass
class Assignment:
    """All that a results folder remembers of one assignment. `hand_ins` has the oldest first.

    `column` is the heading of the grades in the `roster`, which is the text of the last one given.
    `old_digests` are those of the cases that the `old_lines` of hand-ins were graded on.
    """

    cases: list[str] = field(default_factory=list)
    column: str = ""
    roster: str = ""
    skip_failing_lines: bool = False
    hand_ins: list[HandIn] = field(default_factory=list)
    unmatched: list[Unmatched] = field(default_factory=list)
    written: Written = field(default_factory=Written)
    old_digests: dict[str, str] = field(default_factory=dict)
    scores: ScoreHistory = field(default_factory=ScoreHistory)

    def copy(self) -> "Assignment":
        written = Written(dict(self.written.last), dict(self.written.replaced))
        return replace(self, written=written)

    def is_for(self, cases: Sequence[str], roster: Roster | None) -> bool:
        """Is a run on these cases, or on cases that it does not name, about this assignment?"""
        if cases and set(cases).isdisjoint(self.cases):
            return False
        if not (roster and roster.sheet and self.column):
            return True
        if roster.system is CourseSystem.MOODLE:
            # Moodle numbers the participants anew for each assignment.
            return any(roster.with_id(each.student.id) for each in self.hand_ins)
        return canvas_id_of(roster.sheet.heading) == canvas_id_of(self.column)

    def use_roster(self, roster: Roster) -> None:
        """Give the earlier hand-ins to this roster's students. Those who have left keep theirs."""
        has_same_ids = self._has_ids_like(roster)
        hand_ins = []
        for each in self.hand_ins:
            if owners := _owners(each, roster, has_same_ids):
                hand_ins += [each._replace(student=owner) for owner in owners]
            elif not each.is_empty:
                hand_ins.append(each)
        self.hand_ins = hand_ins + _for_new_members(hand_ins, roster)
        if roster.text != self.roster:
            self.written.replaced.clear()
        self.roster = roster.text
        self.column = roster.sheet.heading if roster.sheet else ""

    def _has_ids_like(self, roster: Roster) -> bool:
        """A plain list and a course system number the same people differently."""
        if not self.roster or not any(student.id for student in roster.students):
            return False
        return bool(self.column) == bool(roster.sheet)

    def match_again(self, owners_of: Callable[[StudentFile], list[Student]]) -> None:
        """Give the unmatched files to owners who have joined the roster since."""
        found: dict[tuple[Student, str], list[StudentFile]] = {}
        still_unmatched = []
        for each in self.unmatched:
            owners = owners_of(each.file)
            for owner in owners:
                found.setdefault((owner, each.origin), []).append(each.file)
            if not owners:
                still_unmatched.append(each)
        self.unmatched = still_unmatched
        # They go first, so that they take the place of no attempt that was graded.
        matched = [HandIn(owner, origin, tuple(files)) for (owner, origin), files in found.items()]
        self.hand_ins = matched + self.hand_ins

    def change_cases(self, cases: list[str], existing: Container[str]) -> None:
        """A case that is not among the `existing` ones may have come back under a new id."""
        gone = {case for case in self.cases if case not in existing}
        added = tuple(case for case in cases if case not in self.cases)
        self.cases = cases
        if gone:
            self.hand_ins = [_without_cases(each, gone, added) for each in self.hand_ins]

    def add(self, new: Sequence[HandIn], unmatched: Sequence[Unmatched]) -> None:
        """Add the hand-ins of a run's inputs, which are in the order of the command line."""
        self._replace_unmatched(new, unmatched)
        earlier = _without_renamed(self.hand_ins, new)
        has_several_inputs = earlier or len({each.origin for each in new}) > 1
        if has_several_inputs and not self.roster:
            earlier, new = _under_one_name(earlier, new)
        attempts = by_student(earlier)
        for student, own in by_student(new).items():
            attempts[student] = _with_attempts(attempts.get(student, []), own)
        self.hand_ins = list(chain(*attempts.values()))

    def _replace_unmatched(self, new: Sequence[HandIn], unmatched: Sequence[Unmatched]) -> None:
        """A file stays unmatched until its input, or a copy of it under any name, is given."""
        origins = {each.origin for each in new} | {each.origin for each in unmatched}
        left = [each for each in self.unmatched if each.origin not in origins]
        if left:
            given = {digest_of(file) for each in new for file in each.files}
            given.update(digest_of(each.file) for each in unmatched)
            left = [each for each in left if digest_of(each.file) not in given]
        self.unmatched = [*left, *unmatched]


def _owners(hand_in: HandIn, roster: Roster, has_same_ids: bool) -> list[Student]:
    student = hand_in.student
    download = hand_in.download
    members = roster.members(download) if download else []
    # Without a roster, and before release 0.3.0, a group's number was taken for a student's.
    if members and download and student.id == download.student.id and student not in members:
        return members
    if student in roster.students:
        return [student]
    if download and download.student == student:
        # It was graded without a roster, so only its download says what kind of number it has.
        found = roster.owners(download)
    elif student.id and has_same_ids:
        owner = roster.with_id(student.id)
        found = [owner] if owner else []
    else:
        by_name = roster.named(student.name)
        by_number = roster.named(student.id)
        found = [each for each in by_name if each in by_number] or by_name
        if not found and download:
            found = roster.owners(download)
        found = found or by_number
    return found if len(found) == 1 else []


def _for_new_members(hand_ins: Sequence[HandIn], roster: Roster) -> list[HandIn]:
    """Copies of Moodle groups' hand-ins, for those who have joined one and have none."""
    has_work = {each.student for each in hand_ins if not each.is_empty}
    copies: dict[tuple[Student, str], HandIn] = {}
    for hand_in in hand_ins:
        download = hand_in.download
        members = roster.members(download) if download else []
        for member in members:
            if member not in has_work:
                copies[member, hand_in.origin] = hand_in._replace(student=member)
    return list(copies.values())


def _without_cases(hand_in: HandIn, gone: set[str], added: tuple[str, ...]) -> HandIn:
    files = tuple(
        each._replace(case="", is_exact=False) if each.case in gone else each
        for each in hand_in.files
    )
    only_cases = hand_in.only_cases
    if not gone.isdisjoint(only_cases):
        only_cases += added
    return hand_in._replace(files=files, only_cases=only_cases)


def _with_attempts(earlier: Sequence[HandIn], new: Sequence[HandIn]) -> list[HandIn]:
    """One student's attempts, the latest last.

    An attempt that is given again keeps its place, so that regrading the first download does not
    undo a second attempt. It moves only to follow the order of the command line.
    """
    attempts = list(earlier)
    first_free = 0
    for hand_in in new:
        place = _place_of(hand_in, attempts)
        if place is not None and place >= first_free:
            attempts[place] = _given_again(attempts[place], hand_in)
            first_free = place + 1
            continue
        if place is not None:
            del attempts[place]
        attempts.append(hand_in)
        first_free = len(attempts)
    return attempts


def _given_again(earlier: HandIn, again: HandIn) -> HandIn:
    """An attempt stays an answer to every case that it was one to."""
    if again.named_cases < earlier.named_cases:
        again = again._replace(files=earlier.files)
    return again if earlier.only_cases else again._replace(only_cases=())


def _place_of(hand_in: HandIn, attempts: Sequence[HandIn]) -> int | None:
    """Where the same attempt stands, unless its own input has replaced it since."""
    for place in reversed(range(len(attempts))):
        if hand_in.repeats(attempts[place]):
            return place
        if attempts[place].origin == hand_in.origin:
            break
    return None


def _without_renamed(earlier: Sequence[HandIn], new: Sequence[HandIn]) -> list[HandIn]:
    """Forget a student who existed only through a file's name, once that name is corrected."""
    # With `--student` and in an old folder, no name was read from an input.
    origins = {each.origin for each in new} - {""}
    students = {each.student for each in new}
    gone = [each for each in earlier if each.origin in origins and each.student not in students]
    if not gone:
        return list(earlier)
    now: dict[str, list[tuple[Student, StudentFile]]] = {}
    for hand_in in new:
        for file in hand_in.files:
            now.setdefault(digest_of(file), []).append((hand_in.student, file))

    def has_new_owner(old: StudentFile, is_garbled: bool) -> bool:
        copies = now.get(digest_of(old), [])
        if is_garbled:
            return bool(copies)
        # Another student may have the same bytes, so the old path must also name the new owner.
        path = old.upload.path
        return any(
            file.upload.path == path or is_named_in(owner.name, path) for owner, file in copies
        )

    def was_renamed(hand_in: HandIn) -> bool:
        if hand_in.student.id and not hand_in.is_garbled:
            return False
        files = [each for each in hand_in.files if each.upload.read]
        return all(has_new_owner(each, hand_in.is_garbled) for each in files)

    renamed = {(each.student, each.origin) for each in gone if was_renamed(each)}
    renamed -= {(each.student, each.origin) for each in gone if not was_renamed(each)}
    return [each for each in earlier if (each.student, each.origin) not in renamed]


def _under_one_name(
    earlier: Sequence[HandIn], new: Sequence[HandIn]
) -> tuple[list[HandIn], list[HandIn]]:
    """With no roster, give `late/Ann_v2.py` to the one `ann` whom another input holds."""
    known: dict[str, set[Student]] = {}

    def learn(student: Student) -> None:
        for key in filter(None, map(name_key, student)):
            known.setdefault(key, set()).add(student)

    def with_known_name(hand_in: HandIn, given: set[tuple[str, Student]]) -> HandIn:
        student = hand_in.student
        if student.id:
            return hand_in
        for name in (student.name, without_labels(student.name)):
            found = known.get(name_key(name), set())
            others = [each for each in found if (hand_in.origin, each) not in given]
            if len(found) == len(others) == 1:
                return hand_in._replace(student=others[0])
            if found:
                break
        learn(student)
        return hand_in

    def with_known_names(hand_ins: Sequence[HandIn]) -> list[HandIn]:
        # Two names in one input stay two students.
        given = {(each.origin, each.student) for each in hand_ins}
        return [with_known_name(each, given) for each in hand_ins]

    for each in chain(earlier, new):
        if each.student.id:
            learn(each.student)
    return with_known_names(earlier), with_known_names(new)
