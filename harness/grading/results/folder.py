"""The results folder. One run writes to it at a time, and stopping a run loses no result.

Lines at the start of `results.jsonl` that this run would write again stay where they are. The
rest is moved to `.earlier.jsonl`, from which it is reused by fingerprint until a run completes.
Lines that were not reused then go to `set-aside.jsonl`, where later runs can still find them.
"""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Self

from harness.errors import InputError, Problem
from harness.grading.model import GradeRecord
from harness.grading.results import layout
from harness.grading.results.lines import FORMAT, OPENING
from harness.support.files import as_typed, write_all
from harness.support.transaction import Transaction, tidy
from harness.support.writing import writing_to

if TYPE_CHECKING:
    from harness.grading.results.earlier import EarlierResults

_ANOTHER_FOLDER = "Choose another folder for `--out`."


class ResultsFolder:
    """Locked from entry to exit. The kernel releases the lock of a run that is killed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._open = ExitStack()
        self._earlier: EarlierResults | None = None
        self._kept_bytes = 0
        self.newly_set_aside = 0

    def __enter__(self) -> Self:
        with writing_to(self.path), ExitStack() as undo:
            undo.push(self._open)
            self._lock()
            tidy(self.path)
            self._results = self._open.enter_context((self.path / layout.RESULTS).open("a+b", 0))
            undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def _lock(self) -> None:
        place = as_typed(self.path)
        if os.path.lexists(self.path) and not self.path.is_dir():
            raise InputError(Problem(place, "this is not a folder", _ANOTHER_FOLDER))
        self.path.mkdir(parents=True, exist_ok=True)
        taken = [name for name in layout.OUTPUTS if os.path.lexists(self.path / name)]
        if taken and not self.holds_results():
            cause = f"holds `{taken[0]}`, which `harness grade` did not write and would replace"
            raise InputError(Problem(place, cause, _ANOTHER_FOLDER))
        marker = self._open.enter_context((self.path / layout.MARKER).open("a+b", 0))
        try:
            fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            cure = "Wait for it to end, or choose another folder."
            raise InputError(Problem(place, "another run is writing here", cure)) from None
        marker.seek(0)
        try:
            stored_format = json.loads(marker.read(4096))["format"]
        except (ValueError, LookupError, TypeError):
            marker.truncate(0)
            marker.write(b'{"format": %d}\n' % FORMAT)
            return
        if stored_format != FORMAT:
            cause = f"holds results in format {stored_format}, and this release writes {FORMAT}"
            raise InputError(Problem(place, cause, "Upgrade the harness, or choose a new folder."))

    def holds_results(self) -> bool:
        if (self.path / layout.MARKER).exists():
            return True
        # Hidden files are easily lost when a folder is copied.
        if not (self.path / layout.RESULTS).is_file():
            return False
        with (self.path / layout.RESULTS).open("rb") as results:
            return results.read(len(OPENING)) == OPENING.encode()

    def lines(self) -> Iterator[bytes]:
        with (self.path / layout.RESULTS).open("rb") as results:
            yield from results

    def keep_first(self, size: int) -> None:
        """Set aside all results after the first `size` bytes, and the summary of them."""
        with writing_to(self.path):
            (self.path / layout.SUMMARY).unlink(missing_ok=True)
            with (self.path / layout.RESULTS).open("rb") as results:
                results.seek(size)
                if results.readline().endswith(b"\n"):
                    results.seek(size)
                    with (self.path / layout.EARLIER).open("ab") as earlier:
                        # Its last line may be incomplete, so start a new one. If this run is
                        # stopped, `size` tells the next run how much was never moved.
                        earlier.write(b"\n%d\n" % size)
                        shutil.copyfileobj(results, earlier)
            self._results.truncate(size)
            self._kept_bytes = size
            if (self.path / layout.EARLIER).exists() or (self.path / layout.SET_ASIDE).exists():
                # Imported here, so that a first run does not wait for SQLite to load.
                from harness.grading.results.earlier import EarlierResults

                self._earlier = EarlierResults(
                    self.path / layout.EARLIER, self.path / layout.SET_ASIDE, self._open
                )

    def earlier_result(self, fingerprint: str) -> GradeRecord | None:
        """A result that was set aside. Each is given out once."""
        return self._earlier.take(fingerprint) if self._earlier else None

    def append(self, line: bytes) -> None:
        """Write a line without buffering, so that it is kept if this process is killed."""
        with writing_to(self.path):
            write_all(self._results.fileno(), line)

    def write_summary(self, text: str) -> None:
        with Transaction(self.path) as change:
            change.write(layout.SUMMARY, text.encode(errors="backslashreplace"))
            change.commit([layout.SUMMARY])

    def complete(self) -> None:
        """Call this after the last result. It sets unused results aside."""
        if not self._earlier:
            return
        with writing_to(self.path), Transaction(self.path) as change:
            with change.open(layout.SET_ASIDE) as file:
                self.newly_set_aside = self._earlier.copy_unused(
                    self.lines(), self._kept_bytes, file
                )
                is_empty = file.tell() == 0
            if is_empty:
                (change.staged / layout.SET_ASIDE).unlink()
            change.commit([layout.SET_ASIDE])
            (self.path / layout.EARLIER).unlink(missing_ok=True)
