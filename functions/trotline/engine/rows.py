"""What is stored. A change here that older rows do not fit needs a new `store.FORMAT`. Times are Unix seconds."""

from typing import Any, Literal

from msgspec import Struct, field

from trotline.authoring.urls import canonical_url
from trotline.engine.table import digest


class Row(Struct, omit_defaults=True):
    pass


class Job(Row):
    """A request, and the step that its page goes to."""

    url: str
    step: str
    """The name of a spider's method; or `:image` or `:file`, for a download that is stored as it is."""
    args: dict[str, Any] = {}
    method: str = "GET"
    body: str | None = None
    headers: dict[str, str] = {}
    stamp: str | None = None
    html_only: bool = False
    optional: bool = False

    def identity(self) -> str:
        return digest((self.method, canonical_url(self.url), self.body, self.step, self.args), 12)

    @property
    def is_file(self) -> bool:
        return self.step.startswith(":")


def file_job(url: str, kind: str) -> Job:
    return Job(url, f":{kind}")


def urls_in(value: object) -> list[str]:
    """The URLs in the value of an `Image` or `File` field, or of a list of them."""
    if isinstance(value, list):
        return [url for item in value for url in urls_in(item)]
    return [value] if isinstance(value, str) else []


class Failure(Row):
    cause: str
    kind: Literal["transient", "permanent", "crash"] = "transient"
    at: float = 0


class Entry(Row):
    """An open job: a row of the frontier."""

    id: str
    job: Job
    due: int
    """In microseconds, so that jobs keep the order in which they were found."""
    depth: int = 0
    """0 for a start URL."""
    referrer: str | None = None
    tries: int = 0
    """Failed attempts so far."""
    waits: int = 0
    """How often the site answered it by telling the crawl to stay away."""
    hop: Job | None = None
    """Where redirects have led so far."""
    hops: int = 0
    doubt: Failure | None = None
    """A failure that counts only if the host proves to have been up."""
    parked: bool = False
    """Its dead letter is on the way to triage."""
    marked: bool = False
    """Set while it is worked on alone: if it is found set, this job brought its worker down."""
    spared: bool = False
    """It is fetched although a limit has been met."""
    revision: int = 0
    """Set for a job that is to be done again: results from before this revision do not count."""

    @property
    def key(self) -> str:
        return f"{self.due:016d}.{self.id}"

    @property
    def request(self) -> Job:
        return self.hop or self.job


class Mark(Row, array_like=True):
    """That a job has been queued."""

    run: int
    depth: int


class Place(Row, array_like=True):
    """Where in the archive a response is."""

    blob: str
    offset: int
    length: int


class StoredFile(Row):
    sha256: str
    type: str
    size: int


class Fetched(Row):
    """A job's latest good response."""

    url: str
    run: int
    at: float
    place: Place
    digest: str
    etag: str | None = None
    modified: str | None = None
    stamp: str | None = None


Outcome = Literal["parsed", "stored", "redirect", "skipped", "dead", "forbidden", "missing", "unparsed", "failed"]
"""`stored` and `missing` are for files. `dead`, `forbidden` and `missing` are listed, and fail nothing."""

FAULTS: tuple[Outcome, ...] = ("failed", "unparsed")
LISTED: tuple[Outcome, ...] = (*FAULTS, "dead", "forbidden", "missing")


class PageRow(Row):
    """How a job last ended, and what it has given. A bad outcome leaves the earlier good results in place."""

    job: Job
    run: int
    revision: int
    outcome: Outcome
    depth: int = 0
    cause: str | None = None
    referrer: str | None = None
    tries: int = 0
    fetched: Fetched | None = None
    entities: dict[str, dict[str, str]] = {}
    """Type -> key -> a digest of what the page said about that entity."""
    file: StoredFile | None = None


class Flag(Row):
    raw: Any
    cause: str


class Claim(Row):
    """What one page said about one entity. Its step, run and job are its rank."""

    step: str
    run: int
    job: str
    url: str
    values: dict[str, Any] = {}
    flags: dict[str, Flag] = {}
    empty: list[str] = []


class Earlier(Row, array_like=True):
    """A value that a field held until a change."""

    name: str
    value: Any
    until: float
    revision: int


class EntityRow(Row):
    claims: list[Claim]
    """Highest rank first, and only the parts that no other page of the same step outranks."""
    first_seen: int
    first_revision: int
    changed: int
    revision: int
    earlier: list[Earlier] = []
    gone: int | None = None


class Column(Row):
    """What a reader needs to know about a field, without the spider's code."""

    default: Any = None
    file: str | None = None
    key: bool = False


class Wish(Row, array_like=True):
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
    wishes: dict[str, Wish] = {}
    paused_until: float = 0
    reason: str | None = None
    told: bool = False
    """The site itself set the length of the pause."""
    down: bool = False
    """The pause is for an outage."""
    strikes: int = 0
    """Pauses since it last served a page."""
    answered: bool = False
    doubted: float = 0
    """When a failure last raised the question of whether it is up."""
    down_at: float = 0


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


class Quota(Row):
    used: int = 0
    latest: list[str] = []


class Problem(Row):
    """The pages of a run that share an outcome and a cause."""

    outcome: Outcome
    cause: str
    example: str
    count: int = 0


class Census(Row):
    """The entities of one type, as a run leaves them."""

    stored: int = 0
    new: int = 0
    changed: int = 0
    flagged: int = 0


class Tally(Row):
    outcomes: dict[str, int] = {}
    problems: list[Problem] = []
    entities: dict[str, Census] = {}


class Alert(Row):
    subject: str
    text: str


State = Literal["seeding", "requeueing", "running", "closing", "done"]
Verdict = Literal["complete", "limited", "incomplete"]


class Run(Row):
    """A run. The agenda holds each spider's latest; number 0 stands for a spider that is known and has not run."""

    spider: str
    number: int
    revision: int
    """Rises with each run, and each time that one is opened again."""
    state: State
    started: float
    url: str | None = None
    """The URL that was crawled with a ready spider, or else..."""
    path: str | None = None
    """...the spider's file, on a laptop."""
    options: dict[str, Any] = {}
    """Settings that the command line replaced."""
    first_revision: int = 0
    deadline: float | None = None
    limits: dict[str, bool] = {}
    """The limits that it met, and whether the user had set each."""
    paused: dict[str, str] = {}
    """Hosts that it cannot go on with for now, and why."""
    fault: str | None = None
    """Why it was ended early, if not at a limit."""
    walk: int = 0
    cursor: str = ""
    """Which table a long state is going through, and how far it has come."""
    tally: Tally = field(default_factory=Tally)
    verdict: Verdict | None = None
    finished: float | None = None
    alerts: list[Alert] = []
    """Not yet sent."""
    sending: float = 0
    """When a worker took on the sending of the alerts."""

    @property
    def is_open(self) -> bool:
        return self.state != "done"


class Lane(Struct, frozen=True):
    """One run's jobs on one host: a partition of the frontier."""

    spider: str
    run: int
    host: str


class Letter(Struct, frozen=True):
    """A message that names a row of the frontier; on its way to triage, with what went wrong."""

    lane: Lane
    key: str
    failure: Failure | None = None
