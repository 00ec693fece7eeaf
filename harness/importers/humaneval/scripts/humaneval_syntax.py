"""What the recorder of a HumanEval test needs to know about syntax. It runs before the recorder."""

import ast
from collections.abc import Iterator, Sequence

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_ALWAYS_EVALUATED = (
    *(ast.BinOp, ast.UnaryOp, ast.Call, ast.keyword, ast.Starred, ast.Attribute, ast.Subscript),
    *(ast.Tuple, ast.List, ast.Set, ast.Dict, ast.Expr),
)


def stored_names(node: ast.AST) -> set[str]:
    """The variables that a statement or a target may bind."""
    if isinstance(node, ast.Name):
        return set() if isinstance(node.ctx, ast.Load) else {node.id}
    if isinstance(node, _COMPREHENSIONS):
        return set()
    return {name for child in ast.iter_child_nodes(node) for name in stored_names(child)}


def free_uses(node: ast.AST, bound: frozenset[str] = frozenset()) -> Iterator[ast.Name]:
    """Each use of a name whose value may come from outside the node."""
    match node:
        case ast.Name(id=name, ctx=ast.Load()) if name not in bound:
            yield node
        case ast.AugAssign(target=ast.Name(id=name) as target, value=value):
            yield from [] if name in bound else [target]
            yield from free_uses(value, bound)
        case ast.Lambda(args=parameters, body=body):
            yield from free_uses(parameters, bound)
            names = {each.arg for each in ast.walk(parameters) if isinstance(each, ast.arg)}
            yield from free_uses(body, bound | names)
        case ast.For(target=target, iter=items, body=block, orelse=rest):
            yield from free_uses(items, bound)
            yield from _block_uses([target, *block], bound | stored_names(target))
            yield from _block_uses(rest, bound)
        case ast.If(test=test, body=block, orelse=rest):
            yield from _block_uses([test, *block], bound)
            yield from _block_uses(rest, bound)
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            for loop in node.generators:
                yield from free_uses(loop.iter, bound)
                bound |= stored_names(loop.target)
                yield from _block_uses(loop.ifs, bound)
            items_made = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
            yield from _block_uses(items_made, bound)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from free_uses(child, bound)


def _block_uses(block: Sequence[ast.AST], bound: frozenset[str]) -> Iterator[ast.Name]:
    for node in block:
        yield from free_uses(node, bound)
        if isinstance(node, ast.Assign):
            bound |= stored_names(node)


def eager_parts(node: ast.AST) -> Sequence[ast.AST | None]:
    """The children that are evaluated exactly once whenever the node is."""
    match node:
        case ast.Assert() | ast.If() | ast.IfExp():
            return [node.test]
        case ast.Assign() | ast.AugAssign() | ast.AnnAssign():
            return [node.value]
        case ast.For() | ast.comprehension():
            return [node.iter]
        case ast.Compare():
            return [node.left, node.comparators[0]]
        case ast.BoolOp():
            return node.values[:1]
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            return node.generators[:1]
    return list(ast.iter_child_nodes(node)) if isinstance(node, _ALWAYS_EVALUATED) else []


def smaller_steps(assertion: ast.Assert) -> list[ast.stmt]:
    """`assert a and b` as two assertions, and `assert all(a for ...)` as a loop; otherwise []."""
    steps: list[ast.stmt] = []
    match assertion.test:
        case ast.BoolOp(op=ast.And(), values=tests):
            steps = [ast.Assert(test, None) for test in tests]
        case ast.Call(ast.Name("all"), [ast.GeneratorExp(test, loops) | ast.ListComp(test, loops)]):
            steps = [ast.Assert(test, None)]
            for loop in reversed(loops):
                for condition in reversed(loop.ifs):
                    steps = [ast.If(condition, steps, [])]
                steps = [ast.For(loop.target, loop.iter, steps, [], None)]
    return [ast.fix_missing_locations(ast.copy_location(step, assertion)) for step in steps]


def demanded_exception(statement: ast.stmt) -> tuple[ast.Call, ast.expr] | None:
    """The call and the class in `with raises(E): call()`, or in a `try` that means the same."""
    match statement:
        case ast.With(
            [ast.withitem(ast.Call(ast.Name("raises") | ast.Attribute(_, "raises"), [kind], []))],
            [ast.Expr(ast.Call() as call)],
        ) if not statement.items[0].optional_vars:
            return call, kind
        case ast.Try(
            [ast.Expr(ast.Call() as call), *after],
            [ast.ExceptHandler(ast.expr() as kind, _, handling)],
            otherwise,
            [],
        ) if all(map(_does_nothing, handling)):
            # Inside the `try`, a failure could be caught by the very handler that it should miss.
            caught = ast.unparse(kind) in ("Exception", "BaseException", "AssertionError")
            failing = after[:1] or otherwise[:1]
            if failing and _fails(failing[0]) and not (after and (caught or otherwise)):
                return call, kind
    return None


def _does_nothing(statement: ast.stmt) -> bool:
    match statement:
        case ast.Pass() | ast.Assert(ast.Constant(True)):
            return True
    return False


def _fails(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assert(ast.Constant(value)):
            return not value
        case ast.Raise(ast.Name("AssertionError") | ast.Call(ast.Name("AssertionError"))):
            return True
    return False
