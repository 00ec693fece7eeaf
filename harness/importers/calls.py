"""Makes a case from a reference solution and a list of calls, by running the one on the other."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.archive.code import read_source
from harness.archive.store import MAX_FIXTURE_BYTES
from harness.errors import InputError, Problem
from harness.importers.describing import NAME_LENGTH, distinct, title_and_contract
from harness.importers.objects import object_in
from harness.judging.runner import Runner
from harness.model.case import Case, Implementation, Limits, Role, Variant
from harness.model.check import Check
from harness.model.results import FailureKind
from harness.model.source import Source
from harness.model.steps import Call
from harness.sandbox.module import Module, load_script
from harness.sandbox.reply import StepResult
from harness.support.files import as_typed, decode_text, read_file
from harness.support.syntax import parse
from harness.values.compare import Compare, equal
from harness.values.show import shorten, show

_LIMITS = Limits()
_FORMAT_CURE = "Write one call on each line, like `mean([1, 2])`, and no expected value."
# A random choice between two results goes unnoticed in this many reruns once in 65,536 times.
_RERUNS_WITH_RANDOM = 16


@dataclass(frozen=True)
class _Line:
    """A call, or an import if it has no `function`."""

    place: str
    code: str
    function: str = ""
    comment: str = ""


def case_from_calls(case_id: str, solution_file: Path, calls_file: Path, runner: Runner) -> Case:
    """Run the calls. An InputError names each line whose result cannot be an expected value."""
    lines = _read_lines(calls_file)
    solution = Source("repaired.py", read_source(solution_file).code)
    if failure := runner.sandbox.load_failure(Module(solution), _LIMITS):
        place = as_typed(solution_file) + (f":{failure.line}" if failure.line else "")
        raise InputError(Problem(place, f"does not load: {failure.summary}", "Fix the solution."))
    calls = _evaluated(lines, solution, runner)
    lines = [line for line in lines if line.function]
    results = runner.sandbox.call(Module(solution), calls, _LIMITS)
    _raise_problems(map(_result_problem, lines, results))
    _raise_problems(_changing_results(lines, calls, results, solution, runner))
    names = distinct(line.comment or shorten(line.code, NAME_LENGTH) for line in lines)
    checks = tuple(
        Check(1, name, call, result.value, _exception_name(result))
        for name, call, result in zip(names, calls, results, strict=True)
    )
    [(function, _)] = Counter(call.function for call in calls).most_common(1)
    title, contract = title_and_contract(solution.text, function)
    repaired = Implementation("repaired", Role.REPAIRED, solution)
    case = Case(
        case_id, title, (Variant(1, checks),), (repaired,), contract=contract, function=function
    )
    runner.verified(case)
    return case


def _raise_problems(problems: Iterable[Problem | None]) -> None:
    if found := list(filter(None, problems)):
        raise InputError(*found)


def _read_lines(path: Path) -> list[_Line]:
    text = decode_text(read_file(path, MAX_FIXTURE_BYTES), as_typed(path))
    rows = enumerate(map(str.strip, re.split(r"\r\n?|\n", text)), 1)
    parsed = [
        _parsed(f"{as_typed(path)}:{number}", row.removeprefix(">>>").lstrip())
        for number, row in rows
        if row and not row.startswith("#")
    ]
    _raise_problems(each for each in parsed if isinstance(each, Problem))
    lines = [each for each in parsed if isinstance(each, _Line)]
    if not any(line.function for line in lines):
        raise InputError(Problem(as_typed(path), "holds no call", _FORMAT_CURE))
    return lines


def _parsed(place: str, text: str) -> _Line | Problem:
    try:
        statements = parse(text).body
    except SyntaxError as error:
        return Problem(place, f"this is not valid Python: {error.msg}", _FORMAT_CURE)
    except RecursionError:
        return Problem(place, "this nests too deeply", _FORMAT_CURE)
    match statements:
        case [ast.Import() | ast.ImportFrom()]:
            return _Line(place, text)
        case [ast.Expr(ast.Call(ast.Name(function)) as call)] if function != "print":
            # Columns count bytes.
            data = text.encode()
            code, rest = data[call.col_offset : call.end_col_offset], data[call.end_col_offset :]
            return _Line(place, code.decode(), function, rest.partition(b"#")[2].decode().strip())
    return Problem(place, "this is not one call of a function of the solution", _FORMAT_CURE)


def _evaluated(lines: Sequence[_Line], solution: Source, runner: Runner) -> list[Call]:
    module = Module(
        load_script("importers", "call_arguments"),
        before=(load_script("importers", "plain_values"),),
    )
    requests = [Call("arguments" if line.function else "execute", (line.code,)) for line in lines]
    # The sandbox seeds `random` only if it is loaded already.
    setup = [Call("execute", (code,)) for code in ("__import__('random').seed(0)", solution.code)]
    results = runner.sandbox.call(module, [*setup, *requests], Limits(max_deaths=1))
    calls: list[Call] = []
    problems: list[Problem] = []
    for line, result in zip(lines, results[len(setup) :], strict=True):
        if result.failure:
            if result.failure.kind is not FailureKind.SKIPPED or not problems:
                part = "an argument" if line.function else "the import"
                cure = "An argument may use the solution's names, and those of `import` lines."
                problems.append(
                    Problem(line.place, f"{part} fails: {result.failure.summary}", cure)
                )
        elif line.function:
            args, kwargs, kind = result.value
            calls.append(Call(line.function, args, kwargs))
            if kind:
                cause = f"an argument holds a `{kind}`, which is not a plain value"
                cure = "Pass numbers, text, lists, tuples, sets or dicts, as in `list(range(9))`."
                problems.append(Problem(line.place, cause, cure))
    _raise_problems(problems)
    return calls


def _result_problem(line: _Line, result: StepResult) -> Problem | None:
    failure = result.failure
    if failure is None:
        if not object_in(result.value):
            return None
        cause = f"the result {show(result.value, 80)} is not a plain value"
        return Problem(line.place, cause, "Return numbers, text, lists, tuples, sets or dicts.")
    if failure.kind is FailureKind.SKIPPED:
        return None
    if failure.kind is not FailureKind.EXCEPTION:
        return Problem(line.place, failure.summary, "Fix the call or the solution.")
    if failure.exception == "TypeError" and failure.line is None:
        cause = f"the arguments do not fit the function: {failure.message}"
        return Problem(line.place, cause, "Fix the call.")
    if "NameError" in result.classes:
        cause = f"the solution has a mistake at its line {failure.line}: {failure.summary}"
        return Problem(line.place, cause, "Fix the solution.")
    return None


def _changing_results(
    lines: Sequence[_Line],
    calls: Sequence[Call],
    results: Sequence[StepResult],
    solution: Source,
    runner: Runner,
) -> Iterator[Problem]:
    """Rerun the calls with other seeds, since the sandbox's fixed seed would hide randomness."""

    def rerun(seed: int) -> list[StepResult]:
        seeding = Source("<seed>", f"__import__('random').seed({seed})")
        return runner.sandbox.call(Module(solution, before=(seeding,)), calls, _LIMITS)

    count = _RERUNS_WITH_RANDOM if re.search("random|secrets", solution.text) else 1
    reruns = runner.map(rerun, range(1, count + 1))
    for line, first, *others in zip(lines, results, *reruns, strict=True):
        if other := next((each for each in others if not _same(each, first)), None):
            cause = f"the result changes from run to run: {_shown(first)}, then {_shown(other)}"
            yield Problem(line.place, cause, "Make it depend on the arguments alone.")


def _same(one: StepResult, other: StepResult) -> bool:
    alike = one.classes == other.classes and bool(one.failure) == bool(other.failure)
    return alike and equal(one.value, other.value, Compare(strict_types=True))


def _shown(result: StepResult) -> str:
    return shorten(result.failure.summary, 60) if result.failure else show(result.value, 60)


def _exception_name(result: StepResult) -> str | None:
    """The name to expect. The solution's own class has no module, as a candidate has its own."""
    if not result.failure:
        return None
    name = result.classes[0]
    return result.failure.exception if name.startswith("solution.") or "<" in name else name
