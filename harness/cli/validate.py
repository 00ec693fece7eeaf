from pathlib import Path

import click

from harness.archive.store import Archive, workers_for
from harness.cli import options
from harness.cli.console import complain, say
from harness.errors import counted


@click.command("validate")
@options.cases
@options.root
def command(names: tuple[str, ...], root: Path | None) -> None:
    """Check the files of each CASE (by default, all) against the schemas. No code is run."""
    archive = Archive.find(root)
    ids = archive.select(names)
    variants = checks = 0
    with workers_for(None, len(ids)) as workers:
        for case in archive.cases(ids, workers):
            complain(*case.warnings)
            variants += len(case.variants)
            checks += len(case.checks)
    counts = counted(len(ids), "case"), counted(variants, "variant"), counted(checks, "check")
    say(f"Valid: {', '.join(counts)}.")
