"""Which names a piece of source binds, reads and changes.

Nothing here recurses, as a submission may nest as deeply as the parser allows.
"""

import ast
from collections.abc import Iterable, Iterator

from harness.python.syntax import Definition

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
# These are asked of every node, and a union is slow to make.
_HAS_VARIABLES = Function | Comprehension
_HAS_INSIDES = Definition | ast.Lambda
_SEQUENCE = ast.List | ast.Tuple | ast.Set


def in_one_scope(*nodes: ast.AST) -> Iterator[ast.AST]:
    """As `ast.walk`, without constants, or the insides of functions and classes.

    A comprehension's own variables are left out too. Each node is followed by all that it holds.
    """
    pending = list(reversed(nodes))
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, ast.comprehension):
            pending += reversed([node.iter, *node.ifs])
        elif not isinstance(node, _HAS_INSIDES):
            pending += reversed(_children(node))


def name_bound_by(node: ast.AST) -> str:
    """The name to which this one node gives a value, or "" if there is none."""
    match node:
        case ast.alias(name, other_name):
            return other_name or name.partition(".")[0]
        case ast.Name(name, ast.Store()) | ast.arg(name) | ast.ExceptHandler(_, str(name)):
            return name
        case (
            ast.MatchAs(_, str(name)) | ast.MatchStar(str(name)) | ast.MatchMapping(_, _, str(name))
        ):
            return name
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return name
    return ""


def binds(*nodes: ast.AST) -> set[str]:
    """The names that get a value in the scope where the nodes stand. `import *` gives "*"."""
    return {name_bound_by(node) for node in in_one_scope(*nodes)} - {""}


def defined_in(module: ast.Module) -> set[str]:
    """The names that are sure to have a value from the module's own definitions and assignments."""
    names: set[str] = set()
    for statement in module.body:
        if isinstance(statement, Definition):
            names.add(statement.name)
        elif isinstance(statement, ast.Assign):
            names |= binds(*statement.targets)
        elif isinstance(statement, ast.AnnAssign) and statement.value:
            names |= binds(statement.target)
    return names


def own_names(scope: ast.AST) -> set[str]:
    """The parameters and local variables of a function or a comprehension."""
    if isinstance(scope, Comprehension):
        return binds(*(loop.target for loop in scope.generators))
    if not isinstance(scope, Function):
        return set()
    inside = list(in_one_scope(*ast.iter_child_nodes(scope)))
    declarations = (node for node in inside if isinstance(node, ast.Global | ast.Nonlocal))
    declared = {name for node in declarations for name in node.names}
    return {name_bound_by(node) for node in inside} - declared - {""}


def reads(*nodes: ast.AST) -> set[str]:
    """The names looked up in the scope where the nodes stand, at once or when they are called."""
    names = set()
    pending: list[tuple[ast.AST, set[str]]] = [(node, set()) for node in nodes]
    # Defaults and the like stand inside a function's node, but do not see its variables.
    outside: dict[ast.AST, set[str]] = {}
    while pending:
        node, local = pending.pop()
        local = outside.get(node, local)
        if isinstance(node, ast.Name):
            if node.id not in local and not isinstance(node.ctx, ast.Store):
                names.add(node.id)
            continue
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            names |= {node.target.id} - local
        if isinstance(node, _HAS_VARIABLES):
            outside |= dict.fromkeys(evaluated_outside(node), local)
            local = local | own_names(node)
        pending += [(child, local) for child in _children(node)]
    return names


def reads_at_once(node: ast.AST) -> set[str]:
    """The names that must have a value when the node runs, before anything in it is called."""
    if isinstance(node, ast.ClassDef):
        return reads(*node.decorator_list, *node.bases)
    if isinstance(node, Function):
        return reads(*evaluated_outside(node))
    return {
        each.id
        for each in in_one_scope(node)
        if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load)
    }


def mentions(*nodes: ast.AST) -> set[str]:
    """Every name and every attribute in the nodes, whatever it stands for."""
    names = set()
    for outer in nodes:
        for node in ast.walk(outer):
            match node:
                case ast.Name(name) | ast.Attribute(_, name):
                    names.add(name)
    return names


def changes(statement: ast.stmt) -> set[str]:
    """The names whose value is changed in place, as by `x[0] = 1`, `x += y` or `x.append(1)`."""
    names = set()
    for node in in_one_scope(statement):
        match node:
            case ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store()):
                names.add(root_name(node))
            case ast.AugAssign(target) | ast.Expr(ast.Call(ast.Attribute() as target)):
                names.add(root_name(target))
    return names - {""}


def root_name(node: ast.AST) -> str:
    """`x` for `x.a[0].b()`, and "" where there is no such name."""
    while isinstance(node, ast.Subscript | ast.Attribute | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def evaluated_outside(scope: Function | Comprehension | ast.ClassDef) -> list[ast.expr]:
    """Its parts that run in the scope around it, as the default in `def f(sorted=sorted)` does."""
    if isinstance(scope, Comprehension):
        return [scope.generators[0].iter]
    if isinstance(scope, ast.ClassDef):
        return [*scope.decorator_list, *scope.bases, *(each.value for each in scope.keywords)]
    decorators = [] if isinstance(scope, ast.Lambda) else scope.decorator_list
    return [*decorators, *scope.args.defaults, *filter(None, scope.args.kw_defaults)]


def _children(node: ast.AST) -> list[ast.AST]:
    """The child nodes except constants. Literals are most of a test, so they get a fast path."""
    children: Iterable[ast.AST | None]
    if isinstance(node, _SEQUENCE):
        children = node.elts
    elif isinstance(node, ast.Dict):
        children = node.keys + node.values
    else:
        children = ast.iter_child_nodes(node)
    return [child for child in children if child and type(child) is not ast.Constant]
