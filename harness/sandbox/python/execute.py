"""Turns steps into jobs, and goes on in a new process when a step ends one."""

import marshal
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from harness.errors import counted
from harness.model.case import Limits
from harness.model.results import Failure, FailureKind
from harness.model.source import Source
from harness.model.steps import Content, DataFile, bytes_of, size_of, text_of
from harness.sandbox.caps import CELLS_TIME_FACTOR, MAX_PROGRAM_OUTPUT_BYTES, MAX_SCRATCH_BYTES
from harness.sandbox.jobs import Reply
from harness.sandbox.python.job import ForkJob
from harness.sandbox.python.module import Module, compiled_script, notebook_modules
from harness.sandbox.python.preloading import wanted_by_code
from harness.sandbox.python.reply import StepResult, only_values, read_parts, read_reply
from harness.support.cached import cached_property
from harness.values.codec import decode_arguments

if TYPE_CHECKING:
    from harness.sandbox.python.inside.protocol import CallsData, JobData, StepData

# Says whether the results so far make the later steps needless.
IsEnough = Callable[[list[StepResult]], bool]

_SPARE_CPU_SECONDS = 10
_KEYS_OF_CONTENTS = {"files", "stdin"}
_KEYS_OF_A_CALL = {"function", "arguments", "has_tags", "reading"}
_MAX_PARTS_LEFT_OUT = 3
# The exit code of a child that its parent has ended.
_KILLED = -9


def call_step(function: str, arguments: bytes, reading: int = 0) -> "StepData":
    """`arguments` are as in `Call.packed`."""
    # A look at the bytes can be wrong only in finding too much, which costs a little time.
    has_tags = b"$type" in arguments
    step: StepData = {"function": function, "arguments": arguments, "has_tags": has_tags}
    if has_tags and b"table" in arguments:
        step["has_tables"] = True
    step["reading"] = reading
    return step


def decoded_ahead(step: "StepData") -> "StepData":
    """For a call that many children make. If marshal can carry its values, none has to decode."""
    # marshal would add a set's items in an order of its own, which can change how they iterate.
    # This look also finds texts such as "offset", which then only take the slower way.
    if not step["has_tags"] or b"set" in step["arguments"]:
        return step
    args, kwargs = marshal.loads(step["arguments"])
    try:
        arguments = marshal.dumps(decode_arguments(args, kwargs))
    except ValueError:
        return step
    return {
        "function": step["function"],
        "arguments": arguments,
        "has_tags": False,
        "reading": step["reading"],
    }


@dataclass(frozen=True)
class Batch:
    """The steps for one process, in groups. Each group gets a fresh module.

    A step's `stdin` and `files` are `Content`, which becomes bytes only when a job is sent.
    `output_bytes` is how much of a program's output is worth reading.
    """

    groups: list[list["StepData"]]
    output_bytes: int = 0

    @cached_property
    def size(self) -> int:
        return sum(map(len, self.groups))

    @cached_property
    def keys(self) -> set[str]:
        """The keys that any of its steps has, such as `argv` or `stdin`."""
        return set(chain.from_iterable(chain(*self.groups)))

    @cached_property
    def is_program(self) -> bool:
        return "argv" in self.keys

    @cached_property
    def libraries(self) -> int:
        """Those that the code of its steps and setups imports."""
        if "code" not in self.keys:
            return 0
        codes = (code for step in chain(*self.groups) for code in step.get("code", ()))
        return wanted_by_code(filter(None, codes))

    @cached_property
    def contents(self) -> list[Content]:
        if not self.keys & _KEYS_OF_CONTENTS:
            return []
        steps = list(chain(*self.groups))
        files = [content for step in steps for content in step.get("files", {}).values()]
        return [*files, *(step["stdin"] for step in steps if "stdin" in step)]

    @cached_property
    def input_bytes(self) -> int:
        arguments = (len(step.get("arguments", b"")) for step in chain(*self.groups))
        return sum(arguments) + sum(map(size_of, self.contents))

    def pack(self) -> list[bytes]:
        """A batch with no `!file` is packed only once, however many sources it is run on."""
        if any(isinstance(each, DataFile) for each in self.contents):
            return self._pack()
        return self._packed

    @cached_property
    def _packed(self) -> list[bytes]:
        return self._pack()

    def _pack(self) -> list[bytes]:
        groups: list[Any] = self.groups
        if self.keys & _KEYS_OF_CONTENTS:
            groups = [list(map(_with_bytes, group)) for group in groups]
        return [marshal.dumps(_as_calls(group) or group) for group in groups]

    def without_first(self, count: int) -> "Batch":
        """The batch that is left after so many steps."""
        groups = []
        for group in self.groups:
            if count < len(group):
                groups.append(group[count:])
            count = max(count - len(group), 0)
        return Batch(groups, self.output_bytes)

    def steps_continuing(self, index: int) -> int:
        """How many steps after the one at `index` belong to the same check."""
        count = 0
        for step in islice(chain(*self.groups), index + 1, None):
            if "continues" not in step:
                break
            count += 1
        return count


def _as_calls(steps: list["StepData"]) -> "CallsData | None":
    """The short form of a group, if it has one."""
    function = steps[0].get("function", "")
    reading = steps[0]["reading"]
    for step in steps:
        if step.keys() != _KEYS_OF_A_CALL or step["has_tags"]:
            return None
        if step["function"] != function or step["reading"] != reading:
            return None
    return function, reading, [step["arguments"] for step in steps]


def _with_bytes(step: "StepData") -> dict[str, Any]:
    data: dict[str, Any] = dict(step)
    if "stdin" in data:
        data["stdin"] = bytes_of(text_of(data["stdin"]))
    if "files" in data:
        data["files"] = {name: bytes_of(content) for name, content in data["files"].items()}
    return data


def skipped_after(deaths: int) -> Failure:
    reason = f"not run, as {counted(deaths, 'earlier check')} had ended the process"
    return Failure(FailureKind.SKIPPED, reason)


class Execution:
    """Runs batches on one module. It counts the processes that die, and gives up at the limit."""

    def __init__(self, module: Module, limits: Limits) -> None:
        self._module = module
        self._limits = limits
        self._deaths = 0
        # The parts of the source that ended a process, by first line. They are not run again.
        self._left_out: dict[int, Failure] = {}
        # Those, and the parts that raised in the last batch.
        self.failed_parts: dict[int, Failure] = {}

    @property
    def is_straightforward(self) -> bool:
        """May a caller await the next batch's `job` itself?

        Not if `run` would start none, or if it has to look for the source's parts in the reply.
        """
        may_start = self._deaths < self._limits.max_deaths and not self._module.is_missing
        return may_start and not self._module.source.parts

    async def run(
        self, batch: Batch, is_enough: IsEnough | None = None, first_reply: Reply | None = None
    ) -> list[StepResult]:
        """A result for each step, in order. The batch starts in a new process.

        Slow code is stopped once the first results are enough, and later ones may then be missing.
        A caller that has awaited the batch's `job` itself gives the `first_reply`.
        """
        module = self._module
        if module.is_missing:
            missing = Failure(FailureKind.LOAD, f"there is no {module.path}", while_loading=True)
            return [StepResult(failure=missing)] * batch.size
        results: list[StepResult] = []
        rest = batch
        self.failed_parts = {}
        while rest.size and self._deaths < self._limits.max_deaths:
            reply = first_reply or await self.job(rest, is_enough, results)
            first_reply = None
            finished, died = read_reply(reply, rest.groups, module, self._limits)
            if module.source.parts and self._leaves_out_a_part(reply):
                continue
            if not died:
                return results + finished
            # Whether the code got as far as this death is chance, so it must not count.
            before_death = results + finished[:-1]
            if is_enough and is_enough(before_death):
                return before_death
            self._deaths += 1
            # The other steps of that check are not run. The next check starts afresh.
            finished += [finished[-1]] * rest.steps_continuing(len(finished) - 1)
            results += finished
            if is_enough and is_enough(results):
                return results
            rest = rest.without_first(len(finished))
        return results + [StepResult(failure=skipped_after(self._deaths))] * rest.size

    def _suffices(
        self, is_enough: IsEnough, earlier: Sequence[StepResult], batch: Batch, written: bytes
    ) -> bool:
        """Read the reply as it would be if the child were ended now, but for the step cut off."""
        whole_lines = written[: written.rfind(b"\n") + 1]
        if not batch.is_program and (values := only_values(whole_lines, batch.groups)):
            return is_enough([*earlier, *values])
        reply = Reply(written, _KILLED)
        so_far, is_cut = read_reply(reply, batch.groups, self._module, self._limits)
        if is_cut:
            so_far.pop()
        return is_enough([*earlier, *so_far])

    def _leaves_out_a_part(self, reply: Reply) -> bool:
        """Note the parts that failed. If one ended the process, the job is worth another try."""
        raised, fatal = read_parts(reply, self._module, self._limits)
        is_new = any(start not in self._left_out for start in fatal)
        tries_again = is_new and len(self._left_out) < _MAX_PARTS_LEFT_OUT
        if tries_again:
            self._left_out |= fatal
        self.failed_parts = raised | self._left_out | self.failed_parts
        return tries_again

    def job(
        self, batch: Batch, is_enough: IsEnough | None, earlier: Sequence[StepResult] = ()
    ) -> ForkJob:
        """`earlier` are the results of the steps before this batch."""
        module = self._module
        limits = self._limits
        files = module.files if batch.is_program or module.needs_folder else {}
        main = self._main_source(is_in_folder=bool(files))
        texts = [(source.name, source.code) for source in (*module.before, main)]
        parts = self._parts_of(main, batch)
        laid_bytes = batch.input_bytes + sum(map(len, files.values()))
        if batch.is_program:
            # A program is timed as one step, with its load.
            steps = 1
            file_bytes = MAX_PROGRAM_OUTPUT_BYTES
        else:
            steps = batch.size + len(batch.groups)
            file_bytes = max(MAX_SCRATCH_BYTES, laid_bytes)
        is_notebook = bool(parts and module.source.cells)
        times_each_cell = is_notebook and module.times_each_cell and not batch.is_program
        most_seconds = steps * limits.cpu_seconds
        if times_each_cell:
            most_seconds *= CELLS_TIME_FACTOR
        data: JobData = {
            "memory_bytes": limits.memory_mb << 20,
            "cpu_seconds": math.ceil(2 * most_seconds) + _SPARE_CPU_SECONDS,
            "step_seconds": limits.cpu_seconds,
            "file_bytes": file_bytes,
            "module": module.name,
            "sources": module.compiled or [*texts, *map(compiled_script, module.after)],
            "parts": [(start, start not in self._left_out) for start in parts],
            "times_each_cell": times_each_cell,
            "checkpoints": module.source.checkpoints if "checkpoint" in batch.keys else {},
            "notebook_modules": notebook_modules() if is_notebook else (),
            "files": files,
            "path": module.path if files else "",
            "libraries": module.libraries(batch.libraries),
            "groups": [],
        }
        may_end = None
        # A stop while a part of the source loads would be blamed on that part.
        if is_enough and not module.source.parts:
            may_end = partial(self._suffices, is_enough, earlier, batch)
        return ForkJob(
            pack=lambda: marshal.dumps({**data, "groups": batch.pack()}),
            size=laid_bytes + len(main.code),
            libraries=data["libraries"],
            limits=limits,
            steps=steps,
            has_streams=batch.is_program or "stdin" in batch.keys,
            output_bytes=batch.output_bytes,
            laid_bytes=laid_bytes,
            times_each_cell=times_each_cell,
            may_end=may_end,
        )

    def _main_source(self, is_in_folder: bool) -> Source:
        """The source of the module itself, under the name that its frames are to show."""
        module = self._module
        # Tests that import a module by its name may look for that name in the stack.
        # And `inspect` looks for no source under a name such as `<stdin>`.
        if is_in_folder or module.name != Module.name or module.source.name.startswith("<"):
            source = module.source_at(module.path) or module.source
            return Source(module.path, source.code)
        return module.source

    def _parts_of(self, main: Source, batch: Batch) -> tuple[int, ...]:
        """The first lines of the parts that run one by one. Most sources run as a whole."""
        source = self._module.source
        if self._module.after or main.code is not source.code:
            return ()
        if batch.is_program and not source.cells:
            return ()
        return source.parts
