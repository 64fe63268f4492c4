"""Telling the operator: one message for each kind of trouble across all spiders, at most daily, and when it is over."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from trotline.engine import troubles
from trotline.engine.context import Engine
from trotline.engine.data import counters
from trotline.engine.ports import Alert
from trotline.engine.redaction import redacted
from trotline.engine.run_rows import Run, Told, Trouble
from trotline.engine.skew import is_ahead
from trotline.engine.waiting import waits
from trotline.engine.wording import iso, printable

_DAY = 86400
_PATIENCE = 15 * 60
_RECOVERED = "recovered"
_MOST_IN_FULL, _BYTES_OF_EACH = 15, 12_000  # SNS takes 256 KB


class Expected(NamedTuple):
    """A spider that is deployed or watched."""

    url: str
    due: float | None
    """When its next run should start."""


def review(engine: Engine, agenda: Mapping[str, Run], expected: Mapping[str, Expected]) -> bool:
    """Gives whether all has been told, which it may not be if another worker is at it.

    Each message is sent before it is recorded: a crash can repeat an alert, but not lose one.
    """
    data = engine.data
    told = data.told.get_many(agenda)
    watched = {name: run for name, run in agenda.items() if name in expected or run.spec.url}
    moved = {name: _with_progress(engine, run, _past(engine, told.get(name, Told()))) for name, run in watched.items()}
    found = {name: trouble_of(engine, run, moved[name], expected.get(name)) for name, run in watched.items()}
    news = {name: _news(engine, watched[name], moved[name], trouble) for name, trouble in found.items()}
    changed = {name: row for name, (row, _) in news.items() if row != told.get(name, Told())}
    if not changed:
        return True
    with engine.lease("alerts") as mine:
        if not mine or data.told.get_many(agenda) != told:
            return False
        groups = defaultdict(list)
        for name in changed:
            groups[news[name][1]].append(name)
        for kind, names in groups.items():
            if kind:
                # Things may have changed by the time that a crash is made good, and what was sent must be put right.
                unsure = {name: _unsure(moved[name], found[name]) for name in names}
                data.told.put(unsure)
                current = {
                    name: replace(each, lines=redacted(data, watched[name], each.lines))
                    for name in names
                    if (each := found[name])
                }
                engine.notifier.alert(_alert(engine, kind, current) if current else _recovery(engine, unsure))
            data.told.put({name: changed[name] for name in names})
    return True


def _past(engine: Engine, told: Told) -> Told:
    """Leave out the times from a clock that was ahead, which would hold back alerts until they came."""
    now = engine.clock.now()
    told = replace(told, at={kind: at for kind, at in told.at.items() if not is_ahead(at, now)})
    return replace(told, progress_at=now) if is_ahead(told.progress_at, now) else told


def _unsure(told: Told, trouble: Trouble | None) -> Told:
    return replace(told, unsure=trouble.kind if trouble else told.unsure or told.kind)


def _with_progress(engine: Engine, run: Run, told: Told) -> Told:
    """Progress is noted every five minutes at most, which is a write that a moving run does not need each minute."""
    now = engine.clock.now()
    if not run.is_open or now - told.progress_at < _PATIENCE / 3:
        return told
    done = engine.data.store.counts(counters(run)).get("done", 0)
    progress = f"{run.revision} {run.state} {run.requeue.cursor} {run.closing} {done} {bool(run.held)}"
    return told if progress == told.progress else replace(told, progress=progress, progress_at=now)


def trouble_of(engine: Engine, run: Run, told: Told, expected: Expected | None) -> Trouble | None:
    data, now = engine.data, engine.clock.now()
    if run.is_open and (trouble := troubles.of_open_run(data, run)):
        return trouble
    if run.is_open and not run.held and now - told.progress_at > _PATIENCE:
        soonest = min((wait.until for wait in waits(data, run)), default=0)
        if soonest < now - _PATIENCE / 2:
            lines = [f"Run {run.number} has not moved since {iso(told.progress_at)}.", *troubles.next_url(data, run)]
            return Trouble("stalled", lines, ["status"])
    if expected and expected.due and not run.held and told.copied != run.number:
        # A run that overruns its turn is not news until it has taken as long again.
        grace = max(expected.due - run.anchor, 3600) if run.is_open else _PATIENCE
        if now - expected.due > grace:
            why = f"run {run.number} is still open" if run.is_open else "the schedule was not running"
            lines = [f"The run that was due at {iso(expected.due)} did not start: {why}.", f"  of {expected.url}"]
            return Trouble("late", lines, ["status"])
    return run.trouble


def _news(engine: Engine, run: Run, told: Told, trouble: Trouble | None) -> tuple[Told, str | None]:
    """What the operator will have been told, and the kind of message that tells them, if one is due."""
    now = engine.clock.now()
    kind = trouble.kind if trouble else _RECOVERED
    last = told.at.get(kind, 0)
    if trouble is None:
        # Holding back a second recovery in a day keeps a spider that flaps from alerting with each run.
        due = told.kind is not None and now - last >= _DAY
    else:
        # What the last run showed is not repeated while the next is finding out whether it still holds.
        is_old = trouble is run.trouble and kind == told.kind and (run.result.finished or 0) <= last
        still_so = not is_old or kind == "suspect"
        due = told.kind is None or (now - last >= _DAY and still_so)
    if not (due or told.unsure):
        return told, None
    return replace(told, kind=trouble.kind if trouble else None, at=told.at | {kind: now}, unsure=None), kind


def _alert(engine: Engine, kind: str, found: Mapping[str, Trouble]) -> Alert:
    lines = [engine.notifier.title]
    for name, trouble in list(found.items())[:_MOST_IN_FULL]:
        said = "\n".join(f"  {printable(line)}" for line in trouble.lines[:30])
        lines += ["", name, *said.encode()[:_BYTES_OF_EACH].decode(errors="ignore").splitlines()]
        lines += [_command_line(command, name, engine.notifier.where) for command in trouble.commands]
    if rest := list(found)[_MOST_IN_FULL:]:
        lines += ["", f"The same goes for {', '.join(rest[:500])}.", f"  trotline status {engine.notifier.where}"]
    return _message(troubles.SUBJECTS[kind], list(found), lines)


def _command_line(command: str, spider: str, where: str) -> str:
    verb, *flags = command.split()
    return " ".join(["  trotline", verb, spider, *flags, where])


def _recovery(engine: Engine, told: Mapping[str, Told]) -> Alert:
    lines = [
        f"{name} has recovered from: {troubles.SUBJECTS[row.unsure or '']}." for name, row in list(told.items())[:500]
    ]
    return _message(
        _RECOVERED, list(told), [engine.notifier.title, "", *lines, f"  trotline status {engine.notifier.where}"]
    )


def _message(subject: str, spiders: list[str], lines: list[str]) -> Alert:
    who = spiders[0] if len(spiders) == 1 else f"{len(spiders)} spiders"
    return Alert(f"{who}: {subject}", "\n".join(printable(line.rstrip()) for line in lines))
