"""The model as YAML text that reads the same under YAML 1.1 and 1.2."""

import base64
import math
import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any

from harness.archive.document import FILES_KEYS, VERBATIM_KEYS
from harness.model.case import Case, Limits, Suite
from harness.model.check import Check
from harness.model.entries import changed_rules, entry_of
from harness.model.steps import DataFile, Pattern
from harness.values.codec import encode, int_to_text
from harness.values.compare import Compare
from harness.values.show import in_stable_order
from harness.values.tables import Table

_WIDTH = 100
_LONGEST_BARE_KEY = 200
_BARE_TEXT = re.compile(r"[A-Za-z_][A-Za-z0-9_./-]*(?: [A-Za-z0-9_./-]+)*")
# A bool or a null in one YAML version or the other, or a word that the reader finds ambiguous.
_RESERVED_WORD = re.compile(r"(?i)y|n|yes|no|on|off|true|false|null|none|nan|inf|infinity")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPES = {'"': '\\"', "\\": "\\\\"}
_NOT_IN_CASE_FILE = (
    "id",
    "variants",
    "implementations",
    "hooks",
    "folder",
    "compare",
    "limits",
    "common",
    "warnings",
    "is_for_notebooks",
    "language_rows",
    "suite",
)
_BARE_CODE = re.compile(r"[A-Za-z_(](?:(?!: | #).)*(?<![: ])")


def value_text(value: Any) -> str:
    """Any plain value, on one line."""
    kind = type(value)
    if kind is str:
        return _text(value)
    if value is None or kind is bool:
        return "null" if value is None else str(value).lower()
    if kind is int:
        return int_to_text(value)
    if kind is float:
        return _float(value)
    if kind is dict:
        return "{" + ", ".join([_pair(key, item) for key, item in value.items()]) + "}"
    if kind in (list, tuple, set, frozenset):
        items = value if kind in (list, tuple) else in_stable_order(value)
        tag = "" if kind is list else f"!{kind.__name__} "
        return f"{tag}[{', '.join(map(value_text, items))}]"
    return _tagged_text(value)


def _tagged_text(value: Any) -> str:
    kind = type(value)
    if kind is Table:
        tag, items = _table_items(value)
        return f"{tag} {value_text(items)}"
    if kind is DataFile:
        return f"!file {_text(value.name)}"
    if kind is Pattern:
        return f"!pattern {_quoted(value.regex)}"
    if kind is bytes:
        return f'!!binary "{base64.b64encode(value).decode()}"'
    if kind is Fraction:
        return f"!fraction {int_to_text(value.numerator)}/{int_to_text(value.denominator)}"
    if kind is complex:
        return f'!complex "{str(value).strip("()")}"'
    if kind in (Decimal, date, datetime):
        return f'!{kind.__name__.lower()} "{encode(value)["value"]}"'
    raise ValueError(f"{value!r} is not a plain value")


def _table_items(table: Table) -> tuple[str, Any]:
    """The tag, and the shortest list or mapping that reads back as the table."""
    if table.columns is None:
        values = [row[0] for row in table.rows]
        if table.index is None:
            return "!series", values
        labels = table.index
        if all(type(each) in (str, int) for each in labels) and len(set(labels)) == len(labels):
            return "!series", dict(zip(labels, values, strict=True))
    elif table.index is None:
        return "!table", [table.columns, *table.rows]
    return "!table", {key: part for key, part in table.parts.items() if part is not None}


def _pair(key: object, item: object) -> str:
    written = value_text(key)
    explicit = "? " if len(written) > _LONGEST_BARE_KEY else ""
    return f"{explicit}{written}: {value_text(item)}"


def _text(text: str) -> str:
    return _short_text(text) if len(text) <= _WIDTH else _any_text(text)


def _any_text(text: str) -> str:
    if _BARE_TEXT.fullmatch(text) and not _RESERVED_WORD.fullmatch(text):
        return text
    if _SURROGATE.search(text):
        return f"!py {_text(ascii(text))}"
    characters = (_ESCAPES.get(c, c) if c.isprintable() else ascii(c)[1:-1] for c in text)
    return f'"{"".join(characters)}"'


# Short texts repeat often in fixtures.
_short_text = lru_cache(4096)(_any_text)


def _float(number: float) -> str:
    if not math.isfinite(number):
        return repr(number).replace("inf", ".inf").replace("nan", ".nan")
    # YAML 1.1 takes `1e+16` for text.
    return repr(number) if "." in repr(number) else repr(number).replace("e", ".0e")


def _entry(key: str, value: object, indent: str) -> Iterator[str]:
    """`key: value`, spread over lines if it is a long list or dict."""
    line = f"{indent}{key}: {value_text(value)}"
    if len(line) > _WIDTH and type(value) is Table:
        tag, items = _table_items(value)
        yield f"{indent}{key}: {tag}"
        if tag == "!table" and type(items) is dict:
            for name, part in items.items():
                yield from _entry(name, part, indent + "  ")
        else:
            yield from _block(items, indent + "  ")
    elif len(line) <= _WIDTH or type(value) not in (list, dict):
        yield line
    else:
        yield f"{indent}{key}:"
        yield from _block(value, indent + "  ")


def _block(value: Any, indent: str) -> Iterator[str]:
    if type(value) is dict:
        if all(len(value_text(key)) <= _LONGEST_BARE_KEY for key in value):
            yield from (f"{indent}{_pair(key, item)}" for key, item in value.items())
        else:
            yield indent + value_text(value)
    elif any(type(item) in (list, tuple, dict) for item in value):
        for item in value:
            line = f"{indent}- {value_text(item)}"
            if len(line) > _WIDTH and type(item) is dict:
                line = f"{indent}- " + "\n".join(_block(item, indent + "  ")).lstrip(" ")
            yield line
    else:
        yield indent + value_text(value)


def _member(key: str, value: Any, indent: str) -> Iterator[str]:
    """One key of a case, a check or a step. Code and printed text are written as blocks."""
    if key == "steps":
        yield f"{indent}steps:"
        for step in value:
            if isinstance(step, str) and "\n" not in step:
                yield f"{indent}  - {_code(step, indent)}"
            else:
                yield _item({"run": step} if isinstance(step, str) else step, indent + "  ")
    elif key in FILES_KEYS:
        yield f"{indent}{key}:"
        for name, content in value.items():
            yield f"{indent}  {_text(name)}: {_verbatim(content, indent + '  ')}"
    elif key in ("run", "setup", "satisfies"):
        yield f"{indent}{key}: {_code(value, indent)}"
    elif key in VERBATIM_KEYS:
        yield f"{indent}{key}: {_verbatim(value, indent)}"
    else:
        yield from _entry(key, value, indent)


def _item(members: dict[str, Any], indent: str) -> str:
    lines = (line for key, value in members.items() for line in _member(key, value, indent + "  "))
    return f"{indent}- " + "\n".join(lines).lstrip(" ")


def _verbatim(value: object, indent: str) -> str:
    """Text of several lines as a block, if that reads back exactly the same."""
    if not isinstance(value, str) or "\n" not in value.removesuffix("\n"):
        return value_text(value)
    return _literal_block(value, indent) or _text(value)


def _literal_block(text: str, indent: str) -> str:
    body = text.removesuffix("\n")
    if not body.replace("\n", "").isprintable() or body.endswith("\n") or not body.strip():
        return ""
    header = "|"
    if body.lstrip("\n").startswith(" "):
        # The first line cannot show how far the block is indented, so the header says it.
        header += "2"
    if not text.endswith("\n"):
        header += "-"
    return "\n".join([header, *(f"{indent}  {line}" if line else "" for line in body.split("\n"))])


def _code(source: str, indent: str) -> str:
    """Python without quotes where YAML allows it, so that it reads as it would in an editor."""
    if "\n" in source:
        return _literal_block(source, indent) or _text(source)
    if (
        _BARE_CODE.fullmatch(source)
        and source.isprintable()
        and not _RESERVED_WORD.fullmatch(source)
    ):
        return source
    return _quoted(source)


def _quoted(text: str) -> str:
    """In single quotes, backslashes and double quotes need no escape."""
    return f"'{text}'" if text.isprintable() and "'" not in text else _text(text)


def check_text(check: Check, case: Case) -> str:
    """One item of a variant's `checks`, indented and ready to paste."""
    return _item(entry_of(check, case.function, case.compare, case.program), "  ") + "\n"


def variant_text(checks: Iterable[Check], case: Case, setup: str = "") -> str:
    head = [*_member("setup", setup, "")] if setup else []
    return "\n".join([*head, "checks:\n"]) + "".join(check_text(check, case) for check in checks)


def case_text(case: Case) -> str:
    lines = ["format: 1"]
    for setting in fields(Case):
        name, value = setting.name, getattr(case, setting.name)
        if name in _NOT_IN_CASE_FILE or value in (setting.default, {}):
            continue
        if type(value) is str and name not in VERBATIM_KEYS:
            lines.append(f"{name}: {_prose(value)}")
        else:
            lines += _member(name, list(value) if type(value) is tuple else value, "")
    if rules := changed_rules(case.compare, Compare()):
        lines += _entry("compare", rules, "")
    if limits := {k: v for k, v in asdict(case.limits).items() if v != getattr(Limits(), k)}:
        lines += _entry("limits", limits, "")
    if case.suite:
        lines += _suite(case.suite)
    return "\n".join(lines) + "\n"


def _suite(suite: Suite) -> Iterator[str]:
    yield "suite:"
    if suite.folder:
        yield f"  folder: {_text(suite.folder)}"
    if suite.pytest_args:
        yield f"  pytest_args: {value_text(list(suite.pytest_args))}"
    yield "  showing_bug:" if suite.showing_bug else "  showing_bug: []"
    for test in suite.showing_bug:
        yield f"    - {_text(test)}"


def _prose(text: str) -> str:
    """Write long text as a block scalar, if that reads back exactly the same."""
    if "\n" in text or not text.isprintable():
        return _literal_block(text, "") or _text(text)
    if len(text) > _WIDTH - 30 and text == " ".join(text.split()):
        lines = textwrap.wrap(text, _WIDTH - 2, break_long_words=False, break_on_hyphens=False)
        return "\n  ".join([">-", *lines])
    return _text(text)
