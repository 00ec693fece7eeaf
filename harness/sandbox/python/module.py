"""What a child loads: the source under test, in the place of the case's module."""

from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType

from harness.model.source import Files, Source, module_path
from harness.python.syntax import compile_module
from harness.sandbox.python.inside.libraries import COMMON
from harness.sandbox.python.preloading import wanted_by_source, without_shadowed
from harness.support.cached import cached_property

_HARNESS_FOLDER = Path(__file__).parents[2]


@dataclass(frozen=True)
class Module:
    """A source, and others that run before and after it in its namespace.

    Those that run after it are the harness's own scripts. `name` is what it is imported as, and
    `common` are files that it gets unless it has its own.

    When a module imports anything, a specialist imports its libraries ahead, and the child seeds
    `random`. To start a specialist takes time, so code that runs only once turns `preload` off.
    """

    source: Source
    before: tuple[Source, ...] = ()
    after: tuple[Source, ...] = ()
    preload: bool = True
    name: str = "solution"
    common: Files = ()
    # For a case's own code that many children load. A submission is compiled only in its child.
    precompile: bool = False
    # Each cell of a notebook has a step's time. Any source can pose as a notebook to gain that
    # time, so it is the case that decides.
    times_each_cell: bool = False

    @cached_property
    def needs_folder(self) -> bool:
        """If not, it can be loaded from memory."""
        return bool(self.source.files or self.source.path or self.common or "." in self.name)

    @property
    def is_missing(self) -> bool:
        """Is it a folder that lacks the module's own file?"""
        return self.needs_folder and self.path not in self.files

    @cached_property
    def path(self) -> str:
        """Where the module's own file lies in the folder."""
        paths = [path for path, _ in (*self.common, *self.source.files)]
        return module_path(self.name, [*paths, self.source.path])

    @cached_property
    def files(self) -> dict[str, bytes]:
        """The whole folder."""
        # Without `__init__.py`, an installed package of the same name would be imported instead.
        packages = {}
        folder = ""
        for package in self.name.split(".")[:-1]:
            folder += f"{package}/"
            packages[f"{folder}__init__.py"] = b""
        own = {self.source.path or self.path: self.source.data}
        return packages | dict(self.common) | dict(self.source.files) | own

    @cached_property
    def compiled(self) -> list[tuple[str, CodeType]] | None:
        """Each source's name and code. None leaves it to the child, which also reports errors."""
        if not self.precompile:
            return None
        sources = (*self.before, self.source, *self.after)
        try:
            return [(each.name, compile_module(each.code, each.name)) for each in sources]
        except (SyntaxError, RecursionError):
            return None

    def libraries(self, for_steps: int) -> int:
        """The mask of libraries for a job, given what its steps import."""
        if not self.preload:
            return 0
        files = self.files if self.needs_folder else {f"{self.name}.py": b""}
        return without_shadowed(self._libraries | for_steps, files)

    @cached_property
    def _libraries(self) -> int:
        texts = [source.data for source in (*self.before, self.source, *self.after)]
        mask = 0
        if self.needs_folder:
            mask = COMMON
            texts += [data for path, data in self.files.items() if path.endswith(".py")]
        for text in texts:
            mask |= wanted_by_source(text)
        return mask

    def source_at(self, file: str) -> Source | None:
        """The source that a child calls by this name. It is `self.source` for the main file."""
        if file in (self.source.name, self.source.path or self.path):
            return self.source
        return Source(file, self.files[file]) if file in self.files else None


@lru_cache(32)
def compiled_script(script: Source) -> tuple[str, CodeType]:
    """The name and the code of one of the harness's own scripts, which no child need compile."""
    return script.name, compile_module(script.code, script.name)


@cache
def load_script(package: str, name: str) -> Source:
    """One of the harness's own scripts, from the `scripts` folder of a package like `judging`."""
    path = _HARNESS_FOLDER / package / "scripts" / f"{name}.py"
    return Source(f"<{name}>", path.read_bytes())


@cache
def plain_values_script() -> Source:
    """`values/plain.py`, to run ahead of a script that asks whether a live value is plain."""
    return Source("<plain>", (_HARNESS_FOLDER / "values" / "plain.py").read_bytes())


@cache
def notebook_modules() -> tuple[tuple[str, CodeType], ...]:
    """The names and the code of the modules that run a notebook. Each imports only earlier ones."""
    modules = []
    for name in ("cell", "display", "otter", "shell", "session"):
        code = (Path(__file__).parent / "notebook" / f"{name}.py").read_bytes()
        modules.append(
            (f"harness.sandbox.python.notebook.{name}", compile_module(code, f"<{name}>"))
        )
    return tuple(modules)
