"""What a URL points to, on whichever kind of forum."""

from trotline.sites.forums.forum import Forum
from trotline.sites.forums.urls import Place
from trotline.sites.kinds import kinds_under

__all__ = ["Place", "place_of"]


def place_of(url: str) -> Place | None:
    """Return what a URL points to, by the first kind of forum in `KINDS` that can read it.

    The caller judges its host.
    """
    return next(filter(None, (forum.place_of(url) for forum in kinds_under(Forum).values())), None)
