"""Compares the results of a check's steps with their expectations, up to the first that fails.

Some comparisons cannot be made here: a `!pattern`, a `satisfies` and `accepts` all run in the
sandbox. Those are left open, and the judge settles them for a whole batch at once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from harness.errors import InputError
from harness.judging.inputs import STREAMS, reported
from harness.model.check import Check
from harness.model.results import Failure, FailureKind, Observation, Outcome
from harness.model.steps import (
    NONZERO,
    Channel,
    Condition,
    DataFile,
    Expectation,
    Pattern,
    Step,
    bytes_of,
)
from harness.sandbox.python.failures import UNREADABLE
from harness.sandbox.python.inside.protocol import MAX_PRINTED_PER_STEP
from harness.sandbox.python.reply import CUT_NOTICE, StepResult, decode_value
from harness.values.codec import Opaque
from harness.values.compare import Compare, equal, raised_as
from harness.values.show import shorten
from harness.values.text import MAX_KEPT_CHARACTERS, excerpts, same_text

# The channels on which `accepts` has the last word.
HOOK_CHANNELS = (Channel.VALUE, Channel.STDOUT, Channel.FILES_AFTER)
_VALUE_CHANNELS = (Channel.VALUE, Channel.ARGS_AFTER)
_OUTCOMES = {
    FailureKind.TIMEOUT: Outcome.TIMEOUT,
    FailureKind.MEMORY: Outcome.MEMORY,
    FailureKind.CRASH: Outcome.CRASHED,
    FailureKind.SKIPPED: Outcome.SKIPPED,
}
# A value whose JSON is this much longer than the expected one cannot equal it, and is not decoded.
# The factor covers the worst honest case, in which every `1` comes back as a Fraction.
_SIZE_FACTOR = 40
_SPARE_BYTES = 1 << 16
_KINDS = {b"[": "list", b"{": "collection"}
_EXIT_WELL = Expectation(Channel.EXIT, 0)


@dataclass
class Comparison:
    """One expectation against what was observed. `observation` is the row that it would give.

    While `is_open`, the outcome waits for a search or for `accepts`, which get the whole values.
    `actual_json` is for a condition, and stands in for an `actual` that was too large to decode.
    """

    observation: Observation
    is_open: bool = False
    actual: Any = None
    expected: Any = None
    actual_json: bytes = b""


def deciding(comparisons: Sequence[Comparison]) -> Observation:
    """The first that failed. If none did, the first of the last step that expects anything."""
    observations = [each.observation for each in comparisons]
    for observation in observations:
        if not observation.passed:
            return observation
    last_step = observations[-1].step
    return next(each for each in observations if each.step == last_step)


def not_reached(check: Check, failure: Failure, output: str = "", step: int = 0) -> Observation:
    """The row of a step that gave a failure in place of anything to compare."""
    outcome = _OUTCOMES.get(failure.kind, Outcome.ERROR)
    if check.exposed and failure.exception == "AssertionError" and not failure.while_loading:
        outcome = Outcome.FAILED
    own = check.steps[step]
    shown = None
    if own.expectations and not (own.raises or check.is_plain_call):
        shown = _start_of(own.expectations[0])
    return Observation(check, outcome, None, failure, output, step=step, expectation=shown)


def of_plain_value(check: Check, result: StepResult) -> Observation | None:
    """What a `Comparer` gives for a check that is one call, if that just returned a small value.

    It is the commonest row, and needs none of the work on steps and channels.
    """
    if not check.is_plain_call or check.raises:
        return None
    if result.output or result.observed or len(result.value_json) > _SPARE_BYTES or result.failure:
        return None
    actual = result.value
    passed = _holds(Channel.VALUE, actual, check.expected, check.steps[0].compare)
    return Observation(check, Outcome.PASSED if passed else Outcome.FAILED, actual)


class Comparer:
    """Compares one check. `results` has one for each of its setups, and then one for each step.

    A wrong text is kept whole up to `longest_whole` characters, and otherwise as an excerpt.
    """

    def __init__(
        self,
        check: Check,
        results: Sequence[StepResult],
        has_accepts: bool,
        output_bytes: int,
        longest_whole: int,
    ) -> None:
        self._check = check
        self._results = results
        self._has_accepts = has_accepts
        self._output_bytes = output_bytes
        self._longest_whole = longest_whole
        # What has been printed so far, and the index of the step that is being compared.
        self._output = ""
        self._index = 0

    def comparisons(self) -> list[Comparison]:
        if len(self._results) == 1 and (row := of_plain_value(self._check, self._results[0])):
            return [Comparison(row, self._has_accepts, row.actual, row.expected)]
        found = []
        for comparison in self._all():
            found.append(comparison)
            if not (comparison.observation.passed or comparison.is_open):
                break
        # Only an `exposed` check expects nothing. Its evidence is that each step finished.
        return found or [Comparison(self._row(Outcome.PASSED))]

    def _all(self) -> Iterator[Comparison]:
        """This is read only up to the first failure, so the code after one never runs."""
        setups = len(self._results) - len(self._check.steps)
        for result in self._results[:setups]:
            self._add_output(result.output)
            if failure := result.failure:
                failure = replace(failure, in_setup=not failure.while_loading)
                yield Comparison(not_reached(self._check, failure, self._output))
        for index, step in enumerate(self._check.steps):
            self._index = index
            result = self._results[setups + index]
            self._add_output(result.output)
            for channel in STREAMS:
                if result.reply and not step.expects(channel):
                    self._add_output(_stream(result, channel))
            yield from self._of_step(step, result)

    def _add_output(self, text: str) -> None:
        if not text:
            return
        if not self._output.endswith(CUT_NOTICE):
            self._output += text
        if len(self._output) > 3 * MAX_PRINTED_PER_STEP:
            self._output = self._output[: 2 * MAX_PRINTED_PER_STEP] + CUT_NOTICE

    def _row(self, outcome: Outcome, actual: object = None, **others: Any) -> Observation:
        if reply := self._results[-1].reply:
            others |= {"exit_code": reply.exit_code, "cpu_seconds": reply.cpu_seconds}
        return Observation(
            self._check, outcome, actual, output=self._output, step=self._index, **others
        )

    def _of_step(self, step: Step, result: StepResult) -> Iterator[Comparison]:
        failure = result.reported_failure
        is_exception = failure is not None and failure.kind is FailureKind.EXCEPTION
        classes = result.classes[:1] if step.compare.exact_class else result.classes
        if is_exception and raised_as(classes, step.raises):
            yield Comparison(self._row(Outcome.PASSED, error=failure))
        elif failure and not (is_exception and _is_expected_crash(step, result)):
            yield self._failed_with(failure, step, result)
        elif step.raises:
            actual, unreadable = _bounded_value(result.value_json, 0)
            row = self._row(Outcome.FAILED, _kept(actual, result.value_json, 0))
            yield self._failed_with(unreadable, step, result) if unreadable else Comparison(row)
        asked = reported(step)
        if len(result.observed) != len(asked):
            yield self._failed_with(UNREADABLE, step, result)
        sent = {(Channel.VALUE, ""): result.value_json}
        for expectation, text in zip(asked, result.observed, strict=True):
            sent[expectation.channel, expectation.file] = text
        for expectation in step.expectations:
            key = expectation.channel, expectation.file
            yield self._of_channel(step, expectation, result, sent.get(key))
        exit_code = result.reply.exit_code if result.reply else 0
        if exit_code and not (step.raises or step.expects(Channel.EXIT)):
            yield self._of_channel(step, _EXIT_WELL, result, None)

    def _failed_with(self, failure: Failure, step: Step, result: StepResult) -> Comparison:
        """What the step had printed by then is shown with the failure."""
        for channel in STREAMS:
            if result.reply and step.expects(channel):
                self._add_output(_stream(result, channel))
        for expectation, text in zip(reported(step), result.observed, strict=False):
            if expectation.channel in STREAMS and _is_text(text):
                self._add_output(_start(decode_value(text)[0] or ""))
        return Comparison(not_reached(self._check, failure, self._output, self._index))

    def _of_channel(
        self, step: Step, expectation: Expectation, result: StepResult, text: bytes | None
    ) -> Comparison:
        """`text` is the JSON that the child sent for the channel, if it sends one."""
        channel = expectation.channel
        expected = expected_value(expectation, step)
        size = len(self._check.expected_json) if self._check.is_plain_call else expectation.size
        is_whole = True
        if text is not None:
            actual, unreadable = _bounded_value(text, size)
            if unreadable:
                return self._failed_with(unreadable, step, result)
        elif channel is Channel.MESSAGE:
            actual = result.message
        elif channel in STREAMS:
            printed = _printed(result, channel)
            actual = _text(printed)
            is_whole = len(printed) <= self._output_bytes
        else:
            assert result.reply
            actual = result.reply.exit_code
        actual_json = text or b""

        if isinstance(expected, Condition):
            row = self._row(
                Outcome.FAILED, _kept(actual, actual_json, size), expectation=expectation
            )
            return Comparison(row, True, actual, expected, actual_json)
        if not is_whole:
            passed = is_open = False
        elif isinstance(expected, Pattern):
            passed = False
            is_open = isinstance(actual, str)
        else:
            passed = _holds(channel, actual, expected, step.compare)
            is_open = self._has_accepts and channel in HOOK_CHANNELS

        outcome = Outcome.PASSED if passed else Outcome.FAILED
        if channel in _VALUE_CHANNELS:
            shown = None if self._check.is_plain_call else expectation
            row = self._row(outcome, _kept(actual, actual_json, size), expectation=shown)
        else:
            row = self._text_row(
                outcome, actual, replace(expectation, value=expected), step.compare
            )
        undecoded = actual_json if _stays_undecoded(actual_json, size) else b""
        return Comparison(row, is_open, actual, expected, undecoded)

    def _text_row(
        self, outcome: Outcome, actual: object, expectation: Expectation, rules: Compare
    ) -> Observation:
        if outcome is Outcome.FAILED and self._can_keep_whole(actual, expectation.value):
            return self._row(outcome, actual, expectation=expectation)
        if isinstance(actual, str) and isinstance(expectation.value, str):
            part = excerpts(actual, expectation.value, rules, outcome is Outcome.PASSED)
            shown = replace(expectation, value=part.expected)
            return self._row(outcome, part.actual, expectation=shown, first_line=part.first_line)
        is_long = isinstance(actual, str | bytes) and len(actual) > MAX_KEPT_CHARACTERS
        first_line = 1 if is_long else 0
        shown = _start_of(expectation)
        return self._row(outcome, _cut(actual), expectation=shown, first_line=first_line)

    def _can_keep_whole(self, *values: object) -> bool:
        sizes = (len(each) for each in values if isinstance(each, str | bytes))
        return all(size <= self._longest_whole for size in sizes)


def expected_value(expectation: Expectation, step: Step) -> Any:
    """The expectation's value, with a `!file` read."""
    value = expectation.value
    if not isinstance(value, DataFile):
        return value
    if expectation.channel is not Channel.FILES_AFTER:
        return value.read_text()
    try:
        return value.read().decode() if step.compare.text == "exact" else value.read_text()
    except (UnicodeDecodeError, InputError):
        return value.read()


def _holds(channel: Channel, actual: Any, expected: Any, rules: Compare) -> bool:
    if channel is Channel.EXIT and expected == NONZERO:
        return bool(actual)
    if channel is Channel.ARGS_AFTER:
        if type(actual) is not list or len(actual) != len(expected):
            return False
        return all(equal(one, other, rules) for one, other in zip(actual, expected, strict=True))
    if channel is Channel.VALUE and not (rules.text or rules.ignore_case):
        return equal(actual, expected, rules)
    if isinstance(actual, str) and isinstance(expected, str):
        # Returned text is exact, unless a rule says otherwise.
        is_exact = channel is Channel.VALUE and not rules.text
        return same_text(actual, expected, replace(rules, text="exact") if is_exact else rules)
    if channel is Channel.FILES_AFTER and isinstance(actual, str) and isinstance(expected, bytes):
        return bytes_of(actual) == expected
    return equal(actual, expected, rules)


def _is_expected_crash(step: Step, result: StepResult) -> bool:
    """An uncaught exception gives a program the status 1, which a check may ask for."""
    expected = [each.value for each in step.expectations if each.channel is Channel.EXIT]
    exit_code = result.reply.exit_code if result.reply else 0
    return bool(exit_code) and expected in ([exit_code], [NONZERO]) and not step.raises


def _is_too_large(text: bytes, expected_size: int) -> bool:
    return len(text) > _SIZE_FACTOR * expected_size + _SPARE_BYTES


def _is_text(text: bytes) -> bool:
    """Is this the JSON of a string?"""
    return text.startswith(b'"')


def _stays_undecoded(text: bytes, expected_size: int) -> bool:
    """One long string is cheap to decode at any length."""
    return _is_too_large(text, expected_size) and not _is_text(text)


def _bounded_value(text: bytes, expected_size: int) -> tuple[Any, Failure | None]:
    """Decode at a cost in step with what was expected."""
    if _stays_undecoded(text, expected_size):
        return Opaque(f"{len(text) / 1000:,.0f} KB {_KINDS.get(text[:1], 'value')}"), None
    return decode_value(text)


def _kept(actual: object, text: bytes, expected_size: int) -> object:
    return _cut(actual) if _is_too_large(text, expected_size) else actual


def _cut(value: object) -> object:
    if isinstance(value, bytes):
        return value[:MAX_KEPT_CHARACTERS]
    return shorten(value, MAX_KEPT_CHARACTERS) if isinstance(value, str) else value


def _start_of(expectation: Expectation) -> Expectation:
    """An expectation that is small enough to keep in a result."""
    value = expectation.value
    if isinstance(value, DataFile):
        # A character takes up to four bytes.
        value = _text(value.read_start(4 * MAX_KEPT_CHARACTERS))
    if expectation.channel in _VALUE_CHANNELS:
        return expectation
    return replace(expectation, value=_cut(value))


def _text(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def _start(text: str) -> str:
    return text if len(text) <= MAX_PRINTED_PER_STEP else text[:MAX_PRINTED_PER_STEP] + CUT_NOTICE


def _stream(result: StepResult, channel: Channel) -> str:
    """The start of what a program printed."""
    return _start(_text(_printed(result, channel)[: 4 * MAX_PRINTED_PER_STEP]))


def _printed(result: StepResult, channel: Channel) -> bytes:
    assert result.reply
    return result.reply.stdout if channel is Channel.STDOUT else result.reply.stderr
