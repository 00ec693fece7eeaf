"""A job for a forked child, and the files through which it gets there and its reply comes back."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic

from harness.model.case import Limits
from harness.sandbox import caps
from harness.sandbox.jobs import Job, Reply
from harness.sandbox.memory import read_start
from harness.sandbox.python.inside import protocol
from harness.support.files import write_all

_USUAL_READ_EARLY = 32 << 10
_MOST_READ_EARLY = 1 << 20
_LONGEST_PAUSE_SECONDS = 0.25
# Standard input, output and error.
_STREAMS = 3


@dataclass(slots=True)
class ForkJob(Job):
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
    times_each_cell: bool = False
    # Gets the reply of a slow child so far, and says whether the child can be ended there.
    may_end: Callable[[bytes], bool] | None = None

    @property
    def packed_limits(self) -> bytes:
        """What the watcher needs to know."""
        limits = self.limits
        return protocol.LIMITS.pack(
            limits.cpu_seconds,
            limits.wall_limit,
            self.steps - 1,
            self.laid_bytes,
            self.times_each_cell,
        )


class JobFiles:
    """The files that a child shares with the harness: the job's own, and those of its streams."""

    is_repeatable = True

    def __init__(self, job: ForkJob) -> None:
        self._job = job
        self.descriptors: list[int] = []
        self.message = protocol.LIBRARIES.pack(job.libraries) + job.packed_limits
        self.size = job.size
        # About when the child began to write. It is None before the first look.
        self._began: float | None = None
        self._next_look = 0.0

    def create(self, new_file: Callable[[], int]) -> None:
        file = new_file()
        self.descriptors.append(file)
        if self._job.has_streams:
            for _ in range(_STREAMS):
                self.descriptors.append(new_file())
        job = self._job.pack()
        os.ftruncate(file, len(job) + caps.REPLY_BYTES)
        write_all(file, job)

    def look_while_running(self) -> bool:
        """Look at a running child's reply, ever more rarely, and say whether it may be ended."""
        now = monotonic()
        if not self._job.may_end or now < self._next_look:
            return False
        # To read a reply costs about as much as to let a quick job finish, so the first look only
        # notes the time.
        if self._began is None or not (written := self._written()):
            self._began = now
            return False
        if self._job.may_end(written):
            self._next_look = math.inf
            return True
        self._next_look = now + min(now - self._began, _LONGEST_PAUSE_SECONDS)
        return False

    def _written(self) -> bytes:
        """The start of a running child's reply. The file's position belongs to its watcher."""
        file = self.descriptors[0]
        start = os.fstat(file).st_size - caps.REPLY_BYTES
        written, end_mark, _ = os.pread(file, _USUAL_READ_EARLY, start).partition(b"\0")
        if end_mark:
            return written
        return os.pread(file, _MOST_READ_EARLY, start).partition(b"\0")[0]

    def reply(self, exit_code: int, stop: bytes) -> Reply:
        file = self.descriptors[0]
        os.lseek(file, -caps.REPLY_BYTES, os.SEEK_END)
        data = protocol.read_written(file)
        if not self._job.has_streams:
            return Reply(data, exit_code, stop)
        wanted = protocol.MAX_PRINTED_PER_STEP if stop else self._job.output_bytes
        stdout, stderr = self.descriptors[2:]
        # One byte more than is wanted shows that there is more.
        most = wanted + 1
        return Reply(data, exit_code, stop, read_start(stdout, most), read_start(stderr, most))

    def close(self) -> None:
        while self.descriptors:
            os.close(self.descriptors.pop())
