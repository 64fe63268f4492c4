"""What a phpBB URL points to."""

import re
from functools import lru_cache
from urllib.parse import parse_qsl, urlsplit

from trotline.sites.forums.urls import Kind, Place, number_in_url, place_in_path

# phpBB's scripts, each with the parameters that name something, in the order in which they count.
_SCRIPTS: dict[str, tuple[tuple[str, Kind], ...]] = {
    "viewtopic": (("t", "thread"), ("p", "post")),
    "viewforum": (("f", "board"),),
    "memberlist": (("u", "user"),),
    "file": (("id", "attachment"),),
}
# What add-ons rewrite those to: /thread/12/slug, slug-t12-30.html, topic12.html, /t12-slug.
_PATHS: tuple[tuple[Kind, str], ...] = (
    ("attachment", r"/attachment/(\d+)(?:/|$)"),
    ("post", r"/post/(\d+)(?:/|$)"),
    ("thread", r"/thread/(\d+)(?:/|$)"),
    ("board", r"/board/(\d+)(?:/|$)"),
    ("user", r"/user/(\d+)/?$"),
    ("thread", r"(?:-t|/t|/topic-?)(\d+)(?:-s?(\d+))?(?:\.html?|/|/page(\d+)\.html)?$"),
    ("thread", r"/t(\d+)(?:p(\d+))?-[^/]*$"),
    ("post", r"(?:-p|/p|/post-?)(\d+)(?:\.html?)?$"),
    ("board", r"(?:-f|/f|/forum-?)(\d+)(?:-s?(\d+))?(?:\.html?|/|/page(\d+)\.html)?$"),
    ("board", r"/f(\d+)(?:p(\d+))?-[^/]*$"),
    ("user", r"(?:-u|/u|/member-?|/user-?)(\d+)(?:\.html?|/)?$"),
)


@lru_cache(maxsize=4096)
def place_of(url: str) -> Place | None:
    """Return what a URL points to, by its path and query. The caller judges its host."""
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query))
    start = number_in_url(query.get("start")) or 0
    if script := re.search(r"/(\w+)\.php$", parts.path):
        for parameter, kind in _SCRIPTS.get(script[1], ()):
            if id := number_in_url(query.get(parameter)):
                return Place(kind, id, start) if kind != "user" or query.get("mode") == "viewprofile" else None
        return Place("members", 0, start) if script[1] == "memberlist" and not query.get("mode") else None
    if parts.path.rstrip("/") == "/members":
        return Place("members", 0)
    return place_in_path(parts.path, _PATHS, start)
