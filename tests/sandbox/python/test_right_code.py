"""Right code must not fail."""

import json
import os
import subprocess
import sys
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.archive.install import case_files, install
from harness.archive.schema import validator
from harness.archive.store import Archive
from harness.model import record
from harness.model.case import Case, Implementation, Role, Variant
from harness.model.check import Check
from harness.model.source import Source
from harness.model.steps import Call
from harness.values.codec import decode, to_json

from right_code_support import RETURN_ONE, RIGHT
from sandbox_support import by_name, outcomes, solve
from support import COMMAND, harness, strict_json, write_case
from value_support import exactly, values


@by_name(RETURN_ONE)
def test_ordinary_programs(observe, row):
    seen = observe(row + "\nreturn 1", "expected: 1", "expected: 1")
    assert outcomes(seen) == "passed passed", seen[0].error or seen[1].error


@by_name(RIGHT)
def test_right_code(observe, row):
    body, check = row
    seen = observe(body, check, check)
    assert outcomes(seen) == "passed passed", seen[0].error or seen[1].error


MODES_AND_TIMES = """
import os, pathlib, shutil, tempfile
def solve():
    mode = lambda path: oct(os.stat(path).st_mode & 0o777)
    pathlib.Path('a').touch(); pathlib.Path('a').chmod(0o751); os.utime('a', (1.5, 2.5))
    shutil.copy2('a', 'b')
    with tempfile.NamedTemporaryFile() as file:
        os.fchmod(file.fileno(), 0o640)
        seen = [mode('b'), os.stat('b').st_mtime, mode(file.name)]
    os.mkdir('locked'); shutil.copy('a', 'locked'); os.chmod('locked', 0o555)
    try:
        open('locked/new', 'w')
    except PermissionError:
        return seen
"""


def test_modes_and_times_change_in_the_scratch_folder(observe):
    check = "files: {given: ''}, expected: ['0o751', 2.5, '0o640']"
    seen = observe(MODES_AND_TIMES, [check, check])
    assert outcomes(seen) == "passed passed", seen[0].error or seen[1].error


@pytest.mark.parametrize("name", ["s.py", "<stdin>"])
def test_code_can_read_its_own_source(runner, tmp_path, name):
    function, kind = "def solve():\n    return getsource(solve) + getsource(É)\n", "class É: ...\n"
    write_case(tmp_path, "c", [f"expected: {json.dumps(function + kind)}"], settings="prelude: a=1")
    source = Source(name, f"from inspect import getsource\n{function}{kind}".encode())
    [seen] = runner.judge(Archive(tmp_path).case("c")).observe(source)
    assert seen.passed, seen.error


def test_the_libraries_under_scikit_learn_do_without_the_kernels_files(observe):
    body = """
        import joblib, numpy, threadpoolctl
        def solve():
            assert joblib.Parallel(n_jobs=2)([joblib.delayed(abs)(-1)] * 2) == [1, 1]
            return joblib.cpu_count() > 0, len(threadpoolctl.threadpool_info()) > 0
    """
    [seen] = observe(body, "expected: !tuple [true, true]", settings="limits: {cpu_seconds: 20}")
    assert seen.passed, seen.error


def test_each_variant_gets_a_fresh_module_after_the_prelude(observe):
    body = "def solve():\n    calls.append(1)\n    return len(calls)"
    checks = ["expected: 1", "expected: 2"]
    seen = observe(body, checks, checks, settings="prelude: calls = []")
    assert outcomes(seen) == "passed passed passed passed"


def test_hashes_and_random_numbers_repeat(observe):
    plain = "import random; random.seed(0); print([hash('a'), random.random()])"
    printed = subprocess.check_output([sys.executable, "-c", plain], env={"PYTHONHASHSEED": "0"})
    check = f"expected: {printed.decode().strip()}"
    seen = observe("import random; return [hash('a'), random.random()]", check, check)
    assert outcomes(seen) == "passed passed"


@pytest.mark.parametrize(
    "importing",
    [
        "import random",
        "import os, \\\n    random",
        "from random import*\nimport sys\nrandom = sys.modules['random']",
        "from random \\\n    import seed\nimport sys\nrandom = sys.modules['random']",
        "import importlib; random = importlib.import_module(name='random')",
    ],
)
def test_the_first_hook_to_run_has_a_seeded_random(tmp_path, importing):
    first = Random(0).random()
    contract = f"{importing}\nn = random.random()\ndef accepts(*_): return n == {first}"
    write_case(tmp_path, "c", ["expected: 1"], contract=contract, repaired="def solve(): pass")
    harness("run", cwd=tmp_path, status=0)


def test_prints_belong_to_their_check_and_are_cut_short(observe):
    body = "print('loading')\ndef solve(text, times): print(text * times)"
    checks = [f"args: {args}, expected: null" for args in ("[a, 1]", "[b, 9999]", "[c, 1]")]
    assert [each.output for each in observe(body, checks)] == [
        "loading\na\n",
        "b" * 4096 + "\n[output cut short]",
        "c\n",
    ]


@pytest.mark.parametrize(
    ("source", "line", "words"),
    [
        ("def solve(): pass\n\nname = input()", 3, 'under `if __name__ == "__main__":`'),
        ("import unittest\nunittest.main()\ndef solve(): pass", 2, "exits as it loads; move"),
        ("import os\ndef solve():\n    os.fork()", 3, "may not start a process"),
        ("def solve(:\n    pass", 1, "SyntaxError"),
        ("import json\ndef solve():\n    return json.loads('')", 3, "JSONDecodeError"),
        ("def half(n):\n    return 1 / n\ndef solve():\n    half(0)", 2, "ZeroDivisionError"),
        ("def solved(): pass", None, "is `solved` a misspelling"),
        (b"def solve(): return '\xe9'", 1, "SyntaxError"),
    ],
)
def test_an_error_names_its_line_in_the_source(observe, source, line, words):
    [seen] = observe(source, "expected: 1", settings="prelude: |\n  import math\n  import re")
    assert (seen.outcome, seen.error.line) == ("error", line)
    assert words in seen.error.summary


def test_memory_that_one_check_keeps_does_not_fail_the_next(observe):
    body = "kept = []\ndef solve(n):\n    for _ in range(n): kept.append(bytes(1 << 20))"
    checks = ["args: [999], expected: null", "args: [40], expected: null"]
    assert outcomes(observe(body, checks, settings="limits: {memory_mb: 64}")) == "memory passed"


def test_a_joined_threads_stack_is_free_for_the_next(observe):
    body = """
        import threading
        threading.stack_size(512 << 20)
        def solve():
            thread = threading.Thread(target=int); thread.start(); thread.join()
    """
    assert set(outcomes(observe(body, ["expected: null"] * 300)).split()) == {"passed"}


DEEP_IN_A_THREAD = """
import functools, sys, threading
sys.setrecursionlimit(10**6)
down = functools.cache(lambda n: n and down(n - 1) + 1)
def solve(depth):
    got = []
    thread = threading.Thread(target=lambda: got.append(down(depth)))
    thread.start(); thread.join()
    return got
"""


def test_a_thread_recurses_as_deep_as_in_plain_python(observe):
    # Later versions of Python stop a recursion through C code sooner, whatever the stack.
    depth = {11: 8000, 12: 400, 13: 2000}.get(sys.version_info.minor, 4000)
    plain = f"{DEEP_IN_A_THREAD}assert solve({depth}) == [{depth}]"
    subprocess.run([sys.executable, "-c", plain], check=True)
    assert outcomes(observe(DEEP_IN_A_THREAD, f"args: [{depth}], expected: [{depth}]")) == "passed"


def test_time_is_per_check(observe):
    body = "import time; end = time.process_time() + 0.1\nwhile time.process_time() < end: pass"
    seen = observe(body, ["expected: null"] * 6, settings="limits: {cpu_seconds: 0.3}")
    assert outcomes(seen) == " ".join(["passed"] * 6)


@pytest.mark.parametrize("in_thread", [False, True])
def test_waiting_for_a_core_is_not_charged(tmp_path, in_thread):
    body = """
        import threading, time
        def work():
            end = time.process_time() + 0.15
            while time.process_time() < end: pass
        def solve(in_thread):
            if not in_thread: return work()
            thread = threading.Thread(target=work); thread.start(); thread.join()
    """
    sources = {f"repaired_{n}": solve(body) for n in range(8)}
    limits = "limits: {cpu_seconds: 0.5, wall_seconds: 0.5}"
    write_case(tmp_path, "c", [f"args: [{in_thread}], expected: null"], settings=limits, **sources)
    core = str(min(os.sched_getaffinity(0)))
    command = ["taskset", "-c", core, *COMMAND, "run", "--jobs", "8"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@settings(max_examples=25)
@given(st.lists(values, min_size=1, max_size=8))
def test_any_value_survives_fixture_child_and_record(runner, tmp_path_factory, given_values):
    checks = (Check.of_call(1, str(n), Call("solve", (v,)), v) for n, v in enumerate(given_values))
    # The print keeps a reply from being passed on its bytes alone, so that it is really decoded.
    echo = Source("repaired.py", "def solve(value):\n    print()\n    return value")
    case = Case(
        "c", "T", (Variant(1, tuple(checks)),), (Implementation("repaired", Role.REPAIRED, echo),)
    )
    archive = Archive(tmp_path_factory.mktemp("values"))
    install(archive, {"c": case_files(case)})
    [run] = runner.run([archive.load("c")])
    document = strict_json(to_json(record.case_data(run)).join(record.run_frame(runner.conditions)))
    validator("run").validate(document)
    [result] = document["cases"][0]["results"]
    assert result["passed"]
    for side in ("actual", "expected"):
        assert exactly([decode(each[side]) for each in result["observations"]]) == exactly(
            given_values
        )
