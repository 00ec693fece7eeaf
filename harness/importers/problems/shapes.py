"""The shapes of record that are known, and how to tell them apart."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from harness.archive.install import validate_case_id
from harness.errors import InputError, Problem
from harness.importers.batch import Imported
from harness.importers.problems import contests, evalplus, suites
from harness.importers.problems.records import Record
from harness.judging.runner import Runner

_MAY_HOLD_TESTS = re.compile(r"(?i)test|input|output|assert|check")


@dataclass(frozen=True)
class Shape:
    """A record has this shape if it has all the `keys`, and `fits`.

    The task's name is under the first of `id_keys` that the record has, and a number gets the
    `family` before it. `other_keys` are the optional keys about tests that `convert` reads, and
    those that only repeat or describe its tests. `references` gives programs that may be right.
    """

    name: str
    keys: tuple[str, ...]
    convert: Callable[[Record, Runner], Imported]
    id_keys: tuple[str, ...] = ("task_id",)
    family: str = ""
    other_keys: tuple[str, ...] = ()
    fits: Callable[[Record], bool] = lambda _: True
    references: Callable[[Record], list[str]] = lambda _: []

    def unused_tests(self, record: Record) -> list[str]:
        """The keys that seem to hold tests, and that the case does not run."""
        return [
            str(key)
            for key, value in record.data.items()
            if _MAY_HOLD_TESTS.search(str(key).replace("contest", ""))
            and key not in (*self.keys, *self.other_keys)
            and isinstance(value, str | list | tuple | dict)
            and len(value)
        ]


# A shape comes before any whose keys it also has.
SHAPES = (
    Shape(
        "HumanEval+ and MBPP+",
        ("prompt", "entry_point", "canonical_solution", "base_input", "plus_input"),
        evalplus.convert,
        # These are the original tests, from which `base_input` was taken.
        other_keys=("test",),
    ),
    Shape(
        "LeetCodeDataset",
        ("prompt", "entry_point", "test"),
        suites.leetcode,
        fits=lambda record: "()." in str(record.data["entry_point"]),
    ),
    Shape(
        "HumanEval and HumanEvalPack",
        ("prompt", "entry_point", "test"),
        suites.humaneval,
    ),
    Shape(
        "MBPP",
        ("test_list",),
        suites.mbpp,
        family="Mbpp",
        other_keys=("test_setup_code", "test_imports"),
    ),
    Shape("ClassEval", ("class_name", "test"), suites.classeval, other_keys=("test_classes",)),
    Shape(
        "LiveCodeBench",
        ("public_test_cases",),
        contests.live_code_bench,
        ("question_id", "task_id"),
        other_keys=("private_test_cases",),
    ),
    Shape(
        "APPS and TACO",
        ("input_output",),
        contests.apps,
        ("task_id", "problem_id", "id"),
        "APPS",
        references=lambda record: record.texts("solutions"),
    ),
    Shape("the tests of APPS alone", ("inputs", "outputs"), contests.apps, family="APPS"),
)


def identify(record: Record) -> tuple[Shape, Record]:
    """The record's shape, and the record with its `task_id`."""
    shape = next((s for s in SHAPES if all(map(record.has, s.keys)) and s.fits(record)), None)
    if not shape:
        raise InputError(_unknown(record))
    name = next((record.data[key] for key in shape.id_keys if record.has(key)), None)
    if name is None:
        # TACO's records have no id. Its own runner counts them.
        name = (
            f"{'TACO' if record.has('skill_types') else shape.family or 'Task'}/{record.position}"
        )
    if type(name) is not int and not (isinstance(name, str) and name.isprintable()):
        raise InputError(Problem(record.place, "its id is not text", "Make it a string."))
    if shape.family and re.fullmatch("[0-9]{1,18}", str(name)):
        name = f"{shape.family}/{int(name)}"
    record = replace(record, task_id=str(name))
    try:
        validate_case_id(record.case_id)
    except InputError as error:
        cause = f"no case's id can be made from the task_id `{name}`"
        raise InputError(Problem(record.place, cause, error.problems[0].cure)) from None
    return shape, record


def _unknown(record: Record) -> Problem:
    nearest = max(
        reversed(SHAPES), key=lambda shape: sum(map(record.has, shape.keys)) / len(shape.keys)
    )
    cause = "this record has no known shape"
    if any(map(record.has, nearest.keys)):
        missing = ", ".join(f"`{key}`" for key in nearest.keys if not record.has(key))
        cause += f": for {nearest.name}, there is no {missing}"
    known = "; ".join(f"{shape.name} ({', '.join(shape.keys)})" for shape in SHAPES)
    cure = f"The known shapes, with the keys that they need, are: {known}."
    if (record.has("completion") or record.has("solution")) and not record.has("test"):
        cure = f"This looks like a sample. Import its problems, then use `harness grade`. {cure}"
    return Problem(record.place, cause, cure)
