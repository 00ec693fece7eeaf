"""The words and table cells that all output formats share, so that they agree.

All text from here has been through `visible`; a format adds only its own quoting.
"""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from harness.errors import counted
from harness.model.case import Case, Implementation, Role
from harness.model.check import Check
from harness.model.results import Observation, Outcome, Result, Status
from harness.model.steps import (
    NONZERO,
    Call,
    Channel,
    Code,
    Condition,
    Criterion,
    DataFile,
    Pattern,
    Program,
    Step,
)
from harness.values.compare import USUAL_RULES, Compare
from harness.values.show import (
    ELLIPSIS,
    shorten,
    show,
    show_pair,
    spelled_out,
    visible,
)
from harness.values.tables import Table
from harness.values.text import TRIMMING_RULES

COLUMNS = ("Boundary fixture", "Actual", "Expected", "Outcome")
_STAGES = {
    Role.BUGGY: "1 / The failure",
    Role.PARTIAL: "2 / The unsuccessful fix",
    Role.REPAIRED: "3 / The verified repair",
}
_UNVERIFIED_STAGES = _STAGES | {Role.REPAIRED: "3 / The claimed repair"}
_NARROWEST_VALUE = 10
_CHANNEL_WORDS = {
    Channel.VALUE: "",
    Channel.MESSAGE: "message ",
    Channel.STDOUT: "prints ",
    Channel.STDERR: "stderr ",
    Channel.ARGS_AFTER: "arguments become ",
    Channel.EXIT: "exit status ",
}
_TEXT_NAMES = {
    Channel.VALUE: "the returned text",
    Channel.MESSAGE: "the message",
    Channel.STDOUT: "the printed text",
    Channel.STDERR: "standard error",
}
_NO_ERROR = "no error"


class RowText(NamedTuple):
    name: str
    actual: str
    expected: str
    outcome: str


def heading(case: Case) -> str:
    return visible(" / ".join(filter(None, (case.id, case.category))))


def stage_title(implementation: Implementation, verified: bool) -> str:
    """A repair that fails a check is not called verified."""
    titles = _STAGES if verified else _UNVERIFIED_STAGES
    title = titles[implementation.role]
    if implementation.name != implementation.role:
        title += f" ({implementation.name})"
    return title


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


def exposed_note(checks: Iterable[Check]) -> str:
    """What every output says of `exposed` checks, or "" if there are none."""
    count = sum(check.exposed for check in checks)
    if not count:
        return ""
    verb, subject = ("is", "its") if count == 1 else ("are", "their")
    return (
        f"{counted(count, 'check')} {verb} exposed: {subject} assertions run in the same process "
        "as the code under test, so hostile code could forge a pass."
    )


def check_name(check: Check) -> str:
    name = visible(check.name)
    return f"{name} (exposed)" if check.exposed else name


def size_text(size: int) -> str:
    if size < 1000:
        return counted(size, "byte")
    return f"{size / 1000:.1f} KB" if size < 999_950 else f"{size / 1e6:.1f} MB"


def rules_text(check: Check) -> str:
    """How the check's steps are compared, or "" for the usual way."""
    if all(step.compare == USUAL_RULES for step in check.steps):
        return ""
    rules = dict.fromkeys(rule for step in check.steps for rule in _rules(step))
    return f"Compared: {', '.join(rules)}." if rules else ""


def _rules(step: Step) -> Iterator[str]:
    compare = step.compare
    applies = {
        "types must match": compare.strict_types,
        "any kind of sequence": compare.any_sequence,
        "in any order": compare.ignore_order,
        "keys in order": compare.key_order,
        "no subclass of the exception": compare.exact_class and step.raises,
        "character by character": compare.text == "exact",
        "spaces around lines do not count": compare.text in TRIMMING_RULES,
        "numbers by their value": compare.text == "numbers",
        "word by word": compare.text == "tokens",
        "the text may stand anywhere": compare.text == "contains",
        "in any letter case": compare.ignore_case,
        "without prompts": compare.ignore_prompts,
    }
    yield from (words for words in applies if applies[words])
    if tolerance := compare.tolerance:
        yield f"within {tolerance.abs:g} absolute or {tolerance.rel:g} relative"


def call_text(check: Check, limit: int | None = None) -> str:
    """What a check runs, on one line."""
    step = check.steps[0]
    if isinstance(step.action, Code):
        text = "; ".join(" ".join(source_of(each, limit).split()) for each in check.steps)
    else:
        text = source_of(step, limit)
        if step.stdin is not None:
            text += f" < {value_text(step.stdin, limit)}"
    return shorten(visible(text), limit)


def source_of(step: Step, limit: int | None, program: str = "program") -> str:
    match step.action:
        case Call() as call:
            return call.text(limit)
        case Code(source):
            return source
        case Program(argv):
            return " ".join([program, *map(shlex.quote, argv)])


def value_text(value: object, limit: int | None) -> str:
    """A `!file` is named, and never read."""
    if isinstance(value, DataFile):
        return visible(f"{value.name} ({size_text(value.size)})")
    if isinstance(value, Pattern):
        return shorten(f"a match for /{spelled_out(value.regex)}/", limit)
    if isinstance(value, Condition):
        return shorten(visible(f"satisfies {_condition_text(value)}"), limit)
    return show(value, limit)


def _condition_text(condition: Condition) -> str:
    """On one line, and without the lines that only import."""
    lines = [line.strip() for line in condition.source.split("\n") if line.strip()]
    kept = [line for line in lines if ";" in line or line not in condition.imports]
    return "; ".join(kept).replace(":; ", ": ")


def on_channel(channel: Channel, file: str, value: object, text: str) -> str:
    """`text` is the value as it is shown."""
    if channel is Channel.FILES_AFTER:
        return f"no file {visible(file)}" if value is None else f"{visible(file)} holds {text}"
    if channel is Channel.STDOUT and value == "":
        return "prints nothing"
    if channel is Channel.EXIT and value == NONZERO:
        text = "other than 0"
    return _CHANNEL_WORDS[channel] + text


def row(observation: Observation, limit: int | None = None) -> RowText:
    """A table's row. Values longer than `limit` are cut around their first difference."""
    actual, expected = _cells(observation, limit)
    return RowText(
        check_name(observation.check), actual, expected, outcome_label(observation.outcome)
    )


def _cells(observation: Observation, limit: int | None) -> tuple[str, str]:
    actual, expected = _value_cells(observation, limit)
    if observation.raises:
        expected = f"raises {visible(observation.raises)}"
        if observation.check.is_program:
            actual = _NO_ERROR
    elif not (observation.expectation or observation.check.is_plain_call):
        actual = expected = _NO_ERROR
    if observation.error:
        actual = shorten(visible(observation.error.summary), limit)
    return actual, expected


def _value_cells(observation: Observation, limit: int | None) -> tuple[str, str]:
    channel = observation.channel
    has_pair = are_compared(observation)
    if has_pair and not observation.expectation:
        # A returned value has no wording of its own.
        width = limit and max(limit, _NARROWEST_VALUE)
        return show_pair(observation.actual, observation.expected, width)
    file = observation.expectation.file if observation.expectation else ""
    room = limit
    if limit:
        # `...` stands for any value that has no wording of its own.
        words = on_channel(channel, file, ..., "")
        room = max(limit - len(words), _NARROWEST_VALUE)
    if has_pair:
        actual, expected = show_pair(*_without_loose_ends(observation), room)
    else:
        actual = value_text(observation.actual, room)
        expected = value_text(observation.expected, room)
    if is_searched(observation):
        expected = shorten(f"text with {expected} in it", room)
    if observation.first_line > 1:
        # Both are excerpts.
        actual, expected = (
            text if text.startswith(ELLIPSIS) else shorten(ELLIPSIS + text, room)
            for text in (actual, expected)
        )

    def cell(value: object, text: str) -> str:
        whole = on_channel(channel, file, value, text)
        # In a narrow cell, the difference matters more than the channel's name.
        return text if limit and len(whole) > limit else whole

    return cell(observation.actual, actual), cell(observation.expected, expected)


def _without_loose_ends(observation: Observation) -> tuple[object, object]:
    """The line end after printed text does not count, so it must not look like a difference."""
    actual, expected = observation.actual, observation.expected
    is_loose = observation.channel is not Channel.VALUE and rules_of(observation).text != "exact"
    if is_loose and type(actual) is type(expected) is str and actual.rstrip() != expected.rstrip():
        return actual.rstrip(), expected.rstrip()
    return actual, expected


def are_compared(observation: Observation) -> bool:
    """Is the row about two values that differ?"""
    if observation.passed or observation.error or observation.raises:
        return False
    return not (is_searched(observation) or isinstance(observation.expected, Criterion))


def is_searched(observation: Observation) -> bool:
    """Is the row about a text that may stand anywhere in the actual one?"""
    return rules_of(observation).text == "contains" and type(observation.expected) is str


def subject_of(observation: Observation) -> str:
    """What the row's text or table is, such as "the printed text"."""
    if type(observation.expected) is Table:
        return "the table"
    if observation.channel in _TEXT_NAMES:
        return _TEXT_NAMES[observation.channel]
    return visible(observation.expectation.file) if observation.expectation else ""


def rules_of(observation: Observation) -> Compare:
    return observation.check.steps[observation.step].compare
