"""Makes cases of HumanEval problems, verifies them by running them, and writes them."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from harness.archive.install import case_files, install
from harness.archive.store import Archive
from harness.errors import InputError, Problem, counted
from harness.importers.describing import NAME_LENGTH, distinct, title_and_contract
from harness.importers.humaneval.contract import contract_text
from harness.importers.humaneval.meaning import (
    Meaning,
    meaning_given,
    only_iterates,
    stated_meaning,
)
from harness.importers.humaneval.problems import Task
from harness.importers.humaneval.recording import Recording, record
from harness.importers.objects import object_in
from harness.judging.judge import Judge
from harness.judging.runner import Runner
from harness.model.case import Case, Implementation, Limits, Role, Variant
from harness.model.check import Check
from harness.model.results import Outcome, all_passed
from harness.model.source import Source
from harness.model.steps import Call
from harness.sandbox.execute import Batch, Execution, call_step
from harness.sandbox.module import Module
from harness.support.files import MAX_SOURCE_BYTES, MEGABYTE
from harness.values.compare import Compare
from harness.values.show import show, show_call

# The original test ends at its first failure, so one endless loop costs one timeout there too.
_LIMITS = Limits(max_deaths=1)


@dataclass(frozen=True)
class Imported:
    """`notes` say where the case is not all that the problem held."""

    case: Case
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Summary:
    """`written` counts the imported cases that the archive did not already hold."""

    imported: list[Imported]
    written: int
    problems: list[Problem]


def import_tasks(tasks: Sequence[Task], archive: Archive, runner: Runner, force: bool) -> Summary:
    """Write a case for each task that can be converted, and report the others as problems."""

    def attempt(task: Task) -> Imported | InputError:
        try:
            return convert(task, runner)
        except InputError as error:
            return error

    results = list(runner.map(attempt, tasks))
    imported = [each for each in results if isinstance(each, Imported)]
    problems = [each for r in results if isinstance(r, InputError) for each in r.problems]
    new = {each.case.id: case_files(each.case) for each in imported if _is_new(each.case, archive)}
    cure = "It differs from this import. Add `--force` to replace it. Nothing was written."
    install(archive, new, overwrite=force, cure_if_present=cure)
    return Summary(imported, len(new), problems)


def _is_new(case: Case, archive: Archive) -> bool:
    try:
        return archive.load(case.id).digest != case.digest
    except InputError:
        return True


def convert(task: Task, runner: Runner) -> Imported:
    """Make the case. An InputError names the problem if checks cannot express its test."""
    repaired = _implementation(Role.REPAIRED, task.prompt + task.canonical_solution)
    if failure := runner.sandbox.load_failure(Module(repaired.source), _LIMITS):
        raise task.error(f"its canonical solution does not load: {failure.summary}")
    recording = record(task, runner.sandbox)
    case = _case(task, recording, _meanings(task, recording, repaired.source, runner))
    for source in filter(None, (repaired.source, case.hooks)):
        if len(source.data) > MAX_SOURCE_BYTES:
            limit = MAX_SOURCE_BYTES // MEGABYTE
            raise task.error(f"its {source.name} would pass the limit of {limit} MB")
    judge = _verified_judge(task, case, repaired.source, runner)
    case, notes = replace(case, implementations=(repaired,)), []
    if merged := sum(each.merged for each in recording.calls):
        notes.append(
            f"its test repeats a call within {counted(merged, 'statement')}, "
            "where one result stands for both"
        )
    if task.buggy_solution:
        buggy = _implementation(Role.BUGGY, task.prompt + task.buggy_solution)
        is_kept, note = _try_bug(judge, buggy.source)
        notes += filter(None, [note])
        if is_kept:
            case = replace(
                case,
                implementations=(buggy, repaired),
                summary=task.failure_symptoms and f"Symptom of the bug: {task.failure_symptoms}.",
                root_cause=task.bug_type and f"Kind of bug: {task.bug_type}.",
            )
    return Imported(case, tuple(f"{case.id}: {note}." for note in notes))


def _implementation(role: Role, code: str) -> Implementation:
    return Implementation(role.value, role, Source(f"{role}.py", code.encode()))


@contextmanager
def _writing_rules(task: Task) -> Iterator[None]:
    """Report a value that cannot be written as source, such as one nested too deeply."""
    try:
        yield
    except (SyntaxError, ValueError, RecursionError) as error:
        cause = f"its assertions cannot be written into contract.py: {error}"
        raise task.error(cause, "Compare the result with `==`.") from None


def _meanings(task: Task, recording: Recording, solution: Source, runner: Runner) -> list[Meaning]:
    stated = [stated_meaning(each) for each in recording.calls]
    if None not in stated:
        return list(filter(None, stated))
    steps = [call_step(e.call.function, e.call.packed, only_iterates(e)) for e in recording.calls]
    results = runner.sandbox.run(Execution(Module(solution), _LIMITS).run(Batch([steps])))
    meanings = []
    for recorded, meaning, result in zip(recording.calls, stated, results, strict=True):
        call = _call_text(recorded.call)
        if result.failure and not recorded.raises:
            raise task.error(f"its canonical solution fails on {call}: {result.failure.summary}")
        if not meaning and object_in(result.value):
            cause = f"{call} returns {show(result.value, 80)}, which is not a plain value"
            raise task.error(cause)
        with _writing_rules(task):
            meanings.append(meaning or meaning_given(recorded, result.value))
    return meanings


def _case(task: Task, recording: Recording, meanings: list[Meaning]) -> Case:
    pairs = list(zip(recording.calls, meanings, strict=True))
    names = distinct(_call_text(each.call) for each in recording.calls)
    checks = tuple(
        Check(
            1, name, each.call, meaning.expected, each.raises or None, meaning.compare, place=name
        )
        for name, (each, meaning) in zip(names, pairs, strict=True)
    )
    hooks = None
    if any(meaning.needs_hook for meaning in meanings):
        judged = [(each.call, meaning) for each, meaning in pairs if not each.raises]
        with _writing_rules(task):
            hooks = Source("contract.py", contract_text(judged, recording.definitions).encode())
    rules = {check.compare for check in checks}
    title, contract = title_and_contract(task.prompt + task.canonical_solution, task.entry_point)
    # Two sets that hold one problem must not put it on both sides of an evaluation split.
    solution = hashlib.sha256(task.canonical_solution.encode()).hexdigest()
    return Case(
        task.case_id,
        title,
        (Variant(1, checks),),
        hooks=hooks,
        contract=contract,
        evaluation_group=f"{task.entry_point}-{solution[:8]}",
        function=task.entry_point,
        task_id=task.task_id,
        prompt=task.prompt,
        compare=rules.pop() if len(rules) == 1 else Compare(),
        limits=_LIMITS,
    )


def _verified_judge(task: Task, case: Case, solution: Source, runner: Runner) -> Judge:
    """A judge for the case, once the canonical solution has passed it."""
    try:
        judge = runner.judge(case)
    except InputError as error:
        cause = f"its assertions do not hold of the canonical results: {error.problems[0].cause}"
        raise task.error(cause, "Fix the test or the solution.") from None
    for each in judge.observe(solution):
        if not each.passed:
            result = each.error.summary if each.error else f"it returns {show(each.actual, 80)}"
            cause = f"its canonical solution fails its test on {each.check.name}: {result}"
            raise task.error(cause, "Fix the test or the solution.")
    return judge


def _try_bug(judge: Judge, source: Source) -> tuple[bool, str]:
    """Whether the bug can be a case's `buggy`, and what a user should know of it."""
    if len(source.data) > MAX_SOURCE_BYTES:
        return False, "the bug is left out, as its source is too large"
    observations = judge.observe(source)
    if error := next((o.error for o in observations if o.error and o.error.unusable), None):
        return False, f"the bug is left out, as it does not load ({error.summary})"
    if all_passed(observations):
        return False, "the bug is left out, as the problem's own test does not catch it"
    if any(each.outcome is Outcome.TIMEOUT for each in observations):
        return True, "the bug runs into the time limit, once in each run of this case"
    return True, ""


def _call_text(call: Call) -> str:
    return show_call(call.function, call.args, call.kwargs, NAME_LENGTH)
