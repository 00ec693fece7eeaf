"""Says once, for the case or a variant, what all of its checks would repeat."""

import ast
from dataclasses import replace
from typing import Any

from harness.model.case import Case, Variant
from harness.model.check import Check
from harness.model.steps import Channel, Code, Step
from harness.python.syntax import parse
from harness.values.compare import Compare


def tidied(case: Case) -> Case:
    shared = _shared_rules([step for check in case.checks for step in check.steps])

    def with_shared(check: Check) -> Check:
        steps = tuple(replace(e, compare=replace(e.compare, **shared)) for e in check.steps)
        return replace(check, compare=replace(check.compare, **shared), steps=steps)

    variants = (replace(e, checks=tuple(map(with_shared, e.checks))) for e in case.variants)
    compare = replace(case.compare, **shared)
    return replace(case, variants=tuple(map(_with_shared_setup, variants)), compare=compare)


def _shared_rules(steps: list[Step]) -> dict[str, Any]:
    """The rules that hold for each step on which they have any effect."""
    values = [each.compare for each in steps if each.expects(Channel.VALUE)]
    affected: dict[str, list[Compare]] = {
        "exact_class": [each.compare for each in steps if each.raises],
        "strict_types": values,
        "key_order": values,
        "python_types": [each.compare for each in steps],
    }
    rules: dict[str, Any] = {}
    for name, compares in affected.items():
        if compares and all(getattr(each, name) for each in compares):
            rules[name] = True
    # No imported check compares text by lines, and returned text is exact already.
    if any(each.compare.text for each in steps):
        rules["text"] = "exact"
    return rules


def _with_shared_setup(variant: Variant) -> Variant:
    """Imports that all checks have, and definitions that all of them start with."""
    checks = variant.checks
    if len(checks) < 2 or not all(isinstance(each.steps[0].action, Code) for each in checks):
        return variant
    lines = [each.setup.splitlines() for each in checks]
    imports = [line for line in lines[0] if all(line in each for each in lines)]
    steps = []
    for first, *others in zip(*(each.steps[:-1] for each in checks), strict=False):
        if any(each != first for each in others) or not _is_setup(first):
            break
        steps.append(first)
    if steps and any(set(each) - set(imports) for each in lines):
        imports = sorted({line for each in lines for line in each})
    sources = [step.action.source for step in steps if isinstance(step.action, Code)]
    shorter = (
        replace(
            check,
            setup="\n".join(e for e in own if e not in imports),
            steps=check.steps[len(steps) :],
        )
        for check, own in zip(checks, lines, strict=True)
    )
    return Variant(variant.number, tuple(shorter), "\n".join([*imports, *sources]))


def _is_setup(step: Step) -> bool:
    if step.expectations or step.raises or not isinstance(step.action, Code):
        return False
    return not any(isinstance(each, ast.Assert) for each in ast.walk(parse(step.action.source)))
