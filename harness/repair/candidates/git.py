"""Runs git for commands that only read a repository, or that work in a temporary folder."""

import os
import subprocess
from pathlib import Path

from harness.errors import InputError, Problem


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    # Inside a git hook, these variables would point at another repository.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_LITERAL_PATHSPECS": "1", "GIT_NO_LAZY_FETCH": "1"}
    try:
        return subprocess.run(
            ["git", "-C", folder, *arguments], input=stdin, capture_output=True, env=environment
        )
    except FileNotFoundError:
        cure = "Install it, or give the changed file or folder itself."
        raise InputError(Problem("git", "is needed for a patch or a revision", cure)) from None
