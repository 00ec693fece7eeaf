"""Remembers what functions returned, for arguments that are expensive or impossible to hash."""

from collections.abc import Callable
from typing import Any, TypeVar, TypeVarTuple

Arguments = TypeVarTuple("Arguments")
Output = TypeVar("Output")


class Memo:
    """Texts and bytes are compared by value, and all other arguments by identity.

    A function must depend on nothing but its arguments, and no caller may change what it returns.
    """

    def __init__(self) -> None:
        # An entry holds its arguments, so that no other object can get one of their ids.
        self._entries: dict[tuple[object, ...], tuple[Any, object]] = {}

    def __len__(self) -> int:
        return len(self._entries)

    def call(self, function: Callable[[*Arguments], Output], *arguments: *Arguments) -> Output:
        key = (function, *[e if type(e) in (str, bytes) else id(e) for e in arguments])
        if not (entry := self._entries.get(key)):
            entry = self._entries[key] = function(*arguments), arguments
        output: Output = entry[0]
        return output

    def clear(self) -> None:
        self._entries.clear()
