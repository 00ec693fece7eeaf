"""Works out which files belong to which student, in the folders and zips of a class."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import chain
from pathlib import Path

from harness.errors import InputError, Problem, counted
from harness.grading.catalogue import Catalogue
from harness.grading.classroom.choosing import choose, defined, joined
from harness.grading.classroom.files import StudentFile
from harness.grading.classroom.naming import (
    CaseNames,
    as_download,
    doubts_about,
    is_generic_name,
    is_python,
    name_key,
    stem,
)
from harness.grading.classroom.roster import Roster
from harness.grading.classroom.targets import Target, UndefinedNames
from harness.grading.classroom.uploads import Parts, Upload, UploadLister
from harness.grading.inputs import SAMPLE_ENDINGS
from harness.grading.model import Student, Submission, Task
from harness.support.files import as_typed, natural_order

_MAX_FILES_OF_ONE_STUDENT = 3
_STAFF_FILE = re.compile(
    r"readme(?:\.(?:md|txt|rst))?|index\.html|(?!.*\.py).*\.(?:csv|xlsx)", re.I
)


class Classroom:
    """Every student gets one submission for each case, also where there is nothing to run.

    Only names are held. A file is read when its turn comes, on every pass over the class. Once all
    have been read, `doubts` is complete.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        catalogue: Catalogue,
        chosen: Sequence[str],
        lister: UploadLister,
        only_student: str | None = None,
        roster: Roster | None = None,
        skip_failing_lines: bool = False,
    ) -> None:
        self._catalogue, self._lister, self._chosen = catalogue, lister, chosen
        self._names = CaseNames(catalogue, chosen or catalogue.ids)
        self._files: dict[Student, list[StudentFile]] = {}
        self._only_student = None if only_student is None else Student(only_student)
        if self._only_student:
            self._files[self._only_student] = []
        self._named_by: dict[Student, list[str]] = {}
        self._target_of = cache(lambda case: Target.of(catalogue.load(case)))
        self.doubts: list[str] = []
        self._roster, self._skip_failing_lines = roster, skip_failing_lines
        # Each file that is nobody's on the roster, and those whom it fits equally.
        self.unmatched: dict[str, list[Student]] = {}
        self._gather(paths)
        if roster:
            self._add_absent(roster)
        self._refuse_if_no_class(paths)
        self.cases = list(chosen) or self._cases_named(paths)
        self.students = sorted(self._files, key=lambda each: (natural_order(each.name), each.id))

    @cached_property
    def _doubts_about_names(self) -> list[str]:
        if self._roster:
            return list(self._not_on_the_roster())
        # A student with an id was named by Canvas or Moodle, so that name has no typing error.
        typed = {e.name: sorted(self._named_by.get(e, [])) for e in self.students if not e.id}
        return [*self._also_in_the_download(), *doubts_about(typed, self._names)]

    def __iter__(self) -> Iterator[Submission]:
        self.doubts = [*self._garbled_names(), *self._cases_left_out(), *self._doubts_about_names]
        undefined = {case: UndefinedNames(self._target_of(case)) for case in self.cases}
        # Equal choices are reported once, or a starter file would give a doubt for every student.
        students_by_choice: dict[tuple[str, str], list[str]] = {}
        with_several_answers: dict[str, None] = {}
        for student in self.students:
            student_files = sorted(self._files[student], key=lambda each: each.upload.parts)
            for case in self.cases:
                chosen = choose(student, student_files, case, self.cases, self._target_of)
                if chosen.had_other_answer:
                    students_by_choice.setdefault((case, chosen.choice), []).append(str(student))
                if chosen.answers > 1 and not (student.id or self._roster):
                    with_several_answers[f"`{student.name}`"] = None
                if isinstance(task := chosen.work, Task):
                    undefined[case].add(task)
                    task = task._replace(skip_failing_lines=self._skip_failing_lines)
                yield chosen._replace(work=task)
        self.doubts[:0] = [doubt for each in undefined.values() for doubt in each.doubts()]
        if 2 * len(with_several_answers) > len(self.students) > 1:
            self.doubts.append(
                f"{joined([*with_several_answers])}: each is graded as one student, but holds "
                "several answers to a case. If they are sections, grade each one's folder with its "
                "own `--out`."
            )
        for (case, choice), whose in students_by_choice.items():
            who = whose[0] if len(whose) == 1 else f"{len(whose):,} students ({joined(whose)})"
            self.doubts.append(f"{who}, {case}: {choice}. If that is the wrong file, remove it.")

    def _add_absent(self, roster: Roster) -> None:
        if self.unmatched and not self._files:
            cause = f"no file belongs to anyone on it, such as `{min(self.unmatched)}`"
            cure = "Use the roster of this assignment, or grade an anonymous download without one."
            raise InputError(Problem(roster.place, cause, cure))
        if self._files:
            self._files = {student: self._files.get(student, []) for student in roster.students}

    def _not_on_the_roster(self) -> Iterator[str]:
        for path, students in sorted(self.unmatched.items()):
            who = f"could be {' or '.join(map(str, students))}" if students else "is nobody"
            yield (
                f"`{path}` was not graded, as its owner {who} on the roster. "
                "Name the file or its folder after the owner's id or login."
            )

    def _also_in_the_download(self) -> Iterator[str]:
        """A file that came by email has no id, so it would give its owner a second row."""
        with_id = {name_key(each.name): each for each in self.students if each.id}
        for student in self.students:
            if not student.id and (other := with_id.get(name_key(student.name))):
                yield (
                    f"`{student}` and `{other}` are graded as different students. "
                    "If they are one, add `--roster`, and keep only the file that counts."
                )

    def _garbled_names(self) -> Iterator[str]:
        if garbled := self._lister.garbled:
            yield (
                f"Names in a zip are garbled, such as `{garbled[0]}`. Name their encoding, as in "
                "`--zip-encoding gbk`, `cp932` or `cp850`."
            )

    def _cases_left_out(self) -> Iterator[str]:
        """Doubts about ungraded cases whose function at least half the class defines."""
        if self._chosen:
            return
        function_of, ids = self._catalogue.function, self._catalogue.ids
        uses = Counter(map(function_of, ids))
        own = {function_of(case): case for case in ids if case not in self.cases}
        if not (unique := [function for function in own if uses[function] == 1]):
            return
        counts = Counter(name for each in self._files.values() for name in defined(each, unique))
        for function in unique:
            if 2 * counts[function] >= len(self.students):
                yield (
                    f"`{own[function]}` was not graded, though `{function}` is defined by "
                    f"{counted(counts[function], 'student')}. Name each case with `--case`."
                )

    def _gather(self, paths: Sequence[Path]) -> None:
        several = len(paths) > 1
        if several:
            # A shell's `*` also matches backups and folders such as `__MACOSX`.
            paths = list(self._lister.without_ignored(paths))
        containers = [path for path in paths if path.is_dir() or path.suffix.lower() == ".zip"]
        loose = sorted(set(paths) - set(containers))
        trees = [
            list(self._lister.folder(path) if path.is_dir() else self._lister.zip(path))
            for path in containers
        ]
        # `harness grade class/*` names the students' own folders, and not several classes.
        small = sum(self._is_one_students(tree) or len(_code(tree)) <= 1 for tree in trees)
        are_students = several and 2 * (small + len(loose)) > len(paths)
        for label, tree in zip(_labels(containers), trees, strict=True):
            shown = label if several else ()
            is_student = are_students or (several and as_download(label[-1]))
            if (is_student and not self._is_a_class(tree)) or self._has_only_generic_names(tree):
                self._assign_all([Upload(()), *tree], label, shown, len(label) - 1)
            else:
                self._assign_all(tree, label, shown, len(label) + self._wrapper_depth(tree))
        for path, label in zip(loose, _labels(loose), strict=True):
            self._assign_all(list(self._lister.file(str(path), label)), (), (), 0)

    def _has_only_generic_names(self, tree: Sequence[Upload]) -> bool:
        """Is all the code here called `solution.py` or after a case, with no folder beside it?"""
        tops = {each.parts[0] for each in tree if len(each.parts) > 1 or is_python(each.parts[0])}
        return bool(tops) and all(is_python(top) and self._names_no_student(top) for top in tops)

    def _names_no_student(self, name: str) -> bool:
        return is_generic_name(name) or self._names.is_just_a_case(stem(name))

    def _is_one_students(self, tree: Sequence[Upload]) -> bool:
        """Is this a single file, or files with generic names and at most one helper?"""
        if any(as_download(part) for each in tree for part in each.parts):
            return False
        code, tops = _code(tree), {each.parts[0] for each in tree}
        if len(code) <= 1 and len(tops) <= 1:
            return True
        mains = [parts for parts in code if len(parts) == 1 and self._names_no_student(parts[0])]
        return bool(mains) and len(code) - len(mains) <= 1

    def _is_a_class(self, tree: Sequence[Upload]) -> bool:
        if any(as_download(part) for each in tree for part in each.parts):
            return True
        code = _code(tree)
        has_main = any(len(parts) == 1 and self._names_no_student(parts[0]) for parts in code)
        return len(code) > _MAX_FILES_OF_ONE_STUDENT and not has_main

    def _wrapper_depth(self, tree: Sequence[Upload]) -> int:
        """How many outer folders enclose the whole class, as when a folder was zipped."""
        depth = 0
        while len(tops := {each.parts[0] for each in tree if not _is_for_staff(each)}) == 1:
            download = as_download(tops.pop())
            tree = [e._replace(parts=e.parts[1:]) for e in tree if len(e.parts) > 1]
            # A folder such as `course_2031_0506_final` only looks like one of Canvas's names.
            is_own = download and (not download.file or download.file.lower().endswith(".zip"))
            if is_own or self._is_one_students(tree):
                break
            depth += 1
        return depth

    def _assign_all(self, tree: Sequence[Upload], label: Parts, shown: Parts, depth: int) -> None:
        """`depth` is where, in the label and an upload's own path, students' names begin."""
        for upload in tree:
            whole = label + upload.parts
            around, parts = whole[:depth], whole[depth:]
            named = upload._replace(parts=shown + upload.parts)
            if self._only_student:
                self._add_file(self._only_student, named, upload.parts or label)
            elif parts and not _is_for_staff(upload._replace(parts=parts)):
                # The folder that encloses the class may say which case all of it is for.
                above = () if len(self._chosen) == 1 else around[-1:]
                if self._roster:
                    self._assign_by_roster(self._roster, named, parts, around, above)
                else:
                    self._assign(named, parts, above)
            elif upload.read:
                self._lister.ignored.add(named.path)

    def _assign_by_roster(
        self, roster: Roster, upload: Upload, parts: Parts, around: Parts, above: Parts
    ) -> None:
        """The outermost name that is a student's decides. `around` enclose the `parts`."""
        owners: list[Student] = []
        own, late = above + parts, False
        for index, part in enumerate((*around[1:], *parts, *around[:1]), -len(around[1:])):
            is_inside = 0 <= index < len(parts)
            if is_inside and (download := as_download(part)):
                own = (*above, *parts[:index], download.file, *parts[index + 1 :])
                owners, late = roster.owners(download), download.late
                break
            found = (roster.named(each) for each in (part, *self._names.beside(stem(part))))
            owners = next(found) or next(found) or sorted(set(chain(*found)))
            if owners and not self._names.is_just_a_case(stem(part)):
                break
            owners = []
        if len(owners) == 1:
            self._add_file(owners[0], upload, own, late)
        elif upload.read:
            self.unmatched[upload.path] = owners

    def _assign(self, upload: Upload, parts: Parts, above: Parts) -> None:
        for index, part in enumerate(parts):
            if download := as_download(part):
                own = (*above, *parts[:index], download.file, *parts[index + 1 :])
                self._add_file(download.student, upload, own, download.late)
                return
        # A folder for each case may hold the students' files and folders.
        index = int(self._names.is_just_a_case(parts[0]) and (len(parts) > 1 or not upload.read))
        if index == len(parts):
            return
        name = parts[index]
        if (upload.read and index == len(parts) - 1) or name.lower().endswith(".zip"):
            file, name = name, self._names.split(stem(name))[1] or stem(name)
            if is_python(file) or file.lower().endswith(".zip"):
                self._named_by.setdefault(Student(name), []).append(file)
        self._add_file(Student(name), upload, above + parts)

    def _add_file(self, student: Student, upload: Upload, own: Parts, late: bool = False) -> None:
        names = (stem(own[-1]), *reversed(own[:-1]))
        case = next(filter(None, (self._names.split(name)[0] for name in names)), "")
        mentioned, rest = self._names.split(names[0])
        is_theirs = rest == student.name or bool(
            self._roster and student in self._roster.named(rest)
        )
        is_exact = bool(mentioned) and (not rest or is_theirs)
        self._files.setdefault(student, []).append(
            StudentFile(upload, own[-1], case, late, is_exact)
        )

    def _refuse_if_no_class(self, paths: Sequence[Path]) -> None:
        names = [each.name.lower() for each in chain(*self._files.values())]
        place = as_typed(paths[0])
        if not self._files:
            raise InputError(Problem(place, "holds no submission", "Check the path."))
        if not self._only_student and names and all(n.endswith(SAMPLE_ENDINGS) for n in names):
            cure = "Name the files of samples themselves, as in `harness grade samples/*.jsonl`."
            raise InputError(Problem(place, "holds no Python file", cure))

    def _cases_named(self, paths: Sequence[Path]) -> list[str]:
        if len(self._catalogue.ids) == 1:
            return self._catalogue.ids
        named = {each.case for each in chain(*self._files.values()) if each.case}
        if not named:
            cause = "no file is named after a case, so it is not clear what to grade"
            raise InputError(Problem(as_typed(paths[0]), cause, "Name it with `--case CASE`."))
        return sorted(named, key=natural_order)


def _code(tree: Sequence[Upload]) -> list[Parts]:
    return [each.parts for each in tree if each.read and is_python(each.parts[-1])]


def _is_for_staff(upload: Upload) -> bool:
    name = upload.parts[0]
    return bool(len(upload.parts) == 1 and _STAFF_FILE.fullmatch(name) and not as_download(name))


def _labels(paths: Sequence[Path]) -> list[Parts]:
    """Each path below the folder that they all share."""
    whole = [Path(os.path.abspath(path)) for path in paths]
    shared = os.path.commonpath([path.parent for path in whole]) if whole else ""
    return [path.relative_to(shared).parts or ("root",) for path in whole]
