"""Plain calls travel in a short form. They must give what the same calls give as general steps."""

import marshal
from datetime import date
from decimal import Decimal

import pytest

from harness.judging.inputs import setup_step
from harness.model.case import Limits
from harness.model.source import Source
from harness.model.steps import Call
from harness.sandbox.python.execute import Batch, Execution, call_step, decoded_ahead
from harness.sandbox.python.module import Module

SHARED = [1]
ARGUMENTS = [
    (1, [2, (3,)]),
    {1: "a", (2,): b"b"},
    {"$type": "tuple", "value": [1]},
    [SHARED, SHARED, (SHARED,)],
    [2**70, -0.0, float("inf"), 1j, "\ud800"],
    {256, 8, 0, 16, 1024},
    (Decimal("1.50"), date(2024, 2, 29)),
]
CHANGES_ITS_ARGUMENT = """
def solve(value):
    if type(value) is list and type(value[0]) is list:
        value[0].append(2)
    return ascii(value)
"""


def outcomes(runner, code, steps):
    execution = Execution(Module(Source("solution.py", code)), Limits(memory_mb=256))
    results = runner.sandbox.run(execution.run(Batch([steps])))
    return [(each.value_json, each.output, each.reported_failure) for each in results]


def test_arguments_that_are_decoded_ahead_arrive_the_same(runner):
    encoded = [call_step("solve", Call("solve", (each,)).packed) for each in ARGUMENTS]
    ahead = list(map(decoded_ahead, encoded))
    assert [step["has_tags"] for step in ahead] == [False] * 5 + [True] * 2
    expected = outcomes(runner, CHANGES_ITS_ARGUMENT, encoded)
    assert expected[3][0] == b'"[[1, 2], [1], ([1],)]"'
    assert outcomes(runner, CHANGES_ITS_ARGUMENT, ahead) == expected
    assert outcomes(runner, CHANGES_ITS_ARGUMENT, ahead[:5]) == expected[:5]


@pytest.mark.parametrize(
    "code",
    [
        "def solve(n): return 1 / n",
        "def solve(n): print('x' * 3000 * n); return n",
        "def solve(n): raise SystemExit(n)",
        "def solve(n): return bytes(n << 30)",
        "def solve(n): own = []; own.append(own); return own",
        "def solve(n): globals()['solve'] = abs if n else None",
        "def solv(n): pass",
        "def solve(n):\n    try: return solve(n + 1)\n    except RecursionError: return n",
    ],
)
def test_a_group_of_calls_gives_what_its_steps_give(runner, code):
    calls = [call_step("solve", Call("solve", (n,)).packed) for n in (1, 0, 2)]
    steps = [*calls, setup_step("pass")]
    forms = [type(marshal.loads(Batch([each]).pack()[0])) for each in (calls, steps)]
    assert forms == [tuple, list]
    assert outcomes(runner, code, calls) == outcomes(runner, code, steps)[:-1]


@pytest.mark.parametrize(("kind", "depth"), [("[value]", 150), ("(value,)", 75)])
def test_a_deep_value_comes_back_under_a_tight_recursion_limit(runner, kind, depth):
    code = (
        "import sys\nsys.setrecursionlimit(170)\n"
        f"def solve(depth):\n    value = 0\n    for _ in range(depth): value = {kind}\n"
        "    return value"
    )
    [(value_json, _, failure)] = outcomes(
        runner, code, [call_step("solve", Call("", (depth,)).packed)]
    )
    assert failure is None
    assert value_json.count(b"[") == depth


def test_a_subclass_of_list_that_holds_itself_is_named_as_such(runner):
    code = "class Own(list): pass\ndef solve(): own = Own(); own.append(own); return own"
    [(_, _, failure)] = outcomes(runner, code, [call_step("solve", Call("").packed)])
    assert "contains itself" in failure.message
