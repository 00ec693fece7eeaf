"""Processes for the harness's own work on many cases: reading their files, and rendering pages.

No foreign code runs here. Threads would not do, as this work holds the interpreter's lock. Nor
would `ProcessPoolExecutor`: its processes share a pipe, so it hangs if one dies while it writes.
"""

import contextlib
import os
import pickle
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import TYPE_CHECKING, NoReturn, Self, TypeVar

from harness.errors import HarnessFault, Problem
from harness.support.files import holding_signals
from harness.support.ordered import in_chunks, in_turn

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Item = TypeVar("Item")
Product = TypeVar("Product")

_ITEMS_WORTH_A_PROCESS = 8
# One process runs the cases, and cannot keep more than this busy.
_MOST_PROCESSES = 6
_ITEMS_PER_CHUNK = 4
_CHUNKS_AHEAD_PER_PROCESS = 3


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    """Forks when it is entered, so enter it before any thread starts. Few items need no process."""

    def __init__(self, jobs: int | None = None, items: int = 0) -> None:
        wanted = items // _ITEMS_WORTH_A_PROCESS
        self._size = min(jobs or available_cores(), wanted, _MOST_PROCESSES)
        self._processes: dict[int, Connection] = {}
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        self._threads = ThreadPoolExecutor(max(self._size, 1), "harness-workers")

    def __enter__(self) -> Self:
        # They keep these blocked, and end when this process does.
        with holding_signals(), contextlib.suppress(OSError):
            while self._size > max(len(self._processes), 1):
                self._start_process()
        return self

    def __exit__(self, *_: object) -> None:
        for pid in self._processes:
            # Whoever started this process may have told the kernel to reap its children.
            with contextlib.suppress(ChildProcessError, ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
        self._threads.shutdown(cancel_futures=True)
        for connection in self._processes.values():
            connection.close()

    def _start_process(self) -> None:
        # Imported here, as most commands have too few cases to need it.
        from multiprocessing.connection import Pipe

        ours, theirs = Pipe()
        with theirs:
            if not (pid := os.fork()):
                _serve(theirs, [ours, *self._processes.values()])
        self._processes[pid] = ours
        self._idle.put(ours)

    def map(self, work: Callable[[Item], Product], items: Iterable[Item]) -> Iterator[Product]:
        """Yield in order. Memory does not grow with `items`."""
        if not self._processes:
            yield from map(work, items)
            return
        chunks = in_chunks(items, _ITEMS_PER_CHUNK)
        futures = (self._threads.submit(self._have_done, work, chunk) for chunk in chunks)
        for future in in_turn(futures, lambda: _CHUNKS_AHEAD_PER_PROCESS * self._size):
            yield from future.result()

    def _have_done(self, work: Callable[[Item], Product], chunk: list[Item]) -> list[Product]:
        connection = self._idle.get()
        try:
            _send(connection, (work, chunk))
            products: list[Product] | Exception = pickle.loads(connection.recv_bytes())
        except (EOFError, OSError):
            cure = "Check the free memory, and run the command again."
            raise HarnessFault(Problem("", "a helper process of the harness died", cure)) from None
        finally:
            self._idle.put(connection)
        if isinstance(products, Exception):
            raise products
        return products


def _send(connection: "Connection", value: object) -> None:
    # `send` lends out a buffer. If the pipe breaks, Python 3.12 can crash as it collects that.
    connection.send_bytes(pickle.dumps(value))


def _serve(connection: "Connection", others: list["Connection"]) -> NoReturn:
    try:
        for other in others:
            other.close()
        while True:
            work, chunk = pickle.loads(connection.recv_bytes())
            try:
                _send(connection, list(map(work, chunk)))
            except Exception as error:
                _send(connection, error)
    finally:
        os._exit(0)
