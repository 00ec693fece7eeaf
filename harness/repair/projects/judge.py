"""Judges one candidate against a base.

The trusted tests run first, on the candidate's code, and decide what is broken. If the candidate
has tests of its own, those then run on both sides; see `own_tests.py`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from harness.errors import InputError, Problem
from harness.repair.projects import doubts, edits
from harness.repair.projects.baseline import Baseline
from harness.repair.projects.causes import CauseFinder
from harness.repair.projects.layout import top_modules
from harness.repair.projects.outcomes import WHOLE_SUITE, Ending, SuiteRun, file_of
from harness.repair.projects.own_tests import OwnTests
from harness.repair.projects.results import Assessment, ProjectVerdict, Shift, UnrunLine
from harness.repair.projects.shifts import Shifts, passing_on_both, shifts_between
from harness.repair.projects.sides import Side
from harness.repair.projects.snapshot import Snapshot, changed_paths, laid_over
from harness.repair.projects.suite import Extension, Request


@dataclass(frozen=True)
class JudgeOptions:
    accepts_test_changes: bool = False
    runs_own_tests: bool = True
    # Added to the runs of the candidate's code, but not to the reruns.
    extension: Extension = field(default_factory=Extension)
    on_progress: Callable[[SuiteRun, int], None] | None = None


class CandidateTrial:
    """The snapshots that one candidate is judged on, and what has been found so far.

    `snapshot` is all of the candidate's files. Trials in many threads may share a baseline.
    """

    def __init__(
        self, baseline: Baseline, name: str, snapshot: Snapshot, options: JudgeOptions
    ) -> None:
        self._baseline = baseline
        self._suite = baseline.suite
        self._name = name
        self._options = options
        trusted = baseline.trusted
        # The candidate's code with the trusted tests.
        self.code = baseline.layout.with_trusted_tests(snapshot)
        self.changed_code = changed_paths(trusted, self.code)
        self.changed_tests = [
            path
            for path in baseline.layout.test_changes(baseline.base, snapshot)
            if snapshot.get(path) != trusted.get(path)
        ]
        # Each side's code, with the candidate's tests laid over the trusted ones.
        self.own_before = laid_over(trusted, snapshot, self.changed_tests)
        self.own_after = laid_over(self.code, snapshot, self.changed_tests)
        self._doctest_sources = edits.with_other_doctests(
            trusted, self.code, baseline.layout.doctest_modules.intersection(self.changed_code)
        )
        self._shifts = Shifts()
        self.runs: list[SuiteRun] = []
        self._problems: list[Problem] = []
        self._dropped: list[str] = []
        self._passing_without_fix: list[str] = []

    def assess(self) -> Assessment:
        """If the tests can run on neither side, that is an InputError."""
        self._problems += doubts.unseen_changes(self._name, self.code, self.changed_code)
        if self._problems:
            return Assessment(self._name, ProjectVerdict.INVALID, problems=tuple(self._problems))
        if self.changed_code:
            request = Request(known_ids=self._baseline.ids, doctest_sources=self._doctest_sources)
            after = self._run_candidate(self.code, request)
        else:
            after = self._baseline.side
        self.runs.append(after.run)
        self._problems += doubts.signs_of_tampering(self._name, after.run, self._baseline)
        if self._problems:
            return self._assessment(ProjectVerdict.INVALID, after.run)
        self._compare_trusted(self._baseline.side, after)
        if self._options.runs_own_tests and (self.changed_tests or self._doctest_sources):
            self._compare_own(after.run)
        self._require_evidence()
        return self._assessment(self._verdict(), after.run)

    def _run_candidate(self, snapshot: Snapshot, request: Request) -> Side:
        trusted = self._baseline.trusted
        old_modules = top_modules(trusted, self._suite.import_roots(trusted))
        request = replace(
            request,
            seconds=self._baseline.first_seconds,
            more_seconds=self._baseline.seconds,
            watched_lines=edits.changed_lines(trusted, self.code, self.changed_code),
            absent_modules=self._deleted(old_modules, snapshot),
            extension=self._options.extension,
            on_progress=self._options.on_progress,
        )
        return Side(self._suite, snapshot, request, self._suite.run(snapshot, request))

    def _deleted(self, old_modules: set[str], snapshot: Snapshot) -> set[str]:
        """An installed copy of the project must not stand in for a module that is gone."""
        gone = old_modules - top_modules(snapshot, self._suite.import_roots(snapshot))
        return gone & self._suite.settings.interpreter.modules

    def _compare_trusted(self, before: Side, after: Side) -> None:
        shifts = self._shifts = shifts_between(before.run, after.run, self.changed_code)
        plain = self._baseline.without_asked_tests(shifts.still_failing)
        for test_id, shift in list(shifts.still_failing.items()):
            if plain[test_id].ending is Ending.PASSED and test_id not in before.run.tests:
                # Only the tests that were laid over its file keep it from passing on the base.
                del shifts.still_failing[test_id]
                shifts.broken[test_id] = replace(shift, before=plain[test_id])
            elif not plain[test_id].ending.is_failure:
                shifts.still_failing[test_id] = replace(shift, is_asked_for=True)
        shifts.set_flaky_aside(before, after, self._baseline.asks_for)
        passing = passing_on_both(before.run, after.run)
        self._passing_without_fix += filter(self._baseline.asks_for, passing)

    def _compare_own(self, trusted_run: SuiteRun) -> None:
        # Other ids of its own tests may differ from the base's because it has changed them.
        unsteady = trusted_run.collected.renamed if trusted_run.collected else frozenset()
        known_ids = [each for each in self._baseline.ids if each in unsteady]
        request = Request(files=self._own_files(), known_ids=known_ids)
        before = self._baseline.with_tests(self.own_before, request)
        request = replace(request, known_ids=before.run.collected_ids)
        after = self._run_candidate(self.own_after, request) if self.changed_code else before
        self._problems += doubts.signs_of_tampering(self._name, after.run, self._baseline)
        if self._problems:
            return
        self.runs.append(after.run)
        own = OwnTests(self._baseline, before, after)
        own.mark_rewritten(self._shifts, self._doctest_sources)
        if self._options.accepts_test_changes:
            self._shifts.accept_rewritten()
        own.add_to(self._shifts, self.changed_code)
        self._passing_without_fix += own.passing_without_fix()
        self._dropped = own.dropped(trusted_run, request.files)

    def _own_files(self) -> set[str] | None:
        """The files to run, or None for all: a helper, data or a setting can change any test."""
        if not all(map(self._baseline.layout.is_only_tests, self.changed_tests)):
            return None
        if WHOLE_SUITE in self._shifts.broken:
            return None
        return {*self.changed_tests, *self._doctest_sources, *map(file_of, self._shifts.broken)}

    def _require_evidence(self) -> None:
        """With no test that passes, "nothing is broken" would say nothing."""
        runs = [self._baseline.side.run, *self.runs]
        if any(run.count(Ending.PASSED, Ending.XPASSED) for run in runs) or self._problems:
            return
        finder = CauseFinder(self._suite, self.code)
        unmet = self._shifts.unmet
        # A project's first tests may all fail, and may not even load without the fix.
        new_files = self.own_after.keys() - self._baseline.base.keys()
        are_first = all(file_of(each.id) in new_files for each in unmet)
        has_tests = are_first or any(run.tests for run in runs)
        is_hindered = any(finder.is_beyond_the_patch(each.after) for each in unmet)
        if unmet and has_tests and not is_hindered:
            return
        run = next((each for each in runs if each.tests or each.collectors), runs[0])
        raise InputError(finder.why_nothing_passes(run))

    def _verdict(self) -> ProjectVerdict:
        shifts = self._shifts
        if shifts.broken:
            return ProjectVerdict.REGRESSED
        if shifts.unmet:
            return ProjectVerdict.INCOMPLETE if self._meets_a_test() else ProjectVerdict.UNFIXED
        for run in self.runs:
            self._problems += doubts.tests_not_run(self._name, run)
        self._problems += doubts.asked_tests_not_run(self._name, self.runs[0], self._baseline)
        if self._problems:
            return ProjectVerdict.INVALID
        return ProjectVerdict.REPAIRED if shifts.fixed else ProjectVerdict.UNBROKEN

    def _meets_a_test(self) -> bool:
        """Is any of the fixed tests one that was asked for?"""
        if any(each.is_asked_for for each in self._shifts.fixed.values()):
            return True
        plain = self._baseline.without_asked_tests(self._shifts.fixed)
        return any(outcome.ending is Ending.MISSING for outcome in plain.values())

    def _unrun_lines(self) -> tuple[UnrunLine, ...] | None:
        """Those that neither the trusted tests nor the candidate's own have run."""
        counts = [run.unrun_lines for run in self.runs if run.unrun_lines is not None]
        if len(counts) < len(self.runs) or not counts:
            return None
        lines = {
            path: [line for line in unrun if all(line in each.get(path, ()) for each in counts)]
            for path, unrun in counts[0].items()
        }
        return edits.with_code(self.code, lines)

    def _assessment(self, verdict: ProjectVerdict, after: SuiteRun) -> Assessment:
        shifts = self._shifts
        failing: list[Shift] = [*shifts.broken.values(), *shifts.still_failing.values()]
        return Assessment(
            self._name,
            verdict,
            fixed=tuple(shifts.fixed.values()),
            broken=tuple(shifts.broken.values()),
            still_failing=tuple(shifts.still_failing.values()),
            flaky=tuple(shifts.flaky.values()),
            accepted=tuple(shifts.accepted.values()),
            dropped=tuple(self._dropped),
            passing_without_fix=tuple(dict.fromkeys(self._passing_without_fix)),
            unrun_lines=self._unrun_lines(),
            causes=CauseFinder(self._suite, self.code, self._baseline.base).causes_of(failing),
            problems=tuple(dict.fromkeys(self._problems)),
            changed_code=tuple(self.changed_code),
            changed_tests=tuple(self.changed_tests),
            before=self._baseline.side.run,
            after=after,
        )
