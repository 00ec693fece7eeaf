"""Copies of results, for programs that may change what they are given."""

import pickle
from typing import TypeVar

Value = TypeVar("Value")


def deep_copy(value: Value) -> Value:
    """As `copy.deepcopy`, and many times faster."""
    copy: Value = pickle.loads(pickle.dumps(value))
    return copy
