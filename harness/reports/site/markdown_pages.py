"""A case page and the index as Markdown, for reading in a repository."""

import re
from collections.abc import Iterable, Iterator

from harness.errors import counted
from harness.model.results import Status
from harness.reports import wording
from harness.reports.listing import ListedFile
from harness.reports.markdown import account_blocks, code, fenced, prose, table, text, with_code
from harness.reports.marks import DiffLine
from harness.reports.passages import lines_of
from harness.reports.site import places
from harness.reports.site.catalogue import ARTIFICIAL, CatalogueEntry
from harness.reports.site.focus import Focus
from harness.reports.site.folder import mark
from harness.reports.site.page import (
    ARTIFICIAL_LABEL,
    CasePage,
    Notice,
    Recording,
    Section,
    SuiteView,
    VariantView,
    access_label,
)
from harness.reports.site.tables import Stage, StageRow, StageTable
from harness.reports.site.tiers import Tier

_BLANK = "\0"
_FOR_MEMBERS = "**Member tier.** These pages show held repairs and hidden checks."


def case_text(page: CasePage) -> str:
    return _document(page.places.markdown, _case_blocks(page))


def is_up_to_date(old: str, new: str, recording: Recording, fixed_time: bool) -> bool:
    """Is `old` what `new` would be with another Python version and, unless it is fixed, time?

    Such a page is not rewritten, so that a repository's history shows only real changes.
    """
    before, _, after = new.rpartition(recording.text)
    blanked = recording._replace(python=_BLANK, time=recording.time if fixed_time else _BLANK)
    pattern = re.escape(blanked.text).replace(_BLANK, r"[^\s,]+")
    middle = old[len(before) : -len(after)]
    return old == before + middle + after and bool(re.fullmatch(pattern, middle))


def index_text(entries: list[CatalogueEntry], tier: Tier) -> str:
    rows = (
        [
            f"[{text(entry.id)}]({places.CasePlaces(entry.slug).markdown})",
            _title(entry),
            text(entry.category),
            entry.status.capitalize(),
            access_label(entry.access, entry.status),
        ]
        for entry in entries
    )
    blocks = (
        "# Case archive",
        _FOR_MEMBERS if tier is Tier.MEMBER else "",
        f"{counted(len(entries), 'case')}. `harness report` writes these pages, and beside them "
        f"`{places.SITE}/`, which holds the HTML site, the source bundles and the JSON.",
        table(("Case", "Title", "Category", "Status", "Access"), rows),
    )
    return _document(places.MARKDOWN_INDEX, blocks)


def _title(entry: CatalogueEntry) -> str:
    title = with_code(entry.title)
    return f"{title} ({ARTIFICIAL_LABEL.lower()})" if entry.origin == ARTIFICIAL else title


def _document(path: str, blocks: Iterable[str]) -> str:
    return "\n\n".join([f"<!-- {mark(path)} -->", *filter(None, blocks)]) + "\n"


def _case_blocks(page: CasePage) -> Iterator[str]:
    yield from _head(page)
    yield _origin(page)
    yield from _notice(page.warning)
    yield from _sections(page.variants[0].findings)
    yield from _fault(page)
    if page.focus:
        yield from _focus(page.focus, page.places)
    yield from _suite(page.suite)
    yield from _sections(page.context)
    if page.stages:
        yield from _first_variant(page)
    yield from _notice(page.held)
    if page.stages:
        yield from _other_variants(page)
    if page.long_files and page.common:
        yield "## Shared code"
        yield from _common(page)
    yield "## Verification and scope"
    yield from map(prose, page.verification)
    yield page.recording.text
    yield f"Case digest / `{page.digest}`"


def _head(page: CasePage) -> Iterator[str]:
    yield f"[← Case archive]({places.MARKDOWN_INDEX})"
    if page.tier is Tier.MEMBER:
        yield _FOR_MEMBERS
    yield f"{text(wording.heading(page.case))} / {page.access}"
    yield f"# {with_code(page.case.title.strip())}"
    yield prose(page.case.summary)
    verdict = f"**✓ {page.verdict}**" if page.status is Status.VERIFIED else f"**{page.verdict}**"
    facts = [verdict, page.variants[0].scale]
    if page.stages:
        facts.append(f"[Download source bundle]({page.places.bundle})")
    facts.append(f"[JSON]({page.places.readable_record})")
    yield " · ".join(facts)


def _origin(page: CasePage) -> str:
    if not page.origin:
        return ""
    source = text(page.origin.id)
    if page.origin.places:
        source = f"[{source}]({page.origin.places.markdown})"
    sentence = f"It was put into the repaired code of the case {source} on purpose."
    return f"> **{ARTIFICIAL_LABEL}.** {sentence} {page.origin.remark}".rstrip()


def _fault(page: CasePage) -> Iterator[str]:
    if not (page.fault and page.leads_with_fault):
        return
    yield "## The fault"
    yield from _files([page.fault.excerpt], page.places)
    first = page.variants[0]
    if witness := first.witness:
        yield f"It shows in the check [{text(witness.account.row.name)}](#variant-{first.number}):"
        yield from account_blocks(witness.account, may_fold=True)


def _first_variant(page: CasePage) -> Iterator[str]:
    """Only this one has the code beside its tables."""
    first, *others = page.variants
    yield f"## Variant {first.number}"
    if others:
        jumps = ", ".join(f"[{each.number}](#variant-{each.number})" for each in others)
        yield f"Other variants: {jumps}."
    yield from _overview(page, first)
    if page.case.prelude:
        yield "This prelude runs before each implementation:"
        yield fenced(page.case.prelude, "python")
    if not page.long_files:
        yield from _common(page)
    for stage in page.stages:
        yield from _stage(stage, first.number, page.places)


def _other_variants(page: CasePage) -> Iterator[str]:
    for variant in page.variants[1:]:
        yield f"## Variant {variant.number}"
        yield from _overview(page, variant)
        for stage in page.stages:
            results = stage.tables[variant.number]
            yield f"**{text(stage.title)}** · {results.exit}"
            yield from _table(results)


def _focus(focus: Focus, where: places.CasePlaces) -> Iterator[str]:
    yield "## The code concerned"
    if focus.changes:
        yield "Changes from the failure to the repair:"
        yield _diff(focus.changes)
    yield from _files(focus.functions, where)


def _suite(suite: SuiteView | None) -> Iterator[str]:
    if suite:
        yield "## The project's tests"
        yield prose(suite.text)
        yield "\n".join(f"- {code(test)}" for test in suite.tests)


def _common(page: CasePage) -> Iterator[str]:
    if page.common:
        yield "Every implementation gets these files, unless it has its own:"
        yield from _files(page.common, page.places)


def _diff(lines: list[DiffLine]) -> str:
    return fenced("\n".join(line.sign.strip("@") + line.text for line in lines), "diff")


def _sections(sections: list[Section]) -> Iterator[str]:
    for section in sections:
        yield f"## {section.heading}"
        yield prose(section.text)


def _notice(notice: Notice | None) -> Iterator[str]:
    if notice:
        yield f"## {notice.heading}"
        yield from map(text, notice.paragraphs)
        if notice.link:
            # An ampersand would otherwise start an entity.
            link = notice.link.replace("&", r"\&")
            yield f"[Sign in to the member archive](<{link}>)"


def _overview(page: CasePage, variant: VariantView) -> Iterator[str]:
    """A table of each check's outcome in each implementation, and a table of the inputs."""
    names = [text(each.name) + (" (hidden)" if each.hidden else "") for each in variant.inputs]
    outcomes = []
    for name, (_, rows) in zip(names, variant.outcomes, strict=True):
        outcomes.append([name, *map(_outcome, rows)])
    headers = [wording.COLUMNS[0], *(text(stage.implementation.name) for stage in page.stages)]
    yield table(headers, outcomes)
    yield "<details><summary>Inputs</summary>"
    if variant.setup:
        yield "This setup runs before the steps of each check:"
        yield fenced(variant.setup, "python")
    calls, transcripts = [], []
    for name, each in zip(names, variant.inputs, strict=True):
        if each.is_one_call:
            calls.append([name, f"{code(each.given.opened().texts[0])} {each.rules}".rstrip()])
        else:
            transcripts.append(f"**{name}** {each.rules}".rstrip())
            transcripts.append(fenced(each.given.opened().text, "text"))
    if calls:
        yield table([wording.COLUMNS[0], "Input"], calls)
    yield from transcripts
    yield "</details>"


def _outcome(row: StageRow) -> str:
    return "✓" if row.passed else f"**✗ {row.cells.outcome}**"


def _files(files: list[ListedFile], where: places.CasePlaces) -> Iterator[str]:
    for file in files:
        if file.link:
            yield f"[{code(file.name)}]({where.in_site(file.link)}) · {file.note}"
            continue
        yield f"{code(file.name)} · {file.note}"
        if file.text is None:
            continue
        if file.first_line > 1 or file.marked:
            block = fenced("\n".join(_numbered_lines(file, file.text)), "diff")
        else:
            block = fenced(file.text, file.language)
        if file.is_folded:
            yield from ("<details><summary>Show the file</summary>", block, "</details>")
        else:
            yield block


def _numbered_lines(file: ListedFile, content: str) -> Iterator[str]:
    """A code block has no line numbers and no marks of its own. In a diff, `!` colours a line."""
    lines = lines_of(content)
    width = len(str(file.first_line + len(lines) - 1))
    for index, line in enumerate(lines):
        sign = "!" if index in file.marked else " "
        yield f"{sign} {file.first_line + index:{width}}  {line}".rstrip()


def _stage(stage: Stage, variant: int, where: places.CasePlaces) -> Iterator[str]:
    source = stage.implementation.source
    yield f"### {text(stage.title)}"
    yield f"{code(stage.name)} · {stage.tables[variant].exit}"
    yield text(stage.remark)
    if source.path or stage.files[0].note:
        # The remark names the faulty lines, and whole files stay fit to copy.
        yield from _files([file._replace(marked=()) for file in stage.files], where)
    else:
        yield fenced(source.text, stage.files[0].language)
    if stage.changes:
        yield f"Changes from {code(stage.previous)}:"
        yield _diff(stage.changes)
    yield from _table(stage.tables[variant])
    yield f"SHA-256 / `{source.sha256}`"


def _table(results: StageTable) -> Iterator[str]:
    if results.load_error:
        yield "This code did not start, so no check reached it."
        yield fenced("\n".join(results.load_error), "text")
    yield table(wording.COLUMNS, map(_cells, results.rows))
    # The notes on bare calls make one list. Any other failure gets blocks of its own.
    items: list[str] = []
    blocks: list[str] = []
    for row in results.rows:
        account = row.account
        if not account or results.load_error:
            continue
        name = text(row.cells.name)
        if account.is_one_call and not account.has_more:
            items += [f"- {name}: {code(note)}" for note in account.notes]
        else:
            blocks += [f"{row.cells.outcome}: {name}", *account_blocks(account, may_fold=True)]
    yield "\n".join(items)
    yield from blocks


def _cells(row: StageRow) -> list[str]:
    name, actual, expected, outcome = row.cells
    return [text(name), code(actual), code(expected), outcome if row.passed else f"**{outcome}**"]
