"""Starts and stops the forking parents, with the guards that their children will have."""

import contextlib
import marshal
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from harness.errors import HarnessFault, Problem
from harness.sandbox import landlock, readable, seccomp, ulimits
from harness.sandbox.dispatch import Dispatcher
from harness.sandbox.execute import Launcher
from harness.sandbox.guards import UNCONFINED_CURE, Guards
from harness.sandbox.inside import protocol, scratch
from harness.sandbox.jobs import Product, Work
from harness.sandbox.room import ScratchRoom

_BOOT = (
    "import os, sys; sys.path.append(os.environ.pop('HARNESS_HOME'));"
    # From Python 3.14, ctypes imports sysconfig, which it uses only on Android and Cygwin. That
    # would load threading, and make every fork slower.
    "sys.modules['sysconfig'] = sys; import ctypes; del sys.modules['sysconfig'];"
    "from harness.sandbox.inside.parent import main; main()"
)
# `getpass.getuser` reads these, as code cannot read the list of users.
_USER = {"USER": "user", "LOGNAME": "user"}
_CLOSING_SECONDS = 10


def _fault(cause: str, cure: str) -> HarnessFault:
    return HarnessFault(Problem("", cause, cure))


class Sandbox(Launcher):
    """Runs at most `size` children at a time. Safe to call from many threads.

    The `private` paths stay unreadable, even if they lie among the installed packages.
    """

    def __init__(self, size: int, guards: Guards, private: Iterable[Path] = ()) -> None:
        ulimits.require_for_sandbox(size)
        self.private = tuple(private)
        self._parents: list[subprocess.Popen[bytes]] = []
        self._scratch_folders: list[str] = []
        self._queue, their_end = socket.socketpair()
        self._queue.settimeout(None)
        their_end.settimeout(None)
        self._dispatcher = Dispatcher(self._queue, size)
        try:
            with their_end:
                self._room = ScratchRoom(size)
                self._room.require()
                self._start(size, guards, self.private, their_end.fileno())
        except OSError as error:
            self.close()
            cure = f"Check that TMPDIR is a folder with room in it. {UNCONFINED_CURE}"
            raise _fault(f"the sandbox cannot start: {error}", cure) from None
        except BaseException:
            self.close()
            raise

    def _start(self, size: int, guards: Guards, private: Iterable[Path], queue: int) -> None:
        library = seccomp.load_library() if guards.seccomp else None
        guards_truncation = guards.landlock_abi >= landlock.TRUNCATE_ABI
        settings = {
            "queue": queue,
            "import_path": readable.import_path(),
            "rlimits": guards.rlimits,
            "parent_filter": library and seccomp.parent_filter(library, guards_truncation),
            "child_filter": library and seccomp.child_filter(library),
        }
        grants = readable.grants(private)
        # With a parent for each core, each is pinned to one, so its children find warm caches.
        cores = sorted(os.sched_getaffinity(0)) if guards.seccomp else []
        cores = cores if len(cores) == size else []
        for index in range(size):
            folder = os.path.realpath(tempfile.mkdtemp(prefix="harness-scratch-"))
            self._scratch_folders.append(folder)
            place = {"cores": cores, "own_core": cores and cores[index]}
            with contextlib.ExitStack() as cleanup:
                ruleset = None
                if guards.landlock_abi:
                    own = (Path(folder), landlock.OWN)
                    ruleset = landlock.build_ruleset([*grants, own], guards.landlock_abi)
                    cleanup.callback(os.close, ruleset)
                self._spawn(settings | place | {"scratch": folder, "ruleset": ruleset})
        for parent in self._parents:
            assert parent.stderr
            with parent.stderr:
                message = parent.stderr.read()
            if not message.endswith(protocol.READY):
                last_line = message.decode(errors="replace").strip().rpartition("\n")[2]
                raise _fault(f"the sandbox cannot start: {last_line}", UNCONFINED_CURE)

    def _spawn(self, settings: dict[str, Any]) -> None:
        environment = readable.search_paths() | _USER
        if "PYTHONHOME" in os.environ:
            environment["PYTHONHOME"] = os.environ["PYTHONHOME"]
        environment |= protocol.ENVIRONMENT | dict.fromkeys(("HOME", "TMPDIR"), settings["scratch"])
        parent = subprocess.Popen(
            [sys.executable, *["-B"] * sys.dont_write_bytecode, "-P", "-S", "-c", _BOOT],
            env=environment | {"HARNESS_HOME": str(Path(__file__).parents[2])},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            pass_fds=[fd for fd in (settings["queue"], settings["ruleset"]) if fd is not None],
            # Out of reach of Ctrl-C and of a kill of the harness's group, so that it can tidy up.
            start_new_session=True,
        )
        self._parents.append(parent)
        ulimits.lift_soft_limits(parent.pid)
        assert parent.stdin
        with parent.stdin:
            parent.stdin.write(marshal.dumps(settings))

    def run_all(self, works: Iterable[Work[Product]]) -> Iterator[Product]:
        return self._dispatcher.run_all(map(self._room.guard, works))

    def close(self) -> None:
        """End every child and parent. Calls that are under way raise a fault."""
        with contextlib.suppress(OSError):
            self._queue.shutdown(socket.SHUT_RDWR)
        while self._parents:
            parent = self._parents.pop()
            with contextlib.suppress(subprocess.TimeoutExpired):
                parent.wait(_CLOSING_SECONDS)
            parent.kill()
            parent.wait()
        while self._scratch_folders:
            scratch.remove(self._scratch_folders.pop())
        self._queue.close()
