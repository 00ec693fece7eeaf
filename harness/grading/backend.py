"""Turns tasks into grade records, in order. A backend does that here or on a cluster."""

import ast
import platform
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from harness.errors import InputError, closest, returning_errors
from harness.grading.model import (
    Form,
    Grade,
    GradeRecord,
    Task,
    VerdictGrade,
    passed_scores,
    total,
)
from harness.grading.samples.completions import program_of
from harness.grading.samples.languages import note_on_language
from harness.judging.alone import with_checks_tried_alone
from harness.judging.judge import Judge
from harness.judging.parts import notes_on_parts
from harness.judging.runner import Runner
from harness.judging.submissions import observe_submission
from harness.languages.row import Language
from harness.languages.tools import tools_of
from harness.model.case import Case
from harness.model.record import observations_json
from harness.model.results import CaseRun, Conditions, Failure, FailureKind, Outcome, all_passed
from harness.model.source import Source
from harness.model.steps import bytes_of
from harness.python.syntax import parse
from harness.sandbox.software import software_digest
from harness.support.cache import CacheEntry
from harness.values.show import visible


def grade_all(
    runner: Runner, judges: Mapping[str, Judge], tasks: Iterable[Task]
) -> Iterator[GradeRecord]:
    """Grade each task in a fresh process. A result depends on nothing but the task and its case."""

    async def grade(task: Task) -> GradeRecord:
        judge = judges[task.case]
        case = judge.case
        source, extracted, left_out = program_of(case, task)
        observations = await observe_submission(judge, source, task.verdict_only)
        if task.verdict_only:
            record = _record_of(VerdictGrade.of(case, observations), judge, source)
        elif all_passed(observations):
            observed = observations_json(observations)
            record = GradeRecord(Outcome.PASSED.value, total([case.points]), observed)
        else:
            # Only a student's feedback has a use for this.
            if task.form is Form.FILE:
                observations = await with_checks_tried_alone(judge, source, observations)
            record = _record_of(Grade(case.id, observations), judge, source)
        notes = [
            record.problem,
            notes_on_parts(source, observations),
            _note_on_left_out(left_out, task, case) if left_out else "",
        ]
        if task.form is not Form.FILE and source.is_python and record.outcome == Outcome.ERROR:
            notes.append(note_on_language(source.text, case))
        scores = tuple(case.scores) if record.passed else passed_scores(case, observations)
        problem = "\n".join(filter(None, notes))
        language = "" if source.is_python else source.language
        return record._replace(
            problem=problem, extracted=extracted, passed_scores=scores, language=language
        )

    return runner.sandbox.run_all(map(grade, tasks))


def _record_of(grade: Grade, judge: Judge, source: Source) -> GradeRecord:
    outcome = grade.outcome
    problem = ""
    if outcome is Outcome.ERROR and all(check.hidden for check in judge.checks):
        if source.is_python:
            problem = _problem_in_text(source, judge.case.function)
        else:
            problem = _compile_error(grade.observations[0].error)
    return GradeRecord(outcome.value, grade.score, observations_json(grade.observations), problem)


def _compile_error(failure: Failure | None) -> str:
    """The compiler sees no check, so its words give no hidden input away."""
    if not failure or failure.kind is not FailureKind.COMPILE:
        return ""
    return visible(failure.details or failure.message, keep="\n\t")


def _note_on_left_out(paths: Sequence[str], task: Task, case: Case) -> str:
    """A student who only hands back the exercise's own data loses nothing, and is not told."""
    own = dict(task.files)
    missed = [
        path for path in paths if path not in case.files or bytes_of(case.files[path]) != own[path]
    ]
    if not missed:
        return ""
    return visible(f"Left out, as it would change the checks: {', '.join(missed)}")


def _problem_in_text(source: Source, function: str) -> str:
    """What the source's text shows to be wrong. A hidden check's messages could leak its input."""
    try:
        tree = parse(source.code)
    except SyntaxError as error:
        return f"SyntaxError at line {error.lineno or 1}: {error.msg}"
    except RecursionError:
        return ""
    names = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
    near = "" if function in names else closest(function, names)
    if not near:
        return ""
    return f"no function named `{function}` is defined, but `{near}` is"


class Backend(Protocol):
    """Whatever does `grade_all`: this machine's cores, or other machines."""

    conditions: Conditions
    runs: list[CaseRun]

    def software(self) -> str:
        """A hash of the harness's code and the installed packages, wherever tasks will run."""

    def tools(self, language: Language) -> str:
        """The same for a language's compiler and runtime. If one is missing, a HarnessFault."""

    def map(self, tasks: Iterable[Task]) -> Iterator[GradeRecord]:
        """A result for each task, in order, reading only a bounded way ahead.

        `tasks` must be advanced by the calling thread. A run may call this several times.
        """


class LocalBackend:
    """Grades on this machine, once it has verified every case.

    `runs` are the cases' own runs. They hold results only with `whole_runs`.
    """

    def __init__(self, runner: Runner, cases: Iterable[Case], *, whole_runs: bool) -> None:
        self._software = software_digest()

        @returning_errors
        def attempt(case: Case) -> tuple[Judge, CaseRun]:
            if whole_runs:
                return runner.verified(case)
            return _verified_once(runner, case, self._software), CaseRun(case, ())

        tried = list(runner.map(attempt, cases))
        if errors := [each for each in tried if isinstance(each, InputError)]:
            raise InputError(*(problem for error in errors for problem in error.problems))
        sound = [each for each in tried if not isinstance(each, InputError)]
        self.conditions = runner.conditions
        self.runs = [run for _, run in sound]
        self._judges = {judge.case.id: judge for judge, _ in sound}
        self._runner = runner

    def software(self) -> str:
        return self._software

    def tools(self, language: Language) -> str:
        return tools_of(language).fingerprint

    def map(self, tasks: Iterable[Task]) -> Iterator[GradeRecord]:
        return grade_all(self._runner, self._judges, tasks)


def verified(runner: Runner, case: Case) -> Judge:
    """As `Runner.verified`, but it stops at a role's first timeout, as no table is wanted."""
    judge, _ = runner.verified(with_max_deaths(case, 1))
    return judge.with_limits(case.limits)


def _verified_once(runner: Runner, case: Case, software: str) -> Judge:
    """A case that was sound here, with this software, need not run its own code again."""
    # A compiler is not among the software, and a case without code has nothing to spare.
    is_python = case.implementations and all(each.source.is_python for each in case.implementations)
    if not is_python:
        return verified(runner, case)
    machine = repr((platform.node(), runner.conditions.confinement))
    entry = CacheEntry("verified", machine, software, case.digest, repr(case.limits), case.function)
    if hook_facts := entry.load():
        return runner.judge(case, hook_facts)
    judge = verified(runner, case)
    entry.store(judge.hooks.facts)
    return judge


def with_max_deaths(case: Case, max_deaths: int | None) -> Case:
    return replace(case, limits=replace(case.limits, max_deaths=max_deaths)) if max_deaths else case
