"""Races against the first release, on what that could do. It comes from git's history."""

import json
import shutil
import subprocess
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import scale
from measuring import HARNESS, measure
from runners import PEERS, Round
from workloads import TREE_DIFF, Race, tree_diff_samples, write_samples

from harness.archive.store import Archive

FIRST_RELEASE = "4608634"
AGAINST = "release 0.1.0"
Program = Sequence[object]


def _first_release(folder: Path) -> Program:
    """The command of that release. `folder/archive` gets its examples, which both can read."""
    code = folder / "release"
    code.mkdir()
    archive = ["git", "-C", Path(__file__).parents[1], "archive", FIRST_RELEASE]
    packed = subprocess.run(archive, capture_output=True)
    if packed.returncode:
        raise FileNotFoundError(f"this clone lacks the commit {FIRST_RELEASE}")
    subprocess.run(["tar", "x"], cwd=code, input=packed.stdout, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", "harness"], cwd=code, check=True)
    for side in ("fixtures", "implementations"):
        shutil.copytree(code / side / TREE_DIFF, folder / "archive" / side / TREE_DIFF)
    return ["env", f"PYTHONPATH={code}", *HARNESS]


def _copy_example(root: Path, count: int) -> None:
    """Replace it by copies in which no two files are the same."""
    for side in ("fixtures", "implementations"):
        example = root / side / TREE_DIFF
        files = {path.name: path.read_bytes() for path in example.iterdir() if path.is_file()}
        shutil.rmtree(example)
        for number in range(count):
            (root / side / f"case-{number}").mkdir()
            for name, content in files.items():
                distinct = content.replace(b"a.txt", b"a%d.txt" % number) + b"# %d\n" % number
                (root / side / f"case-{number}" / name).write_bytes(distinct)


def _races(
    work: str, folder: Path, release: Program, run: Callable[[Program, Path], Round]
) -> list[Race]:
    ours, theirs = (partial(run, each, folder / "archive") for each in (HARNESS, release))
    return [Race(work, AGAINST, ours, theirs, 1)]


def _cold(program: Program, root: Path, arguments: Sequence[object]) -> tuple[float, str]:
    shutil.rmtree(root / "out", ignore_errors=True)
    done = measure(["env", "HARNESS_NO_CACHE=1", *program, *arguments], root)
    return done.seconds, done.output


def grade(folder: Path, options: Namespace) -> list[Race]:
    release = _first_release(folder)
    case = Archive(folder / "archive").load(TREE_DIFF)
    write_samples(
        folder / "archive/samples.jsonl", tree_diff_samples(case, int(3000 * options.share))
    )

    def run(program: Program, root: Path) -> Round:
        arguments = ["grade", "samples.jsonl", "--out", "out", "-j", options.workers]
        seconds, _ = _cold(program, root, arguments)
        with (root / "out/results.jsonl").open() as results:
            return Round(seconds, [json.loads(line)["passed"] for line in results])

    def sandbox_alone() -> Round:
        script = [sys.executable, PEERS / "sandbox_alone.py"]
        seconds, replies = _cold(script, folder / "archive", [TREE_DIFF, options.workers])
        return Round(seconds, [], int(replies))

    [race] = _races("`grade`, cold", folder, release, run)
    return [race, Race("The sandbox's share of it alone", AGAINST, sandbox_alone, race.theirs)]


def _run(workers: int, program: Program, root: Path) -> Round:
    seconds, output = _cold(program, root, ["run", "--json", "-j", workers])
    cases = json.loads(output)["cases"]
    return Round(seconds, [result["passed"] for case in cases for result in case["results"]])


def many_cases(folder: Path, options: Namespace) -> list[Race]:
    release = _first_release(folder)
    _copy_example(folder / "archive", count := int(400 * options.share))
    return _races(f"`run` of {count} cases, cold", folder, release, partial(_run, options.workers))


def many_checks(folder: Path, options: Namespace) -> list[Race]:
    release = _first_release(folder)
    shutil.rmtree(folder / "archive")
    scale.checks(folder / "archive", count := int(30_000 * options.share))
    work = f"`run` of {count:,} checks, cold"
    return _races(work, folder, release, partial(_run, options.workers))


def report(folder: Path, options: Namespace) -> list[Race]:
    release = _first_release(folder)
    _copy_example(folder / "archive", count := int(150 * options.share))

    def run(program: Program, root: Path) -> Round:
        seconds, _ = _cold(program, root, ["report", "--out", "out", "-j", options.workers])
        return Round(seconds, [], count)

    return _races(f"`report` of {count} cases, cold", folder, release, run)


RELEASE_WORKLOADS: dict[str, Callable[[Path, Namespace], list[Race]]] = {
    "release-grade": grade,
    "release-cases": many_cases,
    "release-checks": many_checks,
    "release-report": report,
}
