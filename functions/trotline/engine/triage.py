"""What becomes of a failed attempt: another try after a wait, or the end of the job."""

from trotline.engine import frontier
from trotline.engine.batch import Done
from trotline.engine.context import Crawl
from trotline.engine.data import counters
from trotline.engine.pages import ended
from trotline.engine.prepare import is_done
from trotline.engine.rows import Entry, Failure, Lane, Letter

_LONGEST_BACKOFF = 3600
_CRASHES_ALLOWED = 3  # whatever `retries` says, since Ctrl-C and deployments look like crashes too


def triage(crawl: Crawl, letter: Letter) -> Lane:
    """Gives the lane that the job is now in, or was in last."""
    data, lane = crawl.data, letter.lane
    entry = data.frontier(lane).get(letter.key)
    if entry is None:
        return lane
    failure = letter.failure or (Failure("its worker crashed or ran out of time", "crash") if entry.marked else None)
    again = _next_attempt(crawl, entry, failure)
    counts = {"commits": 1}
    with data.store.atomic():
        if again:
            (lane,) = frontier.put(crawl, [again])
        elif failure:
            counts |= _give_up(crawl, entry, failure)
        data.store.add(counters(crawl.run), counts)
        if again is None or (lane, again.key) != (letter.lane, letter.key):
            data.frontier(letter.lane).delete([letter.key])
    return lane


def _next_attempt(crawl: Crawl, entry: Entry, failure: Failure | None) -> Entry | None:
    if failure is None:
        # The queue gave up on a batch, and this job was only beside the one at fault.
        return frontier.moved(entry, crawl.now() + crawl.settings.retry_after)
    allowed = max(crawl.settings.retries, _CRASHES_ALLOWED if failure.kind == "crash" else 0)
    if failure.kind == "permanent" or entry.tries >= allowed:
        return None
    wait = min(
        crawl.settings.retry_after * 4 ** min(entry.tries, 20), max(_LONGEST_BACKOFF, crawl.settings.retry_after)
    )
    # From its first URL again: where a redirect led may have been good for a moment only.
    again = frontier.moved(entry, tries=entry.tries + 1, hop=None, hops=0)
    again.due = frontier.micros(crawl.now() + wait)
    return again


def _give_up(crawl: Crawl, entry: Entry, failure: Failure) -> dict[str, int]:
    pages, job = crawl.data.pages(crawl.name), entry.job
    before = pages.get(entry.id)
    if is_done(crawl, entry, before) or entry.replay == "old":
        return {}  # a second row of the same job has ended already, or it is no page of this run
    # A guess that has been right before is no longer one.
    result = Done(
        "skipped" if job.optional and not (before and before.fetched) else "missing" if job.is_file else "failed",
        failure.cause,
        blind=True,
    )
    row = ended(crawl, entry, job, result, before)
    row.tries = entry.tries + 1
    pages.put({entry.id: row})
    return {"done": 1, "failed": int(result.outcome == "failed")}
