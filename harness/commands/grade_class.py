"""What `harness grade` does for a class, before and after its code runs."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from harness.commands.grade_files import ClassFiles
from harness.commands.grade_options import GradeOptions
from harness.errors import InputError, Problem
from harness.grading.catalogue import Catalogue
from harness.grading.classroom.assignment import Assignment
from harness.grading.classroom.history import ScoreHistory
from harness.grading.classroom.intake import Intake
from harness.grading.classroom.naming import CaseNames
from harness.grading.classroom.old_folders import old_assignment
from harness.grading.classroom.roster import Roster
from harness.grading.classroom.sheet import UploadRules
from harness.grading.classroom.store import HandInStore
from harness.grading.classroom.students import Classroom
from harness.grading.classroom.table import read_text
from harness.grading.classroom.uploads import UploadLister
from harness.grading.model import Student
from harness.grading.results.counts import OutcomeCounts
from harness.grading.results.folder import ResultsFolder
from harness.grading.results.layout import HAND_INS
from harness.grading.results.rendered import RenderedFiles
from harness.model.record import json_text
from harness.model.results import CaseRun
from harness.reports.grades import summary as summary_text
from harness.support.disk import flushing_meanwhile
from harness.support.files import as_typed
from harness.support.transaction import Transaction


class ClassRun:
    """Adds a run's inputs to the class that the results folder holds. `room` is the two together.

    The folder learns of the new inputs only in `finish`, so a run that fails or is stopped adds
    nobody.
    """

    def __init__(
        self,
        options: GradeOptions,
        catalogue: Catalogue,
        chosen: Sequence[str],
        private: Sequence[Path],
        folder: ResultsFolder,
        closing: ExitStack,
    ) -> None:
        self._options = options
        self._catalogue = catalogue
        self._chosen = chosen
        self._folder = folder
        self._closing = closing
        self._lister = UploadLister(closing, [*private, options.out], options.zip_encoding)
        self._store = HandInStore(options.out, closing)
        self.notes: list[str] = []
        self._is_locked = folder.holds_results()
        self._earlier = self._read_folder() if self._is_locked else []

        roster = self._given_roster()
        intake = self._intake(roster)
        same = [each for each in self._earlier if each.is_for(chosen or intake.cases, roster)]
        # What the folder held of this run's assignment, if anything.
        self._same = same[-1] if same else None
        self._assignment = self._same.copy() if self._same else Assignment()
        if not roster and self._assignment.roster:
            roster = self._remembered_roster()
            intake = self._intake(roster)
        if options.skip_failing_lines is not None:
            self._assignment.skip_failing_lines = options.skip_failing_lines
        self.room = Classroom(
            intake, self._assignment, catalogue, chosen, roster, options.missing == "zero"
        )
        self._rules = self._upload_rules(roster) if roster and options.roster else None
        # An autograder must give its one student a result, whatever they handed in.
        if options.student is None:
            self.room.refuse_if_nothing_can_run()

    def _read_folder(self) -> list[Assignment]:
        self._closing.enter_context(self._folder)
        if self._store.path.exists():
            return self._store.load()
        old = old_assignment(self._folder.path, self._options.grade_column)
        return [old] if old else []

    def _given_roster(self) -> Roster | None:
        options = self._options
        if not options.roster:
            return None
        titles = [*self._chosen, *map(self._catalogue.title, self._chosen)]
        text = read_text(options.roster, options.roster_encoding)
        return Roster(text, as_typed(options.roster), options.grade_column, titles)

    def _remembered_roster(self) -> Roster:
        """It says who is who. Its grades may be out of date, so it gives no upload."""
        assignment = self._assignment
        if assignment.column:
            self.notes.append("for an upload, export the roster again and add `--roster FILE`")
        place = f"the roster in {as_typed(self._store.path)}"
        return Roster(assignment.roster, place, assignment.column or None, [])

    def _intake(self, roster: Roster | None) -> Intake:
        options = self._options
        names = CaseNames(self._catalogue, self._chosen or self._catalogue.ids)
        student = None if options.student is None else Student(options.student)
        return Intake(options.paths, names, self._lister, len(self._chosen) == 1, student, roster)

    def _upload_rules(self, roster: Roster) -> UploadRules | None:
        if not roster.sheet:
            return None
        roster.require_points(self.room.present)
        missing_is_zero = self._options.missing == "zero"
        if missing_is_zero and self.room.representatives:
            cause = (
                "the download is named after groups, and Canvas writes each row to a whole group, "
                "so a teammate's 0 would undo its grade"
            )
            cure = "Leave it out. After the upload, use Canvas's `Set Default Grade` for the rest."
            raise InputError(Problem("--missing zero", cause, cure))
        return UploadRules(
            roster.sheet,
            self._assignment.written,
            self.room.representatives,
            missing_is_zero,
            self._options.overwrite_grades,
        )

    def begin(self) -> None:
        """Call this before any result is written."""
        if not self._is_locked:
            self._closing.enter_context(self._folder)
            if self._store.path.exists():
                cause = "another run has written here since this one started"
                raise InputError(Problem(as_typed(self._folder.path), cause, "Run this again."))
        if not self._store.path.exists():
            # An earlier release's class is only in the results, which are about to change.
            self._store.save(self._earlier)

    def finish(
        self, counts: OutcomeCounts, runs: Sequence[CaseRun], jobs: int | None
    ) -> tuple[dict[str, Any], str]:
        """Write the class's files. Return the summary, and its text."""
        room = self.room
        rules = self._rules
        size = len(room.students)
        others = [each for each in self._earlier if each is not self._same]
        shows_other_work = bool(self._earlier) and self._earlier[-1] is not self._same
        earlier_scores = self._assignment.scores.latest
        with Transaction(self._folder.path) as change:
            rendered = RenderedFiles(change)
            files = ClassFiles(self._folder, rendered, runs, rules, self._assignment.scores)
            drafts = files.draft_own(room, size, jobs)
            self._assignment.scores = files.history
            with flushing_meanwhile(self._folder.path, len(drafts)):
                drafts |= files.draft_shared(room.doubts)
                self._store.draft([*others, self._assignment], change)
            self.notes += rendered.publish(drafts, shows_other_work, also=[HAND_INS])

        unmatched = [each.path for each in room.unmatched]
        summary = counts.of_class(size, self._lister.ignored, room.doubts, unmatched)
        if rules:
            summary["not_uploaded"] = [
                {"student": json_text(name), "student_id": number or None, "reason": reason}
                for (name, number), reason in rules.left_out.items()
            ]
        out = as_typed(self._folder.path)
        changes = None
        # An autograder's earlier run may have been another student's.
        if earlier_scores and (self._options.student is None or size > 1):
            changes = ScoreHistory(files.history.latest, earlier_scores).changes()
        text = summary_text.of_class(
            summary, files.scores, counts.reused, out, list(room.replaced), rules, changes
        )
        return summary, text
