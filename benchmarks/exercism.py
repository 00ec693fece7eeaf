"""Imports Exercism's Python track, and compares the verdicts with pytest's.

    python benchmarks/exercism.py CHECKOUT [--mutants 500] [--only NAME,NAME] [--keep DIR]

CHECKOUT is a copy of github.com/exercism/python. With `--mutants`, pytest runs its tests and
changed copies of its examples OUTSIDE the sandbox, so use only a checkout that you trust.
"""

import argparse
import ast
import json
import multiprocessing
import os
import random
import resource
import shutil
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from harness.archive.install import case_files, install
from harness.archive.store import Archive
from harness.importers.tests.case import case_from_tests
from harness.judging.runner import Runner
from harness.model.results import all_passed
from harness.model.source import Source

# Each run of pytest is a fork of a process that has imported it.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["__main__", "pytest", "harness.importers.tests.case"])
SWAPS = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add, ast.And: ast.Or, ast.Or: ast.And}
SWAPS |= {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
SWAPS |= {ast.Eq: ast.NotEq, ast.NotEq: ast.Eq, ast.In: ast.NotIn}
OTHER_NAMES = {"ValueError": "UnicodeError", "list": "tuple", "tuple": "list", "min": "max"}


def lay_out(exercise, folder):
    """Copy an exercise, with its example in the stub's place. Return tests, solution and stub."""
    files = json.loads((exercise / ".meta/config.json").read_text())["files"]
    shutil.copytree(exercise, folder, ignore=shutil.ignore_patterns(".*"))
    solution = folder / files["solution"][0]
    stub = solution.read_bytes()
    shutil.copy(exercise / (files.get("example") or files["exemplar"])[0], solution)
    return [folder / name for name in files["test"] if name.endswith("_test.py")], solution, stub


def change(node):
    """Make one small change to a node, if it is of a kind that has one."""
    match node:
        case ast.BinOp(op=op) | ast.BoolOp(op=op) | ast.AugAssign(op=op) if type(op) in SWAPS:
            node.op = SWAPS[type(op)]()
        case ast.Compare(ops=[op, *_]) if type(op) in SWAPS:
            node.ops[0] = SWAPS[type(op)]()
        case ast.Constant(bool(value)):
            node.value = int(value)
        case ast.Constant(int(value) | float(value)):
            node.value = value + 1
        case ast.Constant(str(value)) if "\n" not in value:
            node.value = value + " "
        case ast.Name(name) if name in OTHER_NAMES:
            node.id = OTHER_NAMES[name]
        case _:
            return False
    return True


def mutant(code, rng):
    tree = ast.parse(code)
    nodes = list(ast.walk(tree))
    return ast.unparse(tree) if any(map(change, rng.sample(nodes, len(nodes)))) else None


def run_pytest(folder, tests, seconds):
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    os.chdir(folder)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    os._exit(pytest.main(["-qx", "--assert=plain", "--tb=no", *tests]))


def pytest_passes(folder, tests, seconds):
    process = FORKS.Process(
        target=run_pytest, args=(folder, [each.name for each in tests], seconds)
    )
    process.start()
    process.join(300)
    process.kill()
    process.join()
    return process.exitcode == 0


def import_all(exercises, work, runner):
    def import_one(exercise):
        tests, solution, stub = lay_out(exercise, work / exercise.name)
        case, done = case_from_tests(tests, solution, runner, exercise.name)
        install(archive, {case.id: case_files(case)})
        judge = runner.judge(archive.load(case.id))
        codes = (solution.read_bytes(), stub)
        return (
            judge,
            tests,
            solution,
            done,
            [all_passed(judge.observe(Source("s.py", e))) for e in codes],
        )

    archive, counts, imported = Archive(work / "archive"), Counter(), []
    for judge, tests, solution, done, passes in runner.map(import_one, exercises):
        counts.update(
            checks=len(done.checks), exposed=len(done.exposed), left_out=len(done.left_out)
        )
        counts.update(
            right=passes == [True, False], calls=sum(e.is_plain_call for e in done.checks)
        )
        notes = [f"{n} exposed: {why}" for why, n in Counter(done.exposed.values()).items()]
        notes += [f"{name} is left out: {why}" for name, why in done.left_out.items()]
        for note in (
            notes + ["the example fails"] * (not passes[0]) + ["the stub passes"] * passes[1]
        ):
            print(f"{judge.case.id}: {note}", flush=True)
        imported.append((judge, tests, solution))
    sealed = counts["checks"] - counts["exposed"]
    print(f"{counts['right']} of {len(exercises)} pass their example and fail their stub.")
    print(f"{sealed} of {counts['checks']} checks are sealed ({sealed / counts['checks']:.1%}).")
    print(
        f"{counts['calls']} are plain calls. {counts['left_out']} tests are left out.", flush=True
    )
    return imported


def compare_mutants(imported, count, work, runner):
    rng, mutants = random.Random(0), {}
    for judge, tests, solution in imported * count:
        if len(mutants) < count and (code := mutant(solution.read_text(), rng)):
            mutants.setdefault(code, (len(mutants), code, judge, tests, solution))

    def verdicts_on(item):
        number, code, judge, tests, solution = item
        folder = shutil.copytree(solution.parent, work / f"mutant-{number}")
        (folder / solution.name).write_text(code)
        limits = replace(judge.case.limits, max_deaths=1)
        ours = all_passed(judge.observe(Source("s.py", code), limits))
        theirs = pytest_passes(folder, tests, int(limits.cpu_seconds) + 3)
        if ours != theirs:
            print(
                f"{judge.case.id}: {folder.name} passes only {'here' if ours else 'pytest'}",
                flush=True,
            )
        return ours, theirs

    verdicts = Counter(runner.map(verdicts_on, mutants.values()))
    both = f"{verdicts[True, True]} pass both and {verdicts[False, False]} fail both"
    print(f"Of {len(mutants)} mutants, {both}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--mutants", type=int, default=0)
    parser.add_argument("--only", default="")
    parser.add_argument("--keep", type=Path, help="A new folder for the archive and the mutants.")
    options = parser.parse_args()
    exercises = [
        e.parents[1] for e in sorted(options.checkout.glob("exercises/*/*/.meta/config.json"))
    ]
    exercises = [e for e in exercises if not options.only or e.name in options.only.split(",")]
    with tempfile.TemporaryDirectory() as scratch, Runner() as runner:
        work = options.keep or Path(scratch)
        (work / "archive").mkdir(parents=True)
        imported = import_all(exercises, work, runner)
        if options.mutants:
            compare_mutants(imported, options.mutants, work, runner)


if __name__ == "__main__":
    main()
