"""Makes a check of the steps that a test was divided into."""

import ast
import builtins
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from harness.archive import rules
from harness.model.case import Case
from harness.model.check import Check
from harness.model.entries import Entry, check_from_entry
from harness.model.steps import Content, Pattern
from harness.python.syntax import parse, tree_of
from harness.values.compare import Compare
from harness.values.literal import literal_value
from harness.values.plain import object_in


def check_of(name: str, divided: Entry, settings: Case, data: Mapping[str, Content]) -> Check:
    """Raise ValueError if a fixture could not hold the check."""
    steps = [dict(step) for step in divided["steps"]]
    for step in steps:
        if "message_pattern" in step:
            step["message"] = Pattern(step.pop("message_pattern"))
    setup = "\n".join(divided["setup"])
    entry: Entry = {"name": name, "exposed": bool(divided["exposed"])}
    code = [step["run"] for step in steps] + list(divided.get("files", {}).values())
    if files := named_files(code, data) | divided.get("files", {}):
        entry["files"] = files
    may_be_a_call = len(steps) == 1 and not entry["exposed"]
    call = _as_call(steps[0]["run"], settings.module) if may_be_a_call else None
    if call and setup in ("", f"import {settings.module}"):
        entry |= call | {key: value for key, value in steps[0].items() if key != "run"}
    else:
        entry |= {"steps": steps, "setup": setup}
    if found := object_in([step.get("expected") for step in steps]):
        raise ValueError(f"it expects a {found}")
    for breach in rules.in_entry(entry, program_by_default=False):
        raise ValueError(breach.cause)
    check = check_from_entry(entry, 1, settings.function, python_rules(settings), place=name)
    for breach in (breach for step in check.steps for breach in rules.in_step(step)):
        raise ValueError(breach.cause)
    return check


def python_rules(settings: Case) -> Compare:
    """The rules under which `expected` means what `==` means in a test."""
    return replace(settings.compare, python_types=True)


def _as_call(source: str, module: str) -> Entry | None:
    """The keys of a call, if the step is one call of the solution with literal arguments."""
    match parse(source).body:
        case [ast.Expr(ast.Call(function, args, keywords) as call)] if all(e.arg for e in keywords):
            name = ast.unparse(function)
            own = name.removeprefix(f"{module}.")
            if not own.isidentifier() or (own == name and hasattr(builtins, name)):
                return None
            # A set that is sent as data may come out in another order than the test's has.
            if any(isinstance(e, ast.Set) and len(e.elts) > 1 for e in ast.walk(call)):
                return None
            try:
                kwargs = {each.arg: literal_value(each.value) for each in keywords}
                return {"function": own, "args": list(map(literal_value, args)), "kwargs": kwargs}
            except ValueError:
                return None
    return None


def named_files(sources: list[Any], data: Mapping[str, Content]) -> dict[str, Content]:
    """The data files that some text in the code names, or that lie in a folder which it names."""
    trees = filter(None, map(tree_of, sources if data else ()))
    values = (n.value for tree in trees for n in ast.walk(tree) if isinstance(n, ast.Constant))
    texts = {each.removeprefix("./").rstrip("/") for each in values if isinstance(each, str)}

    def is_named(name: str) -> bool:
        folder, _, base = name.rpartition("/")
        return bool({name, base, folder or name} & texts)

    return {name: content for name, content in data.items() if is_named(name)}
