"""`harness check` judges candidates as repairs of a case."""

import os
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import click

from harness.archive.store import collecting
from harness.cli import console, options, suite_flags
from harness.cli.progress import showing_progress
from harness.commands.workspace import Workspace
from harness.errors import InputError, Problem
from harness.model.case import Case
from harness.model.source import Source
from harness.repair.candidates.reading import Candidate, from_code, from_path, from_revision
from harness.repair.check import Checker, grouped
from harness.repair.record import judgement_json
from harness.reports.candidates import candidates_report
from harness.reports.verdict import judgement_report
from harness.support.files import MAX_SOURCE_BYTES, MEGABYTE


@click.command("check")
@click.argument("name", metavar="CASE")
@click.argument("files", nargs=-1, required=True, metavar="CANDIDATE...")
@click.option(
    "--repo",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Take each candidate as a revision of this git repository.",
)
@click.option(
    "--strict",
    is_flag=True,
    help="Also make any other lead, or a search that tried nothing, `inconclusive`.",
)
@options.search
@suite_flags.all_of_them
@options.as_json
@options.workspace
def command(
    name: str,
    files: tuple[str, ...],
    repo: Path | None,
    strict: bool,
    tries: int,
    seed: int,
    as_json: bool,
    **shared: Any,
) -> None:
    """Judge each CANDIDATE as a repair of CASE: a file, a folder, or a patch to `buggy`.

    With `-`, read it from standard input. If it passes every check, search for an input on which it
    is wrong. The exit status is 0 if all are `repaired`, and 1 for every other verdict:

    \b
      inconclusive  passes every check, but differs from the repair on an input that may count
      overfit       passes every check, but is wrong on another admitted input
      regressed     fails a check, or a test of the case's project, that `buggy` passes
      incomplete    breaks nothing, and fixes some checks but not all
      unfixed       breaks nothing, and fixes nothing
      failing       fails a check, and the case has no `buggy`
      invalid       does not load, lacks the function or breaks `forbid` or `require`
    """
    suite_options = suite_flags.taken_from(shared)
    workspace = Workspace(**shared)
    archive = workspace.archive
    if files[0] in archive.ids and os.path.exists(name) and name not in archive.ids:
        cure = f"The case comes first: `harness check {files[0]} {name}`."
        raise InputError(Problem(name, "this is a file, and not a case", cure))
    case = archive.case(name)
    names = list(dict.fromkeys(files))
    candidates: list[Candidate] = []
    problems: list[Problem] = []
    for each in names:
        # One patch that does not apply should not keep the others from being judged.
        with collecting(problems):
            candidates.append(_read(each, repo, case))
    if not candidates:
        raise InputError(*problems)
    with workspace.runner() as runner:
        checker = Checker(runner, case, suite_options)
        judge = partial(checker.check_candidate, tries=tries, seed=seed, strict=strict)
        with showing_progress("Testing", checker.progress) if case.suite else nullcontext():
            judgements = list(runner.map(judge, candidates))
    if as_json:
        console.say("\n".join(map(judgement_json, judgements)))
    elif len(names) > 1:
        console.say(candidates_report(grouped(judgements), console.width()))
    else:
        console.say(judgement_report(judgements[0], console.width()))
    if problems:
        raise InputError(*problems)
    sys.exit(0 if all(judgements) else 1)


def _read(name: str, repo: Path | None, case: Case) -> Candidate:
    if repo:
        return from_revision(repo, name, case)
    return from_code(_piped(), case) if name == "-" else from_path(Path(name), name, case)


def _piped() -> Source:
    if sys.stdin is None:
        raise InputError(Problem("-", "standard input is closed", "Name a file instead."))
    if sys.stdin.isatty():
        console.tell("Reading the candidate from standard input. End it with Ctrl-D.")
    code = sys.stdin.buffer.read(MAX_SOURCE_BYTES + 1)
    if len(code) > MAX_SOURCE_BYTES:
        cause = f"standard input holds more than the limit of {MAX_SOURCE_BYTES // MEGABYTE} MB"
        raise InputError(Problem("-", cause, "Send one Python file or patch."))
    return Source("<stdin>", code)
