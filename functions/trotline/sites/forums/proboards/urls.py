"""What a ProBoards URL points to."""

from functools import lru_cache
from urllib.parse import urlsplit

from trotline.sites.forums.urls import Kind, Place, place_in_path

_PATHS: tuple[tuple[Kind, str], ...] = (
    ("attachment", r"/attachment/(?:download/)?(\d+)(?:/|$)"),
    ("post", r"/post/(\d+)(?:/|$)"),
    ("thread", r"/(?:thread|threads/recent)/(\d+)(?:/|$)"),
    ("board", r"/board/(\d+)(?:/|$)"),
    ("user", r"/user/(\d+)/?$"),
)


@lru_cache(maxsize=4096)
def place_of(url: str) -> Place | None:
    """Return what a URL points to, by its path. The caller judges its host."""
    path = urlsplit(url).path
    return Place("members", 0) if path.rstrip("/") == "/members" else place_in_path(path, _PATHS)
