"""What the process that serves a job tells the harness, on the job's own socket: a line each."""

import os

# The harness looks at running jobs this often, and a fork that runs for longer gets a watcher.
TICK_MILLISECONDS = 20
# For this long, a parent waits for nothing but its child's end, which is the cheapest way to wait.
QUICK_JOB_MILLISECONDS = 10

# This one is written once, to standard error, when the process can take jobs.
READY = b"ready"
ENDED = b"ended"  # the job's wait status
STOPPED = b"stopped"  # the limit that the job has passed
FAULT = b"fault"  # what went wrong on our side


def tell(channel: int, tag: bytes, body: bytes) -> None:
    """Send a line to the harness, which may have given the job up already."""
    try:
        os.write(channel, b"%b %b\n" % (tag, body))
    except ConnectionError:
        return
