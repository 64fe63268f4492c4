"""The style sheets and pictures of an archived page, as far as the spider has stored them too."""

import re
from contextlib import suppress

from trotline.authoring.errors import TooLarge
from trotline.authoring.urls import canonical_url
from trotline.engine.core.context import RunContext
from trotline.engine.model.jobs import Job
from trotline.engine.model.pages import PageRow
from trotline.engine.model.response import Response, page_of
from trotline.engine.storage import archive
from trotline.engine.storage.data import file_blob
from trotline.engine.storage.store import StoreError

Asset = tuple[str, bytes]
_IMPORT = re.compile(r"""@import\s+(?:url\(\s*)?["']?([^"')\s;]+)""", re.IGNORECASE)
_MOST_SHEETS = 30
_MOST_PICTURES = 20
_LARGEST_PICTURE = 100_000


class Assets:
    def __init__(self, context: RunContext) -> None:
        self._data, self._pages = context.data, context.data.pages(context.name)
        spider = context.loaded.spider
        self._steps = [name for name in context.loaded.step_ranks if name[0] != "_" and callable(getattr(spider, name))]
        self._sheets: dict[str, tuple[Asset, list[str]] | None] = {}

    def of(self, response: Response) -> dict[str, Asset]:
        page, found = page_of(response), dict[str, Asset]()
        if not page.is_html:
            return found
        with suppress(StoreError, TooLarge):
            sheets = page.links('link[rel~="stylesheet" i]')
            for url in sheets:
                if len(found) < _MOST_SHEETS and url not in found and (sheet := self._sheet(url)):
                    found[url] = sheet[0]
                    sheets += sheet[1]
            for url in page.links("img", attr="src")[:_MOST_PICTURES]:
                for row in self._rows(url, [":image"]):
                    if row.file and row.file.size <= _LARGEST_PICTURE:
                        found[url] = row.file.type, self._data.store.get_blob(file_blob(row.file.sha256))
        return found

    def _sheet(self, url: str) -> tuple[Asset, list[str]] | None:
        """Return an archived style sheet with the URLs that it imports, or None if the archive lacks it."""
        if url not in self._sheets:
            self._sheets[url] = None
            if fetched := next((row.fetched for row in self._rows(url, self._steps) if row.fetched), None):
                sheet = page_of(archive.read(self._data, fetched.place))
                imports = filter(None, map(sheet.resolve, _IMPORT.findall(sheet.source)))
                self._sheets[url] = ("text/css", sheet.body), list(imports)
        return self._sheets[url]

    def _rows(self, url: str, steps: list[str]) -> list[PageRow]:
        """Return a URL's page rows for any of `steps`. A row is found by its job, and an asset's step is not known."""
        return list(self._pages.get_many([Job(canonical_url(url), step).identity() for step in steps]).values())
