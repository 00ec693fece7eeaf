"""What one case's submissions have in common: the checks that they fail, and how."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.errors import counted
from harness.grading.model import Row
from harness.model.case import Case, Implementation, Role
from harness.model.check import Check
from harness.model.results import CaseRun, Failure, FailureKind, Observation, Outcome
from harness.values.codec import to_json
from harness.values.show import shorten

_MOST_ERRORS = 5
_LONGEST_ERROR = 320
_LOAD_TITLES = {
    FailureKind.LOAD: "Does not load",
    FailureKind.COMPILE: "Does not compile",
    FailureKind.MISSING_FUNCTION: "Function not found",
    FailureKind.FORBIDDEN: "Breaks a rule of the exercise",
    FailureKind.TIMEOUT: "Timeout while loading",
    FailureKind.MEMORY: "Out of memory while loading",
    FailureKind.CRASH: "Crash while loading",
}


class Person(NamedTuple):
    """`place` is the student's row in the overview's list, from 0."""

    name: str
    id: str
    link: str
    place: int


class _OnOneCheck(NamedTuple):
    """How one student did on a check, over all variants that have it."""

    skipped: bool
    ran: bool
    # Its index among the case's checks.
    first_failed: int | None


class ResultBehaviour(NamedTuple):
    """What the overview needs of one result. `signature` is empty if no check went wrong."""

    by_check: dict[tuple[str, bool], _OnOneCheck]
    signature: bytes
    errors: tuple[str, ...]
    # Why no check could be run, such as "Does not compile", or "".
    blocked_by: str
    # The names of the checks that ran and did not pass, once each.
    failed_names: tuple[str, ...]
    not_passed: int

    @property
    def words(self) -> str:
        if not self.not_passed:
            return "All checks passed"
        return self.blocked_by or f"{counted(self.not_passed, 'check')} not passed"


def behaviour_of(observations: Sequence[Observation]) -> ResultBehaviour:
    tried = tried_and_wrong(observations)
    not_passed = sum(not each.passed for each in observations)
    blocker = _blocker(observations)
    return ResultBehaviour(
        # Code that never got to a check says nothing about how hard that check is.
        by_check={} if blocker else _by_check(observations),
        signature=_signature(observations) if not_passed else b"",
        errors=_errors(tried),
        blocked_by=_LOAD_TITLES.get(blocker.kind, "Does not load") if blocker else "",
        failed_names=tuple(dict.fromkeys(each.check.name for each in tried)),
        not_passed=not_passed,
    )


@dataclass
class CheckCounts:
    """How many students ran a check or had it skipped, and who failed it, in any of its variants.

    `check` is the first of those checks that anybody failed. `failed` has students' places.
    """

    check: Check
    variants: int = 0
    ran: int = 0
    skipped: int = 0
    failed: list[int] = field(default_factory=list)

    def add(self, result: _OnOneCheck, place: int, case: Case) -> None:
        if result.skipped:
            self.skipped += 1
        if result.ran:
            self.ran += 1
        if result.first_failed is not None:
            if not self.failed:
                self.check = case.checks[result.first_failed]
            self.failed.append(place)


class Member(NamedTuple):
    """`errors` are this student's own, which may differ from the others' in their messages."""

    person: Person
    errors: tuple[str, ...]


@dataclass
class BehaviourGroup:
    """Submissions that pass the same checks, and go wrong in the same way on the others.

    `known` are the case's own implementations that do so too. Only a group that is worth showing
    as one has an `example`: in a large class, the rows of all the others would fill the memory.
    """

    blocked_by: str
    failed_names: tuple[str, ...]
    known: list[Implementation]
    members: list[Member] = field(default_factory=list)
    example: tuple[Person, Row] | None = None


class CaseAnalysis:
    def __init__(self, run: CaseRun) -> None:
        self.case = run.case
        self.passed = self.ran = 0
        self._checks: dict[tuple[str, bool], CheckCounts] = {}
        for check in run.case.checks:
            self._checks.setdefault((check.name, check.hidden), CheckCounts(check)).variants += 1
        self._groups: dict[bytes, BehaviourGroup] = {}
        self._known: dict[bytes, list[Implementation]] = {}
        for known in run.case.implementations:
            if known.role is Role.REPAIRED:
                continue
            tables = (each for each in run.results if each.implementation.name == known.name)
            signature = _signature([seen for table in tables for seen in table.observations])
            self._known.setdefault(signature, []).append(known)

    def add(self, row: Row, behaviour: ResultBehaviour, person: Person) -> None:
        for name, result in behaviour.by_check.items():
            self._checks[name].add(result, person.place, self.case)
        if row.observations:
            self.ran += 1
        if row.outcome == Outcome.PASSED:
            self.passed += 1
        signature = behaviour.signature
        if not signature:
            return
        if signature not in self._groups:
            known = self._known.get(signature, [])
            self._groups[signature] = BehaviourGroup(
                behaviour.blocked_by, behaviour.failed_names, known
            )
        group = self._groups[signature]
        if not group.example and (group.members or group.known):
            group.example = person, row
        group.members.append(Member(person, behaviour.errors))

    @property
    def hardest(self) -> list[CheckCounts]:
        """The checks that anybody failed, by the share of those who ran them."""
        failed = (each for each in self._checks.values() if each.failed)
        return sorted(failed, key=lambda each: (-len(each.failed) / each.ran, -len(each.failed)))

    @property
    def groups(self) -> list[BehaviourGroup]:
        return sorted(self._groups.values(), key=lambda each: (-len(each.members), not each.known))


def tried_and_wrong(observations: Sequence[Observation]) -> list[Observation]:
    return [each for each in observations if each.has_failed]


def _by_check(observations: Sequence[Observation]) -> dict[tuple[str, bool], _OnOneCheck]:
    by_name: dict[tuple[str, bool], dict[int, Observation]] = {}
    for index, each in enumerate(observations):
        by_name.setdefault((each.check.name, each.check.hidden), {})[index] = each
    return {name: _on_one_check(alike) for name, alike in by_name.items()}


def _on_one_check(by_index: dict[int, Observation]) -> _OnOneCheck:
    skipped = True
    ran = False
    for index, each in by_index.items():
        if not (each.passed or each.has_failed):
            continue
        skipped = False
        if each.error and each.error.unusable:
            continue
        ran = True
        if not each.passed:
            return _OnOneCheck(skipped, ran, first_failed=index)
    return _OnOneCheck(skipped, ran, first_failed=None)


def _errors(tried: Sequence[Observation]) -> tuple[str, ...]:
    texts = dict.fromkeys(
        shorten(each.error.summary, _LONGEST_ERROR) for each in tried if each.error
    )
    return tuple(texts)[:_MOST_ERRORS]


def _blocker(observations: Sequence[Observation]) -> Failure | None:
    """The first error, if the code was never called."""
    errors = [each.error for each in observations if each.outcome is not Outcome.SKIPPED]
    return errors[0] if errors and all(each and each.unusable for each in errors) else None


def _signature(observations: Sequence[Observation]) -> bytes:
    return hashlib.sha256(to_json(list(map(_essence, observations))).encode()).digest()


def _essence(observation: Observation) -> object:
    """Messages and lines are left out: they differ with the names that a student chose."""
    if observation.passed:
        return None
    if error := observation.error:
        detail = error.message if error.kind is FailureKind.FORBIDDEN else error.exception
        return [error.kind, detail, error.while_loading, error.in_setup, observation.step]
    file = observation.expectation.file if observation.expectation else ""
    place = [observation.step, observation.channel, file, observation.first_line]
    actual = observation.actual_json
    if "{" in actual:
        # The order of a dict's keys makes no other mistake.
        actual = json.dumps(json.loads(actual), sort_keys=True)
    return [actual, place]
