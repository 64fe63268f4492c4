"""What a warm scheduler remembers between ticks, so that a tick's work grows with what is due and not what is stored.

A survey of everything still comes after a cold start, after a command, and each quarter of an hour.
"""

import math
import random
from collections.abc import Collection

from trotline.engine.core.context import Engine
from trotline.engine.model.runs import Run
from trotline.engine.runs.lifecycle import IdleUntil
from trotline.engine.storage.table import Table

SURVEY_EVERY = 15 * 60
_LONGEST_COMMAND = 150


class ScheduleCache:
    def __init__(self) -> None:
        self._surveyed = -math.inf
        self._next_look: dict[str, float] = {}
        self.idle_until: IdleUntil = {}

    def runs(self, engine: Engine, spiders: Collection[str]) -> dict[str, Run | None]:
        """The latest runs of the spiders to look at, in any order. Each is given again until it is left."""
        now, current_runs = engine.clock.now(), engine.data.current_runs
        called = _calls(engine).get("called") or -math.inf
        if 0 <= now - self._surveyed < SURVEY_EVERY and called + _LONGEST_COMMAND < self._surveyed:
            names = [name for name, at in self._next_look.items() if at <= now]
            found = current_runs.get_many(names)
        else:
            found = dict(current_runs.items())
            names = list({**dict.fromkeys(spiders), **found})
            self._surveyed, self._next_look, self.idle_until = now, dict.fromkeys(names, 0), {}
        random.shuffle(names)  # so that a spider that takes a whole tick does not always come before another
        return {name: found.get(name) for name in names}

    def leave(self, spider: str, until: float | None) -> None:
        self._next_look[spider] = math.inf if until is None else until


def invalidate(engine: Engine) -> None:
    """Have the next ticks survey, in whichever process they run. This comes before a command, so no crash skips it."""
    _calls(engine).put({"called": engine.clock.now()})


def _calls(engine: Engine) -> Table[float]:
    return Table(engine.data.store, "meta", float)
