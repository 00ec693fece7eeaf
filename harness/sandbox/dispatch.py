"""Jobs on their way through the parents: handed in, watched if slow, and read back."""

import _socket
import errno
import os
import resource
import select
import threading
import time
from array import array
from collections.abc import Callable, Iterable
from typing import NamedTuple

from harness.model.case import Limits
from harness.model.results import Failure
from harness.sandbox.inside import protocol
from harness.sandbox.memory import memory_file
from harness.sandbox.watch import Watch

_FIRST_READ_BYTES = 8192
_FLIGHTS_PER_PARENT = 32
# A flight holds two descriptors, and the kernel counts two more against the user while it waits.
_DESCRIPTORS_PER_FLIGHT = 8

# Told the size of each job and reply, and 0 at least once a tick. If it raises, the jobs are ended.
Scales = Callable[[int], object]


class Job(NamedTuple):
    """The work of one child. `data` is laid out as `protocol` says."""

    data: bytes
    imports: bool
    limits: Limits
    steps: int


class Ending(NamedTuple):
    """What a child left behind. `stopped` says why the harness ended it, after how many steps."""

    reply: bytes
    status: int
    stopped: tuple[Failure, int] | None


class Dispatcher:
    """The harness's end of the parents' queue. Safe to call from many threads."""

    def __init__(self, queue: _socket.socket, parents: int) -> None:
        self._queue = queue
        most = _FLIGHTS_PER_PARENT * parents
        descriptors, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        if descriptors != resource.RLIM_INFINITY:
            most = min(most, descriptors // _DESCRIPTORS_PER_FLIGHT)
        self._room = threading.Semaphore(max(most, 1))

    def carry_out(self, jobs: Iterable[Job], scales: Scales) -> list[Ending]:
        """Run each job in a child of its own. What fails outside those children is an OSError."""
        endings: dict[int, Ending] = {}
        flights: dict[_Flight, int] = {}
        unsent = enumerate(jobs)
        coming = next(unsent, None)
        try:
            while coming or flights:
                # To wait for room would leave the jobs that are under way unwatched.
                while coming and (flight := self._launch(coming[1], may_wait=not flights)):
                    flights[flight] = coming[0]
                    scales(len(coming[1].data))
                    coming = next(unsent, None)
                _attend([*flights])
                scales(0)
                for flight in [each for each in flights if each.status is not None]:
                    ending = endings[flights[flight]] = flight.ending()
                    del flights[flight]
                    self._land(flight)
                    scales(len(ending.reply))
        finally:
            for flight in flights:
                self._land(flight)
        return [endings[index] for index in range(len(endings))]

    def _launch(self, job: Job, may_wait: bool) -> "_Flight | None":
        if not self._room.acquire(may_wait):
            return None
        flight = _Flight(job)
        try:
            flight.hand_in(job, self._queue, may_wait)
        except BaseException as error:
            self._land(flight)
            if isinstance(error, OSError) and error.errno in (errno.EAGAIN, errno.ETOOMANYREFS):
                return None
            raise
        return flight

    def _land(self, flight: "_Flight") -> None:
        flight.close()
        self._room.release()


def _attend(flights: list["_Flight"]) -> None:
    """Sleep for a tick, or until the last job ends. Waking for each costs more than judging."""
    if not flights:
        time.sleep(protocol.TICK_MILLISECONDS / 1000)
        return
    events = select.poll()
    events.register(flights[-1].channel, select.POLLIN)
    events.poll(protocol.TICK_MILLISECONDS)
    for flight in flights:
        events.register(flight.channel, select.POLLIN)
    speaking = dict(events.poll(0))
    for flight in flights:
        if flight.channel in speaking:
            flight.listen()
        flight.stop_if_past_limit()


class _Flight:
    """A job's memory file, and the channel on which its parent says how it goes."""

    def __init__(self, job: Job) -> None:
        self._limits, self._steps = job.limits, job.steps
        self._reply_start = protocol.HEADER_BYTES + len(job.data)
        self._heard = b""
        self._stopped: tuple[Failure, int] | None = None
        self._watch: Watch | None = None
        self.status: int | None = None
        self._area = self.channel = -1

    def hand_in(self, job: Job, queue: _socket.socket, may_wait: bool) -> None:
        self._area = memory_file()
        os.ftruncate(self._area, self._reply_start + protocol.REPLY_BYTES)
        os.write(self._area, bytes(protocol.HEADER_BYTES) + job.data)
        # The `socket` module's wrappers would cost more than the calls that they wrap.
        self._socket, theirs = _socket.socketpair()
        self.channel = self._socket.fileno()
        try:
            kind = protocol.IMPORTING_JOB if job.imports else protocol.PLAIN_JOB
            descriptors = array("i", (self._area, theirs.fileno()))
            rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)
            queue.sendmsg([kind], [rights], 0 if may_wait else _socket.MSG_DONTWAIT)
        finally:
            theirs.close()

    def listen(self) -> None:
        if not (said := os.read(self.channel, 8192)):
            raise OSError("one of its processes ended before its work was done")
        *lines, self._heard = (self._heard + said).split(b"\n")
        for line in lines:
            word, _, rest = line.partition(b" ")
            if word == protocol.ENDED:
                self.status, self._watch = int(rest), None
            elif word == protocol.FAULT:
                raise OSError(rest.decode())
            else:
                pid, folder = rest.split()
                scratch = os.fsdecode(bytes.fromhex(folder.decode()))
                self._watch = Watch(int(pid), scratch, self._area, self._limits, self._steps)

    def stop_if_past_limit(self) -> None:
        if self._watch and (stopped := self._watch.reason_to_stop()):
            self._stopped, self._watch = stopped, None
            self._socket.shutdown(_socket.SHUT_WR)

    def ending(self) -> Ending:
        """The reply runs up to the first byte that was never written."""
        assert self.status is not None
        chunks, size, start = [], _FIRST_READ_BYTES, self._reply_start
        while chunk := os.pread(self._area, size, start):
            written, unwritten, _ = chunk.partition(b"\0")
            chunks.append(written)
            if unwritten:
                break
            start += len(chunk)
            size *= 2
        return Ending(b"".join(chunks), self.status, self._stopped)

    def close(self) -> None:
        """A child that still runs is ended by its parent, which sees the channel close."""
        if self.channel >= 0:
            self._socket.close()
        if self._area >= 0:
            os.close(self._area)
