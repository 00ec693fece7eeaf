"""What each tier may show. Renderers get a `Published`, and never see what was taken out of it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum

from harness.archive.store import Archive
from harness.bundle.recorded_answers import stand_in_hooks
from harness.errors import InputError, Problem
from harness.model.case import Case, Implementation, Role, Variant
from harness.model.check import Check
from harness.model.results import CaseRun, Result, Status


class Tier(StrEnum):
    OPEN = "open"
    MEMBER = "member"


@dataclass(frozen=True)
class Published:
    """A run as one tier shows it. `status` and `digest` are those of the whole case."""

    run: CaseRun
    status: Status
    digest: str
    tier: Tier
    held: bool
    abridged: bool

    @property
    def case(self) -> Case:
        return self.run.case

    @property
    def access(self) -> str:
        """The case's `repair_access`, or `members` if any case of its mechanism says so."""
        return "members" if self.held else "open"

    @property
    def repair_withheld(self) -> bool:
        return self.held and self.tier is Tier.OPEN


def held_cases(archive: Archive, ids: Iterable[str]) -> set[str]:
    """Those of `ids` whose repair is for members, by their own setting or a relative's.

    Cases are related if they have one mechanism, or if one was minted from the other.
    """
    ties, held, unread = {}, set(), dict[str, tuple[Problem, ...]]()
    for case_id in archive.ids:
        try:
            settings = archive.settings(case_id)
        except InputError as error:
            unread[case_id] = error.problems
            continue
        ties[case_id] = {("case", settings.get("minted_from") or case_id)}
        if mechanism := settings.get("mechanism"):
            ties[case_id].add(("mechanism", mechanism))
        if settings.get("repair_access") == "members":
            held.add(case_id)
    newly_held = set(held)
    while newly_held:
        held_ties = {tie for case_id in newly_held for tie in ties[case_id]}
        newly_held = {case_id for case_id, own in ties.items() if own & held_ties} - held
        held |= newly_held

    def has_relatives(case_id: str) -> bool:
        return ties[case_id] != {("case", case_id)}

    wanted = set(ids)
    problems = [problem for case_id in unread if case_id in wanted for problem in unread[case_id]]
    if unread.keys() - wanted and any(map(has_relatives, wanted - held - unread.keys())):
        cause = "a case that cannot be read may hold back the repair of one that is being reported"
        problems = [problem for each in unread.values() for problem in each]
        problems.append(Problem("", cause, "Fix it first. Nothing was written."))
    if problems:
        raise InputError(*problems)
    return held & wanted


def publish(run: CaseRun, tier: Tier, held: bool) -> Published:
    abridged = tier is Tier.OPEN and (held or any(check.hidden for check in run.case.checks))
    shown = _abridge(run, held) if abridged else run
    return Published(shown, run.status, run.case.digest, tier, held, abridged)


def _abridge(run: CaseRun, held: bool) -> CaseRun:
    case = run.case
    # Code that passes every check, or does not load, may be a repair under another role's name.
    kept = tuple(
        each
        for each in case.implementations
        if not held or (each.role is not Role.REPAIRED and not run.problem_of(each))
    )
    results = tuple(
        result
        for result in map(_without_hidden, run.results)
        if result.observations and result.implementation in kept
    )
    variants = tuple(filter(None, map(_open_part, case.variants)))
    checks = [check for variant in variants for check in variant.checks]
    shown = replace(
        case,
        variants=variants,
        setup=_setup_if_used(case.setup, checks),
        files=case.files if checks else {},
        implementations=kept,
        # contract.py may hold a solution, or name a hidden check's input.
        hooks=stand_in_hooks(case, results),
        repair="" if held else case.repair,
    )
    problems = (_problem(each, kept) for each in case.implementations if run.problem_of(each))
    return CaseRun(shown, results, tuple(dict.fromkeys(problems)))


def _open_part(variant: Variant) -> Variant | None:
    checks = tuple(check for check in variant.checks if not check.hidden)
    setup = _setup_if_used(variant.setup, checks)
    return replace(variant, checks=checks, setup=setup) if checks else None


def _setup_if_used(setup: str, checks: Iterable[Check]) -> str:
    """A program runs no setup. One that no open check runs belongs to the hidden checks."""
    return "" if all(check.is_program for check in checks) else setup


def _without_hidden(result: Result) -> Result:
    """Remove the hidden checks, and also the notes, which may quote contract.py."""
    observations = tuple(
        replace(each, note="") if each.note else each
        for each in result.observations
        if not each.check.hidden
    )
    return replace(result, observations=observations)


def _problem(implementation: Implementation, kept: tuple[Implementation, ...]) -> str:
    """Replaces the runner's message, which may count hidden checks or quote an error."""
    if implementation not in kept:
        return "an implementation that is held for members does not do what its role claims"
    if implementation.role is Role.REPAIRED:
        return f"{implementation.source.name} does not pass every check"
    return f"{implementation.source.name} cannot be called, or passes every check"
