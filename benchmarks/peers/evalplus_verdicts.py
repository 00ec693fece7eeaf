"""Prints EvalPlus's verdicts on samples for HumanEval+: `evalplus_verdicts.py PROBLEMS SAMPLES`.

Each line says whether one sample earns `base` and `plus`. EvalPlus runs the samples with its own
guards, and not in the harness's sandbox.
"""

import gzip
import json
import sys
from functools import cache, lru_cache

from evalplus.eval import untrusted_check
from evalplus.gen.util import trusted_exec


def read(path: str) -> list[dict]:
    with gzip.open(path, "rt") as file:
        return list(map(json.loads, file))


TASKS = {task["task_id"]: task for task in read(sys.argv[1])}


@lru_cache(2)
def answers(name: str, part: str) -> tuple[list, list[float]]:
    task = TASKS[name]
    code = task["prompt"] + task["canonical_solution"]
    return trusted_exec(code, task[f"{part}_input"], task["entry_point"], record_time=True)


@cache
def passes(name: str, completion: str, part: str) -> bool:
    task, (expected, times) = TASKS[name], answers(name, part)
    code, inputs = task["prompt"] + completion, task[f"{part}_input"]
    status, _ = untrusted_check(
        "humaneval", code, inputs, task["entry_point"], expected, task["atol"], times, True
    )
    return status == "pass"


for sample in read(sys.argv[2]):
    base = passes(sample["task_id"], sample["completion"], "base")
    plus = base and passes(sample["task_id"], sample["completion"], "plus")
    print(json.dumps({"base": base, "plus": plus}), flush=True)
