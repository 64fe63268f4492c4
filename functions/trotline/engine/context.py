"""What the stages are handed: storage, delivery, time and the spiders."""

import inspect
import math
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from trotline.authoring.actions import Action
from trotline.authoring.session import Credentials
from trotline.authoring.settings import Settings, settings_of
from trotline.authoring.spider import Spider
from trotline.engine.data import Data
from trotline.engine.jobs import jobs_of
from trotline.engine.loader import as_kind, configure, is_for_url
from trotline.engine.room import Room
from trotline.engine.rows import Job, Lane, Letter, Mark
from trotline.engine.run_rows import Run
from trotline.engine.scope import Scope, with_userinfo
from trotline.engine.table import digest
from trotline.engine.wire import Wire

if TYPE_CHECKING:
    from trotline.engine.orders import Order, Rendered, Stills


class Clock:
    """Real time, with sleep that can be cut short."""

    def __init__(self) -> None:
        self.stopping = threading.Event()

    def now(self) -> float:
        return time.time()

    def sleep(self, seconds: float) -> None:
        self.stopping.wait(seconds)


class Alert(NamedTuple):
    subject: str
    text: str


class Delivery(Protocol):
    """How work and news travel: through SQS and SNS, or within one process."""

    def offer(self, crawl: "Crawl", lane: Lane) -> None:
        """The lane may have jobs that are due."""

    def dead_letters(self, crawl: "Crawl", letters: Sequence[Letter]) -> None:
        """Bring failed attempts to triage."""

    def alert(self, alert: Alert) -> None:
        """Tell the operator."""

    def publish(self, event: dict[str, Any]) -> None:
        """Tell the user's own programs that a run has ended."""


class Browser(Protocol):
    """Chromium: in this process, or in a stack's browser function."""

    def missing(self) -> str | None:
        """What keeps it from working, with the remedy."""

    def render(self, order: "Order") -> "Rendered":
        """Whatever goes wrong with the page is told in the result."""

    def film(self, stills: "Stills") -> list[bytes | None]:
        """A video's frame for each page that could be drawn."""


class Setup:
    """A spider with a run's options applied, and what follows from it."""

    def __init__(self, spider: Spider, userinfo: Mapping[str, str] = {}) -> None:
        self.spider = spider
        self.settings = settings_of(spider)
        if userinfo:  # only the settings get it, since a step may put `self.url` into an entity
            self.settings = replace(self.settings, url=tuple(with_userinfo(url, userinfo) for url in self.settings.url))
        self.renders = self.settings.render is not None
        base = self.settings.url[0]
        self.starts = [job for each in spider.start() for job in jobs_of(each, base, renders=self.renders)]
        self.scope = Scope(self.settings, [job.url for job in self.starts])
        names = dict.fromkeys(["parse", *(name for base in reversed(type(spider).__mro__) for name in vars(base))])
        self.step_ranks = {name: rank for rank, name in enumerate(names)}
        self.logs_in = type(spider).login is not Spider.login
        self.checks = type(spider).check is not Spider.check
        self.login_checked = False
        """The fleet's session has been compared with the credentials."""
        self.queued: dict[str, Mark] = {}
        """Jobs known to be queued in this run: a cache of the marks."""
        self.described: set[type] = set()
        """Classes of entities whose columns are known to be stored."""
        self.sampled = 0, 0.0
        """The run's revision, and the time, when this process last noted its counters."""

    def actions_for(self, job: Job) -> list[Action] | None:
        """What a browser is to do on a job's page. None means no browser."""
        if isinstance(job.render, list):
            return job.render
        return self.settings.render if self.renders and job.render and not job.is_file else None

    def can_do(self, job: Job) -> bool:
        """Whether the spider still has a step that takes the job's arguments."""
        return job.is_file or _takes(getattr(self.spider, job.step, None), tuple(job.args))


@lru_cache(maxsize=256)
def _takes(step: Any, names: tuple[str, ...]) -> bool:
    try:
        inspect.signature(step).bind("page", **dict.fromkeys(names))
    except TypeError:
        return False
    return True


@dataclass
class Engine:
    data: Data
    delivery: Delivery
    find_spider: Callable[[Run], Spider]
    """Raises `SpiderError` if the run's spider is no longer there."""
    where: str = ""
    """The option that points a command at this store, for the hints in alerts."""
    clock: Clock = field(default_factory=Clock)
    credentials: Callable[[str], Credentials | None] = lambda _: None
    """By the spider's name, as they are now."""
    userinfo: Callable[[str], Mapping[str, str]] = lambda _: {}
    """By the spider's name: see `Login.userinfo`."""
    title: str = "Trotline"
    """What alerts call this store."""
    origins: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By spider: the `url` or `path`, and the `options`, of the runs that the schedule starts on a laptop."""
    wire: Wire = field(default_factory=Wire)
    browser: Browser | None = None
    films: bool = True
    """False leaves the making of videos to other workers."""
    on_filming: Callable[[Run], None] = lambda _: None
    deadline: float = math.inf
    """When this worker must have stopped starting things."""
    room: Room | None = None
    """Set for a worker with little memory. Otherwise each batch has its own."""
    longest_request: float = math.inf
    leases: dict[str, str] = field(default_factory=dict)
    """Those that threads of this process hold."""
    _setups: dict[str, tuple[str, object, Setup]] = field(default_factory=dict)

    def crawl(self, run: Run) -> "Crawl":
        """A run keeps its spider's code while it goes on. It gets today's when it starts, resumes or opens again."""
        version = digest((run.number, run.started, run.revision, run.options, run.url, run.path, run.kind))
        known, source, setup = self._setups.get(run.spider, (None, None, None))
        if setup is None or known != version or run.state == "seeding":
            spider, userinfo = self.find_spider(run), self.userinfo(run.spider)
            if setup is None or known != version or source != (type(spider), userinfo):
                ready = as_kind(spider, run.kind) if run.url and run.kind and is_for_url(spider) else spider
                setup = Setup(configure(ready, run.options), userinfo)
                self._setups[run.spider] = version, (type(spider), userinfo), setup
        return Crawl(self, run, setup)

    def has_time(self) -> bool:
        return self.clock.now() < self.deadline and not self.clock.stopping.is_set()


@dataclass
class Crawl:
    """One run, as a worker sees it."""

    engine: Engine
    run: Run
    setup: Setup

    @property
    def data(self) -> Data:
        return self.engine.data

    @property
    def settings(self) -> Settings:
        return self.setup.settings

    @property
    def name(self) -> str:
        return self.run.spider

    def now(self) -> float:
        return self.engine.clock.now()

    def amend(self, change: Callable[[Run], object]) -> None:
        """Note something about this run, as long as it is open."""

        def apply(current: Run | None) -> Run | None:
            if current is None or current.number != self.run.number or not current.is_open:
                return None
            change(current)
            return current

        self.data.agenda.update(self.name, apply)
        change(self.run)

    def note(self, lead: str, rest: str) -> None:
        """Have the run say what it went without: once for each `lead`."""

        def is_new(run: Run) -> bool:
            return not any(each.startswith(lead) for each in run.notes)

        if is_new(self.run):
            self.amend(lambda run: run.notes.append(f"{lead} {rest}") if is_new(run) else None)
