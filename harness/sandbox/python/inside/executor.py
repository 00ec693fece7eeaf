"""Runs one job: loads the source, runs each step, and writes a line of the reply after each.

This is the only code that calls an implementation. The sandbox's children run it, and so do the
scripts of a bundle.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import builtins
import marshal
import os
import sys
from mmap import mmap
from time import monotonic, process_time

from harness.sandbox import caps, folder
from harness.sandbox.python.inside import interpreter, parts, program, protocol, streams
from harness.sandbox.python.inside.frames import (
    frames_of_error,
    frames_of_stack,
    message_and_frames,
)
from harness.sandbox.python.inside.loader import ModuleLoader
from harness.values import codec, originals, tables
from harness.values.codec import MAX_VALUE_BYTES, json_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType, ModuleType
    from typing import Any, NoReturn

    from harness.sandbox.python.inside.frames import Frames
    from harness.sandbox.python.inside.protocol import CallsData, JobData, StepData

__builtins__ = dict(vars(builtins))  # type: ignore[assignment]

# The code under test may replace these in their modules.
_unmarshal = marshal.loads
_exit = os._exit
_stdout = streams.stdout
_stderr = streams.stderr
_LOADED_LINE = protocol.LOADED + b"\n"
_RETURNED = protocol.RETURNED.decode()
_OBSERVED = protocol.OBSERVED.decode()
# Made ahead, for when there is no memory left to make a line.
_NO_MEMORY_LINE = (
    protocol.OUT_OF_MEMORY + b' {"classes":["MemoryError"],"message":"","frames":[]}\n'
)
_OUT_OF_TIME_LINE = protocol.STOPPED + b' {"frames":[]}\n'
_MAX_NAMES = 50
_MAX_NAME_LENGTH = 200
# Reading the CPU time costs more than a quick step does, so it is read only this often.
_CLOCK_SECONDS = 0.001


def read_job(file: mmap) -> JobData:
    """Read the job from its memory file, and leave the position where the reply starts."""
    job: JobData = _unmarshal(file)
    file.seek(-caps.REPLY_BYTES, os.SEEK_END)
    return job


class _StepBuiltins(dict):  # type: ignore[type-arg]
    """Where a step looks for a name that is not its own: the built-ins, and then the module."""

    module: dict[str, Any]

    def __missing__(self, name: str) -> Any:
        return self.module[name]


class Executor:
    """Runs one job. What few jobs change is a class attribute, as setting it would cost time."""

    _parts: parts.PartRunner | None = None
    _is_program = False
    # A step may load the module again, and its parts then count as the step's own work.
    _is_in_step: bool
    # The first line of the last part that the latest load was to run.
    _last_part = sys.maxsize
    # That load was for a checkpoint, so the one for a later checkpoint can go on from there.
    _is_at_checkpoint = False

    def __init__(self, job: JobData, reply: mmap) -> None:
        self._job = job
        self._loader = ModuleLoader(job)
        self.file = reply
        self._send = _stdout.send = _stderr.send = reply.write
        # How many bytes of values may still be sent.
        self._room = caps.MAX_VALUES_BYTES
        # After running out of time or memory, the remaining checks get a new process.
        self._must_end = False
        # When the CPU time was last read, and what it was.
        self._read_at = monotonic()
        self._cpu_seconds = process_time()
        self._module: dict[str, Any] = {}
        # The names of the current check's setup and steps, if it has any.
        self._names: dict[str, Any] | None = None
        if job["parts"]:
            self._loader.run_in_parts = self._run_in_parts

    def run(self) -> None:
        _running[:] = [self]
        for index, packed in enumerate(self._job["groups"]):
            group: list[StepData] | CallsData = _unmarshal(packed)
            if isinstance(group, tuple):
                self._run_calls(group, is_first=index == 0)
            elif "argv" in group[0]:
                self._run_program(group[0])
            else:
                self._run_steps(group, is_first=index == 0)
            if self._must_end:
                return

    def _run_steps(self, steps: list[StepData], is_first: bool) -> None:
        if not self._start_group(steps[0], is_first):
            return
        for step in steps:
            if self._must_end:
                return
            if "continues" not in step:
                self._names = None
            if "options" in step:
                self._finish(self._run_with_options(step))
            else:
                self._finish(self._act(step))
            if _stdout.in_step or _stderr.in_step:
                streams.next_step()

    def _run_calls(self, calls: CallsData, is_first: bool) -> None:
        """As `_run_steps`, whose questions about each step would cost more than a quick call."""
        name, reading, all_arguments = calls
        if not self._start_group({}, is_first):
            return
        for arguments in all_arguments:
            if self._must_end:
                return
            self._finish(self._call(name, arguments, reading))
            if _stdout.in_step or _stderr.in_step:
                streams.next_step()

    def _call(self, name: str, arguments: bytes, reading: int) -> bytes:
        """It has a frame of its own, as `_act` has, so code can recurse just as deep in both."""
        try:
            function = self._module.get(name)
            if not callable(function):
                return self._no_function_line()
            args, kwargs = _unmarshal(arguments)
            return self._value_line(_RETURNED, function(*args, **kwargs), reading)
        except BaseException as error:
            return self._raised_line(error)

    def _start_group(self, first: StepData, is_first: bool) -> bool:
        """Load the module, and say whether that worked."""
        self._is_in_step = False
        line = self._load(first, is_first)
        self._is_in_step = True
        self._finish(line)
        return line is _LOADED_LINE

    def _finish(self, line: bytes) -> None:
        """Send a step's line, unless the step took too long.

        The watcher looks only every few milliseconds. This makes the limit exact for honest code.
        """
        if monotonic() - self._read_at > _CLOCK_SECONDS and self._took_too_long():
            line = _OUT_OF_TIME_LINE
            self._must_end = True
        self._send(line)

    def _took_too_long(self) -> bool:
        """Whether more than a step's CPU time has been used since that was last read."""
        before = self._cpu_seconds
        self._read_at = monotonic()
        self._cpu_seconds = process_time()
        return self._cpu_seconds - before > self._job["step_seconds"] + _CLOCK_SECONDS

    def stop_at(self, frame: FrameType | None) -> NoReturn:
        """Say where the code is, and end the process. The watcher asks for this with a signal."""
        self._send(_line(protocol.STOPPED, {"frames": frames_of_stack(frame, self._loader)}))
        _exit(0)

    def _load(self, first: StepData, is_first: bool) -> bytes:
        checkpoint = first.get("checkpoint", "")
        reached = self._last_part
        self._last_part = self._job["checkpoints"].get(checkpoint, sys.maxsize)
        may_go_on = self._is_at_checkpoint and checkpoint and "files" not in first
        self._is_at_checkpoint = False
        try:
            if may_go_on and reached <= self._last_part:
                self._run_parts(after=reached)
            else:
                if self._job["libraries"]:
                    interpreter.reset(is_first)
                # The module may read the files of the first check as it loads.
                self._loader.prepare(first.pop("files", None))
                self._module = self._loader.load()
        except BaseException as error:
            return self._failure_line(protocol.LOAD_RAISED, error)
        self._is_at_checkpoint = bool(checkpoint)
        return _LOADED_LINE

    def _run_in_parts(self, file: str, source: bytes | str, module: ModuleType) -> None:
        """Load a notebook cell by cell, or a file statement by statement, and report what fails."""
        if self._parts is None:
            self._parts = parts.runner_for(self._job, file, source, self._report_part)
        self._parts.start(module)
        if self._is_program:
            # Its exception and its exit status are its result, so it stops at the first error.
            for start, _ in self._job["parts"]:
                self._parts.run(start)
            return
        self._run_parts(after=0)

    def _run_parts(self, after: int) -> None:
        if self._parts is None:
            return
        if self._job["notebook_modules"]:
            # Its author has seen what the cells print. It would only be repeated for every check.
            _stdout.captured = _stderr.captured = bytearray()
        for start, is_wanted in self._job["parts"]:
            if not (is_wanted and after < start <= self._last_part):
                continue
            if not self._is_in_step:
                self._send(b"%b %d\n" % (protocol.PART, start))
            try:
                self._parts.run(start)
            except MemoryError:
                raise
            except BaseException as error:
                self._report_part(error)
            if self._job["times_each_cell"] and not self._is_in_step and self._took_too_long():
                self._send(_OUT_OF_TIME_LINE)
                _exit(0)
        streams.flush()
        _stdout.captured = _stderr.captured = None

    def _report_part(self, error: BaseException) -> None:
        if self._is_program:
            raise error
        self._send(self._failure_line(protocol.PART_RAISED, error))

    def _run_with_options(self, step: StepData) -> bytes:
        """Return the step's line, after any lines of the channels that it reports."""
        arguments: list[Any] = []
        input_before = builtins.input
        try:
            self._begin(step)
        except BaseException as error:
            return self._failure_line(protocol.RAISED, error)
        input_for_step = builtins.input
        line = self._act(step, arguments)
        # If the code has put its own `input` there, that stays.
        if builtins.input is input_for_step:
            builtins.input = input_before
        if self._must_end:
            return line
        try:
            return self._report(step, arguments) + line
        except BaseException as error:
            return self._failure_line(protocol.RAISED, error)

    def _begin(self, step: StepData) -> None:
        options = step["options"]
        if "files" in step:
            self._loader.lay(step["files"])
        if "stdin" in step:
            streams.feed(step["stdin"])
        if options["hide_prompts"]:
            builtins.input = streams.without_prompt(builtins.input)
        if options["report"]:
            streams.flush()
        for name, stream in (("stdout", _stdout), ("stderr", _stderr)):
            if (name, "") in options["report"]:
                stream.next_step()
                stream.captured = bytearray()

    def _act(self, step: StepData, arguments: list[Any] | None = None) -> bytes:
        """Make the call or run the code. A call's arguments are left in `arguments`."""
        try:
            if "code" in step:
                value = self._run_code(step)
            else:
                name = step["function"]
                if self._names and name in self._names:
                    function = self._names[name]
                else:
                    function = self._module.get(name)
                if not callable(function):
                    return self._no_function_line()
                args, kwargs = _unmarshal(step["arguments"])
                if step["has_tags"]:
                    args, kwargs = _decoded(args, kwargs, step)
                if "leading" in step:
                    args.insert(0, step["leading"])
                if arguments is not None:
                    arguments += args
                value = function(*args, **kwargs)
            if "options" in step and not step["options"]["send_value"]:
                value = None
            return self._value_line(_RETURNED, value, step["reading"])
        except BaseException as error:
            return self._raised_line(error)

    def _raised_line(self, error: BaseException) -> bytes:
        if type(error) is codec.ValueLimitError:
            return _line(protocol.OVER_LIMIT, {"cause": str(error)})
        return self._failure_line(protocol.RAISED, error)

    def _no_function_line(self) -> bytes:
        defined = [name[:_MAX_NAME_LENGTH] for name, each in self._module.items() if callable(each)]
        return _line(protocol.NO_FUNCTION, {"functions": defined[-_MAX_NAMES:]})

    def _run_code(self, step: StepData) -> object:
        if self._names is None:
            fallback = _StepBuiltins(interpreter.original_builtins)
            fallback.module = self._module
            module = sys.modules[protocol.STEPS_MODULE] = type(sys)(protocol.STEPS_MODULE)
            self._names = vars(module)
            self._names["__builtins__"] = fallback
        statements, expression = step["code"]
        try:
            exec(statements, self._names)
            return eval(expression, self._names) if expression else None
        except BaseException as error:
            # As at Python's prompt, so that a later step can look at the exception.
            sys.last_value = error
            raise

    def _value_line(self, tag: str, value: object, reading: int) -> bytes:
        text = json_of(value, reading)
        size = len(text)
        if size > MAX_VALUE_BYTES:
            raise codec.ValueLimitError(f"is over the limit of {MAX_VALUE_BYTES >> 20} MB")
        if size > self._room:
            limit = caps.MAX_VALUES_BYTES >> 20
            raise codec.ValueLimitError(f"takes all results together past the limit of {limit} MB")
        self._room -= size
        return f"{tag} {text}\n".encode()

    def _report(self, step: StepData, arguments: list[Any]) -> bytes:
        """A line for each channel that the step is asked to report."""
        if step["options"]["report"]:
            streams.flush()
        printed = {"stdout": _stdout.captured, "stderr": _stderr.captured}
        _stdout.captured = _stderr.captured = None
        lines = []
        for channel, file in step["options"]["report"]:
            value: object = arguments
            if channel == "files_after":
                value = folder.read(self._loader.root, file)
            elif channel in printed:
                value = (printed[channel] or b"").decode(errors="backslashreplace")
            try:
                lines.append(self._value_line(_OBSERVED, value, step["reading"]))
            except codec.ValueLimitError:
                lines.append(_line(protocol.OBSERVED, codec.encode(codec.Opaque("too large"))))
        return b"".join(lines)

    def _run_program(self, step: StepData) -> NoReturn:
        """The harness reads the program's output and its exit status from outside."""
        options = step["options"]
        files = step.get("files", {})
        self._is_program = True
        error_line = b""

        def leave(status: int) -> NoReturn:
            observed = self._report(step, [])
            self._finish(observed + (error_line or self._value_line(_RETURNED, None, reading=0)))
            # If this empties the folder, the parent need not start a process to clean it.
            folder.remove(self._loader.root, self._job["files"] | files)
            _exit(status)

        interpreter.reset(is_first=True)
        self._loader.prepare(files)
        streams.connect_program(step.pop("stdin", b""))
        self._send(_LOADED_LINE)
        if options["hide_prompts"]:
            builtins.input = streams.without_prompt(builtins.input)
        if options["report"]:
            # A program that ends this way must still report its files.
            os._exit = leave
        status = 0
        try:
            program.run_main(self._job, step["argv"], self._loader)
        except BaseException as error:
            # The frames are taken first, as printing the error changes its traceback.
            frames = frames_of_error(error, self._loader)
            status = program.status_of(error, options["print_traceback"])
            if not isinstance(error, SystemExit):
                error_line = self._failure_line(protocol.RAISED, error, frames)
        if not self._must_end:
            status = program.finalize(status, self._loader.imported())
        leave(status)

    def _failure_line(
        self, tag: bytes, error: BaseException, frames: Frames | None = None
    ) -> bytes:
        try:
            if isinstance(error, MemoryError):
                tag = protocol.OUT_OF_MEMORY
                self._must_end = True
            frames = frames or frames_of_error(error, self._loader)
            # This frees the memory that the frames hold.
            error.__traceback__ = None
            classes = self._class_names(error)
            message, frames = message_and_frames(error, frames, self._loader)
            message = message[: protocol.MAX_MESSAGE]
            facts: dict[str, object] = {"classes": classes, "message": message, "frames": frames}
            if type(error) is NameError and type(error.name) is str:
                facts["missing_name"] = error.name[: protocol.MAX_MESSAGE]
            return _line(tag, facts)
        except MemoryError:
            self._must_end = True
            return _NO_MEMORY_LINE

    def _class_names(self, error: BaseException) -> list[str]:
        classes = type(error).__mro__[:_MAX_NAMES]
        names = [codec.class_name(each)[:_MAX_NAME_LENGTH] for each in classes]
        if self._job["notebook_modules"]:
            # A notebook runs as `__main__`, and a check knows it by its module's name.
            return [name.replace("__main__", self._job["module"], 1) for name in names]
        return names


# Holds the executor of this process's job. In a parent it is empty.
_running: list[Executor] = []


def running_job_file() -> mmap | None:
    return _running[0].file if _running else None


def forget_the_job() -> None:
    """For a process that has run a job of our own, and goes on."""
    _stdout.send = _stderr.send = streams.discard
    _running.clear()


def answer_the_watcher() -> None:
    """Call this once, before the first job."""
    if hasattr(_signal, "SIGXCPU"):
        _signal.signal(_signal.SIGXCPU, _say_where)


def _say_where(signal: int, frame: FrameType | None) -> None:
    if _running:
        _running[0].stop_at(frame)


def _decoded(args: list[Any], kwargs: dict[str, Any], step: StepData) -> tuple[Any, Any]:
    if "first_json" in step:
        import json

        hook = originals.restored if "restores_types" in step else None
        args = [json.loads(step["first_json"], object_hook=hook), *args[1:]]
    args, kwargs = codec.decode_arguments(args, kwargs)
    if "has_tables" in step:
        return tables.with_pandas((args, kwargs))  # type: ignore[no-any-return]
    return args, kwargs


def _line(tag: bytes, body: object) -> bytes:
    return b"%b %b\n" % (tag, codec.to_json(body).encode())
