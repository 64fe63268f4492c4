"""Which destinations have something waiting, and how each stands. The sending is done by `trotline.delivery`."""

import math
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING

from msgspec.structs import replace

from trotline.authoring.errors import TrotlineError
from trotline.authoring.settings import Settings
from trotline.engine.core.ports import Alert
from trotline.engine.frontier.skew import is_ahead
from trotline.engine.model.deliveries import Deliveries, Delivery, Progress, QueuedAlert
from trotline.engine.model.runs import Run
from trotline.engine.storage.data import Data

if TYPE_CHECKING:
    from trotline.authoring.destinations import Destination

LONGEST_BACKOFF = 3600
_MOST_ALERTS, _LONGEST_ALERT = 20, 10_000


def register(data: Data, spiders: Mapping[str, Settings]) -> dict[str, Deliveries]:
    """Bring the stored destinations in line with the spiders' settings, and return those that each spider names."""

    def updated(name: str, stored: Deliveries | None) -> Deliveries:
        rows = {id: replace(row, is_retired=True, outbox=[]) for id, row in (stored or {}).items()}
        for each in (*spiders[name].deliver, *spiders[name].alerts):
            row = (stored or {}).get(each.id) or Delivery(each.label, each.for_alerts)
            rows[each.id] = replace(row, label=each.label, is_retired=False)
        return rows

    found = data.deliveries.get_many(spiders)
    stale = [name for name in spiders if updated(name, found.get(name)) != found.get(name, {})]
    found |= data.deliveries.update_many(stale, updated)
    return {name: own for name, rows in found.items() if (own := active(rows))}


def active(rows: Deliveries | None) -> Deliveries:
    return {id: row for id, row in (rows or {}).items() if not row.is_retired}


def amend(data: Data, spider: str, id: str, change: Callable[[Delivery], Delivery]) -> None:
    """Change one destination's state, unless its spider has been dropped."""
    data.deliveries.update(spider, lambda rows: rows | {id: change(rows[id])} if rows and id in rows else None)


def hurry(data: Data, spider: str, ids: Collection[str], *, from_start: bool = False) -> None:
    """End the backoff of destinations, and with `from_start` have them sent everything again."""

    def hurried(row: Delivery) -> Delivery:
        again = row.from_start or (from_start and not row.for_alerts)
        return replace(row, failure=row.failure and replace(row.failure, retry_at=0), from_start=again)

    for id in ids:
        amend(data, spider, id, hurried)


def queue_alert(data: Data, spider: str, id: str, alert: Alert, now: float) -> None:
    """Leave an alert for a destination. One that is down keeps only the latest."""
    queued = QueuedAlert(alert.subject, alert.text[:_LONGEST_ALERT], now)

    def with_alert(row: Delivery) -> Delivery:
        is_repeat = row.outbox and replace(row.outbox[-1], at=now) == queued
        return row if is_repeat else replace(row, outbox=[*row.outbox, queued][-_MOST_ALERTS:])

    amend(data, spider, id, with_alert)


def is_behind(data: Data, run: Run | None, row: Delivery) -> bool:
    """Whether there is something to send to a destination."""
    if row.for_alerts:
        return bool(row.outbox)
    if run is None or run.unfinished or not run.final_data_version:
        return False
    progress = row.progress or Progress()
    if not progress.load and is_unproven(data, run):
        return False
    return row.from_start or progress.transfer is not None or progress.cursor != run.final_data_version


def is_unproven(data: Data, run: Run) -> bool:
    """Whether all that a spider has is from a suspect first run, which readers see but nothing is sent of."""
    return run.incident is not None and run.incident.kind == "suspect" and not data.healthy.get(run.spider)


def due_at(data: Data, run: Run | None, row: Delivery, now: float) -> float:
    """Return when a destination should next be tried, which is never if it has everything."""
    if not is_behind(data, run, row):
        return math.inf
    # A backoff that is longer than any can be comes from a clock that was ahead.
    return row.failure.retry_at if row.failure and not is_ahead(row.failure.retry_at - LONGEST_BACKOFF, now) else 0


def due(data: Data, spiders: Mapping[str, Settings], now: float) -> list[tuple[Settings, "Destination"]]:
    """Return the spiders' destinations that should be tried now."""
    runs, found = data.current_runs.get_many(spiders), data.deliveries.get_many(spiders)
    return [
        (spiders[name], each)
        for name, rows in found.items()
        for each in (*spiders[name].deliver, *spiders[name].alerts)
        if each.id in rows and due_at(data, runs.get(name), rows[each.id], now) <= now
    ]


def chosen(spider: str, rows: Deliveries, to: str | None) -> list[str]:
    """Return the ids of the destinations that have `to` as their id or in their label, or of all."""
    if not rows:
        raise TrotlineError(f'{spider} has no destination; give it one, as in deliver = ["https://example.com/hook"]')
    if ids := [id for id, row in rows.items() if to in (None, id) or (to and to in row.label)]:
        return ids
    labels = ", ".join(dict.fromkeys(row.label for row in rows.values()))
    raise TrotlineError(f"--to matches no destination of {spider}, which has {labels}")


def after_copy(theirs: Deliveries, ours: Deliveries) -> Deliveries:
    """Return a store's deliveries once it has been given another's data, so that nothing is sent a second time."""
    rows = {id: replace(row, outbox=[], failure=None, is_announced=False) for id, row in theirs.items()}
    return rows | {
        id: row for id, row in ours.items() if id not in rows or row.from_start or _reach(row) >= _reach(rows[id])
    }


def _reach(row: Delivery) -> tuple[int, int]:
    return (row.progress.load, row.progress.cursor) if row.progress else (0, 0)
