"""Imports Exercism's Python track, and compares the verdicts with pytest's.

    python benchmarks/exercism.py CHECKOUT [--mutants 500] [--only NAME,NAME] [--keep DIR]

CHECKOUT is a copy of github.com/exercism/python. With `--mutants`, pytest runs its tests and
changed copies of its examples OUTSIDE the sandbox, so use only a checkout that you trust.
"""

import argparse
import ast
import json
import random
import resource
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness.archive.install import case_files, install
from harness.archive.store import Archive
from harness.errors import InputError
from harness.importers.tests.case import case_from_tests
from harness.judging.runner import Runner
from harness.model.results import all_passed
from harness.model.source import Source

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


def pytest_passes(tests, solution, code):
    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    solution.write_text(code)
    command = [sys.executable, "-B", "-m", "pytest", "-qx", "--assert=plain", "--tb=no", *tests]
    environment = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONHASHSEED": "0"}
    try:
        done = subprocess.run(
            command,
            cwd=solution.parent,
            env=environment,
            capture_output=True,
            timeout=120,
            preexec_fn=limit,
        )
    except subprocess.TimeoutExpired:
        return False
    return done.returncode == 0


def import_all(exercises, work, runner):
    archive, counts, imported = Archive(work / "archive"), Counter(), []
    for exercise in exercises:
        tests, solution, stub = lay_out(exercise, work / exercise.name)
        try:
            case, done = case_from_tests(tests, solution, runner, exercise.name)
            install(archive, {case.id: case_files(case)})
            judge, _ = runner.verified(archive.load(case.id))
        except InputError as error:
            print(f"{exercise.name}: refused: {error}")
            continue
        stub_passes = all_passed(judge.observe(Source("stub.py", stub)))
        counts.update(
            checks=len(done.checks), exposed=len(done.exposed), left_out=len(done.left_out)
        )
        counts.update(right=not stub_passes, calls=sum(each.is_plain_call for each in done.checks))
        notes = [f"{n} exposed: {why}" for why, n in Counter(done.exposed.values()).items()]
        notes += [f"{name} is left out: {why}" for name, why in done.left_out.items()]
        for note in notes + ["the stub passes"] * stub_passes:
            print(f"{exercise.name}: {note}", flush=True)
        imported.append((judge, tests, solution, solution.read_text()))
    sealed = counts["checks"] - counts["exposed"]
    print(f"{counts['right']} of {len(exercises)} pass their example and fail their stub.")
    print(f"{sealed} of {counts['checks']} checks are sealed ({sealed / counts['checks']:.1%}).")
    print(f"{counts['calls']} are plain calls. {counts['left_out']} tests are left out.")
    return imported


def compare_mutants(imported, count, work):
    rng, verdicts, seen = random.Random(0), Counter(), set()
    for judge, tests, solution, example in imported * count:
        if len(seen) == count:
            break
        if (code := mutant(example, rng)) is None or code in seen:
            continue
        seen.add(code)
        ours = all_passed(judge.observe(Source("mutant.py", code)))
        theirs = pytest_passes(tests, solution, code)
        verdicts[ours, theirs] += 1
        if ours != theirs:
            (path := work / f"mutant-{len(seen)}.py").write_text(code)
            print(
                f"{judge.case.id}: {path.name} passes only {'here' if ours else 'pytest'}",
                flush=True,
            )
    print(
        f"Of {len(seen)} mutants, {verdicts[True, True]} pass both",
        f"and {verdicts[False, False]} fail both.",
    )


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
            compare_mutants(imported, options.mutants, work)


if __name__ == "__main__":
    main()
