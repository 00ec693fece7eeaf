"""Watches a slow child from outside, where no signal handler or C call can get in the way."""

import contextlib
import errno
import os
import stat
import sys
import time
from typing import NamedTuple

from harness.model.results import Failure, FailureKind
from harness.sandbox.inside import protocol
from harness.sandbox.jobs import Job, Stop

# A longer gap means that the harness itself was held up, and did not see what the child did.
_LONGEST_CHARGED_GAP = 0.25
_RUNNABLE_OR_ON_DISK = (b"R", b"D")
_OUR_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)


class _Sample(NamedTuple):
    cpu: float
    threads: int
    runnable: bool


class Watch:
    """Keeps the limits of one child. `files` are the descriptors of the job's files.

    A step is timed from the look at which it is first seen, so the child gains up to a tick.
    """

    def __init__(self, job: Job, files: list[int], pid: int, scratch: str) -> None:
        self._pid, self._scratch, self._file = pid, scratch, files[0]
        self._own_files = {(status.st_dev, status.st_ino) for status in map(os.fstat, files)}
        self._room = protocol.MAX_SCRATCH_BYTES + job.laid_bytes + (1 << 20)
        self._limits, self._steps = job.limits, job.steps
        self._step = -1
        self._cpu_at_start = self._asleep = 0.0
        self._last_look = time.monotonic()

    def look(self) -> Stop | None:
        """Call this once a tick. It returns a Stop when the child has passed a limit."""
        sample = self._sample()
        now = time.monotonic()
        gap, self._last_look = min(now - self._last_look, _LONGEST_CHARGED_GAP), now
        # The child can write this counter, but it only gains time by raising it, and only so far.
        os.lseek(self._file, 0, os.SEEK_SET)
        counter = int.from_bytes(os.read(self._file, protocol.HEADER_BYTES), sys.byteorder)
        step = min(counter, self._steps)
        if step > self._step:
            self._step, self._cpu_at_start, self._asleep = step, self._sample().cpu, 0.0
        elif not sample.runnable:
            self._asleep += gap
        failure = self._passed_limit(sample.cpu - self._cpu_at_start, sample.threads)
        return Stop(failure, self._step) if failure else None

    def _passed_limit(self, cpu: float, threads: int) -> Failure | None:
        limits = self._limits
        if cpu > limits.cpu_seconds:
            return Failure(
                FailureKind.TIMEOUT, f"used more than {limits.cpu_seconds:g} s of CPU time"
            )
        if cpu + self._asleep > limits.wall_limit:
            return Failure(FailureKind.TIMEOUT, f"gave no answer in {limits.wall_limit:g} s")
        if threads > protocol.MAX_THREADS:
            return Failure(FailureKind.CRASH, f"passed the limit of {protocol.MAX_THREADS} threads")
        if self._scratch_is_overfull():
            room = (
                f"{protocol.MAX_SCRATCH_BYTES >> 20} MB or {protocol.MAX_SCRATCH_ENTRIES:,} files"
            )
            return Failure(FailureKind.CRASH, f"passed the scratch folder's limit of {room}")
        return None

    def _sample(self) -> _Sample:
        """Without /proc, all time counts as sleep, and only the wall limit holds."""
        fields = _stat_fields(f"/proc/{self._pid}")
        if not fields:
            return _Sample(self._cpu_at_start, 1, runnable=False)
        threads, states = int(fields[17]), [fields[0]]
        if 1 < threads <= protocol.MAX_THREADS:
            tasks = _listing(f"/proc/{self._pid}/task")
            states = [state for task in tasks for state in _stat_fields(task.path)[:1]]
        cpu = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
        return _Sample(cpu, threads, any(state in _RUNNABLE_OR_ON_DISK for state in states))

    def _scratch_is_overfull(self) -> bool:
        sizes: dict[int, int] = {}
        folders, entries = [self._scratch], 0
        while folders:
            try:
                for entry in os.scandir(folders.pop()):
                    entries += 1
                    if entries > protocol.MAX_SCRATCH_ENTRIES:
                        return True
                    with contextlib.suppress(FileNotFoundError):
                        status = entry.stat(follow_symlinks=False)
                        sizes[status.st_ino] = getattr(status, "st_blocks", 0)
                        if stat.S_ISDIR(status.st_mode):
                            folders.append(entry.path)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                _raise_if_ours(error)
                # Too deep, or made unreadable: what cannot be measured counts as too much.
                return True
        for descriptor in _listing(f"/proc/{self._pid}/fd"):
            with contextlib.suppress(OSError):
                status = descriptor.stat()
                if not status.st_nlink and (status.st_dev, status.st_ino) not in self._own_files:
                    sizes[status.st_ino] = status.st_blocks
        return 512 * sum(sizes.values()) > self._room


def _raise_if_ours(error: OSError) -> None:
    """If the harness itself is short of descriptors or memory, the child is not to blame."""
    if error.errno in _OUR_SHORTAGES:
        raise error


def _listing(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError as error:
        _raise_if_ours(error)
        return []


def _stat_fields(process: str) -> list[bytes]:
    """The fields of proc_pid_stat(5) from the state on."""
    try:
        with open(f"{process}/stat", "rb", buffering=0) as file:
            return file.read(4096).rpartition(b")")[2].split()
    except OSError as error:
        _raise_if_ours(error)
        return []
