"""Rewriting the packs of the archive without the responses that show something forgotten."""

import hashlib

from msgspec.structs import replace

from trotline.engine.model.pages import ArchiveRef, PageRow
from trotline.engine.model.upkeep import Archived, Forgotten
from trotline.engine.operations import inventory, reclaiming, repacking
from trotline.engine.operations.forget_plan import TheirPages
from trotline.engine.operations.holding import Hold
from trotline.engine.privacy.phrases import Finder
from trotline.engine.storage import archive
from trotline.engine.storage.data import Data
from trotline.engine.storage.packs import frames_in, with_bases
from trotline.engine.storage.table import compress
from trotline.engine.util.chunks import chunks_of


class ArchiveEraser:
    """One pass over the archive. The old packs go last, so it can be made again after a kill."""

    def __init__(self, data: Data, spider: str, record: Forgotten, hold: Hold) -> None:
        self._data, self._spider, self._record, self._hold = data, spider, record, hold
        self._erased = set[tuple[str, int]]()
        self._unreadable = set[tuple[str, int]]()
        self._orphans = dict[tuple[str, int], ArchiveRef]()
        """The deltas that stay though their base goes, and so are stored whole."""
        self._moves = repacking.Moves()

    def erase(self) -> None:
        data, spider = self._data, self._spider
        sizes = dict(data.store.blobs(f"archive/{spider}"))
        self._search({name for name, size in sizes.items() if size and name.endswith(".zst")})
        old = {name for name, _ in (*self._erased, *self._unreadable, *self._orphans)}
        for name in sorted(old):
            self._hold.check()
            self._rewrite(name)
        pages, archived = data.pages(spider), data.archived(spider)
        for rows in chunks_of(pages.items(), 250):
            self._hold.check()
            due = [id for id, page in rows if any(_is_in(place, old) for place in _responses(page))]
            with data.store.atomic():
                pages.update_many(due, self._moved_page)
        rows_due = {key: self._moved(row.place) for key, row in archived.items() if _is_in(row.place, old)}
        archived.delete([key for key, place in rows_due.items() if place == archive.NOWHERE])
        archived.update_many(rows_due, self._moved_row)
        self._hold.check()
        reclaiming.delete_blobs(
            data, spider, {name: sizes[name] for name in sizes if name in old or inventory.is_partial(name)}
        )

    def _search(self, unread: set[str]) -> None:
        finder = Finder(self._record.phrases)
        their_pages = TheirPages(self._data, self._spider, self._record.pages, self._record.urls)
        for place, response, _ in archive.walk(self._data, self._spider, lambda _: None):
            if place.blob in unread:
                unread.remove(place.blob)
                self._hold.check()
            at = place.blob, place.offset
            if response is None:
                self._unreadable.add(at)  # and so cannot be searched
            elif response in their_pages or finder.in_response(response):
                self._erased.add(at)
            elif place.base and (place.base.blob, place.base.offset) in self._erased:
                self._orphans[at] = place
        for name in unread:
            self._data.store.get_blob(name)  # which raises, since the pack may show them

    def _rewrite(self, name: str) -> None:
        kept, places = bytearray(), {}
        for offset, frame in frames_in(self._data.store.get_blob(name)):
            if (name, offset) not in self._erased and (name, offset) not in self._unreadable:
                orphan = self._orphans.get((name, offset))
                new = compress(archive.Pack.encode(archive.read(self._data, orphan))) if orphan else frame
                places[offset] = len(kept), len(new)
                kept += new
        # With the same time, for its order and its age; and the same name at each attempt.
        new_name = f"{name.removesuffix('.zst').rpartition('-')[0]}-{hashlib.sha256(kept).hexdigest()[:12]}.zst"
        if kept:
            self._data.keep_blob(self._spider, new_name, bytes(kept))
        self._moves |= {(name, offset): ArchiveRef(new_name, *span) for offset, span in places.items()}

    def _moved(self, place: ArchiveRef) -> ArchiveRef:
        if (place.blob, place.offset) in self._erased:
            return archive.NOWHERE
        is_whole = (place.blob, place.offset) in self._orphans
        new = replace(place, base=None if is_whole or not place.base else replace(place.base))
        for each in with_bases(new):
            repacking.move(each, self._moves)
        return new

    def _moved_page(self, _: str, page: PageRow | None) -> PageRow | None:
        if page and page.fetched:
            page.fetched.place = self._moved(page.fetched.place)
        if page and page.last_good:
            page.last_good = self._moved(page.last_good)
        return page

    def _moved_row(self, _: str, row: Archived | None) -> Archived | None:
        return row and replace(row, place=self._moved(row.place))


def _responses(page: PageRow) -> list[ArchiveRef]:
    return [place for place in (page.fetched and page.fetched.place, page.last_good) if place]


def _is_in(place: ArchiveRef, blobs: set[str]) -> bool:
    return any(each.blob in blobs for each in with_bases(place))
