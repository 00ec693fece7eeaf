"""Gives a candidate repair its verdict."""

import threading
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from harness.errors import InputError, Problem
from harness.judging.judge import Judge
from harness.judging.parts import notes_on_parts
from harness.judging.runner import Runner
from harness.judging.submissions import observe_submission
from harness.model.case import Case, Role
from harness.model.results import CaseRun, Observation, all_passed
from harness.model.source import Source
from harness.repair.candidates.reading import Candidate
from harness.repair.case_suite import SuiteJudge
from harness.repair.defaults import DEFAULT_TRIES
from harness.repair.projects.results import Assessment, ProjectVerdict
from harness.repair.projects.suite import SuiteOptions
from harness.repair.results import Findings, Judgement, Verdict
from harness.repair.search.finder import search
from harness.repair.search.probes import Probes
from harness.repair.search.reference import Reference
from harness.values.codec import json_of
from harness.values.compare import EXACTLY, equal

_TRIES_PER_TRY_FROM_CHECKS = 4


class Checker:
    """Verifies a case once, and then judges any number of candidates. Thread-safe."""

    def __init__(self, runner: Runner, case: Case, options: SuiteOptions | None = None) -> None:
        self.runner = runner
        self.case = case
        self._suite_options = options or SuiteOptions()
        self._suite_judge: SuiteJudge | None = None
        self._lock = threading.Lock()
        self._verified = None if case.is_suite_only else runner.verified(case)

    @property
    def judge(self) -> Judge:
        """For a case with no checks, this is an InputError."""
        return self._verified[0] if self._verified else self.runner.judge(self.case)

    @property
    def run(self) -> CaseRun:
        return self._verified[1] if self._verified else CaseRun(self.case, ())

    def progress(self) -> str:
        return self._suite_judge.progress if self._suite_judge else ""

    @cached_property
    def reference(self) -> Reference:
        return Reference(self.runner.sandbox, self.judge, self.run)

    @cached_property
    def _observations_of_buggy(self) -> list[Observation]:
        buggy = self.case.first(Role.BUGGY)
        return observations_of(self.run, buggy.name) if buggy else []

    def search(self, candidate: Source, tries: int, seed: int) -> Findings | None:
        """Search a candidate that passes every check. Return None without tries or a repair."""
        if not tries or not self.case.first(Role.REPAIRED):
            return None
        showing_bug = [each.check for each in self._observations_of_buggy if each.has_failed]
        probes = Probes(self.reference, candidate, tries, seed, showing_bug)
        return search(probes, candidate, probes)

    def check_candidate(
        self, candidate: Candidate, tries: int, seed: int, strict: bool
    ) -> Judgement:
        judgement = self.check(candidate.source, tries, seed, strict)
        return replace(judgement, label=candidate.name, passed_over=candidate.passed_over)

    def check(
        self, candidate: Source, tries: int = DEFAULT_TRIES, seed: int = 0, strict: bool = False
    ) -> Judgement:
        """`tries` bounds the inputs of the search for a counterexample; with 0 there is none."""
        refuse_negative(tries=tries, seed=seed)
        judgement = self._by_checks(candidate)
        if self.case.suite and judgement.verdict is not Verdict.INVALID:
            return self._by_suite(judgement, tries, seed, strict)
        if not judgement.repaired:
            return judgement
        findings = self.search(candidate, tries, seed)
        return replace(judgement, search=findings, verdict=verdict_after(findings, strict))

    def _by_suite(self, judgement: Judgement, tries: int, seed: int, strict: bool) -> Judgement:
        """Add what the project's tests say, and then what both searches find."""
        with self._lock:
            if self._suite_judge is None:
                self._suite_judge = SuiteJudge(self.case, self._suite_options, self.runner)
            suite_judge = self._suite_judge
        candidate = judgement.candidate
        # A snippet cannot be put to a contract, so a case that has one is searched by its checks.
        has_contract = bool(self.case.checks and (self.case.admits or self.case.hooks))
        trial = suite_judge.assess(candidate, is_recorded=bool(tries) and not has_contract)
        verdict = _verdict_with_suite(judgement, trial.assessment)
        judgement = replace(judgement, suite=trial.assessment, verdict=verdict)
        if not judgement.repaired:
            return judgement
        if trial.watch and trial.watch.is_same_code:
            return replace(judgement, is_the_repair=True)
        # The search from the checks gets a part of the tries, and all of them if it is alone.
        tries_for_checks = tries // _TRIES_PER_TRY_FROM_CHECKS if self.case.checks else 0
        behaviour = suite_judge.search(trial, tries - tries_for_checks, seed)
        judgement = replace(judgement, behaviour=behaviour)
        if behaviour and (behaviour.has_other_answer or (strict and behaviour.changes)):
            return replace(judgement, verdict=Verdict.INCONCLUSIVE)
        is_searched = behaviour is not None and behaviour.tried > 0
        findings = None
        if self.case.checks:
            findings = self.search(candidate, tries_for_checks if is_searched else tries, seed)
        has_lead = findings is not None and findings.lead is not None
        verdict = verdict_after(findings, strict and (has_lead or not is_searched))
        return replace(judgement, search=findings, verdict=verdict)

    def _by_checks(self, candidate: Source) -> Judgement:
        """The verdict that the checks alone give. With none, they have nothing against it."""
        if self.case.is_suite_only:
            return Judgement(self.case, candidate, self.runner.conditions, Verdict.REPAIRED, ())
        observations = self.runner.sandbox.run(observe_submission(self.judge, candidate))
        buggy = self.case.first(Role.BUGGY)
        pairs = list(zip(self._observations_of_buggy, observations, strict=True)) if buggy else []
        fixed = tuple(new.check for old, new in pairs if old.has_failed and new.passed)
        broken = tuple(new.check for old, new in pairs if old.passed and new.has_failed)
        still_failing = tuple(new.check for old, new in pairs if not old.passed and new.has_failed)
        if any(each.error and each.error.unusable for each in observations):
            verdict = Verdict.INVALID
        elif all_passed(observations):
            verdict = Verdict.REPAIRED
        elif not buggy:
            verdict = Verdict.FAILING
        elif broken:
            verdict = Verdict.REGRESSED
        elif fixed:
            verdict = Verdict.INCOMPLETE
        else:
            verdict = Verdict.UNFIXED
        resembles = tuple(
            each.name
            for each in self.case.implementations
            if each.role is Role.PARTIAL
            and all(map(behaves_alike, observations_of(self.run, each.name), observations))
        )
        return Judgement(
            self.case,
            candidate,
            self.runner.conditions,
            verdict,
            observations,
            fixed,
            still_failing,
            broken,
            resembles,
            cell_notes=notes_on_parts(candidate, observations),
        )


def _verdict_with_suite(judgement: Judgement, suite: Assessment) -> Verdict:
    if suite.verdict is ProjectVerdict.INVALID:
        return Verdict.INVALID
    if suite.broken or judgement.broken:
        return Verdict.REGRESSED
    fixes_something = bool(suite.fixed or judgement.fixed)
    if judgement.repaired and not suite.unmet and fixes_something:
        return Verdict.REPAIRED
    return Verdict.INCOMPLETE if fixes_something else Verdict.UNFIXED


def verdict_after(findings: Findings | None, strict: bool = False) -> Verdict:
    """The verdict of a candidate that passes every check. With None, no search was made."""
    if findings is None:
        return Verdict.INCONCLUSIVE if strict else Verdict.REPAIRED
    if findings.counterexample:
        return Verdict.OVERFIT
    if findings.is_undecided:
        return Verdict.INCONCLUSIVE
    if strict and (findings.lead or not findings.tried):
        return Verdict.INCONCLUSIVE
    return Verdict.REPAIRED


def refuse_negative(**settings: int) -> None:
    for name, value in settings.items():
        if type(value) is not int or value < 0:
            raise InputError(Problem(name, f"{value!r} is not a count", "Give 0 or more."))


def require_python_repair(case: Case, command: str) -> None:
    """Faults are put into code by its syntax, and we know only Python's."""
    repair = case.first(Role.REPAIRED)
    if repair and not repair.source.is_python:
        title = case.language_table.title(repair.source.language)
        cause = f"`{command}` is for Python alone, and {repair.source.name} is {title}"
        raise InputError(Problem(case.id, cause))


def observations_of(run: CaseRun, name: str) -> list[Observation]:
    """One implementation's observations, in the order of the case's checks."""
    results = (result for result in run.results if result.implementation.name == name)
    return [observation for result in results for observation in result.observations]


def grouped(judgements: Iterable[Judgement]) -> list[list[Judgement]]:
    """Groups of candidates that neither a check nor the search tells apart."""
    groups: list[list[Judgement]] = []
    for judgement in judgements:
        for group in groups:
            if _judged_alike(group[0], judgement):
                group.append(judgement)
                break
        else:
            groups.append([judgement])
    return groups


def _judged_alike(one: Judgement, other: Judgement) -> bool:
    first = _all_observations(one)
    second = _all_observations(other)
    if one.verdict is not other.verdict or len(first) != len(second):
        return False
    if _suite_results(one) != _suite_results(other):
        return False
    for ours, theirs in zip(first, second, strict=True):
        is_same_check = ours.check is theirs.check or ours.check == theirs.check
        if not is_same_check or not behaves_alike(ours, theirs):
            return False
    return True


def _suite_results(judgement: Judgement) -> object:
    if (suite := judgement.suite) is None:
        return None
    failing = [(each.id, each.after.message) for each in (*suite.broken, *suite.unmet)]
    changes = judgement.behaviour.changes if judgement.behaviour else ()
    return failing, suite.problems, changes


def _all_observations(judgement: Judgement) -> list[Observation]:
    found = judgement.counterexample or judgement.lead
    return [*judgement.observations, found] if found else list(judgement.observations)


def behaves_alike(one: Observation, other: Observation) -> bool:
    """Both pass, or both go wrong in the same way."""
    if one.outcome is not other.outcome:
        return False
    if one.passed:
        return True
    if (one.step, one.channel) != (other.step, other.channel):
        return False
    if one.error and other.error:
        return (one.error.kind, one.error.exception) == (other.error.kind, other.error.exception)
    is_written_alike = json_of(one.actual) == json_of(other.actual)
    return is_written_alike or equal(one.actual, other.actual, EXACTLY)
