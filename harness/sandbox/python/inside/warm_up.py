"""Runs a job of our own in the parent, so that no child has to do anything for the first time.

The first `compile` of a process builds all the AST classes. The first calls of a function
specialise its bytecode, and the first use of a method fills a cache. In a child, each of those
writes would also copy a page.
"""

from __future__ import annotations

import marshal
import sys
from mmap import mmap

from harness.sandbox import caps
from harness.sandbox.python.inside.executor import Executor, forget_the_job, read_job

TYPE_CHECKING = False
if TYPE_CHECKING:
    from harness.sandbox.python.inside.protocol import JobData

_RUNS = 20
_SOURCE = "def solve(*args):\n    return args[0] or [{'a': sorted(args)}, [('b', 1.5)], None]"
_VALUES = ([["a", 1], None, True], 0, "b", 2)


def warm_up() -> None:
    packed = marshal.dumps({**_job()})
    with mmap(-1, len(packed) + caps.REPLY_BYTES) as file:
        file.write(packed)
        for _ in range(_RUNS):
            Executor(read_job(file), file).run()
        _look_up_methods(file, "", 0, [], (), {}, set())
    forget_the_job()
    del sys.modules["solution"]


def _look_up_methods(*values: object) -> None:
    for value in values:
        for name in dir(value):
            getattr(value, name)


def _job() -> JobData:
    arguments = [marshal.dumps(([value], {})) for value in _VALUES]
    calls = ("solve", 0, arguments)
    steps = [
        {"function": "solve", "arguments": each, "has_tags": False, "reading": 0}
        for each in arguments
    ]
    return {
        "memory_bytes": 0,
        "cpu_seconds": 0,
        "step_seconds": 60,
        "file_bytes": 0,
        "module": "solution",
        "sources": [("<warm-up>", _SOURCE)],
        "parts": [],
        "times_each_cell": False,
        "checkpoints": {},
        "notebook_modules": (),
        "files": {},
        "path": "",
        "libraries": 0,
        "groups": [marshal.dumps(steps), marshal.dumps(calls)],
    }
