"""The runner, which works on runs in this process. A lock for each host plays the part of SQS's message group."""

import math
import queue
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, NoReturn, Self

from trotline import repair
from trotline.authoring.errors import TrotlineError
from trotline.authoring.settings import Settings
from trotline.browser import Chromium
from trotline.engine.core import browser_needs
from trotline.engine.core.context import Engine, RunContext
from trotline.engine.core.coordination import FileLocks
from trotline.engine.core.ports import Notifier
from trotline.engine.frontier import open_jobs, skew
from trotline.engine.model.jobs import HostQueue
from trotline.engine.model.runs import Run, RunSpec
from trotline.engine.operations import inventory, schedule
from trotline.engine.pipeline.work import work
from trotline.engine.privacy.secrets import Secrets
from trotline.engine.query.waits import LONG_WAIT, is_reparsing
from trotline.engine.runs import lifecycle
from trotline.engine.storage.data import Data
from trotline.loading.loader import READY_KINDS
from trotline.local import credentials, passwords, secrets
from trotline.local.locks import Taken, allow_locks, locked, spider_lock
from trotline.local.queue import InProcess
from trotline.local.reloading import Spiders
from trotline.local.store import LocalStore

if TYPE_CHECKING:
    from trotline.local.delivering import Couriers
    from trotline.local.process_pool import ProcessPool

_MOST_HOSTS = 64
_ARCHIVE_BATCH = 64
_BATCH_SECONDS = 4  # where a delay sets the pace, so that progress is seen and little is repeated after a kill
_TICK = 1.0
_SHUTDOWN_GRACE = 2.0


class Runner:
    def __init__(self, store: LocalStore, spiders: Spiders, notifier: Notifier | None = None) -> None:
        credentials.check(spiders.names)
        allow_locks(len(spiders.names))
        self._spiders = spiders
        self._folder = store.folder
        self._news: queue.SimpleQueue[tuple[HostQueue, bool] | BaseException] = queue.SimpleQueue()
        """Messages for the main thread: a host queue to look at and whether its batch has ended, or a batch's error."""
        self._queue = InProcess(lambda host_queue: self._news.put((host_queue, False)))
        data, browser = Data(store), Chromium()
        self.engine = Engine(
            data,
            self._queue,
            spiders.find,
            READY_KINDS,
            coordinator=FileLocks(),
            notifier=notifier or Notifier(),
            browser=browser,
            credentials=credentials.current,
            secrets=Secrets(secrets.value_of),
            userinfo=partial(passwords.stored, data),
            find_repair=repair.headline,
        )
        spiders.check = partial(browser_needs.require, self.engine)
        self._locks = ExitStack()
        self._locks.callback(browser.close)
        self._contexts: dict[str, RunContext] = {}
        self._look_at: dict[HostQueue, float] = {}
        self._busy: set[HostQueue] = set()
        self._inherited: set[HostQueue] = set()
        self._archive_only = False
        self._pool: ProcessPool | None = None
        self._couriers: Couriers | None = None
        self._ticked = math.inf

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._locks:
            self._wind_down()

    def lock(self, name: str) -> None:
        """Keep other processes from crawling a spider into this store, until the runner is left."""
        try:
            self._locks.enter_context(locked(self._folder, spider_lock(name), wait=0.2))
        except Taken:
            raise TrotlineError(f"another process is already crawling {name} into {self._folder}") from None
        latest = self.engine.data.current_runs.get(name)
        if latest is None:
            inventory.refuse_twin(self.engine.data, name)
        elif latest.is_open:
            self._inherited.update(self.engine.data.host_queues_of(latest))

    def drain(
        self, names: Sequence[str], on_progress: Callable[[], None] = lambda: None, *, archive_only: bool = False
    ) -> list[Run]:
        """Work until each run is done, or none has anything due for five minutes.

        With `archive_only` no request is made, and a run that has other jobs is left open once its reparse is over.
        """
        self._archive_only, everything, data = archive_only, True, self.engine.data
        while True:
            # Like the stack's tick, this looks at every host queue: at the start, and before the runs are left waiting.
            latest = [run for name in names if (run := lifecycle.advance(self.engine, name, offer=everything))]
            self._take_up(latest)
            if not self._busy:
                if not any(run.is_open and (not archive_only or is_reparsing(data, run)) for run in latest):
                    return latest
                if everything and self._look_at and self._is_stalled() and self._all_wait():
                    return latest
            self._work_until(self._is_stalled, on_progress)
            everything = self._is_stalled()

    def watch(self, note: Callable[[str], None] = lambda _: None) -> NoReturn:
        """Run the schedule until interrupted. `note` is told of each delivery."""
        engine, names = self.engine, self._spiders.names
        while True:
            today = self._spiders.scheduled()
            specs = {name: RunSpec(each.url, each.path, options=each.options) for name, (each, _) in today.items()}
            spiders = {name: settings for name, (_, settings) in today.items()}
            schedule.tick(engine, spiders, others=False, specs=specs, deliver=partial(self._deliver, spiders, note))
            for name in set(names).difference(today):  # a run outlives its spider's file
                lifecycle.advance(engine, name, offer=True)
            self._take_up(list(engine.data.current_runs.get_many(names).values()))
            self._work_until(lambda: False, lambda: None)

    def _deliver(self, spiders: Mapping[str, Settings], note: Callable[[str], None], names: list[str]) -> None:
        if self._couriers is None:
            from trotline.local.delivering import Couriers

            self._couriers = Couriers(self.engine, self._folder, note)
        self._couriers.start({name: spiders[name] for name in names})

    def _take_up(self, latest: list[Run]) -> None:
        self._contexts = {run.spider: self.engine.context(run) for run in latest if run.is_open}
        before, self._ticked = self._ticked, self.engine.clock.now()
        if skew.is_ahead(before, self._ticked):  # the clock has been set back, or may have been before this process
            skew.mend_hosts(self.engine)
            self._look_at = dict.fromkeys(self._look_at, 0)
        for context in self._contexts.values():
            skew.mend_run(context)
        # Another process may have paused, resumed or cancelled a run, which only its own row shows.
        self._look_at |= {host_queue: 0 for host_queue, at in self._look_at.items() if at == math.inf}
        self._hear(0)
        self._dispatch()

    def _work_until(self, is_over: Callable[[], bool], on_progress: Callable[[], None]) -> None:
        """Dispatch batches until `is_over` says so, for one tick at most."""
        clock = self.engine.clock
        began = clock.now()
        while abs(clock.now() - began) < _TICK and not is_over():
            on_progress()
            soonest = self._soonest() if len(self._busy) < _MOST_HOSTS else math.inf
            self._hear(min(soonest - clock.now(), 0.2))
            self._dispatch()

    def _is_stalled(self) -> bool:
        if self._busy:
            return False
        deadlines = [
            context.run.deadline
            for context in self._contexts.values()
            if context.run.deadline and not context.run.suspension
        ]
        return not self._look_at or min([self._soonest(), *deadlines]) > self.engine.clock.now() + LONG_WAIT

    def _all_wait(self) -> bool:
        """Whether every open run is waiting. One with no host queue to look at is not: it is about to close."""
        waiting = {host_queue.spider for host_queue in self._look_at}
        return self._archive_only or waiting.issuperset(self._contexts)

    def _soonest(self) -> float:
        """Return when a host queue that is free is next due. If several are due already, this may be any of them."""
        taken, now, soonest = set(map(_lock_of, self._busy)), self.engine.clock.now(), math.inf
        for host_queue, at in self._look_at.items():
            if at < soonest and _lock_of(host_queue) not in taken and (soonest := at) <= now:
                break
        return soonest

    def _hear(self, wait: float) -> None:
        with suppress(queue.Empty):
            news = self._news.get(timeout=max(wait, 0))
            while True:
                if isinstance(news, BaseException):
                    raise news
                host_queue, ended = news
                self._look_at[host_queue] = 0
                if ended:
                    self._busy.remove(host_queue)
                news = self._news.get_nowait()

    def _dispatch(self) -> None:
        now, taken = self.engine.clock.now(), set(map(_lock_of, self._busy))
        due = (each for each, at in self._look_at.items() if at <= now and _lock_of(each) not in taken)
        # Only some, since a list of URLs may have 100,000 hosts, and this is called whenever a batch ends.
        for host_queue in list(islice(due, 2 * _MOST_HOSTS if len(self._busy) < _MOST_HOSTS else 0)):
            if _lock_of(host_queue) in taken or len(self._busy) >= _MOST_HOSTS:
                continue
            del self._look_at[host_queue]
            context = self._contexts.get(host_queue.spider)
            if (
                context is None
                or context.run.number != host_queue.run
                or (self._archive_only and not host_queue.is_archive)
            ):
                continue
            outlook = open_jobs.outlook(
                context, host_queue, _ARCHIVE_BATCH if host_queue.is_archive else open_jobs.most_in_flight(context)
            )
            if outlook is None:
                continue
            if skew.host_is_ahead(outlook.host, now):  # a batch was under way as the clock was set back
                skew.mend_hosts(self.engine)
                self._look_at[host_queue] = 0
                continue
            if skew.is_ahead(outlook.at, now) and outlook.at < math.inf and skew.mend_host_queue(context, host_queue):
                self._look_at[host_queue] = 0
                continue
            if outlook.at > context.now() or not outlook.keys:
                self._look_at[host_queue] = outlook.at
                continue
            keys = outlook.keys[: max(int(_BATCH_SECONDS / outlook.delay), 1) if outlook.delay else None]
            if (
                host_queue.is_archive
                and len(keys) >= _ARCHIVE_BATCH
                and self._pool is None
                and self._spiders.load_anywhere
            ):
                from trotline.local.process_pool import ProcessPool

                self._pool = ProcessPool(self._folder)
            self._busy.add(host_queue)
            taken.add(_lock_of(host_queue))
            threading.Thread(target=self._work, args=(host_queue, keys), daemon=True).start()

    def _work(self, host_queue: HostQueue, keys: list[str]) -> None:
        # The first batch after a restart is the one that the last process was at when it ended.
        redelivered = host_queue in self._inherited
        self._inherited.discard(host_queue)
        try:
            with locked(self._folder, _lock_of(host_queue)):
                offered = (
                    self._pool.work(host_queue, keys)
                    if host_queue.is_archive and self._pool and not redelivered
                    else None
                )
                if offered is None:
                    work(self.engine, host_queue, keys, redelivered=redelivered)
                for each in offered or ():
                    self._queue.on_offer(each)
        except BaseException as error:
            self._news.put(error)
        self._news.put((host_queue, True))

    def _wind_down(self) -> None:
        """Start no more requests, and give the batches under way a moment to commit what they have."""
        clock = self.engine.clock
        clock.stopping.set()
        until = clock.now() + _SHUTDOWN_GRACE
        while self._busy and clock.now() < until:
            with suppress(Exception):
                self._hear(until - clock.now())
        if self._pool:
            self._pool.close()


def _lock_of(host_queue: HostQueue) -> str:
    return f"{host_queue.host} of {host_queue.spider}" if host_queue.is_archive else f"host {host_queue.host}"
