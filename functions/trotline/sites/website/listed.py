"""The spider for a list of URLs: those pages, and no others."""

from collections.abc import Iterable

from trotline import Follow, Page, Request, Results, follow
from trotline.sites.website.spider import Website


class ListedPages(Website):
    """Stores one `page` for each URL in `urls`, and follows no link."""

    def start(self) -> Iterable[Follow]:
        return ()

    def start_at(self, url: str) -> Follow:
        return follow(Request(url, html_only=True), self.parse)

    def parse(self, page: Page) -> Results:
        return self.record(page, page.links())
