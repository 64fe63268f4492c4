"""Trotline's spider for the records that the peers in crawl.py store: each page's title, text and links."""

from trotline import Entity, field
from trotline.sites import Website


class Text(Entity, type="page"):
    url: str = field(key=True)
    title: str | None
    text: str | None
    links: list[str]


class TextOnly(Website):
    url = "http://127.0.0.1/"

    def record(self, page, links):
        keys = list(dict.fromkeys(map(self.key_url, links)))
        yield Text(url=self.key_url(page.url), title=page.text("title"), text=page.text(), links=keys)
