"""What `solution.py` finds, for a solution in another language than Python."""

import re
from collections.abc import Iterable

from harness.grading.classroom.targets import code_among, given_code
from harness.languages.row import Language
from harness.languages.uses import CodeFile, used_by, without_comments
from harness.model.case import Case, Implementation, Role
from harness.model.source import Source, text_of_code

_LAYOUT = re.compile(r"\s+|//+|/\*+|\*+/")
_INCLUDE_LINE = re.compile(r"^[ \t]*(?:#[ \t]*include|import|package)\b.*", re.MULTILINE)


def helpers_of_programs(case: Case, shown: Case, starter: str | bytes) -> set[str]:
    """The files of `common/` that a repair of one file uses, and nothing that is `shown` does."""
    private = set()
    for repair in _programs(case.implementations, Role.REPAIRED):
        if repair.path:
            continue
        language = case.language_table[repair.language]
        given = given_code(case, language)
        users = [each for each in given if each.has_entry or _is_named(each, shown.contract)]
        users += _code_of(Source("starter", starter), language)
        for source in _programs(shown.implementations, *Role):
            users += _code_of(source, language)
        public = {*users, *used_by(users, given, language).files}
        used = used_by(_code_of(repair, language), given, language).files
        for path in (each.path for each in used if each not in public):
            private |= {path, f"{language.name}/{path}"}
    return private & dict(case.common).keys()


def copy_of_program(case: Case, shown: Case, shared: Iterable[tuple[str, bytes]]) -> str:
    """Which of the `shared` texts holds a repair's file, or its answer to a driver; or else ""."""
    secrets = set()
    for repair in _programs(case.implementations, Role.REPAIRED):
        secrets |= _answers(repair, case)
    # What a published failure has too is no secret.
    for source in _programs(shown.implementations, *Role):
        secrets -= _answers(source, case)
    if not secrets:
        return ""
    for place, data in shared:
        text = text_of_code(data)
        # A copy may have other comments, or be a comment itself.
        forms = [_squeezed(without_comments(text)), _squeezed(text)]
        if any(secret in form for secret in secrets for form in forms):
            return place
    return ""


def _answers(source: Source, case: Case) -> set[str]:
    language = case.language_table[source.language]
    asked = {name for each in given_code(case, language) if each.has_entry for name in each.calls}
    texts = []
    for file in _code_of(source, language):
        if not file.is_header:
            texts.append(without_comments(file.text))
        texts += [body for name, body in file.functions if name in asked - {"main"}]
    return set(map(_squeezed, texts)) - {""}


def _squeezed(text: str) -> str:
    return _LAYOUT.sub("", _INCLUDE_LINE.sub("", text))


def _programs(implementations: Iterable[Implementation], *roles: Role) -> list[Source]:
    sources = (each.source for each in implementations if each.role in roles)
    return [each for each in sources if not each.is_python]


def _code_of(source: Source, language: Language) -> list[CodeFile]:
    files = [(source.path or "solution" + language.endings[0], source.data), *source.files]
    return code_among(files, language)


def _is_named(file: CodeFile, text: str) -> bool:
    return bool(re.search(rf"\b{re.escape(file.path)}\b", text))
