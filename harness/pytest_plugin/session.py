"""Shares one sandbox among the tests of each archive, and shows errors without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness.api import Harness
from harness.archive.store import Archive
from harness.errors import HarnessError
from harness.values.show import visible

_ARCHIVES = pytest.StashKey[dict[Path, Harness]]()
# Tests run one at a time. pytest-xdist gives each of its workers a sandbox.
_JOBS = 1
WIDTH = 120


def archive_at(root: Path, config: pytest.Config) -> Harness:
    archives = config.stash.setdefault(_ARCHIVES, {})
    if root not in archives:
        archives[root] = Harness(root, jobs=_JOBS, unconfined=config.option.harness_unconfined)
        config.add_cleanup(archives[root].close)
    return archives[root]


def open_archive(root: Path) -> None:
    with without_traceback():
        Archive.find(root, may_be_new=True)


def message(error: HarnessError) -> str:
    return visible(f"No verdict was given:\n{error}", keep="\n")


@contextmanager
def without_traceback() -> Iterator[None]:
    try:
        yield
    except HarnessError as error:
        raise pytest.fail.Exception(message(error), pytrace=False) from None
