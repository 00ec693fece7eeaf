"""Rosters, and the files that go back to Canvas and Moodle."""

import csv
import zipfile

import pytest

from harness.errors import InputError
from harness.grading.classroom.roster import Roster
from harness.grading.classroom.table import read_text

from grading_support import DOUBLE, double_case, grade, gradebook, zipped
from support import strict_json, write

HALF = "def solve(n): return n * n\n"
CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Week 1 (71),Week 2 (72),Current Score
,,,,,Manual Posting,Manual Posting,
    Points Possible,,,,,10.00,5.00,(read only)
"Lee, Ann",11,s1,alee,A,9.00,,90
"Lee, Ann",12,s2,alee2,A,8.00,1.00,80
"Orr, Bo",13,s3,borr,A,,,
"Ray, Cy",14,s4,cray,B,,EX,
"=Sum, Di",15,s5,dsum,B,,4.00,
Group 7,16,s6,g7,B,,,
"Student, Test",99,,abc,A,,,
"""
MOODLE = """\
\ufeffIdentifier,"Full name","Email address",Status,Grade,"Maximum grade","Grade can be changed",\
"Last modified (submission)","Last modified (grade)","Feedback comments"
"Participant 31","Zoë van_Dam",zoe@example.org,Submitted,,100.00,Yes,-,-,
"Participant 32","Bo Orr",bo@example.org,"No submission",,100.00,Yes,-,-,
"""


def graded(root, roster, files, *options, status=0):
    write(double_case(root) / "roster.csv", roster.encode())
    write(root / "class.zip", zipped(files))
    return grade(root, "class.zip", "--roster", "roster.csv", *options, status=status)


def read(path, encoding, column, titles):
    return Roster(read_text(path, encoding), path.name, column, titles)


def scores(root):
    return [(row["student"], row["student_id"], row["score"]) for row in gradebook(root / "out")]


def table(path):
    return list(csv.reader(path.read_text().splitlines()))


@pytest.mark.parametrize("encoding", [None, "utf8"])
def test_a_byte_order_mark_is_no_part_of_the_first_heading(tmp_path, encoding):
    roster = read(write(tmp_path / "moodle.csv", MOODLE.encode()), encoding, None, [])
    assert roster.sheet.above[0][0] == "Identifier"


def test_canvas_gets_its_own_column_filled_in(tmp_path):
    files = {"leeann_11_901_a.py": DOUBLE, "leeann_LATE_12_902_a.py": HALF}
    files |= {"orrbo_77_903_a.py": DOUBLE, "group_716_question_5_904_a.py": DOUBLE}
    assert "`Week 1 (71)`, `Week 2 (72)`" in graded(tmp_path, CANVAS, files, status=2).stderr
    said = graded(tmp_path, CANVAS, files, "--grade-column", "week 2").stdout
    assert "`Week 2 (72)`, scaled to 5" in said and "`orrbo_77_903_a.py` was not graded" in said
    assert table(tmp_path / "out/upload/canvas.csv") == [
        ["Student", "ID", "Section", "Week 2 (72)"],
        ["Points Possible", "", "", "5.00"],
        ["Group 7", "16", "B", "5"],
        ["Lee, Ann", "11", "A", "5"],
    ]
    summary = strict_json((tmp_path / "out/summary.json").read_text())
    assert summary["unmatched"] == ["orrbo_77_903_a.py"]
    reason = "the roster's 1.00 stays, in place of 2.5"
    assert summary["not_uploaded"] == [
        {"student": "Lee, Ann", "student_id": "12", "reason": reason}
    ]
    grade(tmp_path, "class.zip")
    assert not (tmp_path / "out/upload").exists()


def test_moodle_gets_its_worksheet_and_a_zip_of_feedback(tmp_path):
    graded(tmp_path, MOODLE, {"Zoë van Dam_31_assignsubmission_file/a.py": HALF}, "--missing=zero")
    assert table(tmp_path / "out/upload/moodle.csv") == [
        ["Identifier", "Full name", "Grade", "Maximum grade", "Last modified (grade)"],
        ["Participant 32", "Bo Orr", "0", "100.00", "-"],
        ["Participant 31", "Zoë van_Dam", "50", "100.00", "-"],
    ]
    with zipfile.ZipFile(tmp_path / "out/upload/moodle-feedback.zip") as archive:
        assert [name.split("_")[1] for name in archive.namelist()] == ["32", "31"]
        feedback = archive.read("Zoë van Dam_31_assignsubmission_file_/feedback.md")
    assert feedback == (tmp_path / "out/feedback/Zoë van_Dam_31.md").read_bytes()


def test_a_plain_roster_matches_whole_names_and_no_participant_number(tmp_path):
    roster = "name,id,email\nAnn Lee,31,\nBo Orr,32,\nCy,33,c@x.org\nDi,34,\nDi,35,\nEd,36,\n"
    files = {"Bo Orr_31_assignsubmission_file/a.py": DOUBLE, "mon/hw_double_ann-lee.py": HALF}
    files |= {"tue/C/a.py": DOUBLE, "di.py": DOUBLE, "35.py": HALF, "ed_wood.py": DOUBLE}
    said = graded(tmp_path, roster, files).stdout
    assert [score for *_, score in scores(tmp_path)] == ["1", "2", "2", "", "1", ""]
    assert "could be Di (34) or Di (35)" in said and "`ed_wood.py` was not graded" in said
    assert not (tmp_path / "out/upload").exists()
    assert "no file belongs" in graded(tmp_path, roster, {"x.py": "1"}, status=2).stderr


def test_two_files_of_one_path_that_are_nobodys_are_refused_with_a_message(tmp_path):
    files = {"mon/x.py": DOUBLE, "mon\\x.py": HALF}
    said = graded(tmp_path, "name\nAnn Lee\n", files, status=2).stderr
    assert "no file belongs to anyone on it, such as `mon/x.py`" in said


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('Class list\n\n,Name,ID,\n,"Zoë Lee",7.0,\n,,,\n'.encode("utf-8-sig"), None),
        ("sep=;\r\nLast name;First name;Student ID\r\nLee ; Zoë;7\r\n".encode("cp1252"), "cp1252"),
        ("name\tid\rZoe\u0308 Lee\t7\r".encode("utf-16"), None),
    ],
)
def test_a_roster_as_spreadsheets_save_it(tmp_path, text, encoding):
    roster = read(write(tmp_path / "r.csv", text), encoding, None, [])
    assert list(roster.students) == [("Zoë Lee", "7")]


@pytest.mark.parametrize(("text", "points"), [(CANVAS, 5), (MOODLE[1:], 100)])
def test_the_order_of_columns_does_not_count(tmp_path, text, points):
    with (tmp_path / "r.csv").open("w", encoding="utf-8") as file:
        csv.writer(file).writerows(row[::-1] for row in csv.reader(text.splitlines()))
    usual = read(write(tmp_path / "usual.csv", text.encode()), None, None, ["Week 2"])
    turned = read(tmp_path / "r.csv", None, None, ["Week 2"])
    assert (list(turned.students), turned.sheet.points) == (list(usual.students), points)


def test_moodles_worksheet_in_another_language(tmp_path):
    text = "ID;Name;Status;Bewertung;Bestwertung;Geändert\nTeilnehmer/in31;Zoë;;;1.000,50;-\n"
    sheet = read(write(tmp_path / "r.csv", text), None, "Bewertung", []).sheet
    assert (list(sheet.rows), sheet.column, sheet.points) == ([("Zoë", "31")], 3, 1000.5)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("colour\nred\n", r"r.csv:1: no column"),
        ("", "no column"),
        ("name\n", "no student"),
        ("name,id\nAnn,1\nBo,1\n", r"r.csv:3: the id `1` is also that of `Ann`, at line 2"),
        ("name\nAnn\nAnn\n", "r.csv:3: the name"),
        ("name,id\nLee, Ann,1\n", "r.csv:2: this row has more cells"),
        ('name,id\n"Ann,1\nBo,2\n', "r.csv:2: this is not CSV"),
        ("name,id\nAnn,1.23E+11\n", "rounded"),
        ("name\nZoë\n".encode("cp1252"), "--roster-encoding"),
        (zipped({"a": ""}), "workbook"),
        (MOODLE.replace("100.00", '"Poor,Good"'), "not a number of points"),
    ],
)
def test_a_roster_that_is_refused(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        read(write(tmp_path / "r.csv", text), None, None, [])


GROUPS = """\
Identifier,Full name,Status,Group,Grade,Maximum grade,Last modified (grade)
Participant 31,Ann,Submitted,R&D_1,,10.00,-
Participant 32,Bo,Submitted,R&D_1,,10.00,-
Participant 33,Cy,Submitted,Team 1,,10.00,-
Participant 34,Di,No submission,Team 2,,10.00,-
Participant 35,Ed,Submitted,Default group,,10.00,-
"""
IN_GERMAN = "ID,Name,Status,Gruppe,Bewertung,Bestwertung,Geändert\n" + GROUPS.partition("\n")[2]
SINCE_4_1 = {"Ramp;D 1_34": DOUBLE, "Team 1_31": HALF, "Default group": DOUBLE}
BEFORE_4_1 = {"R&D 1-Ann_31": DOUBLE, "R&D 1-Bo_32": DOUBLE, "Team 1-Cy_33": HALF}


@pytest.mark.parametrize(
    ("roster", "folders"),
    [
        (GROUPS, SINCE_4_1 | {"Team 21_34": DOUBLE}),
        (IN_GERMAN, SINCE_4_1),
        (GROUPS, BEFORE_4_1 | {"Default group-Ed_35": DOUBLE}),
    ],
)
def test_every_member_of_a_moodle_group_gets_its_grade(tmp_path, roster, folders):
    files = {f"{name}_assignsubmission_file/a.py": code for name, code in folders.items()}
    graded(tmp_path, roster, files, "--grade-column", roster.split(",")[4])
    heading, *rows = table(tmp_path / "out/upload/moodle.csv")
    grades = {row[1]: row[len(heading) - 3] for row in rows}
    assert grades == {"Ann": "10", "Bo": "10", "Cy": "5", "Ed": "10"}


def test_an_absent_student_has_no_row_whatever_their_cell_holds(tmp_path):
    cells = {"ann": "", "bo": "", "cy": "B+", "di": "complete", "ed": "N/A", "fay": "", "gus": ""}
    roster = "Student,ID,Section,Week 1 (71)\nPoints Possible,,,10\n"
    roster += "".join(f"{name},{n},A,{cell}\n" for n, (name, cell) in enumerate(cells.items()))
    files = {"ann_0_901_a.py": HALF, "fay_5_902_a.pdf": "", "nobody.py": DOUBLE}
    files |= {"gus_6_903_a.py": DOUBLE, "gus_6_904_b.py": HALF}
    said = graded(tmp_path, roster, files).stdout
    assert table(tmp_path / "out/upload/canvas.csv")[2:] == [["ann", "0", "A", "5"]]
    assert "gus (6): their work on double is ambiguous" in said
    graded(tmp_path, roster, files, "--missing", "zero", "--overwrite-grades")
    rows = table(tmp_path / "out/upload/canvas.csv")[2:]
    assert [(row[0], row[3]) for row in rows] == [("ann", "5"), ("bo", "0"), ("fay", "0")]


def test_half_a_grade_is_not_uploaded_while_a_file_matches_nobody(tmp_path):
    files = {"borr_double.py": DOUBLE, "bor_again.py": DOUBLE}
    options = ("--case", "double", "--case", "again", "--grade-column", "week 2")
    said = graded(double_case(tmp_path, "again"), CANVAS, files, *options).stdout
    assert "Orr, Bo (13): a file that matched nobody may be their work on again" in said
    assert table(tmp_path / "out/upload/canvas.csv")[2:] == []


@pytest.mark.parametrize(
    ("roster", "cure"),
    [
        ("Student,ID,Section,Week 1 (71)\nann,31,A,B+\n", "Display Grade as"),
        ("Student,ID,Section,Week 1 (71)\nann,31,A,incomplete\n", "Display Grade as"),
        (MOODLE.replace("Maximum grade", "Scale").replace("100.00", '"No\nYes"'), "grade type"),
    ],
)
def test_a_column_that_is_not_in_points_is_refused(tmp_path, roster, cure):
    said = graded(tmp_path, roster, {"ann_31_901_a.py": DOUBLE}, status=2).stderr
    assert cure in said and "leave out `--roster`" in said
    assert not (tmp_path / "out").exists()
