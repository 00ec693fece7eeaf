"""One build: which cases have to run, and the files that their runs become."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from harness.archive.layout import CaseFiles
from harness.archive.store import MAX_FIXTURE_BYTES, Archive
from harness.bundle.zipped import bundle
from harness.model.results import CaseRun, Conditions
from harness.reports.site import html_pages, markdown_pages, places
from harness.reports.site.case_record import case_record, readable
from harness.reports.site.catalogue import Entry, catalogue_script, read_catalogue
from harness.reports.site.folder import Folder, mark
from harness.reports.site.page import Recording, case_page
from harness.reports.site.tiers import Published, Tier, held_cases, publish
from harness.support.files import read_file
from harness.support.workers import Workers


class Settings(NamedTuple):
    tier: Tier
    sign_in_url: str
    # True if SOURCE_DATE_EPOCH sets the time, and false if it comes from the clock.
    fixed_time: bool


class _Rendered(NamedTuple):
    case_id: str
    entry: Entry
    markdown: str
    site_files: dict[str, bytes]


def _render(published: Published, conditions: Conditions, sign_in_url: str) -> _Rendered:
    page = case_page(published, conditions, sign_in_url)
    where = page.places
    files = {path: text.encode() for path, text in html_pages.case_pages(page)}
    files[where.record] = case_record(published, conditions, mark(where.record)).encode()
    record = case_record(published, conditions, mark(where.readable_record))
    files[where.readable_record] = readable(record).encode()
    if page.stages:
        files[where.bundle] = bundle(page.case, where.slug, mark(where.bundle), published.abridged)
    return _Rendered(page.case.id, Entry.of(published), markdown_pages.case_text(page), files)


class Build:
    """Run the cases in `ids`, pass the runs to `add`, and then call `finish`.

    `ids` holds the cases asked for, and those in `renewed`, whose earlier pages cannot be kept.
    """

    def __init__(
        self, archive: Archive, asked: Iterable[str], folder: Folder, settings: Settings
    ) -> None:
        self._archive, self._folder, self._settings = archive, folder, settings
        self._earlier = folder.our_files()
        present = set(map(places.slug_of, self._earlier))
        asked = set(asked)
        others = [i for i in archive.ids if i not in asked and places.slug(i) in present]
        self._held = held_cases(archive, [*asked, *others])
        catalogue = read_catalogue(folder.read(places.CATALOGUE), settings.tier)
        self._entries = {
            case_id: entry
            for case_id in others
            if (entry := catalogue.get(places.slug(case_id)))
            and self._can_keep_pages(case_id, entry)
        }
        self._kept = {entry.slug for entry in self._entries.values()}
        self.renewed = [case_id for case_id in others if case_id not in self._entries]
        due = asked.union(self.renewed)
        self.ids = [case_id for case_id in archive.ids if case_id in due]

    def _can_keep_pages(self, case_id: str, entry: Entry) -> bool:
        """Are the case's pages there, and is all that they show still allowed?"""
        where = places.CasePlaces(entry.slug)
        needed = (where.markdown, where.record, where.readable_record, where.in_site("index.html"))
        if (entry.access == "members") != (case_id in self._held):
            return False
        if not all(map(self._folder.is_ours, needed)):
            return False
        if self._settings.tier is Tier.MEMBER or not self._may_hide_checks(case_id):
            return True
        return self._archive.load(case_id).digest == entry.digest

    def _may_hide_checks(self, case_id: str) -> bool:
        """Search for `hidden`, which is faster than parsing. UTF-16 pads it with zero bytes."""
        files = CaseFiles.find(self._archive.root, case_id).variants.values()
        return any(b"hidden" in read_file(f, MAX_FIXTURE_BYTES).replace(b"\0", b"") for f in files)

    def add(self, runs: Iterable[CaseRun], conditions: Conditions, workers: Workers) -> None:
        folder, settings = self._folder, self._settings
        render = partial(_render, conditions=conditions, sign_in_url=settings.sign_in_url)
        shown = (publish(run, settings.tier, run.case.id in self._held) for run in runs)
        recording = Recording.of(conditions)
        for case_id, entry, markdown, site_files in workers.map(render, shown):
            self._entries[case_id] = entry
            for path, content in site_files.items():
                folder.write(path, content)
            path = places.CasePlaces(entry.slug).markdown
            if markdown_pages.is_up_to_date(
                folder.read(path), markdown, recording, settings.fixed_time
            ):
                folder.keep(path)
            else:
                folder.write(path, markdown)

    def finish(self) -> int:
        """Write the indexes and put all in place. Return how many cases they list."""
        folder, tier = self._folder, self._settings.tier
        entries = [self._entries[i] for i in self._archive.ids if i in self._entries]
        for path, text in html_pages.index_files(entries, tier):
            folder.write(path, text)
        folder.write(places.MARKDOWN_INDEX, markdown_pages.index_text(entries, tier))
        folder.write(places.CATALOGUE, catalogue_script(entries, tier, mark(places.CATALOGUE)))
        folder.commit(self._earlier, lambda path: places.slug_of(path) in self._kept)
        return len(entries)
