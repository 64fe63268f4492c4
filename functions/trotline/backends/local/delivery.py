"""Delivering after a local command. Nothing of `trotline.delivery` is imported unless a spider has a destination."""

import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path

from trotline.authoring.errors import SpiderError, TrotlineError
from trotline.authoring.settings import Settings, settings_of
from trotline.engine.core.context import Engine
from trotline.engine.core.ports import Notifier
from trotline.engine.model.runs import Run
from trotline.engine.operations import deliveries
from trotline.engine.privacy.secrets import Secrets
from trotline.engine.storage.data import Data
from trotline.local import secrets, targets
from trotline.local.control import without_spiders
from trotline.local.store import LocalStore

Note = Callable[[str], None]


def after_runs(engine: Engine, folder: Path, runs: Sequence[Run], note: Note) -> None:
    """Deliver what the runs have published, and their alerts."""
    spiders = {}
    for run in runs:
        with suppress(SpiderError):  # the run has said so
            spiders[run.spider] = engine.context(run).settings
    named = deliveries.register(engine.data, spiders)
    _finish(engine, folder, {name: spiders[name] for name in named}, {run.spider: run for run in runs}, note)


def now(store: LocalStore, spider: str, note: Note, *, from_start: bool = False, to: str | None = None) -> None:
    """Load a spider as it is today, and deliver what is waiting to the destinations that `to` chooses."""
    data = Data(store)
    known = dict(data.current_runs.items())
    settings = settings_of(targets.from_store(spider, known).spider)
    ids = deliveries.chosen(spider, deliveries.register(data, {spider: settings}).get(spider, {}), to)
    deliveries.hurry(data, spider, ids, from_start=from_start)
    settings = replace(settings, deliver=tuple(each for each in settings.deliver if each.id in ids))
    engine = replace(without_spiders(data), secrets=Secrets(secrets.value_of))
    _finish(engine, store.folder, {spider: settings}, {spider: known[spider]}, note)


def after_edit(store: LocalStore, spider: str, note: Note) -> None:
    """Deliver what a command has changed without loading the spider, if that is known to have destinations."""
    if deliveries.active(Data(store).deliveries.get(spider)):
        try:
            now(store, spider, note)
        except TrotlineError as error:
            note(f"Nothing was delivered: {error}")


def _finish(engine: Engine, folder: Path, spiders: Mapping[str, Settings], runs: Mapping[str, Run], note: Note) -> None:
    if spiders:
        from trotline.local.delivering import Couriers

        notifier = Notifier(f"Store {folder.resolve()}", shlex.join(["--data", str(folder.resolve())]))
        with redirect_stdout(sys.stderr):  # what `notable` prints is no part of the result
            Couriers(replace(engine, notifier=notifier), folder, note).finish(spiders, runs)
