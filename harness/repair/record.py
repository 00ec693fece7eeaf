"""Writes the records of `check --json` and `audit --json`, which `harness schema` describes."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from harness.archive.writer import check_text
from harness.model.case import Case
from harness.model.check import Check
from harness.model.record import (
    conditions_data,
    failure_data,
    json_text,
    observation_data,
)
from harness.model.results import Observation
from harness.repair.behaviour.record import behaviour_data
from harness.repair.projects.record import assessment_data
from harness.repair.results import Audit, Findings, Gap, Judgement, Survivor
from harness.support.files import as_typed
from harness.values.codec import encode, to_json

_SUITE_KEYS = (
    "fixed",
    "broken",
    "still_failing",
    "unmet",
    "flaky",
    "passed",
    "outcomes",
    "causes",
    "problems",
)


def judgement_json(judgement: Judgement) -> str:
    case = judgement.case
    members = conditions_data(judgement.conditions) | {
        "case": json_text(case.id),
        "digest": case.digest,
        "candidate": json_text(judgement.name),
        "passed_over": list(map(json_text, judgement.passed_over)),
        "sha256": judgement.candidate.sha256,
        "verdict": judgement.verdict.value,
        "fixed": _names(judgement.fixed),
        "still_failing": _names(judgement.still_failing),
        "broken": _names(judgement.broken),
        "resembles": list(judgement.resembles),
        **findings_data(judgement.search, case),
        "suite": _suite_data(judgement),
        "behaviour": behaviour_data(judgement.behaviour),
        "observations": list(map(observation_data, judgement.observations)),
    }
    return to_json(members)


def _suite_data(judgement: Judgement) -> dict[str, Any] | None:
    if judgement.suite is None:
        return None
    data = assessment_data(judgement.suite, judgement.conditions)
    return {key: data[key] for key in _SUITE_KEYS}


def audit_json(audit: Audit) -> str:
    case = audit.case
    return to_json(
        conditions_data(audit.conditions)
        | {
            "case": json_text(case.id),
            "digest": case.digest,
            "reference": audit.reference.name,
            "holds": audit.holds,
            "functions": list(audit.functions),
            "mutants": audit.mutants,
            "survivors": [_survivor(each, case) for each in audit.survivors],
            "unreached": None if audit.gaps is None else list(map(_gap, audit.gaps)),
            "repeats": list(map(_names, audit.repeats)),
            "unsteady": [
                {"implementation": name, "checks": _names(checks)}
                for name, checks in audit.unsteady.items()
            ],
            "closing": [check_text(check, case) for check in audit.closing],
            "written": json_text(as_typed(audit.written)) if audit.written else None,
        }
    )


def _names(checks: Iterable[Check]) -> list[dict[str, Any]]:
    return [{"variant": check.variant, "check": json_text(check.name)} for check in checks]


def _file(path: str) -> dict[str, str]:
    return {"file": json_text(path)} if path else {}


def _gap(gap: Gap) -> dict[str, Any]:
    members = {"line": gap.line, "missed": gap.missed.value, "code": json_text(gap.code)}
    return members | _file(gap.file)


def _survivor(survivor: Survivor, case: Case) -> dict[str, Any]:
    return {
        "line": survivor.line,
        **_file(survivor.file),
        "change": json_text(survivor.change),
        "diff": json_text(survivor.diff),
        "hole": survivor.is_hole,
        **findings_data(survivor.search, case),
    }


def findings_data(findings: Findings | None, case: Case) -> dict[str, Any]:
    if findings is None:
        return dict.fromkeys(("search", "counterexample", "lead"))
    data: dict[str, Any] = {
        "search": {
            "tried": findings.tried,
            "seed": findings.seed,
            "not_covered": _names(findings.not_covered),
        },
        "counterexample": None,
        "lead": None,
    }
    if findings.counterexample:
        data["counterexample"] = _difference(findings.counterexample, findings, case)
    if findings.lead and findings.doubt:
        data["lead"] = _difference(findings.lead, findings, case) | {"doubt": findings.doubt.value}
    return data


def text_to_paste(findings: Findings, case: Case) -> str:
    """The difference as items of a variant's `checks`, with any calls that must come before it."""
    found = findings.counterexample or findings.lead
    assert found
    earlier = [
        replace(check, name=f"before the counterexample {number}")
        for number, check in enumerate(findings.earlier, 1)
    ]
    return "".join(check_text(check, case) for check in (*earlier, found.check))


def _difference(observation: Observation, findings: Findings, case: Case) -> dict[str, Any]:
    check = observation.check
    args, kwargs = check.call.encoded
    members = {
        "function": json_text(check.call.function),
        "args": args,
        "kwargs": kwargs,
        "outcome": observation.outcome.value,
        "actual": encode(observation.actual),
        "expected": encode(observation.expected),
        "yaml": text_to_paste(findings, case),
    }
    if observation.raises:
        members["raises"] = observation.raises
    if not check.is_plain_call:
        members |= {"step": observation.step + 1, "channel": observation.channel.value}
    if observation.error:
        members["error"] = failure_data(observation.error)
    return members
