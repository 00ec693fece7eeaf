"""Gathers the checks that minted cases choose from. All are known to be within the contract."""

from dataclasses import replace
from random import Random

from harness.model.case import Case, Role
from harness.model.check import Check
from harness.model.entries import entry_of, entry_to_json
from harness.repair.check import Checker
from harness.repair.search.forms import given_to
from harness.repair.search.probes import Probes
from harness.values.codec import to_json

_TRIES = 600
_MOST_OF_EACH_ORIGIN = 150
# A check that takes more characters than this is hard to read in a table.
READABLE_SIZE = 400


def pool_of(checker: Checker, seed: int) -> list[Check]:
    """The case's shown checks, and new ones, which have no name. No two are the same."""
    case, random = checker.case, Random(seed)
    own = [_standing_alone(check, case) for check in case.checks]
    seen = {_identity(check) for check in own if check.hidden}
    pool: list[Check] = []
    for checks in (own, _drawn(checker, seed)):
        new = {}
        for check in checks:
            if (identity := _identity(check)) not in seen:
                seen.add(identity)
                new[identity] = check
        order = random.sample(list(new), len(new))
        order.sort(key=lambda identity: len(identity) // READABLE_SIZE)
        pool += (new[identity] for identity in order[:_MOST_OF_EACH_ORIGIN])
    # A check may have passed only after another one, or only with the first of several repairs.
    for each in case.implementations:
        if each.role is Role.REPAIRED and pool:
            observations = checker.judge.on(pool).observe(each.source)
            pool = [observation.check for observation in observations if observation.passed]
    return pool


def size_of(check: Check) -> int:
    return len(_identity(check))


def _drawn(checker: Checker, seed: int) -> list[Check]:
    probes = Probes(checker.reference, checker.reference.source, _TRIES, seed)
    if not probes.has_contract:
        return []
    return [
        replace(check, variant=1, name="")
        for batch in probes
        for check in batch
        if probes.is_within_contract(given_to(check))
    ]


def _standing_alone(check: Check, case: Case) -> Check:
    """The check with its variant's setup as a part of its own, so that it fits in any variant."""
    setups = [] if check.is_program else case.setups(check)[bool(case.setup) :]
    return replace(check, variant=1, setup="\n".join(setups), hint="", points=1)


def _identity(check: Check) -> str:
    entry = entry_to_json(entry_of(check))
    return to_json({k: v for k, v in entry.items() if k not in ("name", "hidden", "compare")})
