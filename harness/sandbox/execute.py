"""Makes calls on foreign code, and carries on in a new process when a call ends one."""

import marshal
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from harness.errors import counted
from harness.model.case import Call, Limits, Source
from harness.model.results import Failure, FailureKind
from harness.sandbox.dispatch import Ending
from harness.sandbox.reply import Asked, Fact, StepResult, read_reply

_Request = tuple[str, bytes, bool, bool]


@dataclass(frozen=True)
class Module:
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

    program: Module
    batches: Sequence[Batch]
    limits: Limits


class Progress:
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
            skipped = StepResult(failure=Failure(FailureKind.SKIPPED, reason))
            self.facts += [skipped] * sum(each.size for each in self.batches)
            self.batches = []
