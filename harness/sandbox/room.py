"""Keeps a full disk from deciding a verdict.

A reply counts only if the disk under the scratch folders still has the room that code is promised.
Otherwise the job waits for the other children to end, as one of them may hold the room. If the room
comes back, the job runs again. If it is still gone when no child runs, the fault is the machine's.
The harness measures the disk itself, so nothing that code says or writes can pose as that fault.
"""

import errno
import os
import tempfile
import time

from harness.errors import HarnessFault, Problem, counted
from harness.model.case import Limits
from harness.model.source import Source
from harness.model.steps import Call
from harness.sandbox.execute import Batch, Execution, call_step
from harness.sandbox.inside import protocol
from harness.sandbox.jobs import Job, Product, Reply, Work
from harness.sandbox.module import Module

_COMPLAINTS = [b"[Errno %d]" % number for number in (errno.ENOSPC, errno.EDQUOT)]
# Some file systems count the blocks of a deleted file as free only a little later.
_SETTLING_SECONDS = (0.05, 0.15, 0.3, 0.5)
_PAUSE = Module(Source("<pause>", "import time\ndef pause(): time.sleep(0.005)"), preload=False)


class ScratchRoom:
    """The room in TMPDIR for `jobs` children. Safe to call from many threads."""

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._folder = tempfile.gettempdir()
        self._running: set[object] = set()
        self._was_short = False

    def require(self) -> None:
        if lack := self._lack():
            raise self._fault(lack)

    async def guard(self, work: Work[Product]) -> Product:
        """Do `work`, and hand it only the replies of jobs that had their room."""
        reply = None
        try:
            while True:
                try:
                    job = work.send(reply)
                except StopIteration as end:
                    return end.value  # type: ignore[no-any-return]
                reply = await self._run(job)
        finally:
            work.close()

    async def _run(self, job: Job) -> Reply:
        is_first_try, ticket = True, object()
        while True:
            if self._was_short:
                await self._wait_for_room()
            self._running.add(ticket)
            try:
                reply = await job
            finally:
                self._running.discard(ticket)
            if self._lack():
                self._was_short = True
            elif is_first_try and any(words in reply.data for words in _COMPLAINTS):
                # The room may have been gone for a moment, or a quota may keep it from us.
                is_first_try = False
                await self._wait_for_room(by_writing=True)
            else:
                return reply

    async def _wait_for_room(self, by_writing: bool = False) -> None:
        delays = iter(_SETTLING_SECONDS)
        while lack := self._lack() or (by_writing and self._refusal_to_write()):
            self._was_short = True
            if self._running:
                # A coroutine can wait only for a job. Meanwhile the other replies are collected.
                step = call_step("pause", Call("pause").packed)
                await Execution(_PAUSE, Limits()).run(Batch([[step]]))
            elif delay := next(delays, None):
                time.sleep(delay)
            else:
                raise self._fault(lack)
        self._was_short = False

    def _lack(self) -> str:
        try:
            disk = os.statvfs(self._folder)
        except OSError as error:
            return f"cannot be used ({error.strerror})"
        # A file system with no fixed size gives its totals as 0.
        free = disk.f_bavail * disk.f_frsize
        if disk.f_blocks and free < self._jobs * protocol.MAX_SCRATCH_BYTES:
            return f"has {free >> 20:,} MB free"
        if disk.f_files and disk.f_favail < self._jobs * protocol.MAX_SCRATCH_ENTRIES:
            return f"has room for {counted(disk.f_favail, 'more file')}"
        return ""

    def _refusal_to_write(self) -> str:
        try:
            with tempfile.TemporaryFile(dir=self._folder) as file:
                file.write(bytes(protocol.MAX_SCRATCH_BYTES))
        except OSError as error:
            return f"cannot be written ({error.strerror})"
        return ""

    def _fault(self, lack: str) -> HarnessFault:
        each = f"{protocol.MAX_SCRATCH_BYTES >> 20} MB and {protocol.MAX_SCRATCH_ENTRIES:,} files"
        cause = f"it {lack}, and code may write {each} in each of {counted(self._jobs, 'job')}"
        cure = "Free some space, set TMPDIR to a folder with more room, or use fewer `--jobs`."
        return HarnessFault(Problem(self._folder, cause, cure))
