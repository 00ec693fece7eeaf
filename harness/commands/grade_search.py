"""The work of `harness grade --search`: find passing submissions that differ from the repair."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from harness.errors import counted
from harness.grading.model import Submission, Task
from harness.grading.samples.completions import program_of
from harness.judging.runner import Runner
from harness.model.case import Case
from harness.model.record import json_text
from harness.repair.check import Checker, verdict_after
from harness.repair.defaults import DEFAULT_TRIES
from harness.repair.record import findings_data
from harness.repair.results import Findings
from harness.reports.verdict import found_in_one_line
from harness.values.show import visible

_MOST_SHOWN = 20
_VALUE_WIDTH = 60


class PassSearch:
    """Collects the submissions that pass. Those with the same code share one search."""

    def __init__(self) -> None:
        self.cases: Iterable[Case] = ()
        self._passing: dict[str, dict[Task, list[Submission]]] = defaultdict(dict)

    def add(self, submission: Submission) -> None:
        task = submission.work
        if isinstance(task, Task):
            self._passing[task.case].setdefault(task, []).append(submission._replace(sample=None))

    def run(self, runner: Runner) -> tuple[dict[str, Any], str]:
        """The summary's `search`, and its text."""
        searched = left_out = 0
        differences = []
        lines = []
        for case in self.cases:
            for submission, findings in self._search(runner, case):
                if findings is None or not (findings.tried or findings.lead):
                    left_out += 1
                    continue
                searched += 1
                if findings.counterexample or findings.lead:
                    differences.append(_record(case, submission, findings))
                    lines.append(_line(case, submission, findings))
        data = {"searched": searched, "not_searched": left_out, "differences": differences}
        return data, _text(lines, searched, left_out)

    def _search(self, runner: Runner, case: Case) -> Iterator[tuple[Submission, Findings | None]]:
        if not (tasks := self._passing.get(case.id)):
            return
        checker = Checker(runner, case)

        def search(task: Task) -> Findings | None:
            return checker.search(program_of(case, task).source, DEFAULT_TRIES, 0)

        for submissions, findings in zip(tasks.values(), runner.map(search, tasks), strict=True):
            yield from ((each, findings) for each in submissions)


def _record(case: Case, submission: Submission, findings: Findings) -> dict[str, Any]:
    return {
        "case": json_text(case.id),
        "submission": json_text(submission.name),
        "student": submission.student and json_text(str(submission.student)),
        "verdict": verdict_after(findings).value,
        **findings_data(findings, case),
    }


def _line(case: Case, submission: Submission, findings: Findings) -> str:
    who = visible(f"{submission.student or submission.name}, {case.id}")
    label = "counterexample" if findings.counterexample else "lead"
    return f"  {who}, {label}: {found_in_one_line(findings, _VALUE_WIDTH)}"


def _text(differences: list[str], searched: int, left_out: int) -> str:
    lines = []
    if searched or not left_out:
        total = counted(searched, "passing submission")
        lines += [f"Differ from the repair: {len(differences):,} of {total}. No score changed."]
    lines += differences[:_MOST_SHOWN]
    if len(differences) > _MOST_SHOWN:
        lines += [f"  {len(differences) - _MOST_SHOWN:,} more are in summary.json."]
    if left_out:
        lines += [f"{counted(left_out, 'passing submission')} could not be searched."]
        lines += ["  A search needs repaired code, and open checks, annotations or `inputs`."]
    return "\n".join(lines)
