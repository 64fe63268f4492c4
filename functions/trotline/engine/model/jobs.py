"""What is stored about jobs and pages. Times are Unix seconds.

A change that older rows do not fit, here or in the other modules of `model`, needs a new `store.FORMAT`.
"""

from typing import Any, Literal

from msgspec import Struct, field

from trotline.authoring.actions import Action
from trotline.authoring.trial import Trial
from trotline.authoring.urls import canonical_url
from trotline.engine.util.digest import digest

ASSETS = STYLE, SCRIPT, MEDIA = ":style", ":script", ":media"
"""The steps of the jobs for what a browser needs to show a page. `MEDIA` is for images and fonts."""


class Row(Struct, omit_defaults=True):
    pass


class Job(Row):
    """A request, and the step that its page goes to."""

    url: str
    step: str
    """The name of a spider's method; or `:image`, `:file` or one of `ASSETS`, for a download that is only stored."""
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
    """The actions that a browser takes on the page. True leaves it to the spider's `render`; False uses no browser."""
    route: str = ""
    """A fragment such as `#/books/7`, which in a browser is a page of its own."""
    has_secrets: bool = False
    """Whether the job has placeholders of secrets that are the spider's own, and so are filled when it is sent."""
    listed: bool = False
    """Whether the job is from the spider's `urls`."""
    trial: Trial | None = None
    if_stored: bool = False
    """Whether the job is queued only if readers see an output of it already."""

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
        """The job's URL as it is shown to people."""
        return canonical_url(self.blanked or self.url) + self.route

    @property
    def is_file(self) -> bool:
        return self.step.startswith(":")


class UrlList(Row):
    urls: list[str] = []
    notes: list[str] = []
    """A sentence on each of the first lines that were left out."""


def file_job(url: str, kind: str) -> Job:
    return Job(url, f":{kind}")


def urls_in(value: object) -> list[str]:
    """Return the URLs in the value of an `Image` or `File` field, or of a list of them."""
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
    """When the job is due, in microseconds so that jobs keep the order in which they were found."""
    depth: int = 0
    """How many links lie between a start URL and the job. A start URL has 0."""
    referrer: str | None = None
    parent: str | None = None
    """The id of the job whose page led to this one. `referrer` is that page's URL."""
    tries: int = 0
    """The number of failed attempts so far."""
    times_throttled: int = field(default=0, name="waits")
    """How often the site throttled the job, by telling the crawl to stay away."""
    redirect: Job | None = field(default=None, name="hop")
    """The request that redirects have led to so far."""
    redirects: int = field(default=0, name="hops")
    unconfirmed_failure: Failure | None = field(default=None, name="doubt")
    """A failure that counts only if the host proves to have been up."""
    parked: bool = False
    """Whether the job's dead letter is on the way to triage."""
    in_progress: bool = field(default=False, name="marked")
    """Whether the job is being worked on alone. If this is found set, the job brought its worker down."""
    exempt_from_limits: bool = field(default=False, name="spared")
    """Whether the job is fetched although a limit has been met."""
    revision: int = 0
    """The run's revision in which the job was queued to be done again. Results from before it do not count."""
    replay: Literal["run", "old"] | None = None
    """How the archive answers the job, if it does: as a page of this run, or as one that this run did not get."""
    among_starts: bool = False
    """Whether the job is one of several start URLs, so that the run can do without it if it is dead."""
    distrusted: bool = False
    """Whether the site is asked for the page though it could be taken on trust."""

    @property
    def key(self) -> str:
        return f"{self.due:016d}.{self.id}"

    @property
    def request(self) -> Job:
        return self.redirect or self.job


class Seen(Row, array_like=True):
    """The record that a job has been queued."""

    traversal: int
    depth: int
    stamp: str | None = None
    """The first stamp that came with the job. A plain link may have queued the job before that."""


class ArchiveRef(Row, array_like=True):
    """The place of a response or an output in a blob."""

    blob: str
    offset: int
    length: int
    base: "ArchiveRef | None" = None
    """The earlier version of a response, if only its difference from that is stored."""


class StoredFile(Row):
    sha256: str
    type: str
    size: int


class Fetched(Row):
    """A job's latest good response."""

    url: str
    run: int
    """The run in which the response last differed from the one before."""
    at: float
    checked: float
    """When the site last sent the response, or said that it is unchanged."""
    place: ArchiveRef
    digest: str
    etag: str | None = None
    modified: str | None = None
    stamp: str | None = None
    secrets: list[str] = []
    """The values of session cookies that the site printed in the response."""
    view: str | None = field(default=None, name="rendered")
    """A digest of the headers that the spider chose, and of what a browser was to do on the page."""
    etag_ignored: bool = False
    """Whether the server was asked with the ETag, and sent the same page again."""


Outcome = Literal[
    "parsed", "stored", "redirect", "skipped", "dead", "forbidden", "missing", "unfetched", "unparsed", "failed"
]
"""How a job ended.

`stored` and `missing` are for files. `unfetched` is a link that a reparse found and the archive does not have.
"""

FAULTS: tuple[Outcome, ...] = ("failed", "unparsed")
LISTED: tuple[Outcome, ...] = (*FAULTS, "unfetched", "dead", "forbidden", "missing")

UNREADABLE = "its archived page cannot be read"
"""The cause of a page that failed in a reparse."""

NOT_KEPT = "a file of a type that is not kept"
"""The start of the cause of a link that was skipped because of the spider's `keeps_file`."""

How = Literal["fetched", "unchanged", "trusted"]
"""Whether the site sent a response, said that the archived one still holds, or was not asked."""


class Output(Row):
    """What a step made of a page, or what a download turned out to be."""

    run: int
    """The run that staged the output. No other run publishes it."""
    digest: str
    """A digest of all that the output holds, or empty if that is not known."""
    place: ArchiveRef | None = None
    """Where the output's claims, and the ids of its links, are stored."""
    filled: dict[str, dict[str, int]] = {}
    """How many entities the page gave a good value, by type and field.

    Entities that were left out count too. The count is 0 if the page gave only flags.
    """
    total: int = 0
    """How long the page says that its listing is."""
    file: StoredFile | None = None
    missing: str | None = None
    """Why the file could not be had. `file` is then the last good one, or else what came in its place."""
    links: ArchiveRef | None = None
    """Where the page's `Links` are stored, if it has any."""
    not_followed: dict[str, tuple[int, str]] = field(default_factory=dict, name="left")
    """The number of links that were left out, and one of them, by the word or the setting that says why."""
    gist: str = ""
    """A digest of what a page on trial has of its own, or empty if it has nothing."""
    links_digest: str = field(default="", name="ld")
    inputs: str = field(default="", name="in")
    """A digest of the page, the job and the spider's code. While it stays the same, the step need not run again."""
    headers: str = field(default="", name="hd")
    """A digest of what else the step was shown, which a new response may change. Empty if that includes the time."""


class Trust(Row, array_like=True):
    """The record that a run need not visit a page, as long as the link to it keeps its stamp."""

    until: int
    links: str = ""
    """The `short_id` of each job that the page leads to, with spaces between them."""


def short_id(id: str) -> str:
    """Return enough of a job's id to rule out almost any other."""
    return id[:8]


class Quiet(Row, array_like=True):
    """How long a page has stayed as it is. It is kept only if `max_age` is a range."""

    values: str
    """A digest of the page's values that are not volatile."""
    links: str
    since: int
    links_changed: int = 0
    finds_pages: bool = False
    """Whether the page has ever been the first of a run to lead to another, as a listing is."""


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
    """Whether the site left open if the page is still there. Neither it nor what it led to can then be called gone."""
    dead_at: float | None = None
    """When the site last said that the page does not exist."""
    leads_to: Job | None = None
    """Where the page redirected to when the site last showed it."""
    fetched: Fetched | None = None
    outdated: bool = False
    """Whether `fetched` is from before this outcome."""
    published: Output | None = None
    """The output that readers see."""
    entities: dict[str, dict[str, str]] = {}
    """A digest of what the published output says about each entity, by type and key."""
    staged: Output | None = None
    """An output that is later than `published` and differs.

    One that outlasts its run was held, and its response is not trusted.
    """
    retired: int = 0
    """The data version in which a run of the whole site found that the page no longer exists."""
    trust: Trust | None = None
    quiet: Quiet | None = None
    trial_round: int = 0
    """The round of trials in which the run came to the page."""
    last_good: ArchiveRef | None = None
    """The response from before a change that may have broken a selector, as when the output is held. For `repair`.

    A prune keeps it only while the page `is_in_doubt`, so otherwise its blob may be gone.
    """

    @property
    def is_in_doubt(self) -> bool:
        """Whether the latest response has not given what readers see, or not all that it should."""
        return self.staged is not None or self.outcome == "unparsed" or self.outdated

    @property
    def output(self) -> Output | None:
        """The latest output, whether or not it is published."""
        return self.staged or self.published

    @property
    def file(self) -> StoredFile | None:
        return self.output.file if self.output else None

    @property
    def counted_as(self) -> Outcome:
        """The outcome for a run's summary, where a kept file of which its step made nothing is no page."""
        is_only_kept = self.outcome == "parsed" and self.output and self.output.file and not self.output.filled
        return "stored" if is_only_kept else self.outcome

    @property
    def is_unseen(self) -> bool:
        """Whether the outcome leaves open what the page has today."""
        return self.unverified or self.outcome in (*FAULTS, "unfetched")

    @property
    def is_unparsed(self) -> bool:
        """Whether the page waits for a mended spider."""
        return self.outcome == "unparsed" and not self.retired and bool(self.run)

    @property
    def has_unknown_claims(self) -> bool:
        return self.published is not None and not self.published.digest


class Stamped(Row):
    checked: float
    stamp: str | None = None


class Standing(Row):
    """The part of a `PageRow` that says whether the page is trusted, which is much quicker to decode."""

    trust: Trust | None = None
    fetched: Stamped | None = None


class Listed(Row, array_like=True):
    """What a page last showed of listings."""

    traversal: int
    rolls: dict[str, tuple[int, str]]
    """Each listing's total and the concatenated digests of its ids, by the listing's name, which may be empty."""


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
    """The host's name; or, for jobs that the archive answers, a shard such as `#3`."""

    @property
    def is_archive(self) -> bool:
        return self.host.startswith("#")


class HostQueueRow(Struct, frozen=True):
    """The record that a host queue may hold jobs. It is deleted when the queue is found empty."""

    host_queue: HostQueue = field(name="lane")
    woken: float
    """When jobs were last put into the host queue."""


class DeadLetter(Struct, frozen=True):
    """A message that names a row of the frontier; on its way to triage, with what went wrong."""

    host_queue: HostQueue = field(name="lane")
    key: str
    failure: Failure | None = None


class Defer(Exception):
    """Raised when a request cannot start in this batch."""
