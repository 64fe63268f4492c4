"""The open jobs of a run. The frontier is the truth; queues only deliver."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from msgspec.structs import replace

from trotline.authoring.urls import host_of
from trotline.engine import limits, pauses
from trotline.engine.context import Crawl
from trotline.engine.data import Data
from trotline.engine.rows import Entry, Host, Job, Lane, Mark, Run

_CACHED_MARKS = 100_000
_CHUNK = 1000


def micros(seconds: float) -> int:
    return int(seconds * 1_000_000)


def moved(entry: Entry, due: float | None = None, **changes: Any) -> Entry:
    """The entry under a new key, which a queue takes for a new message. Without `due`, it keeps its place in line."""
    changes = {"marked": False, "parked": False, "doubt": None, **changes}
    return replace(entry, due=max(entry.due + 1, micros(due or 0)), **changes)


def lane_of(run: Run, entry: Entry) -> Lane:
    return Lane(run.spider, run.number, host_of(entry.request.url))


def put(crawl: Crawl, entries: Iterable[Entry], known: Lane | None = None) -> set[Lane]:
    """Write entries, each after its lane is on record (`known` is), and give the lanes."""
    by_lane: dict[Lane, dict[str, Entry]] = defaultdict(dict)
    for entry in entries:
        by_lane[lane_of(crawl.run, entry)][entry.key] = entry
    crawl.data.lanes(crawl.name).put({_lane_key(lane): lane for lane in by_lane if lane != known})
    for lane, rows in by_lane.items():
        crawl.data.frontier(lane).put(rows)
    return set(by_lane)


class Found(NamedTuple):
    job: Job
    depth: int = 0
    referrer: str | None = None
    spared: bool = False


class Intake:
    """Queues the jobs that a run has not queued before."""

    def __init__(self, crawl: Crawl, known: Lane | None = None) -> None:
        self._crawl = crawl
        self._known = known
        self._marked: dict[str, int] = {}
        self.lanes: set[Lane] = set()
        self.queued = 0

    def take(self, found: Iterable[Found]) -> None:
        crawl, fresh = self._crawl, dict[str, Entry]()
        start, cache = micros(crawl.now()), crawl.setup.queued
        for job, depth, referrer, spared in found:
            id = job.identity()
            if self._is_new(job, depth, fresh[id].depth if id in fresh else cache.get(id)):
                fresh[id] = Entry(id, job, start + len(fresh), depth, referrer, spared=spared)
        # In chunks, so that a worker that runs out of time on a huge sitemap leaves less for the next.
        entries = iter(fresh.values())
        while chunk := list(islice(entries, _CHUNK)):
            self._queue(chunk)

    def remember(self) -> None:
        """Let the cache learn. Only once the writes are committed, or it could hide a job that was never queued."""
        cache = self._crawl.setup.queued
        if len(cache) > _CACHED_MARKS:
            cache.clear()
        cache.update(self._marked)

    def _queue(self, entries: Sequence[Entry]) -> None:
        crawl, marks = self._crawl, self._crawl.data.marks(self._crawl.name)
        found = marks.get_many([entry.id for entry in entries])
        depths = {id: mark.depth for id, mark in found.items() if mark.run == crawl.run.number}
        new = [each for each in entries if self._is_new(each.job, each.depth, depths.get(each.id))]
        new = [entry for entry in new if self._within_limits(entry)]
        self.lanes |= put(crawl, new, self._known)
        marks.put({entry.id: Mark(crawl.run.number, entry.depth) for entry in new})
        self._marked |= depths | {entry.id: entry.depth for entry in new}
        self.queued += len(new)

    def _is_new(self, job: Job, depth: int, queued_at: int | None) -> bool:
        if queued_at is None:
            return True
        return depth < queued_at and self._crawl.settings.max_depth is not None and not job.is_file

    def _within_limits(self, entry: Entry) -> bool:
        if entry.job.is_file:
            return True
        if entry.depth > limits.max_depth(self._crawl):
            if not entry.job.optional:
                limits.meet(self._crawl, "max_depth")
            return False
        if limits.is_overdue(self._crawl):
            limits.meet(self._crawl, "max_time")
        return entry.spared or not limits.is_stopping(self._crawl)


@dataclass
class Outlook:
    """When a lane can next be worked on, and with which rows."""

    at: float
    keys: list[str]
    delay: float
    """The longest that anything asks for on the host, as far as is known."""
    host: Host


def outlook(crawl: Crawl, lane: Lane, most: int) -> Outlook | None:
    """None if the lane is empty. The keys are those of its first rows that are due now, unless its host is paused."""
    entries = list(crawl.data.frontier(lane).first(most).values())
    if not entries:
        return None
    host = crawl.data.hosts.get(lane.host) or Host()
    delay = max([crawl.settings.delay, *(wish.delay for wish in host.wishes.values())])
    at = entries[0].due / 1_000_000
    # Rows found together are a microsecond apart, to keep their order.
    horizon = micros(crawl.now()) + len(entries)
    if not pauses.is_given_up(crawl, lane, host):  # its jobs then end without a request
        at = max(at, host.paused_until, host.last + max(host.gap, delay))
        if host.paused_until > crawl.now():
            horizon = 0
    return Outlook(at, [entry.key for entry in entries if entry.due <= horizon], delay, host)


def is_empty(data: Data, lane: Lane) -> bool:
    return not data.frontier(lane).first(1)


def shed(crawl: Crawl, lane: Lane) -> None:
    """Delete in bulk the rows that a limit has ruled out."""
    table, after = crawl.data.frontier(lane), ""
    while crawl.engine.has_time() and (rows := table.first(_CHUNK, after)):
        table.delete(rows.keys() - limits.still_wanted(crawl, list(rows.values())))
        after = next(reversed(rows))


def forget_earlier_runs(data: Data, run: Run) -> None:
    for key, lane in data.lanes(run.spider).items(_CHUNK):
        if lane.run < run.number:
            while rows := data.frontier(lane).first(_CHUNK):
                data.frontier(lane).delete(rows)
            data.lanes(run.spider).delete([key])


def _lane_key(lane: Lane) -> str:
    return f"{lane.run}/{lane.host}"
