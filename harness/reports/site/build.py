"""One build: which cases have to run, and the files that their runs become."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from harness.archive.layout import CaseFiles
from harness.archive.store import MAX_FIXTURE_BYTES, Archive
from harness.model.results import CaseRun, Conditions, Status
from harness.reports.privacy.access import access_of
from harness.reports.site import html_pages, markdown_pages, places
from harness.reports.site.case_writer import CaseWriter
from harness.reports.site.catalogue import CatalogueEntry, catalogue_script, read_catalogue
from harness.reports.site.folder import mark
from harness.reports.site.reuse import BuiltPages, is_repeatable
from harness.reports.site.tiers import LeftOut, Published, Tier, publish
from harness.support.disk import flushing_meanwhile
from harness.support.files import read_file
from harness.support.workers import Workers


class SiteBuild:
    """Run the cases in `ids`, pass the runs to `add`, and then call `finish`.

    `ids` holds the cases asked for, apart from the `unchanged`, and those in `renewed`, whose
    earlier pages cannot be kept. The cases in `left_out` get no page, and lose any that they had.
    """

    def __init__(
        self, archive: Archive, names: Collection[str], writer: CaseWriter, built: BuiltPages
    ) -> None:
        """With no `names` it is asked for all cases. One that is named always runs."""
        self._archive = archive
        self._writer = writer
        self._folder = writer.folder
        self._tier = writer.settings.tier
        self._built = built
        self._earlier = self._folder.our_files()
        earlier_paths = _by_slug(self._earlier)
        asked = set(archive.select(names))
        concerned = [
            each for each in archive.ids if each in asked or places.slug(each) in earlier_paths
        ]
        self._access = access_of(archive, concerned)
        self._with_page = {
            case_id
            for case_id, access in self._access.items()
            if self._tier is Tier.MEMBER or not access.member_only
        }
        catalogue = read_catalogue(self._folder.read(places.CATALOGUE), self._tier)
        self._entries: dict[str, CatalogueEntry] = {}
        self._repeatable: list[str] = []
        self.ids: list[str] = []
        self.unchanged = Counter[Status]()
        self.left_out: list[LeftOut] = []
        for case_id in concerned:
            if case_id not in self._with_page:
                self.left_out.append(LeftOut(case_id, self._access[case_id].member_only))
                continue
            slug = places.slug(case_id)
            built.look_at(case_id, repr((self._access[case_id], self._linked_source(case_id))))
            current = built.current(case_id, earlier_paths.get(slug, ()))
            entry = current or catalogue.get(slug)
            if current and not names:
                self._entries[case_id] = current
                self.unchanged[Status(current.status)] += 1
            elif (
                entry and case_id not in asked and (current or self._can_keep_pages(case_id, entry))
            ):
                self._entries[case_id] = entry
            else:
                self.ids.append(case_id)
                built.forget(case_id)
        self._kept = {entry.slug for entry in self._entries.values()}
        self.renewed = [case_id for case_id in self.ids if case_id not in asked]

    def _linked_source(self, case_id: str) -> str:
        """The slug of the case that this one was minted from, if that has a page."""
        source = self._access[case_id].minted_from
        return places.slug(source) if source in self._with_page else ""

    def _can_keep_pages(self, case_id: str, entry: CatalogueEntry) -> bool:
        """Are the case's pages there, and is all that they show still allowed?"""
        where = places.CasePlaces(entry.slug)
        access = self._access[case_id]
        needed = (where.markdown, where.record, where.readable_record, where.in_site("index.html"))
        if (entry.access == "members") != access.held:
            return False
        if not all(map(self._folder.is_ours, needed)):
            return False
        if entry.source != self._linked_source(case_id):
            return False
        if self._tier is Tier.MEMBER:
            return True
        if access.borrows_private_hooks:
            return False
        if access.held or self._may_hide_checks(case_id):
            return self._archive.load(case_id).digest == entry.digest
        return True

    def _may_hide_checks(self, case_id: str) -> bool:
        """Search for `hidden`, which is faster than parsing. UTF-16 pads it with zero bytes."""
        files = CaseFiles.find(self._archive.root, case_id).variants.values()
        contents = (read_file(file, MAX_FIXTURE_BYTES) for file in files)
        return any(b"hidden" in data.replace(b"\0", b"") for data in contents)

    def add(self, runs: Iterable[CaseRun], conditions: Conditions, workers: Workers) -> None:
        """The `workers` must have inherited the writer."""
        items = ((published, conditions) for published in self._published(runs))
        for case_id, entry, digests in workers.map(self._writer, items):
            self._entries[case_id] = entry
            self._folder.include(digests)

    def _published(self, runs: Iterable[CaseRun]) -> Iterator[Published]:
        for run in runs:
            case_id = run.case.id
            shown = publish(run, self._tier, self._access[case_id])
            if isinstance(shown, LeftOut):
                self.left_out.append(shown)
                continue
            if is_repeatable(run):
                self._repeatable.append(case_id)
            yield replace(shown, source_has_page=bool(self._linked_source(case_id)))

    def finish(self) -> int:
        """Write the indexes and put all in place. Return how many cases they list."""
        folder, tier = self._folder, self._tier
        entries = [self._entries[each] for each in self._archive.ids if each in self._entries]
        with flushing_meanwhile(folder.root, len(folder.paths)):
            for path, text in html_pages.index_files(entries, tier):
                folder.write(path, text)
            folder.write(places.MARKDOWN_INDEX, markdown_pages.index_text(entries, tier))
            folder.write(places.CATALOGUE, catalogue_script(entries, tier, mark(places.CATALOGUE)))
        folder.commit(self._earlier, lambda path: places.slug_of(path) in self._kept)
        paths = _by_slug(folder.paths)
        for case_id in self._repeatable:
            entry = self._entries[case_id]
            self._built.note(case_id, entry, paths[entry.slug])
        self._built.save()
        return len(entries)


def _by_slug(paths: Iterable[str]) -> dict[str | None, list[str]]:
    found: dict[str | None, list[str]] = {}
    for path in paths:
        found.setdefault(places.slug_of(path), []).append(path)
    return found
