"""`harness check` judges a file as a repair of a case."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from harness.archive.code import read_code
from harness.cli import console, options
from harness.commands.workspace import Workspace
from harness.errors import InputError, Problem
from harness.model.source import Source
from harness.repair.check import Checker
from harness.repair.record import judgement_json
from harness.reports.verdict import judgement_report
from harness.support.files import MAX_SOURCE_BYTES, MEGABYTE


@click.command("check")
@click.argument("name", metavar="CASE")
@click.argument("file")
@options.search
@options.as_json
@options.workspace
def command(name: str, file: str, tries: int, seed: int, as_json: bool, **shared: Any) -> None:
    """Judge FILE as a repair of CASE. With `-`, read it from standard input.

    If it passes every check, search for an input on which it is wrong. The exit status is 0 for
    `repaired`, and 1 for every other verdict:

    \b
      overfit     passes every check, but is wrong on another admitted input
      regressed   fails a check that `buggy` passes
      incomplete  breaks nothing, and fixes some checks but not all
      unfixed     breaks nothing, and fixes nothing
      failing     fails a check, and the case has no `buggy`
      invalid     does not load, lacks the function or uses a forbidden name
    """
    workspace = Workspace(**shared)
    archive = workspace.archive
    if file in archive.ids and os.path.isfile(name) and name not in archive.ids:
        cure = f"The case comes first: `harness check {file} {name}`."
        raise InputError(Problem(name, "this is a file, and not a case", cure))
    case = archive.case(name)
    candidate = _piped() if file == "-" else read_code(Path(file), case.module, file)
    with workspace.runner() as runner:
        judgement = Checker(runner, case).check(candidate, tries, seed)
    console.say(
        judgement_json(judgement) if as_json else judgement_report(judgement, console.width())
    )
    sys.exit(0 if judgement.repaired else 1)


def _piped() -> Source:
    if sys.stdin is None:
        raise InputError(Problem("-", "standard input is closed", "Name a file instead."))
    if sys.stdin.isatty():
        console.tell("Reading the candidate from standard input. End it with Ctrl-D.")
    code = sys.stdin.buffer.read(MAX_SOURCE_BYTES + 1)
    if len(code) > MAX_SOURCE_BYTES:
        cause = f"standard input holds more than the limit of {MAX_SOURCE_BYTES // MEGABYTE} MB"
        raise InputError(Problem("-", cause, "Send one Python file."))
    return Source("<stdin>", code)
