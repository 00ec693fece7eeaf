import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click

from harness.cli import console, options
from harness.commands.grade import grade
from harness.commands.grade_options import GradeOptions
from harness.commands.workspace import Workspace
from harness.grading.results.counts import USUAL_KS
from harness.grading.results.driver import Finished

_SECONDS_BETWEEN_DRAWS = 0.1


def _encoding(_context: object, _option: object, name: str | None) -> str | None:
    try:
        b"name".decode(name or "utf-8", "ignore")
    except (LookupError, UnicodeError):
        raise click.BadParameter(f"`{name}` is not an encoding. Try cp1252 or gbk.") from None
    return name


@click.command("grade")
@click.argument(
    "paths", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="SUBMISSIONS..."
)
@click.option(
    "--case",
    "names",
    multiple=True,
    metavar="CASE",
    help="Grade this case; repeat it for several. By default, those that the input names.",
)
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The results folder. Students' files are added to the class that it holds, and "
    "results are reused where nothing has changed.",
)
@click.option("--student", metavar="NAME", help="Take all the files as this one student's.")
@click.option(
    "--roster",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The class: Canvas's gradebook export, Moodle's grading worksheet, or a plain CSV. "
    "For the first two, DIR/upload/ gets what that system imports.",
)
@click.option("--grade-column", metavar="HEADING", help="The roster's column to fill in.")
@click.option(
    "--missing",
    type=click.Choice(["skip", "zero"]),
    help="With skip, the default, a student who handed in no code has no row in the upload. "
    "With zero, they get 0.",
)
@click.option(
    "--overwrite-grades",
    is_flag=True,
    help="Also replace the grades in the roster that did not come from this folder's upload.",
)
@click.option(
    "--roster-encoding", metavar="NAME", callback=_encoding, help="If the roster is not Unicode."
)
@click.option(
    "--zip-encoding",
    metavar="NAME",
    callback=_encoding,
    help="The encoding of the names in a zip that states none. By default, UTF-8.",
)
@click.option(
    "--skip-failing-lines/--no-skip-failing-lines",
    default=None,
    help="Grade a student's functions even if a line outside them fails as the file loads. "
    "DIR remembers the choice.",
)
@click.option(
    "--max-memory",
    type=click.IntRange(64),
    metavar="MB",
    help="Lower each case's memory limit to this, on a machine that has less.",
)
@click.option(
    "-k",
    "ks",
    multiple=True,
    callback=options.split_ks,
    metavar="K",
    help="Report pass@K for samples; several may be given, as in 1,10. "
    f"By default, {', '.join(map(str, USUAL_KS))}.",
)
@click.option(
    "--max-deaths",
    type=click.IntRange(1),
    metavar="N",
    help="Skip a submission's other checks after N timeouts or crashes. By default, every "
    "check of a student runs, and a sample has the case's own limit. 1 is fastest, and changes "
    "scores but no verdict.",
)
@click.option(
    "--extract",
    type=click.Choice(["auto", "none"]),
    help="With auto, the default, code is taken out of a sample that is a chat reply. With none, "
    "the text is graded as it is.",
)
@click.option(
    "--verdict-only",
    is_flag=True,
    help="Stop at a sample's first wrong answer, and store only that observation.",
)
@click.option(
    "--search",
    is_flag=True,
    help="Also search each passing submission for an input on which it differs from the repair. "
    "This runs on this machine, and changes no score.",
)
@options.as_json
@options.workspace
@options.scheduler
def command(
    as_json: bool, out: Path, root: Path | None, jobs: int | None, unconfined: bool, **others: Any
) -> None:
    """Grade a class (files, folders, zips) or model samples (JSON Lines, also gzipped).

    Both get results.jsonl and summary.json. A class also gets a gradebook, an overview and each
    student's feedback; samples get pass@k. If a run is stopped, the same command goes on from
    there. The exit status is 0 when everything was graded, whatever the grades.
    """
    summary = grade(
        Workspace(root, jobs, unconfined), GradeOptions(out=out, **others), _with_progress
    )
    for note in summary.notes:
        console.complain(f"note: {note}")
    console.say(summary.json if as_json else summary.text)


def _with_progress(finished: Iterable[Finished], count: int) -> Iterator[Finished]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield from finished
        return
    drawn_at = 0.0
    with click.progressbar(length=count, label="Grading", show_pos=True, file=sys.stderr) as bar:
        for done, each in enumerate(finished, 1):
            if done == count or time.monotonic() - drawn_at > _SECONDS_BETWEEN_DRAWS:
                bar.update(done - bar.pos)
                drawn_at = time.monotonic()
            yield each
