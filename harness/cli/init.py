import shlex
from pathlib import Path

import click

from harness.archive.install import install
from harness.archive.starters import example_cases
from harness.archive.store import Archive
from harness.cli.console import program, say
from harness.errors import counted
from harness.values.show import visible


@click.command("init")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path), default=".")
@click.option(
    "--root",
    type=click.Path(path_type=Path),
    default=".",
    metavar="DIR",
    help="The folder that DIR is relative to.",
)
def command(folder: Path, root: Path) -> None:
    """Start an archive in DIR that holds the example cases. No file is overwritten."""
    cases, place = example_cases(), root / folder
    install(Archive(place), cases, cure_if_present="Choose another folder.")
    say(visible(f"Wrote {counted(len(cases), 'example case')} to {place}."))
    say(visible(f"Next: cd {shlex.quote(str(place))} && {program()} run"))
