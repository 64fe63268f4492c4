"""Profiles, the member list and the shoutbox."""

from trotline.engine.query.records import Record
from trotline.exports.site.forum import Forum
from trotline.exports.site.links import has_members
from trotline.exports.site.pages import Pages, paged

_PER_PAGE = 96
_SHOUTS_ON_INDEX = 8
_MEMBERS = "FROM user WHERE sort_name IS NOT NULL"
_SHOUTS = "SELECT record FROM shoutbox_post ORDER BY id DESC"
_LATEST_POSTS = "SELECT record FROM post WHERE user_id = ? ORDER BY at DESC, id DESC LIMIT 10"


def write_profiles(pages: Pages) -> None:
    forum = pages.forum
    crumbs = [("users/index.html", "Members")] if has_members(forum) else []
    for user in forum.rows(f"SELECT record {_MEMBERS}"):
        posts = forum.rows(_LATEST_POSTS, user["id"])
        pages.write("profile.html", f"users/{user['id']}.html", user["name"], crumbs, user=user, posts=posts)


def write_members(pages: Pages) -> None:
    forum = pages.forum
    if has_members(forum):
        members = forum.rows(f"SELECT record {_MEMBERS} ORDER BY sort_name")
        for pager, users in paged("users/index", members, forum.value(f"SELECT count(*) {_MEMBERS}"), _PER_PAGE):
            pages.write("members.html", pager, "Members", users=users)


def write_shoutbox(pages: Pages) -> None:
    if (total := pages.forum.count("shoutbox_post")) > _SHOUTS_ON_INDEX:
        for pager, shouts in paged("shoutbox/index", pages.forum.rows(_SHOUTS), total, _PER_PAGE):
            pages.write("shoutbox.html", pager, "Shoutbox", shouts=shouts)


def latest_shouts(forum: Forum) -> list[Record]:
    return list(forum.rows(f"{_SHOUTS} LIMIT ?", _SHOUTS_ON_INDEX))
