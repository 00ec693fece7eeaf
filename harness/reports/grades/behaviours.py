"""What one case's submissions have in common: the checks that they fail, and how."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.grading.model import Row
from harness.model.case import Implementation, Role
from harness.model.check import Check
from harness.model.results import CaseRun, FailureKind, Observation, Outcome
from harness.reports import wording
from harness.values.codec import encode

_EXAMPLES = 3
_LONGEST_VALUE = 160
_LOAD_TITLES = {
    FailureKind.LOAD: "Does not load",
    FailureKind.MISSING_FUNCTION: "Function not found",
    FailureKind.FORBIDDEN: "Uses a forbidden name",
}
_OUTCOME_TITLES = {
    Outcome.FAILED: "Wrong answer",
    Outcome.ERROR: "Error",
    Outcome.TIMEOUT: "Timeout",
    Outcome.MEMORY: "Out of memory",
    Outcome.CRASHED: "Crash",
}


class Person(NamedTuple):
    name: str
    link: str


class Example(NamedTuple):
    check: Check
    call: str
    row: wording.RowText


@dataclass
class CheckCounts:
    """The class's results on one check. `ran` includes `failed`, but not `skipped`."""

    check: Check
    ran: int = 0
    failed: int = 0
    skipped: int = 0


@dataclass
class Group:
    """Submissions that pass the same checks, and go wrong in the same way on the others."""

    title: str
    score: float
    failing: int
    examples: list[Example]
    message: str
    known: list[Implementation]
    people: list[Person] = field(default_factory=list)


class CaseAnalysis:
    def __init__(self, run: CaseRun) -> None:
        self.case = run.case
        self.passed = 0
        self._checks = [CheckCounts(check) for check in run.case.checks]
        self._groups: dict[bytes, Group] = {}
        self._known: dict[bytes, list[Implementation]] = {}
        for known in (each for each in run.case.implementations if each.role is not Role.REPAIRED):
            tables = (each for each in run.results if each.implementation.name == known.name)
            signature = _signature([seen for table in tables for seen in table.observations])
            self._known.setdefault(signature, []).append(known)

    def add(self, row: Row, person: Person) -> None:
        wrong = [each for each in row.observations if not each.passed]
        # Code that never got to a check says nothing about how hard that check is.
        if row.observations and not _never_called(row.observations):
            for counts, each in zip(self._checks, row.observations, strict=True):
                if each.outcome is Outcome.SKIPPED:
                    counts.skipped += 1
                elif not (each.error and each.error.unusable):
                    counts.ran += 1
                    counts.failed += not each.passed
        self.passed += row.outcome == Outcome.PASSED
        if wrong:
            signature = _signature(row.observations)
            if signature not in self._groups:
                self._groups[signature] = _group(row, wrong, self._known.get(signature, []))
            self._groups[signature].people.append(person)

    def hardest(self, most: int) -> list[CheckCounts]:
        """The checks that the largest share of those who ran them failed."""
        failed = (each for each in self._checks if each.failed)
        return sorted(failed, key=lambda each: (-each.failed / each.ran, -each.failed))[:most]

    @property
    def groups(self) -> list[Group]:
        return sorted(self._groups.values(), key=lambda each: (-len(each.people), not each.known))


def _never_called(observations: Sequence[Observation]) -> bool:
    tried = (each for each in observations if each.outcome is not Outcome.SKIPPED)
    return all(each.error and each.error.unusable for each in tried)


def _signature(observations: Sequence[Observation]) -> bytes:
    return hashlib.sha256(
        json.dumps(list(map(_behaviour, observations)), sort_keys=True).encode()
    ).digest()


def _behaviour(observation: Observation) -> object:
    """Messages and lines are left out: they differ with the names that a student chose."""
    if observation.passed:
        return None
    if error := observation.error:
        detail = error.message if error.kind is FailureKind.FORBIDDEN else error.exception
        return [error.kind, detail, error.while_loading, observation.step]
    return [encode(observation.actual), observation.step, observation.channel]


def _group(row: Row, wrong: Sequence[Observation], known: list[Implementation]) -> Group:
    tried = [each for each in wrong if each.outcome is not Outcome.SKIPPED]
    error = tried[0].error if tried else None
    if error and _never_called(row.observations):
        label = _LOAD_TITLES.get(error.kind) or f"{_OUTCOME_TITLES[tried[0].outcome]} while loading"
        title = ": ".join(filter(None, (label, error.exception)))
        return Group(title, row.score, 0, [], error.message[: 2 * _LONGEST_VALUE], known)
    labels = dict.fromkeys(
        (e.error and e.error.exception) or _OUTCOME_TITLES[e.outcome] for e in tried
    )
    examples = [
        Example(e.check, wording.call_text(e.check, _LONGEST_VALUE), wording.row(e, _LONGEST_VALUE))
        for e in tried[:_EXAMPLES]
    ]
    return Group(", ".join(list(labels)[:_EXAMPLES]), row.score, len(wrong), examples, "", known)
