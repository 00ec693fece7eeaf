"""The words and table cells that all output formats share, so that they agree.

All text from here has been through `visible`; a format adds only its own quoting.
"""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from harness.errors import InputError, counted
from harness.model.case import Case, Implementation, Role
from harness.model.check import Check
from harness.model.results import Failure, Frame, Observation, Outcome, Result, Status
from harness.model.steps import (
    NONZERO,
    Call,
    Channel,
    Code,
    Content,
    DataFile,
    Pattern,
    Program,
    Step,
)
from harness.reports.marks import DiffLine, Piece, mark_pair
from harness.reports.table_diff import table_diff
from harness.reports.text_diff import LINE_END, SPACE, text_diff
from harness.values.compare import Compare, equal, first_difference
from harness.values.show import (
    shorten,
    show,
    show_call,
    show_difference,
    show_pair,
    spelled_out,
    visible,
)
from harness.values.tables import Table

COLUMNS = ("Boundary fixture", "Actual", "Expected", "Outcome")
_STAGES = {
    Role.BUGGY: "1 / The failure",
    Role.PARTIAL: "2 / The unsuccessful fix",
    Role.REPAIRED: "3 / The verified repair",
}
_UNVERIFIED_STAGES = _STAGES | {Role.REPAIRED: "3 / The claimed repair"}
# From this many characters on, a note says where two values differ.
_LONG_VALUE = 40
_NARROWEST_VALUE = 10
_MOST_INPUT_LINES = 12
_MOST_SHARED_FILES = 2
_LONGEST_FILE_SHOWN = 2000
_WIDEST_CELL_ABOVE_A_DIFF = 160
_MOST_CODE_LINES = 40
_MOST_EARLIER_STEPS = 20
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
_LONGEST_VALUE_BESIDE_A_DIFF = 70
_NO_ERROR = "no error"
_INDENT = " " * len("Expected: ")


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
    return visible(check.name) + " (exposed)" * check.exposed


def size_text(size: int) -> str:
    if size < 1000:
        return counted(size, "byte")
    return f"{size / 1000:.1f} KB" if size < 999_950 else f"{size / 1e6:.1f} MB"


def rules_text(check: Check) -> str:
    """How the check's steps are compared, or "" for the usual way."""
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
        text = "; ".join(" ".join(_source_of(each, limit).split()) for each in check.steps)
    else:
        text = _source_of(step, limit)
        text += "" if step.stdin is None else f" < {_value(step.stdin, limit)}"
    return shorten(visible(text), limit)


def _source_of(step: Step, limit: int | None, program: str = "program") -> str:
    match step.action:
        case Call(function, args, kwargs):
            return show_call(function, args, kwargs, limit)
        case Code(source):
            return source
        case Program(argv):
            return " ".join([program, *map(shlex.quote, argv)])


def _value(value: object, limit: int | None) -> str:
    """A `!file` is named, and never read."""
    if isinstance(value, DataFile):
        return visible(f"{value.name} ({size_text(value.size)})")
    if isinstance(value, Pattern):
        return shorten(f"a match for /{spelled_out(value.regex)}/", limit)
    return show(value, limit)


def _on_channel(channel: Channel, file: str, value: object, text: str) -> str:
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
    error, channel = observation.error, observation.channel
    file = observation.expectation.file if observation.expectation else ""
    values = observation.actual, observation.expected
    room = limit and max(limit - len(_on_channel(channel, file, ..., "")), _NARROWEST_VALUE)
    if _are_compared(observation):
        texts = show_pair(*_without_loose_ends(observation), room)
    else:
        texts = _value(values[0], room), _value(values[1], room)
    # In a narrow cell, the difference matters more than the channel's name.
    actual, expected = (
        text if limit and len(whole) > limit else whole
        for value, text in zip(values, texts, strict=True)
        for whole in [_on_channel(channel, file, value, text)]
    )
    if observation.raises:
        expected = f"raises {visible(observation.raises)}"
        actual = _NO_ERROR if observation.check.is_program else actual
    elif not (observation.expectation or observation.check.is_plain_call):
        actual = expected = _NO_ERROR
    return shorten(visible(error.summary), limit) if error else actual, expected


def _without_loose_ends(observation: Observation) -> tuple[object, object]:
    """The line end after printed text does not count, so it must not look like a difference."""
    actual, expected = observation.actual, observation.expected
    is_loose = observation.channel is not Channel.VALUE and _rules_of(observation).text != "exact"
    if is_loose and type(actual) is type(expected) is str and actual.rstrip() != expected.rstrip():
        return actual.rstrip(), expected.rstrip()
    return actual, expected


def _are_compared(observation: Observation) -> bool:
    """Is the row about two values that differ?"""
    has_no_pair = observation.error or observation.raises
    return not (observation.passed or has_no_pair or isinstance(observation.expected, Pattern))


def _rules_of(observation: Observation) -> Compare:
    return observation.check.steps[observation.step].compare


def explanation(observation: Observation, file_name: str) -> list[str]:
    """Lines that say more than the row does: where it raised, or where two values differ."""
    if observation.passed:
        return []
    if error := observation.error:
        return [visible(error.summary), *_places(error, observation, file_name)]
    if observation.note:
        return [visible(observation.note)]
    if observation.raises:
        did = "ended" if observation.check.is_program else "returned a value"
        return [visible(f"{did} and did not raise {observation.raises}")]
    if not _are_compared(observation) or len(show(observation.expected, _LONG_VALUE)) < _LONG_VALUE:
        return []
    return _where_values_differ(observation.actual, observation.expected, _rules_of(observation))


def _places(error: Failure, observation: Observation, file_name: str) -> Iterator[str]:
    """The line that failed, and then each that led to it."""
    if error.line:
        yield _place(Frame(error.file, error.line, error.code), file_name)
    yield from (f"called from {_place(each, file_name)}" for each in reversed(error.callers))
    action = observation.check.steps[observation.step].action
    if error.in_setup:
        yield "in the setup" + f", at its line {error.step_line}" * bool(error.step_line)
    elif error.step_line and isinstance(action, Code):
        lines = action.source.strip("\n").split("\n")
        code = "".join(action.source.split("\n")[error.step_line - 1 : error.step_line]).strip()
        where = f"step {observation.step + 1}" + f", line {error.step_line}" * (len(lines) > 1)
        yield spelled_out(f"in {where}: {shorten(code, 200)}")


def _place(frame: Frame, file_name: str) -> str:
    return f"{visible(frame.file or file_name)}:{frame.line}: {spelled_out(frame.code)}"


def _where_values_differ(actual: object, expected: object, rules: Compare) -> list[str]:
    difference = first_difference(actual, expected, rules)
    if not difference:
        return []
    path = "".join(f"[{show(step, _LONG_VALUE)}]" for step in difference.path)
    if note := _missing_or_extra(difference.actual, difference.expected, path, rules):
        return [note]
    return [f"first difference {show_difference(difference)}"] if path else []


def _missing_or_extra(actual: Any, expected: Any, path: str, rules: Compare) -> str:
    """For two collections of one kind, the first item that only one of them has."""
    kind = type(expected)
    if type(actual) is kind is Table:
        return _table_shapes(actual, expected)
    if type(actual) is not kind or kind not in (list, tuple, dict, set, frozenset):
        return ""
    if kind in (list, tuple):
        if len(actual) == len(expected):
            return ""
        sizes = f"{counted(len(actual), 'item')}, expected {len(expected):,}"
        sizes = f"at {path}: {sizes}" if path else sizes
        if rules.ignore_order:
            return sizes
        pairs = enumerate(zip(actual, expected, strict=False))
        shorter, longer = sorted((actual, expected), key=len)
        index = next((i for i, pair in pairs if not equal(*pair, rules)), len(shorter))
        if index < len(shorter) and not equal(shorter[index], longer[index + 1], rules):
            mine, theirs = show_pair(actual[index], expected[index], _LONG_VALUE)
            return f"{sizes}; first difference at {path}[{index}]: {mine}, expected {theirs}"
        state = "missing" if longer is expected else "extra"
        return f"{sizes}; {show(longer[index], _LONG_VALUE)} is {state} at {path}[{index}]"
    for state, these, others in (("missing", expected, actual), ("extra", actual, expected)):
        if items := [show(each, _LONG_VALUE) for each in these if each not in others]:
            what = "the key " * (kind is dict) + min(items)
            more = f", and {len(items) - 1:,} more" * (len(items) > 1)
            return f"{what} is {state}{f' at {path}' * bool(path)}{more}"
    return ""


def _table_shapes(actual: Table, expected: Table) -> str:
    if actual.columns != expected.columns:
        mine, theirs = (
            "a series" if each is None else f"the columns {show(each, 2 * _LONG_VALUE)}"
            for each in (actual.columns, expected.columns)
        )
        return f"{mine}, expected {theirs}"
    sizes = len(actual.rows), len(expected.rows)
    return f"{counted(sizes[0], 'row')}, expected {sizes[1]:,}" * (sizes[0] != sizes[1])


def input_lines(
    check: Check,
    program: str,
    limit: int,
    files: Mapping[str, Content] | None = None,
    last_step: int | None = None,
) -> list[str]:
    """What a check is given and runs, like a session at Python's prompt.

    `program` is the file that a program is started as, and `files` are the case's. With
    `last_step`, the steps before it held, and the lines end where that step's result would stand.
    """
    lines, files = [], files or {}
    if len(files) > _MOST_SHARED_FILES:
        # Their contents would stand above every check of the case, and bury what it is about.
        lines, files = [shorten(visible(f"Files: {', '.join(files)}"), limit)], {}
    for name, content in {**files, **check.files}.items():
        lines += _content_lines(f"File {visible(name)}:", content, limit)
    if check.setup:
        lines += ["# setup", *_prompted(check.setup, limit), "# steps"]
    steps = check.steps if last_step is None else check.steps[: last_step + 1]
    if last_step and (skipped := last_step - _MOST_EARLIER_STEPS) > 0:
        lines, steps = [*lines, f"# {counted(skipped, 'earlier step')}"], steps[skipped:]
    for number, step in enumerate(steps, 1):
        source = _source_of(step, limit, f"python {program}")
        if check.is_program:
            lines.append(shorten(visible(f"$ {source}"), limit))
        else:
            lines += _prompted(source, limit) if lines or check.sequence else [visible(source)]
        if step.stdin is not None:
            lines += _content_lines("Standard input:", step.stdin, limit)
        if number < len(steps):
            results = [f"raises {visible(step.raises)}"] if step.raises else []
            results += (
                _on_channel(each.channel, each.file, each.value, _value(each.value, limit))
                for each in step.expectations
            )
            lines += (text + "  # as expected" * (last_step is not None) for text in results)
    return lines


def _prompted(source: str, limit: int) -> list[str]:
    first, *others = _first_lines(source.strip("\n"), _MOST_CODE_LINES, limit)
    return [f">>> {first}", *(f"... {line}" for line in others)]


def _content_lines(label: str, content: Content, limit: int) -> list[str]:
    # A student cannot open the case's files, so a short text is shown in place of its name.
    if isinstance(content, DataFile) and content.size <= _LONGEST_FILE_SHOWN:
        with suppress(InputError):
            content = content.read_text()
    if not isinstance(content, str) or "\n" not in content.removesuffix("\n"):
        return [f"{label} {_value(content, limit)}"]
    return [label, *(f"  {line}" for line in _first_lines(content, _MOST_INPUT_LINES, limit))]


def _first_lines(text: str, most: int, limit: int) -> list[str]:
    lines = text.removesuffix("\n").split("\n")
    shown = [spelled_out(shorten(line, limit), keep="\t") for line in lines[:most]]
    return shown + [f"[{counted(len(lines) - most, 'more line')}]"] * (len(lines) > most)


def printed_diff(observation: Observation) -> list[DiffLine]:
    """The diff of a row about two texts or two tables. One line that was returned needs none."""
    actual, expected, rules = observation.actual, observation.expected, _rules_of(observation)
    if _are_compared(observation) and type(actual) is type(expected) is Table:
        return table_diff(actual, expected, rules)
    if not (_are_compared(observation) and type(actual) is type(expected) is str):
        return []
    if observation.channel in (Channel.VALUE, Channel.MESSAGE) and "\n" not in actual + expected:
        return []
    if observation.channel is Channel.VALUE and not rules.text:
        rules = replace(rules, text="exact")
    return text_diff(actual, expected, rules, observation.first_line)


class Account(NamedTuple):
    """All that is said about one check's result. Each format only lays it out.

    `given` is the input, up to the step that decided. It is one bare call if `is_one_call`.
    `notes` do not repeat the row.
    """

    given: list[str]
    is_one_call: bool
    row: RowText
    # The row's two values again, cut where they differ.
    actual: list[Piece]
    expected: list[Piece]
    notes: list[str]
    diff: list[DiffLine]
    # What the diff is of.
    subject: str
    hint: str

    @property
    def diff_title(self) -> str:
        changed = "".join(line.text for line in self.diff if line.sign in "-+")
        signs = {SPACE: "a space", LINE_END: "a line end"}
        legend = "".join(f", {sign} is {signs[sign]}" for sign in signs if sign in changed)
        return f"Difference in {self.subject} (- expected, + actual{legend})"

    @property
    def diff_lines(self) -> list[str]:
        return [line.text if line.sign == "@" else f"{line.sign} {line.text}" for line in self.diff]

    @property
    def shows_values(self) -> bool:
        """Two long texts on one line each add nothing to their diff."""
        longest = max(len(self.row.actual), len(self.row.expected))
        return not self.diff or longest <= _LONGEST_VALUE_BESIDE_A_DIFF

    @property
    def result_lines(self) -> list[str]:
        """The input, both values and the notes, as plain text."""
        values = [f"Expected: {self.row.expected}", f"Actual:   {self.row.actual}"]
        values *= self.shows_values
        given = [f"Input:    {self.given[0]}"] if self.is_one_call else self.given
        return [*given, *values, *(_INDENT + note for note in self.notes)]

    @property
    def closing_lines(self) -> list[str]:
        """The diff and the hint, as plain text."""
        diff = [f"{self.diff_title}:", *self.diff_lines] if self.diff else []
        return diff + (f"Hint: {self.hint}".split("\n") if self.hint else [])

    @property
    def lines(self) -> list[str]:
        return self.result_lines + self.closing_lines


def names_the_file(observation: Observation) -> bool:
    """Can `account` or `explanation` mention the implementation's file?"""
    return bool(observation.error) or observation.check.is_program


def account(
    observation: Observation, file_name: str, limit: int, files: Mapping[str, Content] | None = None
) -> Account:
    """`file_name` is the implementation's, and `files` are the case's."""
    check, diff = observation.check, printed_diff(observation)
    is_repeated = diff and not check.is_plain_call
    cells = row(observation, min(limit, _WIDEST_CELL_ABOVE_A_DIFF) if is_repeated else limit)
    actual, expected = [Piece(cells.actual)], [Piece(cells.expected)]
    if _are_compared(observation):
        actual, expected = mark_pair(cells.actual, cells.expected, _rules_of(observation))
    file = observation.expectation.file if observation.expectation else ""
    was_tried = observation.outcome not in (Outcome.PASSED, Outcome.SKIPPED)
    return Account(
        input_lines(check, file_name, limit, files, observation.step),
        check.is_plain_call and not files,
        cells,
        actual,
        expected,
        explanation(observation, file_name)[bool(observation.error) :],
        diff,
        "the table"
        if type(observation.expected) is Table
        else _TEXT_NAMES.get(observation.channel) or visible(file),
        visible(check.hint.strip(), keep="\n") if was_tried else "",
    )
