"""What the engine asks of a browser, and gets back. It is all data, since the browser may be in another function."""

from msgspec import Struct

from trotline.authoring.actions import Action
from trotline.engine.model.hosts import Cookie
from trotline.engine.model.response import Response

MOST_NAVIGATIONS = 20
BY_ROBOTS = "robots.txt forbids it"
BY_ADDRESS = "its address is private"


class RenderRequest(Struct, kw_only=True):
    """A request that a browser run a page which has been fetched already."""

    page: Response
    route: str = ""
    """The URL's fragment."""
    actions: list[Action] = []
    run: str
    """The run that the page belongs to. Pages of one run share the scripts and pictures that they fetch."""
    url: tuple[str, ...]
    hosts: tuple[str, ...] = ()
    headers: dict[str, str] = {}
    origins: list[str] = []
    """The origins of the spider's `Scope`, which is made of these with `url`, `hosts` and `headers`."""
    own_headers: dict[str, str] = {}
    """The job's own headers."""
    guest: bool = False
    may_leave_host: bool = False
    """Whether the browser may go on to the spider's other hosts, as a login does."""
    robots: str = ""
    proxy: str | None = None
    max_size: int
    cookies: dict[str, list[Cookie]] = {}
    """The cookies that the browser starts with, by host."""
    storage: dict[str, dict[str, str]] = {}
    """The contents of `localStorage`, by origin."""
    delay: float = 0
    since: float = 0
    """Seconds since the host's last request. Times are spans here, because the clock may be another machine's."""
    timeout: float
    """The page's timeout, not counting the waits for `delay`."""
    limit: float
    """The page's timeout, including the waits for `delay`."""
    secrets: list[str] | None = None
    """The texts that must not be legible in the video, or None if the page is not to be filmed."""


class Rendered(Struct):
    page: Response | None = None
    """The document as it ended up; or a redirect, or an error, that the engine deals with like any other."""
    failure: str | None = None
    """Why there is no `page`."""
    cookies: dict[str, list[Cookie]] = {}
    storage: dict[str, dict[str, str]] = {}
    since: float | None = None
    """Seconds since the browser's last navigation, if it made one."""
    frames: list[bytes] = []


class Screenshot(Struct):
    """An archived page to take a picture of."""

    page: Response
    assets: dict[str, tuple[str, bytes]] = {}
    """The content type and the body of each of the page's assets, by URL."""


class Screenshots(Struct):
    pages: list[Screenshot]
    secrets: list[str]
    limit: float
