"""A run's counters over time, for its charts. They are noted at each tick, and so cost a batch nothing."""

from collections.abc import Mapping

from trotline.engine.core.context import RunContext
from trotline.engine.model.runs import Run
from trotline.engine.model.stats import Sample
from trotline.engine.storage.data import run_key

_SPACING = 0.01  # of the run's age, so that a run of a month has about 1,100


def sample_of(at: float, counts: Mapping[str, int]) -> Sample:
    return Sample(round(at, 2), *(counts.get(name, 0) for name in ("done", "queued", "failed", "bytes")))


def note(context: RunContext, counts: Mapping[str, int], *, always: bool = False) -> None:
    now, (revision, last) = context.now(), context.loaded.sampled
    if always or revision != context.run.revision or now - last >= max(_SPACING * (now - context.run.started), 1):
        context.data.samples(context.name).put({sample_key(context.run, now): sample_of(now, counts)})
        context.loaded.sampled = context.run.revision, now


def sample_key(run: Run, at: float) -> str:
    return f"{run_key(run.number)}/{at:014.2f}"
