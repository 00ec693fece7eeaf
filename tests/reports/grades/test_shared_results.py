"""Text is rendered once for students with equal results. Each must still get only their own."""

import shutil

import pytest
from click.testing import CliRunner

from harness.cli.grade import command

from grading_support import RIGHT, TELLTALE, UPPER_MIDDLE, all_files, grade, gradebook, median_case
from site_support import Html
from support import strict_json, write, write_case

REMEMBERS = "NAME = []\n" + UPPER_MIDDLE.replace("    if not", "    NAME.append(1)\n    if not")
# The sources of each pair give equal results, or results that Python calls equal.
SOURCES = [
    *[RIGHT.replace("if not numbers", "if False")] * 2,
    *(REMEMBERS.replace("NAME", name) for name in ("seen", "calls")),
    *(f"def median(numbers):\n    return {value}\n" for value in ("1", "True")),
    *(TELLTALE.replace("got", word) for word in ("got", "saw")),
]

ONE = "class/s20.py"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """The class is large enough for helper processes, and each of them meets every source."""
    root = median_case(tmp_path_factory.mktemp("shared"))
    for number, source in enumerate(SOURCES * 5):
        write(root / f"class/s{number}.py", source)
    grade(root, "class")
    grade(root, ONE, out="one")
    return root


@pytest.mark.parametrize("number", [33, 35, 37, 39])
def test_a_students_files_are_the_same_in_a_class_as_alone(root, number):
    grade(root, f"class/s{number}.py", out=f"alone{number}")
    alone, together = (
        {path: data for path, data in all_files(root / out).items() if f"/s{number}" in path}
        for out in (f"alone{number}", "out")
    )
    assert len(alone) == 4
    assert together == alone


def test_students_with_one_error_each_read_their_own_files_name(tmp_path):
    names = ["<b>é&", "a```b", "plain"]
    for name in names:
        write(median_case(tmp_path) / f"class/{name}.py", "def median(numbers):\n    return 1 / 0")
    grade(tmp_path, "class")
    for name in names:
        saved = name.replace("<", "_").replace(">", "_")
        page = Html((tmp_path / f"out/feedback/{saved}.html").read_text())
        tests = strict_json((tmp_path / f"out/gradescope/{saved}/results.json").read_text())[
            "tests"
        ]
        markdown = (tmp_path / f"out/feedback/{saved}.md").read_text()
        for text in (page.text, tests[0]["output"], markdown):
            assert f"{name}.py:2: return 1 / 0" in text


def test_a_students_file_that_cannot_be_written_is_named(root):
    shutil.copytree(root / "one", root / "blocked")
    (root / "blocked/.written.jsonl").unlink()
    (root / "blocked/staff/s20.html").unlink()
    (root / "blocked/staff/s20.html").mkdir()
    done = grade(root, ONE, out="blocked", status=2)
    assert "blocked/staff/s20.html: cannot be written: it is a folder" in done.stderr
    assert not [*(root / "blocked").rglob("*.tmp"), *(root / "blocked").glob(".harness-draft")]


def test_the_draft_of_a_killed_run_is_dropped_and_a_teachers_own_file_stays(root):
    for name in (
        ".harness-draft/new/feedback/s20.md",
        ".harness-draft/new/feedback/gone.md",
        "feedback/notes.txt",
    ):
        write(root / "again" / name, "mine")
    write(root / "again/.harness-grade.json", '{"format": 1}\n')
    grade(root, ONE, out="again")
    files, usual = (all_files(root / out / "feedback") for out in ("again", "one"))
    assert files.pop("notes.txt") == b"mine"
    assert files == usual
    assert not (root / "again/.harness-draft").exists()


def test_the_old_pages_stay_if_the_new_ones_cannot_be_written(root, monkeypatch):
    def fail(*_):
        raise KeyboardInterrupt

    shutil.copytree(root / "one", root / "stopped")
    before = all_files(root / "stopped")
    monkeypatch.setattr("harness.commands.grade_files.Overview.html", fail)
    monkeypatch.chdir(root)
    done = CliRunner().invoke(command, [ONE, "--case", "median", "--out", "stopped", "-j", "1"])
    assert done.exit_code and before.pop("summary.json")
    assert all_files(root / "stopped") == before


def test_a_link_that_leads_out_of_the_folder_is_refused(root, tmp_path):
    shutil.copytree(root / "one", root / "linked", ignore=shutil.ignore_patterns("feedback"))
    (root / "linked/feedback").symlink_to(tmp_path)
    assert "leads out of linked" in grade(root, ONE, out="linked", status=2).stderr
    assert not all_files(tmp_path)
    assert gradebook(root / "linked") == gradebook(root / "one")


def test_a_check_that_variants_repeat_shares_its_words_only_if_all_is_alike(tmp_path):
    checks = [
        "args: [1], expected: 5",
        "args: [1], expected: 5",
        "args: [true], expected: 5",
        "args: [1], expected: 5.0",
        "args: [1], expected: 5, hint: Count again.",
    ]
    variants = [f"checks:\n- {{name: same, {each}}}\n" for each in checks]
    write_case(tmp_path, "count", *variants)
    write(tmp_path / "ann.py", "def solve(n): return 0")
    grade(tmp_path, "ann.py")
    findings = (tmp_path / "out/feedback/ann.md").read_text().split("### Failed: ")[1:]
    own_words = ["and 1 more like it", "solve(True)", "Expected: 5.0", "Count again."]
    for finding, words in zip(findings, own_words, strict=True):
        assert words in finding
