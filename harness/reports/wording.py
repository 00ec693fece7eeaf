"""What every format says about a stage and a row, so that no two of them disagree.

All text from here has been through `visible`; a format adds only its own quoting.
"""

from typing import NamedTuple

from harness.model.case import Case, Check, Implementation, Role
from harness.model.results import Observation, Outcome, Result
from harness.values.compare import first_difference
from harness.values.show import shorten, show, show_call, show_difference, show_pair, visible

COLUMNS = ("Boundary fixture", "Actual", "Expected", "Outcome")
_STAGES = {
    Role.BUGGY: "1 / The failure",
    Role.PARTIAL: "2 / The unsuccessful fix",
    Role.REPAIRED: "3 / The verified repair",
}
_OUTCOMES = {
    Outcome.PASSED: "Passed",
    Outcome.FAILED: "Failed",
    Outcome.ERROR: "Error",
    Outcome.TIMEOUT: "Timeout",
    Outcome.MEMORY: "Memory",
    Outcome.CRASHED: "Crashed",
    Outcome.SKIPPED: "Skipped",
}
# Two values shorter than this can be told apart at a glance.
_GLANCE = 40


class RowText(NamedTuple):
    name: str
    actual: str
    expected: str
    outcome: str


def heading(case: Case) -> str:
    return visible(" / ".join(filter(None, (case.id, case.category))))


def stage_title(implementation: Implementation, verified: bool = True) -> str:
    """A repair that fails a check is not called verified."""
    title = _STAGES[implementation.role]
    title = title if verified else title.replace("verified", "claimed")
    return (
        title if implementation.name == implementation.role else f"{title} ({implementation.name})"
    )


def exit_label(result: Result) -> str:
    return "Exit 0" if result.passed else "Exit 1"


def outcome_label(outcome: Outcome) -> str:
    return _OUTCOMES[outcome]


def percentage(part: float, whole: float = 1) -> float:
    """To one decimal place. Nearly all is never 100, nor nearly none 0."""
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
    return RowText(visible(check.name), actual, expected, _OUTCOMES[observation.outcome])


def explanation(observation: Observation, file_name: str) -> list[str]:
    """Lines that say more than the row does: where it raised, or where two values part."""
    check, error = observation.check, observation.error
    if observation.passed:
        return []
    if error:
        place = [f"{file_name}:{error.line}: {error.code}"] if error.line else []
        return [visible(line) for line in (error.summary, *place)]
    if observation.note or check.raises:
        return [visible(observation.note or f"returned a value and did not raise {check.raises}")]
    difference = first_difference(observation.actual, check.expected, check.compare)
    if difference and difference.path and len(show(check.expected, _GLANCE)) >= _GLANCE:
        return [f"first difference {show_difference(difference)}"]
    return []
