"""The benchmarks whose tests are code. Each only tells the one converter where its parts are."""

import ast
import builtins
import re
from dataclasses import replace

from harness.importers.batch import Imported
from harness.importers.labels import implementation, try_role
from harness.importers.problems.contest_rules import without_name
from harness.importers.problems.converting import case_of_tests
from harness.importers.problems.importer import Importer
from harness.importers.problems.nodes import with_plain_answers
from harness.importers.problems.prompts import described, helpers_in, title_of
from harness.importers.problems.records import Record
from harness.model.case import Case, Limits, Role, Variant
from harness.python.syntax import Import, tree_of

_DEFINITION = re.compile(r"(?m)^(?:def|class) +(\w+)")


def _limits(seconds: float) -> Limits:
    """The original test ends at its first failure, so an endless loop costs one timeout there."""
    return Limits(cpu_seconds=seconds, max_deaths=1)


def humaneval(record: Record, importer: Importer) -> Imported:
    function = record.name("entry_point")
    solution = record.text("canonical_solution")
    settings = replace(described(record, function), limits=_limits(3))
    test = _with_call_of_check(record.text("test"), function)
    test = helpers_in(settings.prompt, function, test) + test
    program = settings.prompt + solution if solution else ""
    imported = case_of_tests(record, settings, test, program, importer)
    return _with_bug(record, imported, importer) if record.text("buggy_solution") else imported


def _with_bug(record: Record, imported: Imported, importer: Importer) -> Imported:
    case = imported.case
    buggy = implementation(Role.BUGGY, case.prompt + record.text("buggy_solution"))
    reason, is_slow = try_role(importer.runner.judge(case), buggy)
    if reason:
        return Imported(case, (*imported.notes, f"the bug is left out, as {reason}"))
    symptoms = record.text("failure_symptoms")
    kind = record.text("bug_type")
    case = replace(
        case,
        implementations=(buggy, *case.implementations),
        summary=f"Symptom of the bug: {symptoms}." if symptoms else "",
        root_cause=f"Kind of bug: {kind}." if kind else "",
    )
    notes = list(imported.notes)
    if is_slow:
        notes.append("the bug runs into the time limit, once in each run of this case")
    return Imported(case, tuple(notes))


def _with_call_of_check(test: str, entry_point: str) -> str:
    """Most tests only define `check`. Some also call it, and some assert at their top level."""
    is_defined = re.search(r"(?m)^def +check *\(", test)
    is_called = re.search(r"(?m)^check *\(", test)
    return f"{test}\ncheck({entry_point})\n" if is_defined and not is_called else test


def mbpp(record: Record, importer: Importer) -> Imported:
    """Some tasks have further tests. They are variant 2, so that the usual score is still known."""
    solution = record.text("code")
    usual = record.texts("test_list")
    settings = _settings(record, _tested_function("\n".join(usual), solution), seconds=10)
    start = [*record.texts("test_imports"), record.text("test_setup_code")]
    imported = case_of_tests(record, settings, _script([*start, *usual]), solution, importer)
    further = [*record.texts("challenge_test_list"), record.text("test")]
    if not any(further):
        return imported
    second = case_of_tests(record, settings, _script([*start, *further]), solution, importer)
    checks = tuple(replace(check, variant=2) for check in second.case.checks)
    variants = (*imported.case.variants, Variant(2, checks))
    case = replace(imported.case, variants=variants, scores={"base": [1], "plus": [1, 2]})
    return Imported(case, (*imported.notes, *second.notes))


def assertions(record: Record, lines: list[str], importer: Importer, prelude: str = "") -> Imported:
    """Test code that comes with no solution, such as a list of assertions."""
    test = _script(lines)
    settings = _settings(record, _tested_function(test, ""), seconds=10)
    if prelude:
        settings = replace(settings, prelude=without_name(prelude, settings.function))
    return case_of_tests(record, settings, test, "", importer)


def kodcode(key: str, record: Record, importer: Importer) -> Imported:
    test = record.text(key)
    solution = record.text("solution")
    settings = _settings(record, _tested_function(test, solution), seconds=5)
    return case_of_tests(record, settings, test, solution, importer)


def bigcodebench(record: Record, importer: Importer) -> Imported:
    function = record.name("entry_point")
    prompt = record.text("complete_prompt")
    solution = record.text("canonical_solution")
    start = record.text("code_prompt")
    test = record.text("test")
    settings = replace(
        described(replace(record, data={**record.data, "prompt": prompt}), function),
        # The official runner gives each sample the prompt's imports and constants in this way.
        # It also runs the test in the sample's module, and some references need its imports.
        prelude=_imports_in(test) + (f"{start}    pass\n" if start else ""),
        limits=Limits(cpu_seconds=240, memory_mb=4096, max_deaths=1),
    )
    program = f"{prompt}\n{solution}" if solution else ""
    return case_of_tests(record, settings, test, program, importer)


def _imports_in(code: str) -> str:
    tree = tree_of(code) or ast.Module([], [])
    imports = (each for each in tree.body if isinstance(each, Import))
    return "".join(f"{ast.unparse(each)}\n" for each in imports)


def _settings(record: Record, function: str, seconds: float) -> Case:
    """A case with no checks yet, for a record that says its task in words."""
    return Case(
        record.case_id,
        title_of(record.statement) or record.task_id,
        (),
        contract=record.statement,
        function=function,
        task_id=record.task_id,
        limits=_limits(seconds),
    )


def _script(parts: list[str]) -> str:
    return "\n".join(parts).replace("\r\n", "\n") + "\n"


def _tested_function(test: str, solution: str) -> str:
    """The record does not name it. It is the outermost call of something the solution defines."""
    tree = tree_of(test) or ast.Module([], [])
    called = dict.fromkeys(
        node.func.id
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
    )
    defined = _DEFINITION.findall(solution)
    own = _DEFINITION.findall(test)
    others = (name for name in called if not hasattr(builtins, name) and name not in own)
    return next((name for name in called if name in defined), next(others, Case.function))


def leetcode(record: Record, importer: Importer) -> Imported:
    entry_point = record.text("entry_point")
    if not (found := re.fullmatch(r"\w+\(\)\.(\w+)", entry_point)):
        raise record.refusal(f"`{entry_point}` is not like `Solution().f`")
    test, helpers = with_plain_answers(record.text("test"))
    settings = Case(
        record.case_id,
        record.task_id,
        (),
        contract=(record.text("problem_description") or record.text("query")).strip(),
        function=found[1],
        task_id=record.task_id,
        # Its prompt holds the imports and the node classes, which every submission may use.
        prelude=record.text("prompt"),
        setup=helpers,
        limits=_limits(3),
    )
    test = _with_call_of_check(test, entry_point)
    return case_of_tests(record, settings, test, record.text("completion"), importer)


def classeval(record: Record, importer: Importer) -> Imported:
    name = record.name("class_name")
    settings = Case(
        record.case_id,
        name,
        (),
        contract=record.text("skeleton").strip(),
        function=name,
        task_id=record.task_id,
        prelude="".join(f"{line}\n" for line in record.texts("import_statement")),
        limits=_limits(5),
    )
    # The tests stand in one file with the solution, and use its imports.
    test = settings.prelude + record.text("test")
    return case_of_tests(record, settings, test, record.text("solution_code"), importer)
