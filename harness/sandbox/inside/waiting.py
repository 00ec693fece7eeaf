"""The parent's wait for a child that has run for more than a tick, or that runs unconfined."""

from __future__ import annotations

import os
import select

from harness.sandbox.inside import kernel


def wait_or_kill(pid: int, channel: int, queue: int, cores: list[int], has_group: bool) -> int:
    """Wait for the child's status. Kill the child if the harness asks for that, or is gone."""
    try:
        if cores:
            _unpin(pid, cores)
        _wait_for_end_or_stop(pid, channel, queue)
    finally:
        os.kill(pid, kernel.SIGKILL)
        if has_group:
            _end_group(pid)
        status = os.waitpid(pid, 0)[1]
    hang_up = select.poll()
    hang_up.register(queue, select.POLLHUP)
    if hang_up.poll(0):
        raise OSError("it was closed while code ran in it")
    return status


def _wait_for_end_or_stop(pid: int, channel: int, queue: int) -> None:
    events = select.poll()
    events.register(channel, select.POLLIN)
    events.register(queue, select.POLLHUP)
    pidfd = kernel.open_pidfd(pid)
    if pidfd < 0:
        while not (events.poll(1) or _has_ended(pid)):
            pass
        return
    events.register(pidfd, select.POLLIN)
    events.poll()
    os.close(pidfd)


def _unpin(pid: int, cores: list[int]) -> None:
    """A slow child may move to whichever core is free."""
    try:  # noqa: SIM105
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
    try:  # noqa: SIM105 - contextlib is too heavy for this process
        os.killpg(pid, kernel.SIGKILL)
    except (ProcessLookupError, PermissionError):
        pass
