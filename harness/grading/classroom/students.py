"""A class: each student's submission for each case, and the doubts about whose file is whose."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import chain

from harness.errors import InputError, Problem, counted
from harness.grading.catalogue import Catalogue
from harness.grading.classroom.assignment import Assignment
from harness.grading.classroom.attempts import Answer, latest_answer
from harness.grading.classroom.files import joined
from harness.grading.classroom.hand_ins import Unmatched, by_student
from harness.grading.classroom.intake import Intake
from harness.grading.classroom.naming import doubts_about, download_in, name_key
from harness.grading.classroom.python_files import defined
from harness.grading.classroom.roster import Roster
from harness.grading.classroom.targets import Target, UndefinedNames
from harness.grading.model import (
    UNKNOWN_WORK,
    CourseSystem,
    NotRun,
    NotRunReason,
    OldResult,
    Student,
    Submission,
    Task,
)
from harness.model.case import Case
from harness.support.alphabet import reading_order
from harness.support.files import MEGABYTE

# Fewer students may all misspell a name.
_FEWEST_TO_DOUBT_THE_CASE = 3
_MOST_KEPT_BYTES = 16 * MEGABYTE


class Classroom:
    """Every student gets one submission for each case, also where there is nothing to run.

    It adds the `intake` to the `assignment`. A file is read when its turn comes. Once all have
    been read, `doubts` is complete. Only a class with much data is read again on a later pass.
    """

    def __init__(
        self,
        intake: Intake,
        assignment: Assignment,
        catalogue: Catalogue,
        chosen: Sequence[str],
        roster: Roster | None = None,
        missing_is_zero: bool = False,
    ) -> None:
        self._intake = intake
        self._assignment = assignment
        self._roster = roster
        self._catalogue = catalogue
        self._chosen = chosen
        self._target_of = cache(lambda case: Target.of(catalogue.load(case)))
        if roster:
            assignment.use_roster(roster)
            assignment.match_again(intake.owners_of)
        self.cases = self._cases()
        assignment.change_cases(self.cases, catalogue.ids)
        self._add_intake()
        self._attempts = by_student(assignment.hand_ins)
        everyone = {*self._attempts, *(roster.students if roster else ())}
        self.students = sorted(everyone, key=lambda each: (reading_order(each.name), each.id))
        self.unmatched = sorted(assignment.unmatched, key=lambda each: each.path)
        self.representatives = self._representatives()
        self._has_stray_files = not missing_is_zero and any(map(self._is_stray, self.unmatched))
        self.doubts: list[str] = []
        self._submissions: list[Submission] = []
        # Who has a later attempt that took the place of a different one.
        self.replaced: dict[Student, None] = {}

    def _cases(self) -> list[str]:
        """A late file never changes what the rest of the class is graded on."""
        earlier = [each for each in self._assignment.cases if each in self._catalogue.ids]
        wanted = list(self._chosen) or self._intake.cases
        if self._assignment.cases and not self._chosen:
            self._refuse_to_drop_a_case()
            wanted = [each for each in wanted if each in earlier or self._most_answer(each)]
        if set(self._chosen) >= set(earlier):
            earlier = []  # The command line gives their order.
        cases = list(dict.fromkeys([*earlier, *wanted]))
        if not cases and len(self._catalogue.ids) == 1:
            return self._catalogue.ids
        if not cases:
            cause = "no file is named after a case, so it is not clear what to grade"
            raise InputError(Problem(self._intake.place, cause, "Name it with `--case CASE`."))
        return cases

    def _refuse_to_drop_a_case(self) -> None:
        """Without one of its cases, every grade in the upload would change."""
        gone = [each for each in self._assignment.cases if each not in self._catalogue.ids]
        if gone and not set(self.present) <= {each.student for each in self._intake.hand_ins}:
            cause = f"the folder's class was graded on `{gone[0]}`, which the archive lacks now"
            cure = "Put the case back, or name each case that counts with `--case`."
            raise InputError(Problem(self._intake.place, cause, cure))

    def _most_answer(self, case: str) -> bool:
        """Does the input name this case for more than half of the class?"""
        given = self._intake.hand_ins
        answering = {each.student for each in given if case in each.named_cases}
        class_size = max(len(by_student(given)), len(self.present))
        return 2 * len(answering) > class_size

    def _add_intake(self) -> None:
        new = self._intake.hand_ins
        assignment = self._assignment
        if self._chosen and len(self._chosen) < len(self.cases):
            new = [each._replace(only_cases=tuple(self._chosen)) for each in new]
        elif all(each.student == self._intake.only_student for each in assignment.hand_ins):
            # An autograder gives everyone one name, so earlier files may be someone else's.
            assignment.hand_ins = []
        assignment.add(new, self._intake.unmatched)
        if self._roster and self._intake.only_student:
            assignment.use_roster(self._roster)

    def _representatives(self) -> set[Student]:
        """If Canvas grades by group, the one member of each whose id is in the download."""
        if not self._roster:
            return set()
        of_group: dict[str, Student] = {}
        without_group = set()
        for hand_in in self._assignment.hand_ins:
            download = hand_in.download
            if not download:
                continue
            if self._roster.is_canvas_group(download):
                # When a group's members change, a later download may name another of them.
                of_group[download.student.name] = hand_in.student
            else:
                without_group.add(hand_in.student)
        return {*of_group.values(), *without_group} if of_group else set()

    def _is_stray(self, file: Unmatched) -> bool:
        """Could it be anyone's? A Canvas id that the roster lacks is of someone who has left."""
        is_canvas = self._roster and self._roster.system is CourseSystem.CANVAS
        return not (is_canvas and download_in(file.path.split("/")))

    def _why_not_zero(self, student: Student) -> str:
        """Why work that is missing under this student's name may still have been handed in."""
        if self.representatives and student not in self.representatives:
            return "no score, as their work may be a group's"
        if self._has_stray_files:
            return "no score, as a file that matched nobody may be theirs"
        return ""

    @property
    def present(self) -> list[Student]:
        """Those who handed something in."""
        return list(by_student(each for each in self._assignment.hand_ins if not each.is_empty))

    def refuse_if_nothing_can_run(self) -> None:
        """A class of zeros means that the input or the case is not what the teacher thinks."""
        # An invalid case has no checks here. Its own error comes when it is loaded to be graded.
        if not all(self._target_of(case).case.checks for case in self.cases):
            return
        present = self.present
        example = ""
        for student in present:
            for case in self.cases:
                work = self._answer(student, case).submission.work
                problem = work.problem if isinstance(work, NotRun) else ""
                if isinstance(work, Task) and len(present) >= _FEWEST_TO_DOUBT_THE_CASE:
                    problem = self._target_of(case).why_unrelated(work)
                if not problem:
                    return
                example = example or f"For {student}, {problem}. "
        cure = f"{example}Check the path and `--case`. `harness doctor` lists the known languages."
        raise InputError(Problem(self._intake.place, "no file here can be graded", cure))

    def refuse_outdated_results(self, case: Case) -> None:
        """A result without its files holds only for the case that it was graded on."""
        old_digest = self._assignment.old_digests.get(case.id)
        # The case in the archive lacks the limits that options have set.
        if old_digest and old_digest in (case.digest, self._target_of(case.id).case.digest):
            return
        outdated = [str(each) for each in self.students if self._has_only_a_result(each, case.id)]
        if outdated:
            cause = (
                f"`{case.id}` is not known to be the case that this folder was graded on, and the "
                f"folder lacks the files of {joined(outdated)}, so they cannot be graded again"
            )
            cure = (
                "Give their files too, once: the folder keeps them from then on. If those are "
                "gone, undo the change to the case, or choose a new `--out`."
            )
            raise InputError(Problem(self._intake.place, cause, cure))

    def _has_only_a_result(self, student: Student, case: str) -> bool:
        attempts = [each for each in self._attempts.get(student, []) if not each.is_empty]
        if not any(each.old_lines for each in attempts):
            return False
        if case not in self._assignment.old_digests and all(each.old_lines for each in attempts):
            return True
        return isinstance(self._answer(student, case).submission.work, OldResult)

    def _answer(self, student: Student, case: str) -> Answer:
        attempts = self._attempts.get(student, [])
        return latest_answer(student, attempts, case, self.cases, self._target_of)

    def _submission(self, student: Student, case: str) -> Submission:
        if self._roster and self._roster.is_excused(student):
            excuse = NotRun(case, NotRunReason.EXCUSED, "the roster marks this work as excused")
            return Submission(student.name, excuse, student, has_score=False)
        submission, replaces_another = self._answer(student, case)
        if replaces_another:
            self.replaced[student] = None
        work = submission.work
        if isinstance(work, Task):
            if self._assignment.skip_failing_lines:
                return submission._replace(work=work._replace(skip_failing_lines=True))
            return submission
        reason = work.reason if isinstance(work, NotRun) else None
        why_not_zero = self._why_not_zero(student)
        if reason is NotRunReason.MISSING and why_not_zero:
            return submission._replace(choice=why_not_zero, has_score=False)
        if reason in UNKNOWN_WORK:
            # Only an autograder must give a score, and its student can hand in again.
            return submission._replace(has_score=bool(self._intake.only_student))
        return submission

    def __iter__(self) -> Iterator[Submission]:
        if self._submissions:
            yield from self._submissions
            return
        kept = []
        size = 0
        for submission in self._read():
            work = submission.work
            if isinstance(work, Task):
                size += len(work.code) + sum(len(data) for _, data in work.files)
            if size <= _MOST_KEPT_BYTES:
                kept.append(submission)
            yield submission
        if size <= _MOST_KEPT_BYTES:
            self._submissions = kept

    def _read(self) -> Iterator[Submission]:
        undefined = {case: UndefinedNames(self._target_of(case)) for case in self.cases}
        # Equal choices are reported once, or a starter file would give a doubt for every student.
        students_by_choice: dict[tuple[str, str], list[str]] = {}
        with_several_answers: dict[str, None] = {}
        for student in self.students:
            for case in self.cases:
                chosen = self._submission(student, case)
                if chosen.had_other_answer:
                    students_by_choice.setdefault((case, chosen.choice), []).append(str(student))
                if chosen.answers > 1 and not (student.id or self._roster):
                    with_several_answers[f"`{student.name}`"] = None
                if isinstance(chosen.work, Task):
                    undefined[case].add(chosen.work)
                yield chosen
        self.doubts = [doubt for each in undefined.values() for doubt in each.doubts()]
        self.doubts += [*self._garbled_names(), *self._cases_left_out(), *self._doubts_about_names]
        if 2 * len(with_several_answers) > len(self.students) > 1:
            self.doubts.append(
                f"{joined([*with_several_answers])}: each is graded as one student, but holds "
                "several answers to a case. If they are sections, grade each one's folder with its "
                "own `--out`."
            )
        for (case, choice), whose in students_by_choice.items():
            who = whose[0] if len(whose) == 1 else f"{len(whose):,} students ({joined(whose)})"
            self.doubts.append(f"{who}, {case}: {choice}. If that is the wrong file, remove it.")

    @cached_property
    def _doubts_about_names(self) -> list[str]:
        if self._roster:
            return list(self._not_on_the_roster())
        # A student with an id was named by Canvas or Moodle, so that name has no typing error.
        named_by = self._intake.named_by
        typed = {each.name: sorted(named_by.get(each, [])) for each in self.students if not each.id}
        return [*self._also_in_the_download(), *doubts_about(typed, self._intake.names)]

    def _not_on_the_roster(self) -> Iterator[str]:
        for each in self.unmatched:
            candidates = " or ".join(map(str, each.candidates))
            who = f"could be {candidates}" if candidates else "is nobody"
            yield (
                f"`{each.path}` was not graded, as its owner {who} on the roster. "
                "Name the file or its folder after the owner's id or login."
            )

    def _also_in_the_download(self) -> Iterator[str]:
        """A file that came by email has no id, so it would give its owner a second row."""
        with_id = {name_key(each.name): each for each in self.students if each.id}
        for student in self.students:
            other = with_id.get(name_key(student.name))
            if other and not student.id:
                yield (
                    f"`{student}` and `{other}` are graded as different students. "
                    "If they are one, add `--roster`, and give the file that counts last."
                )

    def _garbled_names(self) -> Iterator[str]:
        if garbled := self._intake.lister.garbled:
            yield (
                f"Names in a zip are garbled, such as `{garbled[0]}`. Name their encoding, as in "
                "`--zip-encoding gbk`, `cp932` or `cp850`."
            )

    def _cases_left_out(self) -> Iterator[str]:
        """Doubts about ungraded cases that a file names, or that half the class answers."""
        if self._chosen:
            return
        named = [case for case in self._intake.cases if case not in self.cases]
        for case in named:
            yield (
                f"`{case}` was not graded, as most of the class has no file for it. "
                "Name each case with `--case`."
            )
        function_of = self._catalogue.function
        ids = self._catalogue.ids
        uses = Counter(map(function_of, ids))
        own = {function_of(case): case for case in ids if case not in (*self.cases, *named)}
        unique = [function for function in own if uses[function] == 1]
        if not unique:
            return
        counts = Counter[str]()
        for attempts in self._attempts.values():
            counts.update(defined(list(chain(*(each.files for each in attempts))), unique))
        for function in unique:
            if 2 * counts[function] >= len(self.students):
                yield (
                    f"`{own[function]}` was not graded, though `{function}` is defined by "
                    f"{counted(counts[function], 'student')}. Name each case with `--case`."
                )
