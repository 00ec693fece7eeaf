"""The sandbox's self-test: tries one thing of each kind that the guards forbid."""

import _socket
import os
import resource


def _fork() -> None:
    if not os.fork():
        os._exit(0)


def _lift_memory_limit() -> None:
    try:
        resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    except ValueError as error:
        raise PermissionError from error


def get_past_guards(canary: str) -> list[str]:
    """Return what was not refused."""
    probes = {
        "read a file outside": lambda: os.open(canary, os.O_RDONLY),
        "write a file outside": lambda: os.open(canary, os.O_WRONLY),
        "change a file's mode": lambda: os.chmod(canary, 0o600),
        "open a socket": _socket.socket,
        "start a process": _fork,
        "signal its parent": lambda: os.kill(os.getppid(), 0),
        "lift the memory limit": _lift_memory_limit,
    }
    allowed = []
    for action, probe in probes.items():
        try:
            probe()  # type: ignore[operator]
        except PermissionError:
            continue
        allowed.append(action)
    return allowed
