"""The rules for a check that a schema cannot state, or cannot explain well."""

import ast
import builtins
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from harness.archive.data import problem_with_name
from harness.errors import InputError
from harness.model.entries import CHANNEL_KEYS, KEYS_OF_A_BARE_CALL, Entry, flag, is_program
from harness.model.steps import (
    Call,
    Channel,
    Criterion,
    DataFile,
    Expectation,
    Pattern,
    Program,
    Step,
)
from harness.python.names import name_bound_by
from harness.python.syntax import TooComplexError, compile_cell, parse
from harness.support.files import MEGABYTE
from harness.values.codec import MAX_VALUE_BYTES, ValueLimitError, class_name

MAX_MESSAGE_LENGTH = 999
EXPECTATION_KEYS = (*CHANNEL_KEYS.values(), "satisfies", "raises")
QUOTE_THE_STEP = "Put it in single quotes, or write `run: |` and the code on the lines below."
_CALL_KEYS = ("function", "args", "kwargs", "args_after")
_PROGRAM_KEYS = ("argv", "exit")
_PATTERN_CLASS = class_name(Pattern).encode()
_MISPLACED_PATTERN = f'"class":"{class_name(Pattern)}"'


class Breach(NamedTuple):
    """A broken rule. `path` leads from the check to the key that is wrong."""

    path: tuple[object, ...]
    cause: str
    cure: str


def in_entry(entry: Entry, program_by_default: bool) -> Iterator[Breach]:
    """Keys that cannot go together, code that does not parse, and checks that check nothing."""
    if entry.keys() == KEYS_OF_A_BARE_CALL:
        return
    if "steps" in entry:
        yield from _in_steps(entry)
    elif is_program(entry, program_by_default):
        cure = "A program gets `argv`, `stdin` and `files`, and gives `stdout` and `exit`."
        yield from _refuse(
            entry, (*_CALL_KEYS, "expected", "satisfies", "setup"), "a program", cure
        )
        if entry.get("raises") == "SystemExit":
            yield Breach(("raises",), "a program that exits has a status", "Write `exit: N`.")
    else:
        yield from _refuse(entry, _PROGRAM_KEYS, "a call", "Add `program: true`, or remove it.")
        if "args_after" in entry and len(entry["args_after"]) != len(entry.get("args", ())):
            cure = "List every argument: for one list, write `args_after: [[1, 2]]`."
            yield Breach(("args_after",), "`args_after` is not as long as `args`", cure)
    if flag(entry.get("exposed")) and "steps" not in entry:
        cure = "Write the assertions as `steps`, or remove `exposed`."
        yield Breach(("exposed",), "`exposed` is for a check with `steps`", cure)
    yield from _in_expectations(entry)
    yield from in_shared_keys(entry)


def in_shared_keys(entry: Entry) -> Iterator[Breach]:
    """`setup` and `files`, which a case or a variant may have too."""
    if "setup" in entry:
        yield from _in_code(entry["setup"], ("setup",), "`setup`")
    yield from _in_file_names(entry, "files")


def in_admits(source: str) -> Iterator[Breach]:
    cure = "Write one expression over the function's parameters, like `n >= 0 and len(xs) > 1`."
    try:
        if not source.strip():
            raise SyntaxError("it is empty")
        compile_cell(f"lambda: (\n{source}\n)", "<admits>")
    except (SyntaxError, RecursionError) as error:
        yield Breach((), f"`admits` is not a Python expression: {error.args[0]}", cure)


def _refuse(entry: Entry, keys: tuple[str, ...], action: str, cure: str) -> Iterator[Breach]:
    for key in keys:
        if key in entry:
            yield Breach((key,), f"`{key}` cannot go with {action}", cure)


def _in_steps(entry: Entry) -> Iterator[Breach]:
    cure = "A check is one call, one program, or a list of steps. Keep one."
    others: tuple[str, ...] = (*_CALL_KEYS, *_PROGRAM_KEYS)
    if flag(entry.get("program")):
        others += ("program",)
    yield from _refuse(entry, others, "`steps`", cure)
    for_a_step = tuple(key for key in EXPECTATION_KEYS if key not in others)
    yield from _refuse(entry, for_a_step, "`steps`", "Indent it under the step that it is about.")
    steps = [{"run": each} if isinstance(each, str) else each for each in entry["steps"]]
    is_exposed = flag(entry.get("exposed"))
    for index, step in enumerate(steps):
        path = ("steps", index)
        breaches = list(_in_code(step["run"], (), "this step"))
        if not breaches:
            breaches += _in_statements(step, is_exposed)
        breaches += _in_expectations(step)
        yield from (each._replace(path=(*path, *each.path)) for each in breaches)
    if "stdin" in entry and "stdin" in steps[0]:
        yield Breach(("stdin",), "both the check and its first step have `stdin`", "Keep one.")
    if not is_exposed and not any(key in step for step in steps for key in EXPECTATION_KEYS):
        cure = (
            "Write a step as `run: CODE`, with `expected`, `raises` or `stdout` under it. If the "
            "steps hold their own assertions, add `exposed: true`."
        )
        yield Breach((), "no step of this check expects anything", cure)


def _in_code(source: str, path: tuple[object, ...], what: str) -> Iterator[Breach]:
    try:
        compile_cell(source, "<step>")
    except SyntaxError as error:
        where = f" at its line {error.lineno}" if "\n" in source.strip() else ""
        cure = f"Fix it. If YAML has cut it short, at a ` #` or a comma: {QUOTE_THE_STEP.lower()}"
        yield Breach(path, f"{what} is not valid Python{where}: {error.msg}", cure)
    except (TooComplexError, RecursionError):
        yield Breach(path, f"{what} nests too deeply", "Divide it into several statements.")


def _in_statements(step: Entry, is_exposed: bool) -> Iterator[Breach]:
    statements = parse(step["run"]).body
    last = statements[-1] if statements else None
    about_value = [key for key in ("expected", "satisfies") if key in step]
    if not is_exposed and any(isinstance(each, ast.Assert) for each in statements):
        cure = "Write `run: ACTUAL` with `expected: VALUE`, or add `exposed: true` to the check."
        yield Breach((), "an `assert` puts the answer in the process of the code under test", cure)
    elif about_value and not isinstance(last, ast.Expr):
        cure = "End it with the expression whose value you expect."
        yield Breach((), f"this step has `{about_value[0]}`, but gives no value", cure)
    elif isinstance(last, ast.Expr) and isinstance(last.value, ast.Compare):
        if step.keys().isdisjoint(EXPECTATION_KEYS):
            cure = "Write `run: ACTUAL` with `expected: VALUE` under it."
            yield Breach((), "this step compares, but nothing looks at the result", cure)
    elif last is None:
        yield Breach((), "this step holds no code", "Remove it.")


def _in_expectations(entry: Entry) -> Iterator[Breach]:
    results = [key for key in ("expected", "satisfies", "raises") if key in entry]
    if len(results) > 1:
        yield Breach((), f"this check has both `{results[0]}` and `{results[1]}`", "Keep one.")
    if "satisfies" in entry:
        yield from _in_condition(entry["satisfies"])
    if "message" in entry and "raises" not in entry:
        cure = "Add the exception's name, as in `raises: ValueError`."
        yield Breach(("message",), "`message` is the text of an exception", cure)
    if entry.get("raises") == "MemoryError":
        cause = "a check cannot expect MemoryError, which is the outcome `memory`"
        yield Breach(("raises",), cause, "Expect another exception.")
    if not all(type(name) is str for name in entry.get("kwargs", ())):
        cure = "Use the parameters' names as keys."
        yield Breach(("kwargs",), "`kwargs` has a key that is not text", cure)
    yield from _in_file_names(entry, "files_after")


def _in_condition(source: str) -> Iterator[Breach]:
    """A mistake in a condition would fail every submission."""
    path = ("satisfies",)
    if breaches := list(_in_code(source, path, "`satisfies`")):
        yield from breaches
        return
    tree = parse(source)
    read = {each.id for each in ast.walk(tree) if isinstance(each, ast.Name)}
    bound = {name_bound_by(each) for each in ast.walk(tree)}
    unknown = sorted(read - bound - {"actual", *dir(builtins)})
    if unknown and "*" not in bound:
        cure = (
            "The value is called `actual`. A condition sees no name of the steps or of the "
            "implementation, and must import what it needs."
        )
        yield Breach(path, f"`satisfies` uses `{unknown[0]}`, which it does not define", cure)
    elif "actual" not in read:
        cure = "Write a condition on it, like `1.4 < actual < 1.6`."
        yield Breach(path, "`satisfies` does not look at `actual`", cure)
    elif not isinstance(tree.body[-1], ast.Expr) and not any(map(_can_fail, ast.walk(tree))):
        cure = "End it with an expression that must be true, or use `assert`."
        yield Breach(path, "`satisfies` holds for any value", cure)


def _can_fail(node: ast.AST) -> bool:
    is_bare_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    return is_bare_call or isinstance(node, ast.Assert | ast.Raise | ast.With)


def _in_file_names(entry: Entry, key: str) -> Iterator[Breach]:
    names = entry.get(key, {})
    for name in names:
        cause = problem_with_name(name) if isinstance(name, str) else "is not text"
        if not cause and any(str(other).startswith(f"{name}/") for other in names):
            cause = "is both a file and a folder"
        if cause:
            cure = "Write a path below the working folder, like `notes.txt` or `data/a.csv`."
            yield Breach((key, name), f"the file name `{name}` {cause}", cure)


def in_step(step: Step) -> Iterator[Breach]:
    """Values that cannot be sent or can never match. The paths start at the step."""
    try:
        if isinstance(step.action, Call) and _PATTERN_CLASS in step.action.packed:
            yield Breach(("args",), "a `!pattern` cannot be an argument", "Write plain text.")
        if step.stdin:
            yield from _in_text_file(step.stdin, "stdin")
        for each in step.expectations:
            yield from _in_expectation(each, step)
    except ValueLimitError as error:
        yield Breach((), f"a value of this check {error}", "Use a smaller value.")


def _in_expectation(expectation: Expectation, step: Step) -> Iterator[Breach]:
    value, channel = expectation.value, expectation.channel
    key = CHANNEL_KEYS[channel]
    if isinstance(value, Criterion):
        return
    if channel in (Channel.VALUE, Channel.ARGS_AFTER):
        if len(expectation.json) > MAX_VALUE_BYTES:
            raise ValueLimitError(f"is over the limit of {MAX_VALUE_BYTES // MEGABYTE} MB")
        if _MISPLACED_PATTERN in expectation.json:
            cure = "Let a step give just that text, and expect the pattern of it."
            yield Breach((key,), "a `!pattern` cannot be a part of a value", cure)
    elif channel is not Channel.FILES_AFTER:
        yield from _in_text_file(value, key)
    is_read_outside = isinstance(step.action, Program) and channel is not Channel.FILES_AFTER
    if channel is Channel.MESSAGE and expectation.size > MAX_MESSAGE_LENGTH:
        cause = f"only the first {MAX_MESSAGE_LENGTH} characters of a message are kept"
        yield Breach((key,), cause, "Expect a part of it with `!pattern`.")
    elif isinstance(value, DataFile) and not is_read_outside and value.size > MAX_VALUE_BYTES // 2:
        cause = f"`{key}` is larger than the limit of {MAX_VALUE_BYTES // 2 // MEGABYTE} MB"
        yield Breach((key,), cause, "Only a program's `stdout` and `stderr` may be larger.")
    if step.compare.text == "contains" and isinstance(value, str) and not value.strip():
        cause = f"`{key}` is empty, and every text contains that"
        yield Breach((key,), cause, "Add `compare: {text: lines}` here.")


def _in_text_file(value: Any, key: str) -> Iterator[Breach]:
    try:
        if isinstance(value, DataFile):
            value.read_text()
    except InputError as error:
        problem = error.problems[0]
        yield Breach((key,), f"{problem.place}: {problem.cause}", problem.cure)


def looks_split(key: object) -> bool:
    """Is this key of a step really the first part of a line of Python that holds `: `?"""
    return not (isinstance(key, str) and re.fullmatch(r"\w+", key))
