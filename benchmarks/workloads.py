"""The benchmarks' submissions, in the harness's form and in the peers'."""

import gzip
import json
import marshal
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measuring import HARNESS, measure

from harness.archive.store import Archive
from harness.grading.model import Task
from harness.grading.samples.completions import program_of
from harness.grading.samples.reader import code_of
from harness.judging.runner import Runner
from harness.model.case import Case
from harness.model.source import Source
from harness.model.steps import Call, Step
from harness.sandbox.module import Module

TREE_DIFF = "FA-75771"
SECONDS = 2
_NOTE_CALLS = """
def _calls():
    import copy

    calls = []

    def noted(*args):
        calls.append((copy.deepcopy(args), {function}(*args)))
        return copy.deepcopy(calls[-1][1])

    check(noted)
    return calls
"""
# The arguments and the answer of each call that a test makes.
Calls = list[tuple[tuple[Any, ...], Any]]


@dataclass(frozen=True)
class Workload:
    """`folder` holds an archive, `samples.jsonl` and `peers.marshal`."""

    name: str
    folder: Path
    size: int
    # What the fork loop's parent loads ahead, as the harness's does.
    preloaded: tuple[str, ...] = ()


def tree_diff_samples(case: Case, count: int) -> Iterator[dict[str, str]]:
    """A third each of the three implementations, made distinct by a constant."""
    for number in range(count):
        source = case.implementations[number % 3].source.text
        yield {"task_id": case.id, "solution": f"{source}\n\nSUBMISSION = {number}\n"}


def write_samples(path: Path, samples: Iterator[dict[str, str]]) -> None:
    with path.open("w") as file:
        file.writelines(json.dumps(sample) + "\n" for sample in samples)


def tree_diff(folder: Path, count: int) -> Workload:
    measure([*HARNESS, "init", folder], folder.parent)
    case = Archive(folder).load(TREE_DIFF)
    write_samples(folder / "samples.jsonl", tree_diff_samples(case, count))
    # Like the harness, the test goes on after a wrong answer.
    pairs = [(check.call.args, check.expected) for check in case.checks]
    test = f"def check(solve):\n    assert all([solve(*a) == e for a, e in {pairs!r}])"
    return Workload(TREE_DIFF, folder, _write_for_peers(folder, {case.id: (case, test, pairs)}))


def humaneval(folder: Path, data: Path, preloaded: tuple[str, ...]) -> Workload:
    problems = data / "HumanEval.jsonl.gz"
    measure([*HARNESS, "import", "problems", problems, "--root", folder], folder.parent)
    archive = Archive(folder)
    cases = {case.task_id: case for case in archive.cases(archive.ids)}
    tasks = {}
    with Runner() as runner:
        for problem in map(json.loads, gzip.decompress(problems.read_bytes()).splitlines()):
            case, test = cases[problem["task_id"]], problem["test"]
            tasks[case.task_id] = case, test, _calls_of(test, case, runner)
    samples = gzip.decompress((data / "gpt-3.5-samples.jsonl.gz").read_bytes())
    (folder / "samples.jsonl").write_bytes(samples)
    return Workload("HumanEval", folder, _write_for_peers(folder, tasks), preloaded)


def _calls_of(test: str, case: Case, runner: Runner) -> Calls:
    """EvalPlus needs a list of inputs, and not every check of a case is one plain call."""
    noting = Source("test.py", test + _NOTE_CALLS.format(function=case.function))
    module = Module(case.implementations[0].source, after=(noting,))
    return runner.sandbox.call(module, [Call("_calls")], case.limits)[0].value


def _write_for_peers(folder: Path, tasks: dict[str, tuple[Case, str, Calls]]) -> int:
    """The peers get each sample's code ready to run, which the harness works out while timed."""
    described = {
        name: {
            "function": case.function,
            "test": test,
            # HumanEval's own tests stop at the first wrong answer; the other workload makes all 45.
            "stops_early": case.id != TREE_DIFF,
            "inputs": [list(args) for args, _ in calls],
            "expected": [answer for _, answer in calls],
            "tolerance": max(_tolerance(step) for check in case.checks for step in check.steps),
        }
        for name, (case, test, calls) in tasks.items()
    }
    submissions = []
    for sample in map(json.loads, (folder / "samples.jsonl").read_text().splitlines()):
        case = tasks[sample["task_id"]][0]
        source = program_of(case, Task(case.id, *code_of(sample, ""))).source
        submissions.append((sample["task_id"], source.text))
    (folder / "peers.marshal").write_bytes(marshal.dumps((SECONDS, described, submissions), 2))
    return len(submissions)


def _tolerance(step: Step) -> float:
    return step.compare.tolerance.abs if step.compare.tolerance else 0
