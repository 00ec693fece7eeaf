"""Grades a batch that strains the limits at several `--jobs`, idle and loaded. All must agree.

A third of the samples misbehave. Others use a quarter more or less than their CPU or wall time.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from measuring import HARNESS, measure

from harness.support.workers import available_cores

CPU, WALL, REPEATS = 0.2, 0.6, 2
WORK = "end = time.process_time() + {}\n    while time.process_time() < end: pass"
NEAR_THE_LIMITS = {
    WORK.format(CPU * 0.75): "passed",
    WORK.format(CPU * 1.25): "timeout",
    f"time.sleep({WALL * 0.75})": "passed",
    f"time.sleep({WALL * 1.25})": "timeout",
}
MISBEHAVING = {
    "while True: pass": "timeout",
    "time.sleep(99)": "timeout",
    "return [[]] * 60_000": "failed",
    "return 'x' * 5_000_000": "failed",
    "bytearray(2 << 30)": "memory",
    "os.abort()": "crashed",
    "while True: print('x' * 1000)": "timeout",
    "open('big', 'w').write('x' * 20_000_000); return 0": "failed",
}
BODIES = [
    *MISBEHAVING.items(),
    *[*NEAR_THE_LIMITS.items()] * 3,
    *[("pass", "passed")] * 4,
] * REPEATS


def write_batch(folder: Path) -> None:
    (case := folder / "fixtures/c").mkdir(parents=True)
    limits = f"limits: {{cpu_seconds: {CPU}, wall_seconds: {WALL}}}"
    (case / "case.yaml").write_text(f"title: Near the limits\n{limits}\n")
    (case / "variant-1.yaml").write_text("checks: [{name: one, expected: 1}]\n")
    with (folder / "samples.jsonl").open("w") as samples:
        for body, _ in BODIES:
            code = f"import os, time\ndef solve():\n    {body}\n    return 1"
            print(json.dumps({"task_id": "c", "solution": code}), file=samples)


def main() -> None:
    wanted, wrong = [outcome for _, outcome in BODIES], 0
    with tempfile.TemporaryDirectory() as name, ExitStack() as load:
        write_batch(folder := Path(name))
        for machine in ("idle", "loaded"):
            for _ in range(2 * available_cores() * (machine == "loaded")):
                spinner = subprocess.Popen([sys.executable, "-c", "while True: pass"])
                load.enter_context(spinner)
                load.callback(spinner.kill)
            for jobs in (1, 2, 16):
                out = f"{machine}-{jobs}"
                measure([*HARNESS, "grade", "samples.jsonl", "--out", out, "--jobs", jobs], folder)
                with (folder / out / "results.jsonl").open() as results:
                    outcomes = [json.loads(line)["outcome"] for line in results]
                differing = [
                    f"{body!r} is {got}"
                    for (body, want), got in zip(BODIES, outcomes, strict=True)
                    if got != want
                ]
                wrong += outcomes != wanted
                print(
                    f"{machine}, --jobs {jobs}: {dict(Counter(outcomes))}", *differing, sep="\n  "
                )
    sys.exit("The results differ." if wrong else None)


if __name__ == "__main__":
    main()
