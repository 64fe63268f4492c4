"""The real engine on a store of the test's choosing, with a clock that jumps over waits."""

import threading
import time
from collections import deque
from dataclasses import replace
from functools import partial

from trotline.engine.core.context import Engine, Invocation
from trotline.engine.core.coordination import FileLocks, StoredLeases
from trotline.engine.core.loaded_spider import configure
from trotline.engine.core.ports import Clock, Notifier
from trotline.engine.frontier import open_jobs
from trotline.engine.operations import alerts, control
from trotline.engine.operations.commands import carry_out
from trotline.engine.pipeline.work import take_dead_letter, work
from trotline.engine.reader import Reader
from trotline.engine.runs import lifecycle
from trotline.engine.storage.data import Data
from trotline.loading.loader import READY_KINDS


class FakeClock(Clock):
    def __init__(self, now=1_700_000_000.0):
        super().__init__()
        self._now = now
        self._lock = threading.Lock()

    def now(self):
        with self._lock:
            self._now += 0.00001  # as on a real clock, no two readings are the same
            return self._now

    def sleep(self, seconds):
        with self._lock:
            self._now += max(seconds, 0)


class Crash(BaseException):
    """The process dies."""


class Faulty:
    """A store with no transactions, whose process dies before its `crash_at`th call."""

    width = 1
    bills_size = False

    def __init__(self, store, crash_at=None):
        self._store = store
        self.crash_at = crash_at
        self.calls = []

    def atomic(self):
        return threading.Lock()

    def __getattr__(self, name):
        def call(*args):
            self.calls.append((name, *args))
            if self.crash_at is not None and len(self.calls) >= self.crash_at:
                raise Crash
            return getattr(self._store, name)(*args)

        return call


class Fleet(Notifier):
    """Plays queue, scheduler and workers, one batch at a time."""

    def __init__(self, store, clock):
        super().__init__("Stack Test", "--stack Test")
        self.store = store
        self.clock = clock
        self.reader = Reader(getattr(store, "_store", store))
        self.data = self.reader.data
        self.spiders = {}
        self.alerts = []
        self.events = []
        self.credentials = None
        self.dead = []
        """Every dead letter so far."""
        self._letters = deque()
        self._in_flight = None
        self._served = {}
        self.restart()

    def restart(self):
        """A new process: it has learned nothing."""
        self.engine = Engine(
            Data(self.store),
            self,
            lambda run: self.spiders[run.spider],
            READY_KINDS,
            coordinator=FileLocks(),
            notifier=self,
            clock=self.clock,
            credentials=lambda _: self.credentials,
        )

    def use(self, **ports):
        """Replace some of the engine's ports, until the next restart."""
        self.engine = replace(self.engine, **ports)

    def as_on_a_stack(self, seconds=100):
        """Store leases, and have that long to work."""
        self.use(coordinator=StoredLeases(), invocation=Invocation(self.clock.now() + seconds))

    def offer(self, crawl, host_queue):
        pass

    def dead_letters(self, crawl, letters):
        self._letters += letters
        self.dead += letters

    def alert(self, alert):
        self.alerts.append(alert)

    def publish(self, event):
        self.events.append(event)

    def do(self, command, name="test", **arguments):
        """Give a command, and work until its run is done or waits."""
        carry_out(self.engine, command, name, **arguments)
        return self.drain()[name]

    def add(self, spider, name="test", **settings):
        self.spiders[name] = configure(spider(), {"name": name, **settings})
        self.restart()
        return name

    def crawl(self, spider, name="test", patience=300, **settings):
        """Run a spider class, with these settings in place of its own, and give the run."""
        control.crawl(self.engine_with(spider, name, **settings), name, {})
        return self.drain(patience)[name]

    def engine_with(self, spider, name="test", **settings):
        self.add(spider, name, **settings)
        return self.engine

    def drain(self, patience=300, review=True):
        """Work until every run is done or has nothing due for `patience` seconds, and give the runs.

        With `review`, alerts are then sent as the next tick would.
        """
        for _ in range(100_000):
            if self._in_flight:
                work(self.engine, *self._in_flight, redelivered=True)
                self._in_flight = None
            while self._letters:
                take_dead_letter(self.engine, self._letters[0])
                self._letters.popleft()
            latest = {name: lifecycle.advance(self.engine, name) for name in self.spiders}
            due = [each for run in latest.values() if run and run.is_open for each in self._outlooks(run)]
            at, host_queue, keys = min(due, key=partial(self._turn, self.clock.now()), default=(None, None, None))
            if at is None or at > self.clock.now() + patience:
                expected = dict.fromkeys(self.spiders, alerts.Expected("", None))
                if review:
                    alerts.send_due(self.engine, dict(self.data.current_runs.items()), expected)
                return latest
            if at > self.clock.now() or not keys:
                self.clock.sleep(at - self.clock.now())
                continue
            self._in_flight, self._served[host_queue] = (host_queue, keys), self.clock.now()
            work(self.engine, host_queue, keys)
            self._in_flight = None
        raise AssertionError("the crawl does not end")

    def entities(self, type=None, name="test"):
        """Each entity's own fields."""
        return [{k: v for k, v in each.items() if not k.startswith("_")} for each in self.reader.entities(name, type)]

    def changes(self, since=None):
        return [(each["change"], *each["key"].values()) for each in self.reader.changes("test", since)]

    def errors(self, name="test"):
        """Path -> (outcome, cause)."""
        return {
            "/" + each["url"].split("/", 3)[3]: (each["outcome"], each["cause"]) for each in self.reader.errors(name)
        }

    def _turn(self, ready, outlook):
        """Lanes that are ready take turns."""
        return max(outlook[0], ready), self._served.get(outlook[1], 0)

    def _outlooks(self, run):
        crawl = self.engine.context(run)
        for host_queue in self.data.host_queues_of(run):
            if outlook := open_jobs.outlook(crawl, host_queue, 10):
                yield min(outlook.at, run.deadline or outlook.at), host_queue, outlook.keys


def wait_until(condition):
    """For tests of real processes, on the real clock."""
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.005)
    raise AssertionError("it did not happen")
