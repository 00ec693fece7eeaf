"""Makes a program the body of a function, as the runners of some benchmarks do."""

import ast

from harness.python.syntax import Import, compile_module, parse

_WRAPPER = "def _program():\n    pass\n_program()"


def in_function(code: str | bytes) -> str | bytes:
    """The same program, in a form in which a `return` or a `nonlocal` may name its top level.

    A program that is valid as it is stays unchanged. In a function, its `global` would not work.
    """
    if _compiles(code):
        return code
    try:
        statements = parse(code).body
        wrapper = parse(_WRAPPER)
        function = wrapper.body[0]
        assert isinstance(function, ast.FunctionDef)
        # `import *` is not allowed in a function.
        imports = [each for each in statements if isinstance(each, Import)]
        function.body = [each for each in statements if each not in imports]
        wrapped = ast.unparse(ast.Module([*imports, *wrapper.body], type_ignores=[]))
    except (SyntaxError, RecursionError, ValueError):
        return code
    return wrapped if _compiles(wrapped) else code


def _compiles(code: str | bytes) -> bool:
    try:
        compile_module(code, "<program>")
    except (SyntaxError, RecursionError, MemoryError):
        return False
    return True
