"""Finds the parts in which two values, or two sources, differ."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from harness.values.compare import Compare, equal
from harness.values.show import shared_length

_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_TOKEN = re.compile(rf"{_NUMBER}(?!\w)|\\[nrt\\]|\w+|, |\s+|.", re.DOTALL)
_IS_NUMBER = re.compile(_NUMBER).fullmatch
# Matching is quadratic at worst. Past these limits, all between the common start and end is marked.
_MOST_TOKENS = 400
_MOST_LINES = 2000
_CONTEXT_LINES = 2
_EXACT = Compare()


class Piece(NamedTuple):
    """A part of a text, which is highlighted if it differs from the other text."""

    text: str
    differs: bool = False


class DiffLine(NamedTuple):
    """`sign` is `-`, `+`, a space, or `@` for the start of a hunk."""

    sign: str
    pieces: list[Piece]

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)


def mark_pair(left: str, right: str, rules: Compare = _EXACT) -> tuple[list[Piece], list[Piece]]:
    """Cut two texts into pieces. Differences that `rules` allow are not marked."""
    mine, theirs = _TOKEN.findall(left), _TOKEN.findall(right)
    if rules.ignore_order:
        flags = _surplus(mine, theirs), _surplus(theirs, mine)
    elif list(map(_shape, mine)) == list(map(_shape, theirs)):
        unequal = [a != b and not _agree(a, b, rules) for a, b in zip(mine, theirs, strict=True)]
        flags = unequal, unequal
    elif max(len(mine), len(theirs)) <= _MOST_TOKENS:
        flags = _unmatched(mine, theirs)
    else:
        flags = [], []
    if not any(flags[0] + flags[1]):
        return _mark_middle(left, right)
    return _pieces(mine, flags[0]), _pieces(theirs, flags[1])


def _shape(token: str) -> str:
    return "word" if token[-1].isalnum() else token


def _agree(left: str, right: str, rules: Compare) -> bool:
    if not (_IS_NUMBER(left) and _IS_NUMBER(right)) or max(len(left), len(right)) > 100:
        return False
    mine, theirs = (int(t) if t.lstrip("-").isdigit() else float(t) for t in (left, right))
    return equal(mine, theirs, rules)


def _surplus(tokens: list[str], others: list[str]) -> list[bool]:
    spare, flags = Counter(others), []
    for token in tokens:
        spare[token] -= 1
        flags.append(spare[token] < 0 and token != ", ")
    return flags


def _unmatched(mine: list[str], theirs: list[str]) -> tuple[list[bool], list[bool]]:
    flags = [True] * len(mine), [True] * len(theirs)
    for a, b, size in SequenceMatcher(None, mine, theirs, autojunk=False).get_matching_blocks():
        flags[0][a : a + size] = flags[1][b : b + size] = [False] * size
    return flags


def _pieces(tokens: list[str], flags: list[bool]) -> list[Piece]:
    runs = groupby(zip(tokens, flags, strict=True), key=lambda pair: pair[1])
    return [Piece("".join(token for token, _ in run), differs) for differs, run in runs]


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
    old, new = (text.removesuffix("\n").split("\n") if text else [] for text in (before, after))
    matcher = SequenceMatcher(None, old, new, autojunk=max(len(old), len(new)) > _MOST_LINES)
    for hunk in matcher.get_grouped_opcodes(_CONTEXT_LINES):
        (_, a, _, b, _), (_, _, a_end, _, b_end) = hunk[0], hunk[-1]
        yield DiffLine("@", [Piece(f"@@ -{a + 1},{a_end - a} +{b + 1},{b_end - b} @@")])
        for kind, a, a_end, b, b_end in hunk:
            if kind == "equal":
                yield from (DiffLine(" ", [Piece(line)]) for line in old[a:a_end])
            elif a_end - a == b_end - b:
                pairs = list(map(mark_pair, old[a:a_end], new[b:b_end]))
                yield from (DiffLine("-", pair[0]) for pair in pairs)
                yield from (DiffLine("+", pair[1]) for pair in pairs)
            else:
                yield from (DiffLine("-", [Piece(line)]) for line in old[a:a_end])
                yield from (DiffLine("+", [Piece(line)]) for line in new[b:b_end])
