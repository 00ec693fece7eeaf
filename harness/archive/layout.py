"""Finds a case's files by their names, and names any that looks meant but would be ignored."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from harness.errors import Problem, did_you_mean
from harness.model.case import Role
from harness.support.files import as_typed, is_junk_file, natural_order

HOOKS_FILE = "contract.py"
_CASE_FILE = re.compile(r"case\.(?:yaml|yml|json)")
_VARIANT_FILE = re.compile(r"variant-([0-9]{1,9})\.(?:yaml|yml|json)")
_IMPLEMENTATION_FILE = re.compile(rf"({'|'.join(Role)})(?:-[\w.-]+)?\.py")
_MEANT_ENDING = re.compile(r"\.(?:ya?ml|json|py)\b", re.IGNORECASE)
_PYTHONS_OWN = ("__init__.py", "conftest.py")


def is_passed_over(name: str) -> bool:
    return is_junk_file(name) or name in _PYTHONS_OWN


def listing(folder: Path, problems: list[Problem]) -> list[os.DirEntry[str]]:
    """What is in a folder, without litter. A folder that is not there is empty."""
    try:
        with os.scandir(folder) as entries:
            kept = [e for e in entries if not is_passed_over(e.name)]
    except FileNotFoundError:
        return []
    except OSError as error:
        cause = f"cannot be listed: {error.strerror}"
        problems.append(Problem(as_typed(folder), cause, "Make it a folder that you may read."))
        return []
    return sorted(kept, key=lambda entry: natural_order(entry.name.removesuffix(".py")))


def looks_meant(name: str) -> bool:
    return bool(_MEANT_ENDING.search(name))


@dataclass
class CaseFiles:
    root: Path
    id: str
    settings: Path | None = None
    has_rival_settings: bool = False
    hooks: Path | None = None
    variants: dict[int, Path] = field(default_factory=dict)
    implementations: list[tuple[Role, Path]] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @classmethod
    def find(cls, root: Path, case_id: str) -> "CaseFiles":
        files = cls(root, case_id)
        for entry in files._entries("fixtures"):
            files._place_fixture(Path(entry.path))
        for entry in files._entries("implementations"):
            files._place_implementation(Path(entry.path), entry.is_dir())
        files.implementations.sort(key=lambda found: list(Role).index(found[0]))
        if not files.settings:
            files._complain(files.folder, "has no case.yaml", "Add one that holds `title: ...`.")
        if not files.variants:
            cure = "Add variant-1.yaml with a list of `checks`."
            files._complain(files.folder, "has no variant, and so no checks", cure)
        return files

    @property
    def folder(self) -> Path:
        return self.root / "fixtures" / self.id

    def _complain(self, path: Path, cause: str, cure: str) -> None:
        self.problems.append(Problem(as_typed(path), cause, cure))

    def _entries(self, side: str) -> list[os.DirEntry[str]]:
        folder = self.root / side / self.id
        if (folder.is_symlink() or folder.parent.is_symlink()) and self._leads_out(folder):
            return []
        entries = listing(folder, self.problems)
        return [e for e in entries if not (e.is_symlink() and self._leads_out(Path(e.path)))]

    def _leads_out(self, link: Path) -> bool:
        """A stranger's archive must not draw other files into a run or a report."""
        if Path(os.path.realpath(link)).is_relative_to(self.root.resolve()):
            return False
        self._complain(link, "is a link that leads out of the archive", "Copy the file in.")
        return True

    def _place_fixture(self, path: Path) -> None:
        earlier = None
        if _CASE_FILE.fullmatch(path.name):
            earlier, self.settings = self.settings, path
            self.has_rival_settings = bool(earlier)
        elif (variant := _VARIANT_FILE.fullmatch(path.name)) and int(variant[1]):
            earlier, self.variants[int(variant[1])] = self.variants.get(int(variant[1])), path
        elif path.name == HOOKS_FILE:
            self.hooks = path
        elif looks_meant(path.name) or path.name.casefold().startswith("variant"):
            number = int(next(iter(re.findall(r"[0-9]+", path.name)), 1)) or 1
            hint = did_you_mean(path.name, ("case.yaml", f"variant-{number}.yaml", HOOKS_FILE))
            if _IMPLEMENTATION_FILE.fullmatch(path.name):
                hint = f"Move it to implementations/{self.id}/."
            cure = f"{hint} Only case.yaml, variant-N.yaml (from 1) and contract.py are read here."
            self._complain(path, "would be ignored", cure.strip())
        if earlier:
            self._complain(path, f"and {earlier.name} stand for the same file", "Keep one.")

    def _place_implementation(self, path: Path, is_folder: bool) -> None:
        if found := _IMPLEMENTATION_FILE.fullmatch(path.name):
            self.implementations.append((Role(found[1]), path))
        elif is_folder or looks_meant(path.name) or path.name.casefold().startswith(tuple(Role)):
            hint = did_you_mean(path.name, [f"{role}.py" for role in Role])
            cure = f"{hint} Name it buggy.py, partial.py or repaired.py, or like partial-2.py."
            self._complain(path, "would be ignored, as its name is not a role's", cure.strip())
