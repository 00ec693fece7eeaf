"""What the harness says when it cannot go on, and whose fault that is."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TypeVar

Item = TypeVar("Item")
Product = TypeVar("Product")


@dataclass(frozen=True)
class Problem:
    """One thing that is wrong: where, why, and what to do about it."""

    place: str
    cause: str
    cure: str = ""

    def __str__(self) -> str:
        statement = f"{self.place}: {self.cause}" if self.place else self.cause
        return f"{statement}\n  {self.cure}" if self.cure else statement


class HarnessError(Exception):
    """The base of every error that the harness raises on purpose."""

    exit_status = 3

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class InputError(HarnessError):
    """A fixture, a file or an argument is wrong. It is never a submission's fault."""

    exit_status = 2


class HarnessFault(HarnessError):
    """The harness or the machine failed, so there is no verdict."""


def returning_errors(work: Callable[[Item], Product]) -> Callable[[Item], Product | InputError]:
    """For a `map` that goes on after a bad item, so that one pass finds all the problems."""

    def attempt(item: Item) -> Product | InputError:
        try:
            return work(item)
        except InputError as error:
            return error

    return attempt


def closest(word: str, known: Iterable[str]) -> str:
    """The known word that `word` may be a misspelling of, or "" if none is near."""
    by_folded = {name.casefold(): name for name in known}
    matches = get_close_matches(word.casefold()[:200], by_folded, n=1)
    return by_folded[matches[0]] if matches else ""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that suggests the closest known word, or "" if none is near."""
    match = closest(word, known)
    return f"Did you mean `{match}`?" if match else ""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
