"""Runs an audit: makes mutants, searches those that pass, and picks checks that catch them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from harness.archive.install import add_variant
from harness.archive.writer import variant_text
from harness.errors import InputError, Problem
from harness.judging.runner import Runner
from harness.model.case import Case, Role, Variant
from harness.model.check import Check
from harness.model.entries import entry_of, entry_to_json
from harness.model.results import Outcome, all_passed
from harness.repair.audit.coverage import Coverage, coverage
from harness.repair.audit.mutants import Mutant, mutants
from harness.repair.audit.scope import AuditedCode
from harness.repair.check import (
    Checker,
    behaves_alike,
    observations_of,
    refuse_negative,
    require_python_repair,
)
from harness.repair.defaults import DEFAULT_TRIES
from harness.repair.results import Audit, Findings, Survivor
from harness.repair.search.finder import search
from harness.repair.search.forms import given_to
from harness.repair.search.parts import size_order
from harness.repair.search.probes import Probes
from harness.repair.search.reference import quick_limits
from harness.support.transaction import tidy
from harness.values.codec import to_json

# A mutant that needs this many times the reference's time is taken to hang.
_HANG_TIME_FACTOR = 5
_HEADER = "# Added by `harness audit --write`. The expected values are those of {}.\n"


def audit(
    runner: Runner, case: Case, tries: int = DEFAULT_TRIES, seed: int = 0, write: bool = False
) -> Audit:
    """With `write`, add a variant that closes the holes. No existing file is touched."""
    refuse_negative(tries=tries, seed=seed)
    if not case.first(Role.REPAIRED):
        cure = f"Add implementations/{case.id}/repaired.py."
        raise InputError(Problem(case.id, "there is no repaired code to make mutants of", cure))
    require_python_repair(case, "audit")
    checker = Checker(runner, case)
    reference = checker.reference.source
    measured, scope, made = mutants_in_scope(checker)
    findings = _search_each(checker, _surviving(checker, made), tries, seed)
    closing = _closing(checker, findings, ())
    written = None
    if write and closing:
        closing = _until_closed(checker, findings, closing, tries, seed)
        text = _HEADER.format(reference.name) + variant_text(closing, case)
        written = add_variant(case, f"variant-{closing[0].variant}.yaml", text)
    elif write:
        tidy(case.folder.parents[1])
    survivors = tuple(
        Survivor(mutant.line, mutant.change, mutant.diff, found, mutant.file)
        for mutant, found in findings.items()
    )
    gaps = None
    if measured:
        gaps = tuple(gap for gap in measured.gaps if scope.holds(gap.file, gap.line))
    return Audit(
        case,
        reference,
        runner.conditions,
        len(made),
        survivors,
        gaps,
        _repeats(case),
        _unsteady(checker),
        closing,
        written,
        scope.functions,
        scope.left_out,
    )


def mutants_in_scope(checker: Checker) -> tuple[Coverage | None, AuditedCode, list[Mutant]]:
    """The mutants of the part of the repair that the case is about, and how that was found."""
    case = checker.case
    reference = checker.reference.source
    try:
        measured = coverage(checker.runner.sandbox, case, reference)
        scope = AuditedCode(case, reference, measured.entered if measured else ())
        as_program = any(check.is_program for check in case.checks)
        return measured, scope, mutants(reference, scope.holds, as_program)
    except RecursionError:
        place = f"implementations/{case.id}/{reference.name}"
        cause, cure = "nests too deeply to make mutants of", "Break up its longest expression."
        raise InputError(Problem(place, cause, cure)) from None


def _surviving(checker: Checker, made: Sequence[Mutant]) -> list[Mutant]:
    usual = checker.case.limits
    quick = quick_limits(checker.judge, checker.reference.source)
    seconds = min(usual.cpu_seconds, _HANG_TIME_FACTOR * quick.cpu_seconds)
    limits = replace(usual, cpu_seconds=seconds, max_deaths=1)

    def survives(mutant: Mutant) -> bool:
        return all_passed(checker.judge.observe(mutant.source, limits))

    passes = checker.runner.map(survives, made)
    return [mutant for mutant, passed in zip(made, passes, strict=True) if passed]


def _search_each(
    checker: Checker, survivors: Sequence[Mutant], tries: int, seed: int
) -> dict[Mutant, Findings]:
    if not survivors:
        return {}
    probes = Probes(checker.reference, checker.reference.source, tries, seed)
    batches = list(probes)
    found = checker.runner.map(lambda mutant: search(probes, mutant.source, batches), survivors)
    return dict(zip(survivors, found, strict=True))


def _closing(
    checker: Checker, findings: dict[Mutant, Findings], chosen: tuple[Check, ...]
) -> tuple[Check, ...]:
    """Add counterexamples to `chosen` until every hole fails one, the most useful first."""
    proofs = {
        mutant: found.counterexample.check
        for mutant, found in findings.items()
        if found.counterexample
    }
    by_key = {given_to(check).key: check for check in proofs.values()}
    candidates = sorted(by_key.values(), key=lambda check: size_order(given_to(check)))
    judge = checker.judge.on(candidates)

    def failed_by(mutant: Mutant) -> set[str]:
        observations = judge.observe(mutant.source, checker.reference.limits)
        wrong = [
            each.check for each in observations if each.outcome in (Outcome.FAILED, Outcome.ERROR)
        ]
        return {given_to(check).key for check in (proofs[mutant], *wrong)}

    holes = list(checker.runner.map(failed_by, proofs))
    number = chosen[0].variant if chosen else checker.case.variants[-1].number + 1
    while holes:
        holes_closed = Counter(key for hole in holes for key in hole)
        best = max(candidates, key=lambda check: holes_closed[given_to(check).key])
        holes = [hole for hole in holes if given_to(best).key not in hole]
        # The name says nothing of the mutant: check names are public, and the repair may not be.
        chosen += (replace(best, variant=number, name=f"audit {len(chosen) + 1}"),)
    return chosen


def _until_closed(
    checker: Checker,
    findings: dict[Mutant, Findings],
    closing: tuple[Check, ...],
    tries: int,
    seed: int,
) -> tuple[Check, ...]:
    """Repeat the search with the new checks, and add more until it finds no hole.

    The next audit would vary the new checks' inputs, and so could find holes that this one missed.
    `findings` is updated with them.
    """
    case = checker.case
    # Each round closes the hole of at least one mutant.
    for _ in range(len(findings)):
        longer = replace(case, variants=(*case.variants, Variant(closing[0].variant, closing)))
        try:
            checker = Checker(checker.runner, longer)
        except InputError:
            cause = "the repaired code passes the new checks one by one, but not in a row"
            cure = "Look for state that it keeps between calls. Nothing was written."
            raise InputError(Problem(case.id, cause, cure)) from None
        survivors = _surviving(checker, list(findings))
        found = _search_each(checker, survivors, tries, seed)
        holes = {mutant: each for mutant, each in found.items() if each.counterexample}
        if not holes:
            break
        findings.update(holes)
        closing = _closing(checker, holes, closing)
    return closing


def _repeats(case: Case) -> tuple[tuple[Check, ...], ...]:
    """Groups of checks, from more than one variant, that ask the same and expect the same."""
    alike: dict[object, list[Check]] = defaultdict(list)
    for check in case.checks:
        # Hidden checks are grouped separately, or a shown check would reveal a hidden one.
        bare = replace(check, name="", points=1, hint="", praise="", compare=case.compare)
        entry = entry_to_json(entry_of(bare))
        alike[to_json([entry, case.setups(check)])].append(check)
    return tuple(tuple(group) for group in alike.values() if group[0].variant != group[-1].variant)


def _unsteady(checker: Checker) -> dict[str, tuple[Check, ...]]:
    found = {}
    for each in checker.case.implementations:
        first = observations_of(checker.run, each.name)
        second = checker.judge.observe(each.source)
        pairs = zip(first, second, strict=True)
        if changed := tuple(old.check for old, new in pairs if not behaves_alike(old, new)):
            found[each.name] = changed
    return found
