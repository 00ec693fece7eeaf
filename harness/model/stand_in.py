"""Stands in for this case's own contract.py, which is not published.

It accepts the expected value, and the other answers that were accepted when the page was made.
It may therefore refuse a right answer of yours.
"""

import hashlib
from typing import Any

ACCEPTED: set[str] = set()


def _text(value: Any) -> str:
    kind = type(value)
    if kind in (list, tuple):
        parts = list(map(_text, value))
    elif kind in (set, frozenset):
        parts = sorted(map(_text, value))
    elif kind is dict:
        parts = list(map(_text, value.items()))
    else:
        return hex(value) if kind is int else ascii(value)
    return f"{kind.__name__}({','.join(parts)})"


def fingerprint(call: Any, actual: object, expected: object) -> str:
    text = _text([call.function, list(call.args), call.kwargs, actual, expected])
    return hashlib.sha256(text.encode()).hexdigest()


def accepts(call: Any, actual: object, expected: object) -> bool:
    return _text(actual) == _text(expected) or fingerprint(call, actual, expected) in ACCEPTED
