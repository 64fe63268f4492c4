"""The tree of categories and boards, from rows of forums and from the trail above a page."""

from collections.abc import Generator, Iterator
from typing import Any

from trotline import Entity
from trotline.sites.forums.forum import author
from trotline.sites.forums.phpbb.frame import Frame
from trotline.sites.forums.phpbb.listings import ForumRow
from trotline.sites.forums.schema import Board, Category, Moderator, guest_id

Links = list[dict[str, Any]]


def listed(
    rows: list[ForumRow], category: int | None, parent: int | None, *, public: bool
) -> Generator[Entity, None, Links]:
    """Yield the categories and boards in rows of forums, and return the links whose rows show no id.

    A row that has no heading of its own is put in `category`.
    """
    links: Links = []
    for position, row in enumerate(rows):
        if row.category and row.category[0] != parent:
            first = next(n for n, other in enumerate(rows) if other.category == row.category)
            yield Category(id=row.category[0], name=row.category[1], position=first)
        else:
            row.category = (category, "") if category else None
        fields = {"name": row.name, "description": row.description, "position": position, "parent_id": parent}
        fields |= {"category_id": row.category and row.category[0], "link": row.url if row.is_link else None}
        fields |= {"public": public} if row.is_link else {}
        if row.id is None:
            links.append(fields)
            continue
        yield Board(id=row.id, **fields)
        for name, user in row.moderators.items():
            yield from [author(name, user)] if user else []
            yield Moderator(board_id=row.id, name=name, user_id=user)
    return links


def link_boards(frame: Frame, links: Links) -> Iterator[Board]:
    return (Board(id=frame.jump_ids.get(each["name"]) or guest_id(each["name"]), **each) for each in links)


def ancestors(frame: Frame) -> Generator[Entity, None, int | None]:
    """Yield the boards above a page, and return their category.

    They make the references resolve when only a part of the forum is crawled.
    """
    page, crumbs = frame.page, frame.crumbs
    if not crumbs or frame.section not in ("board", "thread"):
        return None
    top = crumbs[0][0]
    is_forum = any(place.id == top for _, place, _ in frame.places(page, "board", "a.jumpbox-forum-link"))
    holds_topics = len(crumbs) == 1 and (frame.section == "thread" or page.first('.topictitle, a[href*="mode=post"]'))
    category = None if is_forum or holds_topics else top
    if category:
        yield Category(id=top, name=crumbs[0][1])
    parent = None
    for id, name in crumbs[bool(category) :]:
        yield Board(id=id, name=name, category_id=category, parent_id=parent)
        parent = id
    return category
