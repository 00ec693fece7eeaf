"""Which of a student's files answers a case. Where that is not clear, nothing is guessed."""

import codecs
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from harness.errors import InputError
from harness.grading.classroom.naming import is_python
from harness.grading.classroom.uploads import Upload
from harness.grading.model import Form, Lack, NotRun, Student, Submission, Task
from harness.support.files import MAX_SOURCE_BYTES

_MOST_NAMED = 5


class Handed(NamedTuple):
    """An upload, what the student called it, and the case that its path mentions, if any.

    It `is_exact` if its own name is that case's, with nothing added but the student's.
    """

    upload: Upload
    name: str
    case: str
    late: bool
    is_exact: bool = False


class _File(NamedTuple):
    handed: Handed
    code: bytes
    fault: str


def choose(
    student: Student,
    handed: Sequence[Handed],
    case: str,
    function_of: Callable[[str], str],
    is_telling: bool,
) -> Submission:
    """The case's function `is_telling` if no other case that is being graded has its name."""
    function = function_of(case)
    code = [each for each in handed if each.upload.read and is_python(each.name)]
    files = [_read(each) for each in code if each.case in (case, "")]
    if is_telling and not any(e.handed.case and _may_answer(e, function) for e in files):
        # One file may answer several cases, and be named after the first.
        others = (_read(e) for e in code if e.case and function_of(e.case) != function)
        files += [each for each in others if _defines(each.code, function)]
    likely = [each for each in files if _may_answer(each, function)]
    if not is_telling:
        # Only its name can tie a file to this case.
        likely = _named(likely, case) or likely or _named(files, case)
    likely = likely or [each for each in files if each.code.strip()] or files
    likely = [each for each in _named(likely, case) if each.handed.is_exact] or likely
    if not likely:
        return _without_code(student, handed, case)
    first, late = likely[0], any(each.handed.late for each in likely)
    work, choice = _work(first, case), ""
    if len({(each.code, each.fault) for each in likely}) > 1:
        problem = f"several files could be the answer: {_listed([f.handed for f in likely])}"
        work = NotRun(case, Lack.AMBIGUOUS, problem)
    elif not (first.handed.case or is_telling):
        problem = f"{_listed([first.handed])} does not say which case it is for; name it {case}.py"
        work = NotRun(case, Lack.AMBIGUOUS, problem)
    elif rest := [each.handed for each in files if each is not first]:
        graded, *passed_over = _names([first.handed, *rest])
        choice = f"graded {graded}, and not {joined(passed_over)}"
    rival = bool(choice) and any(e.code != first.code and _may_answer(e, function) for e in files)
    path = first.handed.upload.path
    return Submission(path, work, student, late, None, choice, rival, len(likely))


def defined(handed: Sequence[Handed], functions: Sequence[str]) -> set[str]:
    """Those of the functions that some file of a student's defines."""
    codes = (_read(each).code for each in handed if each.upload.read and is_python(each.name))
    return {function for code in codes for function in functions if _defines(code, function)}


def _named(files: Sequence[_File], case: str) -> list[_File]:
    return [each for each in files if each.handed.case == case]


def _may_answer(file: _File, function: str) -> bool:
    """A file that cannot be read may be the real answer, so it stays in the running."""
    return bool(file.fault) or _defines(file.code, function)


def _read(handed: Handed) -> _File:
    assert handed.upload.read
    try:
        return _File(handed, handed.upload.read(MAX_SOURCE_BYTES), handed.upload.fault)
    except InputError as error:
        return _File(handed, b"", error.problems[0].cause)


def _defines(code: bytes, function: str) -> bool:
    name = re.escape(function.encode())
    pattern = rb"(?:^|[\r\n])(?:(?:async +)?(?:def|class) +%b\b|%b *=(?!=))" % (name, name)
    return bool(re.search(pattern, code.removeprefix(codecs.BOM_UTF8)))


def _work(file: _File, case: str) -> Task | NotRun:
    if file.fault:
        return NotRun(case, Lack.UNREADABLE, file.fault)
    if not file.code.removeprefix(codecs.BOM_UTF8).strip():
        return NotRun(case, Lack.EMPTY, "the file is empty")
    if file.code.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return NotRun(case, Lack.UNREADABLE, "the file is UTF-16, and Python needs UTF-8")
    if b"\0" in file.code:
        return NotRun(case, Lack.UNREADABLE, "the file is binary, and not Python source")
    return Task(case, file.code, Form.FILE)


def _without_code(student: Student, handed: Sequence[Handed], case: str) -> Submission:
    files = [each for each in handed if each.upload.read]
    late = any(each.late for each in handed)
    for each in files:
        if each.upload.fault and each.case in ("", case):
            problem = f"{_listed([each])}: {each.upload.fault}"
            return Submission(
                each.upload.path, NotRun(case, Lack.UNREADABLE, problem), student, late
            )
    problem = "nothing was handed in"
    if files:
        problem = f"there is no Python file for this case, only {_listed(files)}"
    own = [each for each in handed if each.case in ("", case)]
    place = own[0].upload.path if own else ""
    return Submission(place or student.name, NotRun(case, Lack.MISSING, problem), student, late)


def _listed(handed: Sequence[Handed]) -> str:
    return joined(_names(handed))


def _names(handed: Sequence[Handed]) -> list[str]:
    names = [each.name for each in handed]
    if len(set(names)) < len(names) or not all(names):
        return [each.upload.path for each in handed]
    return names


def joined(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
