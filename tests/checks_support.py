"""Cases with steps, programs and folders, judged through fixture files and the real sandbox."""

import textwrap

import pytest

from harness.archive.store import Archive
from harness.model.source import Source

from support import write, write_case


def variant(*checks):
    """A variant's text. Each check is YAML in block style, without its name."""
    items = (
        f"  - name: check {number}\n" + textwrap.indent(textwrap.dedent(check).strip("\n"), "    ")
        for number, check in enumerate(checks, 1)
    )
    return "checks:\n" + "\n".join(items) + "\n"


@pytest.fixture
def judged(runner, tmp_path):
    """Judge a source, or a dict of files. `data` are more files below the archive's root."""

    def run(code, *checks, data=None, **parts):
        write_case(tmp_path, "c", variant(*checks), **parts)
        for name, content in (data or {}).items():
            write(tmp_path / name, content)
        case = Archive(tmp_path).case("c")
        if isinstance(code, dict):
            files = {name: textwrap.dedent(text).encode() for name, text in code.items()}
            source = Source.of_folder("s", files, case.module)
        else:
            source = Source("s.py", textwrap.dedent(code))
        return runner.judge(case).observe(source)

    return run
