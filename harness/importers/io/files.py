"""Reads the files of a Kattis package, which is a stranger's and may hold links to anywhere."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from harness.archive.code import read_folder
from harness.errors import InputError, Problem
from harness.importers.io.pairs import require_inside
from harness.support.files import MAX_SOURCE_BYTES, as_typed, decode_text, read_file

SETTINGS_FILE = "problem.yaml"
PYTHON_MAIN_FILES = ("__main__.py", "main.py")
_CONSTANT = re.compile(rb"\{\{(\w+(?:\.\w+)?)\}\}")


class PackageFiles:
    """`settings` is the package's `problem.yaml`. Other files get the values of its constants."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.settings_place = as_typed(folder / SETTINGS_FILE)
        self._constants: dict[bytes, bytes] = {}
        self.settings = self.mapping(folder / SETTINGS_FILE)
        self._constants = _constants_in(self.settings.get("constants") or {}, self.settings_place)

    @property
    def is_legacy(self) -> bool:
        return str(self.settings.get("problem_format_version", "legacy")).startswith("legacy")

    def data(self, path: Path) -> bytes:
        require_inside(path, self.folder)
        return self._with_constants(read_file(path, MAX_SOURCE_BYTES))

    def text(self, path: Path) -> str:
        return decode_text(self.data(path), as_typed(path))

    def mapping(self, path: Path) -> dict[str, Any]:
        try:
            data = yaml.safe_load(self.text(path)) or {}
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            cause = f"this is not YAML: {' '.join(str(error).split())}"
            raise InputError(Problem(as_typed(path), cause, "Fix the file.")) from None
        if not isinstance(data, dict):
            cure = "Write `key: value`."
            raise InputError(Problem(as_typed(path), "this is not a mapping", cure))
        return data

    def program(self, path: Path) -> dict[str, bytes]:
        """The files of a program, which is one file or a folder, by their paths in it."""
        if not path.is_dir():
            return {path.name: self.data(path)}
        return {name: self._with_constants(data) for name, data in self.as_they_are(path).items()}

    def as_they_are(self, folder: Path) -> dict[str, bytes]:
        require_inside(folder, self.folder)
        return read_folder(folder)

    def _with_constants(self, data: bytes) -> bytes:
        if not self._constants:
            return data
        return _CONSTANT.sub(lambda found: self._constants.get(found[1], found[0]), data)


def words(value: object) -> list[str]:
    """The format has both lists of words, and words in one text."""
    return list(map(str, value)) if isinstance(value, list) else str(value or "").split()


def _constants_in(stated: object, place: str) -> dict[bytes, bytes]:
    if not isinstance(stated, Mapping):
        cure = "Write them like `constants: {most: 100}`."
        raise InputError(Problem(place, "`constants` is not a mapping", cure))
    texts = {}
    for name, value in stated.items():
        forms = value if isinstance(value, Mapping) else {"value": value}
        for form, text in forms.items():
            texts[f"{name}.{form}"] = text
            if form == "value":
                texts[str(name)] = text
    return {name.encode(): str(text).encode() for name, text in texts.items()}
