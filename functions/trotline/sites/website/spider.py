"""The spider for any site: every HTML page under a URL's folder."""

import re
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from datetime import datetime, timedelta
from functools import cached_property, lru_cache
from urllib.parse import unquote

from trotline import Copy, Entity, Follow, Gist, Page, Request, Results, Spider, canonical_url, follow
from trotline.authoring.errors import SpiderError
from trotline.sites.website import documents
from trotline.sites.website.address import LONGEST, Address, address_of
from trotline.sites.website.canonical import is_believed, spelled_alike
from trotline.sites.website.likeness import Likeness, likeness
from trotline.sites.website.links import Bounds, Links, is_dated, judged
from trotline.sites.website.record import WebPage, fields_of
from trotline.sites.website.signs import Signs
from trotline.sites.website.twins import digest_of, twin_of
from trotline.sites.website.unsafe import risk_of

_HEADING = re.compile(r"\?(?:id|anchor)=([^&]*)$")
_SITEMAP_LINE = re.compile(r"(?<![^\r\n])[ \t]*sitemap[ \t]*:[ \t]*([^\s#]+)", re.IGNORECASE)
_KINDS = "unsafe", "views", "repeats", "copies", "missing", "nofollow", "outside", "files"
_DEPTH_OF_SITEMAPS = 10  # a `max_depth` this large guards against a runaway, and does not ask for part of the site


class Website(Spider):
    """Follows links and sitemaps, and stores one `page` for each HTML page. Override `record` to store more.

    The steps hand on `home`, where the start URL led, and `folder`, the path that the crawl stays under.
    With a small `max_depth` it follows links alone: a sitemap would put the whole site two steps from the start.
    """

    content_in: str | None = None
    """A CSS selector for the part of each page that is its `content`, in place of the guess."""
    files: bool = False
    """Whether to store every linked file, and not only PDFs."""

    def keeps_file(self, type: str) -> bool:
        return type == documents.PDF or self.files is True or "files" in self.also_follow

    def start(self) -> Iterable[Follow]:
        is_plain = (type(self).visit, type(self).record) == (Website.visit, Website.record)  # or it may have more kinds
        if is_plain and (unknown := set(_words(self.also_follow)).difference(_KINDS)):
            raise SpiderError(f"`also_follow` has {min(unknown)!r}; the kinds of link are {', '.join(_KINDS)}")
        return (follow(Request(url, html_only=True), self.enter, start=url) for url in self._starts())

    def start_at(self, url: str) -> Follow:
        """Return the job that crawls the page at `url`, and the pages whose path goes on from its own."""
        folder = _split(url)[1].partition("?")[0].removesuffix("/") + "/"
        return follow(Request(url, html_only=True), self.visit, home=canonical_url(url), folder=folder)

    def enter(self, page: Page, start: str) -> Results:
        if documents.is_document(page):
            yield from documents.records_of(page, self.key_url(page.url))
            return
        home = canonical_url(page.url)
        origin, folder = _split(home)[0], self._folder_of(home, start)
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
            elif url and (url := self._wanted(url, home, folder) or self._goes_outside(url, home)) and url != home:
                # The site vouches for these as pages, but a generated sitemap may list any link.
                avoid = "unsafe" if _acts(url, folder) else None
                pages.append(Request(url, html_only=True, stamp=_stamp(listed.modified, page.fetched), avoid=avoid))
        yield follow(inner, self.sitemap, home=home, folder=folder)
        yield follow(pages, self.visit, home=home, folder=folder)

    def visit(self, page: Page, home: str, folder: str) -> Results:
        if not (self._wanted(page.url, home, folder) or self._goes_outside(page.url, home)):
            return  # a redirect led out of the folder
        if documents.is_document(page):
            yield from documents.records_of(page, self.key_url(page.url))
            return
        links = page.links() + (_routes(page) if self.render is not False else [])
        signs, own = Signs(page), address_of(_at_home(canonical_url(page.url), home))
        like = None
        if page.trial:
            like = likeness(page, page.trial.clue, is_dated=is_dated(own), number=own.page_number)
            yield Gist(like.gist)
        if "missing" not in self._also and own.url != home and signs.says_it_is_missing():
            yield Gist("")
            yield follow(Request(own.url, avoid="missing"), self.visit, home=home, folder=folder)
            return
        original = self._original(own, signs, like, home, folder)
        twin = None if original else self._twin(own, signs, links, home)
        # Some sites shuffle the parameters in their links to a filtered listing's pages.
        in_order = own.in_order if like and like.is_variant and own.page_number else None
        yield from self._stored(_at(page, in_order or page.url), links, signs, original or twin, home)
        if original:
            yield follow(Request(own.url, avoid="copies"), self.visit, home=home, folder=folder)
        elif twin:
            yield follow(Request(twin, html_only=True), self.compare_twin, twin=own.url, digest=digest_of(page))
        onward = [*links, *_frames(page), *signs.refreshes]
        if original and original != own.url and not (spelled_alike(own, address_of(original)) and not own.parameters):
            onward.append(original)
        inside, requests = [], []
        for link in onward:
            if url := self._wanted(link, home, folder) or self._goes_outside(link, home):
                if kind := documents.avoided(self, url):
                    requests.append(Request(url, avoid=kind))
                elif url != home:
                    inside.append((link, url))
            elif _located(link, home, folder)[2] is False:
                requests.append(Request(link, avoid="outside"))
        requests += Links(page, signs, self._bounds(home, folder), like).requests(inside)
        yield follow(requests, self.visit, home=home, folder=folder)

    def compare_twin(self, page: Page, twin: str, digest: str) -> Results:
        """Have `twin`, which was taken for another URL of this page, stored by itself if it differs."""
        avoid = "copies" if digest_of(page) == digest else None
        yield follow(Request(twin, html_only=True, avoid=avoid), self.store_twin)

    def store_twin(self, page: Page) -> Results:
        yield from self.record(page, page.links())

    def may_redirect(self, url: str) -> bool:
        return "unsafe" in self._also or not _acts(url, "/")

    def record(self, page: Page, links: list[str]) -> Results:
        """Yield the entities of one page."""
        keys = list(dict.fromkeys(map(self._key_urls(), links)))
        yield WebPage(
            url=self.key_url(page.url),
            links=keys,
            noindex=Signs(page).noindex,
            **fields_of(page, self.content_in, self.key_url),
        )

    def key_url(self, url: str) -> str:
        """Return a URL as it is stored: canonical, and on a start URL's site with the scheme given in that start URL.

        So a site that moves to https keeps its pages.
        """
        return self._key_urls()(url)

    def _original(self, own: Address, signs: Signs, like: Likeness | None, home: str, folder: str) -> str | None:
        """Return the URL of the page that this one is a copy of, if any. It is its own, if only its text tells."""
        if "copies" in self._also:
            return None
        named = signs.canonical and "#" not in own.url and self._wanted(signs.canonical, home, folder)
        if named and named != own.url and not judged(named, self._bounds(home, folder)).request.avoid:
            is_stub = signs.refreshes.get(signs.canonical or "")
            if is_stub or is_believed(own, address_of(named[:LONGEST]), signs):
                return named
        return own.url if like and like.is_copy else None

    def _twin(self, own: Address, signs: Signs, links: list[str], home: str) -> str | None:
        """Return the other URL of a folder's index page, unless the site itself says which one counts."""
        if "copies" in self._also or (signs.canonical and spelled_alike(own, address_of(signs.canonical))):
            return None
        return twin_of(own.url, home, links)

    def _stored(self, page: Page, links: list[str], signs: Signs, original: str | None, home: str) -> Results:
        """Yield what is stored of a page. A copy stands in for its original, in case that cannot be had."""
        if original is None:
            yield from self.record(page, links)
        elif original != _at_home(canonical_url(page.url), home) and not signs.refreshes.get(signs.canonical or ""):
            results = self.record(_at(page, original), links)
            yield from (Copy(each) if isinstance(each, Entity) else each for each in results)

    @cached_property
    def _also(self) -> tuple[str, ...]:
        return _words(self.also_follow)

    def _bounds(self, home: str, folder: str) -> Bounds:
        return Bounds(home, folder, _words(self.keep_params), "repeats" not in self._also)

    def _goes_outside(self, url: str, home: str) -> str | None:
        return self._wanted(url, home, "/") if "outside" in self._also else None

    def _folder_of(self, home: str, start: str) -> str:
        path, asked = _split(home)[1], _split(canonical_url(start))[1].partition("?")[0]
        moved = _folder(path) == asked + "/" or not path.startswith(_folder(asked))
        return _folder(path if moved else asked)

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


class WholeSite(Website):
    """Follows links and sitemaps over the whole site that `url` is on, and hands each HTML page to `parse`.

    It stores only what `parse` yields.
    """

    def keeps_file(self, type: str) -> bool:
        return False

    def enter(self, page: Page, start: str) -> Results:
        yield from super().enter(page, start)
        home = canonical_url(page.url)
        if (front := _split(home)[0] + "/") != home:
            yield follow(Request(front, html_only=True, optional=True), self.visit, home=home, folder="/")

    def record(self, page: Page, links: list[str]) -> Results:
        return self.parse(page)

    def _folder_of(self, home: str, start: str) -> str:
        return "/"


def _at(page: Page, url: str) -> Page:
    """Return a page as if it had another URL. Its links still start from where it was found."""
    if url != page.url:
        page = copy(page)
        page.url = url
    return page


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
    links = [link.strip().partition("#") for link in page.attrs("href", of='a:is([href*="#/"], [href*="#!"])')]
    routes = [(url, route.partition("#")[0]) for path, _, route in links if (url := page.resolve(path))]
    # A site that links to its own headings as `#/page?id=heading` does so for other pages too.
    places = {unquote(found[1]) for _, route in routes if (found := _HEADING.search(route))}
    if places and not places.isdisjoint(page.attrs("id", of="h1, h2, h3, h4, h5, h6")):
        routes = [(url, _HEADING.sub("", route)) for url, route in routes]
    return list(dict.fromkeys(f"{url}#{route}" for url, route in routes if route.strip("/!")))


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


def _acts(url: str, folder: str) -> bool:
    above = folder.count("/") - 1 if _split(url)[1].startswith(folder) else 0
    return risk_of(address_of(url[:LONGEST]), above) == "sure"


def _frames(page: Page) -> list[str]:
    return [url for each in page.attrs("src", of="frame, iframe") if each.strip() and (url := page.resolve(each))]


def _words(setting: str | Sequence[str]) -> tuple[str, ...]:
    return tuple((setting if isinstance(setting, str) else ",".join(setting)).replace(",", " ").split())
