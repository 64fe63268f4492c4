"""URLs as a browser reads them, and the form in which two of them count as the same page."""

import atexit
import re
from collections.abc import Callable
from functools import lru_cache
from string import ascii_letters, digits

import can_ada

_UNRESERVED = frozenset(ascii_letters + digits + "-._~")
# Not one after a stray percent sign, with which its character could make a new escape.
_ESCAPE = re.compile(r"%(?<!%%)(?<!%[0-9a-fA-F]%)[0-9a-fA-F]{2}")
# Only names that can mean nothing else. A `sid` or an `s` is as often a story's id or a search, whatever it looks like.
_PATH_SESSION = re.compile(r";(?:jsessionid|phpsessid)=[^/;]*", re.IGNORECASE)
_ASP_NET_SESSION = re.compile(r"/\((?:[AFSX]\([\w-]+\))+\)(?=/)")
_NOISE = re.compile(
    r"(?:utm_\w+|fbclid|gclid|gclsrc|dclid|gbraid|wbraid|msclkid|yclid|twclid|igshid|srsltid|mc_cid|mc_eid"
    r"|_ga|_gl|_hsenc|_hsmi|mkt_tok|phpsessid|jsessionid|aspsessionid\w*|cftoken|oscsid|zenid)(?:=.*)?",
    re.IGNORECASE,
)
_COLDFUSION_ID = re.compile(r"(?<![^&;])cfid=[^&;]*;?", re.IGNORECASE)
_LIKE_A_SESSION = re.compile(r"(?<=[?&;])(?:sid|s|sessionid|sessid)=[0-9a-f]{32}(?:[&;]|$)", re.IGNORECASE)


# Only this holds parsed URLs, since can_ada prints a warning of a leak if one is alive when the process ends.
_parsed = lru_cache(maxsize=64)(can_ada.parse)
atexit.register(_parsed.cache_clear)


def resolver(base: str) -> Callable[[str], str | None]:
    """Return a function that turns a reference into the web URL that it names, or into None.

    The URL has no fragment and no credentials.
    """
    _parsed(base)  # which refuses a base that is no URL

    def resolve(reference: str) -> str | None:
        try:
            url = _parsed(base) + reference
        except (ValueError, TypeError):  # TypeError: half a surrogate pair, which JSON can hold
            return None
        href = url.href.partition("#")[0]
        if not href.startswith(("https://", "http://")):
            return None
        return url.origin + href[href.index("/", 8) :] if "@" in href else href

    return resolve


def absolute(text: str) -> str | None:
    """Return `text` in its normal form if it is a whole web URL, or else None."""
    return resolver(text)(can_ada.parse(text).href) if can_ada.can_parse(text) else None


def route_of(reference: str) -> str:
    """Return a reference's fragment if it is a route such as `#/books/7`, which a script makes a page of its own."""
    fragment = reference.strip().partition("#")[2]
    return f"#{fragment}" if fragment.startswith(("/", "!")) and fragment.strip("/!") else ""


def host_of(url: str) -> str:
    """Return a URL's host name, with its port unless that is the default.

    This is the unit of politeness, scope and cookies.
    """
    return url.split("/", 3)[2]


def origin_of(url: str) -> str:
    return url[: url.index("/", 8)]


@lru_cache(maxsize=8192)
def canonical_url(url: str) -> str:
    """Return an absolute URL without tracking parameters or the likes of `PHPSESSID`, its escapes normalised."""
    if "%" in url:
        url = _ESCAPE.sub(_spell_escape, url)
    path, _, query = url.partition("?")
    if ";" in path:
        path = origin_of(path) + _PATH_SESSION.sub("", path.removeprefix(origin_of(path)))
    if "/(" in path:
        path = _ASP_NET_SESSION.sub("", path)
    if "cftoken=" in query.lower():  # alone, `cfid` may be any id
        query = _COLDFUSION_ID.sub("", query)
    query = query and "&".join(filter(None, map(_without_noise, query.split("&"))))
    return f"{path}?{query}" if query else path


def shown_url(url: str) -> str:
    """Return the `canonical_url`, also without what only looks like a session id.

    The result is for showing, and never for a key.
    """
    return canonical_url(_LIKE_A_SESSION.sub("", url))


def _without_noise(pair: str) -> str:
    # Some forum software separates parameters with semicolons.
    return ";".join(part for part in pair.split(";") if not _NOISE.fullmatch(part))


def _spell_escape(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if character in _UNRESERVED else escape[0].upper()
