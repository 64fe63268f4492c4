"""How long a failed job waits and a host is left alone, and when a run does without a host."""

from msgspec.structs import replace

from trotline.engine.core.context import Engine, RunContext
from trotline.engine.model.hosts import Host
from trotline.engine.model.jobs import HostQueue
from trotline.engine.query.waits import LONG_WAIT
from trotline.engine.util.chunks import chunks_of

LONGEST_PAUSE = 6 * 3600
_LONGEST_RETRY_WAIT = 3600
_PAUSES_FOR_HOURS = 14  # about three hours of them


def retry_wait(context: RunContext, tries: int = 20) -> float:
    """Return how many seconds a job waits after `tries` earlier failures. The default gives the longest wait."""
    first = context.settings.retry_after
    return min(first * 4.0 ** min(tries, 20), max(_LONGEST_RETRY_WAIT, first))


def wait_after(context: RunContext, host_queue: HostQueue, host: Host, *, at_length: bool) -> float:
    """Return how many seconds to pause a host for, which doubles with each consecutive pause.

    Once the host counts as unavailable, a pause lasts from ten minutes to an hour. That is after about four minutes;
    or one, if the run can do without the host; or 15 seconds, if it has never answered.
    """
    patience = 5 if not host.answered else 7 if _is_dispensable(context, host_queue, host) else 9
    if host.consecutive_pauses >= patience or at_length:
        return min(600 * 2.0 ** min(max(host.consecutive_pauses - patience, 0), 3), 3600)
    return 2.0 ** (host.consecutive_pauses - 1)


def is_given_up(context: RunContext, host_queue: HostQueue, host: Host) -> bool:
    return host.paused_until - context.now() > LONG_WAIT and _is_dispensable(context, host_queue, host)


def record_pause(context: RunContext, host_queue: HostQueue, host: Host) -> bool:
    """Record a host's long pause in the run, where it is shown and alerted on. Return whether there is one."""
    if host.paused_until - context.now() <= LONG_WAIT or is_given_up(context, host_queue, host):
        return False
    context.amend(lambda run: run.paused.update({host_queue.host: host.reason or ""}))
    return True


def end_early(engine: Engine, name: str) -> None:
    """End a host's pause, since someone asks for the run now and may have put things right.

    A pause that the site asked for with Retry-After stands.
    """

    def end(host: Host | None) -> Host | None:
        now = engine.clock.now()
        if host is None:
            return None
        if host.last > now + LONG_WAIT:  # the clock has been set back since
            return Host(last=now, gap=host.gap, answered=host.answered)
        if host.has_retry_after and host.paused_until > now:
            return None
        return replace(host, paused_until=0, consecutive_pauses=0, answered=host.answered and not host.down)

    engine.data.hosts.update(name, end)


def _is_dispensable(context: RunContext, host_queue: HostQueue, host: Host) -> bool:
    """Whether a host is down, and the run should go on without it.

    That is so for a start host while another one is up, for one that came in by a wildcard, for one that has only
    files next in line, and for any other once it has been down for hours. Among the hosts of a list of URLs, it is
    so too for one that blocks the crawl, or has turned it away for hours.
    """
    scope = context.loaded.scope
    if not host.down:
        is_one_of_many = host_queue.host in scope.listed_hosts and len(scope.listed_hosts) > 1
        is_landing = bool(scope.listed_hosts) and not scope.names(host_queue.host)  # a listed URL redirects to it
        return (is_one_of_many or is_landing) and (host.blocked or host.consecutive_pauses >= _PAUSES_FOR_HOURS)
    if scope.is_start(host_queue.host):
        others = (name for name in scope.start_hosts() if name != host_queue.host)
        for names in chunks_of(others, 100):
            rows = context.data.hosts.get_many(names)
            if any(name not in rows or not (rows[name].down and rows[name].consecutive_pauses) for name in names):
                return True
        return False
    if not scope.names(host_queue.host) or host.consecutive_pauses >= _PAUSES_FOR_HOURS:
        return True
    return all(entry.job.is_file for entry in context.data.frontier(host_queue).first(100).values())
