import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click

from harness.cli import console, options
from harness.commands.report import Reported, write_report
from harness.commands.workspace import Workspace
from harness.errors import InputError, Problem, counted
from harness.model.results import CaseRun, Status
from harness.reports import wording
from harness.reports.site import places
from harness.reports.site.build import SiteBuild
from harness.reports.site.case_writer import Settings
from harness.reports.site.page import CASE_PLACEHOLDER
from harness.reports.site.tiers import LeftOut, Tier
from harness.support.files import as_typed
from harness.values.show import visible

_PROGRESS_EVERY = 200
_MOST_IDS_NAMED = 5
# `members` is how `repair_access` spells it.
_TIERS = {tier.value: tier for tier in Tier} | {"members": Tier.MEMBER}


@click.command("report")
@options.cases
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Where to write. By default, reports/ in the archive.",
)
@click.option(
    "--tier",
    type=click.Choice(list(_TIERS)),
    metavar=f"[{'|'.join(Tier)}]",
    default=Tier.OPEN.value,
    show_default=True,
    help="`open` leaves out held repairs, cases minted from them, and hidden checks. "
    "`member` has everything.",
)
@click.option(
    "--sign-in-url",
    default="",
    metavar="URL",
    help=f"Where a held repair's notice links to. {CASE_PLACEHOLDER} stands for the case's id.",
)
@options.workspace
def command(
    names: tuple[str, ...], out: Path | None, tier: str, sign_in_url: str, **shared: Any
) -> None:
    """Run each CASE (by default, all) and write its page, as Markdown and in a static site.

    Cases that were reported before stay in the index, and one that has not changed runs again only
    if it is named. A broken case gets a page that says so, and makes the exit status 1.
    """
    _validate_url(sign_in_url)
    workspace = Workspace(**shared)
    out = Path(os.path.abspath(out)) if out else workspace.archive.root / "reports"
    fixed_time = os.environ.get("SOURCE_DATE_EPOCH", "")
    settings = Settings(_TIERS[tier], sign_in_url, fixed_time)
    statuses = Counter[Status]()
    watch = partial(_show_progress, statuses)
    reported = write_report(workspace, names, out, settings, watch)
    for line in _left_out_lines(reported.left_out):
        console.say(visible(line))
    console.say(_summary(statuses, reported, out, settings.tier))
    sys.exit(1 if statuses[Status.BROKEN] else 0)


def _show_progress(
    statuses: Counter[Status], build: SiteBuild, runs: Iterable[CaseRun]
) -> Iterator[CaseRun]:
    if build.renewed:
        others = counted(len(build.renewed), "other case")
        console.tell(f"Also reporting {others}, whose earlier pages cannot be kept.")
    for run in runs:
        statuses[run.status] += 1
        if run.problems:
            # Imported here, so that other builds do not wait for tabulate to load.
            from harness.reports import terminal

            console.say(terminal.case_line(run, console.width()))
        if statuses.total() % _PROGRESS_EVERY == 0:
            console.tell(f"{statuses.total():,} of {len(build.ids):,} cases")
        yield run


def _validate_url(url: str) -> None:
    if url and not _is_web_address(url):
        cure = "Start it with https://, http:// or /, and percent-encode spaces and quotes."
        raise InputError(Problem("--sign-in-url", f"`{url}` is not a web address", cure))


def _is_web_address(url: str) -> bool:
    if not url.isprintable() or any(character in url for character in ' <>"\\'):
        return False
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    if parts.scheme in ("http", "https"):
        return bool(parts.netloc)
    return url.startswith(("/", "."))


def _left_out_lines(left_out: list[LeftOut]) -> Iterator[str]:
    by_reason: dict[str, list[str]] = {}
    for case_id, reason in left_out:
        by_reason.setdefault(reason, []).append(case_id)
    for reason, ids in by_reason.items():
        names = ", ".join(ids[:_MOST_IDS_NAMED])
        if more := ids[_MOST_IDS_NAMED:]:
            names += f" and {len(more):,} more"
        yield f"In the member tier only: {names}: {reason}."


def _summary(ran: Counter[Status], reported: Reported, out: Path, tier: Tier) -> str:
    statuses = ran + reported.unchanged
    first = f"Reported {counted(statuses.total(), 'case')} in the {tier} tier"
    first += f": {wording.status_counts(statuses)}." if statuses else "."
    if reported.unchanged:
        first += f" Kept the pages of {reported.unchanged.total():,} that did not change."
    if reported.listed != statuses.total():
        first += f" The index lists {reported.listed:,}."
    lines = [
        first,
        f"Site:     {as_typed(out / places.SITE / places.index_page(1))}",
        f"Markdown: {as_typed(out / places.MARKDOWN_INDEX)}",
    ]
    if tier is Tier.MEMBER:
        lines.append("Both show held repairs and hidden checks: keep them out of public places.")
    return "\n".join(map(visible, lines))
