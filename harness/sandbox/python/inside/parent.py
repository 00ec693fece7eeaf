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
from mmap import mmap
from os import WNOHANG, _exit, close, closerange, fork, read, stat, waitpid, write
from struct import Struct

from harness.sandbox import kernel, scratch
from harness.sandbox.channel import ENDED, FAULT, QUICK_JOB_MILLISECONDS, READY, tell
from harness.sandbox.python.inside import (
    allocator,
    compat,
    interpreter,
    libraries,
    metadata,
    protocol,
    streams,
)
from harness.sandbox.python.inside.executor import (
    Executor,
    answer_the_watcher,
    read_job,
    running_job_file,
)
from harness.sandbox.python.inside.specialists import IDLE, Specialists
from harness.sandbox.python.inside.waiting import SlowChild
from harness.sandbox.python.inside.warm_up import warm_up

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

    from harness.sandbox.python.inside.protocol import ParentSettings

_STARTED = b"+"
_ENDED_LINE = ENDED + b" %d\n"
# A job's channel and memory file, and perhaps its three stream files.
_UNPACK_BY_SIZE = {layout.size: layout.unpack for layout in (Struct("2i"), Struct("5i"))}
_ANCILLARY_BYTES = _socket.CMSG_SPACE(max(_UNPACK_BY_SIZE))
_CHILD_SIGNAL = (_signal.SIGCHLD,)
_QUICK_JOB_SECONDS = QUICK_JOB_MILLISECONDS / 1000
_MESSAGE_BYTES = protocol.LIBRARIES.size + protocol.LIMITS.size
_NO_LIBRARIES = protocol.LIBRARIES.pack(0)
_LONGEST_IMPORT_SECONDS = 120
# The time that a clean scratch folder is given, so that any change to it shows in one `stat`.
_CLEAN_NANOSECONDS = 10**18


class Parent:
    """This process, and the specialists that are forked from it. `pool.py` starts it."""

    def __init__(self, settings: ParentSettings) -> None:
        self.queue = _socket.socket(fileno=settings["queue"])
        self.scratch = settings["scratch"]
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
        self.cores = settings["cores"]
        if self.cores:
            os.sched_setaffinity(0, [settings["own_core"]])
        os.chdir(self.scratch)
        kernel.drop_privileges()
        if settings["rlimits"]:
            kernel.limit_files()
        if settings["parent_filter"]:
            kernel.install_filter(settings["parent_filter"])
            compat.adapt_to_guards()
            metadata.Requests(self.scratch, running_job_file).install()

    def prepare_to_fork(self) -> int:
        """Get ready to fork, and return the address space in use."""
        gc.collect()
        # Keeps the collector off the pages that children share with this process.
        gc.freeze()
        allocator.plug_holes()
        return kernel.address_space_in_use()

    def serve(self, queue: _socket.socket, specialists: Specialists | None) -> None:
        """Take jobs until the queue is closed. A specialist has no specialists of its own.

        After a fork, each page that either process writes to is copied. Using a Python object
        writes its reference count. So the path of a quick job stays in this one function, and
        uses local names.
        """
        receive = queue.recvmsg
        wait_for_signal = _signal.sigtimedwait if self.confined else None
        start_reader = self.start_reader
        start_writer = self.start_writer
        confine = self.confine
        descriptor_limit = self.descriptor_limit
        folder = os.fsencode(self.scratch)
        self.clean_scratch()
        in_use = self.prepare_to_fork()
        while True:
            if not specialists:
                queue.send(IDLE)
            message, ancillary, _, _ = receive(_MESSAGE_BYTES, _ANCILLARY_BYTES)
            if not message:
                return
            packed = ancillary[0][2]
            descriptors = _UNPACK_BY_SIZE[len(packed)](packed)
            channel = descriptors[0]
            try:
                is_handed_over = (
                    specialists
                    and not message.startswith(_NO_LIBRARIES)
                    and self.hand_over(specialists, message, ancillary, descriptors)
                )
                if not is_handed_over:
                    pid = fork()
                    if pid == 0:
                        _become_child(descriptors, confine, in_use, start_writer, descriptor_limit)
                    reaped = 0
                    if wait_for_signal and wait_for_signal(_CHILD_SIGNAL, _QUICK_JOB_SECONDS):
                        reaped, status = waitpid(pid, WNOHANG)
                    if not reaped:
                        status = self.wait_for_slow_child(pid, descriptors, message)
                    if stat(folder).st_mtime_ns != _CLEAN_NANOSECONDS:
                        self.clean_scratch()
                    _report_end(channel, status, start_reader)
            except OSError as error:
                tell(channel, FAULT, str(error).encode("unicode_escape"))
                return
            except EOFError:
                # The harness replaces a parent that ends, and runs its job again.
                return
            for descriptor in descriptors:
                close(descriptor)

    def hand_over(
        self, specialists: Specialists, message: bytes, rights: Any, descriptors: tuple[int, ...]
    ) -> bool:
        [mask] = protocol.LIBRARIES.unpack_from(message)
        if specialists.run(mask, message, rights, descriptors):
            return True
        self.clean_scratch()
        return False

    def specialise(self, mask: int, queue: _socket.socket) -> NoReturn:
        """The life of a specialist."""
        try:
            kernel.die_with_parent()
            _signal.alarm(_LONGEST_IMPORT_SECONDS)
            # What a library prints as it loads is no part of any job.
            streams.stdout.captured = streams.stderr.captured = bytearray()
            libraries.load(mask)
            streams.stdout.captured = streams.stderr.captured = None
            _signal.alarm(0)
            self.serve(queue, None)
        finally:
            _exit(0)

    def wait_for_slow_child(self, pid: int, descriptors: tuple[int, ...], message: bytes) -> int:
        limits = message[protocol.LIBRARIES.size :]
        child = SlowChild(pid, descriptors, self.queue.fileno(), self.cores)
        status = child.wait(limits, self.scratch, self.confined)
        self.forget_ended_children()
        return status

    def forget_ended_children(self) -> None:
        if self.confined:
            _signal.sigtimedwait(_CHILD_SIGNAL, 0)

    def clean_scratch(self) -> None:
        if not kernel.is_empty(os.fsencode(self.scratch)):
            # Another process empties it, so that no file's name gets into this one's memory.
            pid = fork()
            if pid == 0:
                try:
                    scratch.empty(self.scratch)
                    _exit(0)
                finally:
                    _exit(1)
            if waitpid(pid, 0)[1]:
                raise OSError(f"could not empty {self.scratch}")
            self.forget_ended_children()
        os.utime(self.scratch, ns=(0, _CLEAN_NANOSECONDS))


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
        closerange(3, max(descriptor_limit, descriptors[-1] + 1))
        Executor(job, file).run()
    finally:
        _exit(0)


def _report_end(channel: int, status: int, start_reader: int) -> None:
    """A child that failed before its guards were up ran no foreign code, so the fault is ours."""
    try:
        start = read(start_reader, 1)
        if start != _STARTED:
            raise OSError((start + read(start_reader, 4096)).decode())
        write(channel, _ENDED_LINE % status)
    except BlockingIOError:
        raise OSError("a child ended before it was ready") from None
    except ConnectionError:
        # The harness has given the job up already.
        return


def main() -> None:
    """Settings come on standard input. Standard error carries `ready`, or what went wrong."""
    settings: ParentSettings = loads(sys.stdin.buffer.read())
    try:
        parent = Parent(settings)
        write(2, READY)
        interpreter.prepare(settings["import_path"])
        answer_the_watcher()
        warm_up()
        specialists = Specialists(parent.specialise)
        parent.serve(parent.queue, specialists)
        specialists.end_all()
    finally:
        scratch.remove(settings["scratch"])
    _exit(0)
