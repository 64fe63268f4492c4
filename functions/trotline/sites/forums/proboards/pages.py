"""What all of ProBoards' pages have in common: URLs, refusals, times and names."""

import re
from datetime import UTC, datetime
from typing import NoReturn
from urllib.parse import parse_qsl, urlsplit

from trotline import Element, Forbidden, Odd, Page, Retry, Skip
from trotline.sites.forums.forum import author
from trotline.sites.forums.proboards.urls import place_of
from trotline.sites.forums.schema import User
from trotline.sites.forums.urls import Kind
from trotline.sites.forums.views import Unreadable

_CHROME = "head, header, footer, nav, #welcome, #navigation-menu, #nav-tree, .shoutbox-post"
_BY_MEMBERS = "tr.post, tr.thread, tr[id^=board-], .shoutbox-post, .show-user, .board-description"
_DENIED = re.compile(
    r"permission|not (?:allowed|authori[sz]ed)|denied|members only|password|\b(?:log(?:ged)?|sign(?:ed)?)[ -]?in\b",
    re.IGNORECASE,
)
_GONE = re.compile(r"(?:no longer|not|n['\u2019]t) (?:be )?(?:exist|found|find)|deleted|removed|no such", re.IGNORECASE)


def path_of(kind: Kind, id: int) -> str:
    """Return the path that identifies a first page. It has no slug, which may differ from link to link."""
    return "/members" if kind == "members" else f"/{kind}/{id}"


def linked_path(row: Element | None, kind: Kind, id: int) -> str:
    """Return a first page's path as its own row gives it, slug and all. An alias in the row does not count."""
    plain = (url for url in (row.links() if row else ()) if is_plain(url, kind, id))
    return urlsplit(next(plain, path_of(kind, id))).path


def id_in(url: str | None, kind: Kind) -> int | None:
    place = place_of(url) if url else None
    return place.id if place and place.kind == kind else None


def number_after(prefix: str, text: str | None) -> int | None:
    found = re.search(rf"(?<![\w-]){prefix}([0-9]{{1,15}})\b", text or "")
    return int(found[1]) if found else None


def page_number(url: str) -> int:
    return number_after("page=", urlsplit(url).query) or 1


def is_plain(url: str, kind: Kind, id: int) -> bool:
    """Whether a URL is one of the numbered pages, rather than an alias, a search or another order."""
    parts = urlsplit(url)
    return f"{parts.path}/".startswith(f"{path_of(kind, id)}/") and dict(parse_qsl(parts.query)).keys() <= {"page"}


def next_page(page: Page, kind: Kind, id: int, until: int = 0) -> str | None:
    """Return the page after this one, unless that is number `until`."""
    links = page.links("li.next:not(.state-disabled) a[href]:not(.state-disabled)")
    if not links:
        return None
    if (number := page_number(links[0])) <= page_number(page.url):
        page.oddities.append(f"its link to the next page leads no further: {links[0]}")
        return None
    # Only this page links to the next, so its slug makes no second job, and may save a redirect.
    path = urlsplit(links[0]).path if is_plain(links[0], kind, id) else path_of(kind, id)
    return None if number == until else f"{path}?page={number}"


def expect(page: Page, selector: str, what: str) -> Element:
    """Return the first match, or raise the reason why there is none.

    Only a page without one can be an error, since a thread may be called "Oops..." too.
    """
    found = page.first(selector)
    if found is None or page.status in (401, 403):
        explain(page, f"{what} ({selector})")
    return found


def explain(page: Page, lacking: str) -> NoReturn:
    """Raise the reason why a page does not have its content."""
    if page.status in (401, 403):
        raise Forbidden(f"HTTP {page.status}")
    if (message := _error_message(page)) is not None:
        # A message that allows for both must not get anything marked gone.
        if _DENIED.search(message):
            raise Forbidden(message)
        raise Skip(message) if _GONE.search(message) else Retry(message or "an error page")
    if page.without(_CHROME).first("input[type=password]"):
        raise Forbidden("it is a login form")
    raise Unreadable(f"the layout of this ProBoards page cannot be read: it has no {lacking}")


def _error_message(page: Page) -> str | None:
    heading = next((each for each in page.all("h1, h2, .title-bar") if each.text().startswith("Oops")), None)
    if not heading and "Oops" not in page.text("title"):
        return None
    # Every page asks a guest to log in, so only the error's own box counts.
    for box in reversed(page.all(".container")):
        if box.text().startswith("Oops") or "error" in (box.attr("class") or "").split():
            return box.text()
    return page.without(f"{_CHROME}, a, form").text()


def asks_for_board_password(page: Page) -> bool:
    if page.first("div.container.stats, tr.thread"):
        return False
    main = page.without(_CHROME)
    if main.first("input[name=email], input[name=username]"):
        return False
    if main.first("input[type=password]"):
        return True
    # In a listing of an unknown layout, the word may be in a thread's title.
    return "password" in main.text().lower() and main.first('a[href*="/thread"]') is None


def is_guest_view(page: Page) -> bool:
    """Whether the page offers a login and no logout. A page that shows neither may be a member's."""
    # The word may as well be in a link that someone posted, or in the slug of a thread about logging out.
    logouts = page.links(f'a[href*="logout" i]:not(:is({_BY_MEMBERS}) *)')
    return all(map(place_of, logouts)) and login_link(page) is not None


def login_link(page: Page) -> str | None:
    return page.without(_BY_MEMBERS).attr("href", of='a[href*="/login" i]')


def moment(element: Element | None) -> datetime | Odd:
    """Return the first time inside an element."""
    raw = element.attr("data-timestamp", of="abbr") if element else None
    if raw is None:
        return Odd(element.text() if element else None, "no timestamp")
    return from_milliseconds(raw)


def from_milliseconds(raw: str) -> datetime | Odd:
    # Ten digits would be seconds, or a day in 1970.
    if not re.fullmatch(r"[0-9]{12,13}", raw.strip()):
        return Odd(raw, "not a time in milliseconds")
    return datetime.fromtimestamp(int(raw) // 1000, UTC)


def person(element: Element) -> User | None:
    """Return the first member, guest or deleted user that an element names."""
    for each in element.all("a.user-link, .user-guest, .user-deleted"):
        if name := each.text():
            return author(name, number_after("", each.attr("data-id")) or id_in(each.attr("href"), "user"))
    return None
