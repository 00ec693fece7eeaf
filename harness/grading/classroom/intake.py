"""Works out which files belong to which student, in the folders and zips that a run is given."""

import os
import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from harness.errors import InputError, Problem
from harness.grading.classroom.files import StudentFile
from harness.grading.classroom.hand_ins import HandIn, Unmatched
from harness.grading.classroom.naming import (
    CaseNames,
    as_download,
    download_in,
    is_generic_name,
    is_label,
    language_of,
    stem,
    without_labels,
)
from harness.grading.classroom.projects import is_ide_layout, is_one_program
from harness.grading.classroom.roster import Roster
from harness.grading.classroom.uploads import Parts, Upload, UploadLister
from harness.grading.inputs import SAMPLE_ENDINGS
from harness.grading.model import Student
from harness.languages.table import PYTHON
from harness.support.files import as_typed, natural_order

_MAX_FILES_OF_ONE_STUDENT = 3
_STAFF_FILE = re.compile(
    r"readme(?:\.(?:md|txt|rst))?|index\.html|(?!.*\.py).*\.(?:csv|xlsx)", re.I
)


class _Given(NamedTuple):
    """What one path of the command line holds.

    `label` stands before each upload's own path, and students' names begin at `depth` in the two
    together. `shown` is the part of the label that results show. `origin` is the input that the
    path belongs to: itself, or the folder around it if it is only one student's.
    """

    tree: list[Upload]
    origin: str
    label: Parts = ()
    shown: Parts = ()
    depth: int = 0


class Intake:
    """`hand_ins` are in the order of the inputs. With `only_student`, all files are theirs."""

    def __init__(
        self,
        paths: Sequence[Path],
        names: CaseNames,
        lister: UploadLister,
        is_one_case: bool,
        only_student: Student | None = None,
        roster: Roster | None = None,
    ) -> None:
        self.names = names
        self.lister = lister
        self.only_student = only_student
        self._is_one_case = is_one_case
        self._roster = roster
        self.place = as_typed(paths[0])
        self._files: dict[tuple[str, Student], list[StudentFile]] = {}
        if only_student:
            self._files["", only_student] = []
        self._origin = ""
        # The names of the files that each student's name was read from.
        self.named_by: dict[Student, list[str]] = {}
        self.unmatched: list[Unmatched] = []
        for given in self._list(paths):
            self._origin = "" if only_student else given.origin
            self._assign_all(given)
        self._refuse_if_no_class()
        self.hand_ins = [self._hand_in(origin, student) for origin, student in self._files]

    @property
    def cases(self) -> list[str]:
        """Those that some file is named after."""
        named = {each.case for each in chain(*self._files.values()) if each.case}
        return sorted(named, key=natural_order)

    def _hand_in(self, origin: str, student: Student) -> HandIn:
        files = sorted(self._files[origin, student], key=lambda each: each.upload.parts)
        is_garbled = bool(self.lister.garbled) and not (self._roster or student.name.isascii())
        return HandIn(student, origin, tuple(files), is_garbled=is_garbled)

    def _list(self, paths: Sequence[Path]) -> list[_Given]:
        several = len(paths) > 1
        if several:
            # A shell's `*` also matches backups and folders such as `__MACOSX`.
            paths = list(self.lister.without_ignored(paths))
        containers = [path for path in paths if path.is_dir() or path.suffix.lower() == ".zip"]
        loose = sorted(set(paths) - set(containers))
        trees = [
            list(self.lister.folder(path) if path.is_dir() else self.lister.zip(path))
            for path in containers
        ]
        # `harness grade class/*` names the students' own folders, and not several classes.
        are_students = several and 2 * (sum(map(self._is_small, trees)) + len(loose)) > len(paths)
        given = {}
        for path, label, tree in zip(containers, _labels(containers), trees, strict=True):
            shown = label if several else ()
            is_student = are_students and not is_label(label[-1])
            is_student = is_student or (several and bool(as_download(label[-1])))
            is_student = is_student and not self._is_a_class(tree)
            if is_student or self._has_only_generic_names(tree) or self._is_one_project(tree):
                origin = _folder_around(path, label)
                given[path] = _Given([Upload(()), *tree], origin, label, shown, len(label) - 1)
            else:
                depth = len(label) + self._wrapper_depth(tree)
                given[path] = _Given(tree, os.path.abspath(path), label, shown, depth)
        for path, label in zip(loose, _labels(loose), strict=True):
            tree = list(self.lister.file(str(path), label))
            given[path] = _Given(tree, _folder_around(path, label))
        return [given[path] for path in paths]

    def _is_small(self, tree: Sequence[Upload]) -> bool:
        return self._is_one_students(tree) or len(self._code(tree)) <= 1

    def _has_only_generic_names(self, tree: Sequence[Upload]) -> bool:
        """Is all the code here called `solution.py` or after a case, with no folder beside it?"""
        code = self._code(tree)
        if not code or any(len(each.parts) > 1 for each in tree):
            return False
        return all(self._names_no_student(parts[0]) for parts in code)

    def _code(self, tree: Sequence[Upload]) -> list[Parts]:
        """The Python files, beside which a script of a web page is only data. Else the others."""
        languages = {each.parts: self._language_of(each.parts[-1]) for each in tree if each.read}
        python = [parts for parts, language in languages.items() if language == PYTHON]
        return python or [parts for parts, language in languages.items() if language]

    def _language_of(self, name: str) -> str:
        return language_of(name, self.names.language_table)

    def _is_one_project(self, tree: Sequence[Upload]) -> bool:
        """Is this an IDE's folder, or one program of several files? Python has other rules."""
        code = self._code(tree)
        if not code or any(download_in(each.parts) for each in tree):
            return False
        language = self._language_of(code[0][-1])
        if language == PYTHON:
            return False
        if is_ide_layout({parts[0] for parts in code}):
            return True
        if len(code) == 1 or any(len(parts) > 1 for parts in code):
            return False
        table = self.names.language_table
        files = [StudentFile(each, each.parts[-1], "", late=False) for each in tree]
        return is_one_program(files, table, language, self._names_no_student)

    def _names_no_student(self, name: str) -> bool:
        return is_generic_name(name) or self.names.is_just_a_case(stem(name))

    def _is_one_students(self, tree: Sequence[Upload]) -> bool:
        """Is this a single file, or files with generic names and at most one helper?"""
        if any(download_in(each.parts) for each in tree):
            return False
        if self._is_one_project(tree):
            return True
        code = self._code(tree)
        tops = {each.parts[0] for each in tree}
        if len(code) <= 1 and len(tops) <= 1:
            return True
        mains = [parts for parts in code if len(parts) == 1 and self._names_no_student(parts[0])]
        return bool(mains) and len(code) - len(mains) <= 1

    def _is_a_class(self, tree: Sequence[Upload]) -> bool:
        if any(download_in(each.parts) for each in tree):
            return True
        code = self._code(tree)
        has_main = any(len(parts) == 1 and self._names_no_student(parts[0]) for parts in code)
        return len(code) > _MAX_FILES_OF_ONE_STUDENT and not has_main

    def _wrapper_depth(self, tree: Sequence[Upload]) -> int:
        """How many outer folders enclose the whole class, as when a folder was zipped."""
        depth = 0
        while True:
            tops = {each.parts[0] for each in tree if not _is_for_staff(each)}
            if len(tops) != 1:
                return depth
            download = as_download(tops.pop())
            tree = [each._replace(parts=each.parts[1:]) for each in tree if len(each.parts) > 1]
            # A folder such as `course_2031_0506_final` only looks like one of Canvas's names.
            is_own = download and (not download.file or download.file.lower().endswith(".zip"))
            if is_own or self._is_one_students(tree):
                return depth
            depth += 1

    def _assign_all(self, given: _Given) -> None:
        for upload in given.tree:
            whole = given.label + upload.parts
            around, parts = whole[: given.depth], whole[given.depth :]
            named = upload._replace(parts=given.shown + upload.parts)
            if self.only_student:
                self._add_file(self.only_student, named, upload.parts or given.label)
            elif parts and not _is_for_staff(upload._replace(parts=parts)):
                # The folder that encloses the class may say which case all of it is for.
                above = () if self._is_one_case else around[-1:]
                if self._roster:
                    self._assign_by_roster(self._roster, named, parts, around, above)
                else:
                    self._assign(named, parts, above)
            elif upload.read:
                self.lister.ignored.add(named.path)

    def _assign_by_roster(
        self, roster: Roster, upload: Upload, parts: Parts, around: Parts, above: Parts
    ) -> None:
        """The outermost name that is a student's decides. `around` enclose the `parts`."""
        owners = self._first_named_in(roster, around[1:])
        download = None
        own = above + parts
        for index, part in enumerate(parts):
            if owners:
                break
            if download := as_download(part):
                own = (*above, *parts[:index], download.file, *parts[index + 1 :])
                owners = roster.members(download) or roster.owners(download)
                break
            owners = self._named_in(roster, part)
        if not (owners or download):
            # The input's own name comes last, as it is more often the class's than a student's.
            owners = self._first_named_in(roster, around[:1])
        late = bool(download and download.late)
        if len(owners) == 1 or (download and roster.members(download)):
            for owner in owners:
                self._add_file(owner, upload, own, late)
        elif upload.read:
            file = self._student_file(None, upload, own, late)
            self.unmatched.append(Unmatched(file, self._origin, owners))

    def owners_of(self, file: StudentFile) -> list[Student]:
        """Whose a file of an earlier run is, by this run's roster: one student's, or a group's."""
        if not self._roster:
            return []
        if download := download_in(file.upload.parts):
            if members := self._roster.members(download):
                return members
            owners = self._roster.owners(download)
        else:
            owners = self._first_named_in(self._roster, file.upload.parts)
        return owners if len(owners) == 1 else []

    def _first_named_in(self, roster: Roster, parts: Parts) -> list[Student]:
        for part in parts:
            if owners := self._named_in(roster, part):
                return owners
        return []

    def _named_in(self, roster: Roster, part: str) -> list[Student]:
        """Those whom a file or a folder is named after, perhaps with a case or a label."""
        if self.names.is_just_a_case(stem(part)):
            return []
        whole, *pieces = self.names.beside(stem(part))
        unlabelled = [without_labels(each) for each in (whole, *pieces)]
        for names in ([part], [whole], pieces, unlabelled):
            if found := {student for name in names for student in roster.named(name)}:
                return sorted(found)
        return []

    def _assign(self, upload: Upload, parts: Parts, above: Parts) -> None:
        for index, part in enumerate(parts):
            if download := as_download(part):
                own = (*above, *parts[:index], download.file, *parts[index + 1 :])
                self._add_file(download.student, upload, own, download.late)
                return
        # A folder for each case may hold the students' files and folders.
        is_in_folder = len(parts) > 1 or not upload.read
        index = 1 if is_in_folder and self.names.is_just_a_case(parts[0]) else 0
        if index == len(parts):
            return
        name = parts[index]
        if (upload.read and index == len(parts) - 1) or name.lower().endswith(".zip"):
            file = name
            _, beside_the_case = self.names.split(stem(file))
            name = beside_the_case or stem(file)
            if self._language_of(file) or file.lower().endswith(".zip"):
                self.named_by.setdefault(Student(name), []).append(file)
        self._add_file(Student(name), upload, above + parts)

    def _add_file(self, student: Student, upload: Upload, own: Parts, late: bool = False) -> None:
        file = self._student_file(student, upload, own, late)
        self._files.setdefault((self._origin, student), []).append(file)

    def _student_file(
        self, owner: Student | None, upload: Upload, own: Parts, late: bool
    ) -> StudentFile:
        """`own` is the path as the student wrote it. Its innermost mention of a case counts."""
        mentioned, rest = self.names.split(stem(own[-1]))
        case = mentioned
        for folder in reversed(own[:-1]):
            case = case or self.names.split(folder)[0]
        is_exact = bool(mentioned) and (not rest or self._is_name_of(owner, rest))
        return StudentFile(upload, own[-1], case, late, is_exact)

    def _is_name_of(self, student: Student | None, text: str) -> bool:
        if student and student.name == text:
            return True
        return bool(self._roster and student in self._roster.named(text))

    def _refuse_if_no_class(self) -> None:
        if self._roster and self.unmatched and not self._files:
            first = min(self.unmatched, key=lambda each: each.file.upload.parts)
            cause = f"no file belongs to anyone on it, such as `{first.path}`"
            cure = (
                "Name each file after its owner's id or login, use the roster of this assignment, "
                "or grade an anonymous download without one."
            )
            raise InputError(Problem(self._roster.place, cause, cure))
        if not self._files:
            raise InputError(Problem(self.place, "holds no submission", "Check the path."))
        names = [each.name.lower() for each in chain(*self._files.values())]
        are_samples = names and all(name.endswith(SAMPLE_ENDINGS) for name in names)
        if are_samples and not self.only_student:
            cure = "Name the files of samples themselves, as in `harness grade samples/*.jsonl`."
            raise InputError(Problem(self.place, "holds no code", cure))


def _is_for_staff(upload: Upload) -> bool:
    name = upload.parts[0]
    return bool(len(upload.parts) == 1 and _STAFF_FILE.fullmatch(name) and not as_download(name))


def _labels(paths: Sequence[Path]) -> list[Parts]:
    """Each path below the folder that they all share."""
    whole = [Path(os.path.abspath(path)) for path in paths]
    shared = os.path.commonpath([path.parent for path in whole]) if whole else ""
    return [path.relative_to(shared).parts or ("root",) for path in whole]


def _folder_around(path: Path, label: Parts) -> str:
    """The input that one student's file or folder is part of: the top folder of its label."""
    parents = Path(os.path.abspath(path)).parents
    return str(parents[max(len(label) - 2, 0)]) if parents else os.sep
