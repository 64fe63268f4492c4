"""What the boards with an API share: from a careers URL or page to the listing."""

import hashlib
import html
import json
import re
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, NamedTuple
from urllib.parse import unquote, urlsplit

from trotline import Follow, Forbidden, Page, Request, Results, Roll, SpiderError, follow
from trotline.sites.jobs.employer import Employer

NAME = r"(?P<name>[\w%-]+(?:\.[\w%-]+)*)"
_URL = re.compile(r"""(?:https?:)?//[^\s"'`<>\\)]+""")
_SURROUNDS = 'footer, nav, [role="contentinfo"], div[class*="footer" i], div[id*="footer" i]'
_ESCAPES = {"\\/": "/", "\\u002F": "/", "\\u002f": "/", "\\u0026": "&", '\\"': '"'}


class Address(NamedTuple):
    """Where one employer's jobs are listed."""

    name: str
    api: str
    path: str


class Board(Employer):
    api: str | None = None
    """An origin or base URL, in place of the API's usual one."""

    vendor: ClassVar[str]
    example: ClassVar[str]
    domains: ClassVar[tuple[str, ...]]
    forms: ClassVar[tuple[str, ...]]
    """Patterns for the URLs that name a board, without their scheme."""
    _own_hosts: Sequence[str] = ()

    def __init_subclass__(cls) -> None:
        # An employer's `hosts` must add to the API's. In its place, the listing would be dropped as out of scope.
        if isinstance(vars(cls).get("hosts"), str | list | tuple | set):
            cls._own_hosts = vars(cls)["hosts"]
            delattr(cls, "hosts")

    @property
    def hosts(self) -> Sequence[str]:
        own = [self._own_hosts] if isinstance(self._own_hosts, str) else self._own_hosts
        return [*own, *self.domains, *([urlsplit(self._api()).netloc.rpartition("@")[2]] if self.api else [])]

    @hosts.setter
    def hosts(self, hosts: Sequence[str]) -> None:
        self._own_hosts = hosts

    @classmethod
    def address(cls, url: str) -> Address | None:
        """Return the board that a URL names, if it is one of this vendor's."""
        rest = re.sub(r"^(?:https?:)?//", "", url.strip(), flags=re.IGNORECASE)
        found = next(filter(None, (re.match(form, rest, re.IGNORECASE) for form in cls.forms)), None)
        return cls._address(found) if found else None

    @classmethod
    def embedded(cls, page: Page) -> list[Address]:
        """Return the boards that the page's scripts and frames load."""
        sources = [*page.attrs("src", of="script, iframe"), *page.attrs("data-src", of="script, iframe")]
        # Structured data and a framework's state hold every link of the page, the footer's too.
        code = "\n".join(script.html() for script in page.all('script:not([type*="json" i])'))
        for escape, character in _ESCAPES.items():
            code = code.replace(escape, character)
        calls = [url for url in _URL.findall(html.unescape(code)) if re.search(r"api\.|/embed|/wday/cxs/", url)]
        return cls._distinct([*sources, *calls, *cls._widgets(page, code)])

    @classmethod
    def linked(cls, page: Page) -> list[Address]:
        """Return the boards that the page's own content links to, apart from what is on every page of its site."""
        return cls._distinct(page.without(_SURROUNDS).links())

    def start(self) -> Iterable[Follow]:
        self._check_settings()
        for text in [self.url] if isinstance(self.url, str) else self.url:
            if address := self.address(text):
                yield self._open(address)
            elif url := Page(text.strip(), b"").resolve(""):
                # The job that `Website` starts with, since detection hands that one over while it runs.
                yield follow(Request(url, html_only=True), self.enter, start=url)

    def enter(self, page: Page, start: str) -> Results:
        """Find the board on an employer's own page, which embeds it, links to it or redirects to it."""
        found = self._distinct([page.url]) or self.embedded(page) or self.linked(page) or self._distinct(page.links())
        if len(found) != 1:
            names = ", ".join(address.name for address in found)
            what = f"several {self.vendor} boards ({names})" if found else f"no {self.vendor} board"
            raise Forbidden(f"the page names {what}. Give the board's own URL, such as {self.example}")
        yield self._open(found[0])

    @classmethod
    def _address(cls, found: re.Match[str]) -> Address:
        raise NotImplementedError

    @classmethod
    def _widgets(cls, page: Page, code: str) -> list[str]:
        """Return the URLs of boards that a vendor's widget is given by name."""
        return []

    def _first_page(self, url: str, board: str) -> Follow:
        raise NotImplementedError

    @classmethod
    def _distinct(cls, urls: Iterable[str]) -> list[Address]:
        found: dict[str, Address] = {}
        for address in filter(None, map(cls.address, urls)):
            found.setdefault((address.api + address.path).lower(), address)
        return list(found.values())

    def _open(self, address: Address) -> Follow:
        base = self._api() if self.api else address.api
        # A base URL may already hold the start of the path, such as /v1.
        cuts = [cut for cut, character in enumerate(address.path + "/") if character == "/"]
        shared = max(cut for cut in cuts if base.endswith(address.path[:cut]))
        return self._first_page(base + address.path[shared:], unquote(address.name))

    def _api(self) -> str:
        if not isinstance(self.api, str) or not re.fullmatch(r"https?://[^\s/?#]+[^\s?#]*", self.api):
            raise SpiderError(f"`api` must be a URL that starts with http:// or https://, not {self.api!r}")
        return self.api.rstrip("/")

    def _reply(self, page: Page, key: str | None) -> tuple[Any, list[Any]]:
        """Return a listing's JSON, and its rows. Any other reply must not pass for a board with no jobs."""
        if page.status == 404:
            raise Forbidden(f"unknown company: {self.vendor} has no such board (HTTP 404). Check the name in the URL")
        if page.status >= 400:
            raise Forbidden(f"{self.vendor} does not show this board (HTTP {page.status})")
        try:
            reply = page.json()
        except ValueError:
            reply = None
        rows = reply.get(key) if isinstance(reply, dict) else None if key else reply
        if not isinstance(rows, list):
            raise Forbidden(f"{self.vendor} answered with no list of jobs, but with: {page.source[:100]}")
        return reply, rows


def stamp(row: Any, *keys: str) -> str:
    return hashlib.sha256(json.dumps([row.get(key) for key in keys], sort_keys=True).encode()).hexdigest()[:16]


def roll(rows: list[Any], key: str, total: object = None) -> Roll:
    """Return the `Roll` of a listing's rows.

    A row without an id is counted too, or one odd job would hold back the closing of all others.
    """
    ids = [(isinstance(row, dict) and row.get(key)) or json.dumps(row, sort_keys=True) for row in rows]
    return Roll(ids, total if isinstance(total, int) else None)
