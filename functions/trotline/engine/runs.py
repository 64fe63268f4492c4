"""The life of a run: seeding, running, closing, done. Any worker may move it on, and several may try at once."""

import random
from collections.abc import Collection, Mapping
from typing import Literal

from msgspec.structs import replace

from trotline.authoring.errors import SpiderError
from trotline.engine import api_keys, closing, frontier, pauses, recall, run_limits, samples
from trotline.engine.agenda import pass_on
from trotline.engine.context import Crawl, Engine
from trotline.engine.data import counters
from trotline.engine.host_rows import Host
from trotline.engine.intake import Found, Intake
from trotline.engine.rows import FAULTS, Entry, Lane, LaneRow, Latest, PageRow
from trotline.engine.run_rows import Run, RunSpec

_CHUNK = 500
_SOON = 90  # by when the next tick will have come

Rests = dict[LaneRow, float]
"""Until when lanes have nothing due, as long as no job is put into them. A tick then passes them over."""


def next_run(engine: Engine, latest: Run | None, spider: str, spec: RunSpec, now: float) -> Run:
    """Return the run that follows `latest`, without storing it."""
    latest = latest or Run(spider, 0, "done", now, now)
    latest.check_whole()
    kind = (spec.kind or latest.spec.kind or engine.kinds.of_url(spec.url)) if spec.url else None
    return Run(
        spider,
        latest.number + 1,
        "seeding",
        now,
        anchor=latest.anchor if spec.only else now,
        revision=latest.revision + 1,
        traversal=latest.revision + 1,
        edition=latest.edition + 1,
        counts_from=latest.edition + 1,
        steps=latest.steps,
        needs_audit=latest.needs_audit,
        trouble=latest.trouble,
        between=latest.between,
        events=latest.events,
        spec=replace(spec, kind=kind),
    )


def crawl_of(engine: Engine, lane: Lane) -> Crawl | None:
    """The run that a lane belongs to, if it can still be worked on."""
    run = engine.data.agenda.get(lane.spider)
    if run is None or run.number != lane.run or run.state in ("closing", "done"):
        return None
    try:
        return engine.crawl(run)
    except SpiderError:
        return None  # `advance` ends such a run


def advance(
    engine: Engine, spider: str, *, offer: bool = False, sample: bool = True, rests: Rests | None = None
) -> Run | None:
    """Move a spider's run on as far as time allows, and give it as it then is.

    `offer` wakes every lane. `sample` notes the run's counters for its charts, which ticks do and workers need not.
    """
    while (run := engine.data.agenda.get(spider)) and run.is_open and engine.has_time():
        if run.state == "closing":
            if not closing.close(engine, spider):
                break
            continue
        try:
            crawl = engine.crawl(run)
        except SpiderError as error:
            pass_on(engine.data, run, state="closing", fault=run.fault or str(error))
            continue
        if run.state == "seeding":
            _seed(crawl)
            offer = True
        elif run.state == "requeueing":
            _requeue(crawl)
            offer = True
        elif _is_over(crawl, offer, sample, rests):
            samples.note(crawl, engine.data.store.counts(counters(run)), always=True)
            pass_on(engine.data, run, state="closing")
        else:
            break
    if run and run.events:
        closing.send_events(engine, spider)
    return run


def _seed(crawl: Crawl) -> None:
    run, intake = crawl.run, Intake(crawl)
    deadline = None if run.offline else crawl.settings.max_time and crawl.now() + crawl.settings.max_time
    keys = api_keys.in_jobs(crawl.setup.starts) | api_keys.in_jobs([run.spec.only] if run.spec.only else [])
    api_keys.note(crawl.data, run.spider, api_keys.in_older_rows(crawl.data, run) - keys)
    api_keys.note(crawl.data, run.spider, keys)
    with crawl.data.store.atomic():
        intake.take(map(Found, [run.spec.only] if run.spec.only else crawl.setup.starts))
        crawl.data.store.add(counters(run), {"commits": 1, "queued": intake.queued})
        pass_on(crawl.data, run, state="running", deadline=deadline)


def _requeue(crawl: Crawl) -> None:
    run, due = crawl.run, frontier.micros(crawl.now())
    pages = crawl.data.pages(run.spider).first(_CHUNK, run.requeue.cursor)
    obsolete = _index_and_set_aside(crawl, pages) if run.requeue.replay else ()
    entries, faults = [], 0
    for id, page in pages.items():
        is_own = run.reached(page) and not page.outdated
        if run.requeue.retrace and page.run == run.number:
            faults += page.outcome in FAULTS  # its links lead to it again, if any still do
        elif id not in obsolete and _is_due_again(run, page, is_own):
            replay: Literal["run", "old"] | None = ("run" if is_own else "old") if run.requeue.replay else None
            place = page.depth, page.referrer, page.parent
            entries.append(Entry(id, page.job, due, *place, spared=True, revision=run.revision, replay=replay))
            faults += replay != "old" and page.outcome in FAULTS
    with crawl.data.store.atomic():
        for lane in frontier.put(crawl, entries):
            pauses.end_early(crawl.engine, lane.host)
        crawl.data.store.add(counters(run), {"commits": 1, "queued": len(entries), "failed": -faults})
        if len(pages) == _CHUNK:
            pass_on(crawl.data, run, requeue=replace(run.requeue, cursor=next(reversed(pages))))
        else:
            pass_on(crawl.data, run, state="seeding")


def _index_and_set_aside(crawl: Crawl, pages: Mapping[str, PageRow]) -> Collection[str]:
    """Note each page by its request. Gives the jobs that fit no step any more, which leave the run."""
    asked = {id: page for id, page in pages.items() if not page.job.is_file and page.outcome != "unfetched"}
    latest = {
        page.job.request_identity(): Latest(id, page.run)
        for id, page in sorted(asked.items(), key=lambda it: it[1].run)
    }
    crawl.data.requests(crawl.name).update_many(
        latest, lambda key, known: latest[key] if known is None or known.run < latest[key].run else None
    )
    obsolete = [id for id, page in asked.items() if page.fetched and not crawl.setup.can_do(page.job)]
    if not crawl.run.requeue.retrace:
        crawl.data.pages(crawl.name).update_many(obsolete, lambda _, page: page and replace(page, run=0))
    return obsolete


def _is_due_again(run: Run, page: PageRow, is_own: bool) -> bool:
    wanted = run.requeue
    if not wanted.replay:
        return run.reached(page) and page.outcome in (*FAULTS, "missing", "unfetched")
    if page.fetched is None or page.job.is_file or wanted.step not in (None, page.job.step):
        return False
    if page.run == run.number and not run.reached(page):
        return False  # its new revision would pass for having been reached
    return (page.outcome == "unparsed" or not wanted.faults_only) and (is_own or recall.is_replayable(run, page))


def _is_over(crawl: Crawl, offer: bool, sample: bool, rests: Rests | None) -> bool:
    """Every lane was found empty, and no worker committed in the meantime: it could have filled one already seen."""
    data, name = crawl.data, counters(crawl.run)
    counts, empty = data.store.counts(name), True
    if offer or sample:
        samples.note(crawl, counts)
    stopping, awake = run_limits.is_stopping(crawl), data.awake(crawl.run)
    if rests is not None:
        random.shuffle(awake)  # so that ticks which run out of time do not all miss the same lanes
    for row in awake:
        lane = row.lane
        if not crawl.engine.has_time():
            return False
        if rests is not None and not stopping and _is_resting(crawl, row, rests):
            empty = False
            continue
        if stopping and (not lane.is_archive or run_limits.is_halted(crawl)):
            frontier.shed(crawl, lane)
        if frontier.is_empty(data, lane):
            frontier.let_sleep(data, row)
            continue
        empty = False
        if offer and rests is None:
            _heed_pause(crawl, lane, data.hosts.get(lane.host))
        if offer or run_limits.is_halted(crawl):
            crawl.engine.queue.offer(crawl, lane)
        elif not stopping:
            break
    return empty and counts.get("commits") == data.store.counts(name).get("commits")


def _is_resting(crawl: Crawl, row: LaneRow, rests: Rests) -> bool:
    if rests.get(row, 0) <= crawl.now() + _SOON and (outlook := frontier.outlook(crawl, row.lane, 1)):
        rests[row] = outlook.at
        _heed_pause(crawl, row.lane, outlook.host)
    return rests.get(row, 0) > crawl.now() + _SOON


def _heed_pause(crawl: Crawl, lane: Lane, host: Host | None) -> None:
    """Another spider may have met it, and no worker of this run comes to the host until it is over."""
    if host and lane.host not in crawl.run.paused:
        pauses.tell_the_run(crawl, lane, host)
