"""What an open run is waiting for, as anyone who can read the store sees it."""

from typing import NamedTuple

from trotline.engine.data import Data
from trotline.engine.host_rows import Host
from trotline.engine.run_rows import Run

LONG_WAIT = 300
"""A host that is paused for longer than this pauses the run, and a command stops waiting for it."""


class Wait(NamedTuple):
    until: float
    host: str
    why: str
    down: bool
    asked: bool = False
    """The site itself set its length."""


def waits(data: Data, run: Run) -> list[Wait]:
    """For each host that has open jobs: when the next can start. Soonest first."""
    found = []
    for lane in data.lanes_of(run):
        for entry in data.frontier(lane).first(1).values():
            host = data.hosts.get(lane.host) or Host()
            reasons = (
                (host.paused_until, pause_text(host)),
                (0 if entry.parked else entry.due / 1_000_000, "a page that failed is tried again"),
                (host.ready_at(), f"it takes one request every {host.spacing():g} s"),
            )
            until, why = max(reasons)
            is_pause = until == host.paused_until
            found.append(Wait(until, lane.host, why, host.down and is_pause, host.told and is_pause))
    return sorted(found)


def pause_text(host: Host) -> str:
    """Why a host is paused."""
    reason = host.reason or "it is paused"
    return f"{reason}, and the site asked for this wait" if host.told else reason


def is_stalled(data: Data, run: Run, now: float) -> bool:
    """Whether the run cannot go on for five minutes."""
    if run.held and not run.halted:
        return True
    if run.state != "running" or run.halted or (run.deadline and run.deadline < now + LONG_WAIT):
        return False
    found = waits(data, run)
    # A host that is down and has not paused the run is given up, and its jobs are about to end.
    return bool(found) and all(
        wait.until > now + LONG_WAIT and (not wait.down or wait.host in run.paused) for wait in found
    )


def is_reparsing(data: Data, run: Run) -> bool:
    """Whether an open run is still at the reparse that it was given."""
    if run.offline or run.state != "running":
        return not (run.offline and run.held)
    return any(data.frontier(lane).first(1) for lane in data.lanes_of(run) if lane.is_archive)
