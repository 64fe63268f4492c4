"""The warning of `status` that a schedule cannot keep up with its site."""

import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path

import msgspec

from trotline.authoring.errors import TrotlineError
from trotline.authoring.settings import settings_of
from trotline.backends.base import Backend
from trotline.cli.output import duration
from trotline.engine.model.runs import Run
from trotline.engine.model.timetable import Timetable, timetable_of
from trotline.engine.query.overrun import Overrun, overrun_of
from trotline.engine.query.records import Record
from trotline.engine.util.text import counted


def overruns(backend: Backend, runs: list[Run]) -> list[Record | None]:
    """Return the figures and the sentence for each run's spider, or None for one that keeps up."""
    data = backend.reader.data
    found = [overrun_of(data, run, run.timetable if backend.is_stack else _local_timetable(run)) for run in runs]
    if backend.is_stack and any(found):
        # A deployment since the run may have mended it. Whoever may only read the store cannot ask.
        with suppress(TrotlineError), backend.explained():
            deployed = backend.deployed() or {}
            today = (deployed.get(run.spider, {}).get("timetable") for run in runs)
            timetables = [msgspec.convert(each, Timetable | None) for each in today]
            found = [was and overrun_of(data, run, now) for was, run, now in zip(found, runs, timetables, strict=True)]
    return [each._asdict() | {"text": _text(each)} if each else None for each in found]


def _local_timetable(run: Run) -> Timetable | None:
    """Return the run's timetable, which knows of `watch --every`, unless the spider's file has been edited since."""
    with suppress(OSError, TrotlineError), redirect_stdout(sys.stderr):
        if run.spec.path and Path(run.spec.path).stat().st_mtime > run.started:
            from trotline.loading.loader import for_origin  # slow to import

            return timetable_of(settings_of(for_origin(run.spider, None, run.spec.path)))
    return run.timetable


def _text(overrun: Overrun) -> str:
    remedies = ["run it less often (`every`)", "crawl less of the site"]
    if overrun.max_age is not None:
        remedies.insert(0, f"raise `max_age` from {duration(overrun.max_age)}")
    if not overrun.is_crawl_delay:
        remedies.append("shorten `delay` if the site allows it")
    return (
        f"The schedule cannot keep up: a run makes about {counted(overrun.requests, 'request')} to {overrun.host}, "
        f"which take {duration(overrun.takes)} at {'its Crawl-delay' if overrun.is_crawl_delay else 'a delay'} "
        f"of {overrun.delay:g} s, but one is due every {duration(overrun.interval)}; "
        f"{', '.join(remedies[:-1])}, or {remedies[-1]}."
    )
