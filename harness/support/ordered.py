"""Sharing out work among threads, processes or machines, with results in order and flat memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from itertools import chain, zip_longest
from typing import TypeVar

Item = TypeVar("Item")
_FULL_CHUNK_BYTES = 8 << 20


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


def in_chunks(
    items: Iterable[Item], most: int, bytes_in: Callable[[Item], int] = lambda _: 0
) -> Iterator[list[Item]]:
    """Chunks start small, so that a small job is shared out too, and grow to `most` items.

    A chunk of large items ends earlier.
    """
    chunk: list[Item] = []
    length, size = 1, 0
    for item in items:
        chunk.append(item)
        size += bytes_in(item)
        if len(chunk) == length or size > _FULL_CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
            length = min(most, length + 1 + length // 4)
    if chunk:
        yield chunk


def round_robin(groups: Iterable[Iterable[Item]]) -> Iterator[Item]:
    """The first of each group, then the second of each, and so on. No item may be None."""
    return (each for each in chain.from_iterable(zip_longest(*groups)) if each is not None)
