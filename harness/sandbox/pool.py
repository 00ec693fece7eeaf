"""Starts the forking parents, and gives each job to the first that is free."""

import contextlib
import itertools
import marshal
import math
import os
import re
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from harness.errors import HarnessFault, Problem
from harness.model.case import Call, Limits, Source
from harness.model.results import Failure
from harness.sandbox import landlock, readable, seccomp
from harness.sandbox.dispatch import Dispatcher, Ending, Job, Scales
from harness.sandbox.execute import Batch, Errand, Module, Progress
from harness.sandbox.guards import UNCONFINED_CURE, Guards
from harness.sandbox.inside import protocol, scratch
from harness.sandbox.reply import Fact, StepResult, answer_of

_BOOT = (
    "import os, sys; sys.path.append(os.environ.pop('HARNESS_HOME'));"
    "from harness.sandbox.inside.parent import main; main()"
)
_ENVIRONMENT = {
    # Or each child would look up anew the C functions that its parent never called.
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
_NEEDED_TO_START_PYTHON = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME")
_CLOSING_SECONDS = 10
_SPARE_CPU_SECONDS = 10
_FEW_OCCASIONS = 4
_IMPORT_AT_TOP = re.compile(rb"^(?:import|from) ", re.MULTILINE)
_IMPORT_OF_RANDOM = re.compile(rb"""(?:import|from)[\w\s,.(\\]{1,200}random|["']random["']""")
# A child seeds `random` by itself only where its parent has loaded it.
_SEED_RANDOM = ("<seed>", "__import__('random').seed(0)")


def _fault(cause: str, cure: str = "No verdict was given. Run the command again.") -> HarnessFault:
    return HarnessFault(Problem("", cause, cure))


class Pool:
    """Safe to call from many threads. At most `size` children run at a time."""

    def __init__(self, size: int, guards: Guards, private: Iterable[Path]) -> None:
        self._parents: list[subprocess.Popen[bytes]] = []
        self._scratch_folders: list[str] = []
        self._queue, their_end = socket.socketpair()
        self._queue.settimeout(None)
        their_end.settimeout(None)
        self._dispatcher = Dispatcher(self._queue, size)
        try:
            with their_end:
                self._start(size, guards, private, their_end.fileno())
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
        # With a parent for each core, each keeps to its own, and its children find the caches warm.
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
                said = parent.stderr.read()
            if not said.endswith(protocol.READY):
                last_words = said.decode(errors="replace").strip().rpartition("\n")[2]
                raise _fault(f"the sandbox cannot start: {last_words}", UNCONFINED_CURE)

    def _spawn(self, settings: dict[str, Any]) -> None:
        environment = {
            name: os.environ[name] for name in _NEEDED_TO_START_PYTHON & os.environ.keys()
        }
        environment |= _ENVIRONMENT | dict.fromkeys(("HOME", "TMPDIR"), settings["scratch"])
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
        assert parent.stdin
        with parent.stdin:
            parent.stdin.write(marshal.dumps(settings))

    def run(self, jobs: Iterable[Job], scales: Scales) -> list[Ending]:
        """Run each job in a child of its own."""
        try:
            return self._dispatcher.carry_out(jobs, scales)
        except OSError as error:
            raise _fault(f"the sandbox failed: {error}") from None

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


class Sandbox:
    """Safe to call from many threads. `private` paths stay unreadable wherever they lie."""

    def __init__(self, size: int, guards: Guards, private: Iterable[Path] = ()) -> None:
        self.guards = guards
        self._occasions = itertools.count()
        self._pool = Pool(size, guards, private)

    def close(self) -> None:
        self._pool.close()

    def run(self, program: Module, batches: Sequence[Batch], limits: Limits) -> list[Fact]:
        """One fact per call, in order."""
        return self.run_all([Errand(program, batches, limits)])[0]

    def run_all(self, errands: Iterable[Errand], scales: Scales | None = None) -> list[list[Fact]]:
        """As `run`, side by side. No two errands share a process."""
        progress = list(map(Progress, errands))
        while due := [each for each in progress if each.batches]:
            jobs = (self._job(each.errand, each.batches[0]) for each in due)
            for each, ending in zip(due, self._pool.run(jobs, scales or int), strict=True):
                each.learn(ending)
        return [each.facts for each in progress]

    def call(
        self, program: Module, calls: Sequence[Call], limits: Limits, drain: bool = False
    ) -> list[StepResult]:
        """Make the calls on one module, and decode the answers."""
        batch = Batch.of([[(call, drain) for call in calls]])
        return list(map(answer_of, self.run(program, [batch], limits)))

    def load_failure(self, source: Source, limits: Limits) -> Failure | None:
        """Why a source does not load, if it does not."""
        [answer] = self.call(Module(source), [Call("")], limits)
        return answer.failure if answer.failure and answer.failure.while_loading else None

    def _job(self, errand: Errand, batch: Batch) -> Job:
        program, _, limits = errand
        units = [(source.name, source.code) for source in program.sources]
        preloads = self._preloads(program)
        if program.occasional and not preloads and _IMPORT_OF_RANDOM.search(program.subject.data):
            units.insert(0, _SEED_RANDOM)
        steps = batch.size + len(batch.groups)
        cpu_seconds = math.ceil(2 * steps * limits.cpu_seconds) + _SPARE_CPU_SECONDS
        data = marshal.dumps((limits.memory_mb << 20, cpu_seconds, units, batch.groups))
        return Job(data, preloads, limits, steps)

    def _preloads(self, program: Module) -> bool:
        """Should the parent load the common modules? That makes each of its later forks dearer.

        Code under test always finds them loaded if it can tell, so that nothing depends on order.
        """
        if not program.occasional:
            return any(b"import" in source.data for source in program.sources)
        imports = any(
            _IMPORT_AT_TOP.search(source.data) or _IMPORT_OF_RANDOM.search(source.data)
            for source in program.sources
        )
        return imports and next(self._occasions) >= _FEW_OCCASIONS
