"""The order in which checks run, and which of them share a process or a module."""

from collections.abc import Sequence
from itertools import groupby

from harness.model.case import Check


def running_order(checks: Sequence[Check]) -> list[list[list[int]]]:
    """The checks' indexes, by process and then by load of the module.

    Open checks run first. Hidden ones follow in a process of their own, so that nothing about them
    can reach the output of an open check. Each variant gets a fresh module.
    """
    sides = (
        [index for index, check in enumerate(checks) if check.hidden is hidden]
        for hidden in (False, True)
    )
    return [
        [list(group) for _, group in groupby(side, key=lambda index: checks[index].variant)]
        for side in sides
        if side
    ]
