"""Runs a case's program checks on a source that has to be compiled."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from harness.judging.programs import failures
from harness.judging.programs.build import LEAST_OUTPUT_BYTES, Build
from harness.judging.programs.building import Builder
from harness.model.case import Case, Limits
from harness.model.results import Failure, FailureKind
from harness.model.source import Source
from harness.model.steps import bytes_of, text_of
from harness.sandbox import caps
from harness.sandbox.python.execute import Batch, skipped_after
from harness.sandbox.python.reply import StepResult
from harness.values.codec import Opaque, ValueLimitError, json_of

_SMALL_STACK_MB = 4
_SECONDS_TO_OVERFLOW = 0.1
# What a full stack is called in C and C++, Java, JavaScript and Rust.
_OVERFLOWS = ("SIGSEGV", "StackOverflowError", "RangeError", "stack overflow")


class ProgramExecution:
    """As `Execution` does for Python, it runs batches. Each is the one step of a program check."""

    def __init__(self, builder: Builder, case: Case, source: Source, limits: Limits) -> None:
        self._builder = builder
        self._case = case
        self._source = source
        self._limits = limits
        self._built: Build | Failure | None = None
        # Only a limit counts. To run on after a segmentation fault costs nothing.
        self._deaths = 0
        # Only Python loads in parts.
        self.failed_parts: dict[int, Failure] = {}

    async def run(
        self, batch: Batch, is_enough: Callable[[list[StepResult]], bool] | None = None
    ) -> list[StepResult]:
        if self._built is None:
            self._built = await self._build()
        if isinstance(self._built, Failure):
            return [StepResult(failure=self._built)] * batch.size
        if self._deaths >= self._limits.max_deaths:
            return [StepResult(failure=skipped_after(self._deaths))]
        return [await self._run(self._built, batch)]

    async def _build(self) -> Build | Failure:
        case = self._case
        name = self._source.language
        if cause := case.why_cannot_run(name):
            return Failure(FailureKind.FORBIDDEN, cause)
        language = case.language_table[name]
        return await self._builder.build(self._source, language, case.common_for(name), case.module)

    async def _run(self, build: Build, batch: Batch) -> StepResult:
        [[step]] = batch.groups
        wanted_files = [file for _, file in step["options"]["report"]]
        output_bytes = max(batch.output_bytes, LEAST_OUTPUT_BYTES)
        command = partial(
            build.command,
            argv=step["argv"],
            stdin=bytes_of(text_of(step.get("stdin", ""))),
            files={name: bytes_of(content) for name, content in step.get("files", {}).items()},
            wanted_files=wanted_files,
            output_bytes=output_bytes,
        )
        reply = build.without_folder(await command(self._limits))
        toolchain = self._builder.toolchain(self._case.language_table[self._source.language])
        await toolchain.vouch_for(reply, self._limits)
        failure = failures.of_program(reply, build, self._limits, output_bytes)
        if reply.stop:
            self._deaths += 1
        if failure and reply.stop in (caps.CPU_LIMIT, caps.MEMORY_LIMIT):
            # The stack may grow so far that an endless recursion meets these limits first. A short
            # run with a small stack tells. It changes only the words.
            seconds = min(self._limits.cpu_seconds, _SECONDS_TO_OVERFLOW)
            limits = replace(self._limits, cpu_seconds=seconds)
            again = await command(limits, most_stack_mb=_SMALL_STACK_MB)
            crash = failures.of_program(build.without_folder(again), build, limits, output_bytes)
            if crash and crash.exception in _OVERFLOWS:
                failure = failures.with_a_large_stack(failure, crash)
        result = StepResult(b"null", failure=failure)
        if failure and failure.kind is FailureKind.EXCEPTION:
            result.classes = (failure.exception,)
            result.message = failure.message
        result.observed = [_file_json(reply.files.get(name)) for name in wanted_files]
        # One byte more than is wanted shows that there is more.
        kept = batch.output_bytes + 1
        result.reply = reply._replace(stdout=reply.stdout[:kept], stderr=reply.stderr[:kept])
        return result


def _file_json(content: object) -> bytes:
    try:
        return json_of(content).encode()
    except ValueLimitError:
        return json_of(Opaque("too large")).encode()
