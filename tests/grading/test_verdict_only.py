import pytest

from harness import Grader
from harness.archive.store import Archive
from harness.model.source import Source

from grading_support import DOUBLE, grade, results, write_samples
from support import write, write_case

# The second variant counts its calls, so it passes only if they all share one module.
COUNTING = "seen = []\ndef solve(n):\n    seen.append(n)\n    return {}\n"
SOURCES = {
    COUNTING.format("2 * n if n < 10 else len(seen)"): None,
    COUNTING.format("4"): "check 2",
    DOUBLE: "call 1",
    COUNTING.format("2 * n if n < 10 else len(seen) % 90"): "call 90",
    COUNTING.format("n < 200 and (2 * n if n < 10 else len(seen))"): "secret",
    "import os\nos._exit(0)": "check 1",
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("verdicts")
    write_case(root, "c", ["args: [2], expected: 4", "args: [3], expected: 6"])
    calls = [f"- {{name: call {n}, args: [{n + 10}], expected: {n}}}\n" for n in range(1, 101)]
    secret = "- {name: secret, args: [200], expected: 1, hidden: true}\n"
    write(root / "fixtures/c/variant-2.yaml", "checks:\n" + "".join(calls) + secret)
    return root


def test_later_processes_do_not_start(root, runner):
    judge = runner.judge(Archive(root).load("c"))
    made = [runner.sandbox.run(judge.observe_until_wrong(Source("s.py", s))) for s in SOURCES]
    assert list(map(len, made)) == [103, 2, 102, 102, 103, 2]


def test_the_verdicts_are_the_same_and_one_observation_is_stored(root):
    write_samples(root / "s.jsonl", [{"task_id": "c", "solution": each} for each in SOURCES])
    grade(root, "s.jsonl")
    whole = results(root / "out")
    assert "Reused" not in grade(root, "s.jsonl", "--verdict-only").stdout
    short = results(root / "out")
    assert [line["outcome"] for line in short] == [line["outcome"] for line in whole]
    assert [line["score"] for line in short] == [103, 0, 0, 0, 0, 0]
    for line, full, name in zip(short, whole, SOURCES.values(), strict=True):
        assert line["observations"] == [o for o in full["observations"] if o["check"] == name]
    assert "Reused 6" in grade(root, "s.jsonl", "--verdict-only").stdout


def test_a_grader_gives_verdicts(root):
    with Grader(root, jobs=1, verdict_only=True) as grader:
        right, wrong = grader.grade_many("c", list(SOURCES)[:2])
    assert (right.passed, right.outcome, right.score) == (True, "passed", 103)
    assert (wrong.passed, wrong.outcome, wrong.score, wrong.max_score) == (False, "failed", 0, 103)
    assert [each.actual for each in (*right.observations, *wrong.observations)] == [4]
