import json
from pathlib import Path

import click

from harness.cli import console, options
from harness.grading.results.comparison import compare
from harness.grading.results.counts import USUAL_KS
from harness.reports.grades.comparison import comparison_text


@click.command("compare")
@click.argument("first", type=click.Path(path_type=Path))
@click.argument("second", type=click.Path(path_type=Path))
@click.option(
    "-k",
    "ks",
    multiple=True,
    callback=options.split_ks,
    metavar="K",
    help="Compare pass@K; several may be given, as in 1,10. "
    f"By default, {', '.join(map(str, USUAL_KS))}.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document, with every task.")
@click.option("--root", hidden=True, expose_value=False)
def command(first: Path, second: Path, ks: tuple[int, ...], as_json: bool) -> None:
    """Compare two results folders of samples, task by task. Nothing is run.

    A difference is SECOND minus FIRST, with a paired 95% confidence interval. The exit status is
    0 whichever is better.
    """
    comparison = compare(first, second, ks or USUAL_KS)
    console.say(json.dumps(comparison, indent=2) if as_json else comparison_text(comparison, ks))
