"""Where the fault is: the lines of the failure that the repair changes.

They are found only from the implementations that the case, as published, still has. So a page that
holds the repair back marks nothing.
"""

from difflib import SequenceMatcher
from textwrap import dedent
from typing import NamedTuple

from harness.model.case import Case, Role
from harness.model.source import Source
from harness.reports.listing import ListedFile, by_path, listed_name, with_common
from harness.reports.passages import lines_of

# More marks than this would point at nothing.
_MOST_LINES = 6
_LINES_AROUND = 4


class FaultyLines(NamedTuple):
    """`name` is the file's on a page, and `indexes` count from 0."""

    name: str
    text: str
    indexes: tuple[int, ...]

    @property
    def numbers(self) -> str:
        """Like "line 4", or "lines 4, 5 and 9"."""
        *others, last = (str(index + 1) for index in self.indexes)
        return f"lines {', '.join(others)} and {last}" if others else f"line {last}"

    @property
    def excerpt(self) -> ListedFile:
        lines = lines_of(self.text)
        start = max(self.indexes[0] - _LINES_AROUND, 0)
        stop = min(self.indexes[-1] + _LINES_AROUND + 1, len(lines))
        text = dedent("\n".join(lines[start:stop]) + "\n")
        note = f"lines {start + 1} to {stop}"
        excerpt = ListedFile(self.name, text, note, is_folded=False, first_line=start + 1)
        return self.marked_in(excerpt)

    def marked_in(self, file: ListedFile) -> ListedFile:
        """Any listed file, with the faulty lines marked if it shows them."""
        if file.name != self.name or file.text is None:
            return file
        length = len(lines_of(file.text))
        shifted = (index + 1 - file.first_line for index in self.indexes)
        return file._replace(marked=tuple(index for index in shifted if 0 <= index < length))


def faulty_lines(case: Case) -> FaultyLines | None:
    """None unless the repair changes a few lines of one file."""
    buggy, repaired = case.first(Role.BUGGY), case.first(Role.REPAIRED)
    if not buggy or not repaired or buggy.source.language != repaired.source.language:
        return None
    before, after = by_path(buggy.source, case), with_common(repaired.source, case)
    changed = [path for path, data in before.items() if data != after.get(path, data)]
    if len(changed) != 1 or b"\0" in before[changed[0]]:
        return None
    [path] = changed
    text = Source(path, before[path]).text
    indexes = _changed_lines(text, Source(path, after[path]).text)
    if not 0 < len(indexes) <= _MOST_LINES:
        return None
    return FaultyLines(listed_name(path, buggy.source), text, indexes)


def _changed_lines(before: str, after: str) -> tuple[int, ...]:
    old, new = before.split("\n"), after.split("\n")
    indexes: list[int] = []
    for kind, start, stop, _, _ in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            indexes += (index for index in range(start, stop) if old[index].strip())
    return tuple(indexes)
