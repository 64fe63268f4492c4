"""Whether a spider's runs take longer than its schedule allows, because of the delay alone.

It is worked out from requests and not from a run's length, which includes pauses and a first crawl's one-off work.
"""

import math
import statistics
from collections.abc import Mapping
from datetime import datetime
from itertools import islice, pairwise
from typing import Literal, NamedTuple, get_args
from urllib.parse import quote, unquote
from zoneinfo import ZoneInfo

from cronsim import CronSim

from trotline.authoring.urls import host_of
from trotline.engine.http.robots_rules import Rules
from trotline.engine.model.runs import Run
from trotline.engine.model.timetable import Timetable
from trotline.engine.storage.data import Data, counters, run_key

Repeat = Literal["always", "changed", "expired"]
"""When a request is made again: in every run, because its stamp had changed, or only once its trust has run out."""

_PREFIX = "asked/"
_RUNS_READ = 10
_LIMITS = {"max_pages", "max_time", "max_items", "max_depth"}
_SPANS = [0.5 + (step + 0.5) / 32 for step in range(16)]  # trust lasts between half of max_age and all of it
_POINTS = [(step + 0.5) / 8 for step in range(8)]


class Overrun(NamedTuple):
    """What each run asks of the host that takes it longest. Times are in seconds."""

    host: str
    requests: int
    delay: float
    is_crawl_delay: bool
    """Whether robots.txt sets the delay."""
    takes: float
    interval: float
    """The usual time between two starts of the schedule."""
    max_age: float | None
    """The `max_age` in force, if a longer one would be enough."""


def counter_for(origin: str, repeat: Repeat) -> str:
    return f"{_PREFIX}{repeat}/{quote(origin, safe=':/')}"  # brackets would be read as an index on a stack


def origins_in(counts: Mapping[str, int]) -> set[str]:
    return {unquote(name.split("/", 2)[2]) for name in counts if name.startswith(_PREFIX)}


def overrun_of(data: Data, latest: Run, timetable: Timetable | None) -> Overrun | None:
    """Return how a spider's runs overrun its schedule, or None if they are not known to.

    The latest whole run is judged, and the latest run. If that is open or was cut short, it shows too few requests.
    """
    if timetable is None or latest.unfinished:
        return None
    keys = [run_key(number) for number in range(max(latest.number - _RUNS_READ, 1), latest.number)]
    runs = [latest, *(run for _, run in sorted(data.runs(latest.spider).get_many(keys).items(), reverse=True))]
    whole = next((run for run in runs if _is_whole(run)), latest)
    interval, found = _interval(timetable, latest.started), []
    for run in [latest] if whole is latest else [latest, whole]:
        before = next((each for each in runs if each.number < run.number and _is_whole(each)), None)
        found += _by_host(data, run, timetable, interval, run.started - before.started if before else math.inf)
    return max((each for each in found if each.takes > interval), key=lambda each: each.takes, default=None)


def _is_whole(run: Run) -> bool:
    return not (run.is_open or run.fault or run.spec.only or (run.limits and run.spec.options.keys() & _LIMITS))


def _by_host(data: Data, run: Run, timetable: Timetable, interval: float, since_last: float) -> list[Overrun]:
    counts = data.store.counts(counters(run))
    origins = origins_in(counts)
    robots = data.robots.get_many(origins) if timetable.agent is not None else {}
    all_stamped = sum(counts.get(counter_for(each, kind), 0) for each in origins for kind in ("changed", "expired"))
    found = []
    for host in sorted(set(map(host_of, origins))):
        own = [origin for origin in origins if host_of(origin) == host]
        always, changed, expired = (
            sum(counts.get(counter_for(origin, repeat), 0) for origin in own) for repeat in get_args(Repeat)
        )
        # Pages on trust are not counted by host, so each host is given its share of them.
        share = (changed + expired) / all_stamped if all_stamped else len(own) == len(origins)
        trustable = changed + expired + share * run.result.stats.trusted
        rules = [Rules(robots[origin].text, timetable.agent or "") for origin in own if origin in robots]
        asked = max((each.delay for each in rules), default=0)
        delay = max(timetable.delay, asked)
        requests = always + trustable
        for _ in range(50):  # from a first crawl on: a long run lets more expire, which keeps the next one long
            apart = max(interval, requests * delay)
            # After a break of more than twice that, more had changed than will between two scheduled runs.
            usual = changed * min(2 * apart / max(since_last, 1), 1)
            requests = always + usual + (trustable - usual) * _expiring(apart, requests * delay, timetable.max_age)
        max_age = timetable.max_age if (always + usual) * delay < interval else None
        is_crawl_delay = asked >= timetable.delay
        found.append(Overrun(host, round(requests), delay, is_crawl_delay, round(requests) * delay, interval, max_age))
    return found


def _expiring(interval: float, takes: float, max_age: float) -> float:
    """Return the share of trusted pages that each run asks for again, if runs start so far apart and take so long.

    A page is asked for at any point of a run, and its trust is looked at when a run starts.
    """
    lasts = (span * max_age + point * takes for span in _SPANS for point in _POINTS)
    return statistics.fmean(1 / max(math.ceil(each / interval), 1) for each in lasts)


def _interval(timetable: Timetable, now: float) -> float:
    if not isinstance(timetable.every, str):
        return timetable.every
    matches = CronSim(timetable.every, datetime.fromtimestamp(now, ZoneInfo(timetable.timezone)))
    starts = map(datetime.timestamp, islice(matches, 61))
    return statistics.median_high([later - start for start, later in pairwise(starts)] or [math.inf])
