"""`harness grade` against its peers and against a bare fork loop. `make bench` runs this."""

import argparse
import json
import marshal
import os
import shutil
import sys
import tempfile
from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

import workloads
from measuring import HARNESS, measure
from tabulate import tabulate
from workloads import Workload

from harness.sandbox import landlock, readable, seccomp
from harness.sandbox.inside.libraries import GROUPS
from harness.support.workers import available_cores

PEERS = Path(__file__).parent.resolve() / "peers"
LABELS = {
    "harness": "harness grade",
    "fork_loop": "guarded fork loop",
    "tuned_loop": "the loop, with the harness's tuning",
    "evalplus": "EvalPlus",
    "bare_python": "fresh Python, exit status only",
    "fresh_python": "fresh Python, values as JSON",
    "human_eval": "human-eval",
}
# The least that the harness's rate must be, as a multiple of each, on the first workload.
MUST = {"fork_loop": 0.6, "evalplus": 3, "bare_python": 7, "fresh_python": 7}


class Round(NamedTuple):
    seconds: float
    megabytes: float
    verdicts: list[bool]


def run_harness(workload: Workload, workers: int) -> Round:
    out = workload.folder / "out"
    shutil.rmtree(out, ignore_errors=True)
    command = [*HARNESS, "grade", "samples.jsonl", "--out", out, "--jobs", workers]
    seconds, megabytes, *_ = measure(command, workload.folder)
    with (out / "results.jsonl").open() as results:
        return Round(seconds, megabytes, [json.loads(line)["passed"] for line in results])


def run_fork_loop(workload: Workload, workers: int, *flags: str) -> Round:
    library = seccomp.load_library()
    assert library
    ruleset = landlock.build_ruleset(readable.grants([]), landlock.abi_version())
    filters = seccomp.parent_filter(library, True), seccomp.child_filter(library)
    guards = (ruleset, *filters, readable.import_path(), workload.preloaded)
    (workload.folder / "guards.marshal").write_bytes(marshal.dumps(guards))
    script = [sys.executable, "-I", "-S", PEERS / "fork_loop.py"]
    done = measure(
        [*script, "peers.marshal", workers, "guards.marshal", *flags], workload.folder, [ruleset]
    )
    os.close(ruleset)
    return Round(megabytes=done.megabytes, **json.loads(done.output))


def run_other(name: str, workload: Workload, options: argparse.Namespace) -> Round:
    workers = options.workers
    if name == "fork_loop":
        return run_fork_loop(workload, workers)
    if name == "tuned_loop":
        return run_fork_loop(workload, workers, "tuned")
    command = [options.peers_python, PEERS / "run_peer.py", name, "peers.marshal", workers]
    done = measure(command, workload.folder)
    return Round(megabytes=done.megabytes, **json.loads(done.output.splitlines()[-1]))


def take_turns(
    workload: Workload, options: argparse.Namespace
) -> tuple[dict[str, list[Round]], dict[str, list[float]]]:
    """Each runner's rounds, and its time in each over the harness's.

    A machine's speed drifts, so the harness runs just before and just after each of the others.
    """
    ours = [run_harness(workload, options.workers)]
    rounds, ratios = defaultdict(list, harness=ours), defaultdict(list)
    for number, name in product(range(options.rounds), options.against):
        print(f"{workload.name}, round {number + 1}: {LABELS[name]}", file=sys.stderr)
        rounds[name].append(theirs := run_other(name, workload, options))
        ours.append(run_harness(workload, options.workers))
        ratios[name].append(theirs.seconds / mean(each.seconds for each in ours[-2:]))
    return rounds, ratios


def compare(workload: Workload, options: argparse.Namespace) -> list[str]:
    """Print the table, and return what does not hold."""
    rounds, ratios_of = take_turns(workload, options)
    ours = rounds["harness"][0].verdicts
    rows, shortfalls = [], []
    for name in rounds:
        ratios = ratios_of[name] or [1]
        differing = {
            line
            for each in rounds[name]
            for line, verdicts in enumerate(zip(ours, each.verdicts, strict=True), 1)
            if verdicts[0] != verdicts[1]
        }
        rate = workload.size / median(each.seconds for each in rounds[name])
        spread = f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        memory = max(each.megabytes for each in rounds[name])
        rows.append([LABELS[name], f"{rate:.0f}", spread, f"{memory:.0f}", len(differing)])
        if differing:
            shortfalls.append(f"{LABELS[name]} disagrees on lines {sorted(differing)[:20]}")
        if workload.name == workloads.TREE_DIFF and median(ratios) < MUST.get(name, 0):
            shortfalls.append(f"the ratio to {LABELS[name]} is below {MUST[name]}")
    passed = sum(ours)
    print(f"\n{workload.name}: {workload.size:,} submissions, of which {passed:,} pass;", end=" ")
    print(f"{options.workers} workers, {options.rounds} rounds")
    headers = ["Runner", "Per second", "Harness's rate over it", "Peak MB", "Other verdicts"]
    print(tabulate(rows, headers, "github", disable_numparse=True), flush=True)
    return [f"{workload.name}: {shortfall}" for shortfall in shortfalls]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers-python", type=Path, default=".venv-peers/bin/python")
    parser.add_argument("--data", type=Path, help="a folder with HumanEval and its samples")
    parser.add_argument("--against", nargs="+", choices=[*LABELS][1:], default=[*LABELS][1:])
    parser.add_argument("--submissions", type=int, default=3000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--workers", type=int, default=available_cores())
    options = parser.parse_args()
    options.peers_python = options.peers_python.absolute()
    shortfalls = []
    with tempfile.TemporaryDirectory() as name:
        if options.submissions:
            shortfalls += compare(
                workloads.tree_diff(Path(name, "a"), options.submissions), options
            )
        if options.data and options.data.is_dir():
            data = options.data.resolve()
            shortfalls += compare(workloads.humaneval(Path(name, "b"), data, GROUPS[0]), options)
        else:
            print("\nThe HumanEval workload was left out: `--data` names no folder.")
    sys.exit("\n".join(shortfalls) or None)


if __name__ == "__main__":
    main()
