"""Validates a document against a published JSON Schema, and explains each violation."""

import json
import math
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.archive.document import FILES_KEYS, VALUE_KEYS, VERBATIM_KEYS, Document
from harness.errors import closest, did_you_mean
from harness.model.entries import KEYS_OF_A_BARE_CALL
from harness.model.steps import DataFile, Pattern
from harness.support.cache import CacheEntry
from harness.values.show import show

if TYPE_CHECKING:
    from jsonschema import Draft202012Validator, ValidationError

SCHEMAS = Path(__file__).parents[1] / "schemas"
_TYPE_WORDS = {
    "array": "a list",
    "object": "a mapping of keys to values",
    "string": "text",
    "number": "a number",
    "integer": "a whole number",
}
_BOUND_WORDS = {"minimum": "at least", "exclusiveMinimum": "more than", "maximum": "at most"}
_ANY_TEXT = (VERBATIM_KEYS - {"module"}) | {"name", "hint", "praise", "checkpoint"}
# What other tools call these keys. By spelling alone, `input` is nearest to `hint`.
_OTHER_NAMES = {"input": "stdin", "output": "stdout", "exit_code": "exit", "returncode": "exit"}
_BARE_CALL: dict[str, Any] = {"name": "text", "args": [], "expected": None}
_MAX_KNOWN_SHAPES = 4096
# A stored shape spares only the import of jsonschema, which matters to a small archive.
MAX_STORED_SHAPES = 64
_valid_shapes: set[str] = set()


@cache
def validator(name: str) -> "Draft202012Validator":
    # Imported here, as it takes a fifth of a command's start, and most files have a known shape.
    from jsonschema import Draft202012Validator

    return Draft202012Validator(_schema(name))


@cache
def _schema(name: str) -> Any:
    return json.loads((SCHEMAS / f"{name}.schema.json").read_bytes())


class _NotJson:
    """A value that JSON has no type for, in a place where only JSON's types fit."""

    def __init__(self, value: object) -> None:
        self.text = show(value, 40)

    def __repr__(self) -> str:
        return self.text


def _shape(data: Any) -> Any:
    """The document without the checks' values, on which the schema puts no constraint."""
    if type(data) is dict:
        return {
            key if type(key) is str else f"{show(key, 40)} (not text)": _member_shape(key, item)
            for key, item in data.items()
        }
    if type(data) is list:
        return list(map(_shape, data))
    if type(data) in (int, float):
        return data if abs(data) < 1e18 and math.isfinite(data) else _NotJson(data)
    return data if data is None or type(data) in (str, bool) else _NotJson(data)


def _member_shape(key: Any, item: Any) -> Any:
    if key == "expected" or (type(key) is str and key.startswith("x-")):
        return None
    if key in VALUE_KEYS and type(item) in (list, tuple, dict):
        return {} if type(item) is dict else []
    if key in FILES_KEYS and type(item) is dict:
        return {str(name): _text_shape(content, bytes) for name, content in item.items()}
    if key == "checks" and type(item) is list:
        return [_BARE_CALL if _is_bare_call(each) else _shape(each) for each in item]
    if key in ("steps", "argv") and type(item) is list:
        return list(map(_text_shape, item))
    return _text_shape(item) if key in _ANY_TEXT and item != "" else _shape(item)


def _is_bare_call(check: Any) -> bool:
    """Most checks have just this shape, and that is quicker to see than to build."""
    if type(check) is not dict or check.keys() != KEYS_OF_A_BARE_CALL:
        return False
    return type(check["args"]) is list and type(check["name"]) is str and check["name"] != ""


def _text_shape(item: Any, *others: type) -> Any:
    """A `!file` or a `!pattern` stands for text. The reader has seen that it may stand there."""
    return "text" if type(item) in (str, DataFile, Pattern, *others) else _shape(item)


def _brief(shape: dict[str, Any], name: str) -> dict[str, Any]:
    """The shape without its prose, and with one check of each kind."""
    brief = dict(shape)
    for key in _free_texts(name):
        if type(shape.get(key)) is str and shape[key]:
            brief[key] = "text"
    if type(shape.get("checks")) is list:
        kinds = {"" if each is _BARE_CALL else repr(each): each for each in shape["checks"]}
        brief["checks"] = list(kinds.values())
    return brief


@cache
def _free_texts(name: str) -> list[str]:
    """The keys at the top of a file that take any text, if only it is not empty."""
    free = []
    for key, rules in _schema(name).get("properties", {}).items():
        limits = {rule: value for rule, value in rules.items() if rule != "description"}
        if limits in ({"type": "string"}, {"type": "string", "minLength": 1}):
            free.append(key)
    return free


def validate(document: Document, name: str) -> None:
    """Note each violation of the schema in the document."""
    shape = _shape(document.data)
    brief = _brief(shape, name) if type(shape) is dict else shape
    if _is_valid(brief, name):
        return
    for error in validator(name).iter_errors(shape):
        _explain(error, document)


def _is_valid(brief: Any, name: str) -> bool:
    """Validation is slow and most files have the same shape, so each shape is validated once."""
    fingerprint = name + repr(brief)
    if fingerprint in _valid_shapes:
        return True
    may_be_stored = len(_valid_shapes) < MAX_STORED_SHAPES
    entry = CacheEntry("valid shape", fingerprint) if may_be_stored else None
    if not (entry and entry.load()):
        if not validator(name).is_valid(brief):
            return False
        if entry:
            entry.store(True)
    if len(_valid_shapes) < _MAX_KNOWN_SHAPES:
        _valid_shapes.add(fingerprint)
    return True


def _explain(error: "ValidationError", document: Document) -> None:
    path = tuple(error.absolute_path)
    schema: Any = error.schema
    instance: Any = error.instance
    if error.validator == "additionalProperties":
        known = schema["properties"]
        for key in _unknown_keys(instance, schema):
            cure = did_you_mean(key, known) or f"The keys here are {', '.join(known)}."
            if (meant := _OTHER_NAMES.get(key)) in known:
                cure = f"For a program, write `{meant}`. A call has `args` and `expected`."
            document.add_problem((*path, key), f"`{key}` is not a known key", cure)
    elif error.validator == "required":
        for key in schema["required"]:
            if key not in instance and not _is_misspelled(key, instance, schema):
                cure = f"Add it. {schema['properties'][key]['description']}"
                document.add_problem(path, f"`{key}` is missing", cure)
    elif error.validator == "anyOf":
        if type(instance) is dict and not any(
            _is_misspelled(rule["required"][0], instance, schema) for rule in schema["anyOf"]
        ):
            cure = (
                "Add `expected: VALUE` (`null` for None), or `raises: ValueError`. "
                "For what is printed, add `stdout: TEXT`."
            )
            document.add_problem(path, "this check has neither `expected` nor `raises`", cure)
    elif error.validator == "not":
        document.add_problem(path, "this check has both `expected` and `raises`", "Keep one.")
    else:
        subject = "the file" if not path else f"`{path[-1]}`"
        if path and type(path[-1]) is int:
            subject = f"item {path[-1] + 1} of `{path[-2]}`"
        hint = did_you_mean(str(instance), map(str, schema.get("enum", ())))
        cure = f"{hint} {schema.get('description', '')}".strip()
        document.add_problem(path, f"{subject} {_violation(error)}", cure)


def _is_misspelled(key: str, instance: dict[str, Any], schema: Any) -> bool:
    """Is an unknown key close to `key`? That is reported once, and not again as a missing key."""
    return bool(closest(key, _unknown_keys(instance, schema)))


def _unknown_keys(instance: dict[str, Any], schema: Any) -> list[str]:
    free = ("x-",) if "patternProperties" in schema else ()
    return [key for key in instance if key not in schema["properties"] and not key.startswith(free)]


def _violation(error: "ValidationError") -> str:
    rule: Any = error.validator_value
    found = _TYPE_WORDS["array"] if type(error.instance) is list else show(error.instance, 40)
    found = "a mapping" if type(error.instance) is dict else found
    if error.instance is None or error.validator in ("minItems", "minLength", "minProperties"):
        return "is empty"
    if error.validator == "type":
        return f"must be {_TYPE_WORDS[rule if isinstance(rule, str) else rule[0]]}, not {found}"
    if error.validator in _BOUND_WORDS:
        return f"must be {_BOUND_WORDS[str(error.validator)]} {rule:,}, not {found}"
    return f"cannot be {found}"
