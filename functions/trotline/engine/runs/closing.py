"""The end of a run: count its pages, judge it, publish it unless it is suspect, count the entities, and say so.

Each step takes one chunk of rows and stores how far it came, so a run of any size closes across invocations.
"""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from msgspec.structs import replace

from trotline.authoring.errors import SpiderError
from trotline.engine.core.context import Engine
from trotline.engine.core.transitions import transition
from trotline.engine.entities import columns
from trotline.engine.entities.merge import Change
from trotline.engine.entities.sweep import Sweep
from trotline.engine.frontier import open_jobs
from trotline.engine.health import checks, comparison, listings, sampling
from trotline.engine.model.jobs import PageRow
from trotline.engine.model.runs import ClosingState, Phase, Run
from trotline.engine.model.stats import EntityCounts, SavedCounts
from trotline.engine.query import problem_index
from trotline.engine.query.summary import summary_of
from trotline.engine.runs import counting, publishing
from trotline.engine.runs.incidents import after_run
from trotline.engine.runs.shields import Shields
from trotline.engine.storage.data import Data, counters, run_key
from trotline.engine.storage.table import Table

T = TypeVar("T")
Changes = dict[str, Any]
_CHUNK = 250


def close(engine: Engine, spider: str) -> bool:
    """Close a spider's run as far as time allows. Return False if another worker is closing it."""
    with engine.lease(f"close/{spider}") as mine:
        closer = None
        while mine and engine.has_time() and (run := engine.data.current_runs.get(spider)) and run.state == "closing":
            if run.closing.phase == "film":
                from trotline.engine.video import capture

                if not capture.make(engine, run):
                    return False
                continue
            if closer is None or closer.phase != run.closing.phase:
                closer = _Closer(engine, run)
            with engine.data.store.atomic():
                changes = closer.step(run)
                transition(engine.data, run, **{"result": run.result, **changes})
        return mine


def send_events(engine: Engine, spider: str) -> None:
    """Publish the events that were stored with the end of a spider's run.

    Each is removed once it is sent, so a crash can repeat it but not lose it.
    """
    with engine.lease(f"events/{spider}") as mine:
        run = engine.data.current_runs.get(spider) if mine else None
        if run is None:
            return
        for event in run.events:
            engine.notifier.publish(event)
        engine.data.current_runs.update(
            spider, lambda now: now and replace(now, events=[each for each in now.events if each not in run.events])
        )


class _Closer:
    """One phase of closing a run, with a cache of what its steps look up."""

    def __init__(self, engine: Engine, run: Run) -> None:
        self.phase = run.closing.phase
        self._engine, self._data = engine, engine.data
        self._pages, self._candidates = engine.data.pages(run.spider), engine.data.removal_candidates(run.spider)
        ranks = {step: rank for rank, step in enumerate(run.steps)}
        self._change = Change(int(run.result.judged), run.data_version, (), ranks, removes=checks.may_remove(run))
        self._shields, self._sweep = Shields(engine.data, run), Sweep(engine.data, run, self._change)

    def step(self, run: Run) -> Changes:
        """Process one chunk of rows, and return what that changes in the run besides its result."""
        match run.closing.phase:
            case "count":
                return self._count(run) or self._after_count(run)
            case "shield":
                return self._shield(run) or _to("behind")
            case "behind":
                return _walk(run, self._pages, partial(counting.count_shielded, run, self._shields)) or _to("roll")
            case "roll":
                return self._roll(run) or self._compare(run) or _judge(self._engine, run)
            case "compare":
                return self._compare(run) or _judge(self._engine, run)
            case "publish":
                return self._publish(run) or _to("settle" if self._candidates.peek(1) else "audit")
            case "settle":
                return _walk(run, self._candidates, self._sweep.settle_candidates) or _to("audit")
            case "audit":
                return self._audit(run)
            case "rebuild" if self._sweep.has_rebuilds:
                return _walk(run, self._pages, self._sweep.rebuild) or _to("tidy")
            case "rebuild":
                return _to("entities")
            case "tidy":
                return _walk(run, self._candidates, self._sweep.end_rebuilds) or _to("entities")
            case "entities":
                return self._count_entities(run)
        return _end(self._engine, run)

    def _count(self, run: Run) -> Changes | None:
        found = problem_index.ProblemIndex()
        onward = _walk(run, self._pages, partial(counting.count_pages, run, found))
        problem_index.keep(self._data, run, found)
        return onward

    def _after_count(self, run: Run) -> Changes:
        changes = _to("shield" if run.result.stats.unseen else "roll")
        # A small depth keeps `Website` from the sitemaps, so what only they list is beyond that limit, and not gone.
        with suppress(SpiderError):
            if run.result.stats.missed_sitemaps and self._engine.context(run).settings.max_depth is not None:
                changes["limits"] = {"max_depth": True} | run.limits
        return changes

    def _shield(self, run: Run) -> Changes | None:
        """Extend the shields over one chunk of pages. Passes are repeated until one shields no more pages."""

        def extend(pages: Mapping[str, PageRow]) -> None:
            run.result.stats.shields_grew |= self._shields.extend(pages)

        if not (run.result.stats.absent and checks.is_whole(run)):
            return None
        if onward := _walk(run, self._pages, extend):
            return onward
        again, run.result.stats.shields_grew = run.result.stats.shields_grew, False
        return _to("shield") if again else None

    def _roll(self, run: Run) -> Changes | None:
        onward = _walk(run, self._data.roll(run.spider), partial(counting.count_roll, run))
        if (
            not onward
            and run.result.stats.reported_total
            and checks.is_whole(run)
            and (short := listings.shortfall(self._data, run))
        ):
            run.result.stats.listing, run.result.stats.reported_total, run.result.stats.listed = short
        return onward

    def _compare(self, run: Run) -> Changes | None:
        """Compare the sample of the next step that has changed pages. Return None once there is no such step."""
        step = min((step for step, changes in run.result.stats.changes.items() if changes.changed), default=None)
        if step is None or run.result.accepted:
            run.result.stats.changes = {}
            return None
        changes, shown = run.result.stats.changes.pop(step), dict(self._data.types(run.spider).items())
        # A field that the spider has given another type is meant to change in kind.
        types = {
            kind: {name: each for name, each in fields.items() if shown.get(kind, {}).get(name, each).type == each.type}
            for kind, fields in (shown | columns.staged_by(self._data, run)).items()
        }
        yields = {kind: total for kind in types if (total := run.result.stats.profile.yields.get(f"{kind}/{step}"))}
        run.result.stats.noticed += comparison.findings(
            sampling.read(self._data, run.spider, changes), changes, yields, types
        )
        return {"closing": ClosingState("compare", cursor=step)}

    def _publish(self, run: Run) -> Changes | None:
        def publish(pages: Mapping[str, PageRow]) -> None:
            found = problem_index.ProblemIndex()
            counting.count_lost(
                run, found, publishing.publish_pages(self._data, run, self._change, self._shields, pages)
            )
            problem_index.keep(self._data, run, found)

        if not run.closing.cursor:
            columns.publish(self._data, run, self._change, run.result.stats.still_given)
        has_work = run.result.stats.staged or (run.result.stats.absent and self._change.removes)
        return _walk(run, self._pages, publish) if has_work else None

    def _audit(self, run: Run) -> Changes:
        if not (run.needs_audit and self._change.removes):
            return _to("rebuild")
        entities = self._data.entities(run.spider, run.closing.type)
        if run.closing.type and (onward := _walk(run, entities, partial(self._sweep.settle, run.closing.type))):
            return onward
        return self._next_type(run) or _to("rebuild") | {"needs_audit": False}

    def _count_entities(self, run: Run) -> Changes:
        if run.closing.type and (onward := _count_type(self._data, run)):
            return onward
        if onward := self._next_type(run):
            return onward
        return _to("film") if _is_to_be_filmed(self._engine, run) else _end(self._engine, run)

    def _next_type(self, run: Run) -> Changes | None:
        kind = next(iter(self._data.types(run.spider).first(1, run.closing.type)), None)
        return (
            {"closing": ClosingState(run.closing.phase, kind, bytes_before_type=run.result.row_bytes)} if kind else None
        )


def _to(phase: Phase) -> Changes:
    return {"closing": ClosingState(phase)}


def _count_type(data: Data, run: Run) -> Changes | None:
    """Count one chunk of the current type's entities, and return None once the type is counted.

    A type that no run has written since it was last counted is not read again.
    """
    counted, found = data.counted(run.spider), problem_index.ProblemIndex()
    if not run.closing.cursor and (known := counted.get(run.closing.type)) and known.data_version < run.counts_from:
        run.result.stats.entities[run.closing.type] = EntityCounts(known.stored)
        run.result.row_bytes += known.size
        return None
    onward = _walk(run, data.entities(run.spider, run.closing.type), partial(counting.count_entities, run, found))
    problem_index.keep(data, run, found)
    if run.closing.cursor and not onward and not (counts := run.result.stats.entities[run.closing.type]).flagged:
        counted.put(
            {
                run.closing.type: SavedCounts(
                    run.data_version, counts.stored, run.result.row_bytes - run.closing.bytes_before_type
                )
            }
        )
    return onward


def _is_to_be_filmed(engine: Engine, run: Run) -> bool:
    try:
        return not (run.result.video or run.offline) and engine.context(run).settings.capture
    except SpiderError:
        return False


def _walk(run: Run, table: Table[T], take: Callable[[Mapping[str, T]], object]) -> Changes | None:
    """Pass a table's next chunk to `take`. Return the moved cursor, or None if the chunk was the last."""
    rows = table.peek(_CHUNK, run.closing.cursor)
    take(rows)
    if run.closing.phase in ("count", "publish", "entities"):
        size = (table.peek(_CHUNK, run.closing.cursor) if run.closing.phase == "publish" else rows).size()
        run.result.row_bytes = size + (
            run.result.row_bytes if run.closing.cursor or run.closing.phase == "entities" else 0
        )
    return {"closing": replace(run.closing, cursor=list(rows)[-1])} if len(rows) == _CHUNK else None


def _judge(engine: Engine, run: Run) -> Changes:
    data, profile, examples = engine.data, run.result.stats.profile, run.result.stats.examples
    profile.run, profile.whole = run.number, checks.is_whole(run)
    healthy = [] if run.result.accepted else data.healthy.get(run.spider) or []
    staged = columns.staged_by(data, run)
    types = (dict(data.types(run.spider).items()) | staged).items()
    required = {f"{kind}.{name}" for kind, fields in types for name, column in fields.items() if column.required}
    findings = [] if run.result.accepted else checks.findings(profile, healthy, required, columns.dropped_by(data, run))
    for finding in findings:
        keys = (finding.example, f"{finding.type}.{finding.field}", finding.type or "", "@lost", "@start")
        finding.example = next((examples[key] for key in keys if key in examples), "")
        if finding.type in staged and finding.field and finding.field not in staged[finding.type]:
            finding.after += (
                ", as no class that the spider yields declares it any more. If you meant that, accept the run"
            )
    findings = checks.together(findings, run.result.stats.noticed)
    if not (findings or run.fault or run.spec.only):
        data.healthy.put({run.spider: checks.remembering(healthy, profile)})
    steps = _steps_of(engine, run)
    # Claims were ranked by the steps as they were, and those of a step that was missing meanwhile ranked last.
    is_reordered = bool(run.steps) and steps != run.steps
    # An attempt that crashed may have stored an entity that its page then did not list.
    has_crashed = run.shows_as_it_goes and bool(data.store.counts(counters(run)).get("after_crash"))
    run.result.findings, run.result.judged = findings, engine.clock.now()
    return _to("entities" if findings else "publish") | {
        "steps": steps,
        "needs_audit": run.needs_audit or is_reordered or has_crashed,
    }


def _steps_of(engine: Engine, run: Run) -> list[str]:
    """Return the spider's steps by rank.

    An accepted run, or one whose spider has been removed, is closed without the spider's code and keeps its stored
    steps.
    """
    with suppress(SpiderError):
        if not run.result.accepted:
            loaded = engine.context(run).loaded
            methods = (name for name in loaded.step_ranks if inspect.isfunction(getattr(type(loaded.spider), name)))
            return [name for name in methods if not name.startswith("__")]
    return run.steps


def _end(engine: Engine, run: Run) -> Changes:
    # Each batch reads the run's row, so what only the judging needed is left out.
    counted = replace(
        run.result.stats, examples={}, still_given=[], noticed=[], profile=replace(run.result.stats.profile, yields={})
    )
    now = engine.clock.now()
    whole = replace(run.result, verdict=checks.verdict(run), finished=now, took=run.result.took or now - run.started)
    changes: Changes = {"state": "done", "closing": ClosingState("end"), "result": replace(whole, stats=counted)}
    changes |= {"paused": {}, "suspension": None, "halted": False, "offline": False}
    ended = replace(run, **changes, events=[])
    open_jobs.forget(engine.data, run.spider, up_to=run.number if run.fault else run.number - 1)
    engine.data.runs(run.spider).put({run_key(run.number): ended})
    return changes | {"incident": after_run(replace(ended, result=whole)), "events": [summary_of(engine.data, ended)]}
