"""Finds checks that tell two versions of some code apart, and checks on which they agree."""

from dataclasses import replace
from typing import NamedTuple

from harness.errors import InputError, Problem
from harness.judging.inputs import module_for
from harness.judging.runner import Runner
from harness.model.case import Case, Implementation, Role
from harness.model.check import Check
from harness.model.results import Observation, Outcome
from harness.model.source import Source
from harness.repair.defaults import DEFAULT_TRIES
from harness.repair.search.finder import search
from harness.repair.search.forms import given_to
from harness.repair.search.parts import size_order
from harness.repair.search.probes import Probes
from harness.repair.search.reference import Reference
from harness.sandbox.python.calls import load_failure
from harness.support.ordered import round_robin
from harness.values.show import show

_ATTEMPTS_PER_CHECK = 4


class Telling(NamedTuple):
    """The right source passes all of these checks. The wrong one fails those that `differ`."""

    differ: tuple[Check, ...]
    agree: tuple[Check, ...]


def telling_checks(
    runner: Runner,
    case: Case,
    wrong: Source,
    right: Source,
    count: int = 5,
    tries: int = DEFAULT_TRIES,
) -> Telling:
    """Up to `count` new checks of each sort, for variant 1, with the answers of `right`.

    The case needs no checks if its function has annotations. Its own implementations play no part.
    If it has a contract, every input is within it.
    """
    case = replace(case, implementations=(Implementation("repaired", Role.REPAIRED, right),))
    for source in (wrong, right):
        if failure := load_failure(runner.sandbox, module_for(case, source), case.limits):
            cure = "Make it importable with only the case's files and the installed packages."
            raise InputError(Problem(source.name, f"does not load: {failure.summary}", cure))
    reference = Reference(runner.sandbox, *runner.verified(case))
    probes = Probes(reference, wrong, tries, seed=0)
    batches = list(probes)
    limits = reference.limits_for(wrong)
    seen: list[Observation] = []
    for checks in batches:
        seen += reference.judge.on(checks).observe(wrong, limits)
    seen.sort(key=lambda each: _rank(probes, each.check))
    passed = [each for each in seen if each.passed]
    failed = [each for each in seen if each.outcome in (Outcome.FAILED, Outcome.ERROR)]
    findings = search(probes, wrong, batches)
    if found := findings.counterexample or findings.lead:
        failed.insert(0, found)
    return Telling(
        differ=_numbered("differs", _confirmed(probes, wrong, failed, count)),
        agree=_numbered("agrees", _confirmed(probes, wrong, passed, count)),
    )


def _confirmed(
    probes: Probes, wrong: Source, observations: list[Observation], count: int
) -> list[Check]:
    """Up to `count` of their checks, on which both sources do the same again in clean processes."""
    reference = probes.reference
    if probes.has_contract:
        observations = [
            each for each in observations if probes.is_within_contract(given_to(each.check))
        ]
    by_input: dict[str, Check] = {}
    for observation in _different_answers_first(observations)[: _ATTEMPTS_PER_CHECK * count]:
        if len(by_input) == count:
            break
        check = observation.check
        if reference.confirms(check) and reference.confirms(check, hash_seed=1):
            [again] = reference.judge.on([check]).observe(wrong)
            if again.passed is observation.passed:
                by_input[given_to(check).key] = check
    return list(by_input.values())


def _numbered(name: str, checks: list[Check]) -> tuple[Check, ...]:
    return tuple(
        replace(check, variant=1, name=f"{name} {number}", place="")
        for number, check in enumerate(checks, 1)
    )


def _rank(probes: Probes, check: Check) -> tuple[bool, tuple[int, str]]:
    """Inputs that resemble those of the checks come first, and of those the small ones."""
    return not probes.is_like_the_checks(given_to(check)), size_order(given_to(check))


def _different_answers_first(observations: list[Observation]) -> list[Observation]:
    """One for each expected answer, then a second for each, and so on."""
    answers: dict[object, list[Observation]] = {}
    for each in observations:
        answers.setdefault((each.raises, show(each.expected, 200)), []).append(each)
    return list(round_robin(answers.values()))
