"""Threads that take waiting items several at a time, while those prove quick and small."""

import heapq
import itertools
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

from harness.sandbox.dispatch import Scales

Item = TypeVar("Item")
Product = TypeVar("Product")

_MOST_ITEMS = 16
_USUAL_SECONDS = 0.25
_USUAL_BYTES = 2 << 20
_MOST_BYTES = 16 << 20
# Products wait in memory for a slow item before them. Small ones are bounded by their number.
_SMALL_ITEM_BYTES = 32 << 10
_HELD_BYTES_PER_THREAD = 32 << 20


class _PutDown(Exception):
    """Ends a handful early. Code in the sandbox leaves no trace, so it can be run again."""


class Handfuls(Generic[Item, Product]):
    """`work` gives a product for each item, and passes the scales on to the sandbox."""

    def __init__(self, work: Callable[[list[Item], Scales], list[Product]], threads: int) -> None:
        self._work, self._most_threads = work, threads
        self._threads = ThreadPoolExecutor(threads, "harness")
        self._lock = threading.Lock()
        self._room = threading.Condition(self._lock)
        # For each handful at work, by its first number: the bytes of later ones that are done.
        self._held: dict[int, int] = {}
        self._most_held = _HELD_BYTES_PER_THREAD * threads
        self._waiting: list[tuple[int, Item, Future[Product]]] = []
        self._numbers = itertools.count()
        self._serving, self._size, self._closed = 0, 1, False

    def submit(self, item: Item) -> Future[Product]:
        future: Future[Product] = Future()
        with self._lock:
            heapq.heappush(self._waiting, (next(self._numbers), item, future))
            if self._serving < self._most_threads:
                self._serving += 1
                self._threads.submit(self._serve)
        return future

    def close(self) -> None:
        """Give up what is waiting and what is in the sandbox."""
        self._closed = True
        self._threads.shutdown(wait=False)

    def _serve(self) -> None:
        last = None
        while taken := self._take(last):
            last = taken[0][0]
            try:
                products = self._weighed(last, [item for _, item, _ in taken])
            except _PutDown:
                with self._lock:
                    self._size = 1
                    # Before another thread can take these items under the same number.
                    self._release(last)
                    for entry in taken:
                        heapq.heappush(self._waiting, entry)
                last = None
            except BaseException as error:
                for _, _, future in taken:
                    if future.set_running_or_notify_cancel():
                        future.set_exception(error)
            else:
                for (_, _, future), product in zip(taken, products, strict=True):
                    if future.set_running_or_notify_cancel():
                        future.set_result(product)

    def _take(self, last: int | None) -> list[tuple[int, Item, Future[Product]]]:
        with self._lock:
            if last is not None:
                self._release(last)
            while self._held and max(self._held.values()) > self._most_held:
                self._room.wait()
            # The last few are shared out, so that no thread is left alone with them.
            share = 0 if self._closed else math.ceil(len(self._waiting) / self._most_threads)
            self._serving -= not share
            if share:
                self._held[self._waiting[0][0]] = 0
            return [heapq.heappop(self._waiting) for _ in range(min(share, self._size))]

    def _release(self, first: int) -> None:
        if self._held.pop(first) > self._most_held:
            self._room.notify_all()

    def _weighed(self, first: int, items: list[Item]) -> list[Product]:
        weight, start = 0, time.monotonic()

        def scales(more: int) -> None:
            nonlocal weight
            weight += more
            if self._closed or (weight > _MOST_BYTES and len(items) > 1):
                raise _PutDown

        products = self._work(items, scales)
        load = max((time.monotonic() - start) / _USUAL_SECONDS, weight / _USUAL_BYTES, 0.5)
        self._size = max(1, min(int(len(items) / load), _MOST_ITEMS))
        if weight > _SMALL_ITEM_BYTES * len(items):
            with self._lock:
                self._held |= {n: held + weight for n, held in self._held.items() if n < first}
        return products
