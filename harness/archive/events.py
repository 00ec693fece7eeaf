"""Parses YAML or JSON text into PyYAML's events, and explains syntax errors."""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from harness.archive.scalars import YamlError
from harness.values.codec import MAX_DEPTH

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_NOT_IN_YAML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_NON_BREAKING_SPACE = re.compile("(?:^[ -]*|:)\xa0")
_FAST_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def line_of(event: Any) -> int:
    return event.start_mark.line + 1  # type: ignore[no-any-return]


def too_deep(line: int) -> YamlError:
    cause = f"this nests deeper than the limit of {MAX_DEPTH}"
    return YamlError(cause, "Flatten the value, or look for a missing bracket.", line)


def parse(text: str) -> Iterator[Any]:
    has_surrogates = bool(_SURROGATE_ESCAPE.search(text))
    control = _NOT_IN_YAML.search(text)
    if (has_surrogates or control or "\t" in text) and _is_json(text):
        # JSON allows these and YAML does not.
        text = _NOT_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\t", " "))
    elif control:
        code = f"{ord(control[0]):04x}"
        cure = f'If this is a text file, remove it, or write it in double quotes as "\\u{code}".'
        line = text.count("\n", 0, control.start()) + 1
        raise YamlError(f"the file holds the control character U+{code.upper()}", cure, line)
    # libyaml refuses surrogate escapes, which JSON writers use; the slower parser takes them.
    parser = (yaml.SafeLoader if has_surrogates else _FAST_LOADER)(text)
    try:
        events = iter(parser.get_event, None)
        yield from map(_join_surrogate_pairs, events) if has_surrogates else events
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text) from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise YamlError(f"this is not valid YAML: {error}", "Fix its escapes.", 1) from None


def _is_json(text: str) -> bool:
    try:
        json.loads(text, parse_int=str)
    except (ValueError, RecursionError):
        return False
    return True


def _join_surrogate_pairs(event: Any) -> Any:
    if isinstance(event, yaml.ScalarEvent):
        units = event.value.encode("utf-16-le", "surrogatepass")
        event.value = units.decode("utf-16-le", "surrogatepass")
    return event


def _syntax_error(error: yaml.MarkedYAMLError, text: str) -> YamlError:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    opened = error.context_mark.line + 1 if error.context_mark else line
    lines = text.splitlines()
    source = lines[line - 1] if line <= len(lines) else ""
    if "\t" in source[: len(source) - len(source.lstrip(" \t-"))]:
        return YamlError("this line is indented with a tab", "Indent with spaces.", line)
    if source.startswith("```"):
        return YamlError("this is a Markdown code fence", "Remove the ``` lines.", line)
    for number, nearby in enumerate(lines[max(opened - 2, 0) : line], max(opened - 1, 1)):
        if _NON_BREAKING_SPACE.search(nearby):
            return YamlError("this line has a non-breaking space", "Type ordinary spaces.", number)
    if "nesting depth" in str(error.problem):
        return too_deep(line)
    cause = f"this is not valid YAML: {error.problem}"
    if opened != line:
        cause += f" ({error.context}, from line {opened})"
    cure = (
        "Check indentation and brackets, and put quotes around text with `: `, `#` or `\\` in it."
    )
    if "escape" in str(error.problem):
        cure = "In double quotes a backslash starts an escape. Double it, or use single quotes."
    elif re.match(r"[ -]*(run|setup):", source):
        cure = "Write `run: |` or `setup: |`, and put the code on the lines below."
    elif "(" in source and "flow" in str(error.context):
        cure = "YAML has no round brackets: write a tuple as `!tuple [1, 2]`."
    return YamlError(cause, cure, min(line, max(len(lines), 1)))
