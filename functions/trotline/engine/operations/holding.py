"""Keeping runs away from a spider while its stored data is rewritten."""

from secrets import token_hex
from typing import Self

from msgspec.structs import replace

from trotline.authoring.errors import TrotlineError
from trotline.engine.core.ports import Clock
from trotline.engine.model.jobs import Lease
from trotline.engine.model.runs import LONGEST_HOLD, Run
from trotline.engine.storage.data import Data
from trotline.engine.util.digest import digest

# A worker that got a job twice may still be at it when the run ends, and then writes back the page row that it read.
_LAST_WORKER = 150


class Overtaken(TrotlineError):
    """Raised when a run or another command has got to the spider."""


def position_of(run: Run) -> str:
    """Return a digest that changes with each run, retry, reparse and correction."""
    return digest((run.number, run.started, run.data_version, run.state))


def settling_time(run: Run, now: float) -> float:
    """Return for how long the workers of a stack's ended run may still write."""
    left = (run.result.finished or 0) + _LAST_WORKER - now
    return left if 0 < left <= 2 * _LAST_WORKER else 0


def refuse_open(run: Run) -> None:
    if not run.number:
        raise TrotlineError(f"{run.spider} has not run yet")
    if run.is_open:
        raise TrotlineError(f"run {run.number} of {run.spider} is open. Let it finish, or cancel it")


class Hold:
    """A lease in the row of a spider's ended run. While it lasts, the schedule waits and commands are refused.

    Unless the store `is_shared`, a file lock does that, and the lease has no term that could outlast a kill.
    """

    def __init__(self, data: Data, run: Run, clock: Clock, *, is_shared: bool) -> None:
        self._data, self._run, self._clock, self._is_shared = data, run, clock, is_shared
        self._holder = token_hex(8)

    def __enter__(self) -> Self:
        def take(latest: Run | None) -> Run:
            latest = self._unmoved(latest)
            try:
                if not self._is_mine(latest):
                    latest.check_idle(self._clock.now())
            except TrotlineError as error:
                raise Overtaken(str(error)) from None
            return self._renewed(latest)

        refuse_open(self._run)
        self._data.current_runs.update(self._run.spider, take)
        while self._is_shared and (wait := settling_time(self._run, self._clock.now())):
            self._clock.sleep(wait)
            self.check()
        return self

    def __exit__(self, *_: object) -> None:
        self._data.current_runs.update(
            self._run.spider, lambda run: replace(run, hold=None) if run and self._is_mine(run) else None
        )

    def check(self) -> None:
        """Renew the lease, or raise if it has been lost. This comes before whatever deletes something."""

        def renew(latest: Run | None) -> Run | None:
            latest = self._unmoved(latest)
            if not (latest.hold and self._is_mine(latest)):
                raise Overtaken(f"another command has taken over {latest.spider}, so this one has stopped")
            return self._renewed(latest) if latest.hold.until < self._clock.now() + LONGEST_HOLD * 0.9 else None

        self._data.current_runs.update(self._run.spider, renew)

    def _is_mine(self, run: Run) -> bool:
        return run.hold is not None and run.hold.holder == self._holder

    def _renewed(self, run: Run) -> Run:
        return replace(run, hold=Lease(self._holder, self._clock.now() + LONGEST_HOLD if self._is_shared else 0))

    def _unmoved(self, latest: Run | None) -> Run:
        if latest is None or position_of(latest) != position_of(self._run):
            raise Overtaken(f"{self._run.spider} has changed meanwhile. Run this again when no run is open")
        return latest
