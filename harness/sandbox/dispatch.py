"""Sends jobs to the processes that serve them, and collects the replies.

The servers of one kind of job take them from one queue, a socket. Each job travels as descriptors:
its memory files, and a socket of its own, the channel, on which the server says how it ended.
"""

import _socket
import errno
import os
import resource
import select
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, Generic, Protocol

from harness.errors import HarnessFault, Problem
from harness.sandbox import channel
from harness.sandbox.jobs import Job, Product, Reply, Work
from harness.sandbox.memory import memory_file

# Jobs wait in the queue so that no server is idle while the harness judges.
_JOBS_PER_SERVER = 32
_STARTED_AT_ONCE = 32
# A job holds up to six descriptors, and the kernel counts as many more while it waits.
_DESCRIPTORS_PER_JOB = 16
# When jobs and replies are large, fewer are sent at a time, so that they fit in about this much.
_BYTES_IN_FLIGHT = 16 << 20
# While one coroutine is slow, later ones go on and their products wait, up to these amounts.
_WAITING_PER_SERVER = 1500
_WAITING_BYTES_PER_SERVER = 32 << 20
_MOST_LOST_JOBS = 2
# Samples for one task are often wrong and slow alike. So after a job has been ended early, the next
# ones are looked at sooner.
_SHORT_WAITS = 8
_SHORT_WAIT_MILLISECONDS = 3
SERVER_DIED = "one of its processes died; the machine may be short of memory"


class Parcel(Protocol):
    """A job in the form in which it travels. Each kind of job has its own."""

    descriptors: list[int]
    # Sent with the descriptors.
    message: bytes
    # About how many bytes the job and its right output take.
    size: int
    # Whether the job leaves no trace, so that it can run again if its server dies.
    is_repeatable: bool

    def create(self, new_file: Callable[[], int]) -> None: ...

    def look_while_running(self) -> bool:
        """Return True if the job need not run on."""

    def reply(self, exit_code: int, stop: bytes) -> Reply: ...

    def close(self) -> None: ...


# Gives a job's parcel, and the queue on which it goes.
Route = Callable[[Job], tuple[Parcel, _socket.socket]]


class _StartedWork(Generic[Product]):
    """A coroutine that has been started. It awaits `job`, or has returned `product`."""

    job: Job | None
    product: Product

    def __init__(self, work: Work[Product]) -> None:
        self.work = work
        # The bytes of its jobs and replies, as an estimate of the size of its product.
        self.size = 0
        self.lost_jobs = 0
        self.resume(None)

    def resume(self, reply: Reply | None) -> None:
        try:
            self.job = self.work.send(reply)
        except StopIteration as end:
            self.job = None
            self.product = end.value


class _Slots:
    """A semaphore. That of `threading` is written in Python, and takes ten times as long."""

    def __init__(self, count: int) -> None:
        self._free: SimpleQueue[None] = SimpleQueue()
        for _ in range(count):
            self.give_back()

    def take(self, may_block: bool) -> bool:
        try:
            self._free.get(may_block)
        except Empty:
            return False
        return True

    def give_back(self) -> None:
        self._free.put(None)


class Dispatcher:
    """The harness's end of the queues. Safe to call from many threads."""

    def __init__(self, route: Route, servers: int, replace_dead: Callable[[], None]) -> None:
        self.route = route
        self.servers = servers
        self.replace_dead = replace_dead
        most = _JOBS_PER_SERVER * servers
        descriptors, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        if descriptors != resource.RLIM_INFINITY:
            most = min(most, descriptors // _DESCRIPTORS_PER_JOB)
        self.slots = _Slots(max(most, 1))

    def run_all(self, works: Iterable[Work[Product]]) -> Iterator[Product]:
        loop = _Loop(self, iter(works))
        try:
            while True:
                loop.send_jobs()
                if not loop.tasks:
                    return
                loop.collect_replies()
                while loop.tasks and not loop.tasks[0].job:
                    loop.waiting_bytes -= loop.tasks[0].size
                    yield loop.tasks.popleft().product
        finally:
            loop.close()


class _Loop(Generic[Product]):
    """The state of one `run_all`."""

    def __init__(self, dispatcher: Dispatcher, works: Iterator[Work[Product]]) -> None:
        self._dispatcher = dispatcher
        self._works = works
        # Every task whose product has not been yielded, in order.
        self.tasks: deque[_StartedWork[Product]] = deque()
        self.waiting_bytes = 0
        self._unsent: deque[_StartedWork[Product]] = deque()
        self._sent: dict[SentJob, _StartedWork[Product]] = {}
        # These two hold each job of `_sent` from when it is in a queue until it is released.
        self._by_channel: dict[int, SentJob] = {}
        self._channels = select.poll()
        self._short_waits_left = 0
        self._sent_bytes = 0
        # The size of recent replies. It starts high, so the first few are a trial.
        self._recent_bytes = _BYTES_IN_FLIGHT // 4

    def send_jobs(self) -> None:
        while self._may_send_more():
            if not (self._unsent or self._start_works()):
                return
            if self._unsent:
                if not self._send(self._unsent[0]):
                    return
                self._unsent.popleft()

    def _start_works(self) -> bool:
        """Start a few, if their jobs are small. Return False if none could be started.

        Children empty the processor's caches all the time, so the same step is much quicker for
        several works in a row than between other steps.
        """
        is_busy = len(self._sent) > self._dispatcher.servers
        are_small = self._bytes_in_flight() < _BYTES_IN_FLIGHT // _STARTED_AT_ONCE
        most = _STARTED_AT_ONCE if is_busy and are_small else 1
        started = 0
        while started < most and self._start_next_work():
            started += 1
        return started > 0

    def _may_send_more(self) -> bool:
        if len(self._sent) <= self._dispatcher.servers:
            return True
        return self._bytes_in_flight() <= _BYTES_IN_FLIGHT

    def _bytes_in_flight(self) -> int:
        expected_replies = len(self._sent) * self._recent_bytes
        return max(expected_replies, self._sent_bytes)

    def _start_next_work(self) -> bool:
        """Return False if there is none, or if too many products wait already."""
        servers = self._dispatcher.servers
        if len(self.tasks) >= _WAITING_PER_SERVER * servers:
            return False
        if self.waiting_bytes >= _WAITING_BYTES_PER_SERVER * servers:
            return False
        work = next(self._works, None)
        if work is None:
            return False
        task = _StartedWork(work)
        self.tasks.append(task)
        self._queue_or_keep(task)
        return True

    def _queue_or_keep(self, task: _StartedWork[Product]) -> None:
        if task.job:
            self._unsent.append(task)
        else:
            self.waiting_bytes += task.size

    def _send(self, task: _StartedWork[Product]) -> bool:
        """Return False if the queue is full."""
        assert task.job
        # With jobs of our own under way, it is collecting their replies that makes room.
        may_block = not self._sent
        with as_fault():
            parcel, queue = self._dispatcher.route(task.job)
        if not self._dispatcher.slots.take(may_block):
            return False
        sent = SentJob(parcel)
        self._sent[sent] = task
        self._sent_bytes += sent.parcel.size
        try:
            sent.send(queue, may_block)
        except OSError as error:
            self._release(sent)
            if error.errno not in (errno.EAGAIN, errno.ETOOMANYREFS):
                raise _fault(error) from None
            return False
        self._by_channel[sent.channel] = sent
        self._channels.register(sent.channel, select.POLLIN)
        return True

    def collect_replies(self) -> None:
        with as_fault():
            self._dispatcher.replace_dead()
            heard_from = self._wait_for_news()
            for sent in heard_from:
                sent.read_channel()
        for sent in heard_from:
            if sent.is_lost:
                self._send_again(sent)
            elif sent.status is not None:
                self._hand_back_reply(sent)
        # Jobs start in order, so only the oldest can be running.
        with as_fault():
            for sent in islice(self._sent, self._dispatcher.servers):
                if sent.end_if_it_may():
                    self._short_waits_left = _SHORT_WAITS

    def _wait_for_news(self) -> list["SentJob"]:
        """Sleep for up to a tick, and return the jobs whose servers have sent something.

        To wake for every job would cost more than judging it. So of many jobs only the middle one
        is waited for, and the servers still have the later ones to work on.
        """
        if not self._sent:
            return []
        milliseconds = channel.TICK_MILLISECONDS
        if self._short_waits_left:
            self._short_waits_left -= 1
            milliseconds = _SHORT_WAIT_MILLISECONDS
        middle = select.poll()
        middle.register(list(self._by_channel)[len(self._by_channel) // 2], select.POLLIN)
        middle.poll(milliseconds)
        return [self._by_channel[descriptor] for descriptor, _ in self._channels.poll(0)]

    def _send_again(self, sent: "SentJob") -> None:
        task = self._release(sent)
        if not sent.parcel.is_repeatable:
            raise _fault(OSError(SERVER_DIED))
        self._unsent.append(task)
        task.lost_jobs += 1
        if task.lost_jobs > _MOST_LOST_JOBS:
            raise _fault(OSError("its processes keep dying; the machine may be short of memory"))

    def _hand_back_reply(self, sent: "SentJob") -> None:
        with as_fault():
            reply = sent.reply()
        task = self._release(sent)
        size = len(reply.data) + len(reply.stdout)
        self._recent_bytes = max(size, self._recent_bytes * 3 // 4)
        task.size += sent.parcel.size + size
        task.resume(reply)
        self._queue_or_keep(task)

    def _release(self, sent: "SentJob") -> _StartedWork[Product]:
        if self._by_channel.pop(sent.channel, None):
            self._channels.unregister(sent.channel)
        sent.close()
        self._sent_bytes -= sent.parcel.size
        self._dispatcher.slots.give_back()
        return self._sent.pop(sent)

    def close(self) -> None:
        for sent in list(self._sent):
            self._release(sent)
        for task in self.tasks:
            task.work.close()


def _fault(error: OSError) -> HarnessFault:
    cure = "No verdict was given. Run the command again."
    return HarnessFault(Problem("", f"the sandbox failed: {error}", cure))


class as_fault:
    """Every job passes through this twice, and a generator would cost several times as much."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, OSError):
            raise _fault(error) from None


class SentJob:
    """A job that waits in a queue, or runs. `status` is set when it has ended."""

    def __init__(self, parcel: Parcel) -> None:
        self.parcel = parcel
        self.status: int | None = None
        self.channel = -1
        self._socket: Any = None
        self._partial_line = b""
        self._stop = b""
        # Whether its server died before it said how the job ended.
        self.is_lost = False

    def send(self, queue: _socket.socket, may_block: bool) -> None:
        self.parcel.create(memory_file)
        # The `socket` module's wrappers would cost more than the calls that they wrap.
        self._socket, theirs = _socket.socketpair()
        self.channel = self._socket.fileno()
        try:
            descriptors = array("i", (theirs.fileno(), *self.parcel.descriptors))
            rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)
            queue.sendmsg([self.parcel.message], [rights], 0 if may_block else _socket.MSG_DONTWAIT)
        finally:
            theirs.close()

    def read_channel(self) -> None:
        data = os.read(self.channel, 8192)
        self.is_lost = not data
        *lines, self._partial_line = (self._partial_line + data).split(b"\n")
        for line in lines:
            tag, _, body = line.partition(b" ")
            if tag == channel.ENDED:
                self.status = int(body)
            elif tag == channel.FAULT:
                raise OSError(body.decode())
            elif tag == channel.STOPPED:
                self._stop = body

    def end_if_it_may(self) -> bool:
        """Its server ends it as it would end any job that the harness has given up."""
        if not self.parcel.look_while_running():
            return False
        # Some systems refuse this if the job has just ended by itself.
        with suppress(OSError):
            self._socket.shutdown(_socket.SHUT_WR)
        return True

    def reply(self) -> Reply:
        assert self.status is not None
        return self.parcel.reply(os.waitstatus_to_exitcode(self.status), self._stop)

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self.parcel.close()
