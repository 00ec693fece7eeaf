"""The forking parent stays small, because every child pays for what it holds."""

import subprocess
import sys

from harness.judging.runner import Runner
from harness.model.case import Limits
from harness.model.source import Source
from harness.model.steps import Call
from harness.sandbox.python.calls import make_calls
from harness.sandbox.python.module import Module

HEAVY = {
    *("re", "typing", "json", "enum", "collections", "functools", "dataclasses", "contextlib"),
    *("threading", "socket", "signal", "subprocess", "pathlib", "random", "decimal", "ast"),
}
# Its text must not hold the word that makes a parent load the common modules.
LIST_MODULES = "def solve(): return list(__builtins__['__im' 'port__']('sys').modules)"


def modules_seen_by(source):
    with Runner(1) as runner:
        [result] = make_calls(
            runner.sandbox, Module(Source("s.py", source)), [Call("solve")], Limits()
        )
    return set(result.value)


def test_the_parent_imports_nothing_heavy():
    modules = modules_seen_by(LIST_MODULES)
    assert not modules & HEAVY
    assert {name.partition(".")[0] for name in modules} <= {
        *sys.stdlib_module_names,
        *("__main__", "solution"),
    }
    assert len(modules) < 60


def test_code_that_imports_finds_the_common_modules_loaded():
    assert {"re", "typing", "collections"} <= modules_seen_by(f"import sys\n{LIST_MODULES}")


PAGES_OF_NEW_OBJECTS = """
import sys
from harness.sandbox.python.inside import allocator
scattered = [bytes(300) for _ in range(12_000)]
del scattered[::12]
if sys.argv[1] == "plugged":
    allocator.plug_holes()
new = [bytes(300) for _ in range(600)]
print(len({id(each) >> 12 for each in new}))
"""


def test_new_objects_lie_on_few_pages_once_the_holes_are_plugged():
    scattered, plugged = (
        int(subprocess.check_output([sys.executable, "-c", PAGES_OF_NEW_OBJECTS, how]))
        for how in ("scattered", "plugged")
    )
    assert plugged < scattered / 4
