"""A batch of one lane's jobs, from message to table."""

from collections.abc import Callable, Collection, Mapping

from msgspec.structs import replace

from trotline.engine import frontier, recall, run_limits, runs, sessions
from trotline.engine.batch import Batch, Share, Task
from trotline.engine.context import Crawl, Engine
from trotline.engine.download import Downloader
from trotline.engine.prepare import prepare
from trotline.engine.process import process
from trotline.engine.rows import Entry, Lane, Letter
from trotline.engine.threads import side_by_side
from trotline.engine.triage import triage
from trotline.engine.update import update
from trotline.engine.visit import Visit, can_start

_ALONE = Share()


def work(
    engine: Engine,
    lane: Lane,
    keys: Collection[str],
    *,
    share: Share = _ALONE,
    redelivered: bool = False,
    further: Callable[[Crawl], Mapping[str, Entry]] = lambda _: {},
) -> bool:
    """Deal with these rows of a lane: when this returns, each is gone or has been moved.

    The `further` rows join the batch, and those of them that it does not get to stay as they are.

    Gives whether the run may now be over, and so is worth `runs.advance`.
    """
    crawl = runs.crawl_of(engine, lane)
    if crawl is None:
        return False
    lanes, more = {lane}, further(crawl)
    # A batch that comes again may hold the page that brought its worker down. One at a time, only that page pays.
    for part in [[key] for key in sorted({*keys, *more})] if redelivered else [keys]:
        if redelivered and not can_start(crawl) and set(part).isdisjoint(keys):
            continue
        batch = prepare(crawl, lane, part, share, {} if redelivered else more)
        if redelivered:
            crawl.data.frontier(lane).put({task.entry.key: replace(task.entry, marked=True) for task in batch.open()})
        if lane.is_archive:
            _reparse(batch)
        elif batch.open():
            _download(batch)
        if batch.tasks:
            lanes |= update(batch, after_crash=redelivered)
        crawl = batch.crawl
    return _carry_on(crawl, lane, lanes)


def take_dead_letter(engine: Engine, letter: Letter) -> bool:
    """Gives whether the run may now be over."""
    crawl = runs.crawl_of(engine, letter.lane)
    return crawl is not None and _carry_on(crawl, letter.lane, {letter.lane, triage(crawl, letter)})


def _download(batch: Batch) -> None:
    with Visit(batch) as visit:
        downloader = Downloader(batch, visit)

        def take(task: Task) -> None:
            task.fate = process(batch, task, downloader.fetch)
            downloader.learn(task)

        side_by_side(take, downloader.begin(), downloader.width, as_needed=True)
        downloader.end()
        sessions.doubt_refusals(batch, visit)
    sessions.review(batch)


def _reparse(batch: Batch) -> None:
    for task in batch.open():
        task.fate = process(batch, task, lambda task: recall.replay(batch.crawl, task))
        task.response = None


def _carry_on(crawl: Crawl, own: Lane, lanes: set[Lane]) -> bool:
    for lane in lanes:
        crawl.engine.queue.offer(crawl, lane)
    return run_limits.is_stopping(crawl) or frontier.is_empty(crawl.data, own)
