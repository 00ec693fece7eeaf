"""Makes a case of test files and their solution, with a variant for each file."""

import ast
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness.archive.install import validate_case_id
from harness.errors import InputError, Problem, counted
from harness.importers.tests.convert import Conversion, convert
from harness.importers.tests.files import imported_names, read_solution_of, read_test
from harness.importers.tests.tidying import tidied
from harness.judging.inputs import module_for
from harness.judging.runner import Runner
from harness.model.case import Case, Implementation, Limits, Role, Variant
from harness.model.source import Source
from harness.model.steps import text_or_bytes
from harness.python.syntax import Definition, tree_of
from harness.sandbox.python.calls import load_failure
from harness.support.files import as_typed
from harness.values.show import shorten

_MOST_REASONS = 3
_GENEROUS = Limits(cpu_seconds=30)
_CODE = re.compile(rb"\b(def|class|import|object)\b")


def case_from_tests(
    tests: Sequence[Path],
    solution: Path,
    runner: Runner,
    case_id: str = "",
    module: str = "",
    *,
    allow_exposed: bool = False,
    sealed_only: bool = False,
) -> tuple[Case, Conversion]:
    """The solution has passed the case. The conversion sums up those of all the files.

    A check that would be exposed needs one of the two flags, and a lost test `sealed_only`.
    """
    source, module, common, fixed = read_solution_of(tests, solution, module)
    case_id = case_id or module
    validate_case_id(case_id)
    repaired = Implementation(Role.REPAIRED.value, Role.REPAIRED, source)
    tree = tree_of(source.code)
    about = (ast.get_docstring(tree) or "").strip().partition("\n")[0] if tree else ""
    case = Case(
        case_id,
        shorten(about or module, 100),
        (),
        (repaired,),
        module=module,
        isolation="shared",
        common=tuple(sorted(common.items())),
        # A case's `files` are laid over a submission's.
        files={path: text_or_bytes(data) for path, data in fixed.items()},
    )
    if failure := load_failure(runner.sandbox, module_for(case, source), case.limits):
        cause = f"does not load: {failure.summary}"
        raise InputError(Problem(as_typed(solution), cause, "Fix it, or install what it imports."))
    code = {path: data for path, data in (*case.common, *source.files) if path.endswith(".py")}
    # A module of tables alone can be read as a part of the tests, even if the solution uses it.
    own = {module, *(p.removesuffix(".py") for p, data in code.items() if _CODE.search(data))}
    own |= {re.split("[./]", name)[0] for name in own}
    read = [read_test(each, own) for each in tests]
    for test in read:
        _refuse_tests_of_other_code(test, source, own)
    drops = sealed_only and not allow_exposed
    parts = [convert(each, source, case, runner, sealed_only=drops) for each in read]
    if any(each.ran_out_of_time for each in parts):
        case = replace(case, limits=_GENEROUS)
        parts = [convert(each, source, case, runner, sealed_only=drops) for each in read]
    if any(each.weighted for each in parts):
        # On Gradescope, a test without a weight is worth nothing.
        for part in parts:
            part.checks = [
                e if e.name in part.weighted else replace(e, points=0) for e in part.checks
            ]
    whole = Conversion()
    variants = list[Variant]()
    for test, part in zip(read, parts, strict=True):
        whole.add(part, f"{test.name}: " if len(read) > 1 else "")
        if part.checks:
            number = len(variants) + 1
            variants.append(Variant(number, tuple(replace(e, variant=number) for e in part.checks)))
    if not variants:
        cause = "; ".join(["no test can be imported", *whole.notes[:_MOST_REASONS]])
        cure = (
            "Check that the tests pass on this solution. "
            f"If they import it by another name than `{module}`, give that with `--module`."
        )
        raise InputError(Problem(as_typed(tests[0]), cause, cure))
    refuse_unfaithful(as_typed(tests[0]), whole, allow_exposed, sealed_only)
    called = Counter(each.call.function for each in whole.checks if each.call.function)
    function = called.most_common(1)[0][0] if called else case.function
    case = tidied(replace(case, variants=tuple(variants), function=function))
    runner.verified(case)
    return case, whole


def refuse_unfaithful(
    place: str, conversion: Conversion, allow_exposed: bool, sealed_only: bool
) -> None:
    """Unless the user has chosen so, a case keeps no forgeable check and loses no test."""
    exposed = {} if allow_exposed or sealed_only else conversion.exposed
    lost = {} if sealed_only else conversion.lost
    problems = [Problem(name, f"would be exposed: {reason}") for name, reason in exposed.items()]
    problems += [Problem(name, f"would be left out: {reason}") for name, reason in lost.items()]
    counts = []
    cures = []
    if exposed:
        counts.append(f"hostile code could forge a pass of {counted(len(exposed), 'check')}")
        cures.append("Add `--allow-exposed` to keep them, or `--sealed-only` to leave them out.")
    if lost:
        counts.append(f"{counted(len(lost), 'test')} cannot be kept")
        cures.append("Fix what cannot be kept, or add `--sealed-only` to leave it out.")
    if problems:
        cause = f"nothing was imported, as {' and '.join(counts)}"
        raise InputError(*problems, Problem(place, cause, " ".join(cures)))


def _refuse_tests_of_other_code(test: Source, solution: Source, own: set[str]) -> None:
    """A stub or an older version beside the tests would be tested in place of the solution."""
    imported = set(imported_names(test.data))
    used = imported.union(
        *(imported_names(data) for path, data in test.files if path.endswith(".py"))
    )
    if test.data == solution.data or used & {part for e in own for part in re.split("[./]", e)}:
        return
    for path, data in test.files:
        name = path.removesuffix(".py")
        if name in imported and _defined_in(data) & _defined_in(solution.data):
            cause = f"tests the file {path} beside it, and never imports the solution"
            cure = f"Add `--module {name}`, so that the solution takes that file's place."
            raise InputError(Problem(test.name, cause, cure))


def _defined_in(code: bytes) -> set[str]:
    tree = tree_of(code)
    if not tree:
        return set()
    return {each.name for each in tree.body if isinstance(each, Definition)}
