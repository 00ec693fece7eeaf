"""Reads a class list: Canvas's gradebook export, Moodle's grading worksheet, or plain CSV."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from harness.errors import InputError, Problem, did_you_mean
from harness.grading.classroom.naming import Download, name_key
from harness.grading.model import CourseSystem, GradeSheet, Student
from harness.support.files import MEGABYTE, as_typed, decode_text, read_file

_MAX_BYTES = 32 * MEGABYTE
_MAX_ROWS_ABOVE_HEADER = 20
# Headings as `name_key` gives them, the best first.
_NAMES = ("student", "name", "fullname", "studentname")
_FIRST_NAMES, _LAST_NAMES = ("firstname", "givenname"), ("lastname", "surname", "familyname")
_IDS = ("id", "studentid", "idnumber", "studentnumber", "sid", "sisuserid")
_LOGINS = ("username", "login", "sisloginid", "email", "emailaddress")
_ASSIGNMENT = re.compile(r"(?P<title>.*) \((?P<id>\d+)\)", re.DOTALL)
_PARTICIPANT = re.compile(r"\D+(\d+)")
_MOODLE_COLUMNS = ("identifier", "fullname", "grade", "maximumgrade", "lastmodifiedgrade")
_NOT_CANVAS_STUDENTS = ("", "pointspossible", "studenttest", "teststudent")
_DOWNLOAD_AGAIN = "Download the file again, and give it as it came."


class _Row(NamedTuple):
    line: int
    cells: list[str]


class Roster:
    """`grade_column` is the heading of the column to fill. Canvas's may also be one of `titles`."""

    def __init__(
        self, path: Path, encoding: str | None, grade_column: str | None, titles: Sequence[str]
    ) -> None:
        self.place = as_typed(path)
        self.students: dict[Student, _Row] = {}
        self.sheet: GradeSheet | None = None
        self._by_key: dict[str, set[Student]] = {}
        self._by_id: dict[str, Student] = {}
        self._header, rows = _table(_text(path, encoding), self.place, grade_column)
        self._keys = list(map(name_key, self._header.cells))
        self.system = _system_of(self._header.cells, grade_column)
        if self.system is CourseSystem.CANVAS:
            self._read_canvas(rows, grade_column, titles)
        elif self.system is CourseSystem.MOODLE:
            self._read_moodle(rows, grade_column or "Grade")
        else:
            for row in rows:
                self._add(row, self._name(row), self._cell(row, _IDS))
        if not self.students:
            raise self._error(
                self._header, "no student follows the headings", "Add a row for each."
            )

    def named(self, text: str) -> list[Student]:
        """Those with this name, id or login. Letter case and punctuation do not count."""
        return sorted(self._by_key.get(name_key(text), ()))

    def owners(self, download: Download) -> list[Student]:
        """A Moodle participant's number is not a user's id, and means nothing in another list."""
        name, number = download.student
        is_canvas = download.system is CourseSystem.CANVAS
        if download.system is self.system or (is_canvas and not self.system):
            if number in self._by_id:
                return [self._by_id[number]]
            # In a quiz's download, nothing divides a name that ends in digits from the id.
            same = (e for e in self.students if name_key(e.name + e.id) == name_key(name + number))
            if (found := list(same)) or self.system:
                return found
        return self.named(name)

    def _error(self, row: _Row, cause: str, cure: str) -> InputError:
        return InputError(Problem(f"{self.place}:{row.line}", cause, cure))

    def _cell(self, row: _Row, headings: Sequence[str]) -> str:
        cells = (row.cells[self._keys.index(each)] for each in headings if each in self._keys)
        return next(cells, "")

    def _name(self, row: _Row) -> str:
        parts = self._cell(row, _FIRST_NAMES), self._cell(row, _LAST_NAMES)
        if all(parts):
            return self._cell(row, ("student", "fullname", "studentname")) or " ".join(parts)
        return self._cell(row, _NAMES) or "".join(parts)

    def _add(self, row: _Row, name: str, number: str) -> None:
        if re.fullmatch(r"\d[.,]\d+E\+\d+", number, re.IGNORECASE):
            cause = f"a spreadsheet has rounded this id to `{number}`"
            raise self._error(row, cause, "Format the column as text, and enter the ids again.")
        number = re.sub(r"^(\d+)[.,]0+$", r"\1", number)
        student = Student(name or self._cell(row, _LOGINS) or number, number)
        if not student.name:
            raise self._error(row, "this row has no name and no id", "Add one, or remove the row.")
        if (other := self._by_id.get(number, student)) in self.students:
            what = f"the id `{number}`" if number else f"the name `{student.name}`"
            cause = f"{what} is also that of `{other.name}`, at line {self.students[other].line}"
            raise self._error(row, cause, "Give each person one row, and an `id` of their own.")
        self.students[student] = row
        if number:
            self._by_id[number] = student
        last, _, first = name.partition(",")
        texts = [name, first + last, self._cell(row, _LAST_NAMES) + self._cell(row, _FIRST_NAMES)]
        others = [self._cell(row, [heading]) for heading in (*_IDS, *_LOGINS)]
        texts += [*others, *(each.partition("@")[0] for each in others)]
        for key in filter(None, map(name_key, texts)):
            self._by_key.setdefault(key, set()).add(student)

    def _read_canvas(self, rows: list[_Row], wanted: str | None, titles: Sequence[str]) -> None:
        column, points, most = self._assignment(wanted, titles), "", 0.0
        for row in rows:
            if name_key(name := self._name(row)) == "pointspossible":
                points, most = row.cells[column], self._number(row, column)
            if name_key(name) not in _NOT_CANVAS_STUDENTS:
                self._add(
                    row, name, self._required(row, self._cell(row, ["id"]), r"(\d+)(?:\.0+)?")
                )
        above = [["Student", "ID", "Section", self._header.cells[column]]]
        above += [["Points Possible", "", "", points]] * bool(points)
        cells = {
            each: [*each, self._cell(row, ["section"]), row.cells[column]]
            for each, row in self.students.items()
        }
        self.sheet = GradeSheet(CourseSystem.CANVAS, above, cells, 3, most)

    def _assignment(self, wanted: str | None, titles: Sequence[str]) -> int:
        headings = enumerate(self._header.cells)
        found = {index: m for index, text in headings if (m := _ASSIGNMENT.fullmatch(text))}
        keys = set(map(name_key, [wanted] if wanted else titles))
        chosen = [i for i, m in found.items() if keys & {*map(name_key, (m[0], *m.groups()))}]
        if len(chosen) == 1 or (len(found) == 1 and not wanted):
            return (chosen or [*found])[0]
        names = [found[index][0] for index in chosen or found]
        cause = "it is not clear which assignment is being graded"
        if wanted and not chosen:
            cause = f"there is no assignment `{wanted}`"
        cure = "Publish the assignment in Canvas, and export the gradebook again."
        if names:
            cure = f"Name one with `--grade-column`: `{'`, `'.join(names[-30:])}`."
        raise self._error(self._header, cause, cure)

    def _read_moodle(self, rows: list[_Row], wanted: str) -> None:
        """Headings depend on the teacher's language, but their order does not."""
        header = self._header
        is_english = "identifier" in self._keys
        if name_key(wanted) not in (self._keys if is_english else self._keys[1:-1]):
            cure = did_you_mean(wanted, header.cells) or "Name Moodle's with `--grade-column`."
            raise self._error(header, f"there is no column `{wanted}` for the grade", cure)
        column = self._keys.index(name_key(wanted), 0 if is_english else 1)
        kept = list(range(len(self._keys)))
        identifier = self._keys.index("identifier") if is_english else 0
        if is_english:
            if "lastmodifiedgrade" not in self._keys or "maximumgrade" not in self._keys:
                cause = "the columns `Maximum grade` and `Last modified (grade)` are needed"
                raise self._error(header, cause, _DOWNLOAD_AGAIN)
            kept = [i for i in kept if self._keys[i] in _MOODLE_COLUMNS or i == column]
        for row in rows:
            # With blind marking there are no names, and the grade is the third column.
            name = self._name(row) if is_english else row.cells[1] * (column > 2)
            participant = row.cells[identifier]
            self._add(row, name or participant, self._required(row, participant, _PARTICIPANT))
        maximum = self._keys.index("maximumgrade") if is_english else column + 1
        most = max((self._number(row, maximum) for row in rows), default=0)
        cells = {each: [row.cells[i] for i in kept] for each, row in self.students.items()}
        above = [[header.cells[i] for i in kept]]
        self.sheet = GradeSheet(CourseSystem.MOODLE, above, cells, kept.index(column), most)

    def _required(self, row: _Row, cell: str, pattern: str | re.Pattern[str]) -> str:
        if not (found := re.fullmatch(pattern, cell)):
            cause = f"`{cell}` is not an id that {self.system} gives"
            raise self._error(row, cause, _DOWNLOAD_AGAIN)
        return found[1]

    def _number(self, row: _Row, column: int) -> float:
        """Both systems write two decimals, after a point or a comma."""
        found = re.fullmatch(r"(\d*|\d{1,3}(?:\D\d{3})+(?=\D))(?:[.,](\d\d?))?", row.cells[column])
        if not found:
            cause = f"`{row.cells[column]}` is not a number of points"
            raise self._error(row, cause, "Grade the assignment in points, written like 100.00.")
        return float(f"0{''.join(filter(str.isdigit, found[1]))}.{found[2] or 0}")


def _text(path: Path, encoding: str | None) -> str:
    data = read_file(path, _MAX_BYTES)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(Problem(as_typed(path), "this is a workbook", "Save it as CSV UTF-8."))
    try:
        text = data.decode(encoding) if encoding else decode_text(data, as_typed(path))
    except (InputError, UnicodeError):
        cure = "Save it as CSV UTF-8, or name its encoding, as in `--roster-encoding cp1252`."
        cause = f"this is not {encoding or 'UTF-8'} text"
        raise InputError(Problem(as_typed(path), cause, cure)) from None
    return unicodedata.normalize("NFC", text.removeprefix("\ufeff"))


def _system_of(headings: list[str], grade_column: str | None) -> CourseSystem | None:
    keys = set(map(name_key, headings))
    if {"id", "section"} <= keys and keys & {"student", "lastname"}:
        is_export = "sisloginid" in keys or any(map(_ASSIGNMENT.fullmatch, headings))
        return CourseSystem.CANVAS if is_export or grade_column else None
    return CourseSystem.MOODLE if grade_column or {"identifier", "grade"} <= keys else None


def _table(text: str, place: str, grade_column: str | None) -> tuple[_Row, list[_Row]]:
    """The row of headings and the rows below it, without empty rows and columns."""
    known = {*_NAMES, *_FIRST_NAMES, *_LAST_NAMES, *_IDS, *_LOGINS, "identifier"}
    known |= {name_key(grade_column)} if grade_column else set()
    starts = [
        (sum(name_key(cell) in known for cell in row.cells), -row.line, -order, delimiter)
        for order, delimiter in enumerate(",;\t|")
        for _, row in zip(range(_MAX_ROWS_ABOVE_HEADER), _rows(text, delimiter), strict=False)
    ]
    count, line, _, delimiter = max(starts, default=(0, 0, 0, ""))
    if not count:
        cure = (
            "Head one column `name`, `id`, `username` or `email`. For a worksheet of Moodle's that "
            "is not in English, name its column for the grade with `--grade-column`."
        )
        raise InputError(Problem(f"{place}:1", "no column says who the students are", cure))
    header, *rows = (row for row in _rows(text, delimiter, place) if row.line >= -line)
    rows = [row for row in rows if row.cells != header.cells]
    for row in rows:
        if any(row.cells[len(header.cells) :]):
            cure = f'Put a name that holds `{delimiter}` in quotes, as in "Lee{delimiter} Ann".'
            cause = "this row has more cells than there are headings"
            raise InputError(Problem(f"{place}:{row.line}", cause, cure))
        row.cells.extend([""] * (len(header.cells) - len(row.cells)))
    columns = [index for index, heading in enumerate(header.cells) if heading]
    header, *rows = (_Row(r.line, [r.cells[i] for i in columns]) for r in (header, *rows))
    return header, rows


def _rows(text: str, delimiter: str, place: str = "") -> Iterator[_Row]:
    """Broken quotes are an error only with a `place`: the delimiter may still be the wrong one."""
    # A student's online text, which Moodle's worksheet holds, may be longer than the usual limit.
    csv.field_size_limit(_MAX_BYTES)
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=bool(place))
    line = 1
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield _Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        cure = "Close each quoted cell with a quote, just before the next cell."
        raise InputError(Problem(f"{place}:{line}", f"this is not CSV: {error}", cure)) from None
