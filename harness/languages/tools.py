"""Finds a language's compiler and runtime on this machine, and the folders that they need.

A tool on the `PATH` is often a stand-in: a link, or the shim of a version manager. A shim reads
settings in the home folder, which a confined process may not. So it is asked, once, for the real
program.
"""

import glob
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from harness.errors import HarnessFault, Problem
from harness.languages.row import Language

_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_SYSTEM_PREFIXES = (Path("/"), Path("/usr"), Path("/usr/local"))
_PARTS_OF_A_PREFIX = ("bin", "lib", "lib64", "libexec", "include")
# These keep what they compile in a shared folder. The compiler itself is further along the `PATH`.
_COMPILER_CACHES = ("ccache", "sccache", "distcc")
_ASKING_SECONDS = 60


class _Question(NamedTuple):
    """How to ask a shim for the folder whose `bin` holds the real tool."""

    argv: tuple[str, ...]
    answer: str


_WHERE_IS_JAVA = _Question(("java", "-XshowSettings:properties", "-version"), r"java\.home = (.+)")
# These run unconfined, so they are ours alone: `languages.yaml` cannot add one.
_QUESTIONS = {
    "rustc": _Question(("rustc", "--print", "sysroot"), r"(?m)^(/.*)$"),
    "node": _Question(("node", "--print", "process.execPath"), r"(?m)^(/.*)/bin/[^/\n]+$"),
    "java": _WHERE_IS_JAVA,
    "javac": _WHERE_IS_JAVA,
}


class Tools(NamedTuple):
    # The path of each program that the language's command lines name.
    paths: dict[str, str]
    readable: tuple[Path, ...]
    environment: dict[str, str]

    def located(self, argv: list[str]) -> list[str]:
        return [self.paths.get(argv[0], argv[0]), *argv[1:]]

    @property
    def fingerprint(self) -> str:
        """Changes with the tools. It has no file times, so machines from one image agree."""
        real_paths = map(os.path.realpath, self.paths.values())
        return " ".join(f"{path}:{os.path.getsize(path)}" for path in real_paths)


def is_installed(language: Language) -> bool:
    return all(_find(name, _search_path()) for name in _tool_names(language))


def tools_of(language: Language) -> Tools:
    """Raise a HarnessFault if one is missing."""
    return _tools_of(language, _search_path())


@cache
def _tools_of(language: Language, search_path: str) -> Tools:
    paths = {}
    for name in _tool_names(language):
        paths[name] = _find(name, search_path)
        if not paths[name]:
            cause = f"{language.title} needs `{name}`, and none that works is on the PATH"
            cure = language.install or f"Install `{name}`."
            raise HarnessFault(Problem("", cause, f"{cure} No {language.title} was judged."))
    readable = [folder for path in paths.values() for folder in _installation(path)]
    readable += [Path(path) for pattern in language.readable for path in glob.glob(pattern)]
    # A compiler looks there for its assembler and its linker.
    folders = dict.fromkeys([*map(os.path.dirname, paths.values()), *_SYSTEM_PATH])
    environment = {"PATH": os.pathsep.join(folders), **dict(language.environment)}
    return Tools(paths, tuple(dict.fromkeys(readable)), environment)


def _search_path() -> str:
    return os.environ.get("PATH", os.defpath)


def _tool_names(language: Language) -> list[str]:
    """A command line that starts with a placeholder runs what was built."""
    first_words = (*language.compile[:1], *language.run[:1])
    return [word for word in first_words if not word.startswith("{")]


@cache
def _find(name: str, search_path: str) -> str:
    for folder in filter(os.path.isabs, search_path.split(os.pathsep)):
        path = shutil.which(name, path=folder)
        if not path or Path(path).resolve().name in _COMPILER_CACHES:
            continue
        if name not in _QUESTIONS or not _is_shim(path):
            return path
        if real := _behind_shim(name, folder):
            return real
    return ""


def _is_shim(path: str) -> bool:
    """That is a script, or a link to a program of another name, such as `rustup`."""
    if Path(path).resolve().name != Path(path).name:
        return True
    with open(path, "rb") as file:
        return file.read(2) == b"#!"


def _behind_shim(name: str, folder: str) -> str:
    question = _QUESTIONS[name]
    home = os.path.expanduser("~")
    try:
        # In an archive's folder, a file such as `rust-toolchain.toml` could name any program.
        printed = subprocess.run(
            [os.path.join(folder, question.argv[0]), *question.argv[1:]],
            cwd=home if os.path.isdir(home) else os.sep,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_ASKING_SECONDS,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return ""
    found = re.search(question.answer, os.fsdecode(printed))
    if not found:
        return ""
    return shutil.which(name, path=os.path.join(found[1], "bin")) or ""


def _installation(tool: str) -> Iterator[Path]:
    """The folders of a tool that was not installed with the system. A command can read those."""
    real = Path(tool).resolve()
    if real.parent.name != "bin":
        yield real
        return
    prefix = real.parent.parent
    if prefix in _SYSTEM_PREFIXES:
        return
    # The home folder, `~/.local` and `~/.cargo` also hold a user's own files and keys.
    if Path(os.path.expanduser("~")).resolve() in (prefix, prefix.parent):
        yield from filter(Path.exists, (prefix / part for part in _PARTS_OF_A_PREFIX))
    else:
        yield prefix
