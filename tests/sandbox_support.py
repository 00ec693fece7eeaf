"""Small submissions, judged through real fixture files and the real sandbox."""

import os
import tempfile
import textwrap
from pathlib import Path

import pytest

from harness.archive.store import Archive
from harness.model.source import Source

from support import write_case


def solve(body):
    """A whole source as it is; a bare statement as the body of `solve`."""
    if isinstance(body, bytes) or "def solve" in body:
        return body if isinstance(body, bytes) else textwrap.dedent(body)
    return "import os, sys\ndef solve(*args):\n" + textwrap.indent(textwrap.dedent(body), "    ")


@pytest.fixture
def observe(runner, tmp_path):
    def run(body, *variants, **parts):
        lists = [[variant] if isinstance(variant, str) else variant for variant in variants]
        write_case(tmp_path, "c", *lists, **parts)
        return runner.judge(Archive(tmp_path).case("c")).observe(Source("s.py", solve(body)))

    return run


def outcomes(observations):
    return " ".join(each.outcome for each in observations)


def by_name(rows):
    return pytest.mark.parametrize("row", rows.values(), ids=rows)


QUICK = "limits: {cpu_seconds: 0.2, wall_seconds: 0.4}"

# Finds the memory through which the child replies, as a determined cheat would.
FIND_REPLY = "reply = sys.stdout.buffer.send.__self__\n"


def children(pid):
    return [
        int(child)
        for task in Path(f"/proc/{pid}/task").iterdir()
        for child in (task / "children").read_text().split()
    ]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def parents():
    found = (pid for pid in children(os.getpid()) if is_running(pid))
    return [pid for pid in found if os.readlink(f"/proc/{pid}/cwd").startswith(tempfile.tempdir)]
