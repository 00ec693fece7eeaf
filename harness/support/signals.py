"""For the few steps that a signal must not cut in half."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def holding_signals() -> Iterator[None]:
    """Delay Ctrl-C and SIGTERM until the block ends. This works only with a single thread."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
