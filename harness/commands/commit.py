"""`harness new --repo`: finds what a fix changed, and gives its case the project's whole suite."""

import ast
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from harness.errors import InputError, Problem
from harness.importers.commit.case import Fix, case_from_commit
from harness.importers.commit.code import TargetFunction
from harness.judging.runner import Runner
from harness.model.case import Case, Suite
from harness.model.steps import MAX_DATA_FILE_BYTES
from harness.python.imports import module_name_of
from harness.python.syntax import definitions, tree_of
from harness.repair.behaviour.changes import changed_functions
from harness.repair.candidates.placing import is_beside_the_code
from harness.repair.case_suite import code_in_project, settings_for, zipped
from harness.repair.projects.causes import CauseFinder
from harness.repair.projects.layout import ProjectLayout
from harness.repair.projects.outcomes import Ending, SuiteRun
from harness.repair.projects.project import GitProject
from harness.repair.projects.shifts import shifts_between
from harness.repair.projects.snapshot import Snapshot, changed_paths, laid_over
from harness.repair.projects.suite import DEFAULT_SECONDS, ProjectSuite, Request, SuiteOptions
from harness.repair.telling import telling_checks
from harness.support.files import MEGABYTE, folders_above

_NO_SUITE = "To make a case without the project's tests, add `--no-suite`."
_MANY_TEST_FILES = 200
_USUAL_ROOTS = ("src", "lib")


class FixInProject:
    """Reads the repository, which is not changed. With `options` None, no suite is kept."""

    def __init__(self, fix: Fix, options: SuiteOptions | None, pytest_args: Sequence[str]) -> None:
        self._fix = fix
        self._options = options
        self._project = project = GitProject(fix.repository)
        self._new = project.files_of(project.base(fix.after).commit)
        self._old = project.files_of(project.base(fix.before).commit)
        self._pytest_args = tuple(map(project.argument_in_the_copy, pytest_args))
        self._test_paths = ProjectLayout(self._old, ()).test_changes(self._old, self._new)
        self._trusted = laid_over(self._old, self._new, self._test_paths)
        self._layout = ProjectLayout(self._trusted, ())
        self._prefix = f"{project.folder}/" if project.folder else ""
        self._test_modules = [
            path
            for path in sorted(self._trusted)
            if path.startswith(self._prefix) and self._layout.is_test_module(path)
        ]
        # What is under way, to show progress.
        self.state = ""
        self.interpreter = None
        if options and (self._test_modules or pytest_args):
            self.interpreter = project.interpreter(options.python)

    def case(self, case_id: str, runner: Runner) -> Case:
        paths = self._changed_code()
        target = self._fix.target or self._changed_function(paths)
        packages = {self._module_of(path).partition(".")[0] for path in paths}
        fix = replace(self._fix, target=target, packages=tuple(sorted(packages)))
        if not self.interpreter:
            return case_from_commit(case_id, fix, runner, telling_checks)
        make_suite = partial(self._suite_of, runner=runner)
        case = case_from_commit(case_id, fix, runner, telling_checks, make_suite)
        if len(self._test_modules) > _MANY_TEST_FILES and not self._pytest_args:
            advice = (
                f"The suite has {len(self._test_modules):,} test files. If that takes too long, "
                "name some folders under `suite` in case.yaml, as in `pytest_args: [tests/unit]`."
            )
            return replace(case, warnings=(*case.warnings, advice))
        return case

    def _changed_code(self) -> list[str]:
        """The changed files that are a module, or lie in a package."""
        found = []
        for path in changed_paths(self._trusted, self._new):
            is_in_package = any(f"{each}/__init__.py" in self._new for each in folders_above(path))
            is_code = is_in_package or (path.endswith(".py") and not is_beside_the_code(path))
            if is_code and path.startswith(self._prefix):
                found.append(path)
        return found

    def _changed_function(self, paths: list[str]) -> TargetFunction:
        """One that both revisions have. Of several, the public one with the most new lines."""
        old = {path: self._old[path].data for path in paths if path in self._old}
        new = {path: self._new[path].data for path in paths if path in self._new}
        functions = [each for each in changed_functions(old, new) if each.is_in_both]
        if functions:
            best = max(
                functions,
                key=lambda each: (each.is_edited, "._" not in f".{each.name}", len(each.new_lines)),
            )
            return TargetFunction(self._module_of(best.path), best.name.partition("@")[0])
        if not paths:
            cause = f"no module or package differs between {self._fix.before} and {self._fix.after}"
            cure = "Name the fix with `--after`, and the revision before it with `--before`."
            raise InputError(Problem("--after", cause, cure))
        kept = [path for path in paths if path in old and path in new and path.endswith(".py")]
        if kept:
            return TargetFunction(self._module_of(kept[0]), "")
        return TargetFunction(self._module_of(paths[0]).partition(".")[0], "")

    def _module_of(self, path: str) -> str:
        """The name under which a file is imported."""
        folders = list(folders_above(path))
        packages = [each for each in folders if f"{each}/__init__.py" in self._new]
        roots = [each for each in folders if posixpath.basename(each) in _USUAL_ROOTS]
        if packages:
            root = posixpath.dirname(min(packages, key=len))
        else:
            root = max(roots, key=len, default=self._project.folder)
        inner = path.removeprefix(f"{root}/") if root else path
        return module_name_of(inner)

    def _suite_of(self, case: Case, runner: Runner) -> Suite:
        assert self._options and self.interpreter
        buggy, repaired = (code_in_project(case, each.source) for each in case.implementations)
        others = {
            path: file
            for path, file in self._trusted.items()
            if path.startswith(self._prefix) and path not in buggy and path not in repaired
        }
        stored = Suite(zipped(others), (), self._pytest_args, self._project.folder)
        if isinstance(stored.zipped, bytes) and len(stored.zipped) > MAX_DATA_FILE_BYTES:
            cause = f"its files take more than {MAX_DATA_FILE_BYTES // MEGABYTE} MB in a zip file"
            raise InputError(Problem(str(self._fix.repository), cause, _NO_SUITE))
        case = replace(case, suite=stored)
        suite = ProjectSuite(
            runner.sandbox, settings_for(case, self.interpreter, self._options, runner)
        )
        snapshots = [laid_over(others, code, code) for code in (buggy, repaired)]
        self.state = "running the project's tests"
        showing_bug = self._tests_showing_bug(suite, snapshots, runner)
        self.state = "making checks"
        return replace(stored, showing_bug=showing_bug)

    def _tests_showing_bug(
        self, suite: ProjectSuite, snapshots: list[Snapshot], runner: Runner
    ) -> tuple[str, ...]:
        assert self._options
        seconds = self._options.seconds or DEFAULT_SECONDS
        has_passed = False
        after = SuiteRun()
        for request in self._requests():
            if has_passed and not self._test_paths:
                break
            run = partial(suite.run, request=replace(request, seconds=seconds))
            before, after = runner.map(run, snapshots)
            if fixed := shifts_between(before, after, ()).fixed:
                return tuple(fixed)
            has_passed = has_passed or bool(after.count(Ending.PASSED))
        if not has_passed:
            problem = CauseFinder(suite, snapshots[1]).why_nothing_passes(after)
            raise InputError(replace(problem, cure=f"{problem.cure} {_NO_SUITE}"))
        return ()

    def _requests(self) -> Iterator[Request]:
        """A large suite takes long, so more of it is run only while no test shows the bug."""
        modules = [path for path in self._test_paths if path in self._test_modules]
        has_other_changes = len(modules) < len(self._test_paths)
        if tests := [each for path in modules for each in self._changed_tests(path)]:
            yield Request(ids=tests)
        if modules:
            yield Request(files=modules)
        elif not has_other_changes:
            # No test is new, so this is only to see that the suite runs here.
            yield Request(files=self._test_modules[:3])
        if has_other_changes or not modules:
            yield Request()

    def _changed_tests(self, path: str) -> list[str]:
        old = _tests_in(self._old[path].data) if path in self._old else {}
        new = _tests_in(self._new[path].data)
        return [f"{path}::{name}" for name, text in new.items() if old.get(name) != text]


def _tests_in(code: bytes) -> dict[str, str]:
    """Each function by the name that pytest would give it, with a text that stands for its code."""
    tree = tree_of(code)
    return {
        name.replace(".", "::"): ast.dump(node)
        for name, node in (definitions(tree) if tree else ())
        if not isinstance(node, ast.ClassDef)
    }
