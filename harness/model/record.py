"""The result record as strict JSON. `schemas/run.schema.json` describes it."""

import weakref
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from harness.model.case import Check
from harness.model.results import CaseRun, Conditions, Failure, Observation, Result
from harness.values.codec import encode, to_json
from harness.values.compare import Compare
from harness.values.show import visible

FORMAT = 1

# A judge gives the same observation to every source that returns the same value. So an
# observation's text is kept, by its id, for as long as the observation lives.
_texts: dict[int, str] = {}


def json_text(text: str) -> str:
    """Text without lone surrogates, which strict JSON readers refuse."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def with_member(members: dict[str, Any], name: str, json: str) -> str:
    """A JSON object whose last member is already written."""
    return f'{to_json(members)[:-1]},"{name}":{json}}}'


def failure_data(failure: Failure) -> dict[str, Any]:
    data: dict[str, Any] = {
        "kind": failure.kind.value,
        "exception": visible(failure.exception) or None,
        "message": json_text(failure.message),
        "line": failure.line,
        "code": json_text(failure.code),
    }
    if failure.while_loading:
        data["while_loading"] = True
    return data


def _observation_json(observation: Observation) -> str:
    check = observation.check
    members = {
        "variant": check.variant,
        "check": json_text(check.name),
        "outcome": observation.outcome,
        "passed": observation.passed,
        "hidden": check.hidden,
        "points": check.points,
    }
    if check.raises:
        members["raises"] = check.raises
    if observation.error:
        members["error"] = failure_data(observation.error)
    if observation.output:
        members["output"] = json_text(observation.output)
    if observation.note:
        members["note"] = json_text(observation.note)
    actual = expected = check.expected_json
    if observation.actual is not check.expected:
        actual = to_json(encode(observation.actual))
    text = _texts[id(observation)] = (
        f'{to_json(members)[:-1]},"actual":{actual},"expected":{expected}}}'
    )
    weakref.finalize(observation, _texts.pop, id(observation), None)
    return text


def observations_json(observations: Iterable[Observation]) -> str:
    texts = [_texts.get(id(each)) or _observation_json(each) for each in observations]
    return f"[{','.join(texts)}]"


def check_data(check: Check) -> dict[str, Any]:
    """Keys at their defaults are left out."""
    args, kwargs = check.call.encoded
    data = {
        "variant": check.variant,
        "check": json_text(check.name),
        "function": check.call.function,
        "args": args,
    }
    if kwargs:
        data["kwargs"] = kwargs
    data |= {"raises": check.raises} if check.raises else {"expected": encode(check.expected)}
    if check.compare != Compare():
        data["compare"] = {rule: value for rule, value in asdict(check.compare).items() if value}
    if check.hidden:
        data["hidden"] = True
    return data


def result_json(result: Result) -> str:
    members = {
        "implementation": result.implementation.name,
        "role": result.implementation.role.value,
        "sha256": result.implementation.source.sha256,
        "variant": result.variant,
        "passed": result.passed,
    }
    return with_member(members, "observations", observations_json(result.observations))


def case_json(run: CaseRun) -> str:
    members = {
        "id": json_text(run.case.id),
        "digest": run.case.digest,
        "status": run.status.value,
        "problems": list(map(json_text, run.problems)),
    }
    return with_member(members, "results", f"[{','.join(map(result_json, run.results))}]")


def conditions_data(conditions: Conditions) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "python": conditions.python,
        "recorded_at": conditions.recorded_at.isoformat(timespec="seconds"),
        "confinement": list(conditions.confinement),
    }


def run_frame(conditions: Conditions) -> tuple[str, str]:
    """What stands before and after the cases, for a record that is written as they come."""
    return with_member(conditions_data(conditions), "cases", "[")[:-1], "]}"
