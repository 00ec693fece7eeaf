"""A line of `results.jsonl`, written and read. `schemas/grade.schema.json` describes it."""

import hashlib
import json
import math
from collections.abc import Callable, Iterable
from dataclasses import astuple
from functools import cache
from typing import Any, NamedTuple

from harness.archive.schema import SCHEMAS
from harness.grading.model import GradeRecord, Submission, Task, points_of
from harness.grading.samples.completions import language_of
from harness.languages.row import Language
from harness.languages.table import PYTHON
from harness.model.case import Case
from harness.model.record import json_text, with_member
from harness.model.results import Conditions
from harness.model.source import sha256_of_files
from harness.support.digests import harness_digest
from harness.values.codec import encode, to_json
from harness.version import __version__

# The format of a results folder. It is numbered separately from that of a run's record.
FORMAT = 1
OPENING = f'{{"format":{FORMAT},"submission":'
_OUR_KEYS = frozenset(json.loads((SCHEMAS / "grade.schema.json").read_bytes())["properties"])
_MAX_SAMPLE_DEPTH = 100


class StoredResult(NamedTuple):
    fingerprint: str
    record: GradeRecord


class LineFormat:
    """Writes the lines of one run. `software` is a hash of what is installed where code runs.

    `tools` names a language's compiler there. It is asked only once a task is in that language.
    """

    def __init__(
        self,
        cases: Iterable[Case],
        conditions: Conditions,
        software: str = "",
        tools: Callable[[Language], str] = str,
    ) -> None:
        self._tools = cache(tools)
        self._cases: dict[str, Case] = {}
        setting = (
            __version__,
            harness_digest(),
            software,
            conditions.python,
            conditions.confinement,
        )
        self._stamps: dict[str, bytes] = {}
        self._max_scores: dict[str, float] = {}
        for case in cases:
            self._cases[case.id] = case
            stamp = to_json([*setting, case.id, case.digest, case.function, astuple(case.limits)])
            self._stamps[case.id] = stamp.encode()
            self._max_scores[case.id] = points_of(case.checks)

    def fingerprint(self, task: Task) -> str:
        """A hash of all that a result depends on. A stored result with the same one is reused."""
        manner = (
            f"{task.form} {task.verdict_only} {task.skip_failing_lines} {task.extract}".encode()
        )
        case = self._cases[task.case]
        language = language_of(case, task)
        if language != PYTHON:
            tools = self._tools(case.language_table[language]) if case.takes(language) else ""
            manner += ascii((language, task.path, tools)).encode()
        # A stated language also changes which block of a reply is graded.
        manner += task.language.encode()
        others = sha256_of_files(task.files).encode() if task.files else b""
        whole = b"\0".join((self._stamps[task.case], manner, others, task.data))
        return hashlib.sha256(whole).hexdigest()

    def line(self, submission: Submission, fingerprint: str, record: GradeRecord) -> bytes:
        case = submission.work.case
        members: dict[str, Any] = {"format": FORMAT, "submission": json_text(submission.name)}
        if student := submission.student:
            members["student"] = json_text(student.name)
            members["student_id"] = student.id or None
            members["late"] = submission.late
        members["case"] = json_text(case)
        members["passed"] = record.passed
        members["outcome"] = record.outcome
        members["score"] = record.score
        members["max_score"] = self._max_scores[case]
        if self._cases[case].scores:
            members["passed_scores"] = list(map(json_text, record.passed_scores))
        if isinstance(submission.work, Task) and not submission.student:
            members |= _how_graded(submission.work, record)
        if record.language:
            members["graded_language"] = record.language
        if record.problem:
            members["problem"] = json_text(record.problem)
        if fingerprint:
            members["fingerprint"] = fingerprint
        if submission.sample:
            members |= _own_members(submission.sample)
        line = _strict_json(members)
        return f"{with_member(line, 'observations', record.observations)}\n".encode()


def _how_graded(task: Task, record: GradeRecord) -> dict[str, Any]:
    lines = record.extracted
    if lines is None and isinstance(task.code, str) and task.code:
        lines = ((1, task.code.removesuffix("\n").count("\n") + 1),)
    members = {"code_extracted": record.extracted is not None, "graded_lines": lines or ()}
    if task.verdict_only:
        members["verdict_only"] = True
    return members


def _own_members(sample: dict[str, Any]) -> dict[str, Any]:
    """The sample's own keys. Those that clash with ours move under `sample`."""
    if _OUR_KEYS.isdisjoint(sample):
        return sample
    clashing = {key: value for key, value in sample.items() if key in _OUR_KEYS}
    return {key: sample[key] for key in sample if key not in clashing} | {"sample": clashing}


def _strict_json(members: dict[str, Any]) -> str:
    try:
        text = to_json(members)
        # Most samples plainly hold no surrogate and no deep nesting, and need no second pass.
        if "\\ud" not in text and text.count("[") + text.count("{") < 5 * _MAX_SAMPLE_DEPTH:
            return text
    except (ValueError, RecursionError):
        pass
    return to_json(_strict(members, _MAX_SAMPLE_DEPTH))


def _strict(value: Any, depth_left: int) -> Any:
    """Replace NaN, lone surrogates and very deep nesting, which many JSON readers refuse."""
    if isinstance(value, list | dict) and not depth_left:
        return None
    if isinstance(value, list):
        return [_strict(item, depth_left - 1) for item in value]
    if isinstance(value, dict):
        return {json_text(key): _strict(item, depth_left - 1) for key, item in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        return encode(value)
    return json_text(value) if isinstance(value, str) else value


def read_stored(line: bytes) -> StoredResult | None:
    """The result in a stored line, or None if the line is incomplete or is not a result."""
    try:
        match json.loads(line):
            case {
                "format": 1,
                "outcome": str(outcome),
                "score": int() | float() as score,
                "observations": list(observations),
            } as data if math.isfinite(score):
                record = GradeRecord(
                    outcome, score, to_json(observations), str(data.get("problem", ""))
                )
                if data.get("code_extracted"):
                    lines = tuple((int(first), int(last)) for first, last in data["graded_lines"])
                    record = record._replace(extracted=lines)
                record = record._replace(
                    passed_scores=tuple(map(str, data.get("passed_scores", ()))),
                    language=str(data.get("graded_language", "")),
                )
                return StoredResult(str(data.get("fingerprint", "")), record)
    except (ValueError, TypeError, KeyError, RecursionError, OverflowError):
        pass
    return None
