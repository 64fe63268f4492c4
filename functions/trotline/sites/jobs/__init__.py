"""Ready spiders for job boards, with one schema."""

import re

from trotline import Page, Spider
from trotline.sites.jobs.ashby import Ashby
from trotline.sites.jobs.board import Board
from trotline.sites.jobs.greenhouse import Greenhouse
from trotline.sites.jobs.jobposting import CAREERS, JobPosting, postings_in
from trotline.sites.jobs.lever import Lever
from trotline.sites.jobs.posting import Posting
from trotline.sites.jobs.smartrecruiters import SmartRecruiters
from trotline.sites.jobs.workday import Workday

__all__ = [
    "KINDS",
    "Ashby",
    "Greenhouse",
    "JobPosting",
    "Lever",
    "Posting",
    "SmartRecruiters",
    "Workday",
    "kind_of",
    "kind_of_url",
]

_BOARDS: dict[str, type[Board]] = {
    "greenhouse": Greenhouse,
    "lever": Lever,
    "workday": Workday,
    "ashby": Ashby,
    "smartrecruiters": SmartRecruiters,
}
KINDS: dict[str, type[Spider]] = {**_BOARDS, "jobposting": JobPosting}


def kind_of_url(url: str) -> str | None:
    """The kind of board that a public careers URL is of, if the URL alone tells."""
    return next((kind for kind, board in _BOARDS.items() if board.address(url)), None)


def kind_of(page: Page) -> str | None:
    """The kind of board that an employer's own page embeds, or that a careers page links to and no other."""
    if kind := kind_of_url(page.url):
        return kind
    found = [kind for kind, board in _BOARDS.items() for _ in board.embedded(page)]
    if not found and _is_about_careers(page):
        found = [kind for kind, board in _BOARDS.items() for _ in board.linked(page)]
    if len(found) == 1:
        return found[0]
    return "jobposting" if any(postings_in(page)) else None


def _is_about_careers(page: Page) -> bool:
    # In a URL the word must stand alone: /blog/cron-jobs is no careers page.
    in_url = re.search(rf"/(?:{CAREERS})(?:[/.?]|$)", page.url, re.IGNORECASE)
    headings = f"{page.text('title')} | {page.text('h1')}"
    in_heading = re.search(
        rf"(?:^|[-|:\u2013\u2014·] |\b(?:open|current|we.re|we are) )(?:{CAREERS})\b", headings, re.I
    )
    return bool(in_url or in_heading or re.search(r"\bcareers\b", headings, re.IGNORECASE))
