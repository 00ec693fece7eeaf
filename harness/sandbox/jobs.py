"""A job is the work of one child process, and a reply is what that process left behind.

Code that needs the sandbox is written as a coroutine: `reply = await job`. No asyncio is involved.
`Launcher.run_all` steps many such coroutines in one thread, and keeps every core busy with their
jobs. A bundle's script steps the same coroutines, and starts an ordinary process for each job.
"""

import os
from collections.abc import Callable, Coroutine, Generator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from harness.model.case import Limits
from harness.sandbox.inside import protocol

Product = TypeVar("Product")
# A coroutine that awaits nothing but jobs.
Work = Coroutine[Any, Any, Product]
_MOST_READ_EARLY = 1 << 20


class Reply(NamedTuple):
    """`exit_code` is negative if a signal ended the process. Only a program has output here.

    `stop` names the limit at which the watcher stopped the child, if it did.
    """

    data: bytes
    exit_code: int
    stop: bytes = b""
    stdout: bytes = b""
    stderr: bytes = b""


@dataclass(frozen=True, slots=True)
class Job:
    """`pack` makes the marshalled `protocol.JobData`. It may read large files, so it runs late.

    The other fields are what the processes outside the child need to know.
    """

    pack: Callable[[], bytes]
    # About how many bytes the job and its right output take.
    size: int
    libraries: int
    limits: Limits
    steps: int
    # Whether the job needs files for descriptors 0, 1 and 2.
    has_streams: bool = False
    # How much of a program's output is read, and how much the job's own files add to its folder.
    output_bytes: int = 0
    laid_bytes: int = 0
    # Gets the reply of a slow child so far, and says whether the child can be ended there.
    may_end: Callable[[bytes], bool] | None = None

    @property
    def packed_limits(self) -> bytes:
        """What the watcher needs to know."""
        seconds = self.limits.cpu_seconds, self.limits.wall_limit
        return protocol.LIMITS.pack(*seconds, self.steps - 1, self.laid_bytes)

    def __await__(self) -> Generator["Job", Reply, Reply]:
        return (yield self)


class JobFiles:
    """The files that a child shares with the harness: the job's own, and those of its streams."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.descriptors: list[int] = []

    def create(self, new_file: Callable[[], int]) -> None:
        for _ in range(4 if self._job.has_streams else 1):
            self.descriptors.append(new_file())
        file, data = self.descriptors[0], self._job.pack()
        os.ftruncate(file, len(data) + protocol.REPLY_BYTES)
        while data:
            data = data[os.write(file, data) :]

    def written(self) -> bytes:
        """The start of a running child's reply. The file's position belongs to its watcher."""
        file = self.descriptors[0]
        start = os.fstat(file).st_size - protocol.REPLY_BYTES
        return os.pread(file, _MOST_READ_EARLY, start).partition(b"\0")[0]

    def reply(self, exit_code: int, stop: bytes) -> Reply:
        file, outputs = self.descriptors[0], self.descriptors[2:]
        os.lseek(file, -protocol.REPLY_BYTES, os.SEEK_END)
        data = protocol.read_written(file)
        # One byte more than is wanted shows that there is more.
        most = protocol.MAX_PRINTED_PER_STEP if stop else self._job.output_bytes
        return Reply(data, exit_code, stop, *(_read(each, most + 1) for each in outputs))

    def close(self) -> None:
        while self.descriptors:
            os.close(self.descriptors.pop())


def _read(file: int, most: int) -> bytes:
    size = os.lseek(file, 0, os.SEEK_END)
    os.lseek(file, 0, os.SEEK_SET)
    return os.read(file, min(size, most)) if size else b""
