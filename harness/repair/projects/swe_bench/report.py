"""Writes the files that SWE-bench's harness writes: a report for each prediction, and a summary.

Tasks need different environments, so one folder gathers the results of several runs.
"""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.errors import InputError, Problem
from harness.repair.projects.results import Assessment
from harness.repair.projects.swe_bench.records import Prediction, patch_bytes
from harness.repair.projects.swe_bench.resolving import Resolution
from harness.support.files import as_typed
from harness.support.json_lines import read_objects
from harness.support.transaction import Transaction

_SCHEMA_VERSION = 2


@dataclass(frozen=True)
class JudgedPrediction:
    prediction: Prediction
    assessment: Assessment
    resolution: Resolution


def report_data(judged: JudgedPrediction) -> dict[str, Any]:
    prediction, resolution = judged.prediction, judged.resolution
    data: dict[str, Any] = {
        "patch_is_None": prediction.patch is None,
        "patch_exists": not prediction.is_empty,
        "patch_successfully_applied": resolution.failures is not None,
        "resolved": bool(resolution.resolved),
        "infra_failure": resolution.resolved is None,
    }
    if resolution.resolved is None:
        data["infra_failure_reason"] = resolution.why_unknown
    if resolution.failures is not None:
        data["tests_status"] = {
            "FAIL_TO_PASS": _divided(prediction.task.fail_to_pass, resolution.failures),
            "PASS_TO_PASS": _divided(prediction.task.pass_to_pass, resolution.failures),
            "FAIL_TO_FAIL": _divided((), ()),
            "PASS_TO_FAIL": _divided((), ()),
        }
    return data


def _divided(names: Sequence[str], failures: Collection[str]) -> dict[str, list[str]]:
    return {
        "success": [name for name in names if name not in failures],
        "failure": [name for name in names if name in failures],
    }


class ReportFolder:
    """Holds `MODEL/ID/report.json` and `MODEL.RUN.json`, where RUN is the folder's own name."""

    def __init__(
        self, folder: Path, predictions: Sequence[Prediction], task_ids: Collection[str]
    ) -> None:
        self._folder = folder
        self._predictions = predictions
        self._task_ids = task_ids

    def add(self, judged: JudgedPrediction) -> None:
        """Each is stored at once, so that an interrupt loses only the work that is under way."""
        prediction = judged.prediction
        report = _encoded({prediction.task.id: report_data(judged)})
        patch = patch_bytes(prediction.patch)
        self._publish({_report_path(prediction): report, _patch_path(prediction): patch})

    def write_summaries(self) -> None:
        run = self._folder.resolve().name
        models = dict.fromkeys(each.model for each in self._predictions)
        self._publish({f"{model}.{run}.json": _encoded(self._summary(model)) for model in models})

    def _publish(self, files: dict[str, bytes]) -> None:
        with Transaction(self._folder) as transaction:
            for path, content in files.items():
                transaction.write(path, content)
            transaction.commit(files)

    def _summary(self, model: str) -> dict[str, Any]:
        own = [each for each in self._predictions if each.model == model]
        submitted = {each.task.id for each in own}
        empty = {each.task.id for each in own if each.is_empty}
        reports = {
            each.task.id: report
            for each in own
            if not each.is_empty and (report := self._stored_report(each))
        }
        unknown = {name for name, each in reports.items() if each.get("infra_failure")}
        completed = {name for name, each in reports.items() if "tests_status" in each} - unknown
        resolved = {name for name in completed if reports[name].get("resolved")}
        groups: dict[str, Collection[str]] = {
            "submitted": submitted,
            "completed": completed,
            "resolved": resolved,
            "unresolved": completed - resolved,
            "infra_failure": unknown,
            "ambiguous_failure": (),
            "empty_patch": empty,
            "error": reports.keys() - completed,
        }
        summary: dict[str, Any] = {"total_instances": len(self._task_ids)}
        summary |= {f"{name}_instances": len(ids) for name, ids in groups.items()}
        summary |= {f"{name}_ids": sorted(ids) for name, ids in groups.items()}
        summary["incomplete_ids"] = sorted(set(self._task_ids) - reports.keys() - empty)
        summary["failure_reasons"] = {
            name: reports[name].get("infra_failure_reason") for name in sorted(unknown)
        }
        return summary | {"schema_version": _SCHEMA_VERSION}

    def _stored_report(self, prediction: Prediction) -> dict[str, Any] | None:
        """None if there is none, or if it is about an earlier patch."""
        patch = self._folder / _patch_path(prediction)
        path = self._folder / _report_path(prediction)
        if not (path.is_file() and patch.is_file()):
            return None
        if patch.read_bytes() != patch_bytes(prediction.patch):
            return None
        reports = [entry.data.get(prediction.task.id) for entry in read_objects(path)]
        if len(reports) != 1 or not isinstance(reports[0], dict):
            cause = f"this is no report on `{prediction.task.id}`"
            raise InputError(
                Problem(as_typed(path), cause, "Remove it, and judge that task again.")
            )
        return reports[0]


def _report_path(prediction: Prediction) -> str:
    return f"{prediction.model}/{prediction.task.id}/report.json"


def _patch_path(prediction: Prediction) -> str:
    return f"{prediction.model}/{prediction.task.id}/patch.diff"


def _encoded(data: dict[str, Any]) -> bytes:
    return f"{json.dumps(data, indent=4)}\n".encode()
