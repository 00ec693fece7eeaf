"""Chooses which of a student's files answers a case. If several fit equally, none is graded."""

import codecs
from collections.abc import Callable, Sequence
from typing import NamedTuple

from harness.errors import InputError
from harness.grading.bindings import Binding, binding_of
from harness.grading.classroom.naming import is_python, stem
from harness.grading.classroom.uploads import Upload
from harness.grading.model import Form, NotRun, NotRunReason, Student, Submission, Task
from harness.support.files import MAX_SOURCE_BYTES

_MAX_NAMES_SHOWN = 5


class StudentFile(NamedTuple):
    """An upload, what the student called it, and the case that its path mentions, if any.

    `is_exact` says that the file's name holds only the case's name, and perhaps the student's.
    """

    upload: Upload
    name: str
    case: str
    late: bool
    is_exact: bool = False


class _Candidate(NamedTuple):
    source: StudentFile
    code: bytes
    read_error: str
    binding: Binding


def choose(
    student: Student,
    student_files: Sequence[StudentFile],
    case: str,
    function_of: Callable[[str], str],
    function_is_unique: bool,
) -> Submission:
    """`function_is_unique` says that no other graded case has a function of the same name."""
    function = function_of(case)
    python = _python_files(student_files)
    modules = {stem(each.name) for each in python}
    files = [_candidate(each, function, modules) for each in python if each.case in (case, "")]
    if function_is_unique and not _likely(_named(files, case)):
        # One file may answer several cases, and be named after the first.
        others = (each for each in python if each.case and function_of(each.case) != function)
        files += [
            _candidate(e, function, modules) for e in others if _defines(_read(e)[0], function)
        ]
    likely = _likely(files)
    if not function_is_unique:
        # Only its name can tie a file to this case.
        likely = _named(likely, case) or likely or _named(files, case)
    likely = likely or [each for each in files if each.code.strip()] or files
    likely = [each for each in _named(likely, case) if each.source.is_exact] or likely
    if likely and not any(each.read_error for each in likely):
        best = max(each.binding for each in likely)
        likely = [each for each in likely if each.binding == best]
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
        each.code != first.code and (each.binding or (each.source.is_exact and each.code.strip()))
        for each in files
    )
    path = first.source.upload.path
    return Submission(path, work, student, late, None, choice, other_answer, len(likely))


def defined(student_files: Sequence[StudentFile], functions: Sequence[str]) -> set[str]:
    """The functions, of those given, that any of a student's files defines."""
    codes = (_read(each)[0] for each in _python_files(student_files))
    return {function for code in codes for function in functions if _defines(code, function)}


def _python_files(student_files: Sequence[StudentFile]) -> list[StudentFile]:
    return [each for each in student_files if each.upload.read and is_python(each.name)]


def _named(files: Sequence[_Candidate], case: str) -> list[_Candidate]:
    return [each for each in files if each.source.case == case]


def _likely(files: Sequence[_Candidate]) -> list[_Candidate]:
    """The files that bind the function. One that only might is kept if the rest are stubs."""
    has_answer = any(each.binding > Binding.POSSIBLE for each in files)
    unlikely = (Binding.NONE, Binding.POSSIBLE) if has_answer else (Binding.NONE,)
    return [each for each in files if each.binding not in unlikely]


def _candidate(file: StudentFile, function: str, own_modules: set[str]) -> _Candidate:
    code, error = _read(file)
    # A file that cannot be read may be the real answer.
    binding = Binding.DEFINED if error else binding_of(function, code, own_modules)
    return _Candidate(file, code, error, binding)


def _read(file: StudentFile) -> tuple[bytes, str]:
    """The file's content, and why it cannot be read, if so."""
    assert file.upload.read
    try:
        return file.upload.read(MAX_SOURCE_BYTES), file.upload.read_error
    except InputError as error:
        return b"", error.problems[0].cause


def _defines(code: bytes, function: str) -> bool:
    """Imports do not count here: the answer to another case may import the name for its own use."""
    defining = (Binding.STUB, Binding.DEFINED)
    return function.encode() in code and binding_of(function, code) in defining


def _work(file: _Candidate, case: str) -> Task | NotRun:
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
