"""Reads SWE-bench's tasks and predictions."""

import ast
import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.errors import InputError, Problem
from harness.support.files import as_typed
from harness.support.json_lines import Entry, read_objects

# An id and a model's name become the names of folders.
_SAFE_NAME = re.compile(r"\w[^/\\\0]{0,200}")
_TASK = (
    "A task has `instance_id`, `repo`, `base_commit`, `test_patch`, `FAIL_TO_PASS` and "
    "`PASS_TO_PASS`. Give `--tasks` the data set, as JSON or JSON Lines."
)
_PREDICTION = "A prediction has `instance_id` and `model_patch`, which is a diff or null."


@dataclass(frozen=True)
class BenchTask:
    """`patch` is the developers' fix, and may be empty. The two lists hold SWE-bench's test ids."""

    id: str
    repo: str
    base_commit: str
    test_patch: str
    patch: str
    fail_to_pass: tuple[str, ...]
    pass_to_pass: tuple[str, ...]


@dataclass(frozen=True)
class Prediction:
    task: BenchTask
    model: str
    patch: str | None

    @property
    def is_empty(self) -> bool:
        return not (self.patch or "").strip()


def patch_bytes(patch: str | None) -> bytes:
    return (patch or "").encode(errors="surrogatepass")


def read_tasks(path: Path) -> dict[str, BenchTask]:
    tasks: dict[str, BenchTask] = {}
    for entry in _entries(path):
        task = BenchTask(
            _name(entry, _text(entry, "instance_id", _TASK)),
            _text(entry, "repo", _TASK),
            _text(entry, "base_commit", _TASK),
            _text(entry, "test_patch", _TASK),
            _text(entry, "patch", _TASK) if entry.data.get("patch") else "",
            _test_ids(entry, "FAIL_TO_PASS"),
            _test_ids(entry, "PASS_TO_PASS"),
        )
        if tasks.setdefault(task.id, task) != task:
            cause = f"there is another task `{task.id}` before this one"
            raise InputError(Problem(entry.place, cause, "Keep one of them."))
    return tasks


def read_predictions(paths: Collection[Path], tasks: dict[str, BenchTask]) -> list[Prediction]:
    """Where a model has several for one task, the last counts, as in SWE-bench's own harness."""
    predictions: dict[tuple[str, str], Prediction] = {}
    for path in paths:
        for entry in _entries(path):
            prediction = _prediction(entry, tasks, default_model=path.name.partition(".")[0])
            predictions[prediction.model, prediction.task.id] = prediction
    return list(predictions.values())


def _prediction(entry: Entry, tasks: dict[str, BenchTask], default_model: str) -> Prediction:
    task_id = _text(entry, "instance_id", _PREDICTION)
    is_null = "model_patch" in entry.data and entry.data["model_patch"] is None
    patch = None if is_null else _text(entry, "model_patch", _PREDICTION)
    if task_id not in tasks:
        cure = "Give `--tasks` the data set for which the predictions were made."
        raise InputError(Problem(entry.place, f"there is no task `{task_id}`", cure))
    model = str(entry.data.get("model_name_or_path") or default_model)
    folder = model.replace("/", "__").lstrip(".")
    return Prediction(tasks[task_id], _name(entry, folder), patch)


def _entries(path: Path) -> Iterator[Entry]:
    """A file may also be one object that holds each record under its id."""
    count = 0
    for entry in read_objects(path):
        count += 1
        if entry.data and all(isinstance(each, dict) for each in entry.data.values()):
            for item, (key, data) in enumerate(entry.data.items(), 1):
                yield entry._replace(item=item, data={"instance_id": key} | data)
        else:
            yield entry
    if not count:
        raise InputError(Problem(as_typed(path), "this file holds no record", "Check the path."))


def _text(entry: Entry, key: str, cure: str) -> str:
    value = entry.data.get(key)
    if not isinstance(value, str):
        cause = f"`{key}` is not text" if key in entry.data else f"there is no `{key}`"
        raise InputError(Problem(entry.place, cause, cure))
    return value


def _name(entry: Entry, name: str) -> str:
    if not (_SAFE_NAME.fullmatch(name) and name.isprintable()):
        cure = (
            "Start it with a letter or a digit, use no slash or unprintable character, "
            "and keep it to 200 characters."
        )
        raise InputError(Problem(entry.place, f"`{name}` cannot name a folder", cure))
    try:
        os.fsencode(name)
    except UnicodeEncodeError:
        cause = f"`{name}` cannot name a folder in this locale"
        raise InputError(Problem(entry.place, cause, "Set LC_ALL=C.UTF-8.")) from None
    return name


def _test_ids(entry: Entry, key: str) -> tuple[str, ...]:
    value = entry.data.get(key)
    # The published data has each list as JSON text, and some copies have it as Python prints it.
    for parse in (json.loads, ast.literal_eval):
        if isinstance(value, str):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                value = parse(value)
    if not (isinstance(value, list) and all(isinstance(each, str) for each in value)):
        cause = (
            f"`{key}` is not a list of test ids" if key in entry.data else f"there is no `{key}`"
        )
        raise InputError(Problem(entry.place, cause, _TASK))
    return tuple(value)
