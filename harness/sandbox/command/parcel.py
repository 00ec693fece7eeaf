"""The files through which a command gets to its supervisor, and its reply comes back."""

import fcntl
import marshal
import os
import shutil
from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from harness.sandbox import readable
from harness.sandbox.command.access import PATH, AccessRules
from harness.sandbox.command.job import Command
from harness.sandbox.jobs import Reply
from harness.sandbox.memory import read_start
from harness.support.files import write_all
from harness.values.codec import Opaque

if TYPE_CHECKING:
    from harness.sandbox.command.inside.protocol import CommandData, CommandEnd, LimitsData

_ENVIRONMENT = {"PATH": PATH, "USER": "user", "LOGNAME": "user", "LANG": "C.UTF-8", "TZ": "UTC"}


class CommandFiles:
    """See `inside/protocol.py`."""

    message = b"c"
    # It may have changed a workspace.
    is_repeatable = False

    def __init__(self, command: Command, rules: AccessRules, is_isolated: bool) -> None:
        self._command = command
        self._rules = rules
        self._is_isolated = is_isolated
        self._reported = 0
        self._own_files: list[int] = []
        self.descriptors: list[int] = []
        # A descriptor to send in the place of `Command.stdin`. Its owner closes it.
        self.borrowed_stdin: int | None = None
        self.size = len(command.stdin) + sum(map(len, command.files.values()))

    def create(self, new_file: Callable[[], int]) -> None:
        self._add_file(new_file, marshal.dumps({**self._data()}))
        if self.borrowed_stdin is None:
            self._add_file(new_file, self._command.stdin)
        else:
            self.descriptors.append(self.borrowed_stdin)
        # Standard output, standard error and the report. Several processes may write to each.
        for _ in range(3):
            fcntl.fcntl(self._add_file(new_file, b""), fcntl.F_SETFL, os.O_APPEND)

    def _add_file(self, new_file: Callable[[], int], content: bytes) -> int:
        file = new_file()
        self._own_files.append(file)
        self.descriptors.append(file)
        write_all(file, content)
        os.lseek(file, 0, os.SEEK_SET)
        return file

    def _data(self) -> "CommandData":
        command = self._command
        environment = _ENVIRONMENT | readable.search_paths() | dict(command.environment)
        program, *arguments = map(str, command.argv)
        if "/" not in program:
            program = shutil.which(program, path=environment["PATH"]) or program
        access = self._rules.for_command(program, command.readable)
        return {
            "argv": [program, *arguments],
            "limits": cast("LimitsData", vars(command.limits)),
            "folder": str(command.folder or ""),
            "files": dict(command.files),
            "environment": environment,
            "grants": access.grants,
            "links": access.links,
            "wanted_files": list(command.wanted_files),
            "is_isolated": self._is_isolated,
        }

    def look_while_running(self) -> bool:
        if self._command.on_report:
            report = self.descriptors[-1]
            size = min(os.fstat(report).st_size, self._command.limits.output_bytes)
            if size > self._reported:
                part = os.pread(report, size - self._reported, self._reported)
                self._reported += len(part)
                self._command.on_report(part)
        return False

    def reply(self, exit_code: int, stop: bytes) -> Reply:
        self.look_while_running()
        file, _stdin, *outputs = self.descriptors
        end: CommandEnd = marshal.loads(read_start(file, os.fstat(file).st_size))
        files = end["files"] | {name: Opaque(kind) for name, kind in end["other_files"].items()}
        most = self._command.limits.output_bytes
        stdout, stderr, report = (read_start(output, most) for output in outputs)
        return Reply(report, exit_code, stop, stdout, stderr, files, end["cpu_seconds"])

    def close(self) -> None:
        while self._own_files:
            os.close(self._own_files.pop())
