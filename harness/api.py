"""The Python API for an archive: load its cases, run them, and judge repairs."""

import os
import threading
from typing import Self

from click import unstyle

from harness.archive.store import Archive
from harness.errors import InputError, Problem
from harness.judging.runner import Runner
from harness.model.case import Case
from harness.model.results import Run
from harness.model.source import Source
from harness.repair.audit.auditor import audit
from harness.repair.candidates.reading import Candidate, from_code, from_path, from_revision
from harness.repair.check import Checker
from harness.repair.defaults import DEFAULT_TRIES
from harness.repair.projects.suite import SuiteOptions
from harness.repair.results import Audit, Judgement
from harness.reports.audit import audit_report
from harness.reports.verdict import judgement_report
from harness.support.copies import deep_copy
from harness.support.files import as_typed, path_argument


class Harness:
    """An archive, and a sandbox that starts when it is first needed. Close it, or use `with`.

    `root` is by default the nearest folder upward that holds `fixtures/`. Safe to call from many
    threads. A wrong file or name raises `InputError`; a failure of the harness, `HarnessFault`.
    """

    def __init__(
        self,
        root: str | os.PathLike[str] | None = None,
        *,
        jobs: int | None = None,
        unconfined: bool = False,
        python: str | os.PathLike[str] | None = None,
    ) -> None:
        self._archive = Archive.find(None if root is None else path_argument("root", root))
        self._jobs = jobs
        self._unconfined = unconfined
        self._python = None if python is None else os.fspath(path_argument("python", python))
        self._lock = threading.RLock()
        self._runner: Runner | None = None
        self._checkers: dict[str, Checker] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the sandbox's processes."""
        with self._lock:
            if self._runner:
                self._runner.close()
            self._runner = None
            self._checkers = {}

    @property
    def case_ids(self) -> list[str]:
        return list(self._archive.ids)

    def load(self, case: str) -> Case:
        """Read and validate a case. Nothing is run."""
        return self._archive.case(_name(case))

    def run(self, *cases: str | Case) -> Run:
        """Run every implementation of the cases named, or of all, as `harness run` does."""
        chosen = [deep_copy(case) if isinstance(case, Case) else self.load(case) for case in cases]
        runner = self._started()
        runs = runner.run(chosen or self._archive.cases(self._archive.select()))
        return Run(runner.conditions, tuple(runs))

    def check(
        self,
        case: str,
        file: str | os.PathLike[str],
        *,
        tries: int = DEFAULT_TRIES,
        seed: int = 0,
        strict: bool = False,
        repo: str | os.PathLike[str] | None = None,
    ) -> Judgement:
        """Judge a file, a folder or a patch as `harness check` does. With `repo`, a revision."""
        path = path_argument("file", file)
        checker = self._checker(case)
        if repo is None:
            candidate = from_path(path, as_typed(path), checker.case)
        else:
            candidate = from_revision(path_argument("repo", repo), os.fspath(file), checker.case)
        return _judged(checker, candidate, tries, seed, strict)

    def check_source(
        self,
        case: str,
        source: str | bytes,
        *,
        tries: int = DEFAULT_TRIES,
        seed: int = 0,
        strict: bool = False,
    ) -> Judgement:
        """As `check`, for code or a patch that is not in a file."""
        if not isinstance(source, str | bytes):
            cause = f"must be text, not {type(source).__name__}"
            raise InputError(Problem("source", cause, "Pass the code itself, or use `check`."))
        checker = self._checker(case)
        candidate = from_code(Source("<source>", source), checker.case)
        return _judged(checker, candidate, tries, seed, strict)

    def audit(self, case: str, *, tries: int = DEFAULT_TRIES, seed: int = 0) -> Audit:
        """Find the holes in a case's checks, as `harness audit` does. Nothing is written."""
        loaded = self.load(case)
        return audit(self._started(), loaded, tries, seed)

    def _started(self) -> Runner:
        with self._lock:
            if self._runner is None:
                private = self._archive.private
                self._runner = Runner(self._jobs, unconfined=self._unconfined, private=private)
            return self._runner

    def _checker(self, case: str) -> Checker:
        """A case is verified once, however many candidates follow, and again when it changes."""
        loaded = self.load(case)
        with self._lock:
            known = self._checkers.get(case)
            if known is None or known.case.digest != loaded.digest:
                options = SuiteOptions(python=self._python)
                self._checkers[case] = Checker(self._started(), loaded, options)
            return self._checkers[case]


def _judged(
    checker: Checker, candidate: Candidate, tries: int, seed: int, strict: bool
) -> Judgement:
    # The checker is kept, so the caller must not be given the values that it compares with.
    return deep_copy(checker.check_candidate(candidate, tries, seed, strict))


def _name(case: object) -> str:
    if not isinstance(case, str):
        cause = f"must be text, not {type(case).__name__}"
        raise InputError(Problem("case", cause, "Pass one case's id."))
    return case


def explain(result: Judgement | Audit, width: int = 100) -> str:
    """What the command prints for a result, without colour. Hidden checks are only counted."""
    if isinstance(result, Audit):
        return unstyle(audit_report(result, width))
    if not isinstance(result, Judgement):
        cause = f"must be a Judgement or an Audit, not {type(result).__name__}"
        raise InputError(Problem("result", cause, "Pass what `check` or `audit` returned."))
    return unstyle(judgement_report(result, width))
