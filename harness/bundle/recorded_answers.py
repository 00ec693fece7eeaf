"""A stand-in for a withheld `contract.py`, so that a bundle still gives its page's tables."""

from collections.abc import Iterable
from pathlib import Path

from harness.archive.layout import HOOKS_FILE
from harness.model import stand_in
from harness.model.results import Result
from harness.model.source import Source
from harness.values.compare import equal


def stand_in_hooks(results: Iterable[Result]) -> Source | None:
    """None if comparison alone gives every outcome."""
    judged = [
        each
        for result in results
        for each in result.observations
        if not each.error and not each.check.raises
    ]
    if all(
        each.passed == equal(each.actual, each.check.expected, each.check.compare)
        for each in judged
    ):
        return None
    marks = {
        stand_in.fingerprint(each.check.call, each.actual, each.check.expected)
        for each in judged
        if each.passed
    }
    lines = "".join(f'ACCEPTED.add("{mark}")\n' for mark in sorted(marks))
    return Source(HOOKS_FILE, f"{Path(stand_in.__file__).read_text('utf-8')}\n\n{lines}")
