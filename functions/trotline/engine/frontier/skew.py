"""Recovering from a clock that was ahead: times that were stored then must not be waited for.

Only a laptop's runner mends rows. A stack's clock is AWS's, and `copy` brings it no host and no open run.
"""

from msgspec.structs import replace

from trotline.engine.core.context import Engine, RunContext
from trotline.engine.frontier import open_jobs
from trotline.engine.frontier.backoff import LONGEST_PAUSE, retry_wait
from trotline.engine.model.hosts import Host
from trotline.engine.model.jobs import HostQueue, QueuedJob
from trotline.engine.model.runs import Run
from trotline.engine.query.waits import LONG_WAIT
from trotline.engine.util.chunks import chunks_of

_CHUNK = 1000


def is_ahead(time: float | None, now: float) -> bool:
    """Whether a time that should be past lies further in the future than clocks differ."""
    return time is not None and time > now + LONG_WAIT


def host_is_ahead(host: Host, now: float) -> bool:
    past = max(
        host.last,
        host.unconfirmed_at,
        host.down_at,
        *(each.seen for each in host.requested_delays.values()),
    )
    until = max(host.paused_until, host.lease_until, host.priority_until)
    return is_ahead(past, now) or is_ahead(until, now + LONGEST_PAUSE)


def mend_hosts(engine: Engine) -> None:
    """Forget the pauses and leases of each host whose row is from the future. Its delay counts from now."""

    def mend(_: str, host: Host | None) -> Host | None:
        now = engine.clock.now()
        return Host(last=now, gap=host.gap, answered=host.answered) if host and host_is_ahead(host, now) else None

    hosts = engine.data.hosts
    hosts.update_many([name for name, host in hosts.items() if host_is_ahead(host, engine.clock.now())], mend)


def mend_run(context: RunContext) -> None:
    """Move the start of an open run that began in the future to now, and count its `max_time` from now."""
    now, max_time = context.now(), context.settings.max_time

    def mend(run: Run) -> None:
        run.started, run.schedule_base = min(run.started, now), min(run.schedule_base, now)
        if run.deadline and max_time:
            run.deadline = min(run.deadline, now + max_time)

    if is_ahead(context.run.started, now) or (max_time and is_ahead(context.run.deadline, now + max_time)):
        context.amend(mend)


def mend_host_queue(context: RunContext, host_queue: HostQueue) -> bool:
    """Bring forward to now the jobs that are due later than any retry would be. Return whether there were any."""
    table, now = context.data.frontier(host_queue), context.now()
    longest = retry_wait(context)

    def is_early(entry: QueuedJob) -> bool:
        return is_ahead(entry.due / 1_000_000, now + (longest if entry.tries or entry.parked else 0))

    due = first = open_jobs.micros(now)
    ahead = table.items(_CHUNK, after=f"{open_jobs.micros(now + LONG_WAIT):016d}")
    for entries in chunks_of((entry for _, entry in ahead if is_early(entry)), _CHUNK):
        with context.data.store.atomic():
            open_jobs.put(context, [replace(entry, due=at) for at, entry in enumerate(entries, due)])
            table.delete([entry.key for entry in entries])
        due += len(entries)
    return due > first
