"""The start of a batch: from messages to the jobs that are still to do."""

from collections.abc import Collection, Mapping

from trotline.engine import run_limits
from trotline.engine.batch import Batch, Done, Dropped, Later, Share, Task
from trotline.engine.context import Crawl
from trotline.engine.host_rows import Login
from trotline.engine.room import Room
from trotline.engine.rows import Entry, Failure, Lane, PageRow


def prepare(crawl: Crawl, lane: Lane, keys: Collection[str], share: Share, more: Mapping[str, Entry]) -> Batch:
    """A message whose row is gone has been dealt with, and makes no task. `more` are rows that were just read."""
    rows = {**more, **crawl.data.frontier(lane).get_many([key for key in keys if key not in more])}
    entries = [rows[key] for key in sorted(rows)]
    page_ids = [entry.hop.identity() if entry.hop and not entry.job.is_file else entry.id for entry in entries]
    pages = crawl.data.pages(crawl.name).get_many({*page_ids, *(entry.id for entry in entries)})
    wanted = run_limits.still_wanted(crawl, entries)
    # A sitemap may have come up with a stamp for a job that a plain link had queued already.
    marks = crawl.data.marks(crawl.name).get_many({entry.id for entry in entries if entry.job.stamp is None})
    stamps = {id: mark.stamp for id, mark in marks.items() if mark.traversal == crawl.run.traversal}
    tasks, taken = [], set()
    for entry, page_id in zip(entries, page_ids, strict=True):
        entry.among_starts = not entry.depth and len(crawl.setup.starts) > 1 and not crawl.run.spec.only
        task = Task(entry, page_id, {id: pages[id] for id in (entry.id, page_id) if id in pages}, entry.key in keys)
        task.stamp = stamps.get(entry.id, entry.job.stamp)
        landing, twin = pages.get(page_id), (entry.id, entry.hops, entry.depth, entry.replay)
        if entry.key not in wanted or twin in taken or is_done(crawl, entry, pages.get(entry.id)):
            task.fate = Dropped()
        elif landing and landing.outcome in ("parsed", "unparsed") and is_done(crawl, entry, landing):
            task.fate = Done("redirect")
        elif crawl.run.holds(lane):
            task.fate = Later(doubt=entry.doubt)
        elif entry.marked:
            task.fate = Failure("its worker crashed or ran out of time", "crash")
        elif not entry.job.is_file and not callable(getattr(crawl.setup.spider, entry.job.step, None)):
            task.fate = Failure(f"the spider no longer has the step {entry.job.step}", "permanent")
        else:
            taken.add(twin)
        tasks.append(task)
    login = crawl.data.logins.get(crawl.name) or Login()
    return Batch(crawl, lane, tasks, share, login, crawl.engine.invocation.room or Room())


def is_done(crawl: Crawl, entry: Entry, page: PageRow | None) -> bool:
    if entry.replay == "old":
        return page is None or page.revision >= entry.revision
    if page is None or not crawl.run.reached(page) or page.revision < entry.revision:
        return False
    # A page first reached by a detour is done again, since its links may now be within `max_depth`.
    return crawl.settings.max_depth is None or page.depth <= entry.depth
