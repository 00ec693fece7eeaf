"""The `harness_check` fixture, which tests that a project's own file is a repair of a case."""

import os
import warnings
from pathlib import Path

import pytest

from harness.api import explain
from harness.pytest_plugin.session import WIDTH, archive_at, without_traceback
from harness.repair.defaults import DEFAULT_TRIES
from harness.repair.results import Judgement


class RepairCheck:
    def __init__(self, request: pytest.FixtureRequest) -> None:
        self._config = request.config
        self._test_file = request.path

    def __call__(
        self,
        case: str,
        file: str | os.PathLike[str],
        *,
        root: str | os.PathLike[str] | None = None,
        tries: int = DEFAULT_TRIES,
        seed: int = 0,
        strict: bool = False,
    ) -> Judgement:
        """Relative paths start at pytest's rootdir, wherever pytest was started."""
        base = self._config.rootpath
        with without_traceback():
            archive = archive_at(base / root if root else self._root_of(case), self._config)
            judgement = archive.check(case, base / file, tries=tries, seed=seed, strict=strict)
        if not judgement.repaired:
            # The first line is all that pytest's summary shows.
            headline = f"{judgement.verdict} on {case}"
            pytest.fail(f"{headline}\n\n{explain(judgement, WIDTH)}", pytrace=False)
        if judgement.lead:
            headline = f"{os.fspath(file)} differs from the repair of {case}"
            warnings.warn(f"{headline}\n\n{explain(judgement, WIDTH)}", UserWarning, stacklevel=2)
        return judgement

    def _root_of(self, case: str) -> Path:
        """The nearest archive above the test. A nearer fixtures/ may be the project's own."""
        above = self._test_file.parents
        roots = [each for each in above if os.path.isdir(each / "fixtures" / case)]
        roots += [each for each in above if os.path.isdir(each / "implementations")]
        return next(iter(roots), self._config.rootpath)
