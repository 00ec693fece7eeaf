"""An answer that has been judged before gets the result that it would get the first time."""

import pytest

from grading_support import results, write_samples
from support import harness, write_case

CHECKS = "checks:\n" + "".join(f"- {{name: c{n}, args: [{n}], expected: {n}}}\n" for n in range(3))
BODIES = [
    "return n",
    "return n or 7",
    "return float(n)",
    "print(n); return n",
    "return n or __import__('os')._exit(0)",
    "return n if n < 2 else __import__('os')._exit(0)",
]


@pytest.mark.parametrize("flags", [[], ["--verdict-only"]])
def test_the_same_answers_always_give_the_same_result(tmp_path, flags):
    write_case(tmp_path, "same", CHECKS)
    sources = [f"def solve(n): {body}  # {turn}" for turn in range(4) for body in BODIES]
    samples = [{"task_id": "same", "solution": each} for each in sources]
    write_samples(tmp_path / "samples.jsonl", samples)
    harness("grade", "samples.jsonl", "--out", "out", *flags, cwd=tmp_path, status=0)
    graded = [(each["outcome"], each["observations"]) for each in results(tmp_path / "out")]
    first_turn = graded[: len(BODIES)]
    outcomes = [outcome for outcome, _ in first_turn]
    assert outcomes == ["passed", "failed", "passed", "passed", "crashed", "crashed"]
    assert graded == first_turn * 4
