"""A folder's URL and that of its index file, such as `/` and `/index.html`, which most servers answer alike."""

from hashlib import sha256

from trotline import Page, canonical_url
from trotline.authoring.patterns import lazy

_INDEX = lazy(r"(?<=/)(?:index|[Dd]efault)\.(?:s?html?|php|aspx?|jsp|cfm)$")
_TARGET = lazy(r"\]\([^()\s]*#")  # a link to a place on the page holds the page's own URL


def twin_of(url: str, home: str, links: list[str]) -> str | None:
    """Return the URL that a page is stored under if both prove to be alike: the start's, or one that it links to."""
    folder = _INDEX.sub("", url)
    if url == home or "?" in url or not folder.endswith("/"):
        return None
    if _INDEX.sub("", home) == folder:
        return home
    near = (canonical_url(link) for link in links if link.startswith(folder))
    # All twins with the same links choose the same one of them.
    twin = min((link for link in near if _INDEX.sub("", link) == folder), default=url)
    return None if twin == url else twin


def digest_of(page: Page) -> str:
    """Return a digest of the page's title and content."""
    text = page.text("title") + _TARGET.sub("", page.main_content())
    return sha256(text.encode(errors="replace")).hexdigest()[:16]
