"""Counts outcomes and builds the summary. `schemas/grade-summary.schema.json` describes it."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from harness.grading.model import NotRunReason
from harness.grading.results.lines import FORMAT
from harness.model.case import Case
from harness.model.record import json_text
from harness.model.results import Conditions, Outcome
from harness.version import __version__

USUAL_KS = (1, 5, 10, 100)


def pass_at_k(samples: int, passed: int, k: int) -> float:
    """The chance that k of the samples, drawn without replacement, hold one that passed.

    This is the unbiased estimator of Chen et al. (2021), in exact arithmetic.
    """
    draws = math.comb(samples, k)
    return (draws - math.comb(samples - passed, k)) / draws


class OutcomeCounts:
    """Its memory grows with the number of cases, and not with the number of submissions."""

    def __init__(self, cases: Sequence[Case], conditions: Conditions) -> None:
        self._cases, self._conditions = cases, conditions
        self._outcomes: dict[str, Counter[str]] = {case.id: Counter() for case in cases}
        self.reused = 0

    def add(self, case: str, outcome: str, reused: bool) -> None:
        self._outcomes[case][outcome] += 1
        self.reused += reused

    def _summary(self) -> dict[str, Any]:
        """It holds no time and no count of reuse, so a resumed run gives the same one."""
        return {
            "format": FORMAT,
            "harness": __version__,
            "python": self._conditions.python,
            "confinement": list(self._conditions.confinement),
            **_counts(sum(self._outcomes.values(), Counter())),
            "exposed": sum(map(_exposed, self._cases)),
            "cases": [
                {
                    "case": json_text(case.id),
                    "task_id": json_text(case.task_id or case.id),
                    "digest": case.digest,
                    **_counts(self._outcomes[case.id]),
                    "exposed": _exposed(case),
                }
                for case in self._cases
            ],
        }

    def of_class(
        self, students: int, ignored: Iterable[str], doubts: Iterable[str]
    ) -> dict[str, Any]:
        return self._summary() | {
            "students": students,
            "ignored": sorted(map(json_text, ignored)),
            "doubts": list(map(json_text, doubts)),
        }

    def of_samples(
        self, ks: Iterable[int], without_samples: Iterable[str], left_out: int
    ) -> dict[str, Any]:
        summary = self._summary()
        cases = summary["cases"]
        fewest = min(case["submissions"] for case in cases)
        ks = sorted({k for k in ks if k <= fewest})
        for case in cases:
            case["pass_at_k"] = {
                str(k): pass_at_k(case["submissions"], case["passed"], k) for k in ks
            }
        return summary | {
            "pass_at_k": {
                k: math.fsum(case["pass_at_k"][k] for case in cases) / len(cases)
                for k in map(str, ks)
            },
            "tasks_without_samples": list(map(json_text, without_samples)),
            "left_out": left_out,
        }


def _exposed(case: Case) -> int:
    return sum(check.exposed for check in case.checks)


def _counts(outcomes: Counter[str]) -> dict[str, Any]:
    kinds = [kind.value for kind in (*Outcome, *NotRunReason) if outcomes[kind]]
    return {
        "submissions": outcomes.total(),
        "passed": outcomes[Outcome.PASSED],
        "outcomes": {kind: outcomes[kind] for kind in kinds},
    }
