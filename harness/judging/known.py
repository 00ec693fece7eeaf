"""Answers that have been judged before. Most sources give the right one, or a common wrong one."""

import hashlib
from collections.abc import Sequence

from harness.model.check import Check
from harness.model.results import Observation, Outcome
from harness.sandbox.jobs import Reply
from harness.sandbox.python.reply import StepResult

_VALUES_PER_CHECK = 8
_SHORT_VALUE_BYTES = 256
_REPLIES_PER_PROCESS = 8


class KnownValues:
    """For each check that is a plain call, the observations of some values, by their JSON."""

    def __init__(self, checks: Sequence[Check], expected_passes: bool) -> None:
        self._checks = checks
        self._expected_passes = expected_passes
        self._by_check: list[dict[bytes, Observation]] = []

    def prepare(self) -> None:
        """Learn the right answers. Unless this is called earlier, the first answer does it."""
        if not self._by_check:
            self._by_check = [
                _exact_pass(check) if self._expected_passes else {} for check in self._checks
            ]

    def observations(
        self, indexes: Sequence[int], results: Sequence[StepResult]
    ) -> list[Observation | None]:
        """Most answers are decided here, by one look-up of their bytes, and are never decoded."""
        self.prepare()
        by_check = self._by_check
        return [
            None if result.output else by_check[index].get(result.value_json)
            for index, result in zip(indexes, results, strict=False)
        ]

    def remember(self, index: int, result: StepResult, observation: Observation) -> None:
        known = self._by_check[index]
        if len(result.value_json) <= _SHORT_VALUE_BYTES and len(known) < _VALUES_PER_CHECK:
            known[result.value_json] = observation


class KnownReplies:
    """For one process, the observations of a few whole replies whose values were all known."""

    def __init__(self, checks: int) -> None:
        self._checks = checks
        self._by_digest: dict[bytes, Sequence[Observation]] = {}

    def observations(self, reply: Reply) -> Sequence[Observation]:
        """Empty if this reply is not known."""
        return self._by_digest.get(_digest(reply), ()) if self._by_digest else ()

    def remember(self, reply: Reply, known: Sequence[Observation | None]) -> None:
        if len(self._by_digest) < _REPLIES_PER_PROCESS:
            observations = tuple(filter(None, known))
            if len(observations) == self._checks:
                self._by_digest[_digest(reply)] = observations


def _digest(reply: Reply) -> bytes:
    return hashlib.sha256(reply.data).digest()


def _exact_pass(check: Check) -> dict[bytes, Observation]:
    """A value that equals the expected one to the byte passes under any `compare` rules."""
    if check.raises or not check.is_plain_call:
        return {}
    expected_json = check.expected_json
    if '"$type":"object"' in expected_json:
        return {}
    return {expected_json.encode(): Observation(check, Outcome.PASSED, check.expected)}
