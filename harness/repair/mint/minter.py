"""Mints cases: builds one for each fault, and keeps it if running it shows what it claims."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from random import Random

from harness.archive.install import case_files, install
from harness.archive.store import Archive
from harness.errors import InputError, Problem, counted
from harness.judging.judge import Judge
from harness.judging.roles import run_case
from harness.judging.runner import Runner
from harness.model.case import Case, Implementation, Role, Variant
from harness.model.results import CaseRun
from harness.model.source import Source
from harness.python.syntax import coding_of
from harness.repair.audit.auditor import mutants_in_scope
from harness.repair.audit.mutants import Mutant
from harness.repair.audit.scope import with_texts
from harness.repair.check import Checker, observations_of, require_python_repair
from harness.repair.mint.faults import Fault, Faults
from harness.repair.mint.pool import pool_of, size_of
from harness.repair.mint.prose import described
from harness.repair.mint.titles import Headline, headline_of
from harness.repair.mint.variants import VARIANTS, deal, variants_of
from harness.version import __version__


@dataclass(frozen=True)
class Minted:
    """The new cases of one source. `shortage` says why there are fewer than were asked for."""

    source: Case
    cases: tuple[Case, ...]
    shortage: str


def mint(
    runner: Runner, archive: Archive, sources: Sequence[Case], count: int, seed: int
) -> list[Minted]:
    """Up to `count` new cases for each source. Nothing is written until `write` is called."""
    cure = "Add repaired.py to its implementations."
    if lacking := [case.id for case in sources if not case.first(Role.REPAIRED)]:
        cause = "there is no repaired code to put a fault into"
        raise InputError(*(Problem(each, cause, cure) for each in lacking))
    for case in sources:
        require_python_repair(case, "mint")
    families = _families(archive, {_origin(case) for case in sources})
    results = []
    taken = set(archive.ids)
    for case in sources:
        family = families[_origin(case)]
        ids = _new_ids(_origin(case), taken)
        minted = _Minter(Checker(runner, case), seed).run(count, family, ids)
        results.append(minted)
        family += minted.cases
        taken.update(each.id for each in minted.cases)
    return results


def write(archive: Archive, results: Iterable[Minted]) -> None:
    files = {case.id: case_files(case) for each in results for case in each.cases}
    install(archive, files, cure_if_present="Run the command again.")


def _origin(case: Case) -> str:
    return case.minted_from or case.id


def _families(archive: Archive, origins: set[str]) -> dict[str, list[Case]]:
    """Each origin with the cases that were minted from it earlier."""
    families: dict[str, list[Case]] = {origin: [] for origin in origins}
    for case_id in archive.ids:
        origin = case_id
        # A case that cannot be read is no reason to refuse work on another.
        with suppress(InputError):
            origin = archive.settings(case_id).get("minted_from") or case_id
        if origin in families:
            families[origin].append(archive.load(case_id))
    return families


def _new_ids(origin: str, taken: set[str]) -> Iterable[str]:
    found = (re.fullmatch(rf"{re.escape(origin)}-m([0-9]{{1,9}})", each) for each in taken)
    first = max((int(each[1]) for each in found if each), default=0) + 1
    return (f"{origin}-m{number}" for number in range(first, 10**9))


class _Minter:
    def __init__(self, checker: Checker, seed: int) -> None:
        self._checker = checker
        self._case = checker.case
        self._seed = seed
        self._pool = pool_of(checker, seed)
        self._sizes = list(map(size_of, self._pool))

    def run(self, count: int, family: Sequence[Case], ids: Iterable[str]) -> Minted:
        _, _, made = mutants_in_scope(self._checker)
        cases: list[Case] = []
        if self._pool:
            known = [
                each.source
                for case in family
                for each in case.implementations
                if each.role is Role.BUGGY
            ]
            faults = Faults(self._checker, self._pool, known).among(made, Random(self._seed))
            titles = {case.title for case in family}
            while batch := list(islice(faults, count - len(cases))):
                drafts = []
                for fault in batch:
                    headline = headline_of(fault, self._case, self._sizes, titles)
                    titles.add(headline.title)
                    drafts.append((fault, headline))
                cases += filter(None, self._checker.runner.map(self._verified, drafts))
        named = tuple(replace(case, id=name) for case, name in zip(cases, ids, strict=False))
        shortage = self._shortage(len(made)) if len(cases) < count else ""
        return Minted(self._case, named, shortage)

    def _shortage(self, changes: int) -> str:
        text = (
            f"Of {counted(changes, 'change')} to the repair, tried on "
            f"{counted(len(self._pool), 'check')}, no other gives a new behaviour that passes "
            f"some checks, an unsuccessful fix, and {VARIANTS} different variants."
        )
        if all(check.name for check in self._pool):
            text += " No input was drawn: more checks, `admits` or `inputs` may give more cases."
        return text

    def _verified(self, draft: tuple[Fault, Headline]) -> Case | None:
        """The checks now run in other company than in the pool, so the results could differ."""
        fault, headline = draft
        failure = fault.failure
        random = Random(f"{self._seed} {failure.file} {failure.start} {failure.stop} {failure.new}")
        dealt = deal(fault, headline.example, self._sizes, random)
        if not dealt:
            return None
        case = self._built(fault, variants_of(dealt, self._pool))
        judge = self._checker.judge
        run = run_case(Judge(judge.launcher, case, judge.hooks, case.checks))
        if run.problems or not _is_as_in_pool(run, fault, dealt):
            return None
        return described(run, fault, headline)

    def _built(self, fault: Fault, variants: tuple[Variant, ...]) -> Case:
        source = self._case
        implementations = (
            _implementation(Role.BUGGY, _stored(fault.failure)),
            _implementation(Role.PARTIAL, _stored(fault.fix)),
            _implementation(Role.REPAIRED, self._checker.reference.source),
        )
        only_programs = all(check.is_program for each in variants for check in each.checks)
        return replace(
            source,
            variants=variants,
            implementations=implementations,
            minted_from=_origin(source),
            minted_by=__version__,
            # The source decides this, also when it changes later.
            repair_access=Case.repair_access,
            setup="" if only_programs else source.setup,
            # These are about the source's own fault, or make it the case of a benchmark's task.
            why_it_matters="",
            suite=None,
            task_id="",
            prompt="",
            scores={},
            warnings=(),
        )


def _is_as_in_pool(run: CaseRun, fault: Fault, dealt: list[list[int]]) -> bool:
    """Do the failure and the unsuccessful fix fail just the checks that they failed there?"""
    for name, behaviour in (("buggy", fault.before), ("partial", fault.after)):
        failed = [not each.passed for each in observations_of(run, name)]
        if failed != [index in behaviour.failed for index in chain(*dealt)]:
            return False
    return True


def _stored(mutant: Mutant) -> Source:
    """In the original's encoding, which its text may declare."""
    source = with_texts(mutant.whole, {mutant.file: mutant.written})
    if isinstance(source.code, bytes):
        return source
    return replace(source, code=source.code.encode(coding_of(mutant.original.data)))


def _implementation(role: Role, source: Source) -> Implementation:
    name = f"{role}/{source.path}" if source.path else f"{role}.py"
    return Implementation(role.value, role, replace(source, name=name))
