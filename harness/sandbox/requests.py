"""Makes calls on foreign code, and carries on in a new process when a call ends one."""

import itertools
import marshal
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from harness.errors import counted
from harness.model.case import Call, Limits, Source
from harness.model.results import Failure, Trouble
from harness.sandbox.dispatch import Ending, Job, Scales
from harness.sandbox.guards import Guards
from harness.sandbox.pool import Pool
from harness.sandbox.reply import Answer, Asked, Fact, answer_of, read_reply

_Request = tuple[str, bytes, bool, bool]
_SPARE_CPU_SECONDS = 10
_FEW_OCCASIONS = 4
_IMPORT_AT_TOP = re.compile(rb"^(?:import|from) ", re.MULTILINE)
_IMPORT_OF_RANDOM = re.compile(rb"""(?:import|from)[\w\s,.(\\]{1,200}random|["']random["']""")
# A child seeds `random` by itself only where its parent has loaded it.
_SEED_RANDOM = ("<seed>", "__import__('random').seed(0)")


@dataclass(frozen=True)
class Program:
    """The source under test, and others that run before and after it in the same namespace."""

    subject: Source
    before: tuple[Source, ...] = ()
    after: tuple[Source, ...] = ()
    # A hook or the self-test, of which a run may need just a few.
    occasional: bool = False

    @property
    def sources(self) -> tuple[Source, ...]:
        return (*self.before, self.subject, *self.after)


@dataclass(frozen=True)
class Batch:
    """Calls, encoded once for any number of programs. Each group gets a fresh module."""

    groups: tuple[tuple[_Request, ...], ...]

    @classmethod
    def of(cls, groups: Iterable[Iterable[tuple[Call, bool]]]) -> "Batch":
        """Each call comes with whether iterators in its result are to be read out."""
        encoded = (tuple(_request(call, drain) for call, drain in group) for group in groups)
        return cls(tuple(filter(None, encoded)))

    @cached_property
    def functions(self) -> list[list[str]]:
        return [[request[0] for request in group] for group in self.groups]

    @cached_property
    def size(self) -> int:
        return sum(map(len, self.groups))

    def without_first(self, count: int) -> "Batch":
        groups = []
        for group in self.groups:
            groups.append(group[max(count, 0) :])
            count -= len(group)
        return Batch(tuple(filter(None, groups)))


def _request(call: Call, drain: bool) -> _Request:
    arguments = marshal.dumps(call.encoded)
    return call.function, arguments, b"$type" in arguments, drain


@cache
def load_script(package: str, name: str) -> Source:
    """One of the harness's own scripts, from the `scripts` folder of a package like `judging`."""
    path = Path(__file__).parents[1] / package / "scripts" / f"{name}.py"
    return Source(f"<{name}>", path.read_bytes())


class Errand(NamedTuple):
    """Calls to make on a program. Each batch starts a process and a scratch folder afresh."""

    program: Program
    batches: Sequence[Batch]
    limits: Limits


class _Progress:
    """An errand's facts so far, and the batches that are left."""

    def __init__(self, errand: Errand) -> None:
        self.errand = errand
        self.facts: list[Fact] = []
        self.batches = [batch for batch in errand.batches if batch.groups]
        self._deaths = 0

    def learn(self, ending: Ending) -> None:
        batch, limits = self.batches.pop(0), self.errand.limits
        asked = Asked(self.errand.program.subject, batch.functions, limits)
        facts, died = read_reply(ending.reply, asked, ending.status, ending.stopped)
        self.facts += facts
        if not died:
            return
        self._deaths += 1
        if (rest := batch.without_first(len(facts))).groups:
            self.batches.insert(0, rest)
        if self._deaths >= limits.max_deaths:
            reason = f"not run, as {counted(self._deaths, 'earlier check')} had ended the process"
            skipped = Answer(failure=Failure(Trouble.SKIPPED, reason))
            self.facts += [skipped] * sum(each.size for each in self.batches)
            self.batches = []


class Sandbox:
    """Safe to call from many threads. `private` paths stay unreadable wherever they lie."""

    def __init__(self, size: int, guards: Guards, private: Iterable[Path] = ()) -> None:
        self.guards = guards
        self._occasions = itertools.count()
        self._pool = Pool(size, guards, private)

    def close(self) -> None:
        self._pool.close()

    def run(self, program: Program, batches: Sequence[Batch], limits: Limits) -> list[Fact]:
        """One fact per call, in order."""
        return self.run_all([Errand(program, batches, limits)])[0]

    def run_all(self, errands: Iterable[Errand], scales: Scales | None = None) -> list[list[Fact]]:
        """As `run`, side by side. No two errands share a process."""
        progress = list(map(_Progress, errands))
        while due := [each for each in progress if each.batches]:
            jobs = (self._job(each.errand, each.batches[0]) for each in due)
            for each, ending in zip(due, self._pool.run(jobs, scales or int), strict=True):
                each.learn(ending)
        return [each.facts for each in progress]

    def ask(
        self, program: Program, calls: Sequence[Call], limits: Limits, drain: bool = False
    ) -> list[Answer]:
        """Make the calls on one module, and decode the answers."""
        batch = Batch.of([[(call, drain) for call in calls]])
        return list(map(answer_of, self.run(program, [batch], limits)))

    def load_failure(self, source: Source, limits: Limits) -> Failure | None:
        """Why a source does not load, if it does not."""
        [answer] = self.ask(Program(source), [Call("")], limits)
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

    def _preloads(self, program: Program) -> bool:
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
