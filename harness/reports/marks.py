"""Finds the parts in which two values, or two sources, differ."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from harness.reports.passages import lines_of
from harness.values.compare import USUAL_RULES, Compare, equal
from harness.values.show import shared_length

_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_TOKEN = re.compile(rf"{_NUMBER}(?!\w)|\\[nrt\\]|\w+|, |\s+|.", re.DOTALL)
_IS_NUMBER = re.compile(_NUMBER).fullmatch
# Matching is quadratic at worst. Past these limits, all between the common start and end is marked.
_MOST_TOKENS = 400
_MOST_LINES = 2000
CONTEXT_LINES = 2


class Piece(NamedTuple):
    """A part of a text, which is highlighted if it differs from the other text."""

    text: str
    differs: bool = False


class DiffLine(NamedTuple):
    """`sign` is `-`, `+`, a space, or `@` for the start of a hunk."""

    sign: str
    pieces: list[Piece]

    @classmethod
    def whole(cls, sign: str, text: str) -> "DiffLine":
        """A line in which no part is marked."""
        return cls(sign, [Piece(text)])

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    @property
    def with_sign(self) -> str:
        """A space sets the sign apart, or the line `183` would read as a negative number."""
        return self.text if self.sign == "@" else f"{self.sign} {self.text}"


def mark_pair(
    left: str, right: str, rules: Compare = USUAL_RULES
) -> tuple[list[Piece], list[Piece]]:
    """Cut two texts into pieces. Differences that `rules` allow are not marked."""
    # The items that both start with need no closer look. A comma always starts a token.
    start = max(left.rfind(", ", 0, shared_length(left, right)), 0)
    mine, theirs = _tokens(left, start), _tokens(right, start)
    my_flags, their_flags = _differing(mine, theirs, rules)
    if not (any(my_flags) or any(their_flags)):
        return _mark_middle(left, right)
    return _pieces(mine, my_flags), _pieces(theirs, their_flags)


def _tokens(text: str, start: int) -> list[str]:
    """All before `start` counts as one."""
    tokens = _TOKEN.findall(text, start)
    return [text[:start], *tokens] if start else tokens


def _differing(mine: list[str], theirs: list[str], rules: Compare) -> tuple[list[bool], list[bool]]:
    """For each token of both sides, whether it differs. Empty if there are too many to match."""
    if rules.ignore_order:
        return _surplus(mine, theirs), _surplus(theirs, mine)
    if len(mine) == len(theirs) and list(map(_shape, mine)) == list(map(_shape, theirs)):
        pairs = zip(mine, theirs, strict=True)
        unequal = [left != right and not _agree(left, right, rules) for left, right in pairs]
        return unequal, unequal
    if max(len(mine), len(theirs)) <= _MOST_TOKENS:
        return _unmatched(mine, theirs)
    return [], []


def _shape(token: str) -> str:
    return "word" if token[-1].isalnum() else token


def _agree(left: str, right: str, rules: Compare) -> bool:
    if not (_IS_NUMBER(left) and _IS_NUMBER(right)) or max(len(left), len(right)) > 100:
        return False
    return equal(_number(left), _number(right), rules)


def _number(token: str) -> float:
    return int(token) if token.lstrip("-").isdigit() else float(token)


def _surplus(tokens: list[str], others: list[str]) -> list[bool]:
    spare = Counter(others)
    flags = []
    for token in tokens:
        spare[token] -= 1
        flags.append(spare[token] < 0 and token != ", ")
    return flags


def _unmatched(mine: list[str], theirs: list[str]) -> tuple[list[bool], list[bool]]:
    # Matching is slow, and most values differ only in a short part between their ends.
    start = shared_length(mine, theirs)
    tail = shared_length(mine[start:][::-1], theirs[start:][::-1])
    my_middle = mine[start : len(mine) - tail]
    their_middle = theirs[start : len(theirs) - tail]
    my_flags, their_flags = [True] * len(my_middle), [True] * len(their_middle)
    if my_middle and their_middle:
        matcher = SequenceMatcher(None, my_middle, their_middle, autojunk=False)
        for my_start, their_start, size in matcher.get_matching_blocks():
            my_flags[my_start : my_start + size] = [False] * size
            their_flags[their_start : their_start + size] = [False] * size
    before, after = [False] * start, [False] * tail
    return before + my_flags + after, before + their_flags + after


def _pieces(tokens: list[str], flags: list[bool]) -> list[Piece]:
    pieces = []
    start = 0
    for differs, run in groupby(flags):
        end = start + len(list(run))
        pieces.append(Piece("".join(tokens[start:end]), differs))
        start = end
    return pieces


def _mark_middle(left: str, right: str) -> tuple[list[Piece], list[Piece]]:
    start = shared_length(left, right)
    tail = shared_length(left[start:][::-1], right[start:][::-1])

    def cut(text: str) -> list[Piece]:
        end = len(text) - tail
        pieces = Piece(text[:start]), Piece(text[start:end], True), Piece(text[end:])
        return [piece for piece in pieces if piece.text]

    return cut(left), cut(right)


def diff(before: str, after: str) -> Iterator[DiffLine]:
    """A unified diff, in which a line that was only edited has the edit marked."""
    old, new = _lines(before), _lines(after)
    matcher = SequenceMatcher(None, old, new, autojunk=max(len(old), len(new)) > _MOST_LINES)
    for hunk in hunks_of(matcher):
        first, last = hunk[0], hunk[-1]
        old_range = f"{first.old.start + 1},{last.old.stop - first.old.start}"
        new_range = f"{first.new.start + 1},{last.new.stop - first.new.start}"
        yield DiffLine.whole("@", f"@@ -{old_range} +{new_range} @@")
        for stretch in hunk:
            removed, added = old[stretch.old], new[stretch.new]
            if stretch.is_same:
                yield from (DiffLine.whole(" ", line) for line in removed)
            elif len(removed) == len(added):
                pairs = list(map(mark_pair, removed, added))
                yield from (DiffLine("-", pieces) for pieces, _ in pairs)
                yield from (DiffLine("+", pieces) for _, pieces in pairs)
            else:
                yield from (DiffLine.whole("-", line) for line in removed)
                yield from (DiffLine.whole("+", line) for line in added)


def _lines(text: str) -> list[str]:
    return lines_of(text) if text else []


class Stretch(NamedTuple):
    """Some lines of the old text, and those that stand in their place in the new one."""

    is_same: bool
    old: slice
    new: slice

    def moved(self, old_lines: int, new_lines: int) -> "Stretch":
        old = slice(self.old.start + old_lines, self.old.stop + old_lines)
        new = slice(self.new.start + new_lines, self.new.stop + new_lines)
        return Stretch(self.is_same, old, new)


def hunks_of(matcher: SequenceMatcher[str]) -> Iterator[list[Stretch]]:
    """The groups of changes that lie close together, each with a few lines around it."""
    for opcodes in matcher.get_grouped_opcodes(CONTEXT_LINES):
        yield [
            Stretch(kind == "equal", slice(old_start, old_stop), slice(new_start, new_stop))
            for kind, old_start, old_stop, new_start, new_stop in opcodes
        ]
