"""The settings of a case whose record has a `prompt` that is the start of a function."""

import ast
import hashlib

from harness.importers.describing import title_and_contract
from harness.importers.problems.records import Record
from harness.model.case import Case
from harness.support.syntax import tree_of
from harness.values.show import shorten


def described(record: Record, function: str) -> Case:
    """A case that has no checks yet."""
    prompt, solution = record.text("prompt"), record.text("canonical_solution")
    title, contract = title_and_contract(prompt + solution, function)
    if not contract and (tree := tree_of(prompt)):
        contract = ast.get_docstring(tree) or ""
        title = title_of(contract) or title
    # Two sets that hold one problem must not put it on both sides of an evaluation split.
    group = f"{function}-{hashlib.sha256((solution or prompt).encode()).hexdigest()[:8]}"
    return Case(
        record.case_id,
        title,
        (),
        contract=contract,
        evaluation_group=group,
        function=function,
        task_id=record.task_id,
        prompt=prompt,
    )


def title_of(text: str) -> str:
    return shorten(" ".join(text.strip().partition("\n")[0].split()), 100).removesuffix(".")
