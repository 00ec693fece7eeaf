"""The site's HTML: a page for each variant of a case, and the index in pages."""

from collections import Counter
from collections.abc import Iterator
from functools import cache, partial

from markupsafe import Markup

from harness.model.results import Status
from harness.reports import html, wording
from harness.reports.site import places
from harness.reports.site.catalogue import ARTIFICIAL, ORIGINAL, CatalogueEntry
from harness.reports.site.folder import mark
from harness.reports.site.page import (
    ACCESS_LABELS,
    ARTIFICIAL_LABEL,
    NO_REPAIR_LABEL,
    CasePage,
    VariantView,
    access_label,
)
from harness.reports.site.tiers import Tier

CASES_PER_PAGE = 100
_ASSETS = ("site.css", "search.js", "back.js")


def case_pages(page: CasePage) -> Iterator[tuple[str, str]]:
    shared = {
        "top": "../../",
        "tier": page.tier,
        "page": page,
        "columns": wording.COLUMNS,
        "artificial_label": ARTIFICIAL_LABEL,
    }
    # Every variant's page has the same code, and mostly the same prose.
    prose = cache(html.macro("site/parts.html", "prose"))
    listing = html.macro("site/parts.html", "listing")
    listings = {each.implementation.name: listing(each, page.case.prelude) for each in page.stages}
    render = partial(html.render, "site/case.html", listings=listings, prose=prose, **shared)
    for variant in page.variants:
        path = page.places.in_site(variant.file)
        yield path, render(mark=mark(path), variant=variant, cells=_cells(page, variant))
    path = page.places.in_site(places.numbered_variant_page(page.variants[0].number))
    yield path, html.render("site/first_variant.html", mark=mark(path), page=page)
    for file in page.long_files:
        path = page.places.in_site(file.link)
        yield path, html.render("site/file.html", mark=mark(path), file=file, **shared)


def _cells(page: CasePage, variant: VariantView) -> dict[str, list[Markup]]:
    """The cells of each row, by its stage's name. Stages that pass a check share its row."""
    cells_of = html.macro("site/parts.html", "cells")
    by_stage: dict[str, list[Markup]] = {each.implementation.name: [] for each in page.stages}
    for check_input, rows in variant.outcomes:
        previous_row = None
        for stage, row in zip(page.stages, rows, strict=True):
            if row is not previous_row:
                is_folded = bool(stage.tables[variant.number].load_error)
                cells = cells_of(row, check_input, wording.COLUMNS, is_folded)
            by_stage[stage.implementation.name].append(cells)
            previous_row = row
    return by_stage


def index_files(entries: list[CatalogueEntry], tier: Tier) -> Iterator[tuple[str, str]]:
    for name in _ASSETS:
        path = f"{places.SITE}/{name}"
        yield path, html.render(f"site/{name}", mark=mark(path), no_repair_label=NO_REPAIR_LABEL)
    # A site without cases still has its index.
    starts = range(0, max(len(entries), 1), CASES_PER_PAGE)
    statuses = Counter(entry.status for entry in entries)
    shared = {
        "top": "",
        "tier": tier,
        "total": len(entries),
        "statuses": {status: statuses[status] for status in Status},
        "filters": _filters(entries),
        "access_label": access_label,
        "artificial_label": ARTIFICIAL_LABEL,
        "artificial": sum(entry.origin == ARTIFICIAL for entry in entries),
        "files": [places.index_page(number) for number in range(1, len(starts) + 1)],
    }
    for number, start in enumerate(starts, 1):
        path = f"{places.SITE}/{places.index_page(number)}"
        own = {"number": number, "entries": entries[start : start + CASES_PER_PAGE]}
        yield path, html.render("site/index.html", mark=mark(path), **own, **shared)


def _filters(entries: list[CatalogueEntry]) -> dict[str, dict[str, str]]:
    """For each field that the index can filter by, its values and their labels."""
    categories = sorted({entry.category for entry in entries if entry.category})
    filters = {
        "category": {name: name for name in categories},
        "status": {status.value: status.capitalize() for status in Status},
        "access": ACCESS_LABELS,
    }
    if any(entry.origin == ARTIFICIAL for entry in entries):
        filters["origin"] = {ARTIFICIAL: ARTIFICIAL_LABEL, ORIGINAL: "Not artificial"}
    return filters
