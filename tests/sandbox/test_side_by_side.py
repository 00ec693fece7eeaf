"""Jobs that are handed in together are judged as if each were alone."""

import errno
import os
import resource
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.archive.store import Archive
from harness.errors import HarnessFault
from harness.judging.judge import observe_all, observe_submissions
from harness.judging.runner import Runner
from harness.model.case import Source

from sandbox_support import QUICK, children, outcomes, solve
from support import COMMAND, eventually, write, write_case

CHECKS = ["args: [1], expected: 1", "args: [2], expected: 2", "args: [3], expected: 3, hidden: yes"]
BODIES = {
    "return args[0]": "passed passed passed",
    "import time; time.sleep(99 * (args[0] == 1)); return args[0]": "timeout passed passed",
    "return 2": "failed passed failed",
    "while args[0] == 2: pass\nreturn args[0]": "passed timeout passed",
    "os._exit(0)": "crashed crashed crashed",
    "return sorted(args)[0]": "error error error",
    "open('x', 'a').close(); return len(os.listdir())": "passed failed failed",
    "return len(os.listdir()) + args[0]": "passed passed passed",
}


def judge_on(runner, root, settings=QUICK):
    write_case(root, "c", CHECKS, settings=f"{settings}\nforbid: [sorted]")
    return runner.judge(Archive(root).case("c"))


def test_each_gets_its_own_outcomes_in_order(runner, tmp_path):
    judge = judge_on(runner, tmp_path)
    bodies = [*BODIES] * 3
    observed = observe_submissions([(judge, Source("s.py", solve(body))) for body in bodies])
    assert list(map(outcomes, observed)) == [*BODIES.values()] * 3


def test_a_sleeper_is_watched_while_the_queue_is_full(tmp_path):
    right, sleeper = (Source("s.py", solve(body)) for body in [*BODIES][:2])
    with Runner(1) as runner:
        judge = judge_on(runner, tmp_path)
        runner.sandbox._pool._queue.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1)
        observed = observe_all([(judge, source) for source in [sleeper, *[right] * 30]])
    assert list(map(outcomes, observed)) == [
        "timeout passed passed",
        *["passed passed passed"] * 30,
    ]


def test_closing_the_sandbox_is_no_crash_of_the_code(tmp_path):
    write_case(tmp_path, "c", ["expected: 1"], settings="limits: {cpu_seconds: 99}")
    spinner = Source("s.py", solve("open('started', 'w').close()\nwhile True: pass"))
    with ThreadPoolExecutor(1) as thread, Runner(1) as runner:
        observed = thread.submit(runner.judge(Archive(tmp_path).case("c")).observe, spinner)
        [scratch] = runner.sandbox._pool._scratch_folders
        eventually((Path(scratch) / "started").exists)
    with pytest.raises(HarnessFault):
        observed.result()


def test_a_failed_look_is_our_fault(runner, tmp_path, monkeypatch):
    def out_of_descriptors(_):
        raise OSError(errno.EMFILE, "Too many open files")

    judge = judge_on(runner, tmp_path, "")
    monkeypatch.setattr(os, "scandir", out_of_descriptors)
    with pytest.raises(HarnessFault, match="Too many open files"):
        judge.observe(Source("s.py", solve("import time; time.sleep(1); return args[0]")))


def test_few_descriptors_are_enough(tmp_path):
    write_case(tmp_path, "c", CHECKS)
    write(tmp_path / "s.jsonl", '{"task_id": "c", "solution": "solve = int"}\n' * 300)
    subprocess.run(
        [*COMMAND, "grade", "s.jsonl", "--out", "out", "--jobs", "4"],
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48)),
        check=True,
    )
    assert (tmp_path / "out/results.jsonl").read_text().count('"score":3') == 300


def test_large_replies_are_not_held_by_the_handful(runner, tmp_path):
    judge, finished = judge_on(runner, tmp_path, ""), []

    def work(lengths, scales):
        sources = [Source("s.py", solve(f"return 'a' * {length}")) for length in lengths]
        observed = observe_all([(judge, source) for source in sources], scales=scales)
        finished.append(sum(lengths))
        return [len(each[0].actual) for each in observed]

    lengths = [1] * 200 + [3 << 20] * 24 + [2] * 50
    assert list(runner.map_handfuls(work, lengths)) == lengths
    assert max(finished) < 6 << 20
    assert len(finished) < len(lengths)


def test_a_batch_that_is_given_up_frees_the_sandbox(tmp_path):
    right, sleeper = Source("s.py", "solve = int"), Source("s.py", "import time; time.sleep(999)")
    first_is_back = threading.Event()

    def work(sources, scales):
        if sleeper in sources:
            first_is_back.wait()
        return observe_all([(judge, source) for source in sources], scales=scales)

    with Runner(1) as runner:
        judge = judge_on(runner, tmp_path, "limits: {wall_seconds: 999}")
        results = runner.map_handfuls(work, [right, sleeper])
        next(results)
        first_is_back.set()
        eventually(lambda: any(children(parent.pid) for parent in runner.sandbox._pool._parents))
        results.close()
        assert outcomes(judge.observe(right)) == "passed passed passed"


GATHERING = """
import ctypes
from harness.sandbox.inside import pages
start, end = pages._constant_span(ctypes.cast(ctypes.pythonapi.Py_Main, ctypes.c_void_p).value)
before = ctypes.string_at(start, end - start)
pages.gather_interpreter()
pages.plug_holes()
assert len(before) > 1 << 20 and ctypes.string_at(start, end - start) == before
assert not any("rwx" in line for line in open("/proc/self/maps"))
"""


def test_arranging_the_parents_memory_changes_no_code_and_leaves_none_writable():
    subprocess.run([sys.executable, "-c", GATHERING], check=True)
