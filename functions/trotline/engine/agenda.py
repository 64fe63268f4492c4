"""Moving a spider's latest run from one state to the next, when several workers may try at once."""

from typing import Any

from msgspec.structs import replace

from trotline.engine.data import Data
from trotline.engine.run_rows import Run


def pass_on(data: Data, run: Run, **changes: Any) -> None:
    """Store changes to a run, unless another worker has moved it on from where `run` stood. New `events` are added."""

    def step(current: Run | None) -> Run | None:
        if current is None or _position(current) != _position(run):
            return None
        return replace(current, **changes | {"events": current.events + changes.get("events", [])})

    data.agenda.update(run.spider, step)


def _position(run: Run) -> object:
    return run.revision, run.edition, run.state, run.requeue.cursor, run.closing
