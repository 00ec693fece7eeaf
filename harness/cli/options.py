"""Options that several commands share."""

from pathlib import Path
from typing import Any

import click

from harness.repair.defaults import DEFAULT_TRIES

root = click.option(
    "--root",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The archive. By default, the nearest folder upward that holds fixtures/.",
)
jobs = click.option(
    "--jobs",
    "-j",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="How many processes run at once. By default, one for each core.",
)
unconfined = click.option(
    "--unconfined",
    is_flag=True,
    help="Run without Landlock and seccomp. Only for code that you trust.",
)
scheduler = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Send the work to this Dask cluster. Its workers' threads then take the place of --jobs.",
)
as_json = click.option(
    "--json",
    "as_json",
    is_flag=True,
    help="Print one JSON document and nothing else. It shows hidden checks.",
)
cases = click.argument("names", nargs=-1, metavar="[CASE]...")
_tries = click.option(
    "--tries",
    type=click.IntRange(0),
    default=DEFAULT_TRIES,
    show_default=True,
    metavar="N",
    help="The most inputs that a search tries. 0 turns the search off.",
)
_seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**32),
    default=0,
    show_default=True,
    metavar="N",
    help="Another seed gives other inputs.",
)


def split_ks(_context: object, _option: object, texts: list[str]) -> tuple[int, ...]:
    """For `-k`, which other graders take as a list such as `1,10`."""
    numbers = [number for text in texts for number in text.split(",")]
    if not all(each.strip().isdecimal() and int(each) for each in numbers):
        raise click.BadParameter("write whole numbers from 1 up, as in `-k 1,10`.")
    return tuple(map(int, numbers))


def workspace(command: Any) -> Any:
    """Add the options that are the arguments of a `Workspace`."""
    return root(jobs(unconfined(command)))


def search(command: Any) -> Any:
    return _tries(_seed(command))
