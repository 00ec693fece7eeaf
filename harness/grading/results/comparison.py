"""Compares two folders of graded samples, task by task."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from harness.archive.schema import SCHEMAS
from harness.errors import InputError, Problem
from harness.grading.results.estimates import difference_interval, mean, pass_at_k
from harness.grading.results.layout import SUMMARY
from harness.grading.results.lines import FORMAT
from harness.support.files import as_typed
from harness.support.json_lines import read_objects


class _Task(NamedTuple):
    digest: str
    samples: int
    passed: int
    scores: dict[str, int]


def compare(first: Path, second: Path, ks: Iterable[int]) -> dict[str, Any]:
    """Every difference is the second minus the first, over the tasks that both have."""
    a, b = _tasks(first), _tasks(second)
    pairs = {name: (a[name], b[name]) for name in a if name in b}
    if not pairs:
        cause = f"has no task in common with {as_typed(first)}"
        raise InputError(Problem(as_typed(second), cause, "Grade both on the same tasks."))
    fewest = min(task.samples for pair in pairs.values() for task in pair)
    ks = sorted({k for k in ks if k <= fewest})
    if not ks:
        raise InputError(Problem("-k", "a task has fewer samples", f"Ask for {fewest} or less."))
    by_score: dict[str, list[tuple[_Task, _Task]]] = {}
    for x, y in pairs.values():
        for name in (name for name in x.scores if name in y.scores):
            pair = x._replace(passed=x.scores[name]), y._replace(passed=y.scores[name])
            by_score.setdefault(name, []).append(pair)
    return {
        "format": FORMAT,
        "first": as_typed(first),
        "second": as_typed(second),
        "fewest_samples": fewest,
        "pass_at_k": {str(k): _paired(pairs.values(), k) for k in ks},
        "scores": {name: {str(k): _paired(e, k) for k in ks} for name, e in by_score.items()},
        "tasks": [
            {"task_id": name, "first": _counts(x), "second": _counts(y)}
            for name, (x, y) in pairs.items()
        ],
        "changed_cases": [name for name, (x, y) in pairs.items() if x.digest != y.digest],
        "only_in_first": [name for name in a if name not in b],
        "only_in_second": [name for name in b if name not in a],
    }


def _counts(task: _Task) -> dict[str, int]:
    return {"submissions": task.samples, "passed": task.passed}


def _paired(pairs: Iterable[tuple[_Task, _Task]], k: int) -> dict[str, Any]:
    rates = [[pass_at_k(task.samples, task.passed, k) for task in pair] for pair in pairs]
    differences = [second - first for first, second in rates]
    return {
        "first": mean([first for first, _ in rates]),
        "second": mean([second for _, second in rates]),
        "difference": mean(differences),
        "interval": difference_interval(differences),
    }


def _tasks(folder: Path) -> dict[str, _Task]:
    summary = _summary(folder)
    tasks = {
        case["task_id"]: _Task(
            case["digest"], case["submissions"], case["passed"], case.get("passed_scores", {})
        )
        for case in summary["cases"]
    }
    if len(tasks) < len(summary["cases"]):
        cause = "several of its cases have the same `task_id`"
        raise InputError(Problem(as_typed(folder), cause, "Give each its own, and grade again."))
    return tasks


def _summary(folder: Path) -> Mapping[str, Any]:
    from jsonschema import Draft202012Validator

    place, path = as_typed(folder), folder / SUMMARY
    if not path.is_file():
        cure = "Name the `--out` folder of a `harness grade` that ran to its end."
        raise InputError(Problem(place, f"holds no {SUMMARY}", cure))
    schema = json.loads((SCHEMAS / "grade-summary.schema.json").read_bytes())
    summary = next((entry.data for entry in list(read_objects(path))), {})
    if not Draft202012Validator(schema).is_valid(summary):
        cause = "this is not a summary that this release of `harness grade` writes"
        raise InputError(Problem(as_typed(path), cause, "Run `harness grade` again."))
    if "pass_at_k" not in summary:
        raise InputError(Problem(place, "holds a class", "Compare two gradings of samples."))
    return summary
