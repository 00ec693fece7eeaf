"""What a bundle's script does: judges its source with the harness's own judge, and prints JSON."""

import argparse
import json
import sys
from typing import Any

from harness.bundle.launcher import Subprocesses
from harness.errors import HarnessError
from harness.judging.hooks import Hooks
from harness.judging.judge import Judge
from harness.model.case import Call, Case, Check, Limits, Source
from harness.model.results import Observation, all_passed
from harness.values.codec import decode, encode
from harness.values.compare import Compare, Tolerance


def main(variant: int, source: tuple[str, str], checks_json: str, settings_json: str) -> int:
    checks = list(map(_check, json.loads(checks_json)))
    parser = argparse.ArgumentParser(description="Print the observations of one variant as JSON.")
    numbers = sorted({check.variant for check in checks})
    parser.add_argument("variant", nargs="?", type=int, default=variant, choices=numbers)
    variant = parser.parse_args().variant

    case, launcher = _case(json.loads(settings_json)), Subprocesses()
    try:
        # Every variant runs, because a check that ends the process counts against them all.
        everything = Judge(launcher, case, Hooks(launcher, case), checks).observe(Source(*source))
    except HarnessError as error:
        print(error, file=sys.stderr)
        return error.exit_status
    observations = tuple(each for each in everything if each.check.variant == variant)
    sys.stderr.writelines(each.output for each in observations)
    passed, rows = all_passed(observations), list(map(_row, observations))
    print(json.dumps({"variant": variant, "observations": rows, "passed": passed}))
    return 0 if passed else 1


def _case(settings: dict[str, Any]) -> Case:
    hooks = Source(*settings["hooks"]) if settings["hooks"] else None
    limits = Limits(**settings["limits"])
    return Case("", "", (), hooks=hooks, prelude=settings["prelude"], limits=limits)


def _check(data: dict[str, Any]) -> Check:
    """Undo `record.check_data`."""
    rules = dict(data.get("compare", {}))
    if "tolerance" in rules:
        rules["tolerance"] = Tolerance(**rules["tolerance"])
    kwargs = {name: decode(value) for name, value in data.get("kwargs", {}).items()}
    return Check(
        data["variant"],
        data["check"],
        Call(data["function"], tuple(map(decode, data["args"])), kwargs),
        decode(data.get("expected")),
        data.get("raises"),
        Compare(**rules),
        data.get("hidden", False),
    )


def _row(observation: Observation) -> dict[str, Any]:
    check = observation.check
    return {
        "check": check.name,
        "actual": encode(observation.actual),
        "expected": encode(check.expected),
        "passed": observation.passed,
        "outcome": observation.outcome,
        **({"raises": check.raises} if check.raises else {}),
        **({"error": observation.error.summary} if observation.error else {}),
    }
