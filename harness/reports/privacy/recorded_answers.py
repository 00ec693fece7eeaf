"""A stand-in for a withheld `contract.py`, so that a bundle still gives its page's tables."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from harness.archive.layout import HOOKS_FILE
from harness.model import stand_in
from harness.model.case import Case
from harness.model.results import Observation, Outcome, Result
from harness.model.source import Source
from harness.model.steps import Channel, Criterion
from harness.reports.wording import rules_of
from harness.values.compare import equal
from harness.values.text import same_text


def stand_in_hooks(case: Case, results: Iterable[Result]) -> Source | None:
    """None if comparison alone gives every outcome."""
    if not case.may_have_accepts:
        return None
    observations = [each for result in results for each in result.observations]
    passed = [each for each in observations if each.passed and not each.raises]
    plain = [each for each in passed if each.check.is_plain_call]
    marks = {mark for each in observations for mark in each.accepted}
    is_stricter = any(map(_may_pass_without_hook, observations))
    if not (marks or is_stricter) and all(map(_holds, plain)):
        return None
    marks |= {stand_in.fingerprint(each.check.call, each.actual, each.expected) for each in plain}
    lines = [f'ACCEPTED.add("{mark}")\n' for mark in sorted(marks)]
    if not is_stricter:
        lines.append("OTHERWISE = NotImplemented\n")
    code = Path(stand_in.__file__).read_text("utf-8")
    return Source(HOOKS_FILE, f"{code}\n\n{''.join(lines)}")


def _may_pass_without_hook(row: Observation) -> bool:
    """Only a part of a long text is kept, so what comparison would say of it is not known."""
    if row.outcome is not Outcome.FAILED or row.error or row.raises:
        return False
    return not isinstance(row.expected, Criterion) and (bool(row.first_line) or _holds(row))


def _holds(row: Observation) -> bool:
    """Does the usual comparison let the row's values pass?"""
    rules = rules_of(row)
    if type(row.actual) is type(row.expected) is str:
        text_rule = rules.text or ("exact" if row.channel is Channel.VALUE else "")
        return same_text(row.actual, row.expected, replace(rules, text=text_rule))
    return equal(row.actual, row.expected, rules)
