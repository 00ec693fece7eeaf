"""A job is the work of one child process, and a reply is what that process left behind.

Code that needs the sandbox is written as a coroutine: `reply = await job`. No asyncio is involved.
`Launcher.run_all` steps many such coroutines in one thread, and keeps every core busy with their
jobs. A bundle's script steps the same coroutines, and starts an ordinary process for each job.
"""

import os
from collections.abc import Coroutine, Generator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from harness.model.case import Limits
from harness.model.results import Failure
from harness.sandbox.inside import protocol

Product = TypeVar("Product")
# A coroutine that awaits nothing but jobs.
Work = Coroutine[Any, Any, Product]

_FIRST_READ_BYTES = 8192


class Stop(NamedTuple):
    """Why the child was killed, and how many steps it had finished by then."""

    failure: Failure
    finished_steps: int


class Reply(NamedTuple):
    """`exit_code` is negative if a signal ended the process."""

    data: bytes
    exit_code: int
    stop: Stop | None = None


@dataclass(frozen=True, slots=True)
class Job:
    """`data` is a marshalled `protocol.JobData`. The other fields are needed outside the child."""

    data: bytes
    imports: bool
    limits: Limits
    steps: int

    def __await__(self) -> Generator["Job", Reply, Reply]:
        return (yield self)

    def write_to(self, file: int) -> None:
        """Lay out a new, empty file as `protocol` describes."""
        os.ftruncate(file, protocol.HEADER_BYTES + len(self.data) + protocol.REPLY_BYTES)
        os.write(file, bytes(protocol.HEADER_BYTES) + self.data)

    def read_reply_from(self, file: int) -> bytes:
        """The reply runs up to the first byte that was never written."""
        os.lseek(file, protocol.HEADER_BYTES + len(self.data), os.SEEK_SET)
        chunks, size = [], _FIRST_READ_BYTES
        while chunk := os.read(file, size):
            written, unwritten, _ = chunk.partition(b"\0")
            chunks.append(written)
            if unwritten:
                break
            size *= 2
        return b"".join(chunks)
