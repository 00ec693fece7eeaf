"""Turns steps into jobs, and goes on in a new process when a step ends one."""

import marshal
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from harness.errors import counted
from harness.model.case import Call, Limits, Source
from harness.model.results import Failure, FailureKind
from harness.sandbox.jobs import Job, Product, Work
from harness.sandbox.reply import StepResult, read_reply

if TYPE_CHECKING:
    from harness.sandbox.inside.protocol import JobData, StepData

_SPARE_CPU_SECONDS = 10


@dataclass(frozen=True)
class Module:
    """What a child loads: a source, and others that run before and after it in its namespace.

    When a module imports anything, the parent loads the common modules and the child seeds
    `random`. That makes each later fork slower, so code that runs only once turns `preload` off.
    """

    source: Source
    before: tuple[Source, ...] = ()
    after: tuple[Source, ...] = ()
    preload: bool = True


@cache
def load_script(package: str, name: str) -> Source:
    """One of the harness's own scripts, from the `scripts` folder of a package like `judging`."""
    path = Path(__file__).parents[1] / package / "scripts" / f"{name}.py"
    return Source(f"<{name}>", path.read_bytes())


def call_step(function: str, arguments: bytes, drain: bool = False) -> "StepData":
    """`arguments` are as in `Call.packed`."""
    has_tags = b"$type" in arguments
    return {"function": function, "arguments": arguments, "has_tags": has_tags, "drain": drain}


@dataclass(frozen=True)
class Batch:
    """The steps for one process, in groups. Each group gets a fresh module."""

    groups: list[list["StepData"]]

    @cached_property
    def size(self) -> int:
        return sum(map(len, self.groups))

    @cached_property
    def packed(self) -> list[bytes]:
        """Made once, however many sources the batch is run on."""
        return [marshal.dumps(group) for group in self.groups]

    def without_first(self, count: int) -> "Batch":
        groups = []
        for group in self.groups:
            groups.append(group[max(count, 0) :])
            count -= len(group)
        return Batch([group for group in groups if group])


class Execution:
    """Runs batches on one module. It counts the processes that die, and gives up at the limit."""

    def __init__(self, module: Module, limits: Limits) -> None:
        self._module, self._limits = module, limits
        self._deaths = 0

    async def run(self, batch: Batch) -> list[StepResult]:
        """A result for each step, in order. The batch starts in a new process."""
        results: list[StepResult] = []
        rest = batch
        while rest.size and self._deaths < self._limits.max_deaths:
            reply = await self._job(rest)
            finished, died = read_reply(reply, rest.groups, self._module.source, self._limits)
            results += finished
            if not died:
                return results
            self._deaths += 1
            rest = rest.without_first(len(finished))
        reason = f"not run, as {counted(self._deaths, 'earlier check')} had ended the process"
        return results + [StepResult(failure=Failure(FailureKind.SKIPPED, reason))] * rest.size

    def _job(self, batch: Batch) -> Job:
        module, limits = self._module, self._limits
        sources = (*module.before, module.source, *module.after)
        steps = batch.size + len(batch.groups)
        data: JobData = {
            "memory_bytes": limits.memory_mb << 20,
            # Only a backstop. Each step is timed from outside.
            "cpu_seconds": math.ceil(2 * steps * limits.cpu_seconds) + _SPARE_CPU_SECONDS,
            "sources": [(source.name, source.code) for source in sources],
            "imports": module.preload and any(b"import" in source.data for source in sources),
            "groups": batch.packed,
        }
        return Job(marshal.dumps(dict(data)), data["imports"], limits, steps)


class Launcher(ABC):
    """Gives each job a process: the sandbox, or its unguarded stand-in in a bundle's script."""

    @abstractmethod
    def run_all(self, works: Iterable[Work[Product]]) -> Iterator[Product]:
        """Run coroutines side by side, and yield what they return, in order.

        Neither `works` nor the loop that takes the products may use the launcher meanwhile.
        """

    def run(self, work: Work[Product]) -> Product:
        [product] = self.run_all([work])
        return product

    def call(
        self, module: Module, calls: Sequence[Call], limits: Limits, drain: bool = False
    ) -> list[StepResult]:
        """Make calls on one module."""
        steps = [call_step(call.function, call.packed, drain) for call in calls]
        return self.run(Execution(module, limits).run(Batch([steps])))

    def load_failure(self, source: Source, limits: Limits) -> Failure | None:
        """Why a source does not load, if it does not."""
        [result] = self.call(Module(source), [Call("")], limits)
        return result.failure if result.failure and result.failure.while_loading else None
