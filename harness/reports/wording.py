"""The words and table cells that all output formats share, so that they agree.

All text from here has been through `visible`; a format adds only its own quoting.
"""

from collections import Counter
from typing import NamedTuple

from harness.model.case import Case, Implementation, Role
from harness.model.check import Check
from harness.model.results import Observation, Outcome, Result, Status
from harness.values.compare import first_difference
from harness.values.show import shorten, show, show_call, show_difference, show_pair, visible

COLUMNS = ("Boundary fixture", "Actual", "Expected", "Outcome")
_STAGES = {
    Role.BUGGY: "1 / The failure",
    Role.PARTIAL: "2 / The unsuccessful fix",
    Role.REPAIRED: "3 / The verified repair",
}
_UNVERIFIED_STAGES = _STAGES | {Role.REPAIRED: "3 / The claimed repair"}
# From this many characters on, a note says where two values differ.
_LONG_VALUE = 40


class RowText(NamedTuple):
    name: str
    actual: str
    expected: str
    outcome: str


def heading(case: Case) -> str:
    return visible(" / ".join(filter(None, (case.id, case.category))))


def stage_title(implementation: Implementation, verified: bool = True) -> str:
    """A repair that fails a check is not called verified."""
    title = (_STAGES if verified else _UNVERIFIED_STAGES)[implementation.role]
    return (
        title if implementation.name == implementation.role else f"{title} ({implementation.name})"
    )


def exit_label(result: Result) -> str:
    return "Exit 0" if result.passed else "Exit 1"


def outcome_label(outcome: Outcome) -> str:
    return outcome.capitalize()


def status_counts(statuses: Counter[Status]) -> str:
    return ", ".join(f"{statuses[status]:,} {status}" for status in Status if statuses[status])


def percentage(part: float, whole: float = 1) -> float:
    """Round to one decimal place, but give 100 only for all, and 0 only for none."""
    rounded = round(100 * part / whole, 1) if whole else 0
    return min(max(rounded, 0.1), 99.9) if 0 < part < whole else rounded


def call_text(check: Check, limit: int | None = None) -> str:
    return visible(show_call(check.call.function, check.call.args, check.call.kwargs, limit))


def row(observation: Observation, limit: int | None = None) -> RowText:
    """A table's row. Values longer than `limit` are cut around their first difference."""
    check, error = observation.check, observation.error
    if error or check.raises:
        actual = (
            shorten(visible(error.summary), limit) if error else show(observation.actual, limit)
        )
        expected = (
            f"raises {visible(check.raises)}" if check.raises else show(check.expected, limit)
        )
    elif observation.passed:
        actual, expected = show(observation.actual, limit), show(check.expected, limit)
    else:
        actual, expected = show_pair(observation.actual, check.expected, limit)
    return RowText(visible(check.name), actual, expected, outcome_label(observation.outcome))


def explanation(observation: Observation, file_name: str) -> list[str]:
    """Lines that say more than the row does: where it raised, or where two values differ."""
    check, error = observation.check, observation.error
    if observation.passed:
        return []
    if error:
        place = [f"{file_name}:{error.line}: {error.code}"] if error.line else []
        return [visible(line) for line in (error.summary, *place)]
    if observation.note or check.raises:
        return [visible(observation.note or f"returned a value and did not raise {check.raises}")]
    difference = first_difference(observation.actual, check.expected, check.compare)
    if difference and difference.path and len(show(check.expected, _LONG_VALUE)) >= _LONG_VALUE:
        return [f"first difference {show_difference(difference)}"]
    return []
