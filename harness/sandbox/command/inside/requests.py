"""Answers the system calls that seccomp cannot judge by itself, for a command that is not isolated.

Landlock does not cover a file's mode and times, nor all signals. So seccomp holds those calls, and
asks the supervisor; see seccomp_unotify(2). A path lies in the command's memory, where it can
change at any moment. So the supervisor makes such a call itself, on its own copy.
"""

from __future__ import annotations

import errno
import fcntl
import os
import stat
import struct
import time

from harness.sandbox.command.inside import tree
from harness.sandbox.folder import OwnFile

# A request's id, the caller's thread, the call's number and its six arguments.
_REQUEST = struct.Struct("=QI4xi12x6Q")
# The id, the call's value, its error as a negative number, and flags.
_ANSWER = struct.Struct("=QqiI")
_RECEIVE = 0xC0502100
_SEND = 0xC0182101
_LET_IT_RUN = 1
_TWO_TIMES = struct.Struct("4l")
_UTIME_NOW = (1 << 30) - 1
_UTIME_OMIT = (1 << 30) - 2
_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_PATH_BYTES = 4096


class HeldCalls:
    """`folders` hold all that the command can write."""

    def __init__(self, listener: int, calls: dict[int, str], folders: list[str]) -> None:
        self.listener = listener
        self._calls = calls
        self._folders = folders

    def answer_one(self) -> None:
        request = bytearray(_REQUEST.size)
        try:
            fcntl.ioctl(self.listener, _RECEIVE, request)
            request_id, thread, number, *arguments = _REQUEST.unpack(request)
            error_number, flags = self._decide(self._calls[number], thread, arguments)
            fcntl.ioctl(self.listener, _SEND, _ANSWER.pack(request_id, 0, -error_number, flags))
        except (FileNotFoundError, InterruptedError):
            # The caller has ended, or a signal has come between.
            pass

    def _decide(self, call: str, thread: int, arguments: list[int]) -> tuple[int, int]:
        """Return the call's error or 0, and the answer's flags."""
        try:
            if call in ("setsid", "setpgid"):
                # These are held only so that they stop working once the command is being ended.
                return 0, _LET_IT_RUN
            if call in ("kill", "tkill", "tgkill"):
                self._require_own_process(_as_int(arguments[0]))
                return 0, _LET_IT_RUN
            _Caller(thread, self._folders).change_file(call, arguments)
        except OSError as error:
            return error.errno or errno.EPERM, 0
        except OverflowError:
            return errno.EINVAL, 0
        return 0, 0

    def _require_own_process(self, target: int) -> None:
        # The caller's own group lies within a session that the command began.
        if target == 0 or (target > 0 and tree.is_descendant(target)):
            return
        if target < -1 and any(state.group == -target for state in tree.descendants()):
            return
        # This says whether there is such a process, and sends nothing.
        os.kill(target, 0)
        raise PermissionError(errno.EPERM, "not a process of the command")


class _Caller:
    """The thread that waits for an answer."""

    def __init__(self, thread: int, folders: list[str]) -> None:
        self._proc = f"/proc/{thread}"
        self._folders = folders

    def change_file(self, call: str, arguments: list[int]) -> None:
        first, second, third, fourth = arguments[:4]
        if call == "chmod":
            self._set_mode(self._path(_AT_FDCWD, first), second)
        elif call == "fchmod":
            self._set_mode(self._path(_as_int(first), 0), second)
        elif call == "fchmodat":
            self._set_mode(self._path(_as_int(first), second), third)
        else:
            self._set_times(self._path(_as_int(first), second), third, flags=fourth)

    def _set_mode(self, path: str, mode: int) -> None:
        with OwnFile(path, self._folders) as file:
            file.set_mode(stat.S_IMODE(mode & 0xFFFF))

    def _set_times(self, path: str, address: int, flags: int) -> None:
        numbers = (0, _UTIME_NOW, 0, _UTIME_NOW)
        if address:
            numbers = _TWO_TIMES.unpack(self._read(address, _TWO_TIMES.size).ljust(_TWO_TIMES.size))
        with OwnFile(path, self._folders, follow_link=not flags & _AT_SYMLINK_NOFOLLOW) as file:
            status = os.stat(file.link)
            accessed = _nanoseconds(*numbers[:2], unchanged=status.st_atime_ns)
            modified = _nanoseconds(*numbers[2:], unchanged=status.st_mtime_ns)
            os.utime(file.link, ns=(accessed, modified))

    def _path(self, folder: int, address: int) -> str:
        """The path as the supervisor can open it. With no address, `folder` is the file itself."""
        start = f"{self._proc}/cwd" if folder == _AT_FDCWD else f"{self._proc}/fd/{folder}"
        if not address:
            return start
        name = os.fsdecode(self._read(address, _PATH_BYTES).partition(b"\0")[0])
        # glibc takes this way to change a mode without following a link.
        if name.startswith("/proc/self/"):
            return self._proc + name.removeprefix("/proc/self")
        return os.path.join(start, name)

    def _read(self, address: int, size: int) -> bytes:
        memory = os.open(f"{self._proc}/mem", os.O_RDONLY)
        try:
            return os.pread(memory, size, address)
        finally:
            os.close(memory)


def _as_int(argument: int) -> int:
    """The kernel reads only the low 32 bits of an `int`, with their sign."""
    low = argument & 0xFFFFFFFF
    return low - (1 << 32) if low >= 1 << 31 else low


def _nanoseconds(seconds: int, nanoseconds: int, unchanged: int) -> int:
    if nanoseconds == _UTIME_NOW:
        return time.time_ns()
    if nanoseconds == _UTIME_OMIT:
        return unchanged
    return seconds * 10**9 + nanoseconds
