"""Evaluates the arguments of a list of calls, among the names of the reference solution."""

import ast
import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.importers.scripts.plain_values import unplain_type

_module = sys.modules["reference"] = ModuleType("reference")


def execute(code: str | bytes) -> None:
    exec(code, vars(_module))


def arguments(line: str) -> tuple[Any, Any, str]:
    """A call's args and kwargs, and the name of a type in them that is not plain, if any."""
    tree = ast.parse(line, mode="eval")
    assert isinstance(tree.body, ast.Call)
    tree.body.func = ast.parse("lambda *args, **kwargs: (args, kwargs)", mode="eval").body
    args, kwargs = eval(compile(tree, "<call>", "eval"), vars(_module))
    kind = unplain_type((args, kwargs))
    return ((), {}, kind) if kind else (args, kwargs, "")
