"""Turns an assertion on a caught exception or on captured output into a key of an earlier step."""

import ast
import re

from .model import Binding, CannotDivideError, Draft, Scope
from .syntax import free_names, load, replaced
from .writing import Writer

# How a test may spell each channel, where `it` is the exception or what `readouterr` gave.
_CHANNELS = {
    "str(it)": "message",
    "it.args[0]": "message",
    "it.out": "stdout",
    "it[0]": "stdout",
    "it.err": "stderr",
    "it[1]": "stderr",
}


def expect_of_earlier_step(
    writer: Writer, scope: Scope, actual: ast.expr, other: ast.expr | None, value: object
) -> bool:
    """`value` is what `actual` should be. If that is not plain, `other` is its expression."""
    for name in free_names(actual):
        binding = scope.find(name)
        if not (binding and (draft := binding.draft)):
            continue
        spelling = ast.unparse(replaced(actual, {name: binding.code or load("it")}))
        spelling = re.sub(r"\bit\.(exception|value)\b", "it", spelling)
        raised = draft.keys.get("raises")
        kind = writer.knowledge.dotted(other, scope) if other else ""
        if spelling in ("type(it)", "it.type") and kind.endswith(f".{raised}"):
            draft.keys.setdefault("compare", {})["exact_class"] = True
            return True
        channel = _CHANNELS.get(spelling, "")
        is_free = channel and channel not in draft.keys and (channel == "message") == bool(raised)
        if is_free and isinstance(value, str | re.Pattern):
            draft.keys[channel] = value
            if isinstance(value, str):
                draft.keys.setdefault("compare", {})["text"] = "exact"
            return True
    return False


def captured(writer: Writer, since: int) -> Binding:
    """What `capsys.readouterr()` gives. The steps that may have printed it become one."""
    drafts = [each for each in writer.drafts[since:] if not each.optional]
    if not drafts or any(each.keys or each.exposed for each in drafts[:-1]):
        raise CannotDivideError("several assertions stand between two looks at the output")
    start = writer.drafts.index(drafts[0])
    code = [statement for each in writer.drafts[start:] for statement in each.code]
    if drafts[-1] is not writer.drafts[-1] and drafts[-1].keys:
        raise CannotDivideError("it computes something before it looks at the output")
    draft = Draft(code, drafts[-1].keys, writer.row, drafts[-1].exposed)
    writer.drafts[start:] = [draft]
    return Binding(draft=draft)
