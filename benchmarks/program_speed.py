"""Whole programs on standard input: `harness grade` against a fresh Python for each input."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from statistics import median

from measuring import HARNESS, measure

from harness.support.workers import available_cores

INPUTS = 20
MUST = 4
PROGRAM = """\
count = int(input())
numbers = list(map(int, input().split()))
best = running = {start}
for number in numbers{rest}:
    running = max(number, running + number)
    best = max(best, running)
print(best)
# {serial}
"""
# The second is wrong when every number is negative.
VERSIONS = ({"start": "numbers[0]", "rest": "[1:]"}, {"start": "0", "rest": ""})


def write_workload(folder: Path, submissions: int) -> tuple[list[tuple[Path, str]], list[Path]]:
    """The largest sum of neighbouring numbers. Return each input and answer, and the programs."""
    random, checks, inputs = Random(0), [], []
    for index in range(INPUTS):
        numbers = [random.randint(-99, 99 if index else -1) for _ in range(30)]
        answer = max(sum(numbers[a:b]) for b in range(1, 31) for a in range(b))
        stdin = f"30\n{' '.join(map(str, numbers))}\n"
        checks.append({"name": f"input {index}", "stdin": stdin, "stdout": str(answer)})
        inputs.append((folder / f"{index}.in", str(answer)))
        inputs[-1][0].write_text(stdin)
    (case := folder / "fixtures/sum").mkdir(parents=True)
    (case / "case.yaml").write_text("title: The largest sum\nprogram: true\n")
    (case / "variant-1.json").write_text(json.dumps({"checks": checks}))
    programs = [folder / f"program_{number}.py" for number in range(submissions)]
    with (folder / "samples.jsonl").open("w") as samples:
        for number, path in enumerate(programs):
            path.write_text(code := PROGRAM.format(serial=number, **VERSIONS[number % 2]))
            print(json.dumps({"task_id": "sum", "solution": code}), file=samples)
    return inputs, programs


def with_harness(folder: Path, out: str, workers: int) -> tuple[float, list[bool]]:
    command = [*HARNESS, "grade", "samples.jsonl", "--out", out, "--jobs", workers]
    seconds = measure(command, folder).seconds
    with (folder / out / "results.jsonl").open() as results:
        return seconds, [json.loads(line)["passed"] for line in results]


def with_fresh_pythons(
    inputs: list[tuple[Path, str]], programs: list[Path], workers: int
) -> tuple[float, list[bool]]:
    def passes(program: Path) -> bool:
        right = []
        for path, answer in inputs:
            with path.open() as stdin:
                done = subprocess.run([sys.executable, program], stdin=stdin, capture_output=True)
            right.append(done.stdout.decode().strip() == answer)
        return all(right)

    start = time.perf_counter()
    with ThreadPoolExecutor(workers) as threads:
        verdicts = list(threads.map(passes, programs))
    return time.perf_counter() - start, verdicts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--submissions", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--workers", type=int, default=available_cores())
    options = parser.parse_args()
    ratios = []
    with tempfile.TemporaryDirectory() as name:
        inputs, programs = write_workload(Path(name), options.submissions)
        # A fresh Python has no start-up to spread out, so a tenth of the programs gives its rate.
        some = programs[: max(len(programs) // 10, 2)]
        for number in range(options.rounds):
            ours, our_verdicts = with_harness(Path(name), f"out-{number}", options.workers)
            theirs, their_verdicts = with_fresh_pythons(inputs, some, options.workers)
            if their_verdicts != our_verdicts[: len(some)]:
                sys.exit("The verdicts differ.")
            rates = INPUTS * len(programs) / ours, INPUTS * len(some) / theirs
            ratios.append(rates[0] / rates[1])
            print("Runs a second: harness {:,.0f}, a fresh Python {:,.0f}".format(*rates))
    print(f"Ratio: {median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})")
    sys.exit(f"That is below {MUST}." if median(ratios) < MUST else None)


if __name__ == "__main__":
    main()
