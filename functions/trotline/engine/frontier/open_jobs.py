"""The open jobs of a run. The frontier is the truth; queues only deliver."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from trotline.authoring.urls import host_of
from trotline.engine.core.context import RunContext
from trotline.engine.frontier import backoff, run_limits
from trotline.engine.model.hosts import Host
from trotline.engine.model.jobs import HostQueue, HostQueueRow, QueuedJob
from trotline.engine.model.runs import Run
from trotline.engine.storage.data import Data

_CHUNK = 1000
_SHARDS = 8  # of the archive, for a reparse: each is worked on by one worker at a time
FIRST = 10**12
"""Jobs that go first are due before this, and no other is offered until they are done."""


def micros(seconds: float) -> int:
    return int(seconds * 1_000_000)


def moved(entry: QueuedJob, due: float | None = None, **changes: Any) -> QueuedJob:
    """Return a queued job under a new key, which a queue takes for a new message. Without `due`, it keeps its place."""
    changes = {"in_progress": False, "parked": False, "unconfirmed_failure": None, **changes}
    return replace(entry, due=max(entry.due + 1, micros(due or 0)), **changes)


def host_queue_of(run: Run, entry: QueuedJob) -> HostQueue:
    host = f"#{int(entry.id[:2], 16) % _SHARDS}" if entry.replay else host_of(entry.request.url)
    return HostQueue(run.spider, run.number, host)


def put(context: RunContext, entries: Iterable[QueuedJob], awake: HostQueue | None = None) -> set[HostQueue]:
    """Write queued jobs, wake their host queues, and return those queues.

    `awake` is a host queue that is known still to hold an earlier row, and so needs no waking.
    """
    by_host_queue: dict[HostQueue, dict[str, QueuedJob]] = defaultdict(dict)
    for entry in entries:
        by_host_queue[host_queue_of(context.run, entry)][entry.key] = entry
    for host_queue, rows in by_host_queue.items():
        context.data.frontier(host_queue).put(rows)
    # After the rows, and with a new time, so that `remove_if_empty` cannot miss them.
    context.data.host_queues(context.name).put(
        {
            _host_queue_key(host_queue): HostQueueRow(host_queue, context.now())
            for host_queue in by_host_queue
            if host_queue != awake
        }
    )
    return set(by_host_queue)


def remove_if_empty(data: Data, seen: HostQueueRow) -> None:
    """Delete a host queue that was found empty, unless it was woken since.

    Image hosts come by the thousand, and then go quiet.
    """
    data.host_queues(seen.host_queue.spider).delete_unchanged(_host_queue_key(seen.host_queue), seen)


@dataclass
class Outlook:
    """When a host queue can next be worked on, and with which rows."""

    at: float
    rows: dict[str, QueuedJob]
    delay: float
    """The longest delay that anything asks for on the host, as far as is known."""
    host: Host

    @property
    def keys(self) -> list[str]:
        return list(self.rows)


def outlook(context: RunContext, host_queue: HostQueue, most: int) -> Outlook | None:
    """Return when a host queue can next be worked on, or None if it is empty.

    The outlook holds the queue's first rows that are due now, unless the host is paused.
    """
    entries = list(context.data.frontier(host_queue).first(most).values())
    if not entries:
        return None
    host = context.data.hosts.get(host_queue.host) or Host()
    delay = 0 if host_queue.is_archive else host.delay(context.settings.delay)
    at = entries[0].due / 1_000_000
    # Rows found together are a microsecond apart, to keep their order.
    horizon: float = FIRST if entries[0].due < FIRST else micros(context.now()) + len(entries)
    if run_limits.is_halted(context):
        at, horizon, delay = 0, math.inf, 0
    elif context.run.suspends(host_queue):
        at, horizon = math.inf, -1
    elif not backoff.is_given_up(context, host_queue, host):  # its jobs then end without a request
        at = max(at, host.paused_until, host.ready_at(delay))
        if host.paused_until > context.now():
            horizon = -1
    return Outlook(at, {entry.key: entry for entry in entries if entry.due <= horizon}, delay, host)


def most_in_flight(context: RunContext) -> int:
    """Return the most rows of one host queue that may be with workers at once.

    Fewer would leave the site idle between short batches.
    """
    return max(64, 16 * context.settings.concurrency)


def is_empty(data: Data, host_queue: HostQueue) -> bool:
    return not data.frontier(host_queue).rows.peek(1)


def purge(context: RunContext, host_queue: HostQueue) -> None:
    """Delete in bulk the rows that a limit has ruled out.

    The first due rows are left for workers to drop. One may have them in hand, and must commit before the run closes.
    """
    table, now = context.data.frontier(host_queue), micros(context.now())
    rows = table.first(max(200, most_in_flight(context)))
    entries = [entry for entry in rows.values() if entry.due > now]
    while rows and context.engine.has_time():
        table.delete({entry.key for entry in entries} - run_limits.still_wanted(context, entries))
        rows = table.first(_CHUNK, next(reversed(rows)))
        entries = list(rows.values())


def forget(data: Data, spider: str, *, up_to: int) -> None:
    """Delete the host queues of the runs up to that number, and whatever they still hold."""
    host_queues = data.host_queues(spider)
    while rows := {key: row for key, row in host_queues.first(_CHUNK).items() if row.host_queue.run <= up_to}:
        for row in rows.values():
            stored = data.frontier(row.host_queue).rows
            while keys := stored.peek(_CHUNK):
                stored.delete(keys)
        host_queues.delete(rows)


def _host_queue_key(host_queue: HostQueue) -> str:
    return f"{host_queue.run:08d}/{host_queue.host}"
