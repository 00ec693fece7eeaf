"""Writes the `contract.py` of an EvalPlus task: its `contract` as `admits`, and any own rule."""

import ast
from textwrap import indent

from harness.archive.layout import HOOKS_FILE
from harness.importers.problems.records import Record
from harness.model.source import Source
from harness.python.syntax import Import, tree_of

_ADMITS = """\
def admits(call):
    try:
        _contract(*call.args, **call.kwargs)
    except Exception:
        return False
    return True"""


def contract_file(solution: str, function: str, record: Record, rule: str) -> Source | None:
    """`rule` is the body of `accepts`, or empty. With no `solution`, there is no `admits`."""
    parts = _admits(solution, function, record) if solution else []
    if rule:
        parts.append(f"def accepts(call, actual, expected):\n{indent(rule, '    ')}")
    return Source(HOOKS_FILE, ("\n\n\n".join(parts) + "\n").encode()) if parts else None


def _admits(solution: str, function: str, record: Record) -> list[str]:
    """The contract is a list of statements, written to stand at the start of the function."""
    if not record.text("contract").strip():
        return []
    tree = tree_of(solution)
    wrapped = tree_of(f"def _contract():\n{record.text('contract')}")
    nodes = tree.body if tree else []
    defined = {node.name: node for node in nodes if isinstance(node, ast.FunctionDef)}
    if not wrapped or function not in defined:
        raise record.refusal(f"its `contract` cannot stand in a function `{function}`")
    contract = wrapped.body[0]
    assert isinstance(contract, ast.FunctionDef)
    contract.args = defined.pop(function).args
    for argument in ast.walk(contract.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    used = {node.id for node in ast.walk(contract) if isinstance(node, ast.Name)}
    imports = "\n".join(ast.unparse(node) for node in nodes if isinstance(node, Import))
    helpers = [ast.unparse(node) for name, node in defined.items() if name in used]
    parts = [*helpers, ast.unparse(wrapped), _ADMITS]
    return [imports, *parts] if imports else parts
