"""Turns a file of tests, or some doctests, into checks, and accounts for each test."""

import ast
import doctest
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from harness.errors import InputError, Problem
from harness.importers.describing import NAME_LENGTH, distinct
from harness.importers.tests.carrying import expose_carried
from harness.importers.tests.dividing import data_files_of, job_for
from harness.importers.tests.listing import Listed, home_of, list_tests
from harness.importers.tests.scripts.model import Test
from harness.importers.tests.scripts.reasons import Reason, Why
from harness.importers.tests.scripts.syntax import FUNCTIONS, is_assertion
from harness.importers.tests.trial import Attempt, Trial, action_text
from harness.judging.runner import Runner
from harness.model.case import Case
from harness.model.check import Check
from harness.model.source import Files, Source
from harness.model.steps import Call, Code
from harness.python.names import binds, defined_in, in_one_scope, name_bound_by, reads
from harness.python.syntax import Import, TooComplexError, parse, tree_of
from harness.values.show import shorten

_TEXT_FILES = (".txt", ".rst", ".md")


@dataclass
class Conversion:
    """`exposed` and `left_out` give a reason for each name of a check or a test."""

    checks: list[Check] = field(default_factory=list)
    exposed: dict[str, Reason] = field(default_factory=dict)
    left_out: dict[str, Reason] = field(default_factory=dict)
    # The names of the checks whose points the tests state.
    weighted: set[str] = field(default_factory=set)

    def add(self, part: "Conversion", prefix: str) -> None:
        """Take in one file's checks and reasons. `prefix` goes before the name of each reason."""
        self.checks += part.checks
        self.exposed |= {prefix + name: reason for name, reason in part.exposed.items()}
        self.left_out |= {prefix + name: reason for name, reason in part.left_out.items()}

    @property
    def lost(self) -> dict[str, Reason]:
        """The tests that are left out, though a solution could fail them under pytest."""
        return {name: reason for name, reason in self.left_out.items() if reason.is_loss}

    @property
    def failed_by_solution(self) -> dict[str, Reason]:
        return {name: e for name, e in self.left_out.items() if e.why is Why.SOLUTION_FAILS}

    @property
    def ran_out_of_time(self) -> bool:
        return any(each.why is Why.TOO_SLOW for each in self.left_out.values())

    @property
    def notes(self) -> list[str]:
        return [
            *(f"{name} is exposed: {reason}" for name, reason in self.exposed.items()),
            *(f"{name} is left out: {reason}" for name, reason in self.left_out.items()),
        ]


@dataclass(frozen=True)
class Doctest:
    """Examples that become one check. They see the solution's names."""

    name: str
    text: str
    points: float | None = None
    hidden: bool = False
    # The names of doctest's options that hold for all of them, like "ELLIPSIS".
    flags: tuple[str, ...] = ()
    checkpoint: str = ""
    # Otter judges by the text alone: `np.int64(3)` can be set to show as `3`, and a function may
    # print no last line end. Checks that allow for this are harder to read.
    is_otters: bool = False
    # Code of the staff's that the examples call.
    before: str = ""


def convert(
    test: Source,
    solution: Source | None,
    settings: Case,
    runner: Runner,
    *,
    shares_names: bool = False,
    sealed_only: bool = False,
) -> Conversion:
    """`test.files` are the helper modules, data files and pytest's settings that go with the test.

    A file that cannot be read as tests is an InputError.
    """
    is_python = not test.name.endswith(_TEXT_FILES)
    tree = _parsed(test) if is_python else ast.Module([], [])
    home = home_of(test, solution, settings)
    listed = []
    # A benchmark's bare assertions are converted by the thousand, and pytest would find nothing.
    if not shares_names or _defines_tests(tree):
        listed = list_tests(test, solution, settings, runner, shares_names)
    for each in listed:
        if each.test.examples:
            each.test.before = _names_for_examples(tree, home, settings.module)
            each.test.is_in_solution = home == settings.module
    asserts = any(map(is_assertion, in_one_scope(*tree.body)))
    if is_python and not home and (asserts or not listed):
        listed.insert(0, Listed("", Test()))
    code = test if is_python and not home else replace(test, code="")
    job = job_for(code, listed, solution, settings, shares_names)
    trial = Trial(job, data_files_of(test), solution, settings, runner)
    attempts = trial.best_forms(listed)
    expose_carried(attempts, trial, keeps_exposed=not sealed_only)
    conversion = _accounted(attempts, PurePath(test.name), sealed_only)
    if not home:
        _require_imported_names(conversion.checks, tree, settings.module)
    return conversion


def convert_doctests(
    doctests: Sequence[Doctest],
    solution: Source | None,
    settings: Case,
    runner: Runner,
    *,
    helpers: Files = (),
    sealed_only: bool = False,
) -> Conversion:
    """`helpers` are the staff's modules that the examples may import, and their data files."""
    listed = list(map(_listed_doctest, doctests))
    file = Source("doctests", "", helpers)
    tree = tree_of(solution.code if solution else "") or ast.Module([], [])
    for given, each in zip(doctests, listed, strict=True):
        ran = tree.body
        if solution and (last_cell := solution.checkpoints.get(each.checkpoint)):
            ran = [node for node in ran if solution.part_at(node.lineno) <= last_cell]
        each.test.before = f"{_names_of_solution(each.test, ran, settings.module)}\n{given.before}"
    job = job_for(file, listed, solution, settings, shares_names=False)
    attempts = Trial(job, data_files_of(file), solution, settings, runner).best_forms(listed)
    return _accounted(attempts, PurePath(file.name), sealed_only)


def _listed_doctest(given: Doctest) -> Listed:
    try:
        examples = doctest.DocTestParser().get_examples(given.text, given.name)
    except ValueError as error:
        raise InputError(Problem(given.name, f"is not a doctest: {error}", "Fix it.")) from None
    names = {flag: name for name, flag in doctest.OPTIONFLAGS_BY_NAME.items()}
    test = Test(may_split=False, is_in_solution=True, is_otters=given.is_otters)
    for each in examples:
        flags = dict.fromkeys(given.flags, True)
        flags |= {names[flag]: is_on for flag, is_on in each.options.items()}
        if not flags.get("SKIP"):
            chosen = sorted(name for name, is_on in flags.items() if is_on)
            test.examples.append((each.source, each.want, each.exc_msg or "", chosen))
    left_out = None if test.examples else Reason(Why.SKIPPED)
    return Listed(given.name, test, left_out, given.points, given.hidden, given.checkpoint)


def _parsed(test: Source) -> ast.Module:
    try:
        return parse(test.code)
    except SyntaxError as error:
        place = f"{test.name}:{error.lineno}" if error.lineno else test.name
        raise InputError(Problem(place, f"is not valid Python: {error.msg}", "Fix it.")) from None
    except TooComplexError as error:
        raise InputError(Problem(test.name, f"is not valid Python: {error}", "Fix it.")) from None


def _defines_tests(tree: ast.Module) -> bool:
    """A function that the script calls by itself does not count."""
    called = reads(*(each for each in tree.body if isinstance(each, ast.Expr)))
    for node in ast.walk(tree):
        if isinstance(node, FUNCTIONS) and node.name not in called:
            if node.name.startswith(("test", "runTest")):
                return True
        elif isinstance(node, ast.ClassDef) and any("TestCase" in ast.dump(e) for e in node.bases):
            return True
    return False


def _names_for_examples(tree: ast.Module, home: str, module: str) -> str:
    """Examples see the names of their file, and another implementation may not have them all."""
    if not home:
        return ast.unparse(tree)
    imports = (each for each in tree.body if isinstance(each, Import))
    lines = [ast.unparse(each) for each in imports if not getattr(each, "level", 0)]
    if home != module:
        lines += [f"from {home} import {name}" for name in sorted(defined_in(tree))]
    return "\n".join(lines)


def _names_of_solution(test: Test, statements: list[ast.stmt], module: str) -> str:
    """The solution's libraries, and then its own variables, which may have the same names.

    Examples that read none of its variables can only be about its imports, so they get none.
    """
    examples = list(filter(None, (tree_of(source) for source, *_ in test.examples)))
    nodes = in_one_scope(*statements)
    variables = {name_bound_by(node) for node in nodes if not isinstance(node, ast.alias)}
    used = variables & reads(*examples) - binds(*examples)
    if not used:
        return ""
    libraries = _names_for_examples(ast.Module(statements, []), module, module)
    return f"{libraries}\nfrom {module} import {', '.join(sorted(used))}"


def _require_imported_names(checks: list[Check], tree: ast.Module, module: str) -> None:
    """Under pytest a missing name fails the file. If no check would miss it, the first now does."""
    imports = (e for e in tree.body if isinstance(e, ast.ImportFrom) and e.module == module)
    names = {each.name for node in imports for each in node.names} - {"*"}
    for step in (step for check in checks for step in check.steps if names and not step.raises):
        if isinstance(step.action, Call):
            names.discard(step.action.function)
        elif isinstance(step.action, Code):
            names -= set(re.findall(r"\w+", step.action.source))
    if names and checks:
        lines = [f"from {module} import {', '.join(sorted(names))}", checks[0].setup]
        checks[0] = replace(checks[0], setup="\n".join(filter(None, lines)))


def _accounted(attempts: list[Attempt], file: PurePath, sealed_only: bool) -> Conversion:
    """Each test ends as one check or more, or is left out."""
    own_names = map(_names_of_checks, _names(attempts, file), attempts)
    names = iter(distinct(name or file.name for each in own_names for name in each))
    conversion = Conversion()
    for attempt in attempts:
        listed = attempt.listed
        if attempt.left_out:
            conversion.left_out[next(names)] = attempt.left_out
        for check, reason in attempt.checks:
            name = next(names)
            if reason and sealed_only:
                conversion.left_out[name] = Reason(Why.WOULD_BE_EXPOSED, str(reason))
                continue
            check = replace(check, name=name, place=name, hidden=listed.is_hidden)
            if listed.points is not None:
                check = replace(check, points=listed.points)
                conversion.weighted.add(name)
            if reason:
                conversion.exposed[name] = reason
            conversion.checks.append(check)
    return conversion


def _names_of_checks(name: str, attempt: Attempt) -> list[str]:
    """A script has no name, so its checks are named for what they do."""
    if attempt.checks and not name:
        return [_last_action(check) for check, _ in attempt.checks]
    if len(attempt.checks) > 1:
        return [f"{name} (row {number})" for number, _ in enumerate(attempt.checks, 1)]
    return [name]


def _names(attempts: list[Attempt], file: PurePath) -> list[str]:
    """A test's class is a part of its name only where two classes have a test of one name."""
    paths = {tuple(each.listed.test.path) for each in attempts}
    repeats = Counter(path[-1] for path in paths if path)
    names = []
    for listed in (each.listed for each in attempts):
        name = listed.name
        path = listed.test.path
        if listed.test.examples and path:
            # pytest names a doctest with its module, or with its file.
            name = name.rpartition(f"{file.stem}.")[2] if name != file.name else file.stem
        elif path and repeats[path[-1]] == 1 and path[-1].startswith("test"):
            name = path[-1]
        label = listed.test.label[1:-1]
        names.append(f"{name}[{shorten(label, NAME_LENGTH)}]" if listed.test.label else name)
    return names


def _last_action(check: Check) -> str:
    last = next((each for each in reversed(check.steps) if each.expectations or each.raises), None)
    return action_text((last or check.steps[-1]).action)
