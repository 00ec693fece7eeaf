"""Reads scalars by YAML 1.2's core rules and the harness's tags, and refuses ambiguous ones."""

import base64
import re
import warnings
from functools import lru_cache
from typing import Any

from harness.errors import did_you_mean
from harness.values.codec import ValueLimitError, int_from_text, scalar_from_text
from harness.values.literal import parse_literal
from harness.values.show import shorten
from harness.values.tables import Table

YAML_TAG = "tag:yaml.org,2002:"
SEQUENCE_TAGS: dict[str | None, type] = {
    **dict.fromkeys((None, "!", f"{YAML_TAG}seq"), list),
    **dict.fromkeys(("!tuple", f"{YAML_TAG}python/tuple"), tuple),
    **dict.fromkeys(("!set", f"{YAML_TAG}set"), set),
    "!frozenset": frozenset,
}
MAPPING_TAGS: dict[str | None, type] = {
    **dict.fromkeys((None, "!", f"{YAML_TAG}map"), dict),
    **dict.fromkeys(("!set", f"{YAML_TAG}set"), set),
    "!frozenset": frozenset,
}
_EXAMPLES = {
    "!tuple": "[1, 2]",
    "!set": "[1, 2]",
    "!frozenset": "[1, 2]",
    "!table": "[[city, people], [Oslo, 7]]",
    "!series": "{Oslo: 7}",
    "!decimal": "1.10",
    "!fraction": "1/3",
    "!complex": "1+2j",
    "!date": "2031-05-06",
    "!datetime": "2031-05-06T10:00:00",
    "!file": "data/input.txt",
    "!pattern": "'[0-9]+ items'",
    "!py": "\"{(1, 2): b'x'}\"",
}
_CONSTANTS = {
    **dict.fromkeys(("null", "Null", "NULL", "~", ""), None),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **{
        sign + name: float(f"{sign}inf")
        for sign in ("", "+", "-")
        for name in (".inf", ".Inf", ".INF")
    },
    **dict.fromkeys((".nan", ".NaN", ".NAN"), float("nan")),
}
_YAML_SPELLINGS = {
    "None": "null",
    **dict.fromkeys(("nan", "NaN"), ".nan"),
    **dict.fromkeys(("inf", "Infinity"), ".inf"),
    **dict.fromkeys(("-inf", "-Infinity"), "-.inf"),
    "set()": "!set []",
}
_NUMBER = re.compile(
    r"(?P<padded>[-+]?0[0-9]+)"
    r"|(?P<int>[-+]?[0-9]+|0o[0-7]+|[-+]?0x[0-9a-fA-F]+)"
    r"|(?P<float>[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<python>[-+]?(?:0b[01]+|[1-9][0-9]{0,2}(?:_[0-9]{3})+))"
)
NOT_SIMPLE = object()
_CURLY_QUOTES = "\u2018\u2019\u201c\u201d\u201e"
_PYTHON_LITERAL = re.compile(r"""b'.*'|b".*"|\(.*\)""")


class YamlError(Exception):
    """A mistake in a fixture. `line` is 0 for a scalar, as the reader knows where that is."""

    def __init__(self, cause: str, cure: str, line: int = 0) -> None:
        super().__init__(cause)
        self.cause, self.cure, self.line = cause, cure, line


def read_plain(text: str) -> Any:
    """An unquoted scalar's value."""
    return _read_short(text) if len(text) <= _SHORT else _read(text)


def read_simple(text: str) -> Any:
    """As `read_plain`, but `NOT_SIMPLE` for a scalar that needs a message, or a look around it."""
    return _read_simple(text) if len(text) <= _SHORT else NOT_SIMPLE


@lru_cache(4096)
def _read_simple(text: str) -> Any:
    if not text or "(" in text or ")" in text:
        return NOT_SIMPLE
    try:
        return _read(text)
    except YamlError:
        return NOT_SIMPLE


def _read(text: str) -> Any:
    is_small_number = len(text) <= _SHORT and text.isascii() and text.isdigit() and text[0] != "0"
    if is_small_number:
        return int(text)
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if text in _YAML_SPELLINGS:
        raise _ambiguous(text, _YAML_SPELLINGS[text])
    if number := _NUMBER.fullmatch(text):
        return _number(text, number.lastgroup)
    if not text.isascii():
        _refuse_typography(text)
    if _PYTHON_LITERAL.fullmatch(text) and (text[0] == "b" or "," in text):
        try:
            parse_literal(text)
        except ValueError:
            return text
        raise _ambiguous(text, "!py " + (f"'{text}'" if '"' in text else f'"{text}"'))
    return text


# Short values repeat often in fixtures, so they are cached.
_SHORT = 32
_read_short = lru_cache(4096)(_read)


def _refuse_typography(text: str) -> None:
    """Word processors add non-breaking spaces and curly quotes, which silently change a value."""
    keep = "If it is part of the text, put straight quotes around it all."
    if text != text.strip():
        cause = "this value starts or ends with a non-breaking space"
        raise YamlError(cause, f"Type an ordinary space. {keep}")
    if text[0] in _CURLY_QUOTES and text[-1] in _CURLY_QUOTES:
        raise YamlError(f"`{shorten(text, 60)}` is in curly quotes", f"Type straight ones. {keep}")


def _number(text: str, form: str | None) -> int | float:
    if form == "float":
        return float(text)
    if form == "padded":
        sign = "-" if text.startswith("-") else ""
        digits = text.lstrip("+-0") or "0"
        raise _ambiguous(text, sign + digits, "number")
    try:
        if form == "python":
            raise _ambiguous(text, str(int(text, 0)), "number")
        return int_from_text(text)
    except (ValueLimitError, ValueError):
        cure = "Write it in hexadecimal (0x…), which has no such limit."
        raise YamlError("this integer is past the limit of 20,000 decimal digits", cure) from None


def _ambiguous(text: str, meant: str, noun: str = "Python value") -> YamlError:
    text, meant = shorten(text, 60), shorten(meant, 70)
    quoted = f"'{text}'" if '"' in text else f'"{text}"'
    return YamlError(
        f"`{text}` without quotes could be text or a {noun}",
        f"Write `{quoted}` for the text, or `{meant}` for the {noun}.",
    )


def read_tagged(tag: str, text: str) -> Any:
    name = tag.removeprefix(YAML_TAG)
    try:
        if name in ("str", "!"):
            return text
        if name == "!py":
            return parse_literal(text)
        if name in ("!decimal", "!fraction", "!date", "!datetime"):
            return scalar_from_text(name[1:], text.replace(" ", "") if "/" in text else text)
        if name in ("!complex", "python/complex"):
            return complex(text.replace(" ", ""))
        if name == "binary":
            return base64.b64decode("".join(text.split()), validate=True)
        if name in ("int", "float", "bool", "null"):
            return _as_core_type(name, read_plain(text))
    except (ValueError, ArithmeticError, ValueLimitError) as error:
        cause = f"`{shorten(text, 60)}` is not a valid {_short_tag(tag)}"
        cure = f"Write it like `{name} {_EXAMPLES[name]}`." if name in _EXAMPLES else "Fix it."
        raise YamlError(f"{cause}: {error}" if name == "!py" else cause, cure) from None
    raise wrong_tag(tag)


def read_table(tag: str, items: Any) -> Table:
    try:
        if tag == "!series":
            if type(items) is dict:
                return Table([[each] for each in items.values()], None, list(items))
            return Table([[each] for each in items], None, None)
        if type(items) is list:
            if not items or type(items[0]) is not list:
                raise ValueError("it does not start with a list of the columns' names")
            return Table(items[1:], items[0])
        if "rows" not in items or items.keys() - {"columns", "index", "rows"}:
            raise ValueError("as a mapping it has `rows`, and may have `columns` and `index`")
        return Table(items["rows"], items.get("columns"), items.get("index"))
    except ValueError as error:
        cure = f"Write it like `{tag} {_EXAMPLES[tag]}`."
        raise YamlError(f"this is not a valid {tag}: {error}", cure) from None


def checked_regex(regex: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(regex)
    except (re.error, RecursionError, OverflowError) as error:
        cure = "Fix it, and put it in single quotes, in which a backslash is just a backslash."
        raise YamlError(f"this `!pattern` is not a regular expression: {error}", cure) from None
    if not regex:
        raise YamlError("this `!pattern` is empty, and every text holds that", "Put it in quotes.")
    return regex


def _as_core_type(name: str, value: object) -> object:
    if name == "float" and type(value) is int:
        return float(value)
    if type(value).__name__ != name.replace("null", "NoneType"):
        raise ValueError(name)
    return value


def _short_tag(tag: str) -> str:
    return shorten(tag.replace(YAML_TAG, "!!"), 80)


def wrong_tag(tag: str) -> YamlError:
    if tag in _EXAMPLES:
        return YamlError(f"{tag} does not fit here", f"Write it like `{tag} {_EXAMPLES[tag]}`.")
    cure = f"The tags are {', '.join(_EXAMPLES)}. Put text that starts with `!` in quotes."
    hint = did_you_mean(_short_tag(tag), _EXAMPLES)
    return YamlError(f"the tag {_short_tag(tag)} is not read here", f"{hint} {cure}".strip())
