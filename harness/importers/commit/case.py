"""Builds the case: its code, its checks and its prose."""

import ast
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from harness.archive.revision import Revision
from harness.errors import InputError, Problem, counted
from harness.importers.calls import recorded_calls
from harness.importers.calls_file import read_lines
from harness.importers.commit.code import RevisionCode, TargetFunction, divided
from harness.importers.commit.generated import add_generated
from harness.importers.commit.tests import changed_tests, doctests
from harness.importers.describing import distinct
from harness.importers.tests import Conversion, Reason, Why, convert, convert_doctests
from harness.importers.tests.tidying import tidied
from harness.judging.runner import Runner
from harness.model.case import Case, Implementation, Role, Suite, Variant
from harness.model.check import Check
from harness.model.results import Observation
from harness.model.source import Source
from harness.values.show import shorten

_MOST_DEATHS = 100
_TRAILER = re.compile(r"(?im)^[a-z-]+-by: .*\n?")
_SHOW_THE_BUG = (
    "Write calls that show the bug in a file, and add `--calls FILE`. If the fix takes several "
    "commits, add `--before REV`."
)
_CHOOSE = (
    "Code can forge a pass of an exposed check, and a test that is left out judges nothing. To go "
    "on, add `--allow-exposed` to keep exposed checks, or `--sealed-only` to leave them out too."
)

# Given a wrong and a right source, it finds checks on which they differ, and some where they agree.
Search = Callable[[Runner, Case, Source, Source], tuple[Sequence[Check], Sequence[Check]]]


# Given a case that has its code, it finds which of the project's tests show the bug.
SuiteMaker = Callable[[Case], Suite]


@dataclass(frozen=True)
class Fix:
    """What the user named. `packages` are the top-level modules that the fix changes."""

    repository: Path
    before: str
    after: str
    target: TargetFunction | None
    calls: Path | None = None
    allow_exposed: bool = False
    sealed_only: bool = False
    packages: tuple[str, ...] = ()


def case_from_commit(
    case_id: str, fix: Fix, runner: Runner, search: Search, make_suite: SuiteMaker | None = None
) -> Case:
    """The case is verified. Its `warnings` say where its parts came from."""
    return _Builder(case_id, fix, runner, search, make_suite).build()


class _Builder:
    def __init__(
        self, case_id: str, fix: Fix, runner: Runner, search: Search, make_suite: SuiteMaker | None
    ) -> None:
        assert fix.target
        self._fix = fix
        self._runner = runner
        self._search = search
        self._make_suite = make_suite
        self._target = fix.target
        self._notes: list[str] = []
        self._origins: list[str] = []
        self._shows_bug = False
        # Why the package does not load with the harness's own Python, as checks need it to.
        self._load_problems: tuple[Problem, ...] = ()
        self._old, self._new = self._read_code()
        self._case = self._without_checks(case_id)
        self._buggy, self._repaired = (each.source for each in self._case.implementations)
        # It joins the case last, since a case with a suite and no checks cannot be run.
        self._suite = make_suite(self._case) if make_suite else None

    @property
    def _suite_shows_bug(self) -> bool:
        return bool(self._suite and self._suite.showing_bug)

    @property
    def _is_sealed_only(self) -> bool:
        """With the suite, no test is lost if it does not become a check."""
        return self._fix.sealed_only or (self._suite is not None and not self._fix.allow_exposed)

    def _read_code(self) -> tuple[RevisionCode, RevisionCode]:
        """The package before and after the fix."""
        fix = self._fix
        target = self._target
        after = Revision(fix.repository, fix.after)
        before = Revision(fix.repository, fix.before)
        old = RevisionCode.read(before, target, fix.packages)
        new = RevisionCode.read(after, target, fix.packages)
        if target.name and ast.dump(old.definition(target)) == ast.dump(new.definition(target)):
            self._notes.append(f"`{target.name}` itself did not change, but other code did.")
        if old.files == new.files:
            cause = f"`{target.package}` is the same at {fix.before} and {fix.after}"
            raise InputError(Problem("--before", cause, "Name the revision before the fix."))
        try:
            for code in (old, new):
                notes = add_generated(code, target, self._runner)
                self._notes += [note for note in notes if note not in self._notes]
        except InputError as error:
            if not self._make_suite or fix.calls:
                raise
            self._load_problems = error.problems
            # Both sides need the stand-ins that one of them got.
            generated = {
                path: data
                for code in (old, new)
                for path, data in code.files.items()
                if code.is_generated(path)
            }
            old.files.update(generated)
            new.files.update(generated)
        return old, new

    def _without_checks(self, case_id: str) -> Case:
        target = self._target
        old = self._old
        common, buggy, repaired = divided(old.files, self._new.files, target.module)
        docstring = ast.get_docstring(self._new.definition(target)) if target.name else ""
        return Case(
            id=case_id,
            title=case_id,
            variants=(),
            implementations=(
                Implementation("buggy", Role.BUGGY, buggy),
                Implementation("repaired", Role.REPAIRED, repaired),
            ),
            contract=docstring or "",
            function=target.name if target.is_function else Case.function,
            module=target.module,
            common=tuple(common.items()),
            source_folder=(old.revision.prefix + old.root).rstrip("/") or ".",
        )

    def build(self) -> Case:
        if self._fix.calls:
            self._add_calls(self._fix.calls)
            case = self._described()
        elif self._load_problems:
            return self._with_suite_only(self._load_problems)
        else:
            self._add_tests_and_doctests()
            if not self._shows_bug and self._suite_shows_bug:
                kind = "a sealed check" if self._is_sealed_only else "a check"
                cause = f"none of the tests that show the bug can become {kind}"
                cure = "To give it checks, add `--calls FILE --force` with calls that show the bug."
                return self._with_suite_only([Problem("", cause)], cure)
            if not self._shows_bug:
                self._add_search()
            case = tidied(self._described())
        self._runner.verified(case)
        return replace(case, suite=self._suite, warnings=(*self._notes, *self._suite_notes()))

    def _with_suite_only(self, why_no_checks: Sequence[Problem], cure: str = "") -> Case:
        if not self._suite_shows_bug:
            cause = "no test of the project fails before the fix and passes after it, either"
            raise InputError(*why_no_checks, Problem(str(self._target), cause))
        self._case = replace(self._case, variants=())
        self._origins = []
        reason = why_no_checks[0].cause.rstrip(".")
        notes = (
            *self._suite_notes(),
            f"The case has no checks, so only `check` can judge by it: {reason}. {cure}".rstrip(),
        )
        return replace(self._described(), suite=self._suite, warnings=notes)

    def _suite_notes(self) -> list[str]:
        if not self._suite:
            return []
        note = "The project's whole suite is kept, and `check` runs it."
        if not (tests := self._suite.showing_bug):
            return [f"{note} None of its tests is known to show the bug."]
        more = f" and {len(tests) - 1:,} more" if len(tests) > 1 else ""
        return [f"{note} The fix makes {tests[0]}{more} pass."]

    def _add_calls(self, file: Path) -> None:
        lines = read_lines(file)
        checks, warnings = recorded_calls(self._case, self._repaired, lines, self._runner)
        self._notes += warnings
        self._add("recorded calls", self._observe(checks))
        if not self._shows_bug:
            cause = "both revisions give the same results on these calls"
            raise InputError(Problem(str(file), cause, "Add one that shows the bug."))

    def _add_tests_and_doctests(self) -> None:
        tests = self._converted(changed_tests(self._old.revision, self._new.revision, self._target))
        examples = convert_doctests(
            list(doctests(self._new, self._target)),
            self._repaired,
            self._case,
            self._runner,
            sealed_only=self._is_sealed_only,
        )
        # pytest does not run examples unless asked, so one that cannot run takes nothing away.
        is_weakened = bool(tests.lost or tests.exposed or examples.exposed)
        notes = [*tests.notes, *examples.notes]
        if is_weakened and not (self._fix.allow_exposed or self._is_sealed_only):
            cause = "not every test of this fix can be a sealed check"
            listed = [Problem("", note) for note in notes]
            raise InputError(*listed, Problem(str(self._target), cause, _CHOOSE))
        if self._suite and tests.lost:
            count = counted(len(tests.lost), "test")
            self._notes.append(f"{count} cannot be sealed, and will run only with the suite.")
        else:
            self._notes += notes
        self._add_tests("the commit's tests", tests.checks)
        self._add_tests("doctests", examples.checks)

    def _observe(self, checks: Sequence[Check]) -> Sequence[Observation]:
        """What `buggy` does. It may hang on several checks, and the others must still run."""
        if not checks:
            return ()
        case = replace(self._case, variants=(Variant(1, tuple(checks)),))
        limits = replace(case.limits, max_deaths=_MOST_DEATHS)
        return self._runner.judge(case).observe(self._buggy, limits)

    def _add_tests(self, origin: str, checks: Sequence[Check]) -> None:
        kept = []
        for each in self._observe(checks):
            if each.error and each.error.unusable:
                # It would make `buggy` count as not loading, and ask every repair for that name.
                self._notes.append(f"{each.check.name} is left out: it calls what the fix adds")
            else:
                kept.append(each)
        self._add(origin, kept)

    def _converted(self, tests: Iterable[Source]) -> Conversion:
        """The conversions of several files as one."""
        whole = Conversion()
        for test in tests:
            try:
                whole.add(self._convert(test), f"{test.name}: ")
            except InputError as error:
                whole.left_out |= {e.place: Reason(Why.UNREADABLE, e.cause) for e in error.problems}
        return whole

    def _convert(self, test: Source) -> Conversion:
        def attempt(source: Source) -> Conversion:
            return convert(
                source, self._repaired, self._case, self._runner, sealed_only=self._is_sealed_only
            )

        others = tuple((path, data) for path, data in test.files if path != "conftest.py")
        if others == test.files:
            return attempt(test)
        with suppress(InputError):
            return attempt(test)
        # A project's conftest.py often needs its docs or its tools, which these tests do not.
        return attempt(replace(test, files=others))

    def _add_search(self) -> None:
        # The search cannot make an object, so for a method it needs checks to start from.
        if self._case.checks or self._target.is_function:
            differ, agree = self._search(self._runner, self._case, self._buggy, self._repaired)
            if differ:
                self._add("a search", self._observe([*differ, *agree]))
        if not self._shows_bug:
            cause = "no test, doctest or searched input passes after the fix and fails before it"
            cause = "\n    ".join([cause, *self._notes])
            raise InputError(Problem(str(self._target), cause, _SHOW_THE_BUG))
        self._notes.append(
            "The search takes every answer of the later revision as right. Remove any check "
            "whose input the function is not meant for."
        )

    def _add(self, origin: str, seen: Sequence[Observation]) -> None:
        """Make a variant of the checks that `buggy` was seen on."""
        if not seen:
            return
        number = len(self._case.variants) + 1
        names = distinct(each.check.name for each in seen)
        checks = tuple(
            replace(each.check, variant=number, name=name)
            for each, name in zip(seen, names, strict=True)
        )
        self._case = replace(self._case, variants=(*self._case.variants, Variant(number, checks)))
        failed = sum(not each.passed for each in seen)
        if failed:
            self._shows_bug = True
        self._origins.append(f"Variant {number} comes from {origin}.")
        self._notes.append(
            f"Variant {number}: {counted(len(seen), 'check')} from {origin}; buggy fails {failed}."
        )

    def _described(self) -> Case:
        target = self._target
        before = self._old.revision
        after = self._new.revision
        place = f"`{target.name}` of `{target.module}`" if target.name else f"`{target.module}`"
        subject, _, body = _TRAILER.sub("", after.message).strip().partition("\n")
        return replace(
            self._case,
            title=shorten(subject.strip(), 200) or f"A fix of {target.name or target.module}",
            category=target.package,
            summary=f"A bug in {place}, and its real fix.",
            repair=body.strip() or subject.strip(),
            scope=f"The failure is `{target.package}` at commit {before.commit[:12]}, and the "
            f"repair at {after.commit[:12]}. {' '.join(self._origins)}".rstrip(),
            # A later revision holds the earlier fixes, so one project's cases share a split.
            evaluation_group=target.package,
            from_commit=True,
        )
