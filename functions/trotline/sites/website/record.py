"""What is stored about a web page."""

from typing import Any

from trotline import Entity, Page, field


class WebPage(Entity, type="page"):
    url: str = field(key=True)
    title: str | None
    text: str | None
    links: list[str]


def fields_of(page: Page, content_in: str | None) -> dict[str, Any]:
    """Return the fields of a `WebPage` that are read from the page alone."""
    return {"title": page.text("title:not(svg *)" if page.first("svg") else "title"), "text": page.text()}
