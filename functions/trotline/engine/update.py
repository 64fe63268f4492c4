"""Stage 5: commit a batch. Every write can be repeated, and a job's row goes last, so a crash loses nothing."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from trotline.authoring.entity import Entity, fields_of
from trotline.engine import archive, files, frontier, limits
from trotline.engine.batch import Batch, Done, Hop, Later, Task
from trotline.engine.context import Crawl
from trotline.engine.data import counters, file_blob
from trotline.engine.merge import merge
from trotline.engine.rows import FAULTS, Claim, Column, Entry, Failure, Fetched, Job, Lane, Letter, PageRow
from trotline.engine.table import digest

_PARKED_FOR = 15 * 60  # a failed job comes up again by itself if its dead letter is lost
_MOST_WAITS = 12

Finished = list[tuple[Task, Done]]


def update(batch: Batch, *, after_crash: bool = False) -> set[Lane]:
    """Gives the lanes that got new rows."""
    crawl, data = batch.crawl, batch.crawl.data
    finished = [(task, task.fate) for task in batch.tasks if isinstance(task.fate, Done)]
    fetched = _archive(batch)
    intake = frontier.Intake(crawl, batch.lane)
    with data.store.atomic():
        limits.hold_max_items(crawl, [result for _, result in finished])
        pages = {id: row for task, result in finished for id, row in _page_rows(crawl, task, result, fetched)}
        _merge_entities(crawl, finished, pages, after_crash)
        intake.take(_found(finished))
        if any(result.cut for _, result in finished):
            limits.meet(crawl, "max_items")
        moves, letters = _moves(batch)
        lanes = frontier.put(crawl, moves, batch.lane)
        data.pages(crawl.name).put(pages)
        totals = data.store.add(counters(crawl.run), _counts(batch, finished, intake.queued))
        data.frontier(batch.lane).delete({task.entry.key for task in batch.tasks} - _kept_keys(batch, moves))
        limits.brake(crawl, totals.get("pages", 0))
        if letters:
            crawl.engine.delivery.dead_letters(crawl, letters)
    intake.remember()
    crawl.setup.described.update(kind for _, result in finished for kind in result.classes)
    return lanes | intake.lanes


def page_row(crawl: Crawl, entry: Entry, job: Job, result: Done, before: PageRow | None) -> PageRow:
    """A job's row with a new outcome, and what the job gave earlier still in place."""
    row = PageRow(job, crawl.run.number, crawl.run.revision, result.outcome, entry.depth, result.cause)
    if result.outcome != "parsed":
        row.referrer, row.tries = entry.referrer, entry.tries
    if before:
        row.fetched, row.entities, row.file = before.fetched, before.entities, before.file
    return row


def _archive(batch: Batch) -> dict[str, Fetched]:
    """Archive every response but a page that is there already, and say where each good one is, by entry."""
    crawl, pack, fetched = batch.crawl, archive.Pack(batch.crawl), {}
    for aside in batch.asides:
        pack.add(aside)
    for task in batch.tasks:
        response, fate, before = task.response, task.fate, task.before.get(task.page_id)
        if response is None:
            continue
        sha256 = hashlib.sha256(response.body).hexdigest()
        if isinstance(fate, Done) and fate.file:
            if not (before and before.file == fate.file):
                crawl.data.store.put_blob(file_blob(sha256), response.body)
            response = replace(response, body=b"", file=sha256)
        if not isinstance(fate, Done) or fate.outcome not in ("parsed", "unparsed", "stored"):
            pack.add(response)
            continue
        earlier = before and before.fetched
        place = earlier.place if earlier and sha256.startswith(earlier.digest) else pack.add(response)
        validators = response.headers.get("etag"), response.headers.get("last-modified"), task.entry.job.stamp
        fetched[task.entry.key] = Fetched(response.url, crawl.run.number, response.at, place, sha256[:24], *validators)
    pack.write()
    return fetched


def _page_rows(crawl: Crawl, task: Task, result: Done, fetched: dict[str, Fetched]) -> Iterator[tuple[str, PageRow]]:
    entry = task.entry
    if entry.key not in fetched:
        row = page_row(crawl, entry, entry.job, result, task.before.get(entry.id))
        row.file = row.file or result.file
        yield entry.id, row
        return
    # The final URL's job comes first: a crash between the two rows then leaves the redirect still to do.
    job = entry.job if task.page_id == entry.id else entry.request
    row = page_row(crawl, entry, job, result, task.before.get(task.page_id))
    row.fetched, row.file = fetched[entry.key], result.file
    if result.claims is not None:
        row.entities = {
            kind: {key: digest((claim.values, claim.flags, claim.empty)) for key, claim in claims.items()}
            for kind, claims in result.claims.items()
        }
    yield task.page_id, row
    if task.page_id != entry.id:
        yield entry.id, page_row(crawl, entry, entry.job, Done("redirect"), task.before.get(entry.id))


def _merge_entities(crawl: Crawl, finished: Finished, pages: dict[str, PageRow], after_crash: bool) -> None:
    """Only what a page now says differently is merged, so an unchanged page touches no entity."""
    news: dict[str, dict[str, list[Claim]]] = defaultdict(lambda: defaultdict(list))
    for task, result in finished:
        before = task.before.get(task.page_id)
        # After a crash the entities may be ahead of the page's digests.
        said = before.entities if before and not after_crash else {}
        for kind, claims in (result.claims or {}).items():
            for key, claim in claims.items():
                if said.get(kind, {}).get(key) != pages[task.page_id].entities.get(kind, {}).get(key):
                    news[kind][key].append(claim)
    classes = {kind: entity for _, result in finished for kind, entity in result.classes.items()}
    for kind in classes.keys() - crawl.setup.described:
        _describe(crawl, kind, classes[kind])
    for kind, by_key in news.items():
        _merge_type(crawl, kind, by_key)


def _merge_type(crawl: Crawl, kind: str, claims: dict[str, list[Claim]]) -> None:
    ranks, now, revision = crawl.setup.step_ranks, crawl.now(), crawl.run.revision
    crawl.data.entities(crawl.name, kind).update_many(
        claims, lambda key, row: merge(row, claims[key], ranks, now, revision)
    )


def _describe(crawl: Crawl, kind: str, entity: type[Entity]) -> None:
    columns = {name: Column(field.default, field.file, field.key) for name, field in fields_of(entity).items()}
    # A field that the spider has dropped keeps its column, since stored entities still have it.
    crawl.data.types(crawl.name).update(kind, lambda stored: columns | (stored or {}) | columns)


def _found(finished: Finished) -> Iterator[frontier.Found]:
    for task, result in finished:
        depth, referrer = task.entry.depth + 1, task.entry.request.url
        for job in (*result.jobs, *files.jobs_for(result)):
            yield frontier.Found(job, depth, referrer, result.cut and not task.entry.spared)


def _moves(batch: Batch) -> tuple[list[Entry], list[Letter]]:
    """New rows for the jobs that stay open, and dead letters for those that failed."""
    now, moves, letters = batch.crawl.now(), [], []
    for task in batch.tasks:
        entry, fate = task.entry, task.fate
        if isinstance(fate, Later) and fate.rebuffed and entry.waits >= _MOST_WAITS:
            fate = Failure(f"the site turned it away {_MOST_WAITS} times", "permanent")
        match fate:
            case Hop():
                moves.append(frontier.moved(entry, hop=fate.to, hops=entry.hops + 1))
            case Later(rebuffed=True):
                # To the back, in case it is this page alone that the site objects to.
                moves.append(frontier.moved(entry, now, waits=entry.waits + 1))
            case Later():
                moves.append(frontier.moved(entry, doubt=fate.doubt))
            case Failure():
                moves.append(frontier.moved(entry, now + _PARKED_FOR, parked=True))
                letters.append(Letter(batch.lane, moves[-1].key, fate))
    return moves, letters


def _kept_keys(batch: Batch, moves: list[Entry]) -> set[str]:
    """A crash can leave a job's old row beside its new one, and moving the old one again gives the new one's key."""
    return {entry.key for entry in moves if frontier.lane_of(batch.crawl.run, entry) == batch.lane}


def _counts(batch: Batch, finished: Finished, queued: int) -> dict[str, int]:
    counts = Counter(commits=1, queued=queued, done=len(finished))
    counts["bytes"] = sum(len(task.response.body) for task in batch.tasks if task.response)
    for task, result in finished:
        counts["pages"] += limits.counts_as_page(task.entry.job)
        counts["failed"] += result.outcome in FAULTS
    return {name: count for name, count in counts.items() if count}
