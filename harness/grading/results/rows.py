"""Reads a student's line of `results.jsonl` back, for the reports."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from harness.grading.model import Row, Student, Submission
from harness.model.case import Case
from harness.model.record import observation_from
from harness.model.results import Observation

_JSON = json.JSONDecoder()


def split_line(line: bytes) -> tuple[dict[str, Any], bytes]:
    """A student's line as its other members, and the JSON text of its observations."""
    # Quotes inside a JSON string are escaped, so only the key itself can match.
    start, _, observations = line.partition(b',"observations":')
    return json.loads(start + b"}"), observations.removesuffix(b"}\n")


class ObservationReader:
    """Reads the observations of one case. Most are passes that it has read for another student."""

    def __init__(self, case: Case) -> None:
        self.case = case
        # By the check's index, the JSON text of its latest pass, and the observation.
        self._passes: dict[int, tuple[str, Observation]] = {}

    def read(self, stored: bytes) -> tuple[Observation, ...]:
        """`stored` is a JSON list with no spaces between its items, as this harness writes it."""
        text = stored.decode()
        observations = []
        start = len("[")
        for index, check in enumerate(self.case.checks):
            if start >= len(text) - len("]"):
                break
            own_text, observation = self._passes.get(index, ("", None))
            if not (observation and text.startswith(own_text, start)):
                data, end = _JSON.raw_decode(text, start)
                own_text, observation = text[start:end], observation_from(data, check)
                if observation.passed:
                    self._passes[index] = own_text, observation
            observations.append(observation)
            start += len(own_text) + len(",")
        return tuple(observations)


class UnreadObservations(Sequence[Observation]):
    """They are read when one is first needed. Mostly it matters only whether there are any."""

    def __init__(self, reader: ObservationReader, stored: bytes) -> None:
        self._reader = reader
        self._stored = stored

    def __bool__(self) -> bool:
        return self._stored != b"[]"

    def __len__(self) -> int:
        return len(self._all)

    def __getitem__(self, index: Any) -> Any:
        return self._all[index]

    @cached_property
    def _all(self) -> tuple[Observation, ...]:
        return self._reader.read(self._stored)


def row_from(
    members: dict[str, Any],
    observations: Sequence[Observation],
    case: Case,
    submission: Submission,
) -> Row:
    """`members` are from the line that was written for this submission."""
    return Row(
        student=Student(members["student"], members["student_id"] or ""),
        submission=members["submission"],
        case=case,
        outcome=members["outcome"],
        score=members["score"],
        max_score=members["max_score"],
        observations=observations,
        problem=members.get("problem", ""),
        late=members["late"],
        choice=submission.choice,
        has_score=submission.has_score,
    )
