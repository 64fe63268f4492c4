"""Counting a batch's requests by whether later runs must repeat them, for `query.overrun`."""

from collections import Counter

from trotline.authoring.urls import origin_of
from trotline.engine.fetch.batch import Batch, Done, Redirect, Task
from trotline.engine.query.overrun import Repeat, counter_for, origins_in
from trotline.engine.storage.data import counters

_MOST_ORIGINS = 12  # a stack bills each write of a run's counters by their size


def counts(batch: Batch) -> dict[str, int]:
    """Return what to add to the run's counters. Only the first few origins of a run are counted."""
    context, found = batch.context, Counter[str]()
    known = context.loaded.counted_origins
    for task in batch.tasks:
        is_answered = task.how == "unchanged" or (task.how == "fetched" and task.response is not None)
        if is_answered and not task.entry.replay and isinstance(task.disposition, Done | Redirect):
            origin = origin_of(task.entry.request.url)
            if origin not in known and len(known) < _MOST_ORIGINS:
                known.update(origins_in(context.data.store.counts(counters(context.run))))
                known.update([origin] if len(known) < _MOST_ORIGINS else [])
            if origin in known:
                found[counter_for(origin, _repeat(task, context.settings.max_age.is_range))] += 1
    return found


def _repeat(task: Task, is_range: bool) -> Repeat:
    if task.stamp is not None:
        return "changed" if task.known and task.known.stamp not in (None, task.stamp) else "expired"
    return "expired" if task.entry.job.is_file or (is_range and task.entry.depth) else "always"
