"""Finds and proves replacements for the selectors that a redesign has broken, from the store alone.

It makes no request and writes nothing: `finding.find_repair` returns the edits, and `local.mending` applies them.
"""

import time

from trotline.authoring.spider import Spider
from trotline.engine.model.runs import Run
from trotline.engine.storage.data import Data
from trotline.engine.util.log import log
from trotline.loading import loader

_CPU = 4.0


class OutOfTime(BaseException):
    """Raised when a search has had its time. It is no `Exception`, which would be taken for a step's."""


def headline(data: Data, run: Run, spider: Spider, seconds: float) -> str | None:
    """Say in a sentence that a repair has been found, if a quick search finds one. Any fault only ends the search."""
    until, cpu_until = time.monotonic() + seconds, time.thread_time() + _CPU

    def check() -> None:
        if time.monotonic() > until or time.thread_time() > cpu_until:
            raise OutOfTime

    try:
        from trotline.repair import finding  # which no healthy run waits for

        repair = finding.find_repair(data, run, spider, finding.QUICK, check) if loader.file_of(spider) else None
    except (Exception, SystemExit, OutOfTime) as error:
        log.debug("the search for a repair of %s ended early: %s", run.spider, repr(error))
        return None
    return repair.headline if repair and repair.changes else None
