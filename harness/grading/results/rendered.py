"""Replaces the files that are made from a class's results, and destroys nothing of a teacher's.

`.written.jsonl` has the name and the SHA-256 of each file that the last run wrote. Only a file
that still has that digest is replaced. Releases before 0.3.0 noted only the name.
"""

import hashlib
import json
import os
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, count

from harness.errors import InputError, Problem, counted
from harness.grading.results import layout
from harness.support.files import as_typed
from harness.support.transaction import Transaction
from harness.support.writing import writing_to
from harness.values.codec import to_json
from harness.values.show import visible

_PATTERNS = (
    layout.GRADEBOOK,
    layout.OVERVIEW,
    layout.feedback_file("*"),
    layout.feedback_page("*"),
    layout.staff_page("*"),
    layout.gradescope_file("*"),
    f"{layout.UPLOAD}/*",
)


class RenderedFiles:
    """Puts a run's files in the transaction `change`, whose root is the results folder."""

    def __init__(self, change: Transaction) -> None:
        self._change = change
        self._folder = change.root

    def draft(self, name: str, text: str | bytes) -> str:
        """Write a file out of sight, and return its digest. Several processes may do so at once."""
        data = text.encode(errors="backslashreplace") if isinstance(text, str) else text
        self._change.write(name, data)
        return hashlib.sha256(data).hexdigest()

    def publish(
        self, drafts: Mapping[str, str], keep_all: bool = False, also: Sequence[str] = ()
    ) -> list[str]:
        """Put the drafts in place of the old files, and return notes on those that were kept.

        `drafts` has each one's digest. `keep_all` says that the old files are about other work.
        `also` names other files of the transaction.
        """
        with writing_to(self._folder):
            written = self._written()
            old = {
                name: hashlib.sha256((self._folder / name).read_bytes()).hexdigest()
                for name in self._names()
                if name in written or name in drafts
            }
            differing = [name for name in old | dict(drafts) if old.get(name) != drafts.get(name)]
            changed = self._with_new_folders_whole(differing)
        for name in changed:
            if name not in old and os.path.isdir(f"{self._folder}/{name}"):
                cause = "cannot be written: it is a folder"
                raise InputError(Problem(as_typed(self._folder / name), cause, "Move it away."))
        to_keep = [name for name in changed if name in old]
        if not keep_all:
            to_keep = [name for name in to_keep if old[name] != written.get(name)]
        if keep_all or not any(written.values()):
            kept, notes = self._keep_in_a_folder(to_keep, keep_all)
        else:
            kept, notes = self._keep_beside(to_keep, drafts)
        if drafts:
            lines = (to_json(each) + "\n" for each in drafts.items())
            self._change.write(layout.WRITTEN, "".join(lines).encode())
        self._change.commit([*also, *kept, *changed, layout.WRITTEN], drafts)
        return notes

    def _with_new_folders_whole(self, names: Iterable[str]) -> list[str]:
        """A folder that is not there yet stands for its files, which may be thousands."""
        present = set(os.listdir(self._folder))
        paths = []
        for name in names:
            top = name.partition("/")[0]
            paths.append(name if top in present else top)
        return list(dict.fromkeys(paths))

    def _keep_beside(
        self, names: Sequence[str], drafts: Container[str]
    ) -> tuple[list[str], list[str]]:
        """Return the copies' names, and notes on them."""
        edited = []
        for name in names:
            start, ending = os.path.splitext(name)
            numbered = (f"{start}.edited-{number}{ending}" for number in count(2))
            options = chain([f"{start}.edited{ending}"], numbered)
            edited.append(self._first_free(each for each in options if each not in drafts))
            self._change.write(edited[-1], self._folder / name)
        notes = [
            f"a file that you edited is kept as {visible(as_typed(self._folder / name))}"
            for name in edited
        ]
        return edited, notes

    def _keep_in_a_folder(
        self, names: Sequence[str], are_other_work: bool
    ) -> tuple[list[str], list[str]]:
        if not names:
            return [], []
        folder = self._first_free(f"earlier-{number}" for number in count(1))
        for name in names:
            self._change.write(f"{folder}/{name}", self._folder / name)
        why = "they are about other work" if are_other_work else "you may have edited them"
        what = counted(len(names), "earlier file")
        return [folder], [f"{as_typed(self._folder / folder)} keeps {what}, as {why}"]

    def _written(self) -> dict[str, str]:
        record = self._folder / layout.WRITTEN
        if not record.exists():
            return {}
        written = {}
        for line in record.read_bytes().splitlines():
            # An earlier release could be stopped in the middle of a line.
            with suppress(ValueError):
                match json.loads(line):
                    case [str(name), str(digest)]:
                        written[name] = digest
                    case str(name):
                        written[name] = ""
        return written

    def _names(self) -> Iterator[str]:
        """The record is not trusted to name a file outside the places that are ours."""
        for pattern in _PATTERNS:
            for path in sorted(self._folder.glob(pattern)):
                if path.is_file():
                    yield str(path.relative_to(self._folder))

    def _first_free(self, names: Iterable[str]) -> str:
        return next(name for name in names if not os.path.lexists(self._folder / name))
