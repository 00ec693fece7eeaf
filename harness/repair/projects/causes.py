"""Says whether the environment, our confinement or the patch keeps tests from running."""

import os
import posixpath
from collections.abc import Iterable, Mapping

from harness.errors import Problem
from harness.repair.projects.layout import top_modules
from harness.repair.projects.outcomes import WHOLE_SUITE, Ending, Lack, SuiteRun, TestOutcome
from harness.repair.projects.results import Blame, Cause, Shift
from harness.repair.projects.snapshot import FileMode, Snapshot, leaving_links
from harness.repair.projects.suite import ProjectSuite
from harness.support.git import git

_UNCONFINED = "If you trust the code, pass `--unconfined`."
_NEED_NAMESPACES = ("/proc", "/tmp", "/dev/shm")
_DETAIL_LINES = 12


class CauseFinder:
    """Reads the clues of failures on one candidate's snapshot."""

    def __init__(
        self, suite: ProjectSuite, snapshot: Snapshot, base: Snapshot | None = None
    ) -> None:
        self._suite = suite
        self._base = base or {}
        self._snapshot = snapshot
        self._python = suite.settings.interpreter.executable

    def causes_of(self, shifts: Iterable[Shift]) -> Mapping[Cause, list[str]]:
        """The known causes of these failures, each with its tests."""
        found: dict[Cause, list[str]] = {}
        for shift in shifts:
            before, after = shift.before, shift.after
            is_new = before.clue != after.clue or before.ending is not after.ending
            if cause := self._cause_of(after, is_new):
                found.setdefault(cause, []).append(shift.id)
        return found

    def why_nothing_passes(self, run: SuiteRun) -> Problem:
        place = self._suite.settings.name
        failures = run.failures()
        if not (failures or run.tests or run.collectors):
            cure = "Name the tests after `--`, as in `harness regress -- tests/`."
            return Problem(place, "pytest collects no tests, so there is nothing to judge by", cure)
        if not failures:
            reason = next(iter((run.collectors | run.tests).values())).message
            cause = f"every test is skipped or expected to fail. The first says: {reason}"
            return Problem(
                place, cause, "Give the tests what they need; see `--env` and `--python`."
            )
        for outcome in failures.values():
            if known := self._cause_of(outcome, is_new=False):
                cause = f"the tests cannot run, and the {known.blame} is the cause. {known.text}"
                return Problem(place, cause, known.cure)
        name, outcome = next(iter(failures.items()))
        what = "pytest does not start" if name == WHOLE_SUITE else f"no test passes. In {name}"
        lines = [outcome.message, *outcome.details.splitlines()[-_DETAIL_LINES:]]
        cause = f"with the patch and without it, {what}: " + "\n    ".join(lines)
        cure = (
            f"See whether `{self._python} -m pytest` works in the project. If it does, the tests "
            "may need a variable (`--env`), a file elsewhere (`--read`), or one that git ignores."
        )
        return Problem(place, cause, cure)

    def is_beyond_the_patch(self, outcome: TestOutcome) -> bool:
        cause = self._cause_of(outcome, is_new=False)
        return cause is not None and cause.blame in (Blame.ENVIRONMENT, Blame.CONFINEMENT)

    def _cause_of(self, outcome: TestOutcome, is_new: bool) -> Cause | None:
        """`is_new` if the test does not fail like this on the base."""
        if outcome.ending is Ending.TIMEOUT and not is_new:
            text = f"{outcome.message}, also on the base."
            return Cause(Blame.CONFINEMENT, text, "If it is only slow, raise `--timeout`.")
        if not outcome.clue:
            return None
        lack, subject = outcome.clue
        if lack is Lack.MODULE:
            return self._missing_module(subject, is_new)
        if lack in (Lack.FILE, Lack.PERMISSION):
            return self._unreachable_file(lack, subject)
        if lack is Lack.NETWORK:
            if not self._suite.settings.is_confined:
                return None
            return Cause(Blame.CONFINEMENT, "Tests cannot reach other hosts.", _UNCONFINED)
        if lack is Lack.MEMORY:
            text = f"Tests may use {self._suite.settings.memory_mb:,} MB of memory."
            return Cause(Blame.CONFINEMENT, text, "If they need more, raise `--memory`.")
        if is_new:
            return None
        plugin = f"If a plugin provides it, install that plugin for {self._python}."
        if lack is Lack.FIXTURE:
            return Cause(Blame.ENVIRONMENT, f"pytest finds no fixture `{subject}`.", plugin)
        text = f"pytest refuses an argument or a setting: {outcome.message}"
        return Cause(Blame.ENVIRONMENT, text, f"Check what follows `--`. {plugin}")

    def _missing_module(self, module: str, is_new: bool) -> Cause | None:
        top = module.partition(".")[0]
        roots = self._suite.import_roots(self._snapshot)
        if top in top_modules(self._snapshot, roots):
            if is_new:
                return None
            for path in (posixpath.join(root, module.replace(".", "/")) for root in roots):
                if cause := self._ignored_file(f"{path}.py") or self._ignored_file(path):
                    return cause
            cure = (
                "If a build makes it, install the project with `pip install -e .`. "
                "If it is new, the patch has to add it."
            )
            return Cause(Blame.PROJECT, f"The project has no module `{module}`.", cure)
        if is_new and top in top_modules(self._base, self._suite.import_roots(self._base)):
            text = f"It lacks the base's module `{top}`."
            return Cause(Blame.PATCH, text, "Keep the module, or change the code that imports it.")
        if cause := self._missing_part(top):
            return cause
        install = f"Install its package with `{self._python} -m pip install`, or pass `--python`."
        if is_new:
            return Cause(Blame.PATCH, f"It imports `{module}`, which is not installed.", install)
        interpreter = self._suite.settings.interpreter
        is_linked = any(
            os.path.exists(each / top) or os.path.exists(each / f"{top}.py")
            for each in interpreter.linked
        )
        if top == module and (is_linked or top in interpreter.modules):
            text = f"`{top}` is installed from a folder that tests cannot read."
            return Cause(Blame.CONFINEMENT, text, "Name that folder with `--read`.")
        return Cause(Blame.ENVIRONMENT, f"{self._python} has no module `{module}`.", install)

    def _unreachable_file(self, lack: Lack, path: str) -> Cause | None:
        from_top = posixpath.join(self._suite.settings.folder, path)
        if path and (
            cause := self._missing_part(path)
            or self._ignored_file(path)
            or self._ignored_file(from_top)
        ):
            return cause
        if not self._suite.settings.is_confined:
            return None
        needs_namespaces = not path or path.startswith(_NEED_NAMESPACES)
        if lack is Lack.PERMISSION and needs_namespaces and not self._suite.launcher.can_isolate():
            text = (
                "This machine allows no user namespaces, so tests can have no sockets, "
                "/proc, /tmp or /dev/shm."
            )
            return Cause(Blame.CONFINEMENT, text, f"See `harness doctor`. {_UNCONFINED}")
        if os.path.isabs(path) and (lack is Lack.PERMISSION or os.path.exists(path)):
            text = f"Tests cannot use {path}, which lies outside the project."
            return Cause(Blame.CONFINEMENT, text, f"`--read PATH` lets them read it. {_UNCONFINED}")
        if lack is Lack.PERMISSION and not path:
            text = "The system refused a call, which the sandbox may not allow."
            return Cause(Blame.CONFINEMENT, text, _UNCONFINED)
        return None

    def _ignored_file(self, path: str) -> Cause | None:
        origin = self._suite.settings.origin
        if not origin or not path or os.path.isabs(path) or not os.path.exists(origin / path):
            return None
        ignored = git(origin, "ls-files", "--others", "--ignored", "--exclude-standard", "--", path)
        if ignored.stdout:
            text = f"git ignores {path}, so the copies lack it."
            return Cause(Blame.CONFINEMENT, text, "Name it with `--read` to have it copied.")
        return None

    def _missing_part(self, name: str) -> Cause | None:
        """Is this module or file in a submodule that is absent, or behind a link that leads out?"""
        parts = set(name.split("/"))
        for path, file in self._snapshot.items():
            if file.mode is FileMode.SUBMODULE and os.path.basename(path) in parts:
                text = f"The submodule {path} is not checked out."
                return Cause(
                    Blame.ENVIRONMENT, text, "Run `git submodule update --init --recursive`."
                )
        for path in leaving_links(self._snapshot):
            link = os.path.basename(path)
            if link in parts or link.removesuffix(".py") in parts:
                text = f"{path} is a link that leads out of the project."
                cure = (
                    "Put the file in the project, or link to its absolute path and pass `--read`."
                )
                return Cause(Blame.CONFINEMENT, text, cure)
        return None
