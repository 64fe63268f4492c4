"""The open jobs of a run. The frontier is the truth; queues only deliver."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from trotline.authoring.urls import host_of
from trotline.engine import pauses, run_limits
from trotline.engine.context import Crawl
from trotline.engine.data import Data
from trotline.engine.host_rows import Host
from trotline.engine.rows import Entry, Lane, LaneRow
from trotline.engine.run_rows import Run

_CHUNK = 1000
_SHARDS = 8  # of the archive, for a reparse: each is worked on by one worker at a time
FIRST = 10**12
"""Jobs that go first are due before this, and no other is offered until they are done."""


def micros(seconds: float) -> int:
    return int(seconds * 1_000_000)


def moved(entry: Entry, due: float | None = None, **changes: Any) -> Entry:
    """The entry under a new key, which a queue takes for a new message. Without `due`, it keeps its place in line."""
    changes = {"marked": False, "parked": False, "doubt": None, **changes}
    return replace(entry, due=max(entry.due + 1, micros(due or 0)), **changes)


def lane_of(run: Run, entry: Entry) -> Lane:
    place = f"#{int(entry.id[:2], 16) % _SHARDS}" if entry.replay else host_of(entry.request.url)
    return Lane(run.spider, run.number, place)


def put(crawl: Crawl, entries: Iterable[Entry], awake: Lane | None = None) -> set[Lane]:
    """Write entries and wake their lanes, and give those. `awake` is known to hold an earlier row still."""
    by_lane: dict[Lane, dict[str, Entry]] = defaultdict(dict)
    for entry in entries:
        by_lane[lane_of(crawl.run, entry)][entry.key] = entry
    for lane, rows in by_lane.items():
        crawl.data.frontier(lane).put(rows)
    # After the rows, and with a new time, so that `let_sleep` cannot miss them.
    crawl.data.lanes(crawl.name).put({_lane_key(lane): LaneRow(lane, crawl.now()) for lane in by_lane if lane != awake})
    return set(by_lane)


def let_sleep(data: Data, seen: LaneRow) -> None:
    """Forget a lane that was found empty, unless it was woken since. Image hosts come by the thousand, and go quiet."""
    data.lanes(seen.lane.spider).delete_unchanged(_lane_key(seen.lane), seen)


@dataclass
class Outlook:
    """When a lane can next be worked on, and with which rows."""

    at: float
    rows: dict[str, Entry]
    delay: float
    """The longest that anything asks for on the host, as far as is known."""
    host: Host

    @property
    def keys(self) -> list[str]:
        return list(self.rows)


def outlook(crawl: Crawl, lane: Lane, most: int) -> Outlook | None:
    """None if the lane is empty. The rows are its first that are due now, unless its host is paused."""
    entries = list(crawl.data.frontier(lane).first(most).values())
    if not entries:
        return None
    host = crawl.data.hosts.get(lane.host) or Host()
    delay = 0 if lane.is_archive else host.delay(crawl.settings.delay)
    at = entries[0].due / 1_000_000
    # Rows found together are a microsecond apart, to keep their order.
    horizon: float = FIRST if entries[0].due < FIRST else micros(crawl.now()) + len(entries)
    if run_limits.is_halted(crawl):
        at, horizon, delay = 0, math.inf, 0
    elif crawl.run.holds(lane):
        at, horizon = math.inf, -1
    elif not pauses.is_given_up(crawl, lane, host):  # its jobs then end without a request
        at = max(at, host.paused_until, host.ready_at(delay))
        if host.paused_until > crawl.now():
            horizon = -1
    return Outlook(at, {entry.key: entry for entry in entries if entry.due <= horizon}, delay, host)


def most_in_hand(crawl: Crawl) -> int:
    """No more of a lane's rows are with workers at once. Fewer would leave the site idle between short batches."""
    return max(64, 16 * crawl.settings.concurrency)


def is_empty(data: Data, lane: Lane) -> bool:
    return not data.frontier(lane).first(1)


def shed(crawl: Crawl, lane: Lane) -> None:
    """Delete in bulk the rows that a limit has ruled out.

    The first due rows are left for workers to drop. One may have them in hand, and must commit before the run closes.
    """
    table, now = crawl.data.frontier(lane), micros(crawl.now())
    rows = table.first(max(200, most_in_hand(crawl)))
    entries = [entry for entry in rows.values() if entry.due > now]
    while rows and crawl.engine.has_time():
        table.delete({entry.key for entry in entries} - run_limits.still_wanted(crawl, entries))
        rows = table.first(_CHUNK, next(reversed(rows)))
        entries = list(rows.values())


def forget(data: Data, spider: str, *, up_to: int) -> None:
    """Delete the lanes of the runs up to that number, and whatever they still hold."""
    lanes = data.lanes(spider)
    while rows := {key: row for key, row in lanes.first(_CHUNK).items() if row.lane.run <= up_to}:
        for row in rows.values():
            while entries := data.frontier(row.lane).first(_CHUNK):
                data.frontier(row.lane).delete(entries)
        lanes.delete(rows)


def _lane_key(lane: Lane) -> str:
    return f"{lane.run:08d}/{lane.host}"
