"""How long a host is left alone, and when a run does without it."""

from msgspec.structs import replace

from trotline.authoring.urls import host_of
from trotline.engine.context import Crawl, Engine
from trotline.engine.host_rows import Host
from trotline.engine.rows import Lane
from trotline.engine.table import chunks_of
from trotline.engine.waiting import LONG_WAIT

LONGEST_PAUSE = 6 * 3600
_HOURS_OF_STRIKES = 14  # about three hours of them


def wait_after(crawl: Crawl, lane: Lane, host: Host, *, at_length: bool) -> float:
    """Seconds, doubling with each strike. Once the host counts as staying away, from ten minutes to an hour.

    That is after about four minutes; or one, if the run can do without it; or 15 seconds, if it has never answered.
    """
    patience = 5 if not host.answered else 7 if _is_dispensable(crawl, lane, host) else 9
    if host.strikes >= patience or at_length:
        return min(600 * 2.0 ** min(max(host.strikes - patience, 0), 3), 3600)
    return 2.0 ** (host.strikes - 1)


def is_given_up(crawl: Crawl, lane: Lane, host: Host) -> bool:
    return host.paused_until - crawl.now() > LONG_WAIT and _is_dispensable(crawl, lane, host)


def tell_the_run(crawl: Crawl, lane: Lane, host: Host) -> bool:
    """Note a long pause in the run, from where it is shown and alerted. Gives whether there is one."""
    if host.paused_until - crawl.now() <= LONG_WAIT or is_given_up(crawl, lane, host):
        return False
    crawl.amend(lambda run: run.paused.update({lane.host: host.reason or ""}))
    return True


def end_early(engine: Engine, name: str) -> None:
    """Someone asks for the run now, and may have put things right. A wait that the site itself asked for stands."""

    def end(host: Host | None) -> Host | None:
        now = engine.clock.now()
        if host is None:
            return None
        if host.last > now + LONG_WAIT:  # the clock has been set back since
            return Host(last=now, gap=host.gap, answered=host.answered)
        if host.told and host.paused_until > now:
            return None
        return replace(host, paused_until=0, strikes=0, answered=host.answered and not host.down)

    engine.data.hosts.update(name, end)


def _is_dispensable(crawl: Crawl, lane: Lane, host: Host) -> bool:
    """Whether a host is down, and the run should go on without it.

    That is so for a start host while another one is up, for one that came in by a wildcard, for one that has only
    files next in line, and for any other once it has been down for hours.
    """
    scope = crawl.setup.scope
    if not host.down:
        return False
    if scope.is_start(lane.host):
        others = {host_of(job.url) for job in crawl.setup.starts} - {lane.host}
        for names in chunks_of(others, 100):
            rows = crawl.data.hosts.get_many(names)
            if any(name not in rows or not (rows[name].down and rows[name].strikes) for name in names):
                return True
        return False
    if not scope.names(lane.host) or host.strikes >= _HOURS_OF_STRIKES:
        return True
    return all(entry.job.is_file for entry in crawl.data.frontier(lane).first(100).values())
