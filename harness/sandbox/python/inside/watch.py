"""Keeps the limits of a slow child from outside, where its signal handlers cannot get in the way.

The parent forks a watcher for each child that runs for more than a tick. So time is kept however
busy the harness is, and the parent itself never reads a reply or a file name.
"""

from __future__ import annotations

import os
import sys
import time

from harness.sandbox import caps, usage
from harness.sandbox.python.inside import protocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

_SECONDS_TO_SAY_WHERE = 0.1
_SIGKILL = 9
_SIGXCPU = 24


class _Activity:
    """What a process is doing at one moment."""

    def __init__(self, cpu_seconds: float, threads: int, wants_a_core: bool) -> None:
        self.cpu_seconds = cpu_seconds
        self.threads = threads
        self.wants_a_core = wants_a_core


class _Stopwatch:
    """The time since a step or a cell began."""

    def __init__(self, cpu_seconds: float) -> None:
        self._cpu_at_start = cpu_seconds
        self.asleep = 0.0

    def limit_passed(self, now: _Activity, cpu_limit: float, wall_limit: float) -> bytes:
        cpu_seconds = max(now.cpu_seconds - self._cpu_at_start, 0)
        if cpu_seconds > cpu_limit:
            return caps.CPU_LIMIT
        if cpu_seconds + self.asleep > wall_limit:
            return caps.WALL_LIMIT
        return b""


class Watch:
    """`limits` are packed as `protocol.LIMITS`, and `files` are the descriptors of the job's files.

    A step's time starts when the line of the step before it is first seen. The watch keeps a copy
    of each line, and at the end that copy is the reply. So code cannot gain time by writing a line
    early and changing it later.

    Where each cell is timed, the same holds for the line that starts a cell. `reply.py` refuses
    such a line outside a load, so it cannot gain time for a call.
    """

    _step: _Stopwatch
    _cell: _Stopwatch

    def __init__(self, limits: bytes, files: Sequence[int], pid: int, scratch: str) -> None:
        cpu_limit, wall_limit, steps_left, laid, times_each_cell = protocol.LIMITS.unpack(limits)
        self._cpu_limit = cpu_limit
        self._wall_limit = wall_limit
        self._steps_left = steps_left
        self._times_each_cell = times_each_cell
        self._pid = pid
        self._scratch = scratch
        self._file = files[0]
        self._own_files = {(status.st_dev, status.st_ino) for status in map(os.fstat, files)}
        self._room = caps.MAX_SCRATCH_BYTES + laid + (1 << 20)
        self._reply_start = os.fstat(self._file).st_size - caps.REPLY_BYTES
        self._lines = bytearray()
        self._start_step()
        self._last_look = time.monotonic()

    def run(self, wait_for_end: Callable[[float | None], bool]) -> bytes:
        """Watch until the child has ended. Return the limit that it passed, if any.

        `wait_for_end` waits for up to so many seconds, and says whether the child has ended.
        """
        limit = b""
        while not limit and not wait_for_end(usage.random_pause()):
            limit = self._look()
        if limit:
            self._stop_child(wait_for_end)
        os.lseek(self._file, self._reply_start, os.SEEK_SET)
        os.write(self._file, self._lines[: caps.REPLY_BYTES])
        return limit

    def _stop_child(self, wait_for_end: Callable[[float | None], bool]) -> None:
        if sys.platform != "win32":
            # An honest child answers with the line that it is at.
            os.kill(self._pid, _SIGXCPU)
        if not wait_for_end(_SECONDS_TO_SAY_WHERE):
            os.kill(self._pid, _SIGKILL)
            wait_for_end(None)
        # Of what it wrote after its time was up, only that line counts.
        for line in self._new_lines().splitlines(keepends=True):
            if line.startswith(protocol.STOPPED):
                self._lines += line
                break
        self._lines += b"\0"

    def _look(self) -> bytes:
        """Return the limit that the child has passed, if any."""
        # Read before the lines, so that the time of a later step is not charged to this one.
        sample = _sample(self._pid)
        now = time.monotonic()
        gap = min(now - self._last_look, usage.LONGEST_CHARGED_GAP)
        self._last_look = now
        lines = self._new_lines()
        self._lines += lines
        ended_steps = min(_count_steps(lines), self._steps_left)
        if not sample.wants_a_core:
            self._step.asleep += gap
            self._cell.asleep += gap
        # A step or a cell that has only just begun starts with none of that gap.
        if ended_steps > 0:
            self._steps_left -= ended_steps
            self._start_step()
        elif self._times_each_cell and _starts_a_part(lines):
            self._cell = _Stopwatch(sample.cpu_seconds)
        limit = self._cell.limit_passed(sample, self._cpu_limit, self._wall_limit)
        if limit:
            return limit
        factor = caps.CELLS_TIME_FACTOR
        if self._step.limit_passed(sample, factor * self._cpu_limit, factor * self._wall_limit):
            return caps.CELLS_LIMIT
        if sample.threads > caps.MAX_THREADS:
            return caps.THREAD_LIMIT
        if self._scratch_is_overfull():
            return caps.SCRATCH_LIMIT
        return b""

    def _start_step(self) -> None:
        """Unless a cell is started and timed, the whole step counts as one cell."""
        start = _cpu_seconds(self._pid)
        self._step = _Stopwatch(start)
        self._cell = _Stopwatch(start)

    def _new_lines(self) -> bytes:
        os.lseek(self._file, self._reply_start + len(self._lines), os.SEEK_SET)
        data = protocol.read_written(self._file)
        return data[: data.rfind(b"\n") + 1]

    def _scratch_is_overfull(self) -> bool:
        use = usage.DiskUse(caps.MAX_SCRATCH_ENTRIES)
        use.add_folder(self._scratch)
        use.add_deleted_files(self._pid, but=self._own_files)
        return use.has_too_many_entries or use.has_hidden_folder or use.size > self._room


def _count_steps(lines: bytes) -> int:
    """How many of these lines end a step."""
    others = sum((b"\n" + lines).count(b"\n" + tag) for tag in protocol.WITHIN_A_STEP)
    return lines.count(b"\n") - others


def _starts_a_part(lines: bytes) -> bool:
    return b"\n%b " % protocol.PART in b"\n" + lines


def _sample(pid: int) -> _Activity:
    """Without /proc, all time counts as sleep, and only the wall limit holds."""
    state = usage.state_of(pid)
    if not state:
        return _Activity(cpu_seconds=0.0, threads=1, wants_a_core=False)
    wants_a_core = state.threads > caps.MAX_THREADS or state.wants_a_core()
    return _Activity(_cpu_seconds(pid), state.threads, wants_a_core)


def _cpu_seconds(pid: int) -> float:
    if sys.platform != "linux":
        return 0.0
    try:
        # This is how Linux numbers the CPU clock of another process. That clock is exact.
        return time.clock_gettime((~pid << 3) | 2)
    except OSError:
        # /proc rounds its two parts down to 10 ms each.
        state = usage.state_of(pid)
        return state.cpu_seconds if state else 0.0
