"""Grades the current folder with EvalPlus: `run_evalplus.py WORKERS [DATASET [details]]`.

With a dataset, EvalPlus's own `evaluate` grades `samples.jsonl` on `problems.jsonl`. Without one,
its checker grades `peers.marshal`. Its imports are not timed, and it caches the expected answers.
"""

import json
import marshal
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from types import SimpleNamespace

workers, *dataset = sys.argv[1:]
os.environ["XDG_CACHE_HOME"] = os.path.abspath("cache")
os.environ["HUMANEVAL_OVERRIDE_PATH"] = os.environ["MBPP_OVERRIDE_PATH"] = "problems.jsonl"
# These only download data and ask models, and would need several large packages.
sys.modules["datasets"] = SimpleNamespace(load_dataset=None)
sys.modules["evalplus.codegen"] = SimpleNamespace(run_codegen=None)

from evalplus.eval import untrusted_check  # noqa: E402
from evalplus.evaluate import evaluate  # noqa: E402


def passes(source: str) -> bool:
    status, _ = untrusted_check(
        "benchmark", source, inputs, "solve", expected, 0, [0.0] * len(inputs), min_time_limit=2
    )
    return status == "pass"


if dataset:
    (results := Path("samples_eval_results.json")).unlink(missing_ok=True)
    sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    start = time.perf_counter()
    evaluate(dataset[0], "samples.jsonl", parallel=int(workers), test_details="details" in dataset)
    seconds = time.perf_counter() - start
    by_task = json.loads(results.read_text())["eval"]
    samples = map(json.loads, Path("samples.jsonl").read_text().splitlines())
    graded = (by_task[sample["task_id"]].pop(0) for sample in samples)
    verdicts = [each["base_status"] == each["plus_status"] == "pass" for each in graded]
else:
    inputs, expected, sources = marshal.loads(Path("peers.marshal").read_bytes())
    with ProcessPoolExecutor(int(workers)) as pool:
        start = time.perf_counter()
        verdicts = list(pool.map(passes, sources))
        seconds = time.perf_counter() - start
print(json.dumps({"seconds": seconds, "verdicts": verdicts}), flush=True)
# `evaluate` leaves a thread that sleeps for up to 20 seconds.
os._exit(0)
