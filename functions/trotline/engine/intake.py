"""Queueing the jobs that a run has not queued before."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from trotline.engine import frontier, run_limits
from trotline.engine.context import Crawl
from trotline.engine.rows import Entry, Job, Lane, Mark
from trotline.engine.table import chunks_of

_CACHED_MARKS = 30_000
_CHUNK = 1000


class Found(NamedTuple):
    job: Job
    depth: int = 0
    referrer: str | None = None
    parent: str | None = None
    spared: bool = False


class Intake:
    def __init__(self, crawl: Crawl) -> None:
        self._crawl = crawl
        self._marked: dict[str, Mark] = {}
        self.lanes: set[Lane] = set()
        self.queued = 0

    def take(self, found: Iterable[Found]) -> None:
        crawl, run, settings = self._crawl, self._crawl.run, self._crawl.settings
        start, cache, fresh = frontier.micros(crawl.now()), crawl.setup.queued, dict[str, Entry]()
        replays = run.offline or run.requeue.retrace
        # A run with a limit is after pages, and should not spend it on their lists.
        may_go_first = not (settings.max_pages or settings.max_items or settings.max_time or replays)
        # One part of a site usually links to the whole.
        barred = {job.identity() for job in crawl.setup.starts} if run.spec.only else ()
        for job, depth, referrer, parent, spared in found:
            id = job.identity()
            mark = self._mark(fresh[id]) if id in fresh else cache.get(id)
            if (self._is_new(job, depth, mark) or _adds_stamp(job, mark)) and not (depth and id in barred):
                due = len(fresh) + (depth * 10**6 if job.first and may_go_first else start)
                fresh[id] = entry = Entry(id, job, due, min(depth, mark.depth) if mark else depth, referrer, parent)
                entry.spared, entry.replay = spared or run.offline, "run" if replays else None
        # In chunks, so that a worker that runs out of time on a huge sitemap leaves less for the next.
        for chunk in chunks_of(fresh.values(), _CHUNK):
            self._queue(chunk)

    def remember(self) -> None:
        """Let the cache learn. Only once the writes are committed, or it could hide a job that was never queued."""
        cache = self._crawl.setup.queued
        if len(cache) > _CACHED_MARKS:
            cache.clear()
        cache.update(self._marked)

    def _queue(self, entries: Sequence[Entry]) -> None:
        crawl, table = self._crawl, self._crawl.data.marks(self._crawl.name)
        stored = table.get_many([entry.id for entry in entries])
        marks = {id: mark for id, mark in stored.items() if mark.traversal == crawl.run.traversal}
        new, written = [], {}
        for entry in entries:
            mark = marks.get(entry.id)
            if self._is_new(entry.job, entry.depth, mark):
                if self._within_limits(entry):
                    new.append(entry)
                    written[entry.id] = self._mark(entry)
            elif mark and _adds_stamp(entry.job, mark):
                written[entry.id] = Mark(mark.traversal, mark.depth, entry.job.stamp)
        self.lanes |= frontier.put(crawl, new)
        table.put(written)
        self._marked |= marks | written
        self.queued += len(new)

    def _mark(self, entry: Entry) -> Mark:
        return Mark(self._crawl.run.traversal, entry.depth, entry.job.stamp)

    def _is_new(self, job: Job, depth: int, mark: Mark | None) -> bool:
        if mark is None:
            return True
        return depth < mark.depth and self._crawl.settings.max_depth is not None and not job.is_file

    def _within_limits(self, entry: Entry) -> bool:
        if entry.job.is_file:
            return True
        if entry.depth > run_limits.max_depth(self._crawl):
            if not entry.job.optional:
                run_limits.meet(self._crawl, "max_depth")
            return False
        if run_limits.is_overdue(self._crawl):
            run_limits.meet(self._crawl, "max_time")
        return entry.spared or not run_limits.is_stopping(self._crawl)


def _adds_stamp(job: Job, mark: Mark | None) -> bool:
    return mark is not None and mark.stamp is None and job.stamp is not None
