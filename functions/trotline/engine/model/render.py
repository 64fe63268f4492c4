"""What the engine asks of a browser, and gets back. It is all data, since the browser may be in another function."""

from msgspec import Struct

from trotline.authoring.actions import Action
from trotline.engine.model.hosts import Cookie
from trotline.engine.model.response import Response

MOST_NAVIGATIONS = 20
BY_ROBOTS = "robots.txt forbids it"
BY_ADDRESS = "its address is private"


class RenderRequest(Struct, kw_only=True):
    """Run a page that has been fetched already."""

    page: Response
    route: str = ""
    """The URL's fragment."""
    actions: list[Action] = []
    run: str
    """Pages of the same run share the scripts and pictures that they fetch."""
    url: tuple[str, ...]
    hosts: tuple[str, ...] = ()
    headers: dict[str, str] = {}
    origins: list[str] = []
    """These four make the spider's `Scope`."""
    own_headers: dict[str, str] = {}
    """The job's."""
    guest: bool = False
    roams: bool = False
    """It may go on to the spider's other hosts, as a login does."""
    robots: str = ""
    proxy: str | None = None
    max_size: int
    cookies: dict[str, list[Cookie]] = {}
    """By host."""
    storage: dict[str, dict[str, str]] = {}
    """`localStorage`, by origin."""
    delay: float = 0
    since: float = 0
    """Seconds since the host's last request. Times are spans here, because the clock may be another machine's."""
    timeout: float
    """For the page, without the waits for `delay`."""
    limit: float
    """With them."""
    secrets: list[str] | None = None
    """If the page is to be filmed: what must not be legible."""


class Rendered(Struct):
    page: Response | None = None
    """The document as it ended up; or a redirect, or an error, that the engine deals with like any other."""
    failure: str | None = None
    """Why there is none."""
    cookies: dict[str, list[Cookie]] = {}
    storage: dict[str, dict[str, str]] = {}
    since: float | None = None
    """Seconds since its last navigation, if it made one."""
    frames: list[bytes] = []


class Screenshot(Struct):
    """An archived page to take a picture of."""

    page: Response
    assets: dict[str, tuple[str, bytes]] = {}
    """By URL: a type and a body."""


class Screenshots(Struct):
    pages: list[Screenshot]
    secrets: list[str]
    limit: float
