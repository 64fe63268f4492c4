"""Safe changes to a spider's latest run, and turns at the work that only one worker may do."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from secrets import token_hex
from typing import Any

from msgspec.structs import replace

from trotline.engine.context import Engine
from trotline.engine.data import Data
from trotline.engine.rows import Lease
from trotline.engine.run_rows import Run

_AFTER_DEADLINE = 20  # by then a worker has been stopped


def pass_on(data: Data, run: Run, **changes: Any) -> None:
    """Take a step from just the point where `run` stood, unless someone else has taken one meanwhile."""

    def step(current: Run | None) -> Run | None:
        if current is None or _position(current) != _position(run):
            return None
        return replace(current, **{"cursor": "", **changes, "events": current.events + changes.get("events", [])})

    data.agenda.update(run.spider, step)


def _position(run: Run) -> object:
    return run.revision, run.edition, run.state, run.phase, run.type, run.cursor


@contextmanager
def lease(engine: Engine, name: str) -> Iterator[bool]:
    """Gives whether this worker has the turn. It never waits.

    A worker without a deadline is a laptop's, whose spider's lock keeps other processes out, so nothing is stored.
    """
    holder = token_hex(8)
    if engine.leases.setdefault(name, holder) != holder:
        yield False
        return
    try:
        if engine.deadline == math.inf:
            yield True
        else:
            yield from _stored_lease(engine, name, Lease(holder, engine.deadline + _AFTER_DEADLINE))
    finally:
        del engine.leases[name]


def _stored_lease(engine: Engine, name: str, mine: Lease) -> Iterator[bool]:
    leases = engine.data.leases
    leases.update(name, lambda found: mine if found is None or found.until < engine.clock.now() else None)
    # Read back, since a write that was sent twice reports that it lost to itself.
    if leases.get(name) != mine:
        yield False
        return
    try:
        yield True
    finally:
        leases.update(name, lambda found: Lease() if found == mine else None)
