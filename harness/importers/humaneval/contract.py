"""Writes the `contract.py` of a problem whose assertions say more than `==` and `is` do."""

import ast
import re
from collections import Counter
from collections.abc import Sequence
from textwrap import indent

from harness.importers.humaneval.meaning import EQUAL, Meaning
from harness.model.steps import Call
from harness.support.syntax import parse
from harness.values.show import show

_HEADER = '"""Generated from the assertions of the problem\'s own test."""'
_LEVEL = "    "
# The names in `repr` of a plain value.
_IMPORTS = {
    **{name: f"from cmath import {name}" for name in ("inf", "nan", "infj", "nanj")},
    "Decimal": "from decimal import Decimal",
    "Fraction": "from fractions import Fraction",
    "datetime": "import datetime",
}
_KEY = '''\
def _key(value):
    """Tells 1 from 1.0 and True, and ignores the order of a set."""
    if isinstance(value, dict):
        return "dict", _key(list(value.items()))
    if isinstance(value, (set, frozenset)):
        return type(value).__name__, frozenset(map(_key, value))
    if isinstance(value, (list, tuple)):
        return type(value).__name__, tuple(map(_key, value))
    return hex(value) if type(value) is int else repr(value)'''
_ACCEPTS = """\
def accepts(call, actual, expected):
    try:
{}
    except AssertionError:
        return False
    return True"""
_BY_TABLE = """\
for rule in _OWN_RULES.get(_key((call.args, call.kwargs, expected)), [{}]):
    rule(*deepcopy((call, actual, expected)))"""


def contract_text(checks: Sequence[tuple[Call, Meaning]], definitions: Sequence[str]) -> str:
    """The file's source. A call of the test gets its own rule, and any other the usual one."""
    usual = _usual_rule([meaning.rule for _, meaning in checks])
    # A hook cannot tell two checks of one call and one expected value apart: both rules hold.
    own: dict[str, dict[str, None]] = {}
    for call, meaning in checks:
        own.setdefault(show((call.args, call.kwargs, meaning.expected)), {})[meaning.rule] = None
    own = {key: rules for key, rules in own.items() if list(rules) != [usual]}
    if own:
        parts = ["from copy import deepcopy", *definitions, *_with_table(usual, own)]
    else:
        parts = [*definitions, _ACCEPTS.format(indent(usual, 2 * _LEVEL))]
    used = {node.id for node in ast.walk(parse("\n".join(parts))) if isinstance(node, ast.Name)}
    parts = [line for name, line in _IMPORTS.items() if name in used] + parts
    imports = dict.fromkeys(part for part in parts if part.startswith(("import ", "from ")))
    rest = [part for part in parts if part not in imports]
    opening = "\n\n".join(filter(None, (_HEADER, "\n".join(imports))))
    return "\n\n\n".join([opening, *rest]) + "\n"


def _usual_rule(rules: Sequence[str]) -> str:
    """The commonest rule that uses the input or the expected value, and so suits new inputs."""
    counts = Counter(r for r in rules if r != EQUAL and re.search(r"\b(expected\b|call\.)", r))
    return next((r for r, n in counts.most_common(1) if n > 1 or n == len(rules)), EQUAL)


def _with_table(usual: str, own: dict[str, dict[str, None]]) -> list[str]:
    rules = dict.fromkeys([usual, *(rule for each in own.values() for rule in each)])
    names = {rule: f"_rule_{number}" for number, rule in enumerate(rules, 1)}
    rows = [f"    _key({key}): [{', '.join(map(names.__getitem__, own[key]))}]," for key in own]
    comment = "# By args, kwargs and expected value, the calls that have rules of their own."
    return [
        *(f"def {names[rule]}(call, actual, expected):\n{indent(rule, _LEVEL)}" for rule in rules),
        _KEY,
        "\n".join([comment, "_OWN_RULES = {", *rows, "}"]),
        _ACCEPTS.format(indent(_BY_TABLE.format(names[usual]), 2 * _LEVEL)),
    ]
