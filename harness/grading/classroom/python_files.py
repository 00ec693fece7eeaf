"""Chooses which of a student's Python files answers a case. Of equals, none is graded."""

import codecs
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from harness.grading.classroom.companions import PACKAGE_FILE, Companions, companions_of
from harness.grading.classroom.files import MAX_NAMES_SHOWN, StudentFile, joined, listed, names_of
from harness.grading.classroom.naming import stem
from harness.grading.classroom.targets import Target
from harness.grading.classroom.uploads import Upload
from harness.grading.model import Form, NotRun, NotRunReason, Student, Submission, Task
from harness.model.source import Files
from harness.python.bindings import Binding, binding_of, has_main_guard
from harness.python.imports import imports_of
from harness.python.notebooks import is_notebook
from harness.support.files import decode_text

_TEST_FILE = re.compile(r"tests?(_.*)?\.py|.*_tests?\.py|conftest\.py|setup\.py", re.IGNORECASE)


class _Contender(NamedTuple):
    source: StudentFile
    code: bytes
    read_error: str
    binding: Binding


def choose_python(
    student: Student,
    student_files: Sequence[StudentFile],
    target: Target,
    others: Sequence[Target],
    target_of: Callable[[str], Target],
) -> Submission | None:
    """None if no file is for this case."""
    case = target.case.id
    is_unique = not any(map(target.is_like, others))
    python = [each for each in student_files if each.is_python]
    files = _contenders(python, target, target_of, is_unique)
    modules = _narrowed(_modules(python, target), lambda each: each.source.case == case)
    if modules:
        likely = modules
        module_files = [each.source for each in modules]
        files = modules + [each for each in files if each.source not in module_files]
    elif target.names:
        likely = _providers(files, target, is_unique)
    else:
        likely = _programs(files, case)
    if not likely:
        return None

    likely = _of_one_kind(likely)
    main = likely[0]
    path = main.source.upload.path
    late = any(each.source.late for each in likely)
    companions = companions_of(main.source, student_files, target)
    has_own_module = bool(modules) and all(each.module != target.module for each in others)
    problem = ""
    if not all(_is_copy(each, main, companions, student_files, target) for each in likely[1:]):
        problem = f"several files could be the answer: {listed([each.source for each in likely])}"
    elif not (main.source.case or is_unique or has_own_module):
        problem = f"{listed([main.source])} does not say which case it is for; name it {case}.py"
    if problem:
        work = NotRun(case, NotRunReason.AMBIGUOUS, problem)
        return Submission(path, work, student, late, answers=len(likely))

    used = companions.used + _modules_of_others(python, target, others)
    passed_over = [each for each in files if each is not main and each.source not in used]
    notes = companions.notes[:MAX_NAMES_SHOWN]
    in_doubt = bool(notes)
    if passed_over:
        graded, *names = names_of([each.source for each in (main, *passed_over)])
        notes.insert(0, f"graded {graded}, and not {joined(names)}")
    if any(each.code != main.code and _is_an_answer(each, target) for each in passed_over):
        in_doubt = True
    if not (target.names or modules) and _helper_may_be_the_program(main, files, companions):
        in_doubt = True
        notes.append(f"ran {main.source.name}, though a file that it imports has a main guard")
    return Submission(
        path,
        _work(main, case, companions.files),
        student,
        late,
        choice="; ".join(notes),
        had_other_answer=in_doubt,
        answers=len(likely),
    )


def _is_copy(
    file: _Contender,
    main: _Contender,
    companions: Companions,
    student_files: Sequence[StudentFile],
    target: Target,
) -> bool:
    """Would the same code run with this file in place of `main`, which has those `companions`?"""
    if (file.code, file.read_error) != (main.code, main.read_error):
        return False
    return companions_of(file.source, student_files, target).files == companions.files


def _modules_of_others(
    python: Sequence[StudentFile], target: Target, others: Sequence[Target]
) -> list[StudentFile]:
    """The files that answer other cases by having the name of their `module`."""
    found = []
    for other in others:
        if other.module != target.module:
            found += [each.source for each in _modules(python, other)]
    return found


def _helper_may_be_the_program(
    main: _Contender, files: Sequence[_Contender], companions: Companions
) -> bool:
    """Only imports and guards speak for a program's file if its name does not."""
    helpers = [each.code for each in files if each.source in companions.used]
    if not helpers or _is_named_as_main(main) or has_main_guard(main.code):
        return False
    return any(map(has_main_guard, helpers))


def defined(student_files: Sequence[StudentFile], functions: Sequence[str]) -> set[str]:
    """The functions, of those given, that any of a student's files defines."""
    codes = (each.read()[0] for each in student_files if each.is_python)
    return {function for code in codes for function in functions if _defines(code, function)}


def is_meant_for(student_files: Sequence[StudentFile], target: Target) -> bool:
    """Is one of these files named after the case or its module, or has a name that it uses?"""
    for file in (each for each in student_files if each.is_python):
        if file.case == target.case.id or _modules([file], target):
            return True
        code, error = file.read()
        if not file.case and (error or not target.names):
            return True
        if any(name.encode() in code and binding_of(name, code) for name in target.names):
            return True
    return False


def _contenders(
    python: Sequence[StudentFile],
    target: Target,
    target_of: Callable[[str], Target],
    is_unique: bool,
) -> list[_Contender]:
    case = target.case.id
    if len(python) == 1 and python[0].case in (case, ""):
        # With nothing to choose between, there is no need to parse the file.
        return [_Contender(python[0], *python[0].read(), Binding.DEFINED)]
    own = {stem(each.original_name) for each in python}.union(*(each.folder for each in python))
    files = [_contender(each, target, own) for each in python if each.case in (case, "")]
    if is_unique and not _likely(_named(files, case)):
        # One file may answer several cases, and be named after the first.
        others = (each for each in python if each.case and not target.is_like(target_of(each.case)))
        files += [
            _contender(each, target, own)
            for each in others
            if any(_defines(each.read()[0], name) for name in target.names)
        ]
    return files


def _modules(python: Sequence[StudentFile], target: Target) -> list[_Contender]:
    """The files that have the name of the case's `module`. Those in the right folder come first."""
    if not target.module:
        return []
    parts = tuple(target.module.split("."))
    python = [each for each in python if each.case in (target.case.id, "") or each.is_exact]
    name = f"{parts[-1]}.py"
    named = [each for each in python if each.original_name.casefold() == name.casefold()]
    found = [each for each in named if (*each.folder, parts[-1])[-len(parts) :] == parts]
    if not found:
        inside = [each for each in python if each.folder[-len(parts) :] == parts]
        found = [each for each in inside if each.original_name == PACKAGE_FILE] or named
        is_package = any(each.startswith(f"{target.module}.") for each in target.imports)
        if inside and is_package and not found:
            # A package needs no `__init__.py`.
            empty = Upload((*inside[0].folder, PACKAGE_FILE), lambda _: b"")
            found = [inside[0]._replace(upload=empty, name=PACKAGE_FILE)]
    return [_contender(each, target, set()) for each in found]


def _providers(files: list[_Contender], target: Target, is_unique: bool) -> list[_Contender]:
    """The files that best provide the names that the checks use."""
    case = target.case.id
    if len(target.names) > 1 and not any(each.read_error for each in files):
        fullest = [each for each in _fullest(files, target.names) if not _is_a_test(each)] or files
        files = [each for each in files if each in fullest or _is_exact_answer(each, case)]
    likely = _likely(files)
    if not is_unique:
        # Only its name can tie a file to this case.
        likely = _named(likely, case) or likely or _named(files, case)
    likely = likely or [each for each in files if each.code.strip()] or files
    likely = [each for each in _named(likely, case) if each.source.is_exact] or likely
    if likely and not any(each.read_error for each in likely):
        best = max(each.binding for each in likely)
        likely = [each for each in likely if each.binding == best]
    return likely


def _fullest(files: Sequence[_Contender], names: Sequence[str]) -> list[_Contender]:
    """The files that provide the most names, of those that the student has written anywhere."""
    written = [name for name in names if any(_is_written(name, each.code) for each in files)]

    def provided(file: _Contender) -> int:
        return len([name for name in written if binding_of(name, file.code) > Binding.STUB])

    counts = list(map(provided, files))
    return [file for file, count in zip(files, counts, strict=True) if count == max(counts)]


def _programs(files: list[_Contender], case: str) -> list[_Contender]:
    """The files that are most like the one that the student would run."""
    imported: set[str] = set()
    for file in files:
        if not _is_a_test(file):
            for name in imports_of(file.code):
                imported.update(name.split("."))
    # Each sign narrows the choice, unless no file has it.
    for fits in (
        lambda each: each.code.strip() or each.read_error,
        lambda each: each.source.is_exact,
        lambda each: not _is_a_test(each) and each.source.original_name != PACKAGE_FILE,
        lambda each: each.source.case == case and stem(each.source.original_name) not in imported,
        _is_named_as_main,
        lambda each: stem(each.source.original_name) not in imported,
        lambda each: has_main_guard(each.code) or each.read_error,
    ):
        files = _narrowed(files, fits)
    return files


def _of_one_kind(files: list[_Contender]) -> list[_Contender]:
    """A Python file wins over a notebook, unless the notebook has more of the answer."""
    scripts = [each for each in files if not is_notebook(each.source.name)]
    if not scripts:
        return files
    best = max(each.binding for each in scripts)
    better = [each for each in files if each.binding > best and not each.read_error]
    return better or scripts


def _narrowed(files: list[_Contender], fits: Callable[[_Contender], object]) -> list[_Contender]:
    return list(filter(fits, files)) or files


def _is_named_as_main(file: _Contender) -> bool:
    return file.source.is_exact or file.source.original_name.lower() in ("main.py", "__main__.py")


def _is_a_test(file: _Contender) -> bool:
    return bool(_TEST_FILE.fullmatch(file.source.original_name))


def _is_exact_answer(file: _Contender, case: str) -> bool:
    return file.source.is_exact and file.source.case == case and file.binding == Binding.DEFINED


def _is_an_answer(file: _Contender, target: Target) -> bool:
    may_be_it = file.source.is_exact or not (target.names or _is_a_test(file))
    return bool(file.binding or (may_be_it and file.code.strip()))


def _named(files: Sequence[_Contender], case: str) -> list[_Contender]:
    return [each for each in files if each.source.case == case]


def _likely(files: Sequence[_Contender]) -> list[_Contender]:
    """The files that bind a name. One that only might is kept if the rest are stubs."""
    has_answer = any(each.binding > Binding.POSSIBLE for each in files)
    unlikely = (Binding.NONE, Binding.POSSIBLE) if has_answer else (Binding.NONE,)
    return [each for each in files if each.binding not in unlikely]


def _contender(file: StudentFile, target: Target, own_modules: set[str]) -> _Contender:
    code, error = file.read()
    bindings = (binding_of(name, code, own_modules) for name in target.names)
    # A file that cannot be read may be the real answer.
    binding = Binding.DEFINED if error else max(bindings, default=Binding.NONE)
    return _Contender(file, code, error, binding)


def _defines(code: bytes, function: str) -> bool:
    """Imports do not count here: the answer to another case may import the name for its own use."""
    defining = (Binding.STUB, Binding.DEFINED)
    return function.encode() in code and binding_of(function, code) in defining


def _is_written(name: str, code: bytes) -> bool:
    return binding_of(name, code) > Binding.POSSIBLE


def _work(file: _Contender, case: str, companions: Files) -> Task | NotRun:
    if file.read_error:
        return NotRun(case, NotRunReason.UNREADABLE, file.read_error)
    is_package = companions and file.source.original_name == PACKAGE_FILE
    if not (is_package or decode_text(file.code, "", "replace").strip()):
        return NotRun(case, NotRunReason.EMPTY, "the file is empty")
    if file.code.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return NotRun(case, NotRunReason.UNREADABLE, "the file is UTF-16, and Python needs UTF-8")
    if b"\0" in file.code:
        return NotRun(case, NotRunReason.UNREADABLE, "the file is binary, and not Python source")
    return Task(case, file.code, Form.FILE, files=companions)
