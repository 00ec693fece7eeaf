"""Each kind of growth at full size and at a tenth of it: time and memory, with no cache."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import language_workloads
import workloads
from measuring import HARNESS, measure
from tabulate import tabulate

from harness.archive.install import install
from harness.archive.starters import example_cases
from harness.archive.store import Archive

Command = list[str]
TESTS_IN_A_FILE = 50
FIX = """\
--- a/maths.py
+++ b/maths.py
@@ -1,2 +1,2 @@
 def double(n):
-    return n + 2
+    return n * 2  # {number}
"""


def submissions(root: Path, count: int) -> Command:
    install(Archive(root), example_cases())
    case = Archive(root).load(workloads.TREE_DIFF)
    workloads.write_samples(root / "samples.jsonl", workloads.tree_diff_samples(case, count))
    return ["grade", "samples.jsonl", "--out", "out"]


def cases(root: Path, count: int) -> Command:
    """Copies of one example, in which no two files are the same."""
    files = example_cases()[workloads.TREE_DIFF]
    for number in range(count):
        for name, content in files.items():
            path = root / name.replace(workloads.TREE_DIFF, f"case-{number}")
            path.parent.mkdir(parents=True, exist_ok=True)
            distinct = content.replace(b"a.txt", b"a%d.txt" % number).replace(
                b"name: modified blob", b"name: modified blob %d" % number
            )
            path.write_bytes(distinct + b"# %d\n" % number)
    return ["run", "--json"]


def _write(root: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def _case(root: Path, lines: list[str], implementations: dict[str, str]) -> Command:
    variant = "\n".join(["checks:", *lines])
    _write(root / "fixtures/c", {"case.yaml": "title: Scale", "variant-1.yaml": variant})
    _write(root / "implementations/c", implementations)
    return ["run", "--json"]


def _echo_case(root: Path, lines: list[str]) -> Command:
    implementations = {
        "buggy.py": "def solve(items): return [*items[:-1], -1]",
        "repaired.py": "def solve(items): return items",
    }
    return _case(root, lines, implementations)


def checks(root: Path, count: int) -> Command:
    return _echo_case(
        root, [f"- {{name: {n}, args: [[{n}]], expected: [{n}]}}" for n in range(count)]
    )


def items(root: Path, count: int) -> Command:
    value = list(range(count))
    return _echo_case(root, [f"- {{name: long, args: [{value}], expected: {value}}}"])


def steps(root: Path, count: int) -> Command:
    lines = [f"  - {{run: 'solve([{n}])', expected: [{n}]}}" for n in range(count)]
    return _echo_case(root, ["- name: long", "  steps:", *lines])


def input_bytes(root: Path, count: int) -> Command:
    _write(root / "fixtures/c", {"big.in": "123456789\n" * (count // 10)})
    check = f"- {{name: big, program: true, stdin: !file big.in, stdout: {count // 10}}}"
    return _case(root, [check], {"repaired.py": "import sys; print(sum(1 for _ in sys.stdin))"})


def package_files(root: Path, count: int) -> Command:
    files = {f"repaired/parts/part{n}.py": f"VALUE = {n}\n" * 100 for n in range(count - 1)}
    imports = "".join(f"import parts.part{n}\n" for n in range(count - 1))
    files["repaired/solution.py"] = f"{imports}def solve(): return parts.part1.VALUE"
    return _case(root, ["- {name: one, expected: 1}"], files)


def imported_tests(root: Path, count: int) -> Command:
    tests = "".join(f"def test_{n}():\n    assert double({n}) == {2 * n}\n" for n in range(count))
    files = {
        "maths.py": "def double(n): return 2 * n",
        "test_it.py": f"from maths import *\n{tests}",
    }
    _write(root, files)
    return ["import", "tests", "test_it.py", "--solution", "maths.py", "--root", "."]


def imported_rows(root: Path, count: int) -> Command:
    rows = [(n, 2 * n) for n in range(count)]
    test = "def test_row(n, twice):\n    assert double(n) == twice\n"
    files = {
        "maths.py": "def double(n): return 2 * n",
        "test_it.py": f"import pytest\nfrom maths import *\nROWS = {rows}\n"
        f"@pytest.mark.parametrize('n, twice', ROWS)\n{test}",
    }
    _write(root, files)
    return ["import", "tests", "test_it.py", "--solution", "maths.py", "--root", "."]


def _project(root: Path, tests: int) -> None:
    """A repository in which every test fails.

    For each failure pytest parses the test's file again, so the files keep a usual size.
    """
    files = {"maths.py": "def double(n):\n    return n + 2\n"}
    for start in range(0, tests, TESTS_IN_A_FILE):
        numbers = range(start + 3, min(start + TESTS_IN_A_FILE, tests) + 3)
        lines = (f"def test_{n}():\n    assert double({n}) == {2 * n}\n" for n in numbers)
        files[f"test_from_{start}.py"] = f"from maths import double\n{''.join(lines)}"
    _write(root, files)
    git = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *arguments], cwd=root, check=True)


def _regress(root: Path, candidates: int) -> Command:
    patches = {f"{n}.diff": FIX.format(number=n) for n in range(candidates)}
    _write(root, patches)
    return ["regress", *patches, "--base", "HEAD", "--python", sys.executable, "--tries", "0"]


def candidates(root: Path, count: int) -> Command:
    _project(root, 20)
    return _regress(root, count)


def project_tests(root: Path, count: int) -> Command:
    _project(root, count)
    return _regress(root, 1)


def compiled_submissions(root: Path, count: int) -> Command:
    workloads.largest_sum_case(root, language_workloads.INPUTS)
    sources = language_workloads.distinct(language_workloads.C, count)
    samples = ({"task_id": "sum", "language": "c", "solution": each} for each in sources)
    workloads.write_samples(root / "samples.jsonl", samples)
    return ["grade", "samples.jsonl", "--out", "out"]


FULL_SIZES: dict[Callable[[Path, int], Command], int] = {
    submissions: 100_000,
    cases: 20_000,
    checks: 100_000,
    items: 1_000_000,
    steps: 10_000,
    input_bytes: 100_000_000,
    package_files: 1_900,
    imported_tests: 3_000,
    imported_rows: 3_000,
    candidates: 100,
    project_tests: 5_000,
    compiled_submissions: 2_000,
}


def main() -> None:
    kinds = {prepare.__name__: prepare for prepare in FULL_SIZES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=kinds, default=[*kinds])
    parser.add_argument(
        "--share", type=float, default=1, help="of the full sizes, for a quick look"
    )
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as name:
        for kind in options.only:
            size, runs = int(FULL_SIZES[kinds[kind]] * options.share), []
            for count in (size // 10, size):
                root = Path(name, kind)
                command = ["env", "HARNESS_NO_CACHE=1", *HARNESS, *kinds[kind](root, count)]
                runs.append(measure(command, root, quiet=True))
                shutil.rmtree(root)
            tenth, full = runs
            rows.append(
                [
                    f"{size:,} {kind}",
                    *(f"{run.seconds:.1f} s, {run.megabytes:.0f} MB" for run in (full, tenth)),
                    f"{full.seconds / tenth.seconds:.1f}",
                ]
            )
    print(
        tabulate(rows, ["Size", "Full", "A tenth", "Time ratio"], "github", disable_numparse=True)
    )


if __name__ == "__main__":
    main()
