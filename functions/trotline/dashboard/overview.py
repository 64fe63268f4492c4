"""Each spider at a glance: how it is, what is wrong, and what can be done about it."""

import time
from collections import defaultdict, deque
from functools import partial

from msgspec.structs import asdict

from trotline.dashboard.memo import Memo
from trotline.dashboard.places import Place, Schedule
from trotline.engine import alerts
from trotline.engine.data import counters, run_key
from trotline.engine.host_rows import Host
from trotline.engine.records import Record
from trotline.engine.results import state_of
from trotline.engine.run_rows import Run, Sample, Told, Trouble
from trotline.engine.samples import sample_of
from trotline.engine.threads import side_by_side
from trotline.engine.troubles import SUBJECTS
from trotline.engine.wording import held_text
from trotline.local.steering import without_spiders

_RECENT_RUNS = 14
_MOST_HOSTS = 500


class Overview:
    def __init__(self, place: Place) -> None:
        self._place = place
        self._data = place.data
        self._memo = Memo()
        self._readings: defaultdict[str, deque[tuple[int, Sample]]] = defaultdict(lambda: deque(maxlen=100))

    def read(self) -> Record:
        place, now = self._place, time.time()
        agenda = dict(self._data.agenda.items())
        schedules, faults = place.listing(agenda)
        # The tick notes how long a run has stood still. A laptop may have had no tick for days.
        told = self._data.told.get_many([name for name, run in agenda.items() if run.is_open and place.is_stack])
        spiders: list[Record] = []

        def look_at(name: str) -> None:
            run = agenda.get(name) or Run(name, 0, "done", now, now)
            spiders.append(self._spider(run, schedules.get(name), told.get(name), unsure=bool(faults)))

        side_by_side(look_at, list({*agenda, *schedules}), self._data.store.width)
        spiders.sort(key=lambda spider: spider["name"])
        about = {"name": place.name, "stack": place.is_stack, "pace": place.pace, "batch": place.batch}
        return {"place": about, "now": now, "faults": faults, "spiders": spiders}

    def _spider(self, run: Run, schedule: Schedule | None, told: Told | None, *, unsure: bool) -> Record:
        neglect = self._place.neglect(run) if run.is_open and not run.held else None
        state, trouble = state_of(run), self._trouble(run, schedule, told)
        if neglect and trouble:
            trouble = Trouble(trouble.kind, [*trouble.lines, neglect], [])
        elif neglect:
            state, trouble = "interrupted", Trouble("interrupted", [neglect], [])
        elif run.unfinished:
            trouble = Trouble(state, [f"Unless it is still under way, run that `trotline {run.unfinished}` again."], [])
        elif run.is_open and (run.halted or run.state == "closing"):
            state = "closing"
        ended = self._memo.get(("ended", run.spider), partial(self._ended, run), version=version_of(run))
        # Read each time, since a correction changes its counts, and leaves no mark on an open run.
        counted = self._data.last_ended(run) or run if run.is_open else run
        has_code = bool(schedule or run.spec.url or unsure)
        return {
            "name": run.spider,
            "url": run.spec.url,
            "state": state,
            "trouble": trouble
            and {"kind": trouble.kind, "subject": SUBJECTS.get(trouble.kind, trouble.kind), "lines": trouble.lines},
            "run": outline(run) | (self._progress(run) if run.is_open else {}) if run.number else None,
            "recent": [{"number": each.number, "state": each.result.verdict} for each in ended],
            "entities": outline(counted)["entities"],
            "unpublished": _unpublished(run),
            "hosts": self._paused_hosts(run) if run.is_open else [],
            "schedule": schedule and schedule._asdict(),
            "has_code": has_code,
            "part": run.spec.only.url + run.spec.only.route
            if run.spec.only and not (trouble and trouble.kind == "late")
            else None,
            "actions": [] if run.unfinished else _actions(run, idle=bool(neglect), has_code=has_code),
            "version": repr(version_of(run)),
        }

    def _trouble(self, run: Run, schedule: Schedule | None, told: Told | None) -> Trouble | None:
        moved = Told(progress_at=max(told.progress_at, run.started) if told else time.time())
        expected = alerts.Expected(run.spider, schedule.next_run) if schedule and self._place.is_stack else None
        trouble = alerts.trouble_of(without_spiders(self._data), run, moved, expected)
        # How the last run ended is no longer the news once another is under way.
        return None if run.is_open and trouble is run.trouble else trouble

    def _ended(self, run: Run) -> list[Run]:
        numbers = range(max(run.number - _RECENT_RUNS, 0) + 1, run.number + 1)
        return [each for _, each in sorted(self._data.runs(run.spider).get_many([*map(run_key, numbers)]).items())]

    def _progress(self, run: Run) -> Record:
        readings = self._readings[run.spider]
        latest = sample_of(time.time(), self._data.store.counts(counters(run)))
        readings.append((run.revision, latest))
        oldest = latest.at - 3 * self._place.batch
        first = next(each for revision, each in readings if revision == run.revision and each.at >= oldest)
        seconds = latest.at - first.at
        is_known = seconds > (2 * self._place.pace if latest.done > first.done else self._place.batch)
        return latest._asdict() | {"rate": (latest.done - first.done) / seconds if is_known else None}

    def _paused_hosts(self, run: Run) -> list[Record]:
        def read() -> dict[str, Host]:
            names = [lane.host for lane in self._data.lanes_of(run) if not lane.is_archive]
            return self._data.hosts.get_many({*names[:_MOST_HOSTS], *run.paused})

        hosts = self._memo.get(
            ("hosts", run.spider), read, version=(run.state, run.paused), seconds=3 * self._place.pace
        )
        return [
            {"host": name, "until": host.paused_until, "why": host.reason or run.paused.get(name), "told": host.told}
            for name, host in sorted(hosts.items())
            if host.paused_until > time.time() or name in run.paused
        ]


def version_of(run: Run) -> tuple[object, ...]:
    """It changes when a run opens or ends, and with a correction."""
    return run.number, run.started, run.revision, run.edition, run.result.finished


def outline(run: Run) -> Record:
    outcomes = {} if run.is_open else run.result.tally.outcomes
    return {
        "number": run.number,
        "revision": run.revision,
        "state": state_of(run),
        "open": run.is_open,
        "started": run.started,
        "finished": run.result.finished,
        "outcomes": outcomes,
        "entities": {} if run.is_open else {kind: asdict(census) for kind, census in run.result.tally.entities.items()},
        "done": sum(outcomes.values()),
        "failed": outcomes.get("failed", 0) + outcomes.get("unparsed", 0),
        "held": run.held and run.held.reason,
    }


def _unpublished(run: Run) -> str | None:
    """Why the entities and their flags are not what the latest run found, if they are not."""
    if run.is_open and not run.shows_as_it_goes:
        return f"Run {run.number} is open. What it finds shows here once it has ended, unless it is suspect."
    return f"Run {run.number} is suspect. {held_text(run)}" if run.result.findings and not run.is_open else None


def _actions(run: Run, *, idle: bool, has_code: bool) -> list[str]:
    outcomes, working = run.result.tally.outcomes, run.state != "closing" and not run.halted
    if run.is_open:
        offered: dict[str, object] = {
            "resume": has_code and (idle or (working and (run.held or run.paused))),
            "pause": working and not (run.held or idle),
            "cancel": working or (idle and run.state != "closing"),
        }
    else:
        flagged = any(census.flagged for census in run.result.tally.entities.values())
        lacking = any(map(outcomes.get, ("failed", "unparsed", "missing", "unfetched")))
        offered = {
            "retry": has_code and (run.resumable or lacking),
            "reparse": has_code and (run.result.findings or flagged or outcomes.get("unparsed")),
            "accept": run.result.findings,
            "crawl": has_code,
        }
    return [action for action, is_offered in offered.items() if is_offered]
