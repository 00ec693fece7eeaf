"""The messages between the harness, the forking parent and the child.

A job and its reply share one memory file, which the parent passes on without reading it:

    number of finished steps (8 bytes) | JobData (marshal) | reply (lines of ASCII)

The harness writes the job, so the child may read it with marshal. The reply may be forged by the
code under test, so it is JSON. It has a line for each step: a tag, a space and a body. Loading the
module counts as a step too.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    class StepData(TypedDict):
        """One call. It holds inputs only, and never an expected value."""

        function: str
        # The encoded `(args, kwargs)`, marshalled apart so that each call gets its own copy.
        arguments: bytes
        # False if the arguments are plain JSON data, which needs no decoding.
        has_tags: bool
        # Whether iterators in the result are read out as lists.
        drain: bool

    class JobData(TypedDict):
        """The work of one child."""

        memory_bytes: int
        cpu_seconds: int
        # File name and source. They run in this order, in one namespace.
        sources: list[tuple[str, bytes | str]]
        # Whether the sources import anything, and so can change more than their own namespace.
        imports: bool
        # Each is a marshalled list of StepData. The module is loaded again for each group.
        groups: list[bytes]


HEADER_BYTES = 8
MAX_VALUES_BYTES = 64 << 20
REPLY_BYTES = MAX_VALUES_BYTES + (16 << 20)

MAX_PRINTED_PER_CHECK = 4096
MAX_PRINTED = 1 << 20
MAX_MESSAGE = 1000
MAX_THREADS = 256
MAX_OPEN_FILES = 256
MAX_SCRATCH_BYTES = 64 << 20
MAX_SCRATCH_ENTRIES = 10_000

# A job that runs for longer than one tick is watched, once a tick.
TICK_MILLISECONDS = 20

# The tags of a reply's lines, and their bodies.
LOADED = b"loaded"
RETURNED = b"returned"  # the encoded value
RAISED = b"raised"  # {"classes": [most exact first], "message": text, "lines": {file: line}}
LOAD_RAISED = b"load-raised"  # as RAISED
OUT_OF_MEMORY = b"out-of-memory"  # as RAISED
NO_FUNCTION = b"no-function"  # {"functions": [the names that are defined]}
OVER_LIMIT = b"over-limit"  # {"cause": text}
# These two come before the line of the step that printed.
PRINTED = b"printed"  # the bytes, in hexadecimal
PRINTS_CUT = b"prints-cut"

# From the harness to a parent, together with the job's descriptors.
PLAIN_JOB = b"p"
IMPORTING_JOB = b"i"

# From a parent to the harness, a line each.
READY = b"ready"
SLOW = b"slow"  # the child's process id, and its scratch folder in hexadecimal
ENDED = b"ended"  # the child's wait status
FAULT = b"fault"  # what went wrong in the parent

# Stands in the child's seccomp filter for its process id, which is known only after the fork.
OWN_PID = 0x7FEDCBA9

# What every process that runs foreign code starts with.
ENVIRONMENT = {
    # Otherwise each child would have to look up the C functions that its parent never called.
    "LD_BIND_NOW": "1",
    "LC_ALL": "C.UTF-8",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "TZ": "UTC",
    # Each arena and each numeric worker thread would reserve much of the memory limit.
    "MALLOC_ARENA_MAX": "1",
    "MKL_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
