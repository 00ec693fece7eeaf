"""Reads a reference solution, and finds the module in it that the calls address."""

import os
from collections.abc import Collection
from pathlib import Path

from harness.archive.code import read_code, read_folder, with_notebook
from harness.errors import InputError, Problem
from harness.model.case import Case
from harness.model.source import Source, module_path
from harness.python.imports import module_name_of
from harness.support.files import as_typed
from harness.support.tree import is_inside

_MOST_MODULES_NAMED = 8


def read_solution(path: Path, module: str, left_out: Collection[Path]) -> tuple[Source, str]:
    """The source and its module's name. `left_out` may lie in the folder, but are no part of it."""
    if module and not all(part.replace("-", "_").isidentifier() for part in module.split(".")):
        cure = "Write it as `import` does, like `cart` or `shop.cart`."
        raise InputError(Problem("--module", f"`{module}` is not the name of a module", cure))
    if not path.is_dir():
        source = read_code(path, module, "repaired.py")
        if not source.is_python:
            cause = "is not Python, and calls and tests are for Python alone"
            cure = "For a whole program, use `harness import io` or `harness new --language`."
            raise InputError(Problem(as_typed(path), cause, cure))
        return source, module or Case.module
    files = _files_of(path, left_out)
    if module or not any(name.endswith(".py") for name in files):
        files = with_notebook(files, module or Case.module, path)
    modules = [module_name_of(name) for name in files if name.endswith(".py")]
    if not module:
        outermost = [name for name in modules if "." not in name]
        module = outermost[0] if len(outermost) == 1 else Case.module
    if not modules:
        raise InputError(Problem(as_typed(path), "holds no Python file", "Put the code in it."))
    if module_path(module, files) not in files:
        modules.sort(key=lambda name: name.count("."))
        names = ", ".join(modules[:_MOST_MODULES_NAMED])
        cure = f"Name the module to call with `--module`. It has: {names}."
        raise InputError(Problem(as_typed(path), f"holds no module `{module}`", cure))
    return Source.of_folder("repaired", files, module), module


def _files_of(path: Path, left_out: Collection[Path]) -> dict[str, bytes]:
    """If the folder is a package, the paths start with its name."""
    folder = path.resolve()
    # What holds the whole solution is not left out.
    others = [each.resolve() for each in left_out if not is_inside(folder, each)]
    files = {}
    for name, data in read_folder(path).items():
        if not any((folder / name).is_relative_to(other) for other in others):
            files[name] = data
    if "__init__.py" not in files:
        return files
    package = os.path.basename(os.path.abspath(path))
    return {f"{package}/{name}": data for name, data in files.items()}
