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
from typing import Any

from harness.model.case import Case, Check, Limits
from harness.values.codec import encode, int_to_text
from harness.values.compare import Compare, Tolerance
from harness.values.show import in_stable_order

_WIDTH = 100
_LONGEST_BARE_KEY = 200
_BARE_TEXT = re.compile(r"[A-Za-z_][A-Za-z0-9_./-]*(?: [A-Za-z0-9_./-]+)*")
# A bool or a null in one YAML version or the other, or a word that the reader finds ambiguous.
_RESERVED_WORD = re.compile(r"(?i)y|n|yes|no|on|off|true|false|null|none|nan|inf|infinity")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPES = {'"': '\\"', "\\": "\\\\"}
_NOT_IN_CASE_FILE = ("id", "variants", "implementations", "hooks", "folder", "compare", "limits")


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
    if kind is bytes:
        return f'!!binary "{base64.b64encode(value).decode()}"'
    if kind is Fraction:
        return f"!fraction {int_to_text(value.numerator)}/{int_to_text(value.denominator)}"
    if kind is complex:
        return f'!complex "{str(value).strip("()")}"'
    if kind in (Decimal, date, datetime):
        return f'!{kind.__name__.lower()} "{encode(value)["value"]}"'
    raise ValueError(f"{value!r} is not a plain value")


def _pair(key: object, item: object) -> str:
    written = value_text(key)
    explicit = "? " if len(written) > _LONGEST_BARE_KEY else ""
    return f"{explicit}{written}: {value_text(item)}"


def _text(text: str) -> str:
    if _BARE_TEXT.fullmatch(text) and not _RESERVED_WORD.fullmatch(text):
        return text
    if _SURROGATE.search(text):
        return f"!py {_text(ascii(text))}"
    characters = (_ESCAPES.get(c, c) if c.isprintable() else ascii(c)[1:-1] for c in text)
    return f'"{"".join(characters)}"'


def _float(number: float) -> str:
    if not math.isfinite(number):
        return repr(number).replace("inf", ".inf").replace("nan", ".nan")
    # YAML 1.1 takes `1e+16` for text.
    return repr(number) if "." in repr(number) else repr(number).replace("e", ".0e")


def _entry(key: str, value: object, indent: str) -> Iterator[str]:
    """`key: value`, spread over lines if it is a long list or dict."""
    line = f"{indent}{key}: {value_text(value)}"
    if len(line) <= _WIDTH or type(value) not in (list, dict):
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


def _rules(compare: Compare, inherited: Compare) -> dict[str, object]:
    rules = {k: v for k, v in asdict(compare).items() if v != asdict(inherited)[k]}
    if "tolerance" in rules:
        rules["tolerance"] = asdict(compare.tolerance or Tolerance())
    return rules


def check_text(check: Check, case: Case) -> str:
    """One item of a variant's `checks`, indented and ready to paste."""
    members: dict[str, object] = {"name": check.name}
    if check.call.function != case.function:
        members["function"] = check.call.function
    members["args"] = list(check.call.args)
    if check.call.kwargs:
        members["kwargs"] = check.call.kwargs
    members |= {"raises": check.raises} if check.raises else {"expected": check.expected}
    if check.compare != case.compare:
        members["compare"] = _rules(check.compare, case.compare)
    if check.hidden:
        members["hidden"] = True
    if check.points != 1:
        members["points"] = check.points
    lines = [line for key, value in members.items() for line in _entry(key, value, "    ")]
    return "  - " + "\n".join(lines).lstrip(" ") + "\n"


def variant_text(checks: Iterable[Check], case: Case) -> str:
    return "checks:\n" + "".join(check_text(check, case) for check in checks)


def case_text(case: Case) -> str:
    lines = ["format: 1"]
    for setting in fields(Case):
        value = getattr(case, setting.name)
        if setting.name not in _NOT_IN_CASE_FILE and value != setting.default:
            written = _prose(value) if type(value) is str else value_text(list(value))
            lines.append(f"{setting.name}: {written}")
    if case.compare != Compare():
        lines += _entry("compare", _rules(case.compare, Compare()), "")
    if limits := {k: v for k, v in asdict(case.limits).items() if v != getattr(Limits(), k)}:
        lines += _entry("limits", limits, "")
    return "\n".join(lines) + "\n"


def _prose(text: str) -> str:
    """Write long text as a block scalar, if that reads back exactly the same."""
    body = text.removesuffix("\n")
    if not body.replace("\n", "").isprintable() or body.endswith("\n") or not body.strip():
        return _text(text)
    if "\n" in text:
        lines = [f"  {line}" if line else "" for line in body.split("\n")]
        return "\n".join(["|2" if text.endswith("\n") else "|2-", *lines])
    if len(text) > _WIDTH - 30 and text == " ".join(text.split()):
        lines = textwrap.wrap(text, _WIDTH - 2, break_long_words=False, break_on_hyphens=False)
        return "\n  ".join([">-", *lines])
    return _text(text)
