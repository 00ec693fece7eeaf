"""The forking parent: takes a job off the queue, forks, waits, and says how the child ended.

It never reads a job, a reply or a file name in the scratch folder. Each child is a copy of the
parent, so a later child could find anything that the parent had read.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _socket
import gc
import os
import sys
from marshal import loads
from mmap import PAGESIZE, mmap
from os import WNOHANG, _exit, close, closerange, fork, read, stat, waitpid, write
from struct import Struct

from harness.sandbox.inside import (
    allocator,
    compat,
    interpreter,
    kernel,
    protocol,
    scratch,
    streams,
)
from harness.sandbox.inside.executor import Executor, answer_the_watcher, read_job, warm_up
from harness.sandbox.inside.protocol import IMPORTING_JOB
from harness.sandbox.inside.waiting import SlowChild, tell

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

_STARTED = b"+"
# A job's channel and memory file, and perhaps its three stream files.
_TWO_DESCRIPTORS, _FIVE_DESCRIPTORS = Struct("2i"), Struct("5i")
_ANCILLARY_BYTES = _socket.CMSG_SPACE(_FIVE_DESCRIPTORS.size)
_CHILD_SIGNAL = (_signal.SIGCHLD,)
_TICK_SECONDS = protocol.TICK_MILLISECONDS / 1000
_MESSAGE_BYTES = len(IMPORTING_JOB) + protocol.LIMITS.size


class Parent:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.queue = _socket.socket(fileno=settings["queue"])
        self.scratch: str = settings["scratch"]
        self.confined = bool(settings["child_filter"])
        self.confine = kernel.confiner(
            settings["rlimits"], settings["ruleset"], settings["child_filter"]
        )
        # A child closes every descriptor below this.
        self.descriptor_limit = max(settings["queue"], settings["ruleset"] or 0, 32) + 1
        # Only a child that has not yet run foreign code holds the writing end.
        self.start_reader, self.start_writer = os.pipe()
        os.set_blocking(self.start_reader, False)
        _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
        if self.confined:
            _signal.pthread_sigmask(_signal.SIG_SETMASK, _CHILD_SIGNAL)
        self.cores: list[int] = settings["cores"]
        if self.cores:
            os.sched_setaffinity(0, [settings["own_core"]])
        os.chdir(self.scratch)
        kernel.drop_privileges()
        if settings["rlimits"]:
            kernel.limit_files()
        if settings["parent_filter"]:
            kernel.install_filter(settings["parent_filter"])
            compat.adapt_to_guards(self.scratch)

    def prepare_to_fork(self) -> int:
        """Get ready to fork, and return the address space in use."""
        gc.collect()
        # Keeps the collector off the pages that children share with this process.
        gc.freeze()
        allocator.plug_holes()
        return kernel.address_space_in_use()

    def serve(self) -> None:
        """Take jobs until the harness is gone.

        After a fork, each page that either process writes to is copied. Using a Python object
        writes its reference count. So the path of a quick job stays in this one function, and
        uses local names.
        """
        receive = self.queue.recvmsg
        wait_for_signal = _signal.sigtimedwait if self.confined else None
        start_reader, start_writer = self.start_reader, self.start_writer
        confine, descriptor_limit = self.confine, self.descriptor_limit
        folder, clean_mtime, preloaded = os.fsencode(self.scratch), self.mark_scratch_clean(), False
        in_use = self.prepare_to_fork()
        while True:
            message, ancillary, _, _ = receive(_MESSAGE_BYTES, _ANCILLARY_BYTES)
            if not message:
                return
            packed = ancillary[0][2]
            layout = _TWO_DESCRIPTORS if len(packed) == _TWO_DESCRIPTORS.size else _FIVE_DESCRIPTORS
            descriptors = layout.unpack(packed)
            channel = descriptors[0]
            if not preloaded and message[:1] == IMPORTING_JOB:
                interpreter.load_common_modules()
                in_use, preloaded = self.prepare_to_fork(), True
            try:
                if not (pid := fork()):
                    _become_child(descriptors, confine, in_use, start_writer, descriptor_limit)
                ended = wait_for_signal and wait_for_signal(_CHILD_SIGNAL, _TICK_SECONDS)
                reaped, status = waitpid(pid, WNOHANG) if ended else (0, 0)
                if not reaped:
                    status = self.wait_for_slow_child(pid, descriptors, message[1:])
                if stat(folder).st_mtime_ns != clean_mtime:
                    clean_mtime = self.clean_scratch()
                _require_start(start_reader)
            except OSError as error:
                tell(channel, protocol.FAULT, ascii(str(error))[1:-1].encode())
                return
            tell(channel, protocol.ENDED, b"%d" % status)
            for descriptor in descriptors:
                close(descriptor)

    def wait_for_slow_child(self, pid: int, descriptors: tuple[int, ...], limits: bytes) -> int:
        child = SlowChild(pid, descriptors, self.queue.fileno())
        status = child.wait(limits, self.scratch, self.cores, self.confined)
        self.forget_ended_children()
        return status

    def forget_ended_children(self) -> None:
        if self.confined:
            _signal.sigtimedwait(_CHILD_SIGNAL, 0)

    def mark_scratch_clean(self) -> int:
        """Backdate the folder, so that any change to it shows in one `stat`."""
        os.utime(self.scratch, (0, stat(self.scratch).st_mtime - 60))
        return stat(self.scratch).st_mtime_ns

    def clean_scratch(self) -> int:
        if kernel.is_empty(os.fsencode(self.scratch)):
            return self.mark_scratch_clean()
        pid = fork()
        if not pid:
            try:
                scratch.empty(self.scratch)
                _exit(0)
            finally:
                _exit(1)
        if waitpid(pid, 0)[1]:
            raise OSError(f"could not empty {self.scratch}")
        self.forget_ended_children()
        return self.mark_scratch_clean()


def _become_child(
    descriptors: tuple[int, ...],
    confine: Callable[[int, int, int], None],
    in_use: int,
    start_writer: int,
    descriptor_limit: int,
) -> NoReturn:
    try:
        try:
            file = mmap(descriptors[1], 0)
            job = read_job(file)
            if len(descriptors) > 2:
                streams.keep_files(descriptors[2:])
            # The file and the unpacked job are not the code's doing, so they are allowed for.
            overhead = in_use + len(file) + 3 * file.tell()
            confine(overhead + job["memory_bytes"], job["cpu_seconds"], job["file_bytes"])
        except BaseException as error:
            write(start_writer, ascii(error).encode())
            raise
        write(start_writer, _STARTED)
        closerange(3, descriptor_limit)
        Executor(job, file).run()
    finally:
        _exit(0)


def _require_start(start_reader: int) -> None:
    """A child that failed before its guards were up ran no foreign code, so the fault is ours."""
    try:
        if (start := read(start_reader, 1)) != _STARTED:
            raise OSError((start + read(start_reader, 4096)).decode())
    except BlockingIOError:
        raise OSError("a child ended before it was ready") from None


def main() -> None:
    """Settings come on standard input. Standard error carries `ready`, or what went wrong."""
    settings = loads(sys.stdin.buffer.read())
    try:
        parent = Parent(settings)
        write(2, protocol.READY)
        interpreter.prepare(settings["import_path"])
        answer_the_watcher()
        with mmap(-1, PAGESIZE) as page:
            warm_up(page)
        parent.serve()
    finally:
        scratch.remove(settings["scratch"])
    _exit(0)
