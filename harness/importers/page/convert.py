"""Makes a case of a page, and proves by running it that the case gives the page's tables."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

from harness.archive.install import Files, case_files
from harness.archive.writer import case_text
from harness.errors import InputError, Problem, counted, returning_errors
from harness.importers.page.dissect import Parts, dissect
from harness.importers.page.files import read_pages
from harness.importers.page.model import (
    SAVE_AGAIN,
    WRITE_BY_HAND,
    Page,
    PageError,
    PageStage,
    errors_at,
)
from harness.importers.page.running import Captured, ScriptRow, ScriptTable, capture, own_tables
from harness.importers.page.table import verify_table
from harness.judging.runner import Runner
from harness.model.case import Case, Implementation, Role, Variant
from harness.model.check import Check
from harness.model.results import Observation
from harness.model.source import Source
from harness.model.steps import Code
from harness.values.codec import encode
from harness.values.show import show, show_pair, visible


@dataclass(frozen=True)
class ImportedPage:
    """A verified case as its files, what was verified, and what its user should know."""

    case: Case
    files: Files
    hashes: int
    tables: int
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _StageRun:
    stage: PageStage
    parts: Parts
    captured: Captured
    tables: dict[int, ScriptTable]

    @property
    def checks(self) -> list[Check]:
        return [check for variant in self.captured.variants for check in variant.checks]

    def is_complete(self, variant: int) -> bool:
        """Did the script get through all its checks?"""
        checks = [check for check in self.checks if check.variant == variant]
        return len(self.tables[variant].rows) >= len(checks)

    @property
    def passes(self) -> bool:
        rows = (row for table in self.tables.values() for row in table.rows)
        return all(map(self.is_complete, self.tables)) and all(row.passed for row in rows)


def import_pages(
    runner: Runner, paths: Sequence[Path], case_id: str | None, allow_exposed: bool = False
) -> list[ImportedPage]:
    """Every file as a case, or an InputError with what is wrong in each. Nothing is written."""
    problems: list[Problem] = []

    @returning_errors
    def attempt(page: Page) -> ImportedPage:
        return _convert(runner, page, allow_exposed)

    imported = []
    for result in runner.map(attempt, read_pages(paths, case_id, problems)):
        if isinstance(result, InputError):
            problems += result.problems
        else:
            imported.append(result)
    if problems:
        raise InputError(*problems)
    return imported


def _convert(runner: Runner, page: Page, allow_exposed: bool) -> ImportedPage:
    stages: list[_StageRun] = []
    for stage in page.stages:
        with errors_at(stage.place):
            parts = dissect(stage.script)
            captured = capture(runner.sandbox, parts)
            tables = own_tables(runner.sandbox, parts, [each.number for each in captured.variants])
            stages.append(_StageRun(stage, parts, captured, tables))
            _verify_published(page, stages[-1])
            _verify_same_checks(stages[0], stages[-1])
    first = stages[0].parts
    case = Case(
        page.id,
        variants=_marked_variants(stages[0]),
        implementations=tuple(_implementations(stages)),
        function=first.function,
        prelude="\n".join(filter(None, (first.helpers, *first.wrappers.values()))),
        **page.settings,  # type: ignore[arg-type]
    )
    _verify_case(runner, case, page, stages)
    if not allow_exposed:
        _refuse_exposed(case, page)
    files = case_files(case)
    files[f"fixtures/{case.id}/case.yaml"] = (case_text(case) + _origin(page, case)).encode()
    hashes = sum(1 for stage in page.stages if stage.published)
    reproduced = sum(ran.is_complete(number) for ran in stages for number in ran.tables)
    return ImportedPage(case, files, hashes, reproduced, tuple(_notes(stages[0])))


def _marked_variants(ran: _StageRun) -> tuple[Variant, ...]:
    """A check is exposed if it compares in the implementation's process."""
    comparing = {each.function for each in ran.parts.targets if each.compares}
    variants = []
    for variant in ran.captured.variants:
        checks = [
            _exposed(check) if check.call.function in comparing else check
            for check in variant.checks
        ]
        variants.append(replace(variant, checks=tuple(checks)))
    return tuple(variants)


def _exposed(check: Check) -> Check:
    """Only a check with steps can be marked so."""
    call = Code(check.call.text())
    step = replace(check.steps[0], action=call)
    return Check.of_steps(check.variant, check.name, [step], exposed=True)


def _refuse_exposed(case: Case, page: Page) -> None:
    if names := list(dict.fromkeys(check.name for check in case.checks if check.exposed)):
        cause = (
            f"the code around the call compares for {counted(len(names), 'check')}, so an "
            f"implementation can read or forge the answer: {_some(names)}"
        )
        cure = "Add `--allow-exposed` to keep such checks, marked as `exposed`."
        raise InputError(Problem(page.place, cause, cure))


def _verify_published(page: Page, ran: _StageRun) -> None:
    published = ran.stage.published
    if not published:
        return
    variant = ran.parts.variant or 1
    table = ran.tables[variant]
    if table.stop and not ran.is_complete(variant):
        raise PageError(f"the script stops with {table.stop}, so it does not give the page's table")
    verify_table(published.table, table.rows)
    status = 0 if all(row.passed for row in table.rows) else 1
    for fact, stated, found in (
        ("exit status", published.exit_status, status),
        ("variant", page.variant, variant),
        ("number of checks", page.check_count, len(table.rows)),
    ):
        if stated != found:
            cause = f"the page gives the {fact} as {stated}, but the script's is {found}"
            raise PageError(cause, cure=SAVE_AGAIN)


def _verify_same_checks(first: _StageRun, other: _StageRun) -> None:
    def content(check: Check | None, parts: Parts) -> object:
        if not check:
            return None
        wrapper = parts.wrappers.get(check.call.function)
        call = check.call.function, wrapper, repr(check.call.encoded)
        return check.variant, check.name, call, check.expected_json

    for ours, theirs in zip_longest(other.checks, first.checks):
        if content(ours, other.parts) != content(theirs, first.parts):
            raise PageError(
                f"{_named(ours or theirs)} is not the same as in {first.stage.place}, "
                "and a case has one set of checks for all its stages"
            )


def _named(check: Check) -> str:
    return f"the check {show(check.name, 80)} of variant {check.variant}"


def _implementations(stages: list[_StageRun]) -> Iterator[Implementation]:
    """Give each stage a role. Without a stated one, the first script that fails is `buggy`."""
    seen: Counter[Role] = Counter()
    named = {ran.stage.role for ran in stages}
    for ran in stages:
        if ran.stage.role:
            role = ran.stage.role
        elif ran.passes:
            role = Role.REPAIRED
        elif seen[Role.BUGGY] or Role.BUGGY in named:
            role = Role.PARTIAL
        else:
            role = Role.BUGGY
        seen[role] += 1
        name = f"{role}-{seen[role]}" if seen[role] > 1 else role.value
        yield Implementation(name, role, Source(f"{name}.py", ran.parts.implementation))


def _verify_case(runner: Runner, case: Case, page: Page, stages: list[_StageRun]) -> None:
    try:
        judge = runner.judge(case)
    except InputError as error:
        cause = f"the code around the checks' calls cannot stand alone: {error.problems[0].cause}"
        raise InputError(Problem(page.place, cause, WRITE_BY_HAND)) from None
    for implementation, ran in zip(case.implementations, stages, strict=True):
        observations = judge.observe(implementation.source)
        with errors_at(ran.stage.place):
            for number, table in ran.tables.items():
                _verify_rows([each for each in observations if each.check.variant == number], table)
            failed = next((each.check for each in observations if not each.passed), None)
            if implementation.role is Role.REPAIRED and failed:
                raise PageError(f"it is given as the repair, but fails {_named(failed)}")
            if implementation.role is not Role.REPAIRED and not failed:
                raise PageError(f"it is given as {implementation.role}, but passes every check")


def _verify_rows(observations: list[Observation], table: ScriptTable) -> None:
    if len(table.rows) > len(observations):
        extra = table.rows[len(observations)].name
        raise PageError(
            f"the script records more rows than it calls `check`, up to {show(extra, 80)}"
        )
    for observation, row in zip_longest(observations, table.rows):
        error = observation.error
        if error and error.unusable:
            raise PageError(f"the implementation does not load without its checks: {error.summary}")
        if row is None:
            # An exception ends a script, whereas the harness marks the row and goes on.
            if table.stop and error:
                return
            ending = f"stops with {table.stop} before" if table.stop else "does not make"
            raise PageError(f"the script {ending} {_named(observation.check)}")
        if difference := _difference(observation, row):
            raise PageError(
                f"{_named(observation.check)} cannot be imported: as a call on fresh arguments "
                f"{difference}"
            )


def _difference(observation: Observation, row: ScriptRow) -> str:
    if observation.error:
        value = show(row.actual, 80)
        return f"it ends in {observation.error.summary}, but gives {value} in the script"
    for verb, ours, theirs in (
        ("gives", observation.actual, row.actual),
        ("expects", observation.expected, row.expected),
    ):
        if encode(ours) != encode(theirs):
            our_text, their_text = show_pair(ours, theirs, 80)
            return f"it {verb} {our_text}, but {their_text} in the script"
    if observation.passed != bool(row.passed):
        return f"it {'passes' if observation.passed else 'fails'}, and in the script it does not"
    return ""


def _origin(page: Page, case: Case) -> str:
    """The page's own hashes as YAML comments, since the harness's hashes cover other bytes."""
    hashes = [
        f"SHA-256 of the script behind {implementation.source.name}: {stage.published.sha256}"
        for implementation, stage in zip(case.implementations, page.stages, strict=True)
        if stage.published
    ]
    lines = ["Imported from a Failure Map page", *page.origin, *hashes] if hashes else []
    return "".join(f"# {visible(line)}\n" for line in lines)


def _some(names: Sequence[str]) -> str:
    first = ", ".join(show(name, 40) for name in names[:5])
    return f"{first}, …" if len(names) > 5 else first


def _notes(ran: _StageRun) -> Iterator[str]:
    names = (check.name for check in ran.checks if check.call.function in ran.parts.wrappers)
    if wrapped := list(dict.fromkeys(names)):
        count = counted(len(wrapped), "check")
        yield f"The code around the call is kept in `prelude` for {count}: {_some(wrapped)}."
    if ran.captured.renamed:
        yield f"Names must differ within a variant, hence {_some(sorted(ran.captured.renamed))}."
