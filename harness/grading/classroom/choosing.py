"""Which of a student's files answers a case. Where that is not clear, nothing is guessed."""

import codecs
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from harness.errors import InputError
from harness.grading.classroom.naming import is_python
from harness.grading.classroom.uploads import Upload
from harness.grading.model import Form, NotRun, NotRunReason, Student, Submission, Task
from harness.support.files import MAX_SOURCE_BYTES

_MAX_NAMES_SHOWN = 5


class StudentFile(NamedTuple):
    """An upload, what the student called it, and the case that its path mentions, if any.

    It `is_exact` if its own name is that case's, with nothing added but the student's.
    """

    upload: Upload
    name: str
    case: str
    late: bool
    is_exact: bool = False


class _File(NamedTuple):
    source: StudentFile
    code: bytes
    read_error: str


def choose(
    student: Student,
    student_files: Sequence[StudentFile],
    case: str,
    function_of: Callable[[str], str],
    function_is_unique: bool,
) -> Submission:
    """`function_is_unique` says that no other graded case has a function of the same name."""
    function = function_of(case)
    code = [each for each in student_files if each.upload.read and is_python(each.name)]
    files = [_read(each) for each in code if each.case in (case, "")]
    if function_is_unique and not any(e.source.case and _may_answer(e, function) for e in files):
        # One file may answer several cases, and be named after the first.
        others = (_read(e) for e in code if e.case and function_of(e.case) != function)
        files += [each for each in others if _defines(each.code, function)]
    likely = [each for each in files if _may_answer(each, function)]
    if not function_is_unique:
        # Only its name can tie a file to this case.
        likely = _named(likely, case) or likely or _named(files, case)
    likely = likely or [each for each in files if each.code.strip()] or files
    likely = [each for each in _named(likely, case) if each.source.is_exact] or likely
    if not likely:
        return _without_code(student, student_files, case)
    first, late = likely[0], any(each.source.late for each in likely)
    work, choice = _work(first, case), ""
    if len({(each.code, each.read_error) for each in likely}) > 1:
        problem = f"several files could be the answer: {_listed([f.source for f in likely])}"
        work = NotRun(case, NotRunReason.AMBIGUOUS, problem)
    elif not (first.source.case or function_is_unique):
        problem = f"{_listed([first.source])} does not say which case it is for; name it {case}.py"
        work = NotRun(case, NotRunReason.AMBIGUOUS, problem)
    elif rest := [each.source for each in files if each is not first]:
        graded, *passed_over = _names([first.source, *rest])
        choice = f"graded {graded}, and not {joined(passed_over)}"
    other_answer = bool(choice) and any(
        e.code != first.code and _may_answer(e, function) for e in files
    )
    path = first.source.upload.path
    return Submission(path, work, student, late, None, choice, other_answer, len(likely))


def defined(student_files: Sequence[StudentFile], functions: Sequence[str]) -> set[str]:
    """Those of the functions that some file of a student's defines."""
    codes = (
        _read(each).code for each in student_files if each.upload.read and is_python(each.name)
    )
    return {function for code in codes for function in functions if _defines(code, function)}


def _named(files: Sequence[_File], case: str) -> list[_File]:
    return [each for each in files if each.source.case == case]


def _may_answer(file: _File, function: str) -> bool:
    """A file that cannot be read may be the real answer, so it stays in the running."""
    return bool(file.read_error) or _defines(file.code, function)


def _read(student_files: StudentFile) -> _File:
    assert student_files.upload.read
    try:
        return _File(
            student_files,
            student_files.upload.read(MAX_SOURCE_BYTES),
            student_files.upload.read_error,
        )
    except InputError as error:
        return _File(student_files, b"", error.problems[0].cause)


def _defines(code: bytes, function: str) -> bool:
    name = re.escape(function.encode())
    pattern = rb"(?:^|[\r\n])(?:(?:async +)?(?:def|class) +%b\b|%b *=(?!=))" % (name, name)
    return bool(re.search(pattern, code.removeprefix(codecs.BOM_UTF8)))


def _work(file: _File, case: str) -> Task | NotRun:
    if file.read_error:
        return NotRun(case, NotRunReason.UNREADABLE, file.read_error)
    if not file.code.removeprefix(codecs.BOM_UTF8).strip():
        return NotRun(case, NotRunReason.EMPTY, "the file is empty")
    if file.code.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return NotRun(case, NotRunReason.UNREADABLE, "the file is UTF-16, and Python needs UTF-8")
    if b"\0" in file.code:
        return NotRun(case, NotRunReason.UNREADABLE, "the file is binary, and not Python source")
    return Task(case, file.code, Form.FILE)


def _without_code(student: Student, student_files: Sequence[StudentFile], case: str) -> Submission:
    files = [each for each in student_files if each.upload.read]
    late = any(each.late for each in student_files)
    for each in files:
        if each.upload.read_error and each.case in ("", case):
            problem = f"{_listed([each])}: {each.upload.read_error}"
            return Submission(
                each.upload.path, NotRun(case, NotRunReason.UNREADABLE, problem), student, late
            )
    problem = "nothing was handed in"
    if files:
        problem = f"there is no Python file for this case, only {_listed(files)}"
    own = [each for each in student_files if each.case in ("", case)]
    place = own[0].upload.path if own else ""
    return Submission(
        place or student.name, NotRun(case, NotRunReason.MISSING, problem), student, late
    )


def _listed(student_files: Sequence[StudentFile]) -> str:
    return joined(_names(student_files))


def _names(student_files: Sequence[StudentFile]) -> list[str]:
    names = [each.name for each in student_files]
    if len(set(names)) < len(names) or not all(names):
        return [each.upload.path for each in student_files]
    return names


def joined(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MAX_NAMES_SHOWN} more" if len(names) > _MAX_NAMES_SHOWN else ""
    return ", ".join(names[:_MAX_NAMES_SHOWN]) + more
