"""The spider for any site: every HTML page under a URL's folder."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from functools import lru_cache

from trotline import Element, Follow, Page, Request, Results, Spider, canonical_url, follow
from trotline.sites.website.record import WebPage, fields_of

_REFRESH = re.compile(r"""\s*[\d.]+\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)
_AGENT_PREFIX = re.compile(r"\s*(?!max-|unavailable_after)([\w-]+)\s*:(.*)")
# The lookbehind keeps `max-image-preview: none` from reading as `none`.
_DIRECTIVE = re.compile(r"(?<![:\w-])(?<!: )(?:noindex|nofollow|none)\b")
_SITEMAP_LINE = re.compile(r"(?<![^\r\n])[ \t]*sitemap[ \t]*:[ \t]*([^\s#]+)", re.IGNORECASE)
_DEPTH_OF_SITEMAPS = 10  # a `max_depth` this large guards against a runaway, and does not ask for part of the site


class Website(Spider):
    """Follows links and sitemaps, and stores one `page` for each HTML page. Override `record` to store more.

    The steps hand on `home`, where the start URL led, and `folder`, the path that the crawl stays under.
    With a small `max_depth` it follows links alone: a sitemap would put the whole site two steps from the start.
    """

    content_in: str | None = None
    """A CSS selector for the part of each page that is its `content`, in place of the guess."""

    def start(self) -> Iterable[Follow]:
        return (follow(Request(url, html_only=True), self.enter, start=url) for url in self._starts())

    def start_at(self, url: str) -> Follow:
        """Return the job that crawls the page at `url`, and the pages whose path goes on from its own."""
        folder = _split(url)[1].partition("?")[0].removesuffix("/") + "/"
        return follow(Request(url, html_only=True), self.visit, home=canonical_url(url), folder=folder)

    def enter(self, page: Page, start: str) -> Results:
        home = canonical_url(page.url)
        origin, path = _split(home)
        asked = _split(canonical_url(start))[1].partition("?")[0]
        folder = _folder(asked)
        if _folder(path) == asked + "/" or not path.startswith(folder):
            folder = _folder(path)
        if self.max_depth is None or self.max_depth >= _DEPTH_OF_SITEMAPS:
            robots = Request(origin + "/robots.txt", first=True, optional=True)
            yield follow(robots, self.robots_txt, home=home, folder=folder)
            places = dict.fromkeys(["/", folder])
            guesses = [Request(f"{origin}{place}sitemap.xml", first=True, optional=True) for place in places]
            yield follow(guesses, self.sitemap, home=home, folder=folder)
        yield from self.visit(page, home, folder)
        if self.render is False and _is_only_scripts(page):
            page.oddities.append("it has scripts, but no text or links; to run them, use --render or `render = True`")

    def robots_txt(self, page: Page, home: str, folder: str) -> Results:
        urls = filter(None, map(page.resolve, _SITEMAP_LINE.findall(page.source)))
        yield follow([Request(_at_home(url, home), first=True) for url in urls], self.sitemap, home=home, folder=folder)

    def sitemap(self, page: Page, home: str, folder: str) -> Results:
        inner, pages = [], []
        for listed in page.sitemap():
            url = page.resolve(listed.url)
            if url and listed.is_sitemap:
                inner.append(Request(_at_home(url, home), first=True))
            elif url and (url := self._wanted(url, home, folder)) and url != home:
                pages.append(Request(url, html_only=True, stamp=_stamp(listed.modified, page.fetched)))
        yield follow(inner, self.sitemap, home=home, folder=folder)
        yield follow(pages, self.visit, home=home, folder=folder)

    def visit(self, page: Page, home: str, folder: str) -> Results:
        if not self._wanted(page.url, home, folder):
            return  # a redirect led out of the folder
        routes = _routes(page) if self.render is not False else []
        links = page.links() + routes
        metas = page.all("meta")
        directives = _directives(page, metas)
        if not directives & {"noindex", "none"}:
            yield from self.record(page, links)
        if not directives & {"nofollow", "none"}:
            if any(self._wanted(url, home, folder) for url in page.links('[rel~="nofollow" i]')):
                links = page.links(':is(a, area):not([rel~="nofollow" i])') + routes
            wanted = [self._wanted(url, home, folder) for url in links + _led_to(page, metas)]
            pages = [Request(url, html_only=True) for url in wanted if url and url != home]
            yield follow(pages, self.visit, home=home, folder=folder)

    def record(self, page: Page, links: list[str]) -> Results:
        """Yield the entities of one page."""
        keys = list(dict.fromkeys(map(self._key_urls(), links)))
        yield WebPage(url=self.key_url(page.url), links=keys, **fields_of(page, self.content_in, self.key_url))

    def key_url(self, url: str) -> str:
        """Return a URL as it is stored: canonical, and on a start URL's site with the scheme given in that start URL.

        So a site that moves to https keeps its pages.
        """
        return self._key_urls()(url)

    def _key_urls(self) -> Callable[[str], str]:
        return _key_urls(self.url if isinstance(self.url, str) else tuple(self.url))

    def _starts(self) -> list[str]:
        return _resolved(self.url)

    def _wanted(self, url: str, home: str, folder: str) -> str | None:
        """Return the URL to ask for, or None if it is outside the crawl."""
        url, origin, is_inside = _located(url, home, folder)
        if is_inside is not None:
            return url if is_inside else None
        # Another start URL's site is crawled from there. The engine keeps the rest to `hosts`.
        if self.hosts and all(_site(origin) != _site(_split(start)[0]) for start in self._starts()):
            return url
        return None


def _resolved(starts: str | Sequence[str]) -> list[str]:
    urls = [starts] if isinstance(starts, str) else starts
    return [url for text in urls if (url := Page(text.strip(), b"").resolve(""))]


@lru_cache(maxsize=4)
def _key_urls(starts: str | tuple[str, ...]) -> Callable[[str], str]:
    schemes = {_site(_split(url)[0]): url.partition(":")[0] for url in reversed(_resolved(starts))}

    @lru_cache(maxsize=4096)
    def key_url(url: str) -> str:
        scheme, _, rest = canonical_url(url).partition(":")
        return f"{schemes.get(_site(_split(url)[0]), scheme)}:{rest}"

    return key_url


@lru_cache(maxsize=8192)  # most of a page's links are on every page
def _located(url: str, home: str, folder: str) -> tuple[str, str, bool | None]:
    """Return the URL in its usual form, its origin, and whether it is in the folder; None if it is on another site."""
    url = _at_home(canonical_url(url), home)
    origin, path = _split(url)
    is_inside = path.startswith(folder) or path.partition("?")[0] + "/" == folder
    return url, origin, is_inside if origin == _split(home)[0] else None


def _is_only_scripts(page: Page) -> bool:
    has_content = page.first("a[href], area, frame, iframe") or page.text("body")
    return not has_content and bool(page.first('script:not([type*="json" i])'))


def _routes(page: Page) -> list[str]:
    """Return links such as `#/about`, which lead to other pages once scripts run."""
    links = (link.strip().partition("#") for link in page.attrs("href", of='a:is([href*="#/"], [href*="#!"])'))
    return [f"{url}#{route}" for path, _, route in links if route.strip("/!") and (url := page.resolve(path))]


def _stamp(modified: str | None, now: datetime) -> str | None:
    """Return a sitemap's time of change as a stamp.

    A bare date is no stamp until that day is over everywhere: a second edit on it would look the same.
    """
    if (
        modified
        and len(modified) <= len("2000-01-01")
        and (now - timedelta(hours=12)).isoformat()[: len(modified)] <= modified
    ):
        return None
    return modified


def _split(url: str) -> tuple[str, str]:
    slash = url.index("/", len("https://"))
    return url[:slash], url[slash:]


def _site(origin: str) -> str:
    return origin.partition("://")[2].removeprefix("www.")


def _at_home(url: str, home: str) -> str:
    """Return a URL with the origin of `home`, if it is on the same site.

    Sites link to themselves with and without `www.` and https. Each is one page, not four.
    """
    (origin, path), home_origin = _split(url), _split(home)[0]
    return home_origin + path if _site(origin) == _site(home_origin) else url


def _folder(path: str) -> str:
    return path.partition("?")[0].rpartition("/")[0] + "/"


def _directives(page: Page, metas: list[Element]) -> set[str]:
    """Return what the page asks of robots in general and of Trotline, in its markup and in its headers."""
    said = _metas(metas, "name", "robots", "trotline")
    agent = "trotline"
    for part in page.headers.get("x-robots-tag", "").lower().split(","):
        if addressed := _AGENT_PREFIX.fullmatch(part):
            agent, part = addressed.groups()
        if agent == "trotline":
            said.append(part)
    return set(_DIRECTIVE.findall(",".join(said).lower()))


def _metas(elements: list[Element], attribute: str, *values: str) -> list[str]:
    return [each.attr("content") or "" for each in elements if (each.attr(attribute) or "").lower() in values]


def _led_to(page: Page, metas: list[Element]) -> list[str]:
    """Return what a visitor gets without following a link: frames, and a refresh."""
    references = page.attrs("src", of="frame, iframe")
    references += [found[1] for found in map(_REFRESH.match, _metas(metas, "http-equiv", "refresh")) if found]
    return [url for each in references if each.strip() and (url := page.resolve(each))]
