"""The result record as strict JSON. `schemas/run.schema.json` describes it."""

import json
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from harness.model.case import Case
from harness.model.check import Check
from harness.model.entries import entry_of, entry_to_json
from harness.model.results import (
    CaseRun,
    Conditions,
    Failure,
    FailureKind,
    Frame,
    Observation,
    Outcome,
    Result,
)
from harness.model.steps import Channel, Condition, Expectation, Pattern
from harness.values.codec import decode, is_small_json, json_data, to_json
from harness.values.show import spelled_out

FORMAT = 1


def json_text(text: str) -> str:
    """Text without lone surrogates, which strict JSON readers refuse."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def failure_data(failure: Failure) -> dict[str, Any]:
    data: dict[str, Any] = {
        "kind": failure.kind.value,
        "exception": spelled_out(failure.exception) or None,
        "message": json_text(failure.message),
        "line": failure.line,
        "code": json_text(failure.code),
    }
    if failure.while_loading:
        data["while_loading"] = True
    if failure.file:
        data["file"] = failure.file
    if failure.step_line:
        data["step_line"] = failure.step_line
    if failure.in_setup:
        data["in_setup"] = True
    if failure.callers:
        data["callers"] = [
            {"file": json_text(frame.file), "line": frame.line, "code": json_text(frame.code)}
            for frame in failure.callers
        ]
    if failure.details:
        data["details"] = json_text(failure.details)
    return data


def _failure_from(data: dict[str, Any]) -> Failure:
    members = {each.name: data[each.name] for each in fields(Failure) if each.name in data}
    members["kind"] = FailureKind(data["kind"])
    members["exception"] = data["exception"] or ""
    members["callers"] = tuple(Frame(**each) for each in data.get("callers", ()))
    return Failure(**members)


def observation_data(observation: Observation) -> dict[str, Any]:
    """It is only for writing out, as it may hold the observation's own values."""
    check = observation.check
    data: dict[str, Any] = {
        "variant": check.variant,
        "check": json_text(check.name),
        "outcome": observation.outcome.value,
        "passed": observation.passed,
        "hidden": check.hidden,
        "points": check.points,
    }
    if observation.raises:
        data["raises"] = observation.raises
    if not check.is_plain_call:
        data |= _row_details(observation)
    if observation.error:
        data["error"] = failure_data(observation.error)
    if observation.output:
        data["output"] = json_text(observation.output)
    if observation.note:
        data["note"] = json_text(observation.note)
    if observation.passes_alone:
        data["passes_alone"] = True
    value = observation.expected
    if observation.expectation:
        expected = json_data(_as_data(value))
    elif is_small_json(value):
        expected = value
    else:
        # For a large value, this is many times faster than to encode it again.
        expected = json.loads(check.expected_json)
    data["actual"] = expected if observation.actual is value else json_data(observation.actual)
    data["expected"] = expected
    return data


def _as_data(expected: object) -> object:
    if isinstance(expected, Pattern):
        return expected.regex
    return expected.source if isinstance(expected, Condition) else expected


def _row_details(observation: Observation) -> dict[str, Any]:
    """Which step and channel the row is about. Keys that do not apply are left out."""
    details: dict[str, Any] = {"step": observation.step + 1}
    if expectation := observation.expectation:
        details["channel"] = expectation.channel.value
        if expectation.file:
            details["file"] = json_text(expectation.file)
        if isinstance(expectation.value, Pattern):
            details["pattern"] = True
        if isinstance(expectation.value, Condition):
            details["satisfies"] = True
    if observation.first_line:
        details["first_line"] = observation.first_line
    if observation.check.exposed:
        details["exposed"] = True
    return details


def _expectation_from(data: dict[str, Any]) -> Expectation:
    expected = decode(data["expected"])
    if data.get("pattern"):
        expected = Pattern(expected)
    elif data.get("satisfies"):
        expected = Condition(expected)
    return Expectation(Channel(data["channel"]), expected, data.get("file", ""))


def observation_from(data: dict[str, Any], check: Check) -> Observation:
    """Read back an observation of this check."""
    actual = data["actual"] if is_small_json(data["actual"]) else decode(data["actual"])
    return Observation(
        check,
        Outcome(data["outcome"]),
        actual=actual,
        error=_failure_from(data["error"]) if data.get("error") else None,
        output=data.get("output", ""),
        note=data.get("note", ""),
        step=data.get("step", 1) - 1,
        expectation=_expectation_from(data) if "channel" in data else None,
        first_line=data.get("first_line", 0),
        passes_alone=data.get("passes_alone", False),
    )


def observations_json(observations: Iterable[Observation]) -> str:
    """The list of their `observation_data`, as JSON. Each observation keeps its own text.

    A judge gives the same observation to every source that returns the same value. To write it
    again for each of them would cost more than to run the check.
    """
    texts = [each.kept_json or _keep_json(each) for each in observations]
    return f"[{','.join(texts)}]"


def _keep_json(observation: Observation) -> str:
    text = to_json(observation_data(observation))
    object.__setattr__(observation, "kept_json", text)
    return text


def check_data(check: Check) -> dict[str, Any]:
    """The check's keys as a fixture has them, with the name under `check`."""
    entry = entry_to_json(entry_of(check))
    return {"variant": check.variant, "check": json_text(entry.pop("name")), **entry}


def result_data(result: Result) -> dict[str, Any]:
    return {
        "implementation": result.implementation.name,
        "role": result.implementation.role.value,
        "sha256": result.implementation.source.sha256,
        "variant": result.variant,
        "passed": result.passed,
        "observations": list(map(observation_data, result.observations)),
    }


def exposed_member(case: Case) -> dict[str, int]:
    """How many of the case's checks are `exposed`. The key is left out if none is."""
    count = len([check for check in case.checks if check.exposed])
    return {"exposed": count} if count else {}


def case_data(run: CaseRun) -> dict[str, Any]:
    return {
        "id": json_text(run.case.id),
        "digest": run.case.digest,
        "status": run.status.value,
        "problems": list(map(json_text, run.problems)),
        **exposed_member(run.case),
        "results": list(map(result_data, run.results)),
    }


def with_member(json_object: str, key: str, json_value: str) -> str:
    """Add a member to an object that has some. To parse and write its value again would be slow."""
    return f'{json_object.removesuffix("}")},"{key}":{json_value}}}'


def conditions_data(conditions: Conditions) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "python": conditions.python,
        "recorded_at": conditions.recorded_at.isoformat(timespec="seconds"),
        "confinement": list(conditions.confinement),
    }


def run_frame(conditions: Conditions) -> tuple[str, str]:
    """What stands before and after the cases, for a record that is written as they come."""
    without_cases = to_json(conditions_data(conditions) | {"cases": []})
    closing = "]}"
    return without_cases.removesuffix(closing), closing
