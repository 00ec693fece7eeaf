"""Runs the real command, and stops it just before its nth operation on the files below a folder.

Python's audit events show those operations, so the product needs no hook. As a script, this loads
the harness once and then forks for each request, which is much faster than starting Python anew.
"""

import errno
import importlib
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

from jinja2 import UndefinedError

_CHANGES = ("os.rename", "os.mkdir", "os.remove", "os.rmdir", "os.truncate")


@contextmanager
def commands():
    """Gives run(folder, arguments, stop_at, how), which returns the status and the operations."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    env = os.environ | {"SOURCE_DATE_EPOCH": "0"}
    with subprocess.Popen([sys.executable, __file__], env=env, **pipes) as server:

        def run(folder, arguments, stop_at=None, how=None):
            print(json.dumps([str(folder), arguments, stop_at, how]), file=server.stdin, flush=True)
            *operations, status = iter(lambda: server.stdout.readline().strip(), "")
            return int(status), operations

        yield run


def _run(folder, arguments, stop_at, how):
    log, pid, seen = os.dup(1), os.getpid(), []

    def watch(event, details):
        is_write = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
        if not (is_write or event in _CHANGES) or isinstance(details[0], int):
            return
        path = os.fsdecode(details[0])
        if not is_write and event != "os.truncate" and details[-1] != -1:
            path = os.path.join(os.readlink(f"/proc/self/fd/{details[-1]}"), path)
        if not os.path.abspath(path).startswith(folder):
            return
        # Creating a folder that exists changes nothing.
        if event == "os.mkdir" and os.path.isdir(path):
            return
        frame = sys._getframe()
        while not frame.f_globals["__name__"].startswith("harness."):
            frame = frame.f_back
        os.write(log, f"{event} at {frame.f_code.co_name}:{frame.f_lineno}\n".encode())
        seen.append(event)
        if len(seen) - 1 == stop_at:
            if how == "ENOSPC":
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            os.kill(pid, signal.Signals[how])

    os.dup2(2, 1)
    os.chdir(folder)
    sys.argv = ["harness", *arguments]
    sys.addaudithook(watch)
    try:
        cli.main()
    except SystemExit as stop:
        os._exit(stop.code or 0)


if __name__ == "__main__":
    from harness import cli
    from harness.archive.store import Archive
    from harness.reports.html import render

    from support import EXAMPLES, PROJECT

    for module in (
        *(name for part in cli.SECTIONS.values() for name, _ in part.values()),
        "import_page",
        "import_problems",
    ):
        importlib.import_module(f"harness.cli.{module}")
    # Schemas and templates are compiled at their first use, so that is done once, here.
    Archive(PROJECT).load(EXAMPLES[0])
    for template in ("site/case.html", "site/index.html"):
        with suppress(UndefinedError):
            render(template)
    for request in sys.stdin:
        if not (child := os.fork()):
            _run(*json.loads(request))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), end="\n\n", flush=True)
