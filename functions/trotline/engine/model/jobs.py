"""What is stored about jobs and pages. Times are Unix seconds.

A change that older rows do not fit, here or in the other `_rows` modules, needs a new `store.FORMAT`.
"""

from typing import Any, Literal

from msgspec import Struct, field

from trotline.authoring.actions import Action
from trotline.authoring.urls import canonical_url
from trotline.engine.util.digest import digest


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
    first: bool = False
    refusals: bool = False
    guest: bool = False
    vital: bool = False
    same_as: str | None = None
    blanked: str | None = None
    """The URL without the session id that it holds, if it holds one."""
    render: list[Action] | bool = True
    """What a browser does on the page. True leaves it to the spider's `render`, and False means no browser."""
    route: str = ""
    """A fragment such as `#/books/7`, which in a browser is a page of its own."""

    def identity(self) -> str:
        url = canonical_url(self.same_as or self.url)
        return digest((self.method, url, self.body, self.step, self.args, self.guest, *self._in_browser()), 12)

    def request_identity(self) -> str:
        url = canonical_url(self.same_as or self.url)
        return digest((self.method, url, self.body, self.guest, *self._in_browser()), 12)

    def _in_browser(self) -> tuple[object, ...]:
        return (self.render, self.route) if self.route or isinstance(self.render, list) else ()

    @property
    def label(self) -> str:
        """The URL, for people."""
        return canonical_url(self.blanked or self.url) + self.route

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


class QueuedJob(Row):
    """An open job: a row of the frontier."""

    id: str
    job: Job
    due: int
    """In microseconds, so that jobs keep the order in which they were found."""
    depth: int = 0
    """0 for a start URL."""
    referrer: str | None = None
    parent: str | None = None
    """The URL and the job of the page that led to it."""
    tries: int = 0
    """Failed attempts so far."""
    times_throttled: int = field(default=0, name="waits")
    """How often the site answered it by telling the crawl to stay away."""
    redirect: Job | None = field(default=None, name="hop")
    """Where redirects have led so far."""
    redirects: int = field(default=0, name="hops")
    unconfirmed_failure: Failure | None = field(default=None, name="doubt")
    """A failure that counts only if the host proves to have been up."""
    parked: bool = False
    """Its dead letter is on the way to triage."""
    in_progress: bool = field(default=False, name="marked")
    """Set while it is worked on alone: if it is found set, this job brought its worker down."""
    exempt_from_limits: bool = field(default=False, name="spared")
    """It is fetched although a limit has been met."""
    revision: int = 0
    """Set for a job that is to be done again: results from before this revision do not count."""
    replay: Literal["run", "old"] | None = None
    """It is answered from the archive: as a page of this run, or as one that this run did not get."""
    among_starts: bool = False
    """It is one of several start URLs, so the run can do without it if it is dead."""

    @property
    def key(self) -> str:
        return f"{self.due:016d}.{self.id}"

    @property
    def request(self) -> Job:
        return self.redirect or self.job


class Seen(Row, array_like=True):
    """That a job has been queued."""

    traversal: int
    depth: int
    stamp: str | None = None
    """The first that came with it. A plain link may have queued the job before that."""


class ArchiveRef(Row, array_like=True):
    """Where in a blob a response or an output is."""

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
    """The run in which it last differed from the one before."""
    at: float
    checked: float
    """When the site last sent it, or said that it is unchanged."""
    place: ArchiveRef
    digest: str
    etag: str | None = None
    modified: str | None = None
    stamp: str | None = None
    secrets: list[str] = []
    """Session cookies' values that the site printed in it."""
    rendered: str | None = None
    """If it was fetched for a browser: a digest of what was to be done there."""
    etag_ignored: bool = False
    """The server was asked with the ETag, and sent the same page again."""


Outcome = Literal[
    "parsed", "stored", "redirect", "skipped", "dead", "forbidden", "missing", "unfetched", "unparsed", "failed"
]
"""`stored` and `missing` are for files. `unfetched` is a link that a reparse found and the archive does not have."""

FAULTS: tuple[Outcome, ...] = ("failed", "unparsed")
LISTED: tuple[Outcome, ...] = (*FAULTS, "unfetched", "dead", "forbidden", "missing")

UNREADABLE = "its archived page cannot be read"
"""The cause of a page that failed in a reparse."""

How = Literal["fetched", "unchanged", "trusted"]
"""Whether the site sent a response, said that the archived one still holds, or was not asked."""


class Output(Row):
    """What a step made of a page, or what a download turned out to be."""

    run: int
    """The run that staged it. No other run publishes it."""
    digest: str
    """Of all that it holds. It is empty if that is not known."""
    place: ArchiveRef | None = None
    """Of its claims and links."""
    filled: dict[str, dict[str, int]] = {}
    """Type -> field -> how many entities, those left out too, it gave a good value; 0 if it gave only flags."""
    total: int = 0
    """How long the page says that its listing is."""
    file: StoredFile | None = None
    missing: str | None = None
    """Why the file could not be had. `file` is then the last good one, or else what came in its place."""


class PageRow(Row):
    """How a job last ended, and what it has given. A bad outcome leaves the earlier good results in place."""

    job: Job
    run: int
    revision: int = field(name="rev")
    outcome: Outcome
    depth: int = 0
    cause: str | None = None
    referrer: str | None = None
    parent: str | None = None
    tries: int = 0
    how: How = "fetched"
    unverified: bool = field(default=False, name="blind")
    """The site did not show whether it is still there, so neither it nor what it led to can be called gone."""
    dead_at: float | None = None
    """When the site last said that it does not exist."""
    leads_to: Job | None = None
    """Where it redirected to when the site last showed it."""
    fetched: Fetched | None = None
    outdated: bool = False
    """`fetched` is from before this outcome."""
    published: Output | None = None
    """The output that readers see."""
    entities: dict[str, dict[str, str]] = {}
    """Type -> key -> a digest of what the published output says about that entity."""
    staged: Output | None = None
    """A later output that differs. One that outlasts its run was held, and its answer is not trusted."""
    retired: int = 0
    """The data version in which a run of the whole site found it to be no more."""

    @property
    def output(self) -> Output | None:
        """The latest output, whether or not it is published."""
        return self.staged or self.published

    @property
    def file(self) -> StoredFile | None:
        return self.output.file if self.output else None

    @property
    def is_unseen(self) -> bool:
        """Whether the outcome leaves open what the page has today."""
        return self.unverified or self.outcome in (*FAULTS, "unfetched")

    @property
    def has_unknown_claims(self) -> bool:
        return self.published is not None and not self.published.digest


class Listed(Row, array_like=True):
    """What a page last showed of listings."""

    traversal: int
    rolls: dict[str, tuple[int, str]]
    """By the listing's name, which may be empty: its total, and the digests of the ids one after another."""


class Latest(Row, array_like=True):
    """The job that last made a request."""

    id: str
    run: int


class Lease(Row):
    holder: str = ""
    until: float = 0


class Quota(Row):
    used: int = 0
    latest: list[str] = []


class HostQueue(Struct, frozen=True):
    """One run's jobs on one host: a partition of the frontier."""

    spider: str
    run: int
    host: str
    """Or, for jobs that the archive answers, a shard such as `#3`."""

    @property
    def is_archive(self) -> bool:
        return self.host.startswith("#")


class HostQueueRow(Struct, frozen=True):
    """It is deleted when its host queue is found empty."""

    host_queue: HostQueue = field(name="lane")
    woken: float
    """When jobs were last put into it."""


class DeadLetter(Struct, frozen=True):
    """A message that names a row of the frontier; on its way to triage, with what went wrong."""

    host_queue: HostQueue = field(name="lane")
    key: str
    failure: Failure | None = None


class Defer(Exception):
    """The request cannot start in this batch."""
