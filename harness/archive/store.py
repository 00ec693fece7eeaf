"""An archive on disk: lists its cases and loads them."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import yaml

from harness.archive.code import read_code, read_folder, read_source
from harness.archive.data import DataFolder
from harness.archive.fixtures import read_settings, read_variant
from harness.archive.languages import language_problems, read_language_rows
from harness.archive.layout import CaseFiles, has_case_file_ending, listing
from harness.archive.schema import MAX_STORED_SHAPES, validator
from harness.errors import InputError, Problem, did_you_mean, returning_errors
from harness.languages.table import SHIPPED, LanguageRows, LanguageTable
from harness.model.case import (
    MAX_CHECKS,
    VALIDATOR_FOLDER,
    VALIDATOR_SETTING,
    Case,
    Implementation,
    Role,
    Variant,
)
from harness.model.check import Check
from harness.model.source import Source, module_path
from harness.model.steps import DataFile
from harness.python.constructs import unenforceable
from harness.support.cache import CacheEntry
from harness.support.files import MEGABYTE, as_typed, read_file
from harness.support.transaction import undo_interrupted
from harness.support.workers import Workers
from harness.values.compare import Compare

MAX_FIXTURE_BYTES = 32 * MEGABYTE
# Half of what a child may send back, as a right answer can be longer than the expected one.
MAX_EXPECTED_BYTES = 32 * MEGABYTE
LEAST_CACHED_BYTES = 4 << 10
_LOADED_AHEAD = 50


class Archive:
    def __init__(self, root: Path, language_rows: LanguageRows | None = None) -> None:
        """`language_rows` take the place of its `languages.yaml`, as a draft has none."""
        self.root = Path(os.path.abspath(root))
        self._given_rows = language_rows
        # The bytes of variant files that were taken from the cache, less those that were parsed.
        self._cache_balance = 0

    @cached_property
    def language_rows(self) -> LanguageRows:
        return read_language_rows(self.root) if self._given_rows is None else self._given_rows

    @cached_property
    def language_table(self) -> LanguageTable:
        return LanguageTable(self.language_rows) if self.language_rows else SHIPPED

    @classmethod
    def find(cls, root: Path | None = None, *, may_be_new: bool = False) -> "Archive":
        """The archive at `root`, or the nearest folder upward that holds `fixtures/`."""
        places = [root] if root else [Path.cwd(), *Path.cwd().parents]
        for place in places:
            undo_interrupted(place)
            if os.path.isdir(place / "fixtures"):
                return cls(place)
        if may_be_new:
            return cls(places[0])
        cause = "holds no fixtures/ folder" + ("" if root else ", and no folder above it does")
        cure = (
            "Point `--root` at an archive, or start one with `harness init DIR` "
            "or `harness import`."
        )
        raise InputError(Problem(str(places[0]), cause, cure))

    @property
    def private(self) -> list[Path]:
        """The folders that code in the sandbox must not read."""
        return [self.root / name for name in ("", "fixtures", "implementations", "reports")]

    @cached_property
    def ids(self) -> list[str]:
        undo_interrupted(self.root)
        problems: list[Problem] = []
        found = [
            entry.name for entry in listing(self.root / "fixtures", problems) if entry.is_dir()
        ]
        if problems:
            raise InputError(*problems)
        return found

    def select(self, names: Iterable[str] = ()) -> list[str]:
        """The ids of the cases named by id or by folder, or else of all cases. Never empty."""
        chosen = list(dict.fromkeys(map(self._id_named, names)))
        problems = [self._unknown(name) for name in sorted(set(chosen) - set(self.ids))]
        if not chosen:
            problems = list(self._misplaced_files())
            if not self.ids:
                place = as_typed(self.root / "fixtures")
                problems += [Problem(place, "holds no case", "Start one with `harness new CASE`.")]
        if problems:
            raise InputError(*problems)
        return chosen or self.ids

    def _id_named(self, name: str) -> str:
        path = Path(os.path.abspath(name))
        is_case_folder = path.parent in (self.root / "fixtures", self.root / "implementations")
        return path.name if is_case_folder and (os.sep in name or name == ".") else name

    def _unknown(self, name: str) -> Problem:
        cure = did_you_mean(name, self.ids) or "A case's id is its folder's name in fixtures/."
        return Problem(name, f"there is no such case in {as_typed(self.root / 'fixtures')}", cure)

    def _misplaced_files(self) -> Iterator[Problem]:
        problems: list[Problem] = []
        known = set(self.ids)
        for top in ("fixtures", "implementations"):
            for entry in listing(self.root / top, problems):
                place = as_typed(Path(entry.path))
                if entry.is_dir() and entry.name not in known:
                    cure = did_you_mean(entry.name, known) or f"Add fixtures/{entry.name}/."
                    yield Problem(place, "belongs to no case", cure)
                elif not entry.is_dir() and (
                    has_case_file_ending(entry.name) or entry.is_symlink()
                ):
                    yield Problem(place, "would be ignored", f"Move it into {top}/CASE/.")
        yield from problems

    def settings(self, case_id: str) -> dict[str, Any]:
        """A case's `case.yaml` alone, as keyword arguments for `Case`. Cheaper than `load`."""
        files = CaseFiles.find(self.root, case_id, self.language_table)
        if not files.settings or files.has_two_settings_files:
            raise InputError(*files.problems, *files.misnamed.values())
        return self._read_settings(files.settings, DataFolder(files.folder))

    def _read_settings(self, path: Path, folder: DataFolder) -> dict[str, Any]:
        data = read_file(path, MAX_FIXTURE_BYTES)
        return read_settings(data, as_typed(path), folder, self.language_table)

    def case(self, name: str) -> Case:
        """The case that a user named."""
        [case_id] = self.select([name])
        return self.load(case_id)

    def load(self, case_id: str) -> Case:
        """Read a case whole, or raise an InputError with all that is wrong in its files."""
        undo_interrupted(self.root)
        files = CaseFiles.find(self.root, case_id, self.language_table)
        data, problems = DataFolder(files.folder), files.problems
        settings: dict[str, Any] = {}
        variants: list[Variant] = []
        implementations: list[Implementation] = []
        common: dict[str, bytes] = {}
        hooks = None
        are_settings_known = False
        with collecting(problems):
            settings = self._read_settings(files.settings, data) if files.settings else {}
            are_settings_known = True
        defaults = replace(Case(case_id, "", ()), **settings)
        inherited = defaults.function, defaults.compare, defaults.program
        for number, path in sorted(files.variants.items()):
            with collecting(problems):
                text = read_file(path, MAX_FIXTURE_BYTES)
                # A case.yaml that cannot be read may well say `program: true`.
                if are_settings_known or not _is_valid_for_programs(text, number, defaults, data):
                    variants.append(self._variant(text, as_typed(path), number, inherited, data))
        with collecting(problems):
            common = read_folder(files.common) if files.common else {}
        for name, (role, path) in files.implementations.items():
            with collecting(problems):
                source = self._read_implementation(path, defaults.module, common, variants)
                if are_settings_known:
                    _require_module(source, common, defaults.module, path)
                implementations.append(Implementation(name, role, source))
        with collecting(problems):
            hooks = _read_hooks(files.hooks, data) if files.hooks else None
        problems += (each for name, each in files.misnamed.items() if name not in data.named)
        problems += _limit_problems(variants, files.folder)
        if not (problems or variants or defaults.suite):
            problems.append(files.no_variant)
        if defaults.suite and not problems:
            problems += _lacking_for_suite(implementations, files.folder)
        if problems:
            raise InputError(*problems)
        never_matched = unenforceable(defaults.forbid, files.settings or files.folder)
        case = replace(
            defaults,
            variants=tuple(variants),
            implementations=tuple(implementations),
            hooks=hooks,
            folder=files.folder,
            common=tuple(common.items()),
            language_rows=self.language_rows,
            warnings=(
                *(data.unused() if files.has_other_files else ()),
                *(f"warning: {each.place}: {each.cause}. {each.cure}" for each in never_matched),
            ),
        )
        if problems := language_problems(case):
            raise InputError(*problems)
        _require_use_of_setup(case)
        _require_scored_variants(case)
        return case

    def _read_implementation(
        self, path: Path, module: str, common: dict[str, bytes], variants: list[Variant]
    ) -> Source:
        source = read_code(path, module, table=self.language_table)
        checks = (check for variant in variants for check in variant.checks)
        has_module = bool(source.path) and module_path(module, common) in common
        if has_module and not source.is_python and not all(each.is_program for each in checks):
            # A file such as `page.js` is the data of the module in `common/`.
            files = {source.path: source.data, **dict(source.files)}
            source = Source.of_folder(path.name, files, module)
        return source

    def cases(self, ids: Iterable[str], workers: Workers | None = None) -> Iterator[Case]:
        """Load cases lazily. After an invalid case, yield no more, but collect all problems.

        The first few are held back, so that a small archive is validated whole before any runs.
        """
        problems: list[Problem] = []
        held: list[Case] = []
        for count, attempt in enumerate(self._attempts(iter(ids), workers or Workers())):
            if isinstance(attempt, InputError):
                problems += attempt.problems
            elif not problems:
                held.append(attempt)
            while held and count >= _LOADED_AHEAD and not problems:
                yield held.pop(0)
        if problems:
            raise InputError(*problems)
        yield from held

    def _attempts(self, ids: Iterator[str], workers: Workers) -> Iterator[Case | InputError]:
        """Load the cases here for as long as most of their text is cached, and then in helpers.

        To get a case from a helper costs more than to take it from the cache.
        """
        # A mistake in languages.yaml is raised here, and not once for each case.
        rows = self.language_rows
        self._cache_balance = 0
        for case_id in ids:
            yield returning_errors(self.load)(case_id)
            if self._cache_balance < 0:
                break
        yield from workers.map(partial(_try_load, self.root, rows), ids)

    def _variant(
        self,
        text: bytes,
        name: str,
        number: int,
        inherited: tuple[str, Compare, bool],
        data: DataFolder,
    ) -> Variant:
        """A large file is parsed and validated only once, unless it names other files."""
        entry = None
        if len(text) >= LEAST_CACHED_BYTES:
            entry = CacheEntry("variant", yaml.__version__, repr((name, number, inherited)), text)
        variant: Variant | None = entry.load() if entry else None
        if variant:
            self._cache_balance += len(text)
            return variant
        self._cache_balance -= len(text)
        times_asked = data.times_asked
        variant = read_variant(text, name, number, *inherited, data)
        if entry and entry.can_be_kept and data.times_asked == times_asked:
            # Once it is worked out, it is stored with the variant.
            _ = variant.rows_for_digest
            entry.store(variant)
        return variant


def workers_for(jobs: int | None, cases: int, inherited: Sequence[Any] = ()) -> Workers:
    """The helpers for `Archive.cases`."""
    if cases > MAX_STORED_SHAPES:
        # They get this through the fork. Each would otherwise import jsonschema for itself.
        validator("case")
    return Workers(jobs, cases, inherited)


def _is_valid_for_programs(text: bytes, number: int, defaults: Case, data: DataFolder) -> bool:
    try:
        read_variant(text, "", number, defaults.function, defaults.compare, True, data)
    except InputError:
        return False
    return True


def _try_load(root: Path, rows: LanguageRows, case_id: str) -> Case | InputError:
    return returning_errors(Archive(root, rows).load)(case_id)


@contextmanager
def collecting(problems: list[Problem]) -> Iterator[None]:
    """Add an InputError's problems to a list and go on, so that one pass finds them all."""
    try:
        yield
    except InputError as error:
        problems += error.problems


def _read_hooks(path: Path, data: DataFolder) -> Source:
    hooks = read_source(path)
    if not re.search(rf"(?m)^{VALIDATOR_SETTING}\b", hooks.text):
        return hooks
    folder = path.with_name(VALIDATOR_FOLDER)
    files = read_folder(folder) if folder.is_dir() else {}
    if not files:
        cause = f"sets `{VALIDATOR_SETTING}`, but there is no program in {VALIDATOR_FOLDER}/"
        raise InputError(Problem(as_typed(path), cause, "Put its source there."))
    paths = {f"{VALIDATOR_FOLDER}/{name}": content for name, content in files.items()}
    data.used_otherwise.update(paths)
    return replace(hooks, files=tuple(paths.items()))


def _require_module(source: Source, common: dict[str, bytes], module: str, folder: Path) -> None:
    paths = [source.path, *dict(source.files), *common]
    if source.is_python and source.path and (wanted := module_path(module, paths)) not in paths:
        cure = "Add it, or name the module that the checks address with `module:` in case.yaml."
        raise InputError(Problem(as_typed(folder), f"holds no {wanted}", cure))


def _lacking_for_suite(implementations: list[Implementation], folder: Path) -> Iterator[Problem]:
    if not any(each.role is Role.BUGGY for each in implementations):
        cure = "Add the code from before the fix, or take `suite` out of case.yaml."
        yield Problem(as_typed(folder), "has a `suite`, but no buggy code to compare with", cure)


def _require_use_of_setup(case: Case) -> None:
    has_setup = case.setup or any(variant.setup for variant in case.variants)
    if has_setup and all(check.is_program for check in case.checks):
        cause = "has a `setup`, which a program never runs"
        cure = "Use `prelude` in case.yaml for code that runs before a program."
        raise InputError(Problem(as_typed(case.folder), cause, cure))


def _require_scored_variants(case: Case) -> None:
    for name, numbers in case.scores.items():
        if missing := set(numbers) - {variant.number for variant in case.variants}:
            cause = f"the score `{name}` names variant {min(missing)}, which does not exist"
            cure = "Add the variant, or change `scores` in case.yaml."
            raise InputError(Problem(as_typed(case.folder), cause, cure))


def _limit_problems(variants: list[Variant], folder: Path) -> Iterator[Problem]:
    checks = [check for variant in variants for check in variant.checks]
    if len(checks) > MAX_CHECKS:
        cause = f"has more than the limit of {MAX_CHECKS:,} checks"
        yield Problem(as_typed(folder), cause, "Divide the case.")
    if sum(map(_expected_bytes, checks)) > MAX_EXPECTED_BYTES:
        cause = f"its expected values pass the limit of {MAX_EXPECTED_BYTES // MEGABYTE} MB in all"
        yield Problem(as_typed(folder), cause, "Divide the case.")


def _expected_bytes(check: Check) -> int:
    if check.is_plain_call:
        return len(check.expected_json)
    expectations = (each for step in check.steps for each in step.expectations)
    return sum(each.size for each in expectations if not isinstance(each.value, DataFile))
