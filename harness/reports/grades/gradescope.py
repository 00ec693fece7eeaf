"""One student's `results.json`, as a Gradescope autograder must leave it."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from harness.grading.model import Row
from harness.reports.grades.disclosure import printed, student_view
from harness.reports.grades.figures import totals
from harness.reports.grades.sheet import cause_of
from harness.values.show import visible


def results_json(rows: Sequence[Row]) -> str:
    tests = [test for row in rows for test in _tests(row)]
    document = {"score": totals(rows)[0], "stdout_visibility": "hidden", "tests": tests}
    if notes := [f"{row.case.id}: {row.problem}" for row in rows if row.problem and row.score]:
        document |= {"output": visible("\n".join(notes), keep="\n"), "output_format": "text"}
    return json.dumps(document, indent=2, allow_nan=False) + "\n"


def _tests(row: Row) -> Iterator[dict[str, Any]]:
    view, case = student_view(row), row.case.id
    if not row.observations:
        yield _test(case, False, 0, row.max_score, [f"Nothing could be run: {view.problem}."])
    for each in view.shown:
        lines = view.account(each).lines
        if cause := cause_of(each, row, view):
            lines.append(f"Likely cause: {cause}")
        lines += ["", "Your code printed:", printed(each)] * bool(each.output)
        name, points = f"{case}: {view.name_of(each.check)}", each.check.points
        yield _test(name, each.passed, points if each.passed else 0, points, lines)
    if view.hidden_count:
        # Hidden checks share one entry, because separate entries would show which ones failed.
        yield _test(
            f"{case}: hidden checks",
            view.hidden_passed == view.hidden_count,
            view.hidden_score,
            view.hidden_max_score,
            [view.hidden_line, *filter(None, [view.problem])],
        )


def _test(name: str, passed: bool, score: float, most: float, lines: list[str]) -> dict[str, Any]:
    return {
        "name": visible(name),
        "name_format": "text",
        "status": "passed" if passed else "failed",
        "score": score,
        "max_score": most,
        "output": visible("\n".join(lines), keep="\n\t"),
        "output_format": "text",
        "visibility": "visible",
    }
