"""The tick: start the runs that are due, and keep the open ones moving."""

from collections.abc import Mapping
from datetime import datetime

from cronsim import CronSim

from trotline.authoring.settings import Settings
from trotline.engine import runs
from trotline.engine.context import Engine
from trotline.engine.rows import Run

# Ticks come a minute apart, give or take. Without slack, a tick that is a moment early would cost a whole minute.
_SLACK = 15


def next_start(settings: Settings, latest: Run) -> float | None:
    """When the run after `latest` is due; None for a spider that runs only when asked."""
    if settings.every is None:
        return None
    if isinstance(settings.every, str):
        due = next(CronSim(settings.every, datetime.fromtimestamp(latest.started, settings.timezone))).timestamp()
    else:
        due = latest.started + settings.every - _SLACK if latest.number else latest.started
    return max(due, (latest.finished or 0) + settings.min_interval) if latest.number else due


def tick(engine: Engine, spiders: Mapping[str, Settings]) -> None:
    """Safe to run twice at once. One spider's trouble holds up no other, and is raised at the end."""
    agenda = dict(engine.data.agenda.items())
    errors = []
    for name in {**spiders, **agenda}:
        try:
            run = agenda.get(name)
            if name in spiders:
                run = _start_if_due(engine, name, spiders[name], run)
            if run and (run.is_open or run.alerts):
                runs.advance(engine, name, offer=True)
        except Exception as error:
            errors.append(error)
    if errors:
        raise errors[0]


def _start_if_due(engine: Engine, name: str, settings: Settings, seen: Run | None) -> Run | None:
    now = engine.clock.now()

    def start(latest: Run | None) -> Run | None:
        # A cron spider's first run is at the first match after it was deployed, so that moment is kept.
        known = latest or Run(name, 0, 0, "done", now)
        due = None if known.is_open else next_start(settings, known)
        if due is not None and now >= due:
            return runs.next_run(known, name, now)
        return None if latest else known

    return seen if start(seen) is None else engine.data.agenda.update(name, start)
