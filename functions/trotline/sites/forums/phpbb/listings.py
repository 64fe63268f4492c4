"""The rows of forums and of topics."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from trotline import Element
from trotline.sites.forums.phpbb.frame import OWN_LINK, Frame, UnreadableStyle, around, number
from trotline.sites.forums.places import place_of
from trotline.transforms import html_to_text

_TITLES = "a.forumtitle, a.forumlink"
_HEADINGS = "li.header dt a, td.cat h4 a, .cat-title a"
_LABEL = re.compile(r"<strong>[^<]*[:：]\s*</strong>")  # noqa: RUF001  # "Moderators:" and "Subforums:", in any script


@dataclass
class ForumRow:
    id: int | None
    """None for a link that goes straight to its target."""
    name: str
    url: str
    is_link: bool
    description: str
    category: tuple[int, str] | None
    moderators: dict[str, int | None]


@dataclass
class TopicRow:
    id: int
    url: str
    title: str
    marks: str
    """The names of its classes and its icon, which say what kind it is."""
    views: int | None
    stamp: str | None
    home: tuple[int, str] | None
    """Its own forum, if that is shown, as for a global announcement."""
    has_attachments: bool

    @property
    def is_global(self) -> bool:
        return "global" in self.marks or self.home is not None


def forum_rows(frame: Frame) -> Iterator[ForumRow]:
    category = None
    for link in frame.page.all(f"{_TITLES}, {_HEADINGS}, li.header"):
        if link.tag == "li":  # a heading without a link is over forums that have no category
            category = None
            continue
        url = frame.page.resolve(link.attr("href") or "") or ""
        place = place_of(url) if url.split("/")[2:3] == frame.root.split("/")[2:3] else None
        place = place if place and place.kind == "board" else None
        if not re.search(r"\bforum(?:title|link)\b", link.attr("class") or ""):
            category = (place.id, link.text()) if place else None
            continue
        row, cell = around(link, "li", "tr") or link, around(link, "dt", "td") or link.parent or link
        is_link = "forum_link" in _marks(row)
        if place is None and not is_link:
            raise UnreadableStyle(f"the link to the forum {link.text()!r} does not show its id")
        about = cell.without(f"{_TITLES}, .responsive-show, .forum-image, .feed-icon-forum, a.subforum")
        moderators: dict[str, int | None] = {each.text(): None for each in about.all(f'{OWN_LINK}[href*="mode=group"]')}
        moderators |= {each.text(): user.id for each, user, _ in frame.places(about, "user")}
        description = html_to_text(_LABEL.split(about.html())[0])
        url = frame.url_of(place, url) if place else url
        yield ForumRow(place.id if place else None, link.text(), url, is_link, description, category, moderators)


def topic_rows(frame: Frame) -> Iterator[TopicRow]:
    """Without the rows that moved topics leave behind: those are as old as the move."""
    page = frame.page
    links = page.all("a.topictitle[href]")
    found = list(frame.places(page, "thread", "a.topictitle[href]"))
    if len(found) < len(links):
        raise UnreadableStyle("the links to its topics do not show their ids")
    for link, place, url in found:
        row = around(link, "li", "tr") or link.parent or link
        if "moved" in (marks := _marks(row)):
            continue
        counts = [text for text in row.texts("td > p.topicdetails") if re.fullmatch(r"[\d ,.]+", text)]
        replies, views = map(number, counts[:2] if len(counts) > 1 else (row.text(".posts"), row.text(".views")))
        last = re.findall(r"(?:#p|[?&]p=)(\d+)", " ".join(row.attrs("href", of=OWN_LINK)))
        stamp = f"{last[-1]} {replies} {link.text()}" if last and replies is not None else None
        home = next(((forum.id, each.text()) for each, forum, _ in frame.places(row, "board")), None)
        clip = row.first('.fa-paperclip, .icon_topic_attach, img[src*="icon_topic_attach"]')
        first_page = frame.url_of(place._replace(start=0), url) if place.start else url
        yield TopicRow(place.id, first_page, link.text(), marks, views, stamp, home, clip is not None)


def shows_topics(frame: Frame) -> bool:
    """Whether a forum's page counts or links topics, though no row of one was found."""
    page = frame.page
    return number(page.text(".pagination")) not in (None, 0, 1) or next(frame.places(page, "thread"), None) is not None


def _marks(row: Element) -> str:
    icon = row.first("dl") or row.first("img")
    # Only the icon's own name: its folder is named after the style, which may be called anything.
    named = (icon.attr("src") or icon.attr("style") or "").rpartition("/")[2] if icon else ""
    return f"{row.attr('class')} {icon and icon.attr('class')} {named}"
