"""Runs a problem's test in the sandbox, to learn its calls and what it claims of each."""

from dataclasses import dataclass
from typing import Any

from harness.importers.humaneval.problems import Task
from harness.model.case import MAX_CHECKS, Limits
from harness.model.steps import Call
from harness.sandbox.module import Module, load_script
from harness.sandbox.pool import Sandbox
from harness.values.show import shorten

_LIMITS = Limits(cpu_seconds=30)
_PARTS = ("humaneval_syntax", "humaneval_state", "humaneval_claims")


@dataclass(frozen=True)
class RecordedCall:
    """`claims` are statements about `actual`, in which `_known_N` stands for `known[N]`.

    Each known value comes with whether the test took it from a variable. A call is `merged` if
    one statement made it twice.
    """

    call: Call
    raises: str
    claims: list[str]
    known: list[tuple[Any, bool]]
    merged: bool


@dataclass(frozen=True)
class Recording:
    """`definitions` are the imports and helpers that the claims need."""

    calls: list[RecordedCall]
    definitions: list[str]


def record(task: Task, sandbox: Sandbox) -> Recording:
    parts = (load_script("importers/humaneval", name) for name in _PARTS)
    before = (load_script("importers", "plain_values"), *parts)
    module = Module(load_script("importers/humaneval", "humaneval_recorder"), before=before)
    request = Call("record", (task.prompt + task.canonical_solution, task.test, task.entry_point))
    [result] = sandbox.call(module, [request], _LIMITS)
    if result.failure:
        raise task.error(f"its test did not run to its end: {result.failure.summary}")
    if "refusal" in result.value:
        line, cause, cure = result.value["refusal"]
        code = "".join(task.test.replace("\r\n", "\n").split("\n")[line - 1 : line]).strip()
        where = f"line {line} of its test, `{shorten(code, 80)}`" if code else "its test"
        raise task.error(f"{where}: {shorten(cause, 300)}", cure)
    calls = [
        RecordedCall(Call(task.entry_point, tuple(each.pop("args")), each.pop("kwargs")), **each)
        for each in result.value["calls"]
    ]
    if not any(each.claims or each.raises for each in calls):
        cure = "The test must define `check(candidate)`, or assert at its top level."
        raise task.error(f"its test asserts nothing about `{task.entry_point}`", cure)
    if len(calls) > MAX_CHECKS:
        raise task.error(f"its test makes more than the limit of {MAX_CHECKS:,} calls")
    return Recording(calls, result.value["definitions"])
