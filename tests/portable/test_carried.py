"""What a script carries needs only the standard library."""

import ast
import sys
from pathlib import Path

import pytest

import harness
from harness.portable.bundle.script import modules_literal
from harness.python.imports import imports_in


@pytest.mark.parametrize("main", ["harness.portable.bundle.main", "harness.portable.kit.main"])
def test_no_carried_module_imports_a_library(main):
    imported = set()
    for text in ast.literal_eval(modules_literal(main)).values():
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                imported.update(each.name for each in node.names)
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    assert {name.partition(".")[0] for name in imported} - sys.stdlib_module_names == {"harness"}


@pytest.mark.parametrize("main", ["harness.portable.bundle.main", "harness.portable.kit.main"])
def test_each_module_that_a_carried_one_imports_is_carried(main):
    carried = ast.literal_eval(modules_literal(main))
    imported = set()
    for text in carried.values():
        for statement in ast.parse(text).body:
            if not ast.unparse(statement).startswith("if TYPE_CHECKING:"):
                imported |= imports_in(statement)
    paths = {name.replace(".", "/") + ".py" for name in imported if name.startswith("harness.")}
    ours = {path for path in paths if (Path(harness.__file__).parents[1] / path).is_file()}
    assert "harness/judging/judge.py" in ours
    assert ours <= carried.keys()
