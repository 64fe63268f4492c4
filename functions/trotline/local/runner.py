"""Drains a run in this process. A lock for each host plays the part of the queue's message group."""

import math
import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from trotline.authoring.errors import TrotlineError
from trotline.authoring.spider import Spider
from trotline.engine import frontier, runs
from trotline.engine.context import Crawl, Engine
from trotline.engine.data import Data
from trotline.engine.rows import Alert, Lane, Letter, Run
from trotline.engine.triage import triage
from trotline.engine.waiting import LONG_WAIT
from trotline.engine.work import work
from trotline.local.locks import Taken, held
from trotline.local.store import LocalStore

_MOST_HOSTS = 64
_BATCH = 64
_BATCH_SECONDS = 4  # where a delay sets the pace, so that progress is seen and little is repeated after a kill
_TICK = 1.0
_LAST_WORDS = 2.0


class Runner:
    def __init__(self, store: LocalStore, spider: Spider) -> None:
        assert spider.name is not None
        self._name = spider.name
        self._folder = store.folder
        self.engine = Engine(Data(store), self, lambda _: spider)
        self._news: queue.SimpleQueue[tuple[Lane, bool] | BaseException] = queue.SimpleQueue()
        """A lane to look at, and whether its batch has just ended; or what a batch died of."""
        self._look_at: dict[Lane, float] = {}
        self._busy: set[Lane] = set()
        self._inherited: set[Lane] = set()

    def offer(self, crawl: Crawl, lane: Lane) -> None:
        self._news.put((lane, False))

    def dead_letters(self, crawl: Crawl, letters: Sequence[Letter]) -> None:
        # At once, and so within the batch's transaction: no kill can leave a job parked.
        for letter in letters:
            self.offer(crawl, triage(crawl, letter))

    def alert(self, alert: Alert) -> None:
        """Whoever runs a crawl by hand reads its summary."""

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Hold the spider, so that no other process crawls it into this store."""
        with ExitStack() as stack:
            try:
                stack.enter_context(held(self._folder, f"spider {self._name}", wait=0.2))
            except Taken:
                raise TrotlineError(f"another process is already crawling {self._name} into {self._folder}") from None
            latest = self.engine.data.agenda.get(self._name)
            if latest and latest.is_open:
                self._inherited = set(self.engine.data.lanes_of(latest))
            yield

    def drain(self, on_progress: Callable[[], None] = lambda: None) -> Run:
        """Work until the run is done, or has nothing due for five minutes."""
        try:
            return self._drain(on_progress)
        except BaseException:
            self._wind_down()
            raise

    def _drain(self, on_progress: Callable[[], None]) -> Run:
        clock, everything = self.engine.clock, True
        while True:
            # Like the stack's tick. It looks at every lane at the start, and again before the run is left waiting.
            run = runs.advance(self.engine, self._name, offer=everything)
            assert run is not None
            if not run.is_open and not self._busy:
                return run
            crawl, next_tick = self.engine.crawl(run), clock.now() + _TICK
            self._hear(0)
            self._dispatch(crawl)
            if everything and self._look_at and self._is_stalled(run):
                return run
            while clock.now() < next_tick and not self._is_stalled(run):
                on_progress()
                soonest = self._soonest() if len(self._busy) < _MOST_HOSTS else math.inf
                self._hear(min(soonest - clock.now(), 0.2))
                self._dispatch(crawl)
            everything = self._is_stalled(run)

    def _is_stalled(self, run: Run) -> bool:
        if self._busy:
            return False
        return not self._look_at or min(self._soonest(), run.deadline or math.inf) > self.engine.clock.now() + LONG_WAIT

    def _soonest(self) -> float:
        return min((at for lane, at in self._look_at.items() if lane not in self._busy), default=math.inf)

    def _hear(self, wait: float) -> None:
        with suppress(queue.Empty):
            news = self._news.get(timeout=max(wait, 0))
            while True:
                if isinstance(news, BaseException):
                    raise news
                lane, ended = news
                self._look_at[lane] = 0
                if ended:
                    self._busy.remove(lane)
                news = self._news.get_nowait()

    def _dispatch(self, crawl: Crawl) -> None:
        for lane, at in list(self._look_at.items()):
            if lane in self._busy or at > crawl.now() or len(self._busy) >= _MOST_HOSTS:
                continue
            del self._look_at[lane]  # and so to the back of the line
            outlook = frontier.outlook(crawl, lane, max(_BATCH, 2 * crawl.settings.concurrency))
            if outlook is None:
                continue
            if outlook.at > crawl.now() or not outlook.keys:
                self._look_at[lane] = outlook.at
                continue
            size = max(int(_BATCH_SECONDS / outlook.delay), 1) if outlook.delay else None
            self._busy.add(lane)
            threading.Thread(target=self._work, args=(lane, outlook.keys[:size]), daemon=True).start()

    def _work(self, lane: Lane, keys: list[str]) -> None:
        # The first batch after a restart is the one that the last process was at when it ended.
        redelivered = lane in self._inherited
        self._inherited.discard(lane)
        try:
            with held(self._folder, f"host {lane.host}"):
                work(self.engine, lane, keys, redelivered=redelivered)
        except BaseException as error:
            self._news.put(error)
        self._news.put((lane, True))

    def _wind_down(self) -> None:
        """Start no more requests, and give the batches under way a moment to commit what they have."""
        clock = self.engine.clock
        clock.stopping.set()
        until = clock.now() + _LAST_WORDS
        while self._busy and clock.now() < until:
            with suppress(Exception):
                self._hear(until - clock.now())
