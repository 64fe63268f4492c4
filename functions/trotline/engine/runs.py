"""The life of a run: seeding, running, closing, done. Any worker may move it on, and several may try at once."""

from typing import Any

from msgspec.structs import replace

from trotline.authoring.errors import SpiderError, TrotlineError
from trotline.authoring.urls import host_of
from trotline.engine import alerts, frontier, health, limits, pauses
from trotline.engine.context import Crawl, Engine
from trotline.engine.data import counters, run_key
from trotline.engine.rows import FAULTS, Entry, Lane, Run, State, Tally

_CHUNK = 500


def next_run(latest: Run | None, spider: str, now: float, **origin: Any) -> Run:
    number, revision = (latest.number + 1, latest.revision + 1) if latest else (1, 1)
    unsent = latest.alerts if latest else []
    return Run(spider, number, revision, "seeding", now, first_revision=revision, alerts=unsent, **origin)


def start(
    engine: Engine, spider: str, options: dict[str, Any], *, url: str | None = None, path: str | None = None
) -> Run:
    """Start a run because someone asked, or take up the open one with these options in place of its own."""

    def begin(latest: Run | None) -> Run:
        if latest is None or not latest.is_open:
            run = next_run(latest, spider, engine.clock.now(), options=options, url=url, path=path)
        else:
            # Seeding again queues nothing twice, and picks up a start URL that has been changed.
            state = "seeding" if latest.state == "running" else latest.state
            run = replace(latest, state=state, options=options, url=url, path=path, deadline=None)
        engine.crawl(run)  # wrong options are refused before anything is written
        return run

    run = engine.data.agenda.update(spider, begin) or engine.data.agenda.get(spider)
    assert run is not None
    _end_own_pauses(engine, run)
    return run


def retry(engine: Engine, spider: str) -> Run:
    """Open the latest run again for the pages that failed or were not parsed, and the files that are missing."""

    def reopen(run: Run | None) -> Run:
        if run is None or not run.number:
            raise TrotlineError(f"{spider} has not run yet")
        engine.crawl(run)
        fresh: dict[str, Any] = {"walk": 0, "cursor": "", "tally": Tally(), "verdict": None, "finished": None}
        return replace(run, state="requeueing", revision=run.revision + 1, deadline=None, fault=None, **fresh)

    run = engine.data.agenda.update(spider, reopen)
    assert run is not None
    _end_own_pauses(engine, run)
    return run


def crawl_of(engine: Engine, lane: Lane) -> Crawl | None:
    """The run that a lane belongs to, if it can still be worked on."""
    run = engine.data.agenda.get(lane.spider)
    if run is None or run.number != lane.run or run.state in ("closing", "done"):
        return None
    try:
        return engine.crawl(run)
    except SpiderError:
        return None  # `advance` ends such a run


def advance(engine: Engine, spider: str, *, offer: bool = False) -> Run | None:
    """Move a spider's run on as far as time allows, and give it as it then is. With `offer`, wake every lane."""
    while (run := engine.data.agenda.get(spider)) and run.is_open and engine.has_time():
        if run.state == "closing":
            _close(engine, run)
            continue
        try:
            crawl = engine.crawl(run)
        except SpiderError as error:
            _pass_on(engine, run, "closing", fault=str(error))
            continue
        if run.state == "seeding":
            _seed(crawl)
            offer = True
        elif run.state == "requeueing":
            _requeue(crawl)
            offer = True
        elif _is_over(crawl, offer):
            _pass_on(engine, run, "closing")
        else:
            break
    if run and run.alerts:
        alerts.send(engine, run)
    return run


def _pass_on(engine: Engine, run: Run, state: State, **changes: Any) -> None:
    """Take a step from just the point where `run` stood, unless another worker has taken it meanwhile."""

    def step(current: Run | None) -> Run | None:
        if current is None or _position(current) != _position(run):
            return None
        unsent = current.alerts + changes.get("alerts", [])
        return replace(current, state=state, **{"walk": 0, "cursor": "", **changes, "alerts": unsent})

    engine.data.agenda.update(run.spider, step)


def _position(run: Run) -> object:
    return run.revision, run.state, run.walk, run.cursor


def _deadline(crawl: Crawl) -> float | None:
    return crawl.settings.max_time and crawl.now() + crawl.settings.max_time


def _seed(crawl: Crawl) -> None:
    intake = frontier.Intake(crawl)
    with crawl.data.store.atomic():
        intake.take(map(frontier.Found, crawl.setup.starts))
        crawl.data.store.add(counters(crawl.run), {"commits": 1, "queued": intake.queued})
        _pass_on(crawl.engine, crawl.run, "running", deadline=_deadline(crawl))


def _requeue(crawl: Crawl) -> None:
    run, due = crawl.run, frontier.micros(crawl.now())
    pages = crawl.data.pages(run.spider).first(_CHUNK, run.cursor)
    again = {id: page for id, page in pages.items() if page.run == run.number and page.outcome in (*FAULTS, "missing")}
    entries = [
        Entry(id, page.job, due, page.depth, page.referrer, spared=True, revision=run.revision)
        for id, page in again.items()
    ]
    with crawl.data.store.atomic():
        for lane in frontier.put(crawl, entries):
            pauses.end_early(crawl.engine, lane.host)
        faults = sum(page.outcome in FAULTS for page in again.values())
        crawl.data.store.add(counters(run), {"commits": 1, "done": -len(again), "failed": -faults})
        if len(pages) == _CHUNK:
            _pass_on(crawl.engine, run, "requeueing", cursor=next(reversed(pages)))
        else:
            _pass_on(crawl.engine, run, "seeding")


def _is_over(crawl: Crawl, offer: bool) -> bool:
    """Every lane was found empty, and no worker committed in the meantime: it could have filled one already seen."""
    data, name = crawl.data, counters(crawl.run)
    commits, empty = data.store.counts(name).get("commits"), True
    stopping = limits.is_stopping(crawl)
    for lane in data.lanes_of(crawl.run):
        if stopping:
            frontier.shed(crawl, lane)
        if not frontier.is_empty(data, lane):
            empty = False
            if offer:
                crawl.engine.delivery.offer(crawl, lane)
            elif not stopping:
                break
    return empty and commits == data.store.counts(name).get("commits")


def _close(engine: Engine, run: Run) -> None:
    """Count one more chunk of the run's results or, when all are counted, end it."""
    counted = health.count(engine.data, run)
    if counted is not None:
        _pass_on(engine, run, "closing", **counted)
        return
    ended = replace(run, state="done", verdict=health.verdict(run), finished=engine.clock.now(), paused={}, alerts=[])
    frontier.forget_earlier_runs(engine.data, run)
    engine.data.runs(run.spider).put({run_key(run.number): ended})
    news = alerts.ended(ended, engine.where)
    _pass_on(engine, run, "done", verdict=ended.verdict, finished=ended.finished, paused={}, alerts=news)


def _end_own_pauses(engine: Engine, run: Run) -> None:
    hosts = {lane.host for _, lane in engine.data.lanes(run.spider).items()}
    for host in hosts | {host_of(job.url) for job in engine.crawl(run).setup.starts}:
        pauses.end_early(engine, host)
