"""What is stored about hosts, and about a spider's session with them."""

from msgspec import field

from trotline.engine.model.jobs import Row


class RequestedDelay(Row, array_like=True):
    """The delay that one spider asks for on a host."""

    delay: float
    run: int
    seen: float


class Host(Row):
    last: float = 0
    """When the last request was sent."""
    gap: float = 0
    """The delay that was in force then."""
    busy: bool = False
    """Requests may have been sent since `last`."""
    lease_until: float = field(default=0, name="taken_until")
    """Some worker may send requests until then. While anything asks for a delay, no other may."""
    priority_until: float = field(default=0, name="called_until")
    """A worker from another host's host queue has it, or is next."""
    requested_delays: dict[str, RequestedDelay] = field(default_factory=dict, name="wishes")
    paused_until: float = 0
    reason: str | None = None
    has_retry_after: bool = field(default=False, name="told")
    """The site itself set the length of the pause."""
    blocked: bool = False
    """The pause is for a challenge or a ban."""
    down: bool = False
    """The pause is for an outage."""
    consecutive_pauses: int = field(default=0, name="strikes")
    """Pauses since it last served a page."""
    answered: bool = False
    unconfirmed_at: float = field(default=0, name="doubted")
    """When a failure last raised the question of whether it is up."""
    down_at: float = 0

    def delay(self, own: float = 0) -> float:
        """Return the longest delay that a spider asks for here. `own` is that of one which may not have asked yet."""
        return max([own, *(requested_delay.delay for requested_delay in self.requested_delays.values())])

    def spacing(self, own: float = 0) -> float:
        """Return the time between the last request and the next. The delay in force at the last one counts too."""
        return max(self.gap, self.delay(own))

    def ready_at(self, own: float = 0) -> float:
        """Return when the delay allows the next request. A pause may put it off further."""
        return self.last + self.spacing(own)


class Robots(Row):
    fetched: float
    text: str


class Cookie(Row):
    name: str
    value: str | None
    domain: str
    path: str
    secure: bool = False
    expires: int | None = None
    http_only: bool = False


class Jar(Row):
    cookies: list[Cookie] = []
    generation: int = 0
    """That of the login which it belongs to."""


class Login(Row):
    """A spider's session. The passwords of `login` appear only as slow, salted hashes."""

    generation: int = 0
    valid: bool = False
    username: str | None = None
    password: str | None = None
    since: float = 0
    """When the account last changed. Pages from before then were another account's view."""
    by_hand: bool = False
    """Its cookies are from the operator's browser."""
    fresh_until: float = 0
    """Set while no page has passed `check` since the login, and that was only just now."""
    proven: bool = False
    """Some page has, with this password."""
    fruitless: int = 0
    unfinished: int = 0
    """Logins in a row that sent a form and did not come to an end."""
    refused: list[str] = []
    storage: dict[str, dict[str, str]] = {}
    """By origin: what a login in the browser left in `localStorage`."""
    userinfo: dict[str, str] = {}
    """By origin: the `user:password` of a URL on a laptop's command line. Like a cookie, it goes with each request."""
