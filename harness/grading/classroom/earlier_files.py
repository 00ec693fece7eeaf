"""Completes a later attempt in another language than Python with files of the one before.

A student who sends one corrected file expects the others to be there still.
"""

import posixpath
from collections.abc import Sequence
from functools import partial

from harness.grading.classroom.files import StudentFile
from harness.grading.classroom.projects import Project
from harness.grading.classroom.targets import Target, code_among
from harness.grading.classroom.uploads import Upload
from harness.grading.model import Task
from harness.languages.uses import used_by


def earlier_files(later: Sequence[StudentFile], earlier: Task, target: Target) -> list[StudentFile]:
    """The files that the later attempt does not replace, as if they were a part of it."""
    language = target.case.language_table[earlier.language]
    own = [each for each in later if each.case in ("", earlier.case)]
    project = Project(own, language, target)
    names = {_name(each.original_name) for each in own}
    names |= {_name(each.path) for each in project.code.values()}
    helpers = {_name(path) for path, _ in earlier.files}
    new = [each for each in project.code.values() if _name(each.path) not in helpers]
    has_new_start = any(each.has_entry for each in new)
    replaces_code = len(new) < len(project.code) or _name(earlier.path) in names
    if not (has_new_start or replaces_code):
        return []

    spare = {earlier.path: earlier.data, **dict(earlier.files)}
    spare = {path: data for path, data in spare.items() if _name(path) not in names}
    code = code_among(spare.items(), language)
    # A file may have come back under another name.
    defined = {name for each in new if not each.is_header for name in each.defines}
    kept = [each for each in code if each.is_header or defined.isdisjoint(each.defines)]
    if has_new_start:
        # An earlier file that is no longer used must not compete with the new program.
        kept = used_by(project.code.values(), kept, language).files
    dropped = {each.path for each in code if each not in kept}

    folder = min((each.folder for each in project.code or own), key=len)
    uploads = [
        Upload((*folder, *path.split("/")), partial(_content, data))
        for path, data in spare.items()
        if path not in dropped
    ]
    return [StudentFile(each, each.parts[-1], earlier.case, late=False) for each in uploads]


def _name(path: str) -> str:
    return posixpath.basename(path).casefold()


def _content(data: bytes, _limit: int) -> bytes:
    return data
