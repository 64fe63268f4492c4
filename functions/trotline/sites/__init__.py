"""Ready spiders. They use nothing that a user's spider cannot."""

from trotline import Page, Spider
from trotline.sites.forums.phpbb import PhpBB
from trotline.sites.forums.proboards import ProBoards
from trotline.sites.website import WebPage, Website

__all__ = ["KINDS", "PhpBB", "ProBoards", "WebPage", "Website", "kind_of"]

KINDS: dict[str, type[Spider]] = {"website": Website, "phpbb": PhpBB, "proboards": ProBoards}


def kind_of(page: Page) -> str:
    """The kind of site that a page is from."""
    if page.is_html:
        if PhpBB.recognises(page):
            return "phpbb"
        if ProBoards.recognises(page):
            return "proboards"
    return "website"
