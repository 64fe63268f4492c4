"""Profiles, the member list and the shoutbox."""

from trotline.engine.records import Record
from trotline.exports.site.layout import Pages, amount, badges, dotted, heading, panel, tag, text, when
from trotline.exports.site.links import has_members, post_path, whole_url
from trotline.exports.site.markup import Markup, body_of

_PER_PAGE = 96
_SHOUTS_ON_INDEX = 8
_MEMBERS = "FROM user WHERE sort_name IS NOT NULL"
_SHOUTS = "SELECT record FROM shoutbox_post ORDER BY id DESC"
_LATEST_POSTS = "SELECT record FROM post WHERE user_id = ? ORDER BY at DESC, id DESC LIMIT 10"


def write_profiles(pages: Pages) -> None:
    forum = pages.forum
    crumbs = [("users/index.html", "Members")] if has_members(forum) else []
    for user in forum.rows(f"SELECT record {_MEMBERS}"):
        id = user["id"]
        summary = dotted(text(user["rank"]), f"{amount(forum.posts_by(id), 'post')} in this archive")
        facts = "".join(f"<dt>{text(label)}</dt><dd>{html}</dd>" for label, html in _facts(pages, user) if html)
        body = (
            f'<div class="profile">{pages.avatar(id)}{heading(user["name"], summary, marks=badges(user))}</div>'
            + panel("Profile", tag("dl", "facts", facts) + signature(pages, user))
            + panel("Latest posts", "".join(_excerpt(pages, post) for post in forum.rows(_LATEST_POSTS, id)))
        )
        pages.write(f"users/{id}.html", user["name"], body, crumbs)


def write_members(pages: Pages) -> None:
    forum = pages.forum
    if not has_members(forum):
        return
    total, members = (
        forum.value(f"SELECT count(*) {_MEMBERS}"),
        forum.rows(f"SELECT record {_MEMBERS} ORDER BY sort_name"),
    )
    for path, page, users, pager in pages.paged("users/index", members, total, _PER_PAGE):
        cards = "".join(
            f'<div class="faced">{pages.avatar(user["id"])}<div><p class="name">{pages.person(user["id"])}</p>'
            f'<p class="meta">{dotted(amount(forum.posts_by(user["id"]), "post"), text(user["rank"]))}</p></div></div>'
            for user in users
        )
        body = f'{heading("Members", amount(total, "member"))}<div class="members">{cards}</div>{pager}'
        pages.write(path, "Members", body, page=page)


def write_shoutbox(pages: Pages) -> None:
    if (total := pages.forum.count("shoutbox_post")) > _SHOUTS_ON_INDEX:
        for path, page, shouts, pager in pages.paged("shoutbox/index", pages.forum.rows(_SHOUTS), total, _PER_PAGE):
            listed = panel("", "".join(_shout(pages, shout) for shout in shouts))
            pages.write(path, "Shoutbox", heading("Shoutbox", amount(total, "message")) + listed + pager, page=page)


def latest_shouts(pages: Pages) -> str:
    html = "".join(_shout(pages, shout) for shout in pages.forum.rows(f"{_SHOUTS} LIMIT ?", _SHOUTS_ON_INDEX))
    if (total := pages.forum.count("shoutbox_post")) > _SHOUTS_ON_INDEX:
        html += tag("p", "entry", pages.link("shoutbox/index.html", f"All {total:,} messages"))
    return panel("Shoutbox", html)


def signature(pages: Pages, user: Record) -> str:
    source = user.get("signature")
    return tag("div", "prose signature", Markup(pages, source, user["signature_images"]).html) if source else ""


def _facts(pages: Pages, user: Record) -> list[tuple[str, str]]:
    plain = ("username", "group", "status", "location", "age", "birthday", "gender")
    website, email = user["website"], user["email"]
    return [
        *((name.title(), text(user[name])) for name in plain if user[name] != user["name"]),
        ("Website", pages.outside(website, website) if whole_url(pages.forum, website) else ""),
        ("E-mail", pages.outside(f"mailto:{email}", email) if email else ""),
        *((label, text(value)) for name in ("messengers", "details") for label, value in (user[name] or {}).items()),
        ("Registered", when(user, "registered", clock=False)),
        ("Last online", when(user, "last_online")),
        ("Posts on the forum", text(user["post_count"])),
    ]


def _excerpt(pages: Pages, post: Record) -> str:
    thread, words = pages.forum.get("thread", post["thread_id"]) or {}, body_of(pages, post).text()
    return (
        '<div class="entry">'
        + tag("h3", "title", pages.link(post_path(pages.forum, post["id"]), thread["title"]) + badges(post))
        + tag("p", "about", text(words if len(words) <= 220 else f"{words[:220].rstrip()}…"))
        + f'<p class="meta">{when(post, "created")}</p></div>'
    )


def _shout(pages: Pages, shout: Record) -> str:
    who = shout["user_id"], shout["author"]
    return (
        f'<div class="entry faced">{pages.avatar(*who)}<div>'
        f'<p class="meta">{dotted(pages.person(*who), when(shout, "created"))}{badges(shout)}</p>'
        f"{tag('div', 'prose', body_of(pages, shout).html)}</div></div>"
    )
