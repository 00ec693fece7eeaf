import gzip
import json
import os
import pty
import subprocess
from collections import Counter
from itertools import combinations

import pytest
from jsonschema import Draft202012Validator

from harness.grading.results.estimates import pass_at_k

from grading_support import DOUBLE, double_case, grade, results, write_samples
from support import COMMAND, PROJECT, strict_json, write, write_case

GOOD = {"task_id": "T/0", "solution": DOUBLE}


@pytest.fixture
def root(tmp_path):
    settings = 'task_id: T/0\nprompt: "def solve(n):\\n"\nlimits: {cpu_seconds: 0.2}'
    double_case(tmp_path, "a", settings)
    double_case(tmp_path, "b", repaired=DOUBLE)
    return double_case(tmp_path, "c", "task_id: T/2", repaired="broken, and never needed")


def test_the_estimator_is_the_share_of_draws_that_hold_a_pass():
    for samples, passed, k in [(6, 0, 2), (6, 2, 1), (6, 2, 3), (6, 4, 3), (7, 1, 7), (9, 3, 4)]:
        draws = list(combinations(range(samples), k))
        assert pass_at_k(samples, passed, k) == sum(min(d) < passed for d in draws) / len(draws)
    assert pass_at_k(100_000, 1, 100) == pytest.approx(0.001)


def test_verdicts_outcomes_and_pass_at_k(root):
    samples = [
        {"task_id": "T/0", "completion": "    return 2 * n"},
        {"task_id": "b", "solution": f"Sure!\n```python\n{DOUBLE}```", "completion": "unused"},
        {"task_id": "T/0", "completion": "    return n * n"},
        {"task_id": "T/0", "completion": "    while True: pass"},
        {"task_id": "a", "completion": "    return (\0"},
        {"task_id": "b", "solution": "#" * 1_100_000},
    ]
    write_samples(root / "s.jsonl", samples)
    done = grade(root, "s.jsonl", "--json", "-k", "1,2", "-k", 3, "--max-deaths", 1)
    lines, summary = results(root / "out"), strict_json(done.stdout)
    assert [(line["outcome"], line["score"]) for line in lines] == [
        ("passed", 2), ("passed", 2), ("failed", 1), ("timeout", 0), ("error", 0),
        ("unreadable", 0),
    ]  # fmt: skip
    assert [each["outcome"] for each in lines[3]["observations"]] == ["timeout", "skipped"]
    assert [line["submission"] for line in lines] == [f"s.jsonl:{n}" for n in range(1, 7)]
    assert summary["pass_at_k"] == {"1": 0.375, "2": 0.75}
    by_task = {case["task_id"]: case["pass_at_k"] for case in summary["cases"]}
    assert by_task == {"T/0": {"1": 0.25, "2": 0.5}, "b": {"1": 0.5, "2": 1}}
    assert summary["tasks_without_samples"] == ["T/2"]
    assert summary["outcomes"] == Counter(line["outcome"] for line in lines)
    assert (root / "out/summary.json").read_text() == done.stdout
    assert not (root / "out/feedback").exists()
    for name, documents in (("grade", lines), ("grade-summary", [summary])):
        schema = json.loads((PROJECT / f"harness/schemas/{name}.schema.json").read_text())
        for document in documents:
            Draft202012Validator(schema).validate(document)

    said = grade(root, "s.jsonl", "-k", 1, "-k", 3, "--max-deaths", 1).stdout
    for text in ("37.5%", "No pass@3: b has only 2 samples", "No samples for 1 task", "T/2"):
        assert text in said


def test_a_samples_own_keys_are_kept_as_strict_json(root):
    own = {"passed": "old", "sample": 3, "model": "é", "logprob": -float("inf"), "cut": "\ud83d"}
    write_samples(root / "s.jsonl", [GOOD | own | {"seed": 2**70}])
    grade(root, "s.jsonl")
    [line] = results(root / "out")
    assert (line["passed"], line["sample"]) == (True, {"passed": "old", "sample": 3})
    assert (line["solution"], line["model"], line["seed"]) == (DOUBLE, "é", 2**70)
    assert (line["logprob"], line["cut"]) == ({"$type": "float", "value": "-inf"}, "\\ud83d")
    assert "Reused 1" in grade(root, "s.jsonl").stdout


def test_files_however_they_were_saved(root):
    line = json.dumps(GOOD)
    write(root / "windows.jsonl", f"\ufeff{line}\r\n\r\n{line}".encode())
    write(root / "packed.jsonl.gz", gzip.compress(line.encode()))
    write(root / "array.json", json.dumps([GOOD, GOOD]))
    write(root / "plain.txt", line)
    grade(root, "windows.jsonl", "packed.jsonl.gz", "array.json", "plain.txt")
    assert [each["submission"] for each in results(root / "out") if each["passed"]] == [
        "windows.jsonl:1", "windows.jsonl:3", "packed.jsonl.gz:1", "array.json:1#1",
        "array.json:1#2", "plain.txt:1",
    ]  # fmt: skip


def test_every_bad_line_is_named_before_anything_is_graded(root):
    bad = {
        '{"task_id": "T/0", ': "not JSON",
        '{"task_id": "T/00", "solution": ""}': "no case for the task `T/00`",
        '{"solution": ""}': "no `task_id`",
        '{"task_id": "b", "completions": []}': "neither",
        '{"task_id": "b", "completion": null}': "must be text",
        "[1]": "not an object",
    }
    write(root / "s.jsonl", "\n".join([json.dumps(GOOD), *bad]))
    said = grade(root, "s.jsonl", status=2).stderr.splitlines()
    for number, cause in enumerate(bad.values(), 2):
        assert any(f"s.jsonl:{number}: " in line and cause in line for line in said), cause
    assert not (root / "out").exists()


def test_a_whole_benchmarks_samples_meet_an_archive_with_a_few_of_its_tasks(root):
    write_samples(root / "s.jsonl", [GOOD | {"task_id": f"T/{n // 2}"} for n in range(100)])
    cause, cure = grade(root, "s.jsonl", status=2).stderr.splitlines()
    assert cause.endswith("s.jsonl:3: there is no case for the task `T/1`, nor for 47 other tasks")
    assert "`--case`" in cure and "Did you mean" not in cure
    assert "left out 98 samples" in grade(root, "s.jsonl", "--case", "a").stdout
    assert [e["submission"] for e in results(root / "out")] == ["s.jsonl:1", "s.jsonl:2"]
    write(root / "fixtures/c/case.yaml", "task_id: [")
    said = grade(root, "s.jsonl", "--case", "a", "--case", "c", status=2).stderr
    assert "The `task_id` of c cannot be read" in said


def test_one_case_is_chosen(root):
    write_samples(root / "s.jsonl", [{"solution": DOUBLE}, GOOD | {"task_id": "b"}, GOOD])
    assert "left out 1 sample" in grade(root, "s.jsonl", "--case", "T/0").stdout
    assert [e["submission"] for e in results(root / "out")] == ["s.jsonl:1", "s.jsonl:3"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nothing.jsonl"], "cannot be read"),
        (["empty.jsonl"], "holds no sample"),
        (["s.parquet"], "Save it as JSON Lines"),
        (["s.jsonl", "./s.jsonl"], "given twice"),
        (["s.jsonl", "a.py"], "separate runs"),
        (["s.jsonl", "--case", "b"], "another case"),
        (["broken.jsonl"], "the case is broken"),
        (["a.py", "-k", "2"], "pass@k is for samples"),
        (["a.py", "-k", "1,0"], "'-k': write whole numbers from 1 up"),
    ],
)
def test_bad_usage(root, arguments, cause):
    write_samples(root / "s.jsonl", [GOOD])
    write_samples(root / "broken.jsonl", [GOOD, GOOD | {"task_id": "T/2"}])
    write(root / "empty.jsonl", "\n")
    write(root / "s.parquet", "PAR1")
    write(root / "a.py", DOUBLE)
    assert cause in grade(root, *arguments, status=2).stderr


def test_awkward_values_reach_every_report(tmp_path):
    checks = ["args: [0], expected: .nan", "args: [1], expected: 1", "args: [2], expected: 1"]
    write_case(tmp_path, "odd", checks)
    code = """\
        import collections, math
        deep = 0
        for _ in range(190):
            deep = {1: deep}
        def solve(n):
            return [math.nan, [10**5000, collections.Counter("aa"), object()], deep][n]
    """
    write(tmp_path / "a.py", code)
    grade(tmp_path, "a.py")
    assert results(tmp_path / "out")[0]["score"] == 1
    assert "Actual:   [10000" in (tmp_path / "out/feedback/a.md").read_text()
    assert "Reused 1" in grade(tmp_path, "a.py").stdout


def test_progress_shows_on_a_terminal_only(root):
    write_samples(root / "s.jsonl", [GOOD] * 3)
    assert grade(root, "s.jsonl").stderr == ""
    screen, terminal = pty.openpty()
    command = [*COMMAND, "grade", "s.jsonl", "--out", "shown"]
    try:
        subprocess.run(command, cwd=root, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
        assert b"3/3" in os.read(screen, 65536)
    finally:
        os.close(screen)
        os.close(terminal)
