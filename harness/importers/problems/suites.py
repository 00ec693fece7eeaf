"""Records whose tests are code."""

from harness.importers.batch import Imported
from harness.importers.humaneval.convert import convert
from harness.importers.humaneval.problems import Task
from harness.importers.problems.records import Record
from harness.judging.runner import Runner


def humaneval(record: Record, runner: Runner) -> Imported:
    keys = ("prompt", "entry_point", "canonical_solution", "test", "buggy_solution")
    done = convert(Task(record.place, record.task_id, *map(record.text, keys)), runner)
    return Imported(done.case, done.notes)
