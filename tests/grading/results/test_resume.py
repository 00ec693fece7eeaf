"""Nothing is lost, and only unchanged work is reused."""

import gc
import random
import resource
import signal
import subprocess
import time
import tracemalloc
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from harness.errors import HarnessFault
from harness.grading.model import Form, GradeRecord, Submission, Task
from harness.grading.results import lines as lines_module
from harness.grading.results.driver import grade_into
from harness.grading.results.folder import ResultsFolder
from harness.grading.results.lines import LineFormat
from harness.model.case import Case, Limits, Variant
from harness.model.check import Check
from harness.model.results import Conditions
from harness.model.steps import Call

from grading_support import (
    DOUBLE,
    all_files,
    double_case,
    grade,
    gradebook,
    results,
    write_samples,
)
from support import COMMAND, eventually, write

# Its print differs each time that it runs, and so shows whether a result was reused.
TELLS = "import os\nprint(os.urandom(8).hex())\n" + DOUBLE
CONDITIONS = Conditions("3.11.0", datetime.now(UTC), ("landlock",))
CASE = Case("c", "A case", (Variant(1, (Check.of_call(1, "one", Call("solve"), 1),)),))


def sample(code):
    return {"task_id": "double", "solution": code}


def start(root, **options):
    command = [*COMMAND, "grade", "s.jsonl", "--out", "out", "--jobs", "2"]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=root, **pipes, **options)


def wait_for(process, path, size):
    while not (path.exists() and path.stat().st_size >= size):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)


def prints(out):
    return [line["observations"][0]["output"] for line in results(out)]


def test_a_run_killed_at_random_moments_ends_as_an_unbroken_one(tmp_path):
    kinds = [DOUBLE, "def solve(n): return n * n", "def solve(", "import os; os._exit(0)"]
    samples = [sample(f"{kinds[n % 4]}\n# {n}") for n in range(400)]
    write_samples(double_case(tmp_path) / "s.jsonl", samples)
    grade(tmp_path, "s.jsonl", out="unbroken")
    whole, path = (tmp_path / "unbroken/results.jsonl").read_bytes(), tmp_path / "out/results.jsonl"
    chance, cut_short = random.Random(6), 0
    for size in [0, *sorted(chance.sample(range(len(whole) * 3 // 4), 4))]:
        with start(tmp_path) as process:
            wait_for(process, path, size)
            time.sleep(chance.random() / 100)
            process.kill()
        assert whole.startswith(path.read_bytes())
        cut_short += path.stat().st_size < len(whole)
    assert cut_short >= 3
    assert "Reused" in grade(tmp_path, "s.jsonl").stdout
    assert all_files(tmp_path / "out") == all_files(tmp_path / "unbroken")


def test_a_second_run_is_turned_away_and_ctrl_c_keeps_the_work(tmp_path):
    double_case(tmp_path, settings="limits: {wall_seconds: 200}")
    samples = [sample(DOUBLE), sample("import time; time.sleep(200)")]
    write_samples(tmp_path / "s.jsonl", samples)
    with start(tmp_path) as first:
        try:
            wait_for(first, tmp_path / "out/results.jsonl", 1)
            assert "another run" in grade(tmp_path, "s.jsonl", status=2).stderr
            first.send_signal(signal.SIGINT)
            assert first.wait(60) == 130
        finally:
            first.kill()
    assert [line["passed"] for line in results(tmp_path / "out")] == [True]


def test_a_stopped_run_leaves_the_earlier_gradebook_and_feedback(tmp_path):
    double_case(tmp_path, settings="limits: {wall_seconds: 200}")
    write(tmp_path / "class/a.py", DOUBLE)
    grade(tmp_path, "class")
    before = all_files(tmp_path / "out")
    write(tmp_path / "class/b.py", "import time; time.sleep(200)")
    with subprocess.Popen([*COMMAND, "grade", "class", "--out", "out"], cwd=tmp_path) as second:
        try:
            eventually(lambda: not (tmp_path / "out/summary.json").exists())
            second.send_signal(signal.SIGINT)
            assert second.wait(60) == 130
        finally:
            second.kill()
    del before["summary.json"]
    assert all_files(tmp_path / "out") == before


def test_only_unchanged_work_is_reused(tmp_path):
    out = tmp_path / "out"
    for name in "bcd":
        write(double_case(tmp_path) / f"class/{name}.py", TELLS)
    grade(tmp_path, "class")
    before = prints(out)
    assert len(set(before)) == 3

    write(tmp_path / "class/a.py", TELLS + "# late")
    write(tmp_path / "class/c.py", TELLS.replace("2 * n", "n * n"))
    (tmp_path / "class/d.py").unlink()
    grade(tmp_path, "class")
    after = prints(out)
    assert [each in before for each in after] == [False, True, False, True]
    assert [row["score"] for row in gradebook(out)] == ["2", "2", "1", "2"]

    variant = tmp_path / "fixtures/double/variant-1.yaml"
    write(variant, variant.read_text().replace("10", "25"))
    grade(tmp_path, "class")
    assert not set(prints(out)) & set(after)
    assert [row["score"] for row in gradebook(out)] == ["1", "1", "2", "1"]


def test_samples_in_a_class_folder_lose_neither_results_nor_a_teachers_files(tmp_path):
    out = tmp_path / "out"
    for name in "abc":
        write(double_case(tmp_path) / f"class/{name}.py", TELLS + f"# {name}")
    assert not grade(tmp_path, "class").stderr
    own = ["feedback/my-notes.md", "gradescope/mine/results.json"]
    for name in own:
        write(out / name, "mine")
    before = all_files(out)

    write_samples(tmp_path / "s.jsonl", [sample(DOUBLE)])
    assert "leave out 3 earlier results" in grade(tmp_path, "s.jsonl").stderr
    assert (out / "set-aside.jsonl").read_bytes() == before["results.jsonl"]
    assert sorted(all_files(out / "feedback")) == ["my-notes.md"]
    assert (out / "earlier-1/gradebook.csv").read_bytes() == before["gradebook.csv"]

    assert "Reused 3" in grade(tmp_path, "class/a.py").stdout
    after = {name: data for name, data in all_files(out).items() if "earlier-1" not in name}
    assert after.pop("set-aside.jsonl").count(b"\n") == 1
    assert after == before


def test_all_that_a_result_depends_on_is_in_its_fingerprint(monkeypatch):
    task = Task("c", "code", Form.SOLUTION)

    def fingerprint(case=CASE, conditions=CONDITIONS, task=task, software=""):
        return LineFormat([case], conditions, software).fingerprint(task)

    seen = [
        fingerprint(),
        fingerprint(task=task._replace(code="code ")),
        fingerprint(task=task._replace(form=Form.COMPLETION)),
        fingerprint(software="other"),
        fingerprint(replace(CASE, prompt="x")),
        fingerprint(replace(CASE, limits=Limits(max_deaths=1))),
        fingerprint(conditions=replace(CONDITIONS, python="3.11.1")),
        fingerprint(conditions=replace(CONDITIONS, confinement=())),
    ]
    assert fingerprint(conditions=replace(CONDITIONS, recorded_at=datetime.now(UTC))) == seen[0]
    monkeypatch.setattr(lines_module, "__version__", "next")
    assert len({*seen, fingerprint()}) == len(seen) + 1


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("out/gradebook.csv", "mine", "did not write"),
        ("out/results.jsonl", '{"task_id": "x"}', "did not write"),
        ("out/.harness-grade.json", '{"format": 2}', "format 2"),
        ("out", "a file", "not a folder"),
    ],
)
def test_what_is_not_ours_is_left_alone(tmp_path, name, content, cause):
    write(double_case(tmp_path) / "a.py", DOUBLE)
    write(tmp_path / name, content)
    assert cause in grade(tmp_path, "a.py", status=2).stderr
    assert (tmp_path / name).read_text() == content


def test_results_inside_the_class_folder_are_no_student_and_no_input(tmp_path):
    write(double_case(tmp_path) / "class/a.py", DOUBLE)
    for out in ("class/old", "class/new", "class/new"):
        grade(tmp_path, "class", out=out)
        assert [line["student"] for line in results(tmp_path / out)] == ["a"]
    done = grade(tmp_path, "class/new/results.jsonl", out="class/new", status=2)
    assert "written over" in done.stderr


class Counting:
    """Takes the place of the sandbox, and reads ahead in chunks as a cluster would."""

    conditions = CONDITIONS

    def __init__(self):
        self.count = 0

    def map(self, tasks):
        while chunk := [task for _, task in zip(range(7), tasks, strict=False)]:
            self.count += len(chunk)
            yield from (GradeRecord("failed", 0, f'["{task.code}"]') for task in chunk)


def drive(path, numbers, stop_after=None):
    submissions = (
        Submission(f"s:{line}", Task("c", str(number), Form.SOLUTION))
        for line, number in enumerate(numbers)
    )
    backend = Counting()
    with ResultsFolder(path) as folder:
        finished = grade_into(folder, submissions, LineFormat([CASE], CONDITIONS), backend)
        for count, _ in enumerate(finished):
            if count == stop_after:
                break
    return backend.count


def test_any_series_of_changes_stops_and_torn_lines_ends_right(tmp_path):
    chance, path = random.Random(1), tmp_path / "out/results.jsonl"
    for _ in range(30):
        for _ in range(3):
            drive(path.parent, chance.choices(range(20), k=30), chance.randrange(30))
            for file in path.parent.glob("*.jsonl"):
                data = file.read_bytes()
                file.write_bytes(
                    data[: chance.randrange(len(data) + 1)] + chance.choice([b"", b"\0\n"])
                )
        numbers = chance.choices(range(20), k=chance.randrange(1, 30))
        drive(path.parent, numbers)
        found = [(line["submission"], line["observations"]) for line in results(path.parent)]
        assert found == [(f"s:{line}", [str(number)]) for line, number in enumerate(numbers)]
        assert not (path.parent / ".earlier.jsonl").exists()


def test_work_that_was_set_aside_outlives_another_stop(tmp_path):
    drive(tmp_path, range(100))
    drive(tmp_path, range(-1, 100), stop_after=10)
    assert drive(tmp_path, range(-1, 100)) == 0
    assert not (tmp_path / "set-aside.jsonl").exists()


def test_identical_samples_that_leave_are_each_kept(tmp_path):
    assert [drive(tmp_path, [7] * count) for count in (20, 5, 21)] == [20, 0, 1]
    assert not (tmp_path / "set-aside.jsonl").exists()


@pytest.mark.parametrize("earlier", [range(0), range(1, 100)])
def test_a_full_disk_is_our_fault_and_loses_nothing(tmp_path, earlier):
    drive(tmp_path / "unbroken", range(100))
    drive(tmp_path / "out", earlier)
    # A limit on the size of a file fails a write part of the way through, as a full disk does.
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (15_000, usual[1]))
    try:
        with pytest.raises(HarnessFault, match="run the same command again"):
            drive(tmp_path / "out", range(100))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    kept = (tmp_path / "out/results.jsonl").read_text().count("\n")
    assert kept > 50
    assert drive(tmp_path / "out", range(100)) == 100 - kept
    assert all_files(tmp_path / "out") == all_files(tmp_path / "unbroken")


def test_memory_is_flat_also_when_resuming(tmp_path):
    def peak(count):
        # This empties Python's lists of free tuples, so that both runs start alike.
        gc.collect()
        tracemalloc.start()
        try:
            runs = (range(count), range(count), range(-1, count))
            assert [drive(tmp_path / str(count), numbers) for numbers in runs] == [count, 0, 1]
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    # The first run pays for the imports. The queues are full at 1,000 results. Python 3.12 also
    # keeps a text in a cache of its own for each class pattern that it matches, up to about 2,000.
    peak(10)
    assert peak(2000) + 30_000 > peak(3000)
