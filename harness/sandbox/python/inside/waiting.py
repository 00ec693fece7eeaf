"""The parent's wait for a child that is not quick, or that runs unconfined."""

from __future__ import annotations

import os
import select
import time

from harness.sandbox import channel, kernel
from harness.sandbox.python.inside import metadata
from harness.sandbox.python.inside.watch import Watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import NoReturn


class SlowChild:
    """`descriptors` are the job's: its channel to the harness, and then its files."""

    def __init__(self, pid: int, descriptors: Sequence[int], queue: int, cores: list[int]) -> None:
        self._pid = pid
        self._channel, *self._files = descriptors
        self._queue = queue
        self._cores = cores
        # The watcher's id once there is one, and a descriptor to close when the child has ended.
        self._watcher = 0
        self._end_writer = -1

    def wait(self, limits: bytes, scratch: str, is_confined: bool) -> int:
        """Return the child's status. It is killed if the harness shuts the channel, or is gone."""
        waited = channel.QUICK_JOB_MILLISECONDS if is_confined else 0
        try:
            if not self._wait_for_end(channel.TICK_MILLISECONDS - waited):
                _unpin(self._pid, self._cores)
                self._start_watcher(limits, scratch)
                self._wait_for_end(None)
        finally:
            status = self._kill(is_confined)
        hang_up = select.poll()
        hang_up.register(self._queue, select.POLLHUP)
        if hang_up.poll(0):
            raise OSError("it was closed while code ran in it")
        return status

    def _kill(self, is_confined: bool) -> int:
        os.kill(self._pid, kernel.SIGKILL)
        if not is_confined:
            _end_group(self._pid)
        # The child is reaped last, so that its id is not reused while the watcher may signal it.
        if hasattr(os, "waitid"):
            os.waitid(os.P_PID, self._pid, os.WEXITED | os.WNOWAIT)
        watcher_status = 0
        if self._watcher:
            os.close(self._end_writer)
            watcher_status = os.waitpid(self._watcher, 0)[1]
        status = os.waitpid(self._pid, 0)[1]
        if watcher_status:
            raise OSError("the process that kept a child's limits has died")
        return status

    def _start_watcher(self, limits: bytes, scratch: str) -> None:
        end_reader, self._end_writer = os.pipe()
        self._watcher = os.fork()
        if self._watcher == 0:
            os.close(self._end_writer)
            self._become_watcher(end_reader, limits, scratch)
        os.close(end_reader)

    def _become_watcher(self, end_reader: int, limits: bytes, scratch: str) -> NoReturn:
        def wait_for_end(seconds: float | None) -> bool:
            # A child that has made one request often makes more, so they are looked for sooner.
            if seconds is not None and metadata.answer(self._files[0], self._pid, scratch):
                deadline = time.monotonic() + seconds
                while time.monotonic() < deadline:
                    time.sleep(metadata.POLL_SECONDS)
                    metadata.answer(self._files[0], self._pid, scratch)
                seconds = 0
            return bool(select.select([end_reader], [], [], seconds)[0])

        try:
            _unpin(0, self._cores)
            limit = Watch(limits, self._files, self._pid, scratch).run(wait_for_end)
            if limit:
                channel.tell(self._channel, channel.STOPPED, limit)
        except BaseException as error:
            # Time is no longer kept, so the child must not run on.
            cause = f"a child could not be watched: {error!a}"
            channel.tell(self._channel, channel.FAULT, cause.encode())
        finally:
            os._exit(0)

    def _wait_for_end(self, milliseconds: int | None) -> bool:
        events = select.poll()
        events.register(self._channel, select.POLLIN)
        events.register(self._queue, select.POLLHUP)
        pidfd = kernel.open_pidfd(self._pid)
        if pidfd >= 0:
            events.register(pidfd, select.POLLIN)
            has_ended = bool(events.poll(milliseconds))
            os.close(pidfd)
            return has_ended
        # Without such a descriptor, look every millisecond.
        waited = 0
        while not (events.poll(1) or _has_ended(self._pid)):
            waited += 1
            if waited == milliseconds:
                return False
        return True


def _unpin(pid: int, cores: list[int]) -> None:
    """A slow child and its watcher may move to whichever core is free."""
    try:
        if cores:
            os.sched_setaffinity(pid, cores)
    except OSError:
        pass


def _has_ended(pid: int) -> bool:
    """Look without reaping, so that the id stays ours. macOS lacks `waitid` before Python 3.13."""
    if hasattr(os, "waitid"):
        return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None
    try:
        os.getpgid(pid)
    except ProcessLookupError:
        return True
    return False


def _end_group(pid: int) -> None:
    """An unconfined child may have started others."""
    try:
        os.killpg(pid, kernel.SIGKILL)
    except (ProcessLookupError, PermissionError):
        pass
