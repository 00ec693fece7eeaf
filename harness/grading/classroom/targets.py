"""What a case asks of a student's main file, read from the text of its checks."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from harness.errors import closest
from harness.grading.model import Task
from harness.grading.samples.targets import targets_of
from harness.languages.row import Language
from harness.languages.uses import CodeFile
from harness.model.case import Case, Role
from harness.model.source import text_of_code
from harness.model.steps import Code
from harness.python.bindings import binding_of
from harness.python.imports import imports_of
from harness.python.names import name_bound_by
from harness.python.syntax import tree_of


class Target(NamedTuple):
    case: Case
    # The functions, classes and variables that the checks use. A program has none.
    names: tuple[str, ...]
    # The modules that the checks and `common/` import.
    imports: frozenset[str]
    # The files that the code has to write or remove.
    outputs: frozenset[str]

    @classmethod
    def of(cls, case: Case) -> "Target":
        steps = [step for check in case.checks for step in check.steps]
        sources = {each.action.source for each in steps if isinstance(each.action, Code)}
        sources.update([case.prelude], *map(case.setups, case.checks))
        common = (code for path, code in case.common if path.endswith(".py"))
        imports = frozenset[str]().union(*map(imports_of, sources), *map(imports_of, common))
        outputs = {each.file for step in steps for each in step.expectations if each.file}
        return cls(case, tuple(sorted(targets_of(case))), imports, frozenset(outputs))

    @property
    def module(self) -> str:
        """The module's name, if the case gives one."""
        return "" if self.case.module == Case.module else self.case.module

    def is_like(self, other: "Target") -> bool:
        """Could an answer to one of the two be taken for an answer to the other?"""
        return self.names == other.names

    def why_unrelated(self, task: Task) -> str:
        """Say so if a student's files hold none of the names that they must define."""
        given = [self.case.prelude.encode(), *(code for _, code in self.case.common)]
        texts = [task.data, *(content for _, content in task.files), *given]
        if not self.names or any(name.encode() in text for name in self.names for text in texts):
            return ""
        return f"no file has `{self.names[0]}`, which the checks of `{self.case.id}` use"


def given_code(case: Case, language: Language) -> list[CodeFile]:
    """The files of `common/` that are compiled with each source in a language."""
    return code_among(case.common_for(language.name), language)


def code_among(files: Iterable[tuple[str, bytes]], language: Language) -> list[CodeFile]:
    """The sources and headers of a language."""
    return [
        CodeFile(path, text_of_code(data), language)
        for path, data in files
        if path.endswith(language.endings + language.headers)
    ]


class UndefinedNames:
    """Finds names that the checks use and nobody defines. A repair would have shown them."""

    def __init__(self, target: Target) -> None:
        self._case = case = target.case
        names = () if case.first(Role.REPAIRED) else target.names
        self._missing = [name for name in names if not binding_of(name, case.prelude.encode())]
        # The names in the files that parse. Until one does, nothing can be said.
        self._defined: set[str] = set()
        self._has_parsed_one = False

    def add(self, task: Task) -> None:
        self._missing = [name for name in self._missing if not binding_of(name, task.data)]
        tree = tree_of(task.data) if self._missing else None
        if tree:
            self._has_parsed_one = True
            self._defined.update(map(name_bound_by, tree.body))

    def doubts(self) -> Iterator[str]:
        if not self._has_parsed_one:
            return
        for name in self._missing:
            near = closest(name, sorted(self._defined))
            hint = f" Did you mean `{near}`?" if near else ""
            yield f"Nobody defines `{name}`, which the checks of `{self._case.id}` use.{hint}"
