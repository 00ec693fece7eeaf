"""An archive on disk: lists its cases and loads them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from harness.archive.fixtures import read_settings, read_variant
from harness.archive.layout import CaseFiles, has_case_file_ending, listing
from harness.errors import InputError, Problem, did_you_mean
from harness.model.case import MAX_CHECKS, Case, Implementation, Source, Variant
from harness.support.files import MAX_SOURCE_BYTES, MEGABYTE, as_typed, read_file
from harness.support.workers import Workers
from harness.support.writing import undo_interrupted
from harness.values.compare import Compare

MAX_FIXTURE_BYTES = 32 * MEGABYTE
# Half of what a child may send back, as a right answer can be longer than the expected one.
MAX_EXPECTED_BYTES = 32 * MEGABYTE
_LOADED_AHEAD = 50


class Archive:
    def __init__(self, root: Path) -> None:
        self.root = Path(os.path.abspath(root))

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
        cure = "Point `--root` at an archive, or start one with `harness init DIR`."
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
        files = CaseFiles.find(self.root, case_id)
        if not files.settings or files.has_two_settings_files:
            raise InputError(*files.problems)
        return _read_settings(files.settings)

    def case(self, name: str) -> Case:
        """The case that a user named."""
        [case_id] = self.select([name])
        return self.load(case_id)

    def load(self, case_id: str) -> Case:
        """Read a case whole, or raise an InputError with all that is wrong in its files."""
        undo_interrupted(self.root)
        files = CaseFiles.find(self.root, case_id)
        settings: dict[str, Any] = {}
        variants, implementations, hooks = [], [], None
        with collecting(files.problems):
            settings = _read_settings(files.settings) if files.settings else {}
        inherited = settings.get("function", "solve"), settings.get("compare", Compare())
        for number, path in sorted(files.variants.items()):
            with collecting(files.problems):
                data = read_file(path, MAX_FIXTURE_BYTES)
                variants.append(read_variant(data, as_typed(path), number, *inherited))
        for role, path in files.implementations:
            with collecting(files.problems):
                implementations.append(Implementation(path.stem, role, read_source(path)))
        with collecting(files.problems):
            hooks = read_source(files.hooks) if files.hooks else None
        files.problems.extend(_limit_problems(variants, files.folder))
        if files.problems:
            raise InputError(*files.problems)
        return Case(
            case_id,
            variants=tuple(variants),
            implementations=tuple(implementations),
            hooks=hooks,
            folder=files.folder,
            **settings,
        )

    def cases(self, ids: Iterable[str], workers: Workers | None = None) -> Iterator[Case]:
        """Load cases lazily. After an invalid case, yield no more, but collect all problems.

        The first few are held back, so that a small archive is validated whole before any runs.
        """
        problems: list[Problem] = []
        held: list[Case] = []
        attempts = (workers or Workers()).map(partial(_try_load, self.root), ids)
        for count, attempt in enumerate(attempts):
            if isinstance(attempt, InputError):
                problems += attempt.problems
            elif not problems:
                held.append(attempt)
            while held and count >= _LOADED_AHEAD and not problems:
                yield held.pop(0)
        if problems:
            raise InputError(*problems)
        yield from held


def _try_load(root: Path, case_id: str) -> Case | InputError:
    try:
        return Archive(root).load(case_id)
    except InputError as error:
        return error


@contextmanager
def collecting(problems: list[Problem]) -> Iterator[None]:
    """Add an InputError's problems to a list and go on, so that one pass finds them all."""
    try:
        yield
    except InputError as error:
        problems += error.problems


def read_source(path: Path) -> Source:
    return Source(path.name, read_file(path, MAX_SOURCE_BYTES))


def _read_settings(path: Path) -> dict[str, Any]:
    return read_settings(read_file(path, MAX_FIXTURE_BYTES), as_typed(path))


def _limit_problems(variants: list[Variant], folder: Path) -> Iterator[Problem]:
    checks = [check for variant in variants for check in variant.checks]
    if len(checks) > MAX_CHECKS:
        cause = f"has more than the limit of {MAX_CHECKS:,} checks"
        yield Problem(as_typed(folder), cause, "Divide the case.")
    if sum(len(check.expected_json) for check in checks) > MAX_EXPECTED_BYTES:
        cause = f"its expected values pass the limit of {MAX_EXPECTED_BYTES // MEGABYTE} MB in all"
        yield Problem(as_typed(folder), cause, "Divide the case.")
