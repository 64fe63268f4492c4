"""Ready spiders. They use nothing that a user's spider cannot."""

from trotline import Page, Spider
from trotline.sites import jobs
from trotline.sites.forums.phpbb import PhpBB
from trotline.sites.forums.proboards import ProBoards
from trotline.sites.jobs import Ashby, Greenhouse, JobPosting, Lever, Posting, SmartRecruiters, Workday, kind_of_url
from trotline.sites.website import WebPage, Website

__all__ = [
    "KINDS",
    "Ashby",
    "Greenhouse",
    "JobPosting",
    "Lever",
    "PhpBB",
    "Posting",
    "ProBoards",
    "SmartRecruiters",
    "WebPage",
    "Website",
    "Workday",
    "kind_of",
    "kind_of_url",
]

KINDS: dict[str, type[Spider]] = {"website": Website, "phpbb": PhpBB, "proboards": ProBoards, **jobs.KINDS}


def kind_of(page: Page) -> str:
    """The kind of site that a page is from."""
    if page.is_html:
        if PhpBB.recognises(page):
            return "phpbb"
        if ProBoards.recognises(page):
            return "proboards"
        if kind := jobs.kind_of(page):
            return kind
    return "website"
