"""A case: its checks in variants, and its implementations in roles."""

import ast
import hashlib
import math
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from harness.languages.table import PYTHON, SHIPPED, LanguageRows, LanguageTable
from harness.model.check import Check
from harness.model.entries import data_files, entry_of, entry_to_json
from harness.model.source import Files, Source, sha256_of_files
from harness.model.steps import Content, DataFile
from harness.python.syntax import tree_of
from harness.support.cached import cached_property
from harness.values.codec import to_json
from harness.values.compare import USUAL_RULES, Compare

MAX_CHECKS = 100_000
# Beside a `contract.py` that has this setting, the program in this folder stands for `accepts`.
VALIDATOR_SETTING = "VALIDATOR_ARGUMENTS"
VALIDATOR_FOLDER = "output_validator"
PROSE_FIELDS = (
    "category",
    "summary",
    "contract",
    "root_cause",
    "repair",
    "unsuccessful_approach",
    "why_it_matters",
    "scope",
)
_DIGESTED_AS_THEY_ARE = (
    *PROSE_FIELDS,
    "title",
    "mechanism",
    "evaluation_group",
    "repair_access",
    "minted_from",
    "task_id",
    "prompt",
    "prelude",
    "setup",
    "admits",
    "top_level_return",
)
_LIFTING_A_LIMIT = ("setrecursionlimit", "set_int_max_str_digits")


class Role(StrEnum):
    BUGGY = "buggy"
    PARTIAL = "partial"
    REPAIRED = "repaired"


@dataclass(frozen=True)
class Limits:
    cpu_seconds: float = 2
    memory_mb: int = 1024
    wall_seconds: float | None = None
    max_deaths: int = 3

    @property
    def wall_limit(self) -> float:
        """Time spent computing or asleep. Waiting for a core does not count."""
        return self.wall_seconds or 2 * self.cpu_seconds + 1

    @property
    def for_hooks(self) -> "Limits":
        """The limits of `contract.py`. A tight limit is meant only for submissions."""
        return Limits(
            max(self.cpu_seconds, Limits.cpu_seconds), max(self.memory_mb, Limits.memory_mb)
        )


@dataclass(frozen=True)
class Implementation:
    name: str
    role: Role
    source: Source


@dataclass(frozen=True)
class Variant:
    number: int
    checks: tuple[Check, ...]
    setup: str = ""

    @cached_property
    def rows_for_digest(self) -> str:
        """Its checks as the items of a JSON list. They are most of the work of a case's digest."""
        rows = []
        # Most checks have the rules of the one before.
        for rules, checks in groupby(self.checks, key=attrgetter("compare")):
            changed_rules = _changed(rules, USUAL_RULES)
            rows += [_for_digest(check, changed_rules) for check in checks]
        return to_json(rows).removeprefix("[").removesuffix("]")


@dataclass(frozen=True)
class Suite:
    """A project's own pytest suite, which `check` runs. No page, bundle or kit holds its files.

    `zipped` holds all of the project that is not the case's code: the tests as they are after the
    fix, and everything else as it was before.
    """

    zipped: bytes | DataFile = b""
    # pytest's ids of the tests that `buggy` fails and `repaired` passes.
    showing_bug: tuple[str, ...] = ()
    pytest_args: tuple[str, ...] = ()
    # Where pytest starts, if that is not the top of the repository.
    folder: str = ""

    @property
    def sha256(self) -> str:
        if isinstance(self.zipped, DataFile):
            return self.zipped.sha256
        return hashlib.sha256(self.zipped).hexdigest()


@dataclass(frozen=True)
class Case:
    id: str
    title: str
    variants: tuple[Variant, ...]
    implementations: tuple[Implementation, ...] = ()
    # Its `files` are those of an output validator, by their paths in the case's folder.
    hooks: Source | None = None
    category: str = ""
    summary: str = ""
    contract: str = ""
    root_cause: str = ""
    repair: str = ""
    unsuccessful_approach: str = ""
    why_it_matters: str = ""
    scope: str = ""
    mechanism: str = ""
    evaluation_group: str = ""
    repair_access: str = "open"
    function: str = "solve"
    task_id: str = ""
    prompt: str = ""
    prelude: str = ""
    forbid: tuple[str, ...] = ()
    compare: Compare = field(default_factory=Compare)
    limits: Limits = field(default_factory=Limits)
    folder: Path = field(default=Path(), compare=False)
    module: str = "solution"
    program: bool = False
    isolation: str = "variant"
    setup: str = ""
    admits: str = ""
    files: dict[str, Content] = field(default_factory=dict)
    # Named scores, each with the numbers of the variants that a submission must pass to earn it.
    scores: dict[str, list[int]] = field(default_factory=dict)
    # The files in `common/`, which every implementation and submission gets.
    common: Files = ()
    # The id of the case whose repair this one was minted from. They share a tier and a split.
    minted_from: str = ""
    # The release that minted it. 0.2.0 wrote none, and copied the source's `repair_access`.
    minted_by: str = ""
    # The title, the contract and the scope were taken from the commit that holds the repair.
    from_commit: bool = False
    # The names and constructs that a submission must use.
    require: tuple[str, ...] = ()
    # A program may `return` outside any function.
    top_level_return: bool = False
    # Where the code lies in its project, like `src` or `.`. Patches and revisions are read by it.
    source_folder: str = ""
    # One of its implementations is a notebook, so each cell of any notebook has a step's time.
    is_for_notebooks: bool = False
    # The languages that it takes, each with its own `flags` if it has any. If empty, it takes all.
    languages: LanguageRows = field(default_factory=dict)
    # The content of its archive's `languages.yaml`.
    language_rows: LanguageRows = field(default_factory=dict)
    suite: Suite | None = None
    # What the author should look at, though the case is valid.
    warnings: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        # It is stored, so that a copy without that implementation, such as a kit's, judges alike.
        if any(each.source.cells for each in self.implementations):
            object.__setattr__(self, "is_for_notebooks", True)

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        return tuple(check for variant in self.variants for check in variant.checks)

    @cached_property
    def points(self) -> float:
        """Of all its checks."""
        return math.fsum(check.points for check in self.checks)

    @property
    def is_suite_only(self) -> bool:
        """It has no checks, so only `check` can judge code on it, by its project's tests."""
        return self.suite is not None and not self.variants

    @property
    def data_files(self) -> list[DataFile]:
        """The `!file`s that the case and its checks name, once each."""
        own = [each for each in self.files.values() if isinstance(each, DataFile)]
        return list(dict.fromkeys([*own, *data_files(self.checks)]))

    @property
    def may_have_accepts(self) -> bool:
        """As far as that can be told without running `contract.py`."""
        return bool(self.hooks and (self.hooks.files or "accepts" in self.hooks.text))

    @cached_property
    def language_table(self) -> LanguageTable:
        """All the languages that it knows, with its own flags. It may take only some of them."""
        if self.language_rows or any(self.languages.values()):
            return LanguageTable(self.language_rows, self.languages)
        return SHIPPED

    @property
    def usual_language(self) -> str:
        """For code that has no ending to tell: the only one that it names or is written in.

        Of several it is Python, or else the first.
        """
        written = [each.source.language for each in self.implementations]
        names = list(dict.fromkeys(self.languages or written))
        return names[0] if len(names) == 1 or not self.takes(PYTHON) else PYTHON

    def takes(self, language: str) -> bool:
        return not self.why_not(language)

    def why_not(self, language: str) -> str:
        """Why it takes no source in a language, or "" if it does."""
        if cause := self.why_cannot_run(language):
            return cause
        if language == PYTHON or not self._for_python_alone:
            return ""
        title = self.language_table.title(language)
        return f"this case takes no {title}, as {self._for_python_alone} for Python alone"

    def why_cannot_run(self, language: str) -> str:
        """Like `why_not`, for a source that need not obey the rules for submissions."""
        is_left_out = self.languages and language not in self.languages
        if language == PYTHON and not is_left_out:
            return ""
        table = self.language_table
        refusal = f"this case takes no {table.title(language)}"
        if is_left_out:
            return f"{refusal}, only {' or '.join(map(table.title, self.languages))}"
        if language not in table.names:
            return f"{refusal}, which is not a known language"
        if not self._has_only_programs:
            return f"{refusal}, as its checks call Python code"
        return ""

    @cached_property
    def _for_python_alone(self) -> str:
        """The setting that a program in another language could not be held to, with its verb."""
        if self.forbid or self.require:
            return "`forbid` and `require` are"
        if any(check.compare.ignore_prompts for check in self.checks):
            return "`ignore_prompts` is"
        # A benchmark's prelude stands for the way in which its own runner starts Python.
        if not (self.task_id or _only_prepares_python(self.prelude)):
            return "a `prelude` that does more than import is"
        return ""

    @cached_property
    def _has_only_programs(self) -> bool:
        return all(check.is_program for check in self.checks)

    def common_for(self, language: str) -> Files:
        """The common files of another language than Python. C gets `c/main.c` as `main.c`."""
        names = self.language_table.names
        for_all = {}
        for_it = {}
        for path, data in self.common:
            top, _, below = path.partition("/")
            if not below or top not in names:
                for_all[path] = data
            elif top == language:
                for_it[below] = data
        return tuple(sorted((for_all | for_it).items()))

    def setups(self, check: Check) -> list[str]:
        """The sources that run before a check's steps: the case's, the variant's and its own."""
        if not (self.setup or self._variant_setups or check.setup):
            return []
        sources = (self.setup, self._variant_setups.get(check.variant), check.setup)
        return [source for source in sources if source]

    def own_setup(self, check: Check) -> str:
        """What runs before a check's steps, apart from the case's `setup`. A program has none."""
        if check.is_program:
            return ""
        setups = self.setups(check)
        return "\n".join(setups[1:] if self.setup else setups)

    @cached_property
    def _variant_setups(self) -> dict[int, str]:
        return {variant.number: variant.setup for variant in self.variants if variant.setup}

    def first(self, role: Role) -> Implementation | None:
        """The leading implementation of a role: `repaired` comes before `repaired-fast`."""
        return next((each for each in self.implementations if each.role is role), None)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the parsed fixtures, the hooks and the implementations.

        Settings at their defaults are left out, so that a new setting changes no old digest.
        """
        rows = ",".join(variant.rows_for_digest for variant in self.variants if variant.checks)
        members = [
            to_json(sorted((name, value) for name, value in self._settings().items() if value)),
            f"[{rows}]",
            to_json(self.hooks.sha256 if self.hooks else None),
            to_json([[each.name, each.source.sha256] for each in self.implementations]),
        ]
        return hashlib.sha256(f"[{','.join(members)}]".encode()).hexdigest()

    def _settings(self) -> dict[str, object]:
        """Those that the digest covers. One that is at its default is empty or absent."""
        settings: dict[str, object] = {name: getattr(self, name) for name in _DIGESTED_AS_THEY_ARE}
        settings["forbid"] = sorted(self.forbid)
        settings["require"] = sorted(self.require)
        settings["limits"] = _changed(self.limits, Limits())
        settings["scores"] = sorted(self.scores.items())
        settings["variant_setups"] = sorted(self._variant_setups.items())
        if self.module != Case.module:
            settings["module"] = self.module
        if self.isolation != Case.isolation:
            settings["isolation"] = self.isolation
        if self.common:
            settings["common"] = sha256_of_files(self.common)
        settings["languages"] = self.languages
        if self.language_rows and self._has_only_programs:
            settings["language_rows"] = self.language_rows
        settings["implementation_languages"] = [
            [each.name, each.source.language]
            for each in self.implementations
            if not each.source.is_python
        ]
        if suite := self.suite:
            settings["suite"] = [suite.sha256, suite.showing_bug, suite.pytest_args, suite.folder]
        return settings | entry_to_json({"files": self.files})


def _only_prepares_python(prelude: str) -> bool:
    """Does it only import, or lift a limit that other languages do not have?"""
    tree = tree_of(prelude)
    if not tree:
        return False
    for statement in tree.body:
        match statement:
            case ast.Import() | ast.ImportFrom() | ast.Expr(ast.Constant()):
                pass
            case ast.Expr(ast.Call(ast.Attribute(attr=name))) if name in _LIFTING_A_LIMIT:
                pass
            case _:
                return False
    return True


def _for_digest(check: Check, changed_rules: dict[str, object]) -> list[object]:
    """Stored results are found by their digest, so this layout can never change."""
    call = check.call
    facts = [
        check.variant,
        check.name,
        call.function,
        call.encoded,
        check.expected_json,
        check.raises,
        changed_rules,
        check.hidden,
        float(check.points),
    ]
    if check.hint or check.praise or not check.is_plain_call:
        entry = entry_to_json(entry_of(check))
        entry.pop("points", None)
        facts.append(entry)
    return facts


def _changed(settings: Compare | Limits, defaults: Compare | Limits) -> dict[str, object]:
    if settings == defaults:
        return {}
    usual = asdict(defaults)
    return {
        name: float(value) if type(value) is int else value
        for name, value in asdict(settings).items()
        if value != usual[name]
    }
