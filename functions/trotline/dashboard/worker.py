"""A process that sees a local run through. The dashboard stays quick meanwhile, and outlives a spider that crashes."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from trotline import memory
from trotline.authoring.errors import TrotlineError
from trotline.backends.local import delivery
from trotline.engine.storage.data import Data
from trotline.local import targets
from trotline.local.control import finish
from trotline.local.locks import Taken, locked, spider_lock
from trotline.local.reloading import Spiders
from trotline.local.runner import Runner
from trotline.local.store import LocalStore

_FOR_THE_LOCK = 5.0  # its holder may have missed the command, and be about to end
_BETWEEN_LOOKS = 2.0
_TO_STOP = 10.0


class Worker:
    def __init__(self, folder: Path, spider: str, crawls: bool) -> None:
        """Start a process for a spider's run. Unless it `crawls`, it only closes the run and delivers."""
        context = multiprocessing.get_context("spawn")
        self.spider = spider
        self._fault: str | None = None
        self._lock = threading.Lock()
        self._news, theirs = context.Pipe(duplex=False)
        self._process = context.Process(target=_main, args=(folder, spider, crawls, theirs))
        with theirs:
            self._process.start()

    def is_alive(self) -> bool:
        return self._process.is_alive()

    def fault(self) -> str | None:
        """Say why the process ended early, if it did."""
        with self._lock, suppress(EOFError):
            if self._news.poll():
                self._fault = self._news.recv()
        code = self._process.exitcode
        return self._fault or (f"Its process died with code {code}; see the dashboard's terminal." if code else None)

    @staticmethod
    def stop(workers: Sequence["Worker"]) -> None:
        for worker in workers:
            worker._process.terminate()
        for worker in workers:
            worker._process.join(_TO_STOP)
            worker._process.kill()


def _main(folder: Path, spider: str, crawls: bool, news: Connection) -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    # Ctrl-C reaches the dashboard too, which then stops its workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout = sys.stderr
    memory.tune()
    threading.Thread(target=end_with_parent, daemon=True).start()
    try:
        with suppress(Taken, KeyboardInterrupt):
            store = LocalStore(folder, create=False)
            if crawls:
                _crawl(store, spider)
            else:
                finish(Data(store), folder, spider, wait=_FOR_THE_LOCK)
                delivery.after_edit(store, spider, print)
    except TrotlineError as error:
        news.send(f"It could not be worked on: {str(error)[:2000]}")


def _crawl(store: LocalStore, spider: str) -> None:
    with locked(store.folder, spider_lock(spider), wait=_FOR_THE_LOCK):
        target = targets.from_store(spider, dict(Data(store).current_runs.items()))
    with Runner(store, Spiders([target], print)) as runner:
        runner.lock(spider)
        # Unlike a command, it waits out a host's long pause.
        while (run := runner.drain([spider])[0]).is_open and not run.suspension:
            time.sleep(_BETWEEN_LOOKS)
        delivery.after_runs(runner.engine, store.folder, [run], print)
