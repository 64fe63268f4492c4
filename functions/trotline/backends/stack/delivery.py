"""Having a stack deliver now, and watching until it has."""

import time
from collections.abc import Callable

from trotline.aws.stack import Stack
from trotline.engine.operations import deliveries
from trotline.engine.storage.data import Data

_POLL = 1.0
_PATIENCE = 400  # seconds without progress, which is longer than a killed function keeps its lease


def now(stack: Stack, spider: str, note: Callable[[str], None], *, from_start: bool, to: str | None) -> None:
    data, ids = Data(stack.store), stack.command("deliver", spider, from_start=from_start, to=to)["destinations"]
    seen, moved = None, time.monotonic()
    while True:
        run, rows = data.current_runs.get(spider), deliveries.active(data.deliveries.get(spider))
        if all(deliveries.due_at(data, run, rows[id], time.time()) for id in ids if id in rows):
            return
        if rows != seen:
            seen, moved = rows, time.monotonic()
        elif time.monotonic() > moved + _PATIENCE:
            note("The delivery has stopped moving. Read the log of the stack's delivery function.")
            return
        time.sleep(_POLL)


def after_edit(stack: Stack, spider: str) -> None:
    if deliveries.active(Data(stack.store).deliveries.get(spider)):
        stack.command("deliver", spider)
