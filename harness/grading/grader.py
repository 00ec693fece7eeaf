"""Grading from a program, such as a training loop that needs a reward."""

import os
import threading
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

from harness.archive.store import Archive
from harness.errors import InputError, Problem
from harness.grading.backend import verified, with_max_deaths
from harness.grading.catalogue import Catalogue
from harness.grading.model import Form, Grade, Task, VerdictGrade
from harness.grading.samples.completions import program_of
from harness.grading.samples.reader import code_of, task_name
from harness.judging.judge import Judge
from harness.judging.runner import Runner
from harness.judging.submissions import observe_submission
from harness.model.check import Check
from harness.model.results import Failure, FailureKind, Observation
from harness.support.copies import deep_copy
from harness.support.files import MAX_SOURCE_BYTES, MEGABYTE, path_argument

_TOO_LARGE = Failure(
    FailureKind.LOAD,
    f"the code is larger than the limit of {MAX_SOURCE_BYTES // MEGABYTE} MB",
    while_loading=True,
)


class _PreparedCase:
    """A verified case. Its grades hold copies, so a caller cannot change what the judge expects."""

    def __init__(self, judge: Judge, verdict_only: bool) -> None:
        self._judge, self._verdict_only = judge, verdict_only
        self._checks = () if verdict_only else deep_copy(judge.checks)

    async def grade(self, task: Task) -> Grade:
        judge = self._judge
        if len(task.code) > MAX_SOURCE_BYTES:
            observations = judge.not_run(_TOO_LARGE)
        else:
            observations = await observe_submission(
                judge, program_of(judge.case, task).source, self._verdict_only
            )
        if self._verdict_only:
            return deep_copy(VerdictGrade.of(judge.case, observations))
        values = deep_copy([each.actual for each in observations])
        copies = map(_with_values, observations, self._checks, values)
        return Grade(judge.case.id, tuple(copies))


def _with_values(old: Observation, check: Check, actual: object) -> Observation:
    return replace(old, check=check, actual=actual)


class Grader:
    """Grades source strings, each in a fresh sandboxed process, on workers that stay warm.

    It may be called from several threads. A case is named by its id or its `task_id`, and is read
    and verified when first used. Whatever a source does is its grade; an unknown or broken case is
    an `InputError`, and a failure of the sandbox a `HarnessFault`.
    """

    def __init__(
        self,
        root: str | os.PathLike[str] | None = None,
        *,
        jobs: int | None = None,
        max_deaths: int | None = None,
        verdict_only: bool = False,
        unconfined: bool = False,
    ) -> None:
        if max_deaths is not None and max_deaths < 1:
            raise InputError(
                Problem("max_deaths", f"{max_deaths} is too few", "Ask for 1 or more.")
            )
        self._archive = Archive.find(None if root is None else path_argument("root", root))
        self._catalogue = Catalogue(self._archive)
        self._max_deaths, self._verdict_only = max_deaths, verdict_only
        self._cases: dict[str, _PreparedCase] = {}
        self._locks: dict[str, threading.Lock] = {}
        self._runner = Runner(jobs, unconfined=unconfined, private=self._archive.private)
        self._process = os.getpid()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the workers. Leaving a `with` block does this."""
        self._closed = True
        # A forked copy shares the workers with the process that started them.
        if os.getpid() == self._process:
            self._runner.close()

    def grade(self, case: str, source: str) -> Grade:
        """Grade a whole program, or a chat reply that holds one."""
        return self._grade_all([_solution(case, source)])[0]

    def grade_many(self, case: str, sources: Iterable[str]) -> list[Grade]:
        """Grade many sources of one case on all workers. The grades come in the same order."""
        if isinstance(sources, str | bytes):
            raise InputError(Problem("sources", "this is one source", "Use `grade`, or a list."))
        return self._grade_all(_solution(case, source) for source in sources)

    def grade_samples(self, samples: Iterable[Mapping[str, Any]]) -> list[Grade]:
        """Grade samples of any tasks: each has a `task_id`, and a `completion` or a `solution`."""
        return self._grade_all(
            Task(task_name(sample, f"samples[{index}]"), *code_of(sample, f"samples[{index}]"))
            for index, sample in enumerate(samples)
        )

    def _grade_all(self, tasks: Iterable[Task]) -> list[Grade]:
        self._require_open()
        # Cases are verified first, because nothing else may use the sandbox during `run_all`.
        work = [(self._cases.get(task.case) or self._prepare(task.case), task) for task in tasks]
        return list(self._runner.sandbox.run_all(case.grade(task) for case, task in work))

    def _prepare(self, name: str) -> _PreparedCase:
        case_id = name if name in self._catalogue.ids else self._catalogue.case_of(name)
        with self._locks.setdefault(case_id, threading.Lock()):
            if case_id not in self._cases:
                case = with_max_deaths(self._archive.load(case_id), self._max_deaths)
                self._cases[case_id] = _PreparedCase(
                    verified(self._runner, case)[0], self._verdict_only
                )
            return self._cases.setdefault(name, self._cases[case_id])

    def _require_open(self) -> None:
        if os.getpid() != self._process:
            cause = "this one was made in another process"
            raise InputError(Problem("Grader", cause, "Make one in each process, after the fork."))
        if self._closed:
            raise InputError(Problem("Grader", "this one is closed", "Use it inside its `with`."))


def _solution(case: object, source: object) -> Task:
    if not isinstance(case, str):
        cause = f"must be text, not {type(case).__name__}"
        raise InputError(Problem("case", cause, "Pass the case's id or its `task_id`."))
    if not isinstance(source, str | bytes):
        cause = f"must be text, not {type(source).__name__}"
        raise InputError(Problem("source", cause, 'Pass the code itself, or "" if there is none.'))
    return Task(case, source, Form.SOLUTION)
