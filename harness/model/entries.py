"""A check as the mapping that a fixture holds, and back.

Reading and writing YAML, the JSON record, the digest and a bundle's script all go through here, so
a new key has to be added only once.
"""

from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from harness.model.check import Check
from harness.model.steps import (
    Call,
    Channel,
    Code,
    Condition,
    DataFile,
    Expectation,
    Pattern,
    Program,
    Step,
)
from harness.values.codec import decode, json_data
from harness.values.compare import USUAL_RULES, Compare, Tolerance

Entry = dict[str, Any]

# The key of each channel, in the order in which a step's expectations are tested.
CHANNEL_KEYS = {
    channel: "expected" if channel is Channel.VALUE else channel.value for channel in Channel
}
_LISTS_OF_VALUES = ("args", "args_after")
_MAPPINGS_OF_VALUES = ("kwargs", "files", "files_after")
_VALUES = ("expected", "message", "stdin", "stdout", "stderr")
# Most checks have just these keys, so each part of the reader has a short way for them.
KEYS_OF_A_BARE_CALL = frozenset({"name", "args", "expected"})


def flag(value: object) -> bool:
    return value if type(value) is bool else str(value).lower() == "yes"


def with_rules(base: Compare, rules: Entry | None) -> Compare:
    """`base`, changed by the mapping under a `compare` key."""
    if not rules:
        return base
    changes: Entry = {}
    for key, value in rules.items():
        if key == "text":
            changes[key] = value
        elif key == "tolerance":
            changes[key] = Tolerance(**{kind: float(size) for kind, size in value.items()})
        else:
            changes[key] = flag(value)
    return replace(base, **changes)


def changed_rules(compare: Compare, inherited: Compare) -> Entry:
    """Undo `with_rules`."""
    if compare is inherited or compare == inherited:
        return {}
    usual = asdict(inherited)
    rules = {key: value for key, value in asdict(compare).items() if value != usual[key]}
    if "tolerance" in rules:
        rules["tolerance"] = asdict(compare.tolerance or Tolerance())
    return rules


def is_program(entry: Entry, by_default: bool) -> bool:
    """A case's `program: true` holds for each check that names no other action."""
    if "program" in entry:
        return flag(entry["program"])
    return by_default and entry.keys().isdisjoint(("steps", "args", "kwargs", "function"))


def check_from_entry(
    entry: Entry,
    variant: int,
    function: str = "solve",
    compare: Compare = USUAL_RULES,
    program: bool = False,
    place: str = "",
) -> Check:
    """`function`, `compare` and `program` are the case's. The entry must be valid."""
    if entry.keys() == KEYS_OF_A_BARE_CALL and type(entry["expected"]) is not Pattern:
        call = Call(function, tuple(entry["args"]))
        step = Step(call, (Expectation(Channel.VALUE, entry["expected"]),), None, compare)
        return Check(variant, entry["name"], (step,), compare, place=place)
    compare = with_rules(compare, entry.get("compare"))
    if "steps" in entry:
        steps = _code_steps(entry, compare)
    elif is_program(entry, program):
        steps = [_step(Program(tuple(entry.get("argv", ()))), entry, compare)]
    else:
        args = tuple(entry.get("args", ()))
        call = Call(entry.get("function", function), args, entry.get("kwargs", {}))
        steps = [_step(call, entry, compare)]
    return Check(
        variant,
        entry["name"],
        tuple(steps),
        compare=compare,
        hidden=flag(entry.get("hidden", False)),
        points=entry.get("points", 1),
        place=place,
        setup=entry.get("setup", ""),
        files=entry.get("files", {}),
        hint=entry.get("hint", ""),
        praise=entry.get("praise", ""),
        exposed=flag(entry.get("exposed", False)),
        checkpoint=entry.get("checkpoint", ""),
    )


def _code_steps(entry: Entry, compare: Compare) -> list[Step]:
    """A step may be written as its source alone. The check's `stdin` goes to the first."""
    items: list[Entry] = [
        {"run": each} if isinstance(each, str) else each for each in entry["steps"]
    ]
    if "stdin" in entry:
        items[0] = items[0] | {"stdin": entry["stdin"]}
    steps = []
    for item in items:
        rules = with_rules(compare, item.get("compare"))
        steps.append(_step(Code(item["run"]), item, rules))
    return steps


def _step(action: Call | Code | Program, entry: Entry, compare: Compare) -> Step:
    expectations: list[Expectation] = []
    if "satisfies" in entry:
        expectations.append(Expectation(Channel.VALUE, Condition(entry["satisfies"])))
    for channel, key in CHANNEL_KEYS.items():
        if key not in entry:
            continue
        if key == "files_after":
            for name, content in entry[key].items():
                expectations.append(Expectation(channel, content, name))
        elif key == "args_after":
            expectations.append(Expectation(channel, list(entry[key])))
        else:
            expectations.append(Expectation(channel, entry[key]))
    return Step(action, tuple(expectations), entry.get("raises"), compare, entry.get("stdin"))


def entry_of(
    check: Check, function: str = "", compare: Compare = USUAL_RULES, program: bool = False
) -> Entry:
    """Undo `check_from_entry`. Keys at their defaults are left out."""
    entry: Entry = {"name": check.name}
    if check.checkpoint:
        entry["checkpoint"] = check.checkpoint
    if check.setup:
        entry["setup"] = check.setup
    if check.files:
        entry["files"] = check.files
    entry |= _action_keys(check, function, program)
    if rules := changed_rules(check.compare, compare):
        entry["compare"] = rules
    if check.hint:
        entry["hint"] = check.hint
    if check.praise:
        entry["praise"] = check.praise
    if check.exposed:
        entry["exposed"] = True
    if check.hidden:
        entry["hidden"] = True
    if check.points != 1:
        entry["points"] = check.points
    return entry


def _action_keys(check: Check, function: str, program: bool) -> Entry:
    step = check.steps[0]
    action = step.action
    if isinstance(action, Code):
        return {"steps": [_code_entry(each, check.compare) for each in check.steps]}
    keys: Entry = {}
    if isinstance(action, Program):
        if not program:
            keys["program"] = True
        if action.argv:
            keys["argv"] = list(action.argv)
    else:
        if action.function != function:
            keys["function"] = action.function
        keys["args"] = list(action.args)
        if action.kwargs:
            keys["kwargs"] = action.kwargs
    return keys | _step_keys(step)


def _code_entry(step: Step, inherited: Compare) -> Entry | str:
    assert isinstance(step.action, Code)
    keys = _step_keys(step)
    if rules := changed_rules(step.compare, inherited):
        keys["compare"] = rules
    return {"run": step.action.source} | keys if keys else step.action.source


def _step_keys(step: Step) -> Entry:
    entry: Entry = {}
    if step.stdin is not None:
        entry["stdin"] = step.stdin
    if step.raises:
        entry["raises"] = step.raises
    for each in step.expectations:
        if each.channel is Channel.FILES_AFTER:
            entry.setdefault("files_after", {})[each.file] = each.value
        elif isinstance(each.value, Condition):
            entry["satisfies"] = each.value.source
        else:
            entry[CHANNEL_KEYS[each.channel]] = each.value
    return entry


def entry_to_json(entry: Entry) -> Entry:
    """The entry as JSON data, only for writing out. `!file` and `!pattern` become tagged."""
    return _map_values(entry, _encode)


def entry_from_json(data: Entry, folder: Path) -> Entry:
    """Undo `entry_to_json`. `folder` is where the case's data files lie."""

    def restore(value: Any) -> object:
        match value:
            case {"$type": "pattern", "value": regex}:
                return Pattern(regex)
            case {"$type": "file", "value": {"name": name, "size": size}}:
                return DataFile(name, folder / name, size)
        return decode(value)

    return _map_values(data, restore)


def _encode(value: object) -> object:
    if isinstance(value, Pattern):
        return {"$type": "pattern", "value": value.regex}
    if isinstance(value, DataFile):
        facts = {"name": value.name, "size": value.size, "sha256": value.sha256}
        return {"$type": "file", "value": facts}
    return json_data(value)


def _map_values(entry: Entry, change: Callable[[Any], object]) -> Entry:
    changed = dict(entry)
    for key, member in entry.items():
        if key in _VALUES:
            changed[key] = change(member)
        elif key in _LISTS_OF_VALUES:
            changed[key] = list(map(change, member))
        elif key in _MAPPINGS_OF_VALUES:
            changed[key] = {name: change(value) for name, value in member.items()}
        elif key == "steps":
            changed[key] = [
                step if isinstance(step, str) else _map_values(step, change) for step in member
            ]
    return changed


def data_files(checks: Iterable[Check]) -> list[DataFile]:
    """The `!file`s that the checks name, once each."""
    found = [value for check in checks if not check.is_plain_call for value in _contents(check)]
    return list(dict.fromkeys(each for each in found if isinstance(each, DataFile)))


def _contents(check: Check) -> Iterable[object]:
    yield from check.files.values()
    for step in check.steps:
        yield step.stdin
        for expectation in step.expectations:
            yield expectation.value
