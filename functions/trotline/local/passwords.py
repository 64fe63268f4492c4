"""The user name and password of a URL on the command line are kept with the spider's session, for later commands."""

import can_ada
from msgspec.structs import replace

from trotline.engine.model.hosts import Login
from trotline.engine.storage.data import Data


def in_url(text: str) -> dict[str, str]:
    """Return the URL's `user:password` by its origin, or an empty dict if it has none."""
    url = can_ada.parse(text)
    return {url.origin: f"{url.username}:{url.password}"} if url.has_credentials() else {}


def keep(data: Data, spider: str, userinfo: dict[str, str]) -> None:
    if userinfo:
        data.logins.update(spider, lambda login: replace(login or Login(), userinfo=userinfo))


def stored(data: Data, spider: str) -> dict[str, str]:
    return (data.logins.get(spider) or Login()).userinfo
