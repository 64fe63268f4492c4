"""The tick: tell the operator what is wrong, start the runs that are due, and keep the open ones moving."""

import math
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from functools import partial

from cronsim import CronSim
from msgspec.structs import replace

from trotline.authoring.settings import Settings
from trotline.authoring.urls import absolute
from trotline.engine.core.context import Engine
from trotline.engine.fetch import logins
from trotline.engine.frontier.skew import is_ahead
from trotline.engine.model.deliveries import Deliveries
from trotline.engine.model.runs import Run, RunSpec, Suspension
from trotline.engine.operations import alerts, deliveries, pruning
from trotline.engine.operations.schedule_cache import ScheduleCache, invalidate
from trotline.engine.runs import lifecycle
from trotline.engine.storage.data import counters

# Ticks come a minute apart, give or take. Without slack, a tick that is a moment early would cost a whole minute.
_SLACK = 15
_TRIES_UNTIL_ALERT = 2  # one failure of a destination is no news

Charging = Callable[[str], AbstractContextManager[object]]
"""A context manager that is entered around the work for a run, with the name of that run's counters."""


def next_start(settings: Settings, latest: Run, now: float = math.inf) -> float | None:
    """Return when the run after `latest` is due, or None for a spider that runs only when asked.

    Nobody knows when a run really was whose times lie in the future, so the next one is due `now`.
    """
    if settings.every is None or latest.unfinished:
        return None
    if is_ahead(latest.schedule_base, now) or is_ahead(latest.result.finished, now):
        return now
    if isinstance(settings.every, str):
        # In the hour that the end of daylight saving repeats, CronSim gives times from its first passing.
        matches = CronSim(settings.every, datetime.fromtimestamp(latest.schedule_base, settings.timezone))
        due = next(at for at in map(datetime.timestamp, matches) if at > latest.schedule_base)
    else:
        due = latest.schedule_base + settings.every - _SLACK if latest.number else latest.schedule_base
    return max(due, (latest.result.finished or 0) + settings.min_interval) if latest.number else due


def tick(
    engine: Engine,
    spiders: Mapping[str, Settings],
    *,
    others: bool = True,
    charging: Charging = nullcontext,
    schedule_cache: ScheduleCache | None = None,
    specs: Mapping[str, RunSpec] = {},
    deliver: Callable[[list[str]], None] = lambda _: None,
) -> None:
    """Send alerts, start the runs that are due, and move the open ones on. This is safe to run twice at once.

    One spider's error holds up no other, and is raised at the end. `specs` says where a laptop's spiders are.
    With `others`, the tick also covers the runs of spiders that are not in `spiders`. With `schedule_cache`, it
    covers only what is due. `deliver` is to start the due deliveries of some spiders, and not to wait for them.
    """
    if schedule_cache:
        seen = schedule_cache.runs(engine, spiders)
    else:
        stored = engine.data.current_runs.items() if others else engine.data.current_runs.get_many(spiders).items()
        seen = dict.fromkeys(spiders) | dict(stored)
    current_runs = {name: run for name, run in sorted(seen.items()) if run}
    now = engine.clock.now()
    expected = {
        name: alerts.Expected(absolute("".join(spiders[name].url[:1])) or "", next_start(spiders[name], run, now))
        for name, run in current_runs.items()
        if name in spiders
    }
    # Alerts come first, or a new run could hide how the last one ended.
    all_sent, delivering, next_delivery = False, dict[str, Deliveries](), dict[str, float]()

    def send_alerts() -> None:
        nonlocal all_sent
        delivering.update(deliveries.register(engine.data, {name: spiders[name] for name in expected}))
        all_sent = alerts.send_due(engine, current_runs, expected)

    def start_deliveries() -> None:
        for name, rows in engine.data.deliveries.get_many(delivering).items():
            times = (deliveries.due_at(engine.data, seen[name], row, now) for row in deliveries.active(rows).values())
            next_delivery[name] = min(times, default=math.inf)
        if due := [name for name, at in next_delivery.items() if at <= now]:
            deliver(due)

    def alert_of_deliveries() -> None:
        alerts.send_about_deliveries(engine, delivering, tries=_TRIES_UNTIL_ALERT)

    being_pruned = set[str]()

    def see_to(name: str, run: Run | None) -> None:
        if run and name in spiders and _is_being_pruned(engine, run, spiders[name], charging):
            being_pruned.add(name)
            _see_to(engine, name, None, RunSpec(), run, charging, schedule_cache)  # which starts no run
        else:
            _see_to(engine, name, spiders.get(name), specs.get(name, RunSpec()), run, charging, schedule_cache)

    chores: list[Callable[[], None]] = [send_alerts, alert_of_deliveries, start_deliveries]
    chores += [partial(see_to, name, run) for name, run in seen.items()]
    errors = []
    for chore in chores:
        try:
            chore()
        except Exception as error:
            errors.append(error)
    if errors:
        raise errors[0]
    if schedule_cache and all_sent:
        for name, run in current_runs.items():
            if not (run.is_open or run.events or name in being_pruned):
                due = expected[name].due if name in expected else None
                schedule_cache.leave(name, until=min(due or math.inf, next_delivery.get(name, math.inf)))


def _is_being_pruned(engine: Engine, run: Run, settings: Settings, charging: Charging) -> bool:
    if settings.prune_after is None:
        return False
    with charging(counters(run)):
        return pruning.when_due(engine, run, settings)


def _see_to(
    engine: Engine,
    name: str,
    settings: Settings | None,
    spec: RunSpec,
    run: Run | None,
    charging: Charging,
    schedule_cache: ScheduleCache | None,
) -> None:
    if settings:
        run = _start_if_due(engine, name, settings, spec, run)
    if run and (suspension := run.suspension) and _is_mended(engine, name, suspension):
        if schedule_cache:  # its host queues are idle for as long as it is suspended
            invalidate(engine)
            schedule_cache.idle_until.clear()
        engine.data.current_runs.update(
            name, lambda now: replace(now, suspension=None) if now and now.suspension == suspension else None
        )
    if run and (run.is_open or run.events):
        with charging(counters(run)):
            lifecycle.advance(
                engine, name, offer=True, idle_until=schedule_cache.idle_until if schedule_cache else None
            )


def _is_mended(engine: Engine, name: str, suspension: Suspension) -> bool:
    """Whether the secret or the password that a run waits for has come."""
    if suspension.secret:
        return not engine.secrets.missing([suspension.secret])
    if suspension.used and logins.hash_of_secrets(engine, name, suspension.used[0]) not in (None, suspension.used[1]):
        return True
    return suspension.by == "login" and logins.hash_of(name, engine.credentials(name)) not in (
        None,
        suspension.password,
    )


def _start_if_due(engine: Engine, name: str, settings: Settings, spec: RunSpec, seen: Run | None) -> Run | None:
    now = engine.clock.now()

    def start(latest: Run | None) -> Run | None:
        # A cron spider's first run is at the first match after it was deployed, so that moment is kept.
        if latest and not (latest.number or latest.unfinished) and is_ahead(latest.schedule_base, now):
            latest = None
        known = latest or Run(name, 0, "done", now, now)
        due = None if known.is_open or known.is_held(now) else next_start(settings, known, now)
        if due is not None and now >= due:
            return lifecycle.next_run(engine, known, name, spec, now)
        return None if latest else known

    return seen if start(seen) is None else engine.data.current_runs.update(name, start)
