"""Mistakes that the engine could have, for showing that the simulation notices them."""

from types import SimpleNamespace
from unittest.mock import patch

from msgspec.structs import replace

from tests.simulation.trial import SEEDS_FOR_A_SITE, try_seed, undisturbed
from trotline.aws.topics import Topics
from trotline.engine.frontier import enqueue, open_jobs
from trotline.engine.model.jobs import Seen
from trotline.engine.operations import alerts
from trotline.engine.pipeline import work
from trotline.engine.storage.table import Table


def rows_deleted_before_the_commit():
    commit = work.commit

    def hasty(batch, **options):
        batch.context.data.frontier(batch.host_queue).delete([task.entry.key for task in batch.tasks])
        return commit(batch, **options)

    return patch.object(work, "commit", hasty)


def marks_written_before_their_jobs():
    def put(context, entries):
        marks = {entry.id: Seen(context.run.traversal, entry.depth, entry.job.stamp) for entry in entries}
        context.data.seen(context.name).put(marks)
        return open_jobs.put(context, entries)

    return patch.object(enqueue, "open_jobs", SimpleNamespace(**vars(open_jobs) | {"put": put}))


def last_request_not_shared():
    """Each worker keeps the delay only between its own requests."""
    update = Table.update

    def forgetful(table, key, change):
        if table.partition != "hosts":
            return update(table, key, change)
        return update(table, key, lambda stored: (host := change(stored)) and replace(host, last=0))

    return patch.object(Table, "update", forgetful)


def alerts_recorded_before_they_are_sent():
    review, send = alerts.send_due, Topics.alert

    def record_first(engine, *arguments):
        unsent = []
        engine.notifier.alert = unsent.append
        review(engine, *arguments)
        for alert in unsent:
            send(engine.notifier, alert)

    return patch.object(alerts, "send_due", record_first)


def is_caught(mistake, promise, seeds):
    for seed in seeds:
        undisturbed(seed // SEEDS_FOR_A_SITE)  # which is cached, and must not have the mistake
        with mistake():
            if any(broken.startswith(f"{promise}:") for broken in try_seed(seed).broken):
                return True
    return False
