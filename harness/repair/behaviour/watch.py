"""Joins the search to the runs of a suite: what to record in them, and what to do afterwards."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from harness.model.source import Source
from harness.repair.behaviour.changes import (
    ChangedFunction,
    changed_functions,
    edited_names,
    is_same_code,
    lines_added,
)
from harness.repair.behaviour.explorer import Quest, explore
from harness.repair.behaviour.recorded import reaching_tests, recorder_of, seeds_from
from harness.repair.behaviour.results import BehaviourFindings
from harness.repair.projects.baseline import Baseline
from harness.repair.projects.judge import CandidateTrial, JudgeOptions
from harness.repair.projects.outcomes import SuiteRun
from harness.repair.projects.results import Assessment, ProjectVerdict
from harness.repair.projects.snapshot import FileMode, Snapshot, changed_paths
from harness.repair.projects.suite import Request
from harness.repair.search.constants import Constants

_SECONDS_FOR_A_TEST = 30


def assess_with_search(
    baseline: Baseline, name: str, snapshot: Snapshot, options: JudgeOptions, tries: int, seed: int
) -> Assessment:
    """Judge a candidate by the tests, and then search for inputs on which it changes behaviour."""
    if not tries:
        return CandidateTrial(baseline, name, snapshot, options).assess()
    watch = CallWatch(baseline, baseline.trusted, baseline.layout.with_trusted_tests(snapshot))
    trial = CandidateTrial(baseline, name, snapshot, replace(options, extension=watch.extension))
    assessment = trial.assess()
    if assessment.verdict is ProjectVerdict.INVALID:
        return assessment
    shifted = [each.id for each in (*assessment.fixed, *assessment.broken, *assessment.accepted)]
    snapshots = trial.own_before, trial.own_after
    findings = watch.search(snapshots, trial.runs, shifted, tries, seed, is_known_right=False)
    return replace(assessment, behaviour=findings)


class CallWatch:
    """Watches the functions in which a candidate differs from a reference."""

    def __init__(self, baseline: Baseline, reference: Snapshot, candidate: Snapshot) -> None:
        self._suite = baseline.suite
        old = _code_of(reference)
        new = _code_of(candidate)
        self._is_test_file = baseline.layout.is_test_file
        self._code = old, new
        self._functions = self._changed(old, new)
        paths = changed_paths(reference, candidate)
        self._old = {path: old[path] for path in paths if path in old}
        self._new = {path: new[path] for path in paths if path in new}
        # The two differ at most in their layout and comments.
        self.is_same_code = all(
            path in old and path in new and is_same_code(old[path], new[path]) for path in paths
        )
        # For the runs of the candidate.
        self.extension = recorder_of(self._functions)

    def _changed(self, old: dict[str, bytes], new: dict[str, bytes]) -> list[ChangedFunction]:
        return [each for each in changed_functions(old, new) if not self._is_test_file(each.path)]

    def recorded_again(
        self, reference: Snapshot, run: SuiteRun, telling_tests: Collection[str]
    ) -> SuiteRun:
        """Record on the reference the tests that the candidate's `run` points to.

        A candidate could forge its own recording, and so have its source run beside a held repair.
        """
        old, new = self._code
        request = Request(
            ids=reaching_tests(run, telling_tests),
            seconds=_SECONDS_FOR_A_TEST,
            most_timeouts=1,
            extension=recorder_of(self._changed(new, old)),
        )
        return self._suite.run(reference, request)

    def search(
        self,
        snapshots: tuple[Snapshot, Snapshot],
        runs: Sequence[SuiteRun],
        telling_tests: Collection[str],
        tries: int,
        seed: int,
        is_known_right: bool,
    ) -> BehaviourFindings | None:
        """Return None if they are the same code.

        `snapshots` are the reference and the candidate, with the same tests. `telling_tests` are
        those that the change is known to be about.
        """
        if self.is_same_code:
            return None
        seeds = seeds_from(runs, set(telling_tests))
        if is_known_right:
            # Two right fixes may divide the work between their functions in other ways.
            seeds = [each for each in seeds if not each.is_internal]
        if not seeds:
            return BehaviourFindings(0, seed, unreached=edited_names(self._functions))
        quest = Quest(
            self._functions,
            seeds,
            set(telling_tests),
            self._constants(),
            is_known_right,
            tries,
            seed,
        )
        with (
            self._suite.copy(snapshots[0], Request()) as reference,
            self._suite.copy(snapshots[1], Request()) as candidate,
        ):
            return explore(quest, reference, candidate)

    def _constants(self) -> Constants:
        """Those on the lines that differ are the likeliest to tell the two apart."""
        old, new = self._old, self._new
        constants = Constants(*(Source("", b"", tuple(each.items())) for each in (old, new)))
        for path in sorted(old.keys() & new.keys()):
            constants.favour(new[path], lines_added(old[path], new[path]))
            constants.favour(old[path], lines_added(new[path], old[path]))
        return constants


def _code_of(snapshot: Snapshot) -> dict[str, bytes]:
    return {
        path: file.data
        for path, file in snapshot.items()
        if path.endswith(".py") and file.mode is not FileMode.LINK
    }
