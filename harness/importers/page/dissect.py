"""Parts a script into its implementation and its checks. Nothing is run."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from harness.importers.page import names
from harness.importers.page.model import Refusal
from harness.importers.page.rewrite import capturing, with_variant_open
from harness.importers.page.script import CHECK, OBSERVATIONS, VARIANT, Script, Statement, source_of
from harness.importers.page.sites import Site, find_sites
from harness.importers.page.wrappers import UNNAMED, Plan, Vocabulary, plan_call
from harness.model.case import Case
from harness.values.show import shorten

_FRAME = {CHECK, OBSERVATIONS, VARIANT}


@dataclass(frozen=True)
class Target:
    """The function that the checks of one site call, or else why they cannot be imported."""

    function: str = ""
    refusal: str = ""


@dataclass(frozen=True)
class Parts:
    """`original` is the script with only its variant left open.

    `capturing` is the script rewritten to hand over each check's arguments in place of the call.
    `helpers` is what `wrappers`, the functions written for wrapped calls, need to have run first.
    `strays` names each use of the implementation that no check accounts for.
    """

    implementation: str
    function: str
    helpers: str
    wrappers: tuple[str, ...]
    targets: tuple[Target, ...]
    strays: tuple[str, ...]
    variant: int | None
    original: str
    capturing: str


def dissect(text: str) -> Parts:
    script = Script(text)
    sites = find_sites(script)
    subjects = _subjects(script, sites)
    callers = script.callers(subjects) - script.callers({CHECK})
    variables = script.bound - script.defined - script.imported
    implementation = source_of(_implementation(script, subjects))
    leads = [site.lead(callers) for site in sites]
    plans = [
        plan_call(lead, site.actual, Vocabulary(subjects, callers, variables | site.scope))
        for site, lead in zip(sites, leads, strict=True)
    ]
    taken = script.bound.union(*(each.reads for each in script.statements))
    wrappers: dict[str, str] = {}
    targets, needed = [], set[Statement]()
    for site, lead, plan in zip(sites, leads, plans, strict=True):
        helpers = script.needed_for(names.reads(plan.wrapper), subjects) if plan.wrapper else []
        needed.update(helpers)
        refusal = _objection(script, site, lead, helpers, callers)
        targets.append(Target(_function(plan, wrappers, taken), refusal))
    return Parts(
        implementation,
        Case.function if Case.function in subjects else min(subjects, default=Case.function),
        source_of(each for each in script.statements if each in needed),
        tuple(source.replace(UNNAMED, name, 1) for source, name in wrappers.items()),
        tuple(targets),
        tuple(dict.fromkeys(_stray_uses(script, sites, leads, callers))),
        script.variant[0] if script.variant else None,
        with_variant_open(script),
        capturing(script, sites, leads, plans, callers),
    )


def _subjects(script: Script, sites: list[Site]) -> set[str]:
    """`solve`, and the script's own functions in each check that does without `solve`."""
    own = script.defined - script.callers({CHECK})
    subjects = {Case.function} & script.bound
    callers = script.callers(subjects)
    for site in sites:
        if not names.reads(site.actual, *site.lead(callers)) & callers:
            match site.actual:
                case ast.Call(ast.Name(function)) if function in own:
                    subjects.add(function)
                case _:
                    subjects |= names.reads(site.actual, *site.lead(own)) & own
    return subjects


def _implementation(script: Script, subjects: set[str]) -> list[Statement]:
    frame = [each for each in script.statements if (each.reads | each.binds) & _FRAME]
    for_checks = script.needed_for((name for each in frame for name in each.reads), subjects)
    last = max(i for i, s in enumerate(script.statements) if s.binds & {CHECK, *subjects})
    # What nothing names may still have an effect, as a raised recursion limit or a decorator has.
    unclaimed = [
        each
        for each in script.preamble[bool(ast.get_docstring(script.tree)) : last]
        if each not in frame and each not in for_checks and not _is_only_data(each)
    ]
    needed = script.needed_for(subjects.union(*(each.reads for each in unclaimed)))
    for each in needed:
        if each.binds & _FRAME or each.reads & {CHECK, OBSERVATIONS}:
            used = each.binds & set().union(*(s.reads for s in needed if s is not each))
            name = min(used or each.binds or {CHECK})
            raise Refusal(
                f"the implementation uses `{name}`, which belongs to the checking code "
                f"(line {each.node.lineno} of the script); a case gives it arguments only"
            )
    return [each for each in script.statements if each in needed or each in unclaimed]


def _is_only_data(statement: Statement) -> bool:
    return isinstance(statement.node, ast.Assign) and not statement.reads | statement.changes


def _objection(
    script: Script, site: Site, lead: list[ast.stmt], helpers: list[Statement], callers: set[str]
) -> str:
    if not names.reads(site.actual, *lead) & callers:
        return f"no call of the implementation can be traced from `{ast.unparse(site.actual)[:80]}`"
    if names.reads(site.expected) & callers or site.steps(site.expected, callers):
        return "its expected value comes from the implementation"
    # The prelude runs beside the implementation, so no table of expected values may go there.
    tables = script.needed_for(names.reads(site.expected), script.defined | script.imported)
    for each in helpers:
        if shared := (each.reads | each.binds) & _FRAME or (each in tables and each.binds):
            return f"a function around its call reads `{min(shared)}`, and not only its arguments"
    leaving = (ast.Continue, ast.Break, ast.Return)
    for step in (each for each in lead if not isinstance(each, ast.For | ast.While)):
        if any(isinstance(node, leaving) for node in names.in_one_scope(step)):
            return "whether it is made depends on what the implementation does"
    return ""


def _function(plan: Plan, wrappers: dict[str, str], taken: set[str]) -> str:
    """The name to call. Wrappers that read alike are one, and are entered in `wrappers`."""
    if not plan.wrapper:
        return ast.unparse(plan.call.func)
    name = f"observe_{len(wrappers) + 1}"
    while name in taken:
        name += "_"
    return wrappers.setdefault(ast.unparse(ast.fix_missing_locations(plan.wrapper)) + "\n", name)


def _stray_uses(
    script: Script, sites: list[Site], leads: list[list[ast.stmt]], callers: set[str]
) -> Iterator[str]:
    """An `assert solve(1) == 2` is a check too, and must not go missing."""
    covered = [*(site.call for site in sites), *(step for lead in leads for step in lead)]
    seen = {id(node) for outer in covered for node in ast.walk(outer)}
    for each in script.statements:
        if each.binds & callers or not each.reads & callers:
            continue
        for node in ast.walk(each.node):
            if isinstance(node, ast.Name) and node.id in callers and id(node) not in seen:
                line = shorten(script.text.split("\n")[node.lineno - 1].strip(), 80)
                yield f"line {node.lineno} of the script uses `{node.id}` outside a check: `{line}`"
