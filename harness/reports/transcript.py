"""What a check is given and runs, like a session at Python's prompt."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from harness.errors import InputError
from harness.model.check import Check
from harness.model.results import Observation
from harness.model.steps import Content, DataFile, Step
from harness.reports.passages import (
    WHOLE_CHARACTERS,
    WHOLE_LINES,
    Line,
    Passage,
    fitted,
    gap,
    lines_of,
)
from harness.reports.wording import on_channel, source_of, value_text
from harness.values.show import ELLIPSIS, shorten, visible

_MOST_INPUT_LINES = 12
_MOST_CODE_LINES = 40
_MOST_EARLIER_STEPS = 20
_MOST_SHARED_FILES = 2
_LONGEST_FILE_SHOWN = 2000
_PYTHON_FILES = (".py", ".ipynb", ".py.txt")


def transcript_of(
    check: Check,
    program: str,
    limit: int,
    files: Mapping[str, Content] | None = None,
    observation: Observation | None = None,
) -> Passage:
    """`program` is the file that a program is started as, and `files` are the case's.

    With an `observation`, the steps end at the one that decided it, which is marked if it failed.
    """

    def write(is_whole: bool) -> list[Line]:
        if check.is_plain_call and not files:
            width = max(limit, WHOLE_CHARACTERS) if is_whole else limit
            return [Line(visible(source_of(check.steps[0], width)))]
        writer = _Writer(check, program, limit, is_whole, observation)
        return writer.lines(files or {})

    return Passage.of(write)


def _has_failed_in_a_step(observation: Observation) -> bool:
    if not observation.has_failed:
        return False
    return not (observation.error and observation.error.unusable)


class _Writer:
    """Writes one size of a transcript."""

    def __init__(
        self,
        check: Check,
        program: str,
        limit: int,
        is_whole: bool,
        observation: Observation | None,
    ) -> None:
        self._check = check
        is_python = program.lower().endswith(_PYTHON_FILES)
        self._command = f"python {program}" if is_python else "./program"
        self._is_whole = is_whole
        self._limit = max(limit, WHOLE_CHARACTERS) if is_whole else limit
        self._line_width = limit
        self._observation = observation
        self._has_failed = observation is not None and _has_failed_in_a_step(observation)
        self._error = observation.error if observation else None

    def lines(self, shared: Mapping[str, Content]) -> list[Line]:
        lines = list(map(Line, self._files(shared)))
        if setup := self._check.setup:
            lines.append(Line("# setup"))
            if self._has_failed and self._error and self._error.in_setup:
                return lines + self._failed(setup, "the setup failed")
            lines += map(Line, [*self._prompted(setup), "# steps"])
        return lines + list(self._steps(is_alone=not lines))

    def _files(self, shared: Mapping[str, Content]) -> Iterator[str]:
        own = self._check.files
        # The case's files stand above every one of its checks, and must not bury what it is about.
        if len(shared) > _MOST_SHARED_FILES:
            yield shorten(visible(f"Files: {', '.join(shared)}"), self._limit)
            shared = {}
        for name, content in {**shared, **own}.items():
            yield from self._content(f"File {visible(name)}:", content, is_own=name in own)

    def _steps(self, is_alone: bool) -> Iterator[Line]:
        steps = self._check.steps
        first, last = 0, len(steps) - 1
        if self._observation:
            last = self._observation.step
            first = max(last - (WHOLE_LINES if self._is_whole else _MOST_EARLIER_STEPS), 0)
        if first:
            yield Line(gap(first, "earlier step"))
        for index in range(first, last + 1):
            step = steps[index]
            yield from self._action(index, is_alone)
            if step.stdin is not None:
                yield from map(Line, self._content("Standard input:", step.stdin))
            if index < last:
                yield from map(Line, self._results(step))

    def _action(self, index: int, is_alone: bool) -> list[Line]:
        steps = self._check.steps
        source = source_of(steps[index], self._limit, self._command)
        if self._check.is_program:
            return [Line(shorten(visible(f"$ {source}"), self._limit))]
        if steps[index].is_plain_call and is_alone:
            return [Line(visible(source))]
        is_last = self._observation is not None and index == self._observation.step
        is_in_setup = self._error is not None and self._error.in_setup
        if is_last and self._has_failed and not is_in_setup:
            if len(steps) > 1:
                return self._failed(source, f"step {index + 1} of {len(steps)} failed")
            if self._check.setup or "\n" in source.strip("\n"):
                return self._failed(source, "this failed")
        return list(map(Line, self._prompted(source)))

    def _results(self, step: Step) -> list[str]:
        """What an earlier step expects. If the check ran, that is also what it gave."""
        results = [f"raises {visible(step.raises)}"] if step.raises else []
        for each in step.expectations:
            text = value_text(each.value, self._limit)
            results.append(on_channel(each.channel, each.file, each.value, text))
        remark = "  # as expected" if self._observation else ""
        return [text + remark for text in results]

    def _fitted(self, lines: list[str], most: int) -> list[str]:
        return fitted(lines, most, self._line_width, self._is_whole)

    def _prompted(self, source: str) -> list[str]:
        return _with_prompts(self._fitted(lines_of(source.strip("\n")), _MOST_CODE_LINES))

    def _failed(self, source: str, remark: str) -> list[Line]:
        """The remark follows the line that raised, or else the last. That line is never cut."""
        lines = lines_of(source.strip("\n"))
        number = len(lines)
        if self._error and self._error.step_line:
            blank_lines = len(source) - len(source.lstrip("\n"))
            number = min(max(self._error.step_line - blank_lines, 1), number)
        ran = self._fitted(lines[:number], _MOST_CODE_LINES)
        ran[-1] += f"  # {remark}"
        texts = _with_prompts(ran + self._fitted(lines[number:], _MOST_INPUT_LINES))
        return [Line(text, is_marked=True) for text in texts]

    def _content(self, label: str, content: Content, is_own: bool = True) -> list[str]:
        heading = label
        if isinstance(content, DataFile) and content.size > _LONGEST_FILE_SHOWN:
            heading = f"{label} {value_text(content, self._limit)}"
            if not (is_own and self._has_failed and content.size <= WHOLE_CHARACTERS):
                return [heading]
            if not self._is_whole:
                return [f"{heading} {ELLIPSIS}"]
        # A student cannot open the case's files, so a text is shown in place of its name.
        if isinstance(content, DataFile):
            with suppress(InputError):
                content = content.read_text()
        if not isinstance(content, str) or "\n" not in content.removesuffix("\n"):
            return [f"{label} {value_text(content, self._limit)}"]
        lines = self._fitted(lines_of(content), _MOST_INPUT_LINES)
        return [heading, *(f"  {line}" for line in lines)]


def _with_prompts(lines: list[str]) -> list[str]:
    first, *others = lines
    return [f">>> {first}", *(f"... {line}" for line in others)]
