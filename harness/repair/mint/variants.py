"""Deals checks from the pool into the variants of a minted case."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count
from random import Random

from harness.model.case import Variant
from harness.model.check import Check
from harness.repair.mint.faults import Fault
from harness.repair.mint.pool import READABLE_SIZE
from harness.support.ordered import round_robin

VARIANTS = 5
_MOST_CHECKS = 7
_ATTEMPTS = 40
_LONGEST_LABEL = 44
# Whether the failure and the unsuccessful fix fail a check, in the order of a variant's rows.
_PURPOSES = [(True, False), (True, True), (False, True), (False, False)]


def deal(fault: Fault, example: int, sizes: Sequence[int], random: Random) -> list[list[int]]:
    """For each variant, the indexes of its checks in the pool. Empty if the pool is too small.

    The variants differ, and each has a check of every purpose. The first starts with `example`.
    """
    purposes = [
        _PURPOSES.index((index in fault.before.failed, index in fault.after.failed))
        for index in range(len(sizes))
    ]
    by_purpose = defaultdict(list)
    for index, purpose in enumerate(purposes):
        by_purpose[purpose].append(index)
    size = max(len(by_purpose), min(_MOST_CHECKS, len(sizes) // 2))
    uses: Counter[int] = Counter()
    chosen: list[set[int]] = []

    def preference(index: int) -> tuple[int, bool, int, float]:
        """The least used first, then the readable, and then by a chance that favours the short."""
        chance = random.random() * sizes[index] ** 0.5
        return uses[index], index != example, sizes[index] // READABLE_SIZE, chance

    def place(index: int) -> tuple[bool, int, int]:
        return index != example, purposes[index], index

    for attempt in range(_ATTEMPTS):
        queues = [sorted(each, key=preference) for each in by_purpose.values()]
        in_turn = list(round_robin(queues))
        # In a small pool, variants may have to differ in size too.
        extra = random.randrange(3)
        picked = in_turn[: size + extra] if attempt >= VARIANTS else in_turn[:size]
        uses.update(picked)
        if set(picked) not in chosen:
            chosen.append(set(picked))
        if len(chosen) == VARIANTS:
            return [sorted(each, key=place) for each in chosen]
    return []


def variants_of(dealt: list[list[int]], pool: Sequence[Check]) -> tuple[Variant, ...]:
    """A check has one name in all the variants that share it."""
    names: dict[int, str] = {}
    generated = count(1)
    for index in dict.fromkeys(chain(*dealt)):
        label = _label(pool[index]) or f"generated input {next(generated)}"
        options = chain([label], (f"{label} ({number})" for number in count(2)))
        names[index] = next(name for name in options if name not in names.values())
    variants = []
    for number, indexes in enumerate(dealt, 1):
        checks = [replace(pool[index], variant=number, name=names[index]) for index in indexes]
        variants.append(Variant(number, tuple(checks)))
    return tuple(variants)


def _label(check: Check) -> str:
    """The name that the check had, or else its call if that is short."""
    if check.name:
        return check.name
    call = check.call
    text = call.text(_LONGEST_LABEL + 1)
    # A name's spaces are tidied when it is read, which would change the text of an argument.
    is_exact = len(text) <= _LONGEST_LABEL and text == " ".join(text.split())
    return text if call.function and is_exact else ""
