"""The files that `harness init` and `harness new` write."""

from pathlib import Path

from harness.archive.install import Files
from harness.archive.writer import value_text
from harness.support.files import is_junk_file

_PACKAGE = Path(__file__).parents[1]

_CASE = """\
# Only `title` is required. `harness schema case` describes every key.
format: 1
title: {title}
category: Numbers
contract: >-
  solve(value, low, high) returns the number in the range low..high that is nearest to value.
  It raises ValueError if low is above high.
root_cause: Only the upper bound is applied.
unsuccessful_approach: Both bounds are applied, but a reversed range goes unnoticed.
repair: Refuse a reversed range, then apply both bounds.
"""
_VARIANT = """\
# Each check calls solve(*args). Add variant-2.yaml for another set of checks.
checks:
  - name: inside the range
    args: [5, 0, 10]
    expected: 5
  - name: above the range
    args: [11, 0, 10]
    expected: 10
  - name: below the range
    args: [-1, 0, 10]
    expected: 0
  - name: reversed range
    args: [5, 10, 0]
    raises: ValueError
"""
_IMPLEMENTATIONS = {
    "buggy": '''\
"""The failure. It must load, and fail at least one check."""


def solve(value, low, high):
    return min(value, high)
''',
    "partial": '''\
"""A fix that is not enough. Remove this file if you have none."""


def solve(value, low, high):
    return max(low, min(value, high))
''',
    "repaired": '''\
"""The repair. It must pass every check."""


def solve(value, low, high):
    if low > high:
        raise ValueError("low is above high")
    return max(low, min(value, high))
''',
}


def starter_case(case_id: str) -> Files:
    """A small case that runs as it is, and shows what to edit."""
    title = value_text(f"Edit this title for {case_id}")
    files = {
        f"implementations/{case_id}/{role}.py": code for role, code in _IMPLEMENTATIONS.items()
    }
    files[f"fixtures/{case_id}/case.yaml"] = _CASE.format(title=title)
    files[f"fixtures/{case_id}/variant-1.yaml"] = _VARIANT
    return {path: text.encode() for path, text in files.items()}


def example_cases() -> dict[str, Files]:
    """A wheel carries the examples inside the package; in a checkout they lie beside it."""
    root = _PACKAGE / "examples" if (_PACKAGE / "examples").is_dir() else _PACKAGE.parent
    return {
        folder.name: {
            path.relative_to(root).as_posix(): path.read_bytes()
            for side in ("fixtures", "implementations")
            for path in sorted((root / side / folder.name).glob("*.*"))
            if not is_junk_file(path.name)
        }
        for folder in sorted((root / "fixtures").iterdir())
        if (folder / "case.yaml").is_file()
    }
