"""The messages between the harness, the forking parent and the child.

A job and its reply share one memory file, which the parent passes on without reading it:

    JobData (marshal) | reply (lines of ASCII, up to the first byte that was never written)

The harness writes the job, so the child may read it with marshal. The reply may be forged by the
code under test, so it is JSON. It has a line for each step: a tag, a space and a body. Loading the
module counts as a step too.

The last bytes of the file may hold a request to the watcher; see `metadata.py`.
A job with standard input also has three more memory files, for descriptors 0, 1 and 2.
"""

from __future__ import annotations

import os
from struct import Struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import CodeType
    from typing import Any, TypedDict

    class ParentSettings(TypedDict):
        """What a parent reads from its standard input as it starts."""

        # The descriptors of the queue of jobs, and of the Landlock ruleset if there is one.
        queue: int
        ruleset: int | None
        scratch: str
        import_path: list[str]
        rlimits: bool
        # Compiled seccomp filters. Both are empty where there is no seccomp.
        parent_filter: bytes
        child_filter: bytes
        # All the cores, and the one to which this parent is pinned. If there are none, it is not.
        cores: list[int]
        own_core: int

    class Options(TypedDict):
        """How a step is observed. It names channels, and never says what they should hold."""

        # If not, the step's value is dropped.
        send_value: bool
        # A channel, and for `files_after` a file's name. Each gets an OBSERVED line, in order.
        report: list[tuple[str, str]]
        hide_prompts: bool
        # For a program that ends with an exception.
        print_traceback: bool

    class StepData(TypedDict, total=False):
        """One step. It holds inputs only, and never an expected value."""

        # A call has these three. The encoded `(args, kwargs)` are marshalled apart, so that each
        # call gets its own copy. `has_tags` is false if they need no decoding.
        function: str
        arguments: bytes
        has_tags: bool
        # A text that goes before those arguments.
        leading: str
        # Present if the function gets pandas objects in place of the tables among them.
        has_tables: bool
        # Replaces the first argument with a value that the harness did not decode.
        first_json: bytes
        # Present if that value gets back the classes that it had in the process of the code.
        restores_types: bool
        # A code step has its statements and its last expression, compiled.
        code: tuple[CodeType, CodeType | None]
        # A program has its arguments.
        argv: list[str]
        # How its values are encoded: `codec.DRAIN` and its kin.
        reading: int
        # Present on each step of a check but the first.
        continues: bool
        # Absent from a step that only sends its value and has no inputs but its action.
        options: Options
        # The child gets bytes for each content. The harness holds a `Content` until it sends it.
        stdin: Any
        # The working folder is emptied before the step, and these are laid in it.
        files: dict[str, Any]
        # On a check's first step. The load before it stops there.
        checkpoint: str

    # The usual group in short: steps that only call one function, with arguments that have no tags.
    # It has their `function`, their `reading`, and the `arguments` of each.
    CallsData = tuple[str, int, list[bytes]]

    class JobData(TypedDict):
        """The work of one child."""

        memory_bytes: int
        # For the whole process, as a backstop, and for each step.
        cpu_seconds: int
        step_seconds: float
        file_bytes: int
        # The name under which the module is imported.
        module: str
        # File name and source. They run in this order, in one namespace.
        sources: Sequence[tuple[str, bytes | str | CodeType]]
        # The first line of each part of the last source that may fail alone, and whether to run it.
        parts: list[tuple[int, bool]]
        # Whether each of those parts has a step's time. If not, they share it.
        times_each_cell: bool
        # For each checkpoint that the source has, the first line of the last part before it.
        checkpoints: dict[str, int]
        # The name and the code of each module of `notebook/`, if the source is a notebook.
        notebook_modules: Sequence[tuple[str, CodeType]]
        # The folder to import from, and the module's file in it. Both are empty for a lone source.
        files: dict[str, bytes]
        path: str
        # A mask of `libraries.GROUPS`. If it is 0, the code imports nothing, and so can change
        # only its own namespace.
        libraries: int
        # Each is marshalled CallsData, or a list of StepData. The module is loaded again for each.
        groups: list[bytes]


MAX_PRINTED_PER_STEP = 4096
MAX_PRINTED = 1 << 20
MAX_MESSAGE = 1000


# The tags of a reply's lines, and their bodies.
LOADED = b"loaded"
RETURNED = b"returned"  # the encoded value
# For a NameError, the next also has "missing_name".
RAISED = b"raised"  # {"classes": [exact first], "message": text, "frames": [[file, line]]}
LOAD_RAISED = b"load-raised"  # as RAISED
OUT_OF_MEMORY = b"out-of-memory"  # as RAISED
NO_FUNCTION = b"no-function"  # {"functions": [the names that are defined]}
OVER_LIMIT = b"over-limit"  # {"cause": text}
STOPPED = b"stopped"  # {"frames": [[file, line]]}: the step ran out of time
# These come before the line of their step.
OBSERVED = b"observed"  # the encoded content of a channel
PRINTED = b"printed"  # the bytes, in hexadecimal
PRINTS_CUT = b"prints-cut"
PART = b"part"  # the first line of the part of the source that starts to load
PART_RAISED = b"part-raised"  # as RAISED
WITHIN_A_STEP = (OBSERVED, PRINTED, PRINTS_CUT, PART, PART_RAISED)

# The file names under which a check's own code is compiled, and the name of its namespace.
STEP_FILE = "<step>"
SETUP_FILE = "<setup>"
STEPS_MODULE = "__steps__"

# From the harness to a parent, together with the job's descriptors: the job's mask of libraries.
LIBRARIES = Struct("Q")
# Follows the mask: a step's CPU and wall seconds, how many steps may follow the first, the bytes
# of the job's own files, and `times_each_cell`. The child could change these if they were in the
# memory file.
LIMITS = Struct("ddqq?")


# A watcher that kills a child sends STOPPED first, with the name of the limit; see `caps.py`.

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
    # Code cannot start a process. With this, `n_jobs=2` in scikit-learn does not try to.
    "JOBLIB_MULTIPROCESSING": "0",
}


def read_written(file: int) -> bytes:
    """Read a reply from the file's position, up to the first byte that was never written."""
    chunks = []
    size = 8192
    while chunk := os.read(file, size):
        written, end_mark, _ = chunk.partition(b"\0")
        chunks.append(written)
        if end_mark:
            break
        size *= 2
    return b"".join(chunks)
