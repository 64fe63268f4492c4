"""Finding all that a `forget` is to erase. Nothing here writes."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from trotline.authoring.urls import canonical_url
from trotline.engine.entities import history, merge
from trotline.engine.entities.columns import timelines
from trotline.engine.entities.exclusions import Exclusions
from trotline.engine.model.entities import Columns, EntityRow
from trotline.engine.model.jobs import ASSETS
from trotline.engine.model.pages import PageRow
from trotline.engine.model.response import Response
from trotline.engine.model.upkeep import Forgotten
from trotline.engine.operations.reclaiming import file_jobs_in, values_in
from trotline.engine.privacy.phrases import Finder, Phrase, phrases_of, texts_in
from trotline.engine.storage import archive, outputs
from trotline.engine.storage.data import Data
from trotline.engine.storage.store import StoreError
from trotline.engine.util.digest import digest

_LEAST_OWN = 3  # bytes of a phrase of the named entity, such as a name
_LEAST_OTHER = 8
_MANY_RESPONSES = 20


def _request_digest(url: str, body: str | None) -> str:
    return digest((canonical_url(url), body))


def types_ever(data: Data, spider: str) -> dict[str, Columns]:
    found = timelines(data, spider, dict(data.types(spider).items()))
    return {kind: timeline.columns(None, ever=True) for kind, timeline in found.items()}


def with_history(data: Data, row: EntityRow) -> EntityRow:
    try:
        return history.whole(data, row)
    except StoreError:
        return row


def without_people(exclusions: Exclusions, kind: str, row: EntityRow) -> EntityRow:
    """Return somebody else's entity without its references to forgotten people, also in its history."""
    new = replace(row, claims=[*map(replace, row.claims)], pending=[*map(replace, row.pending)])
    for claim in (*new.claims, *new.pending):
        exclusions.mend(kind, claim)
    new.kept = exclusions.without_people(kind, row.kept)
    named = [
        name
        for name, value in _all_values(row)
        if exclusions.without_people(kind, {name: value}) != {name: value}  # it is a reference to one of them
    ]
    about = {each for name in named for each in exclusions.fields_about(kind, name)}
    new.corrections = {name: each for name, each in row.corrections.items() if name not in about}
    new.earlier = [replace(each, value=None) if each.name in about else each for each in row.earlier]
    return new


class Planner:
    """A search of a spider's entities, pages and archive, which fills in a `Forgotten`."""

    def __init__(self, data: Data, spider: str, record: Forgotten) -> None:
        self._data, self._spider, self._record = data, spider, record
        self._types = types_ever(data, spider)
        self._exclusions = Exclusions(self._types, [record])
        self._counts = Counter[str]()
        self._phrases = set[Phrase]()
        self._file_jobs, self._urls, self._past_pages = set[str](), set[str](), set[str]()
        self._mended = set[tuple[str, str]]()
        self._kept_files = set[str]()

    def plan(self) -> None:
        record = self._record
        held = self._held_claims()
        self._find_entities(held)
        for kind, key, row in self._entities(held):
            if self._exclusions.has(kind, key):
                self._note_erased(kind, key, with_history(self._data, row))
        if not record.entities:
            return
        self._spare_what_others_have(held)
        self._find_pages(held)
        self._search_archive()
        record.phrases, record.urls = sorted(self._phrases), sorted(self._urls)
        record.counts = dict(self._counts)

    def _held_claims(self) -> dict[str, outputs.Claims]:
        """Return the claims of the outputs that have not been published, by page."""
        staged = {id: page.staged for id, page in self._data.pages(self._spider).items() if page.staged}
        return {id: contents.claims for id, contents in outputs.read(self._data, staged).items()}

    def _entities(self, held: dict[str, outputs.Claims]) -> Iterator[tuple[str, str, EntityRow]]:
        """Yield every entity; and each held claim as a gone one, which no count includes."""
        for kind in self._types:
            yield from ((kind, key, row) for key, row in self._data.entities(self._spider, kind).items())
        for claims in held.values():
            for kind, by_key in claims.items():
                yield from ((kind, key, EntityRow([each], 0, 0, 0, 0, gone=1)) for key, each in by_key.items())

    def _find_entities(self, held: dict[str, outputs.Claims]) -> None:
        exclusions, has_grown = self._exclusions, self._record.person
        if self._record.person:  # a page may have stored one of these before another said whose it is
            exclusions.add(self._data.kept_out(self._spider).get(self._spider) or [])
        while has_grown:
            has_grown = False
            for kind, key, row in self._entities(held):
                for values in (merge.values_of(row), *(claim.values for claim in row.claims)):
                    has_grown |= bool(exclusions.take_if_theirs(kind, key, values))

    def _note_erased(self, kind: str, key: str, row: EntityRow) -> None:
        record, columns, values = self._record, self._types.get(kind, {}), merge.values_of(row)
        key_values = {name: values.get(name) for name, column in columns.items() if column.key}
        record.entities.setdefault(kind, {})[key] = key_values
        if not row.gone:
            living, flagged = record.living.get(kind, (0, 0))
            record.living[kind] = living + 1, flagged + bool(merge.flags_of(row))
        is_named = (self._exclusions.family(kind), key) == (self._exclusions.family(record.type), record.key)
        for text in _texts(row):
            self._phrases.update(phrases_of(text, _LEAST_OWN if is_named else _LEAST_OTHER))
        self._file_jobs |= file_jobs_in(columns, _all_values(row))
        self._note_pages_of(row)

    def _note_pages_of(self, row: EntityRow) -> None:
        self._past_pages.update(claim.job for claim in row.claims)
        self._urls.update(_request_digest(claim.url, None) for claim in row.claims)

    def _spare_what_others_have(self, held: dict[str, outputs.Claims]) -> None:
        """Leave out the text and files that other entities have too, such as a town or a default avatar."""
        finder, shared = Finder(self._phrases), set[Phrase]()
        for kind, key, stored in self._entities(held):
            if self._exclusions.has(kind, key):
                continue
            whole = with_history(self._data, stored)
            row = without_people(self._exclusions, kind, whole) if self._record.person else whole
            if row != whole:
                self._mended.add((kind, key))
                self._note_pages_of(row)
            found = {phrase for text in set(_texts(row)) for phrase in finder.in_text(text)}
            self._counts["same_text"] += bool(found and row.first_seen)
            self._counts["referring"] += self._refers_to_it(kind, row)
            shared |= found
            if self._file_jobs:
                self._file_jobs -= file_jobs_in(self._types.get(kind, {}), _all_values(row))
        self._phrases -= shared
        self._counts["mended"] = len(self._mended)

    def _refers_to_it(self, kind: str, row: EntityRow) -> bool:
        record, values = self._record, merge.values_of(row)
        key = list(record.entities.get(record.type, {}).get(record.key, {}).values())
        columns = self._types.get(kind, {}).items()
        return any(column.refers_to == record.type and [values.get(name)] == key for name, column in columns)

    def _find_pages(self, held: dict[str, outputs.Claims]) -> None:
        record, theirs, others = self._record, set[str](), set[str]()
        assets: dict[str, set[str]] = {}
        for id, page in self._data.pages(self._spider).items():
            listed = ((kind, key) for each in (page.entities, held.get(id, {})) for kind in each for key in each[kind])
            is_listing = any(self._exclusions.has(*each) or each in self._mended for each in listed)
            hashes = {each.file.sha256 for each in (page.published, page.staged) if each and each.file}
            if page.job.step in ASSETS:  # such as an avatar, which no entity has by this job
                assets[id] = hashes
            else:
                (theirs if is_listing or id in self._file_jobs else others).update(hashes)
            if is_listing:
                record.pages.append(id)
            if is_listing or id in self._past_pages or id in self._file_jobs:
                self._urls.update(self._requests_of(page))
        shown = {id for id, hashes in assets.items() if hashes & theirs and not hashes & others}
        for id, page in self._data.pages(self._spider).these(shown):
            self._file_jobs.add(id)
            self._urls.update(self._requests_of(page))
        record.file_jobs, record.files, self._kept_files = sorted(self._file_jobs), sorted(theirs), others

    def _requests_of(self, page: PageRow) -> Iterator[str]:
        yield _request_digest(page.job.url, page.job.body)
        if page.fetched:
            yield _request_digest(page.fetched.url, page.job.body)
            with suppress(StoreError):  # it may have been archived under another session's URL
                yield _request_digest(archive.read(self._data, page.fetched.place).url, page.job.body)

    def _search_archive(self) -> None:
        """Count the responses that go, and find the earlier versions of the files.

        A phrase that most of the other pages have is taken for the site's own, as when a user is named Home.
        """
        finder, files = Finder(self._phrases), set(self._record.files)
        their_pages = TheirPages(self._data, self._spider, self._record.pages, self._urls)
        elsewhere, searched = list[set[Phrase]](), 0
        for _, response, _ in archive.walk(self._data, self._spider, lambda _: None):
            if response is None:
                continue
            if response in their_pages:
                self._counts["responses"] += 1
                files.update(filter(None, [response.file]))
            elif not response.file and response.status < 300:
                searched += 1
                elsewhere += filter(None, [finder.in_response(response)])
            elif finder.in_response(response):
                self._counts["responses"] += 1
        hits = Counter(phrase for found in elsewhere for phrase in found)
        common = {phrase for phrase, count in hits.items() if count > max(searched / 2, _MANY_RESPONSES)}
        self._phrases -= common
        self._counts["responses"] += sum(bool(found - common) for found in elsewhere)
        self._counts["common_text"] = sum(not found - common for found in elsewhere)
        self._record.files = sorted(self._data.files(self._spider).get_many(files - self._kept_files))
        self._counts["files"] = len(self._record.files)
        self._counts["videos"] = sum(
            name.endswith(".webm") for name, _ in self._data.store.blobs(f"videos/{self._spider}")
        )


class TheirPages:
    """Every version of the pages at `urls`, except the latest of those that are not among the `listing` ones."""

    def __init__(self, data: Data, spider: str, listing: Iterable[str], urls: Iterable[str]) -> None:
        ids, self._urls = set(listing), set(urls)
        # By URL and time, since an interrupted forget leaves a frame in two places.
        self._spared = set[tuple[str, float]]()
        for id, page in data.pages(spider).items():
            is_clear = page.published and page.outcome == "parsed" and id not in ids
            if is_clear and page.fetched and _request_digest(page.fetched.url, page.job.body) in self._urls:
                with suppress(StoreError):
                    response = archive.read(data, page.fetched.place)
                    self._spared.add((response.url, response.at))

    def __contains__(self, response: Response) -> bool:
        is_theirs = _request_digest(response.url, response.request_body) in self._urls
        return is_theirs and (response.url, response.at) not in self._spared


def _all_values(row: EntityRow) -> list[tuple[str, Any]]:
    return [*values_in(row), *((each.name, each.value) for each in row.earlier)]


def _texts(row: EntityRow) -> Iterator[str]:
    for name, value in _all_values(row):
        # Of an earlier flag, only the raw value is the entity's own.
        yield from texts_in([each.get("raw") for each in (value or {}).values()] if name == merge.FLAGS else value)
