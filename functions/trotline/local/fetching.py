"""Fetching one page for a program, by a run of that page alone."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from trotline.authoring.errors import NotFetched, TrotlineError
from trotline.authoring.follow import Follow, Request, Results, follow
from trotline.authoring.page import Page
from trotline.authoring.spider import Spider
from trotline.authoring.urls import absolute, host_of, shown_url
from trotline.engine.core import browser_needs
from trotline.engine.core.context import Engine
from trotline.engine.core.loaded_spider import configure
from trotline.engine.frontier import backoff
from trotline.engine.http.status import status_text
from trotline.engine.model.hosts import Host
from trotline.engine.model.runs import Run, RunSpec
from trotline.engine.query.redaction import Redactor
from trotline.engine.query.waits import LONG_WAIT, waits
from trotline.engine.runs import lifecycle
from trotline.engine.util.text import printable
from trotline.local.reloading import Spiders
from trotline.local.runner import Runner
from trotline.local.scratch import ScratchStore
from trotline.local.store import LocalStore
from trotline.local.targets import Target

SETTINGS = (
    *("delay", "robots", "hosts", "headers", "proxy", "timeout"),
    *("retries", "retry_after", "max_size", "render"),
)
_NAME = "_fetch"
_ROBOTS_LAST = 3600
_WORTH_A_NOTE = 5


class _OnePage(Spider):
    name = _NAME

    def __init__(self, request: Request) -> None:
        self.url = request.url
        self._request = replace(request, refusals=True, vital=True, optional=False, avoid=None)
        self.pages: list[Page] = []

    def start(self) -> Iterable[Follow]:
        yield follow(self._request, self.parse)

    def parse(self, page: Page) -> Results:
        self.pages.append(page)
        return ()


def fetch(request: Request, settings: Mapping[str, Any], folder: Path, note: Callable[[str], None]) -> Page:
    """Fetch a page, in turn with all else that uses the store in `folder`. `note` is told of a long wait."""
    if absolute(request.url) is None:
        raise TrotlineError(f"{Redactor().message(request.url)!r} is not a whole URL, as in https://example.com/")
    if unknown := settings.keys() - set(SETTINGS):
        raise TrotlineError(f"fetch has no setting `{min(unknown)}`; it has {', '.join(SETTINGS)}")
    spider = _OnePage(request)
    # A redirect may lead to any host. Only one that is named may have a private address, or is sent credentials.
    hosts = settings.get("hosts", ())
    ready = configure(spider, {**settings, "hosts": ["*", *([hosts] if isinstance(hosts, str) else hosts)]})
    with (
        closing(LocalStore(folder)) as shared,
        closing(ScratchStore(shared)) as store,
        Runner(store, Spiders([Target(ready)])) as runner,
    ):
        engine = runner.engine
        if ready.render is not False or request.render:
            browser_needs.require(engine, configure(ready, {"render": True}))
        # A run asks for robots.txt unless that was read after its start.
        run = lifecycle.next_run(engine, None, _NAME, RunSpec(), engine.clock.now() - _ROBOTS_LAST)
        engine.data.current_runs.put({_NAME: run})
        patience = _Patience(engine, run, request.url, note)
        (run,) = runner.drain([_NAME], patience.check)
        if run.is_open:
            raise _not_fetched(request.url, run.suspension.reason if run.suspension else waits(engine.data, run)[0].why)
        if not spider.pages:
            causes = (page.cause for _, page in engine.data.pages(_NAME).items() if page.outcome != "redirect")
            raise _not_fetched(request.url, next(causes, None) or run.fault or "it redirects in a loop")
    if (page := spider.pages[-1]).status >= 400:
        raise _not_fetched(request.url, status_text(page.status), page)
    return page


class _Patience:
    """Gives a host up once it has been paused more often than `retries` allows. A crawl would wait for minutes."""

    def __init__(self, engine: Engine, run: Run, url: str, note: Callable[[str], None]) -> None:
        self._engine, self._run, self._url, self._note = engine, run, url, note
        context = engine.context(run)
        self._retries = context.settings.retries
        self._pauses = set[float]()
        self._earlier = set[float]()
        self._noted = 0.0
        for name, host in engine.data.hosts.get_many([host_of(context.loaded.starts[0].url)]).items():
            if host.down or host.paused_until > engine.clock.now() + LONG_WAIT:
                backoff.end_early(engine, name)  # as `crawl` does, since the caller may have put things right
            self._earlier.add(host.paused_until)

    def check(self) -> None:
        data, now = self._engine.data, self._engine.clock.now()
        for wait in waits(data, self._run):
            until = (data.hosts.get(wait.host) or Host()).paused_until
            if until > now and until not in self._earlier:
                self._pauses.add(until)
            if len(self._pauses) > self._retries:
                raise _not_fetched(self._url, wait.why)
            if now + _WORTH_A_NOTE < wait.until != self._noted and wait.until < now + LONG_WAIT:
                self._noted = wait.until
                self._note(f"Waiting {wait.until - now:.0f} s for {wait.host}: {Redactor().message(wait.why)}")


def _not_fetched(url: str, why: str, page: Page | None = None) -> NotFetched:
    return NotFetched(printable(Redactor().message(f"{shown_url(absolute(url) or url)} cannot be had: {why}")), page)
