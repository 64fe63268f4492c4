"""For how long a page is taken on trust."""

from trotline.authoring.settings import MaxAge
from trotline.engine.model.jobs import SCRIPT, STYLE
from trotline.engine.model.pages import PageRow

_OF_THE_QUIET = 0.5  # so a change is seen late by at most half the time for which the page had not changed


def span(max_age: MaxAge, id: str, quiet: float = 0) -> float:
    """Return the seconds of trust for a job whose page has been unchanged for so long.

    It is between half and all of what `max_age` allows, by job, so that what one run fetched does not expire together.
    """
    return min(max(quiet * _OF_THE_QUIET, max_age.least), max_age.most) * (1 - int(id[:2], 16) / 512)


def until(max_age: MaxAge, id: str, page: PageRow, stamp: str | None) -> float:
    """Return until when a page need not be asked for by a link with this stamp, or 0 if it must be in every run."""
    known = page.fetched
    if known is None or page.outcome not in ("parsed", "stored") or stamp != known.stamp:
        return 0
    if page.job.step in (STYLE, SCRIPT):
        return 0  # there are few, and an old one may not fit the new pages
    if stamp is None and not page.job.is_file and not _can_do_without_stamp(max_age, page, known.checked):
        return 0
    return known.checked + span(max_age, id, known.checked - page.quiet.since if page.quiet else 0)


def _can_do_without_stamp(max_age: MaxAge, page: PageRow, checked: float) -> bool:
    """Whether a page is trusted for having been quiet. The pages that show what is new are not."""
    quiet = page.quiet
    if (
        not (max_age.is_range and quiet and (page.depth or page.job.listed))
        or page.job.first
        or (page.output and page.output.total)
    ):
        return False
    return not (quiet.finds_pages and quiet.links_changed and quiet.links_changed > checked - max_age.most)
