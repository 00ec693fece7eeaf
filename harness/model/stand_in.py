"""Stands in for this case's own contract.py, which is not published.

It accepts the expected value, and the other answers that were accepted when the page was made.
It may therefore refuse a right answer of yours.
"""

import hashlib
from itertools import repeat
from typing import Any

ACCEPTED: set[str] = set()
# The verdict on any other answer. `NotImplemented` leaves it to the usual comparison.
OTHERWISE: object = False
_DETAILS = ("channel", "file", "run", "argv", "stdin", "files")
_OF_A_PLAIN_CALL: list[object] = ["value", "", "", [], "", {}]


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
    """Covers all that `accepts` can see, as the same answer may be wrong for another input."""
    details = list(map(getattr, repeat(call), _DETAILS, _OF_A_PLAIN_CALL))
    text = _text([call.function, list(call.args), call.kwargs, details, actual, expected])
    return hashlib.sha256(text.encode()).hexdigest()


def accepts(call: Any, actual: object, expected: object) -> object:
    is_known = _text(actual) == _text(expected) or fingerprint(call, actual, expected) in ACCEPTED
    return is_known or OTHERWISE
