"""A member's profile."""

import re
from datetime import datetime
from typing import Any

from trotline import Element, Odd, Page
from trotline.sites.forums.forum import author, pictures
from trotline.sites.forums.proboards.pages import from_milliseconds, moment
from trotline.sites.forums.proboards.posts import SMILEY
from trotline.sites.forums.schema import User
from trotline.transforms import html_to_text

_AS_TEXT = {"Age": "age", "Birthday": "birthday", "Gender": "gender", "Location": "location", "Posts": "post_count"}
_LABELS = {*_AS_TEXT, "Date Registered", "Email", "Latest Status", "Web Site"}
_SIGNATURE_HEADING = re.compile(r"\A\s*(?:<(\w++)[^>]*>\s*Signature:?\s*</\1>|Signature:?)\s*(?:<[hb]r[^>]*>)?")
_LAST_ONLINE = re.compile(r'Last Online:(?:\s|&nbsp;|<[^>]*>)*?<abbr[^>]* data-timestamp="([^"]*)"')


def user(page: Page, box: Element, id: int) -> User:
    signature = _signature(box)
    # One's own profile has a form for a new status, and a signature can hold anything.
    facts = box.without("tr:has(textarea, .status-input):not(:has(tr)), .messengers, .signature")
    cells = _cells(facts)
    username = re.search(r"Username:\s*(?!Last Online:)(\S+)", html_to_text(re.sub("(</\\w+>)", r"\1 ", facts.html())))
    fields: dict[str, Any] = {name: cells[label].text() if label in cells else None for label, name in _AS_TEXT.items()}
    email, status, website = cells.get("Email"), cells.get("Latest Status"), cells.get("Web Site")
    return author(
        box.text("span.big_username"),
        id,
        username=username[1] if username else None,
        group=_group(box),
        last_online=_last_online(page, facts),
        registered=moment(cells["Date Registered"]) if "Date Registered" in cells else None,
        # The cell says "hidden" where the member wishes it.
        email=email.text() if email and "@" in email.text() else None,
        status=status.without("abbr").text() if status else None,
        website=next(iter(website.links()), website.text()) if website else None,
        messengers=_messengers(box.first(".social.messengers")),
        signature=_SIGNATURE_HEADING.sub("", signature.html(absolute=True)).strip() if signature else None,
        signature_images=pictures(signature, but=SMILEY) if signature else [],
        avatar=box.attr("src", of="div.avatar-wrapper img") or page.attr("src", of="div.avatar-wrapper img"),
        details={label: cell.text() for label, cell in cells.items() if label not in _LABELS and cell.text()} or None,
        **fields,
    )


def _cells(box: Element) -> dict[str, Element]:
    """Return the values of the two-cell rows, by their labels."""
    cells: dict[str, Element] = {}
    for row in box.all("tr:not(:has(tr))"):
        if len(pair := row.all("td, th")) == 2 and ((label := pair[0].text()).endswith(":") or label in _LABELS):
            cells.setdefault(label.removesuffix(":").strip(), pair[1])
    return cells


def _group(box: Element) -> str | None:
    """Return the member's group, which is the first bare text beside the name."""
    name = box.first("span.big_username")
    if not name or not name.parent:
        return None
    line = html_to_text(name.parent.without(":not(br)").html()).partition("\n")[0]
    return re.split("Username:|Last Online:|Member is Online", line)[0].strip()


def _last_online(page: Page, box: Element) -> datetime | Odd | None:
    if found := _LAST_ONLINE.search(box.html()):
        return from_milliseconds(found[1])
    if "Member is Online" in (text := box.text()):
        return page.fetched.replace(microsecond=0)
    _, label, rest = text.partition("Last Online:")
    return Odd(rest.strip()[:40], "no timestamp") if label else None


def _signature(box: Element) -> Element | None:
    if marked := box.first(".signature"):
        return marked
    for each in box.all(".content-box") or reversed(box.all("div")):
        if _SIGNATURE_HEADING.match(html := each.html()) and _SIGNATURE_HEADING.sub("", html).strip():
            return each
    return None


def _messengers(box: Element | None) -> dict[str, str] | Odd | None:
    if not box or not box.text():
        return None
    lines = html_to_text(re.sub(r'(?=<\w+ class="label)', "<br>", box.html()))
    pairs = re.findall(r"^(?:- )?([^:\n]+):\s*(.+)", lines, re.MULTILINE)
    return {name.strip(): handle.strip() for name, handle in pairs} or Odd(box.text(), "not labels and names")
