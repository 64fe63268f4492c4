"""The posts, attachments and poll of a topic's page."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from trotline import Element, Entity
from trotline.sites.forums.forum import author, pictures, smilies
from trotline.sites.forums.phpbb import people
from trotline.sites.forums.phpbb.dates import Dates
from trotline.sites.forums.phpbb.frame import OWN_LINK, Frame, around, number, unreadable
from trotline.sites.forums.phpbb.urls import place_of
from trotline.sites.forums.schema import Attachment, Poll, PollOption, Post, Thread, User
from trotline.transforms import html_to_text

_DOWNLOAD = ':is(a[href*="file.php?"], img[src*="file.php?"])'
# "name (1.9 KiB) Viewed 3 times" in prosilver, "name [ 1.9 KiB | Viewed 3 times ]" in subsilver2.
_SIZE = r"[(\[] ?\d[\d., ]* [^\s\d()|\]]+ ?[)|\]]"
_INLINE = re.compile(r'<dl class="(?:file|thumbnail)">.*?</dl>|<div class="attachcontent">.*?</div>', re.DOTALL)
_COUNT = re.compile(
    rf'({_SIZE})(?: [^<"]{{0,500}}(?=</dd>|</span>|")|(\s*</span>)<br>\s*<span class="gensmall">[^<]*</span>)'
)
# The date of a quote may read "5 minutes ago", and would make the post differ at each visit.
_NOT_WRITTEN = ".codebox > p, .codebox > dt, .codetitle, cite > .responsive-hide"
# Only a moderator, or the author, sees a post that is deleted or awaits approval.
_WITHHELD = '.post-notice:is(.deleted, .unapproved, .information), .postapprove, a[href*="mode=approve_details"]'


@dataclass
class Parts:
    """Where one post's parts are, which is all that differs between the styles."""

    id: int
    whole: Element
    body: Element
    margin: Element | None
    name: str
    subject: str
    byline: Element
    date: str
    signature: Element | None
    notice: Element | None
    attachments: list[Element]


def posts_on(frame: Frame) -> dict[int, Parts | Literal["folded", "withheld"]]:
    """Return the posts on a page, by id.

    3.0 and subsilver2 leave out the text of a post by someone whom the account ignores: it is folded.
    """
    page = frame.page
    if blocks := _numbered(page, '[id^="p"]:not(dl, a, span, .content *, .signature *)', "id"):
        return {id: _absent(post, ".content") or _in_blocks(post) for id, post in blocks.items()}
    anchors = _numbered(page, 'td > a[name^="p"]:not(.postbody *)', "name")
    return {id: _absent(around(each, "table") or page, ".postbody") or _in_tables(each) for id, each in anchors.items()}


def entities_of(
    frame: Frame, parts: Parts, thread: int, dates: Dates, *, details: bool, opens: bool
) -> Iterator[Entity]:
    """Yield the entities of one post.

    With `details`, the author has what the margin shows. `opens` is set for the first post of its thread.
    """
    more: dict[str, Any] = {}
    if details:
        more = people.in_margin(parts.margin, dates) if parts.margin else {}
        more |= people.signature(parts.signature) if parts.signature else {}
    user = author(parts.name, _user_id(frame, parts), **more)
    yield user
    if opens:
        yield Thread(id=thread, user_id=user.id)
    body = parts.body.without(_NOT_WRITTEN)
    # An attachment's count of downloads is no part of what was written.
    html = _INLINE.sub(lambda found: _COUNT.sub(r"\1\2", found[0]), body.html(absolute=True)).strip()
    editor, edited = _edit(frame, parts.notice, dates) if parts.notice else (None, None)
    has_images = "<img" in html
    uploads = "dl.file img, dl.thumbnail img, .attachcontent img"
    yield Post(
        id=parts.id,
        thread_id=thread,
        user_id=user.id,
        author=parts.name,
        created=dates.of(parts.byline, parts.date),
        subject=parts.subject,
        html=html,
        text=html_to_text(html),
        images=pictures(body, but=f"{people.SMILIES}, {uploads}") if has_images else [],
        edited=edited,
        edited_by=editor and editor.name,
        edited_by_id=editor and editor.id,
    )
    yield from filter(None, [editor])
    yield from smilies(body, f":is({people.SMILIES})") if has_images else ()
    yield from smilies(parts.signature, f":is({people.SMILIES})") if details and parts.signature else ()
    yield from filter(None, (_attachment(frame, box, parts.id) for box in parts.attachments))


def poll_on(frame: Frame, thread: int) -> tuple[Poll, list[PollOption]] | None:
    page, options = frame.page, list[PollOption]()
    if fields := page.first("fieldset.polls"):
        question = (around(fields, "form") or page).first("h2")
        rows = [(row, row.first("dt"), row.text('[class^="pollbar"]')) for row in fields.all("dl")]
    elif mark := page.first('td > input[name="vote_id[]"], td > img[src*="poll_center"], td > .poll_center'):
        table = around(mark, "table") or page
        question = (around(table, "table") or page).first("span.gen > b")
        rows = [(row, row.first("span.gen"), "".join(row.texts("td.gen")[-1:])) for row in table.all("tr")]
    else:
        return None
    for row, caption, votes in rows:
        id = row.attr("data-poll-option-id") or row.attr("value", of='input[name="vote_id[]"]')
        if caption and (id or votes):
            text = html_to_text(caption.html())
            options.append(PollOption(thread_id=thread, id=id or len(options) + 1, text=text, votes=number(votes)))
    return Poll(thread_id=thread, question=question and html_to_text(question.html())), options


def _numbered(page: Element, selector: str, attribute: str) -> dict[int, Element]:
    return {
        int(each[attribute][1:]): each for each in page.all(selector) if re.fullmatch(r"p[1-9]\d*", each[attribute])
    }


def _absent(post: Element, text: str) -> Literal["folded", "withheld"] | None:
    if post.first(f":is({_WITHHELD}):not({text} *, .signature *)"):
        return "withheld"
    is_folded = post.first('.ignore, a[href*="view=show"]') and not post.first(".author, .postauthor")
    return "folded" if is_folded else None


def _in_blocks(post: Element) -> Parts:
    """Find a post's parts in the prosilver style."""
    body, byline = post.first(".content"), post.first(".author")
    margin = post.first(".postprofile")
    names = ".username, .username-coloured"
    name = (byline and (byline.text(names) or byline.text("strong"))) or (
        margin and (margin.text(names) or margin.text("dt"))
    )
    if body is None or not name:
        raise unreadable(f"a post has no {'author' if body else 'text'}")
    byline = byline or margin or post
    date = (
        html_to_text(re.split("</strong>|</a>|»", byline.html())[-1])
        or byline.without("strong, .responsive-hide").text()
    )
    notice = _edit_notice(post.all("div.notice:not(.content *, .signature *, :has(dl))"), r"\d")
    boxes, subject = post.all("dl.file, dl.thumbnail"), post.text("h3") or post.text("h2")
    signed = post.first(".signature:not(.content *)")
    return Parts(int(post["id"][1:]), post, body, margin, name, subject, byline, date, signed, notice, boxes)


def _in_tables(anchor: Element) -> Parts:
    """Find a post's parts in the subsilver2 style."""
    post = around(anchor, "table")
    bodies = post.all(".postbody") if post else []
    if post is None or not bodies or len(post.all(".postauthor")) != 1:
        raise unreadable("its posts are not each in a table with an author and a text")
    heads = [each.without("b").text() for each in post.all("td.gensmall > div")[:2]]
    subject, date = heads if len(heads) == 2 else ("", "")
    signed = next((each for each in bodies[1:] if each.text().startswith("_____")), None)
    notice = _edit_notice(post.all("td:not(.row1, .row2) > span.gensmall:not(.postbody *)"), r"\d:\d\d")
    boxes = post.all(".attachcontent, td.row1:not(.postbody *), td.row2:not(.postbody *)")
    name, margin = post.text(".postauthor"), post.first("td.profile")
    return Parts(int(anchor["name"][1:]), post, bodies[0], margin, name, subject, anchor, date, signed, notice, boxes)


def _user_id(frame: Frame, parts: Parts) -> int | None:
    """Return the id of a post's author, or None for a guest, whose name is no link.

    A member who may not see profiles gets no link for anyone.
    """
    for link in (*parts.byline.all(OWN_LINK), *(parts.margin.all(OWN_LINK) if parts.margin else ())):
        if (link.text() == parts.name or "author_id=" in link["href"]) and (id := _id_in(frame, link)):
            return id
    buttons = f'{OWN_LINK}:has(img[src*="icon_user_profile"], .icon_user_profile)'
    return next((place.id for _, place, _ in frame.places(parts.whole, "user", buttons)), None)


def _id_in(frame: Frame, link: Element) -> int | None:
    """Return the id in a link that is known to be to a user. Rewriting translates even the word in member12.html."""
    url = frame.page.resolve(link["href"]) or ""
    if place := place_of(url):
        return place.id if place.kind == "user" else None
    found = re.search(r"[?&]author_id=(\d+)|/[a-z]+-?(\d+)\.html(?:\?|$)", url)
    return int(found[1] or found[2]) if found else None


def _edit_notice(notices: list[Element], dated: str) -> Element | None:
    """Return the notice that says that a post was edited.

    That a topic was bumped is said in the same box and nearly the same words, but after blank lines.
    """
    edits = (each for each in notices if not each.html().lstrip().startswith("<br"))
    return next((each for each in edits if re.search(dated, each.text())), None)


def _edit(frame: Frame, notice: Element, dates: Dates) -> tuple[User | None, Any]:
    """Return who edited a post and when, from its notice.

    In most languages that has words, the name, a preposition, the date, a comma, and how often it was edited.
    """
    sentence = re.split("<br ?/?>", notice.html())[0]
    who = notice.first(f"{OWN_LINK}, .username, .username-coloured")
    after = html_to_text(re.split("</a>|</span>", sentence)[-1] if who else sentence)
    when = dates.of(notice, after.rpartition(",")[0] or after)
    return (author(who.text(), _id_in(frame, who) if who.tag == "a" else None) if who else None), when


def _attachment(frame: Frame, box: Element, post: int) -> Attachment | None:
    link = box.first(_DOWNLOAD)
    place = place_of(frame.page.resolve(link.attr("href") or link.attr("src") or "") or "") if link else None
    if link is None or place is None or place.kind != "attachment":
        return None
    labelled = box.first("span.gensmall:has(> b)")
    comment = labelled.without("b:first-child").text() if labelled else box.text("em, dl.thumbnail > dd")
    # A picture's name is in the line under it, and a thumbnail's in its title.
    lines = [*box.texts("dd, span.gensmall"), *box.attrs("title", of="img")]
    named = (found[1] for line in reversed(lines) if (found := re.match(rf"(.+?) {_SIZE}", line)) and line != comment)
    filename = link.text() or next(named, None) or box.attr("alt", of="img")
    url = f"{frame.root}download/file.php?id={place.id}"
    return Attachment(id=place.id, post_id=post, filename=filename, comment=comment, file=url)
