"""Fragments. A site names its headings as it likes, and in Markdown a heading's anchor follows from its text."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from urllib.parse import unquote

from trotline.authoring.element import Element
from trotline.authoring.errors import TooLarge
from trotline.authoring.page import Page
from trotline.engine.model.pages import Fetched
from trotline.engine.model.response import page_of
from trotline.engine.storage import archive
from trotline.engine.storage.data import Data
from trotline.engine.storage.store import StoreError
from trotline.exports.mirror.links import headings_in

Ids = dict[str, str]
"""The gist of the heading that each of a page's ids stands for."""

_HEADINGS = "h1, h2, h3, h4, h5, h6"


class Anchors:
    """A finder of the anchor that a fragment has in a page's Markdown.

    Reading a page from the archive is slow, so an export hands the `ids` that it has read on to the next.
    """

    def __init__(self, data: Data, content_of: Callable[[str], str], earlier: dict[str, Ids]) -> None:
        self._data, self._earlier = data, earlier
        self._of_page = lru_cache(maxsize=4096)(lambda url: _anchors_in(content_of(url)))
        self.ids: dict[str, Ids] = {}
        """The ids of each page that was needed, by the digest of its response."""

    def find(self, url: str, fragment: str, fetched: Fetched | None) -> str:
        """Return the anchor of the heading that a fragment names, or else the fragment. Neither is escaped."""
        anchors, id = self._of_page(url), unquote(fragment)
        if anchors and fetched and f"#{id}" not in anchors:
            if (ids := self.ids.get(fetched.digest)) is None:
                ids = self.ids[fetched.digest] = self._read(fetched)
            return anchors.get(ids.get(id) or ids.get(f"user-content-{id}") or _gist(id), id)
        return id

    def _read(self, fetched: Fetched) -> Ids:
        if fetched.digest in self._earlier:
            return self._earlier[fetched.digest]
        with suppress(StoreError, TooLarge):  # the link still leads to the page
            return _ids_in(page_of(archive.read_without_file(self._data, fetched.place)))
        return {}


def _anchors_in(markdown: str) -> dict[str, str]:
    """Return the anchors that GitHub and most editors give a text's headings: by gist, and by `#anchor`."""
    anchors, seen = dict[str, str](), Counter[str]()
    for text in headings_in(markdown):
        slug = re.sub(r"[^\w -]", "", text.strip().lower()).replace(" ", "-")
        anchor = f"{slug}-{seen[slug]}" if seen[slug] else slug
        seen[slug] += 1
        anchors.setdefault(_gist(anchor), anchor)
        anchors[f"#{anchor}"] = anchor
    anchors.pop("", None)
    return anchors


def _ids_in(page: Page) -> Ids:
    ids, seen = Ids(), Counter[str]()
    for heading in page.all(_HEADINGS):
        gist = _gist(heading.text())
        for element in (*heading.all("[id], a[name]"), *_begun_by(heading)):
            ids |= {id: f"{gist}{seen[gist] or ''}" for name in ("id", "name") if (id := element.attr(name))}
        seen[gist] += 1
    for mark in page.all(f":is(a, span):is([id], [name]):empty:has(+ :is({_HEADINGS}))"):
        ids[mark.attr("id") or mark.attr("name") or ""] = _gist(mark.next.text() if mark.next else "")
    return ids


def _begun_by(heading: Element) -> Iterator[Element]:
    """Yield a heading, and the nearest box with an id if the heading is its first text, as it is a section's."""
    text, box = heading.text(), heading.parent
    yield heading
    while text and box and box.tag != "body" and (first := box.first(_HEADINGS)) and first.text() == text:
        if box.attr("id"):
            yield from [box] if box.text().startswith(text) else []
            return
        box = box.parent


def _gist(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())
