from random import Random

import pytest

from harness import Grader
from harness.archive.store import Archive
from harness.judging.judge import Judge
from harness.model.source import Source
from harness.sandbox.jobs import Launcher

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


def test_observations_end_at_the_first_wrong_answer(root, runner):
    judge = runner.judge(Archive(root).load("c"))
    made = [runner.sandbox.run(judge.observe_until_wrong(Source("s.py", s))) for s in SOURCES]
    assert list(map(len, made)) == [103, 2, 3, 92, 103, 1]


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


class Listening(Launcher):
    """Keeps each job's reply, to show how its process ended."""

    def __init__(self, launcher):
        self.launcher, self.replies = launcher, []

    def run_all(self, works):
        return self.launcher.run_all(map(self.listen, works))

    async def listen(self, work):
        reply = None
        while True:
            try:
                job = work.send(reply)
            except StopIteration as end:
                return end.value
            self.replies.append(reply := await job)


def until_wrong(root, runner, source):
    case, launcher = Archive(root).load("c"), Listening(runner.sandbox)
    judge = Judge(launcher, case, runner.judge(case).hooks, case.checks)
    made = launcher.run(judge.observe_until_wrong(Source("s.py", source)))
    return [each.passed for each in made], [(e.exit_code, e.stop) for e in launcher.replies]


HANGS = "{}\ndef solve(n):\n    while n == 3:\n        pass\n    return {}\n"
KILLED, ENDED = (-9, b""), (0, b"")


@pytest.mark.parametrize("start", ["", "import numpy"])
def test_code_that_hangs_after_a_wrong_answer_is_ended_before_its_limit(tmp_path, runner, start):
    checks = [f"args: [{n}], expected: {n}" for n in (1, 2, 3, 4)]
    write_case(tmp_path, "c", checks, settings="limits: {cpu_seconds: 30}")
    assert until_wrong(tmp_path, runner, HANGS.format(start, 1)) == ([True, False], [KILLED])


def test_right_code_among_samples_that_are_ended_one_after_another_runs_to_its_end(
    tmp_path, runner
):
    checks = [f"args: [{n}], expected: {n}" for n in (1, 2, 3, 4)]
    write_case(tmp_path, "c", checks, settings="limits: {cpu_seconds: 30}")
    judge = runner.judge(Archive(tmp_path).load("c"))
    # These take from less than the parent's quick wait to more than the wait for a watcher.
    sleeps = "import time\ndef solve(n):\n    time.sleep({})\n    return n"
    sources = []
    for seconds in (0.001, 0.003, 0.005, 0.01):
        sources += [HANGS.format("", 1), HANGS.format("import time", 1), sleeps.format(seconds)]
    works = (judge.observe_until_wrong(Source("s.py", source)) for source in sources)
    passes = [[each.passed for each in made] for made in runner.sandbox.run_all(works)]
    assert passes == [[True, False], [True, False], [True] * 4] * 4


def test_the_first_of_many_checks_get_a_process_of_their_own(tmp_path, runner):
    write_case(tmp_path, "c", ["args: [1], expected: 1"], ["args: [3], expected: 3"] * 400)
    assert until_wrong(tmp_path, runner, HANGS.format("", 0)) == ([False], [ENDED])
    assert until_wrong(tmp_path, runner, "solve = abs") == ([True] * 401, [ENDED, ENDED])


def test_the_stop_does_not_use_up_the_deaths_of_a_later_score(tmp_path, runner):
    first = [f"args: [{n}], expected: 0" for n in (1, 3)]
    settings = "scores: {late: [2]}\nlimits: {cpu_seconds: 30, max_deaths: 1}"
    write_case(tmp_path, "c", first, ["args: [5], expected: 5, hidden: true"], settings=settings)
    assert until_wrong(tmp_path, runner, HANGS.format("", "n")) == ([False, True], [KILLED, ENDED])


def test_slow_code_goes_on_after_an_answer_that_the_hook_may_accept(tmp_path, runner):
    contract = "def accepts(call, actual, expected):\n    return abs(actual) == expected\n"
    checks = [f"args: [{n}], expected: {n}" for n in (1, 2, 3)]
    write_case(tmp_path, "c", checks, contract=contract)
    source = "import time\ndef solve(n):\n    time.sleep(0.1)\n    return -n\n"
    assert until_wrong(tmp_path, runner, source) == ([True] * 3, [ENDED, ENDED])


def test_a_slow_program_is_judged_by_all_that_it_prints(tmp_path, runner):
    write_case(tmp_path, "c", ["stdin: '2', stdout: '4'"] * 2, settings="program: true")
    source = "import time\ntime.sleep(0.15)\nprint({} * int(input()))\n"
    assert until_wrong(tmp_path, runner, source.format(2)) == ([True] * 2, [ENDED] * 2)
    assert until_wrong(tmp_path, runner, source.format(3)) == ([False], [ENDED])


SLOW_AND_RIGHT = """
import time
time.sleep(0.06)
def solve(items):
    print("thinking")
    time.sleep(0.06)
    items.append(1 / len(items))
    open("out.txt", "w").write("done")
    return "ok"
"""
KINDS = [
    "args: [[1]], expected: ok, stdout: thinking, args_after: [[1, 1.0]]",
    "args: [[1]], files_after: {out.txt: done}",
    "args: [[]], raises: ZeroDivisionError, message: !pattern zero",
    "setup: 'solve(xs := [1])', steps: [solve(xs), {run: len(xs), expected: 3}]",
]


def test_slow_right_code_is_not_stopped_in_any_kind_of_check(tmp_path, runner):
    write_case(tmp_path, "c", KINDS)
    passes, endings = until_wrong(tmp_path, runner, SLOW_AND_RIGHT)
    assert (passes, set(endings)) == ([True] * len(KINDS), {ENDED})


@pytest.mark.parametrize("seed", range(3))
def test_outcomes_and_scores_are_those_of_a_whole_run_at_any_speed(tmp_path, seed):
    random = Random(seed)
    forms = "args: [{0}], expected: {0}", "steps: [{{run: solve({0}), expected: {0}}}]"
    variants = [
        [random.choice(forms).format(n) for n in range(start, start + 4)] for start in (0, 4, 8)
    ]
    settings = "scores: {a: [1], b: [2], c: [1, 3]}\nlimits: {max_deaths: 1}"
    write_case(tmp_path, "c", *variants, settings=settings)
    ways = "return -1", "raise ValueError", "os._exit(1)"
    samples = []
    for _ in range(8):
        wrong = {n: random.choice(ways) for n in random.sample(range(12), random.randint(0, 3))}
        body = "".join(f"    if n == {n}: {way}\n" for n, way in wrong.items())
        for pause in (0, 0.015):
            source = (
                f"import os, time\ndef solve(n):\n    time.sleep({pause})\n{body}    return n\n"
            )
            samples.append({"task_id": "c", "solution": source})
    write_samples(tmp_path / "s.jsonl", samples)
    grade(tmp_path, "s.jsonl")
    whole = results(tmp_path / "out")
    grade(tmp_path, "s.jsonl", "--verdict-only")
    for short, full in zip(results(tmp_path / "out"), whole, strict=True):
        assert short["passed_scores"] == full["passed_scores"]
        wrong = [each for each in full["observations"] if each["outcome"] != "passed"]
        assert short["observations"] == wrong[:1]


@pytest.mark.parametrize("hidden", ["false", "true"])
def test_a_score_does_not_depend_on_deaths_in_other_variants(tmp_path, hidden):
    first = [f"args: [{n}], expected: 0" for n in (1, 3, 3, 3)]
    second, third = ([f"args: [{n}], expected: {n}, hidden: {hidden}"] for n in (5, 3))
    settings = "scores: {early: [1], late: [2], last: [2, 3]}\nlimits: {cpu_seconds: 0.1}"
    write_case(tmp_path, "c", first, second, third, settings=settings)
    write_samples(tmp_path / "s.jsonl", [{"task_id": "c", "solution": HANGS.format("", "n")}])
    for flags in ([], ["--verdict-only"]):
        grade(tmp_path, "s.jsonl", *flags)
        assert [line["passed_scores"] for line in results(tmp_path / "out")] == [["late"]]
