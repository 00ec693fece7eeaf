"""The pytest plugin: an archive's claims as tests, and a fixture that judges a repair.

Every pytest run loads this module, so the rest is imported only when an archive turns up.
"""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

import pytest

_CASE_FILES = ("case.yaml", "case.yml", "case.json")
_VARIANT_FILE = re.compile(r"variant-[0-9]+\.(?:yaml|yml|json)")
_ROLES = ("buggy", "partial", "repaired")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("harness").addoption(
        "--harness-unconfined",
        action="store_true",
        help="Run cases without Landlock and seccomp. Only for code that you trust.",
    )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Any:
    """Collect a case at its case.yaml, or at a variant if that was named or it has no case.yaml."""
    if _VARIANT_FILE.fullmatch(file_path.name):
        has_case_file = any(file_path.with_name(name).exists() for name in _CASE_FILES)
        if has_case_file and not parent.session.isinitpath(file_path):
            return None
    elif file_path.name not in _CASE_FILES:
        return None
    return _claims(file_path, "fixtures", parent)


def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> Any:
    """pytest would import a Python file that is named, and so run it outside the sandbox."""
    if module_path.name == "contract.py":
        return _claims(module_path, "fixtures", parent)
    if module_path.stem.partition("-")[0] in _ROLES:
        return _claims(module_path, "implementations", parent)
    return None


def _claims(file: Path, top: str, parent: pytest.Collector) -> Any:
    """The collector of the case that has this file below the archive's folder `top`, or None."""
    folder = file.parent
    if folder.parent.name != top or not _is_case(folder.parent.parent, folder.name):
        return None
    return import_module("harness.pytest_plugin.claims").CaseFile.from_parent(parent, path=file)


def _is_case(root: Path, case_id: str) -> bool:
    """Other projects have a fixtures/ or an implementations/ folder too, but not both."""
    fixtures, implementations = root / "fixtures" / case_id, root / "implementations"
    if not (fixtures.is_dir() and implementations.is_dir()):
        return False
    roles = (implementations / case_id / f"{role}.py" for role in _ROLES)
    return any(fixtures.glob("variant-*")) or any(map(Path.exists, roles))


@pytest.fixture
def harness_check(request: pytest.FixtureRequest) -> Any:
    """harness_check(case, file): fail the test unless the file is a repair of the case.

    It takes `root`, `tries` and `seed` as `harness check` does, and returns the Judgement.
    """
    return import_module("harness.pytest_plugin.repairs").RepairCheck(request)
