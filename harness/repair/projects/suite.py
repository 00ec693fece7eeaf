"""Runs a project's tests on a copy of a snapshot, confined, and gives each test's outcome.

After a crash or a hang, pytest is started again for the tests that are left.
"""

import json
import marshal
import os
import socket
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from harness.errors import HarnessFault, InputError, Problem
from harness.repair.projects.deaths import death_of, give_up, note_death
from harness.repair.projects.events import EventReader
from harness.repair.projects.interpreter import Interpreter
from harness.repair.projects.layout import import_roots
from harness.repair.projects.outcomes import Ending, SuiteRun, file_of
from harness.repair.projects.snapshot import Snapshot, snapshot_of, write_snapshot
from harness.sandbox.command import access
from harness.sandbox.command.job import Command, CommandLimits
from harness.sandbox.jobs import Reply
from harness.sandbox.python.pool import Sandbox
from harness.support.files import MEGABYTE

DEFAULT_SECONDS = 120.0
DEFAULT_MEMORY_MB = 4096

_SCRIPTS = Path(__file__).parent / "scripts"
# What the `scripts` package is called in the project's Python.
_PACKAGE = "_harness_scripts"
_START = f"from {_PACKAGE}.main import main\nif __name__ == '__main__':\n    main()\n"
_SITE_CUSTOMIZE = f"from {_PACKAGE}.lines import watch\nwatch()\n"
_OUTPUT_BYTES = 256 * MEGABYTE
_SCRATCH_BYTES = 2048 * MEGABYTE
_SCRATCH_ENTRIES = 200_000
_THREADS = 1024
# Tests that start processes or threads may use several cores at once.
_CPU_SECONDS_PER_SECOND = 4


@dataclass(frozen=True, kw_only=True)
class SuiteOptions:
    """What a user may say of how tests are run, to any command that runs them."""

    python: str | None = None
    seconds: float | None = None
    memory_mb: int = DEFAULT_MEMORY_MB
    environment: Mapping[str, str] = field(default_factory=dict)
    readable: Sequence[Path] = ()

    def readable_paths(self) -> list[Path]:
        for path in self.readable:
            if not path.exists():
                raise InputError(Problem(str(path), "there is no such path", "Check `--read`."))
        return [path.absolute() for path in self.readable]


@dataclass(frozen=True)
class SuiteSettings:
    """How a project's tests are run, whichever snapshot they are run on."""

    interpreter: Interpreter
    pytest_args: Sequence[str] = ()
    # Where pytest starts, from the top of the snapshot.
    folder: str = ""
    # The name of the copy's folder. It is a part of the modules' names if the top is a package.
    name: str = "project"
    # More folders of the snapshot to import from.
    roots: Sequence[str] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    readable: Sequence[Path] = ()
    memory_mb: int = DEFAULT_MEMORY_MB
    # Where the project really lies, if anywhere. It has the files that git ignores.
    origin: Path | None = None
    # Whether the launcher's guards are on, so that they may be why a test fails.
    is_confined: bool = True


@dataclass(frozen=True)
class Extension:
    """More of the `scripts` for a run. Each is imported before pytest, and is a plugin of it.

    Its `report.send(kind, facts)` adds to `SuiteRun.extras`.
    """

    modules: Sequence[str] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    pytest_args: Sequence[str] = ()


@dataclass(frozen=True)
class Request:
    """What to run. By default, that is all that pytest collects."""

    files: Collection[str] | None = None
    ids: Collection[str] | None = None
    # Those of an earlier run. A test whose id differs from one only in numbers gets that id.
    known_ids: Sequence[str] = ()
    # For each test, and for collecting each file.
    seconds: float = DEFAULT_SECONDS
    # Asked after a timeout. If it gives more time, the test gets that.
    more_seconds: Callable[[], float] | None = None
    # After so many, the other tests are `NOT_RUN`.
    most_timeouts: int = 10
    most_crashes: int = 50
    # Quick tests are run up to this many times, to fill `SuiteRun.wavering`.
    rounds: int = 1
    # If one of these times out, its details say where it was. That takes a thread.
    likely_to_hang: Collection[str] = ()
    # By path, the lines of which to find out whether they run.
    watched_lines: Mapping[str, Sequence[int]] = field(default_factory=dict)
    # By path, the source whose doctests are run in place of those that the file now has.
    doctest_sources: Mapping[str, str] = field(default_factory=dict)
    # Top-level modules that must not be found, although the environment may have them.
    absent_modules: Collection[str] = ()
    # Whether later runs may use the code that this one compiles. That takes trust: only for a base.
    shares_bytecode: bool = False
    extension: Extension = Extension()
    # Gets the run whenever it has grown, and how many tests it will have.
    on_progress: Callable[[SuiteRun, int], None] | None = None

    def for_rerun(self) -> "Request":
        """The same tests, with nothing added to them."""
        seconds = self.more_seconds() if self.more_seconds else self.seconds
        return replace(
            self,
            seconds=seconds,
            more_seconds=None,
            watched_lines={},
            shares_bytecode=False,
            # pytest's own tracebacks take longer than most tests.
            extension=Extension(pytest_args=["--tb=native"]),
            on_progress=None,
        )


class ProjectSuite:
    """Safe to call from many threads. Each run has a copy of its own while it lasts."""

    def __init__(self, launcher: Sandbox, settings: SuiteSettings) -> None:
        self.launcher = launcher
        self.settings = settings
        # See `scripts/bytecode.py`.
        self.bytecode: dict[str, bytes] = {}

    def run(self, snapshot: Snapshot, request: Request) -> SuiteRun:
        with self.copy(snapshot, request) as copy:
            return copy.run()

    @contextmanager
    def copy(self, snapshot: Snapshot, request: Request) -> Iterator["Copy"]:
        with self.launcher.workspace() as workspace:
            yield Copy(self, snapshot, request, workspace)

    def import_roots(self, snapshot: Snapshot) -> list[str]:
        found = import_roots(snapshot, self.settings.interpreter.modules)
        return list(dict.fromkeys([*self.settings.roots, self.settings.folder, *found]))


class Copy:
    """A snapshot on the disk, with our scripts beside it."""

    def __init__(
        self, suite: ProjectSuite, snapshot: Snapshot, request: Request, workspace: Path
    ) -> None:
        self._launcher = suite.launcher
        self._settings = suite.settings
        self._request = request
        self._bytecode = suite.bytecode
        self._snapshot = snapshot
        self._workspace = workspace
        self._tools = workspace / ".harness"
        self.top = workspace / suite.settings.name
        self._roots = suite.import_roots(snapshot)
        try:
            write_snapshot(snapshot, self.top)
            write_snapshot(self._tool_files(), self._tools)
        except OSError as error:
            cause = f"a copy of the project cannot be made here: {error.strerror}"
            cure = "Make room there, or set TMPDIR to another folder."
            raise HarnessFault(Problem(tempfile.gettempdir(), cause, cure)) from None

    def run(self) -> SuiteRun:
        run = SuiteRun()
        seconds = self._request.seconds
        deaths: list[Ending] = []
        while True:
            known = len(run.tests)
            reader, reply = self._start(run, seconds)
            if reader.is_finished and not reader.current:
                break
            death = death_of(reply, seconds, self.top)
            if death.ending is Ending.TIMEOUT and self._request.more_seconds:
                longer = self._request.more_seconds()
                if longer > seconds:
                    seconds = longer
                    continue
            deaths.append(death.ending)
            if not note_death(run, reader, death, has_advanced=len(run.tests) > known):
                break
            if self._are_too_many(deaths):
                give_up(run, reader)
                break
        if deaths:
            run.unrun_lines = None
        return run

    def _command(self, request: Request, seconds: float, done: Collection[str] = ()) -> Command:
        """Runs pytest once. It leaves out the tests and the files that are `done`."""
        files = request.files
        if request.ids is not None:
            files = set(map(file_of, request.ids))
        orders = {
            "arguments": [*request.extension.pytest_args, *self._settings.pytest_args],
            "files": None if files is None else list(files),
            "ids": None if request.ids is None else list(request.ids),
            "known_ids": list(request.known_ids),
            "done": list(done),
            "shares_bytecode": request.shares_bytecode,
            "likely_to_hang": list(request.likely_to_hang),
            "seconds": seconds,
            "rounds": request.rounds,
            "doctest_sources": dict(request.doctest_sources),
            "absent_modules": list(request.absent_modules),
            "extensions": list(request.extension.modules),
        }
        interpreter = self._settings.interpreter
        return Command(
            [str(interpreter.executable), str(self._tools / "start.py")],
            self._limits(seconds),
            folder=self.top,
            stdin=json.dumps(orders).encode(),
            environment=self._environment(request),
            readable=[self._workspace, *interpreter.readable, *self._settings.readable],
            is_isolated=True,
        )

    @contextmanager
    def conversation(self, request: Request) -> Iterator[socket.socket]:
        """Start pytest with an extension that talks to us on its standard input."""
        command = self._command(request, request.seconds)
        with self._launcher.commands.conversation(replace(command, stdin=b"")) as conversation:
            with suppress(OSError):
                conversation.socket.sendall(command.stdin + b"\n")
            yield conversation.socket

    def _start(self, run: SuiteRun, seconds: float) -> tuple[EventReader, Reply]:
        reader = EventReader(run, self._bytecode if self._request.shares_bytecode else {})
        earlier = len(run.tests)

        def on_report(data: bytes) -> None:
            reader.feed(data)
            if self._request.on_progress:
                self._request.on_progress(run, earlier + len(reader.planned or ()))

        async def work() -> Reply:
            dead = [name for name, each in run.collectors.items() if each.ending.is_death]
            request = replace(self._request, known_ids=run.collected_ids or self._request.known_ids)
            command = self._command(request, seconds, done=[*run.tests, *dead])
            return await replace(command, on_report=on_report)

        reply = self._launcher.run(work())
        on_report(reply.data[reader.bytes_read :])
        return reader, reply

    def _are_too_many(self, deaths: list[Ending]) -> bool:
        return (
            deaths.count(Ending.TIMEOUT) >= self._request.most_timeouts
            or deaths.count(Ending.CRASHED) >= self._request.most_crashes
        )

    def _tool_files(self) -> Snapshot:
        place = {
            "top": str(self.top),
            "folder": self._settings.folder,
            "watched_lines": dict(self._request.watched_lines),
        }
        files = _scripts() | {f"{_PACKAGE}/place.json": json.dumps(place).encode()}
        # Every Python reads this version of the format.
        files[f"{_PACKAGE}/bytecode"] = marshal.dumps(self._bytecode.copy(), 2)
        files["start.py"] = _START.encode()
        if self._request.watched_lines:
            files["sitecustomize.py"] = _SITE_CUSTOMIZE.encode()
        return snapshot_of(files)

    def _environment(self, request: Request) -> dict[str, str]:
        interpreter = self._settings.interpreter
        import_path = [self._tools, *(self.top / root for root in self._roots)]
        environment = {
            "PATH": f"{interpreter.executable.parent}:{access.PATH}",
            # The ids of tests, and their order, may come from a set.
            "PYTHONHASHSEED": "0",
        }
        if interpreter.user_base:
            environment["PYTHONUSERBASE"] = interpreter.user_base
        environment |= self._settings.environment
        environment |= request.extension.environment
        entries = [*map(str, import_path), environment.get("PYTHONPATH")]
        return environment | {"PYTHONPATH": os.pathsep.join(filter(None, entries))}

    def _limits(self, seconds: float) -> CommandLimits:
        size = sum(len(file.data) for file in self._snapshot.values())
        return CommandLimits(
            cpu_seconds=seconds * _CPU_SECONDS_PER_SECOND,
            wall_seconds=seconds,
            memory_bytes=self._settings.memory_mb * MEGABYTE,
            output_bytes=_OUTPUT_BYTES,
            disk_bytes=2 * size + _SCRATCH_BYTES,
            disk_entries=2 * len(self._snapshot) + _SCRATCH_ENTRIES,
            threads=_THREADS,
            is_timed_by_report=True,
        )


@cache
def _scripts() -> dict[str, bytes]:
    return {f"{_PACKAGE}/{path.name}": path.read_bytes() for path in _SCRIPTS.glob("*.py")}
