"""Parsing on every core, for a reparse: it waits for no site, so one process is the limit."""

import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from pathlib import Path

from trotline import memory
from trotline.authoring.errors import SpiderError, TrotlineError
from trotline.engine.core.context import Engine
from trotline.engine.core.coordination import FileLocks
from trotline.engine.model.jobs import HostQueue
from trotline.engine.pipeline.work import work
from trotline.engine.storage.data import Data
from trotline.loading.loader import READY_KINDS, for_origin
from trotline.local.queue import InProcess
from trotline.local.store import LocalStore

_offered: set[HostQueue] = set()


class ProcessPool:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._pool = ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn"), initializer=_begin)

    def work(self, host_queue: HostQueue, keys: list[str]) -> set[HostQueue] | None:
        """Process a batch in the pool, and return the host queues that were offered.

        Return None if the spider's file does not load just now.
        """
        try:
            return self._pool.submit(_work, self._folder, host_queue, keys).result()
        except BrokenProcessPool:
            raise TrotlineError("a parsing process died; the same command goes on from here") from None

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def _begin() -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    memory.tune()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr
    threading.Thread(target=end_with_parent, daemon=True).start()


@cache
def _engine(folder: Path) -> Engine:
    return Engine(
        Data(LocalStore(folder)),
        InProcess(_offered.add),
        lambda run: for_origin(run.spider, run.spec.url, run.spec.path),
        READY_KINDS,
        coordinator=FileLocks(),
    )


def _work(folder: Path, host_queue: HostQueue, keys: list[str]) -> set[HostQueue] | None:
    engine = _engine(folder)
    try:
        if run := engine.data.current_runs.get(host_queue.spider):
            engine.context(run)
    except SpiderError:
        return None
    _offered.clear()
    work(engine, host_queue, keys)
    return _offered
