"""Runs jobs in ordinary processes, for a bundle's script. It takes the place of the sandbox.

It has no guards and needs no `fork`, so that a script runs wherever Python does.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness.sandbox.execute import Launcher
from harness.sandbox.inside import protocol
from harness.sandbox.jobs import Job, JobFiles, Product, Reply, Work
from harness.sandbox.watch import Watch

_START = (
    "import sys; sys.path.insert(0, sys.argv[1]);"
    "from harness.bundle.worker import main; main(*sys.argv[2:])"
)


class Subprocesses(Launcher):
    def run_all(self, works: Iterable[Work[Product]]) -> Iterator[Product]:
        for work in works:
            try:
                job = work.send(None)
                while True:
                    job = work.send(_run(job))
            except StopIteration as end:
                yield end.value


def _run(job: Job) -> Reply:
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(JobFiles(job)) as files:
        paths: list[str] = []

        def new_file() -> int:
            descriptor, path = tempfile.mkstemp(dir=folder)
            paths.append(path)
            return descriptor

        files.create(new_file)
        os.mkdir(scratch := os.path.join(folder, "scratch"))
        with subprocess.Popen(
            [sys.executable, "-P", "-c", _START, Path(__file__).parents[2], *paths],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            cwd=scratch,
            env=os.environ | protocol.ENVIRONMENT,
        ) as process:
            assert process.stdout
            # The worker closes this when it is ready, so Python's own start is not timed.
            process.stdout.read()
            watch, stop = Watch(job, files.descriptors, process.pid, scratch), None
            try:
                while process.poll() is None and not (stop := watch.look()):
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(protocol.TICK_MILLISECONDS / 1000)
            finally:
                process.kill()
        return files.reply(process.returncode, stop)
