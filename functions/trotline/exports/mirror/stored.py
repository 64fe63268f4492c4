"""What a spider's page rows say of its site: which files it has today, and which URLs lead to others."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.message import Message
from email.utils import collapse_rfc2231_value
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote

from trotline.authoring.urls import canonical_url
from trotline.engine.model.jobs import ASSETS
from trotline.engine.model.pages import ArchiveRef, Fetched, PageRow, StoredFile
from trotline.engine.query.redaction import redactor_for
from trotline.engine.reader import Reader
from trotline.engine.storage import archive
from trotline.engine.storage.store import StoreError
from trotline.engine.util.digest import digest
from trotline.engine.util.threads import run_parallel
from trotline.exports.export import Export
from trotline.exports.mirror.folder import Folder
from trotline.exports.mirror.names import file_name, site_of

_NEEDLESS_ESCAPE = re.compile(r"%(?:2[0789AC]|3A|40|5[BD]|7C)")  # of characters that delimit nothing in a path


class Stored(NamedTuple):
    url: str
    file: StoredFile
    place: ArchiveRef | None
    """Where the headers that it came with are archived."""


class Holdings:
    """A spider's living files, its redirects and its pages' responses. All are by `address`."""

    def __init__(self, reader: Reader, spider: str) -> None:
        self.files: dict[str, Stored] = {}
        self.redirects: dict[str, str] = {}
        self.fetched: dict[str, Fetched] = {}
        self.data, run = reader.data, reader.run(spider)
        redactor, named = redactor_for(self.data, run), set(map(address, _named_by_entities(reader, spider)))
        last_whole = max((each.run for each in self.data.healthy.get(spider) or () if each.whole), default=0)
        starts = []
        for _, page in self.data.pages(spider).items():
            if not page.depth and page.published:
                starts.append((bool(page.retired), site_of(page.job.url)))
            if page.outcome == "redirect" and page.leads_to:
                self.redirects[address(page.job.label)] = address(page.leads_to.label)
            elif len(keys := list(page.entities.get("page", ()))) == 1 and keys[0] != page.job.url and not page.file:
                self.redirects[address(page.job.label)] = address(keys[0])  # a copy, stored under its original's URL
            elif file := _good_file(page):
                if page.job.step in ASSETS:  # one that no page leads to any more loses its trust
                    is_living = page.trust is not None or page.run >= last_whole
                else:
                    is_living = not page.job.is_file or address(redactor.value(page.job.label)) in named
                if is_living:
                    url = redactor.value(page.job.label)
                    self.files[address(url)] = Stored(url, file, page.fetched.place if page.fetched else None)
            elif page.published and page.fetched:
                self.fetched[address(page.job.label)] = page.fetched
        self._hide = redactor.message
        self.home = min(starts)[1] if starts else ""
        """The site that the crawl starts at."""

    def wishes(self, folder: Folder, files: Mapping[str, Stored]) -> dict[str, str]:
        """Return the path that each of these files should have. Only a new file's headers are read for its name."""
        wishes: dict[str, str] = {}

        def wish(key: str) -> None:
            stored, entry = files[key], folder.manifest.files.get(self.key_of(key))
            if entry and entry.sha256 == stored.file.sha256:
                wishes[key] = entry.wish
            else:
                url = self._hide(stored.url)
                wishes[key] = file_name(url, folder.manifest.home, stored.file.type, self._given_name(stored))

        run_parallel(wish, list(files), self.data.store.width)
        return {self.key_of(key): wishes[key] for key in sorted(files)}

    def key_of(self, address: str) -> str:
        """Return a file's key in a manifest, which shows nothing of its URL: that may hold a token."""
        return f"file {digest(address, 12)}"

    def copy(self, export: Export, folder: Folder, files: Mapping[str, Stored]) -> None:
        for key, stored in files.items():
            folder.put(self.key_of(key), stored.file.sha256, partial(export.losses.open_file, stored.file.sha256))

    def _given_name(self, stored: Stored) -> str | None:
        with suppress(StoreError):  # the URL's name will do
            if stored.place:
                return name_in(archive.read_without_file(self.data, stored.place).headers.get("content-disposition"))
        return None


def address(url: str) -> str:
    """Return what the spellings of a URL have in common: with or without https, `www.` and needless escapes."""
    return _NEEDLESS_ESCAPE.sub(lambda found: unquote(found[0]), canonical_url(url).partition("://")[2]).removeprefix(
        "www."
    )


def name_in(disposition: str | None) -> str | None:
    """Return the name that a Content-Disposition header gives a file."""
    if not disposition:
        return None
    with suppress(UnicodeError):  # headers are read as Latin-1, and most servers send UTF-8
        disposition = disposition.encode("latin-1").decode()
    message = Message()
    message["content-disposition"] = disposition
    names = [value for name, value in message.get_params([], "content-disposition") if name == "filename"]
    if encoded := next((each for each in names if isinstance(each, tuple)), None):
        return collapse_rfc2231_value(encoded)
    return unquote(names[0]) if names else None


def _good_file(page: PageRow) -> StoredFile | None:
    """Return the file that readers see for a row, unless it is what the site sent in place of the real one."""
    if not (page.published and (file := page.published.file)):
        return None
    is_wrong = file.type == "text/html" or (page.job.step == ":image" and not file.type.startswith("image/"))
    return None if page.published.missing and is_wrong else file


def _named_by_entities(reader: Reader, spider: str) -> Iterator[str]:
    """Yield the URLs in the `Image` and `File` fields of a spider's living entities."""
    for kind, columns in reader.columns(spider)[spider].items():
        if fields := [name for name, column in columns.items() if column.file]:
            yield from (
                url for record in reader.entities(spider, kind) for name in fields for url in _urls(record[name])
            )


def _urls(value: object) -> list[str]:
    if isinstance(value, list):
        return [url for each in value for url in _urls(each)]
    return [value["url"]] if isinstance(value, dict) else []
