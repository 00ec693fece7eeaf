"""Compares the harness's verdicts on HumanEval with those of the problems' own tests.

    python benchmarks/humaneval_verdicts.py DATA [--evalplus PYTHON] [--leads FILE]

DATA is a folder that holds
  HumanEval.jsonl.gz             from openai/human-eval (Chen et al., MIT)
  humanevalpack-python.jsonl.gz  from bigcode-project/octopack (Muennighoff et al., MIT)
  gpt-3.5-samples.jsonl.gz       from jamesmurdza/humaneval-results: lines with `task_id`,
                                 `completion` and the verdict published there, `published_passed`
  HumanEvalPlus.jsonl.gz         from evalplus/humanevalplus_release (Liu et al., Apache-2.0);
                                 only for --evalplus

The exit status is 1 if any verdict differs.
"""

import argparse
import ast
import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from measuring import HARNESS, measure

from harness.archive.store import Archive
from harness.judging.runner import Runner
from harness.model.case import Limits, Role
from harness.model.results import Status
from harness.model.source import Source
from harness.python.syntax import parse
from harness.repair.check import Checker
from harness.repair.defaults import DEFAULT_TRIES
from harness.repair.results import Findings
from harness.reports.wording import call_text, row
from harness.sandbox.python.calls import load_failure
from harness.sandbox.python.module import Module
from harness.support.json_lines import Entry, read_objects

PROBLEMS, PACK = "HumanEval.jsonl.gz", "humanevalpack-python.jsonl.gz"
SAMPLES, PLUS = "gpt-3.5-samples.jsonl.gz", "HumanEvalPlus.jsonl.gz"


class Task(NamedTuple):
    task_id: str
    prompt: str
    entry_point: str
    test: str
    buggy_solution: str


def read_tasks(path: Path) -> list[Task]:
    return [Task(*(e.data.get(key, "") for key in Task._fields)) for e in read_objects(path)]


def graded(folder: Path, samples: Path, *problems: Path) -> tuple[Archive, list[dict[str, Any]]]:
    """Import the problems into a new archive, and grade the samples there."""
    archive, out = Archive(folder / problems[0].stem), folder / f"{problems[0].stem}-results"
    for command in (
        ("import", "problems", *problems),
        ("grade", samples, "--verdict-only", "--out", out),
    ):
        measure([*HARNESS, *command, "--root", archive.root], folder)
    return archive, [entry.data for entry in read_objects(out / "results.jsonl")]


def passes_own_test(runner: Runner, task: Task, code: str) -> bool:
    """As human-eval does it: the code, the test and a call of `check`, as one program."""
    program = Source("own.py", f"{code}\n{task.test}\ncheck({task.entry_point})\n")
    return not load_failure(runner.sandbox, Module(program), Limits(cpu_seconds=3))


def report(claim: str, total: int, exceptions: Sequence[str]) -> bool:
    print(f"{claim}: {total - len(exceptions):,} of {total:,}", flush=True)
    for exception in exceptions:
        print(f"  not {exception}")
    return total > 0 and not exceptions


def compare_problems(
    runner: Runner, archive: Archive, problems: Sequence[Task], pack: Sequence[Task]
) -> bool:
    runs = {run.case.task_id: run for run in runner.run(archive.cases(archive.ids))}

    def verdicts(task: Task, role: Role) -> list[bool]:
        results = runs[task.task_id].results
        return [each.passed for each in results if each.implementation.role is role]

    def is_verified(task: Task) -> bool:
        is_sound = runs[task.task_id].status is Status.VERIFIED
        return is_sound and verdicts(task, Role.REPAIRED) == [True]

    own = runner.map(lambda t: passes_own_test(runner, t, t.prompt + t.buggy_solution), pack)
    caught = [task for task, passes in zip(pack, own, strict=True) if not passes]
    print(f"HumanEvalPack bugs that their own tests catch: {len(caught)} of {len(pack)}")
    missed = [task.task_id for task in caught if verdicts(task, Role.BUGGY) != [False]]
    holds = [report("  of those, fail here", len(caught), missed)]
    for name, tasks in (("HumanEval", problems), ("HumanEvalPack", pack)):
        failing = [task.task_id for task in tasks if not is_verified(task)]
        holds.append(report(f"{name} canonical solutions that pass", len(tasks), failing))
    return all(holds)


def compare_samples(
    runner: Runner, tasks: dict[str, Task], samples: list[Entry], results: list[dict[str, Any]]
) -> bool:
    differing = []
    for sample, result in zip(samples, results, strict=True):
        if result["passed"] != sample.data["published_passed"]:
            task = tasks[sample.data["task_id"]]
            own = passes_own_test(runner, task, task.prompt + sample.data["completion"])
            differing.append(f"{sample.place}: {result['passed']} here, {own} by its own test")
    return report("Samples with their published verdict", len(samples), differing)


def compare_with_evalplus(python: Path, data: Path, samples: list[Entry], folder: Path) -> bool:
    _, results = graded(folder, data / SAMPLES, data / PLUS)
    script = Path(__file__).parent / "peers" / "evalplus_verdicts.py"
    lines = subprocess.check_output([python, script, data / PLUS, data / SAMPLES]).splitlines()
    differing = [
        f"{sample.place}, {sample.data['task_id']}: {result['passed_scores']} here, not {own}"
        for sample, result, own in zip(samples, results, map(json.loads, lines), strict=True)
        if result["passed_scores"] != [name for name in own if own[name]]
    ]
    return report("Samples with EvalPlus's base and plus verdicts", len(samples), differing)


def search_for_leads(
    runner: Runner,
    archive: Archive,
    tasks: dict[str, Task],
    samples: list[Entry],
    tries: int,
    file: TextIO,
) -> None:
    """Samples that differ only in comments and layout share one search."""
    by_task = defaultdict(list)
    for sample in samples:
        by_task[sample.data["task_id"]].append(sample)

    def search(task_id: str) -> list[dict[str, Any]]:
        task, found, leads = tasks[task_id], dict[str, Findings | None](), []
        checker = Checker(runner, archive.load(task_id.replace("/", "-")))
        for sample in by_task[task_id]:
            code = task.prompt + sample.data["completion"]
            key = ast.dump(parse(code))
            if key not in found:
                found[key] = checker.check(Source("sample.py", code), tries).search
            findings = found[key]
            if findings and (difference := findings.counterexample or findings.lead):
                shown = row(difference, 300)
                leads.append(
                    {
                        "line": sample.line,
                        "task_id": task_id,
                        "doubt": findings.doubt,
                        "call": call_text(difference.check, 300),
                        "actual": shown.actual,
                        "expected": shown.expected,
                    }
                )
        return leads

    doubts, task_ids = Counter[str](), set[str]()
    for leads in runner.map(search, by_task):
        file.writelines(json.dumps(lead) + "\n" for lead in leads)
        file.flush()
        doubts.update(str(lead["doubt"]) for lead in leads)
        task_ids.update(lead["task_id"] for lead in leads)
    print(f"Passing samples with a lead: {doubts.total():,} of {len(samples):,}", end=", ")
    print(f"in {len(task_ids)} tasks; by doubt: {dict(doubts)}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument(
        "--leads",
        type=argparse.FileType("w"),
        metavar="FILE",
        help="also search the passing samples as `check` does, and write the leads here (slow)",
    )
    parser.add_argument(
        "--evalplus",
        type=Path,
        metavar="PYTHON",
        help="also compare with EvalPlus on HumanEval+, by a Python that has it installed",
    )
    parser.add_argument("--tries", type=int, default=DEFAULT_TRIES, help="inputs for each search")
    options = parser.parse_args()
    data = options.data.resolve()
    problems, pack = read_tasks(data / PROBLEMS), read_tasks(data / PACK)
    tasks = {task.task_id: task for task in problems}
    samples = list(read_objects(data / SAMPLES))
    with tempfile.TemporaryDirectory() as folder:
        archive, results = graded(Path(folder), data / SAMPLES, data / PROBLEMS, data / PACK)
        with Runner(private=archive.private) as runner:
            holds = compare_problems(runner, archive, problems, pack)
            holds &= compare_samples(runner, tasks, samples, results)
            if options.leads:
                passing = [
                    s for s, result in zip(samples, results, strict=True) if result["passed"]
                ]
                search_for_leads(runner, archive, tasks, passing, options.tries, options.leads)
        if options.evalplus:
            holds &= compare_with_evalplus(options.evalplus, data, samples, Path(folder))
    sys.exit(0 if holds else 1)


if __name__ == "__main__":
    main()
