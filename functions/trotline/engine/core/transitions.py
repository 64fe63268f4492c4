"""Moving a spider's latest run from one state to the next, when several workers may try at once."""

from typing import Any

from msgspec.structs import replace

from trotline.engine.model.runs import Run
from trotline.engine.storage.data import Data


def transition(data: Data, run: Run, **changes: Any) -> None:
    """Store changes to a run, unless another worker has moved it on from where `run` stood. New `events` are added."""

    def step(current: Run | None) -> Run | None:
        if current is None or _position(current) != _position(run):
            return None
        return replace(current, **changes | {"events": current.events + changes.get("events", [])})

    data.current_runs.update(run.spider, step)


def _position(run: Run) -> object:
    return run.revision, run.data_version, run.state, run.requeue.cursor, run.seeded, run.plan, run.closing
