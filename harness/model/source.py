"""The code that is judged: one file, or a folder of them."""

import hashlib
import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from harness.languages.row import Language
from harness.languages.table import PYTHON
from harness.python import magics, notebooks, otter
from harness.python.syntax import TooComplexError, coding_of, tree_of
from harness.support.cached import cached_property
from harness.support.files import decode_text

# Each file's path below its folder, with `/` between the parts, and its content. Sorted by path.
Files = tuple[tuple[str, bytes], ...]


@dataclass(frozen=True)
class Source:
    """Code in one language. Python's bytes are decoded as Python decodes a file.

    `code` is the main file, and `files` are any others that come with it. The main file lies at
    `path` among them. If `path` is empty, it takes the place of the case's module.
    """

    name: str
    code: bytes | str
    files: Files = ()
    path: str = ""
    # Go on after a top-level statement that fails, as a notebook does after a cell.
    skips_failing_lines: bool = False
    # A name in the case's `language_table`.
    language: str = PYTHON

    @classmethod
    def of_folder(cls, name: str, files: Mapping[str, bytes], module: str) -> "Source":
        """The main file is the module's, or else the first Python file. `files` is not empty."""
        path = module_path(module, files)
        if path not in files:
            python_paths = [each for each in files if each.endswith(".py")]
            path = min(python_paths or files)
        others = tuple((other, data) for other, data in sorted(files.items()) if other != path)
        return cls(f"{name}/{path}", files[path], others, path)

    @classmethod
    def of_program(
        cls, name: str, files: Mapping[str, bytes], language: Language, module: str = "solution"
    ) -> "Source":
        """A folder in another language than Python. Its main file is where the program starts."""
        files = {language.as_it_is_compiled(path): data for path, data in files.items()}
        path = main_among(files, language, module) or min(files)
        others = tuple((other, data) for other, data in sorted(files.items()) if other != path)
        return cls(f"{name}/{path}", files[path], others, path, language=language.name)

    @property
    def is_python(self) -> bool:
        return self.language == PYTHON

    @property
    def data(self) -> bytes:
        return self.code.encode(errors="surrogatepass") if isinstance(self.code, str) else self.code

    @cached_property
    def sha256(self) -> str:
        """Of the file. For several files, of the listing that `sha256sum` prints for them."""
        if self.files or self.path:
            return sha256_of_files([(self.path, self.data), *self.files])
        return hashlib.sha256(self.data).hexdigest()

    @cached_property
    def text(self) -> str:
        """The main file for display, with Unix line ends."""
        decode = _as_python_reads if self.is_python else text_of_code
        text = self.code if isinstance(self.code, str) else decode(self.code)
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def line(self, number: int) -> str:
        lines = self.text.split("\n")
        return lines[number - 1] if 0 < number <= len(lines) else ""

    @cached_property
    def cells(self) -> tuple[int, ...]:
        """For source that was made from a notebook, the line at which each cell starts."""
        is_notebook = self.is_python and self.data.startswith(notebooks.HEADER)
        return notebooks.cell_starts(self.text) if is_notebook else ()

    @cached_property
    def checkpoints(self) -> dict[str, int]:
        """For a notebook, the first line of the last cell that runs before each checkpoint."""
        lines = otter.checkpoint_lines(self.text) if self.cells else {}
        return {name: self.part_at(line) for name, line in lines.items()}

    @cached_property
    def parts(self) -> tuple[int, ...]:
        """The first lines of the parts that may fail without the load failing. Mostly none."""
        if self.cells:
            return self.cells
        return self._statements if self.skips_failing_lines and self.is_python else ()

    @cached_property
    def _statements(self) -> tuple[int, ...]:
        tree = tree_of(self.code)
        return tuple(sorted({each.lineno for each in tree.body})) if tree else ()

    def part_at(self, line: int) -> int:
        """The first line of the part that holds a line, or 0 if none does."""
        parts_begun = bisect_right(self.parts, line)
        return self.parts[parts_begun - 1] if parts_begun else 0

    def locate(self, line: int) -> tuple[str, int, str]:
        """A line as its author knows it: the notebook's cell if any, its number there, its code."""
        cell = bisect_right(self.cells, line)
        if not cell:
            return "", line, self.line(line).strip()
        code = magics.as_written(self.line(line)).strip()
        return f"cell {cell}", max(line - self.cells[cell - 1], 1), code


def _as_python_reads(code: bytes) -> str:
    """A file that Python refuses must still be shown to its author."""
    try:
        return code.decode(coding_of(code))
    except (SyntaxError, UnicodeError, LookupError, TooComplexError):
        return code.decode(errors="backslashreplace")


def text_of_code(code: bytes) -> str:
    """A file in another language than Python. It must be shown even if its compiler refuses it."""
    return decode_text(code, "", errors="backslashreplace")


def main_among(files: Mapping[str, bytes], language: Language, module: str) -> str:
    """The file at which a program most likely starts, or "" if none is in that language."""
    usual_names = ["main", module.casefold(), "index"]

    def rank(path: str) -> tuple[bool, int, int, str]:
        has_entry = re.search(language.entry, text_of_code(files[path]), re.MULTILINE)
        stem = posixpath.splitext(posixpath.basename(path))[0].casefold()
        by_name = usual_names.index(stem) if stem in usual_names else len(usual_names)
        return not has_entry, by_name, path.count("/"), path

    return min((path for path in files if path.endswith(language.endings)), key=rank, default="")


def sha256_of_files(files: Iterable[tuple[str, bytes]]) -> str:
    lines = (f"{hashlib.sha256(data).hexdigest()}  {path}\n" for path, data in sorted(files))
    return hashlib.sha256("".join(lines).encode(errors="surrogatepass")).hexdigest()


def module_path(module: str, paths: Iterable[str]) -> str:
    """Where the module's file lies among these: `a/b.py`, or `a/b/__init__.py` for a package."""
    stem = module.replace(".", "/")
    python_paths = [path for path in paths if path.endswith(".py")]
    is_package = any(path.startswith(f"{stem}/") for path in python_paths)
    if is_package and f"{stem}.py" not in python_paths:
        return f"{stem}/__init__.py"
    return f"{stem}.py"
