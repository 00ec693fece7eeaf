"""Reads the problems of HumanEval-format files."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from harness.archive.install import validate_case_id
from harness.archive.store import collecting
from harness.errors import InputError, Problem
from harness.support.files import as_typed
from harness.support.json_lines import MAX_PROBLEMS, Entry, read_objects

_REQUIRED = ("task_id", "prompt", "entry_point", "canonical_solution", "test")
_OPTIONAL = ("buggy_solution", "bug_type", "failure_symptoms")


@dataclass(frozen=True)
class Task:
    """One problem, under the format's own keys."""

    place: str = field(compare=False)
    task_id: str
    prompt: str
    entry_point: str
    canonical_solution: str
    test: str
    buggy_solution: str = ""
    bug_type: str = ""
    failure_symptoms: str = ""

    @property
    def case_id(self) -> str:
        return re.sub(r"[^\w.-]+", "-", self.task_id).strip("-.")

    def error(self, cause: str, cure: str = "") -> InputError:
        return InputError(Problem(self.place, f"{self.task_id} is refused: {cause}", cure))


def read_tasks(paths: Iterable[Path]) -> list[Task]:
    """Every problem once, or an InputError with all that is wrong in the files."""
    tasks: dict[str, Task] = {}
    problems: list[Problem] = []
    for path in paths:
        found: list[Problem] = []
        entry = None
        with collecting(found):
            for entry in read_objects(path):
                found += _add(entry, tasks)
                if len(found) > MAX_PROBLEMS:
                    break
        if not entry and not found:
            found.append(Problem(as_typed(path), "holds no problem", "Check the file."))
        problems += found
    if problems:
        raise InputError(*problems)
    return list(tasks.values())


def _add(entry: Entry, tasks: dict[str, Task]) -> list[Problem]:
    values = {key: entry.data.get(key) for key in (*_REQUIRED, *_OPTIONAL)}
    values = {key: value for key, value in values.items() if value is not None}
    if type(values.get("task_id")) is int:
        values["task_id"] = str(values["task_id"])
    if missing := [key for key in _REQUIRED if key not in values]:
        cure = f"A problem has the keys {', '.join(_REQUIRED)}."
        if entry.data.keys() & {"completion", "solution"} and "test" in missing:
            cure = "This looks like a sample. Import its problems, then use `harness grade`."
        return [Problem(entry.place, f"there is no {', '.join(f'`{k}`' for k in missing)}", cure)]
    if wrong := [key for key, value in values.items() if not _is_text(value)]:
        return [Problem(entry.place, f"`{key}` is not text", "Make it a string.") for key in wrong]
    task = Task(entry.place, **{key: str(value) for key, value in values.items()})
    if not task.entry_point.isidentifier():
        cause = f"`{task.entry_point}` is not the name of a function"
        return [Problem(entry.place, cause, "`entry_point` must name a top-level function.")]
    try:
        validate_case_id(task.case_id)
    except InputError as error:
        cause = f"no case's id can be made from the task_id `{task.task_id}`"
        return [Problem(entry.place, cause, error.problems[0].cure)]
    first = tasks.setdefault(task.case_id, task)
    if first != task:
        cause = f"another problem, at {first.place}, also becomes the case {task.case_id}"
        return [Problem(entry.place, cause, "Give each problem its own task_id.")]
    return []


def _is_text(value: object) -> bool:
    return isinstance(value, str) and not re.search("[\ud800-\udfff]", value)
