"""Splits a script into its implementation and its checks. Nothing is run."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from harness.importers.page.model import PageError
from harness.importers.page.rewrite import capturing, with_variant_open
from harness.importers.page.script import (
    CHECK,
    OBSERVATIONS,
    VARIANT,
    Script,
    ScriptStatement,
    source_of,
)
from harness.importers.page.sites import Site, find_sites
from harness.importers.page.wrappers import UNNAMED, Plan, plan_call
from harness.model.case import Case
from harness.python import names
from harness.values.show import shorten

_CHECKING_NAMES = {CHECK, OBSERVATIONS, VARIANT}
_COMPARING_FUNCTIONS = {
    "isclose",
    "allclose",
    "array_equal",
    "equals",
    "eq",
    "startswith",
    "endswith",
}


@dataclass(frozen=True)
class Callee:
    """The function that one `check(...)` calls. `unsupported` says why it cannot be imported.

    `compares` is true if the code around the call does some of the comparing itself.
    """

    function: str
    unsupported: str
    compares: bool


@dataclass(frozen=True)
class Parts:
    """`original` is the script with only its variant left open.

    `capturing` is the script rewritten to hand over each check's arguments in place of the call.
    `wrappers` has the source of each function written for a wrapped call, by name.
    `helpers` is the code that those functions need.
    `unchecked_uses` names each use of the implementation that no check accounts for.
    """

    implementation: str
    function: str
    helpers: str
    wrappers: dict[str, str]
    targets: tuple[Callee, ...]
    unchecked_uses: tuple[str, ...]
    variant: int | None
    original: str
    capturing: str


def dissect(text: str) -> Parts:
    script = Script(text)
    sites = find_sites(script)
    tested = _tested_functions(script, sites)
    callers = script.callers(tested) - script.callers({CHECK})
    variables = script.bound - script.defined - script.imported
    implementation = source_of(_implementation(script, tested))
    plans = [plan_call(site, tested, callers, variables) for site in sites]
    taken = script.bound.union(*(each.reads for each in script.statements))
    wrappers: dict[str, str] = {}
    targets = []
    needed: set[ScriptStatement] = set()
    for plan in plans:
        helpers = []
        compares = False
        if plan.wrapper:
            helpers = script.needed_for(names.reads(plan.wrapper), tested)
            compares = _compares(plan.wrapper) or any(_compares(each.node) for each in helpers)
        needed.update(helpers)
        unsupported = _why_unsupported(script, plan, helpers, callers)
        targets.append(Callee(_function(plan, wrappers, taken), unsupported, compares))
    function = Case.function
    if tested and function not in tested:
        function = min(tested)
    return Parts(
        implementation=implementation,
        function=function,
        helpers=source_of(each for each in script.statements if each in needed),
        wrappers={name: source.replace(UNNAMED, name, 1) for source, name in wrappers.items()},
        targets=tuple(targets),
        unchecked_uses=tuple(dict.fromkeys(_unchecked_uses(script, plans, callers))),
        variant=script.variant.number if script.variant else None,
        original=with_variant_open(script),
        # This changes the script's tree, so it comes last.
        capturing=capturing(script, plans, callers),
    )


def _tested_functions(script: Script, sites: list[Site]) -> set[str]:
    """`solve`, and the script's own functions in each check that does not use `solve`."""
    own = script.defined - script.callers({CHECK})
    tested = {Case.function} & script.bound
    callers = script.callers(tested)
    for site in sites:
        if not names.reads(site.actual, *site.setup(callers)) & callers:
            match site.actual:
                case ast.Call(ast.Name(function)) if function in own:
                    tested.add(function)
                case _:
                    tested |= names.reads(site.actual, *site.setup(own)) & own
    return tested


def _implementation(script: Script, tested: set[str]) -> list[ScriptStatement]:
    checking = [each for each in script.statements if (each.reads | each.binds) & _CHECKING_NAMES]
    for_checks = script.needed_for((name for each in checking for name in each.reads), tested)
    start = 1 if ast.get_docstring(script.tree) else 0
    defined = {CHECK, *tested}
    last = max(index for index, each in enumerate(script.statements) if each.binds & defined)
    # A statement that nothing refers to may still matter, such as one raising the recursion limit.
    unclaimed = [
        each
        for each in script.preamble[start:last]
        if each not in checking and each not in for_checks and not _is_only_data(each)
    ]
    needed = script.needed_for(tested.union(*(each.reads for each in unclaimed)))
    for each in needed:
        if each.binds & _CHECKING_NAMES or each.reads & {CHECK, OBSERVATIONS}:
            read = {name for other in needed if other is not each for name in other.reads}
            used = each.binds & read
            name = min(used or each.binds or {CHECK})
            raise PageError(
                f"the implementation uses `{name}`, which belongs to the checking code "
                f"(line {each.node.lineno} of the script); a case gives it arguments only"
            )
    return [each for each in script.statements if each in needed or each in unclaimed]


def _is_only_data(statement: ScriptStatement) -> bool:
    return isinstance(statement.node, ast.Assign) and not (statement.reads or statement.changes)


def _why_unsupported(
    script: Script, plan: Plan, helpers: list[ScriptStatement], callers: set[str]
) -> str:
    site, setup = plan.site, plan.setup
    if not names.reads(site.actual, *setup) & callers:
        return f"no call of the implementation can be traced from `{ast.unparse(site.actual)[:80]}`"
    if names.reads(site.expected) & callers or site.steps(site.expected, callers):
        return "its expected value comes from the implementation"
    # The prelude runs beside the implementation, so no table of expected values may go there.
    tables = script.needed_for(names.reads(site.expected), script.defined | script.imported)
    for each in helpers:
        shared = (each.reads | each.binds) & _CHECKING_NAMES
        if not shared and each in tables:
            shared = each.binds
        if shared:
            return f"a function around its call reads `{min(shared)}`, and not only its arguments"
    leaving = (ast.Continue, ast.Break, ast.Return)
    for step in setup:
        if isinstance(step, ast.For | ast.While):
            continue
        if any(isinstance(node, leaving) for node in names.in_one_scope(step)):
            return "whether it is made depends on what the implementation does"
    return ""


def _compares(code: ast.AST) -> bool:
    return any(map(_is_comparison, ast.walk(code)))


def _is_comparison(node: ast.AST) -> bool:
    """One that holds an answer, or that an object can win by claiming to equal anything."""
    match node:
        case ast.Compare(ops=operators):
            return not all(isinstance(each, ast.Is | ast.IsNot) for each in operators)
        case ast.Name(name) | ast.Attribute(attr=name):
            return name in _COMPARING_FUNCTIONS
    return False


def _function(plan: Plan, wrappers: dict[str, str], taken: set[str]) -> str:
    """The name to call. A new wrapper is added to `wrappers`; identical ones share a name."""
    if not plan.wrapper:
        return ast.unparse(plan.call.func)
    name = f"observe_{len(wrappers) + 1}"
    while name in taken:
        name += "_"
    source = ast.unparse(ast.fix_missing_locations(plan.wrapper)) + "\n"
    return wrappers.setdefault(source, name)


def _unchecked_uses(script: Script, plans: list[Plan], callers: set[str]) -> Iterator[str]:
    """Find code like `assert solve(1) == 2`, which the import would otherwise silently lose."""
    covered = [node for plan in plans for node in (plan.site.call, *plan.setup)]
    seen = {node for outer in covered for node in ast.walk(outer)}
    for each in script.statements:
        if each.binds & callers or not each.reads & callers:
            continue
        for node in ast.walk(each.node):
            if isinstance(node, ast.Name) and node.id in callers and node not in seen:
                line = shorten(script.text.split("\n")[node.lineno - 1].strip(), 80)
                yield f"line {node.lineno} of the script uses `{node.id}` outside a check: `{line}`"
