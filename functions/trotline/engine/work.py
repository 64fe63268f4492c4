"""A batch of one lane's jobs, from message to table."""

from collections.abc import Collection

from msgspec.structs import replace

from trotline.engine import files, frontier, limits, runs
from trotline.engine.batch import Batch, Fate, Share, Task
from trotline.engine.check import check, fate_of
from trotline.engine.context import Crawl, Engine
from trotline.engine.download import download
from trotline.engine.extract import extract
from trotline.engine.prepare import prepare
from trotline.engine.rows import Lane, Letter
from trotline.engine.triage import triage
from trotline.engine.update import update
from trotline.engine.visit import Visit

_ALONE = Share()


def work(
    engine: Engine, lane: Lane, keys: Collection[str], *, share: Share = _ALONE, redelivered: bool = False
) -> None:
    """Deal with these rows of a lane. When this returns, each is gone or has been moved."""
    crawl = runs.crawl_of(engine, lane)
    if crawl is None:
        return
    lanes = {lane}
    # A batch that comes again may hold the page that brought its worker down. One at a time, only that page pays.
    for part in [[key] for key in sorted(keys)] if redelivered else [keys]:
        batch = prepare(crawl, lane, part, share)
        if redelivered:
            crawl.data.frontier(lane).put({task.entry.key: replace(task.entry, marked=True) for task in batch.open()})
        if batch.open():
            _fetch_and_parse(batch)
        if batch.tasks:
            lanes |= update(batch, after_crash=redelivered)
    _carry_on(crawl, lane, lanes)


def take_dead_letter(engine: Engine, letter: Letter) -> None:
    if crawl := runs.crawl_of(engine, letter.lane):
        _carry_on(crawl, letter.lane, {letter.lane, triage(crawl, letter)})


def _fetch_and_parse(batch: Batch) -> None:
    with Visit(batch) as visit:
        download(batch, visit)
        for task in batch.open():
            task.fate = check(batch, visit, task) or _extract(batch.crawl, visit, task)
            task.page = None  # a parsed tree is many times the size of its page


def _extract(crawl: Crawl, visit: Visit, task: Task) -> Fate:
    assert task.response is not None
    if task.page is None:
        return files.identify(task.entry.job, task.response)
    try:
        return extract(crawl.setup, task.entry.request, task.page, crawl.run.number)
    except Exception as error:
        return fate_of(error, visit)


def _carry_on(crawl: Crawl, own: Lane, lanes: set[Lane]) -> None:
    for lane in lanes:
        crawl.engine.delivery.offer(crawl, lane)
    if crawl.run.alerts or limits.is_stopping(crawl) or frontier.is_empty(crawl.data, own):
        runs.advance(crawl.engine, crawl.name)
