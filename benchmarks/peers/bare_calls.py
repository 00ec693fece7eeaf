"""Makes the calls of the samples that passed, and nothing else: `bare_calls.py WORKERS`.

Any grader that runs each sample has to make these calls, so their time is its limit. There is no
sandbox, no process for a sample, and no comparison. Only passed samples are run, on their inputs.
"""

import json
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any


def records(name: str) -> list[Any]:
    return list(map(json.loads, Path(name).read_text().splitlines()))


def call(sample: dict[str, str]) -> None:
    function, inputs = tasks[sample["task_id"]]
    exec(sample["solution"], names := dict[str, Any]())
    for arguments in json.loads(inputs):
        names[function](*arguments)


sys.set_int_max_str_digits(0)
tasks = {
    each["task_id"]: (each["entry_point"], json.dumps(each["base_input"] + each["plus_input"]))
    for each in records("problems.jsonl")
}
graded = list(zip(records("samples.jsonl"), records("out/results.jsonl"), strict=True))
with ProcessPoolExecutor(int(sys.argv[1])) as pool:
    start = time.perf_counter()
    list(pool.map(call, [sample for sample, result in graded if result["passed"]]))
    print(json.dumps({"seconds": time.perf_counter() - start, "verdicts": [], "size": len(graded)}))
