"""Which job board an employer's own page leads to."""

import re
from collections.abc import Mapping

from trotline import Page
from trotline.sites.jobs.board import Board
from trotline.sites.jobs.jobposting import CAREERS


def board_of(page: Page, boards: Mapping[str, type[Board]]) -> str | None:
    """Return the kind of board that a page embeds, or that a careers page links to, if there is only one such board."""
    found = [kind for kind, board in boards.items() for _ in board.embedded(page)]
    if not found and _is_about_careers(page):
        found = [kind for kind, board in boards.items() for _ in board.linked(page)]
    return found[0] if len(found) == 1 else None


def _is_about_careers(page: Page) -> bool:
    # In a URL the word must stand alone: /blog/cron-jobs is no careers page.
    in_url = re.search(rf"/(?:{CAREERS})(?:[/.?]|$)", page.url, re.IGNORECASE)
    headings = f"{page.text('title')} | {page.text('h1')}"
    in_heading = re.search(
        rf"(?:^|[-|:\u2013\u2014·] |\b(?:open|current|we.re|we are) )(?:{CAREERS})\b", headings, re.I
    )
    return bool(in_url or in_heading or re.search(r"\bcareers\b", headings, re.IGNORECASE))
