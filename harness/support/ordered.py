"""Sharing out work among threads, processes or machines, with results in order and flat memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")


def in_turn(futures: Iterable[Future[Item]], ahead: Callable[[], int]) -> Generator[Future[Item]]:
    """Yield futures in order, with at most `ahead()` of them started and not yet yielded.

    Taking a future from `futures` is what starts its work. Those that are left over are cancelled.
    """
    pending: deque[Future[Item]] = deque()
    try:
        for future in futures:
            pending.append(future)
            while pending and (pending[0].done() or len(pending) >= ahead()):
                yield pending.popleft()
        while pending:
            yield pending.popleft()
    finally:
        for future in pending:
            future.cancel()


def in_chunks(items: Iterable[Item], most: int) -> Iterator[list[Item]]:
    """Chunks start small, so that a small job is shared out too, and grow to `most` items."""
    rest, size = iter(items), 1
    while chunk := list(islice(rest, size)):
        yield chunk
        size = min(most, size + 1 + size // 4)
