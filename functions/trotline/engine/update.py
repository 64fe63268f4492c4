"""Committing a batch. Every write can be repeated, and a job's row goes last, so a crash loses nothing."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from trotline.authoring.entity import Entity
from trotline.engine import api_keys, columns, entities, files, frontier, outputs, pages, run_limits
from trotline.engine.batch import Batch, Done, Hop, Later, Refetch, Task
from trotline.engine.context import Crawl
from trotline.engine.data import counters
from trotline.engine.intake import Found, Intake
from trotline.engine.merge import Change
from trotline.engine.rows import FAULTS, Entry, Failure, Lane, Letter, Listed, PageRow

_PARKED_FOR = 15 * 60  # a failed job comes up again by itself if its dead letter is lost
_MOST_WAITS = 12

Finished = list[tuple[Task, Done]]


def update(batch: Batch, *, after_crash: bool = False) -> set[Lane]:
    """Gives the lanes that got new rows."""
    crawl, data = batch.crawl, batch.crawl.data
    finished = [(task, task.fate) for task in batch.tasks if isinstance(task.fate, Done)]
    current = [(task, result) for task, result in finished if task.entry.replay != "old"]
    # Before anything that holds them can be read.
    api_keys.note(data, crawl.name, {key for _, result in finished for key in result.api_keys})
    pages.archive_responses(batch)
    if not (batch.lane.is_archive and "max_items" in crawl.run.spec.options):  # that was for one crawl only
        run_limits.hold_max_items(crawl, [result for _, result in current])
    pack = outputs.Pack(data, crawl.name, crawl.run.number, crawl.now())
    rows = [dict(pages.rows_for(crawl, task, result, pack)) for task, result in finished]
    pack.write()
    intake, classes = Intake(crawl), {each for _, result in finished for each in result.all_classes}
    with data.store.atomic():
        columns.stage(data, crawl.run, sorted(classes - crawl.setup.described, key=lambda each: each.__qualname__))
        effort = _show(crawl, finished, rows, after_crash) if crawl.run.shows_as_it_goes else {}
        data.roll(crawl.name).put({id: crawl.run.traversal for _, result in current for id in result.roll})
        data.listings(crawl.name).put(
            {task.page_id: Listed(crawl.run.traversal, result.listings) for task, result in current if result.listings}
        )
        intake.take(_found(current))
        if any(result.cut for _, result in finished):
            run_limits.meet(crawl, "max_items")
        moves, letters = _moves(batch)
        lanes = frontier.put(crawl, moves, batch.lane)
        _write_pages(crawl, finished, rows)
        counts = _counts(batch, finished, queued=intake.queued, after_crash=int(after_crash), **effort)
        totals = data.store.add(counters(crawl.run), counts)
        data.frontier(batch.lane).delete({task.entry.key for task in batch.tasks} - _kept_keys(batch, moves))
        run_limits.brake(crawl, totals.get("pages", 0))
        if letters:
            crawl.engine.queue.dead_letters(crawl, letters)
    intake.remember()
    crawl.setup.described.update(classes)
    return lanes | intake.lanes


def _show(crawl: Crawl, finished: Finished, rows: list[dict[str, PageRow]], after_crash: bool) -> dict[str, int]:
    """Write the entities of a first run's pages. An attempt that crashed may have written other values for them."""
    change = Change(int(crawl.now()), crawl.run.edition, step_ranks=crawl.setup.step_ranks)
    writer, classes = entities.Writer(crawl.data, crawl.name, change), dict[str, type[Entity]]()
    for (task, result), own in zip(finished, rows, strict=True):
        if result.claims is not None and task.page_id in own:
            before = task.before.get(task.page_id)
            anew = after_crash or bool(before and before.has_unknown_claims)
            writer.replace(before.entities if before else {}, own[task.page_id].entities, result.claims, all_anew=anew)
            classes |= result.classes
    return writer.write({kind: columns.volatile_in(columns.columns_of(each)) for kind, each in classes.items()})


def _write_pages(crawl: Crawl, finished: Finished, rows: list[dict[str, PageRow]]) -> None:
    new, old = dict[str, PageRow](), {}
    for (task, _), own in zip(finished, rows, strict=True):
        if task.entry.replay != "old":
            new |= own
        elif task.fetched:
            old[task.page_id] = task.before[task.page_id], own[task.page_id]

    def beside_published(id: str, stored: PageRow | None) -> PageRow | None:
        """A second worker with the same job may come after the run has published the first one's output."""
        row = new[id]
        if stored is None:
            return row
        is_shown = stored.published and row.staged and stored.published.digest == row.staged.digest
        if stored.run > row.run or (is_shown and stored.run == row.run and stored.revision >= row.revision):
            return None
        return replace(row, published=stored.published, entities=stored.entities, retired=stored.retired)

    table, staged = crawl.data.pages(crawl.name), [id for id, row in new.items() if crawl.run.has_staged(row)]
    table.update_many(staged, beside_published)
    plain = {id: row for id, row in new.items() if not crawl.run.has_staged(row)}
    # A redirect's row comes after that of the final URL, so that a crash between them leaves the job still to do.
    table.put({id: row for id, row in plain.items() if row.outcome != "redirect"})
    table.put({id: row for id, row in plain.items() if row.outcome == "redirect"})
    # The run may have come to such a page in the meantime, and what it found then stands.
    table.update_many(old, lambda id, stored: old[id][1] if stored == old[id][0] else None)


def _found(finished: Finished) -> Iterator[Found]:
    for task, result in finished:
        entry, referrer = task.entry, task.without_secrets(task.entry.request.label)
        for job in (*result.jobs, *files.jobs_for(result)):
            yield Found(job, entry.depth + 1, referrer, task.page_id, result.cut and not entry.spared)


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
            case Refetch():
                moves.append(frontier.moved(entry, replay=None, hop=None, hops=0, revision=batch.crawl.run.revision))
            case Later(logged_out=True):
                moves.append(frontier.moved(entry, hop=None, hops=0, waits=entry.waits + fate.rebuffed))
            case Later(rebuffed=True):
                # To the back, in case it is this page alone that the site objects to. A challenge may be where a
                # redirect led, so such a job starts over.
                anew = {} if fate.blocked is None else {"hop": None, "hops": 0}
                moves.append(frontier.moved(entry, now, waits=entry.waits + 1, **anew))
            case Later() if _stays(task):
                pass
            case Later():
                moves.append(frontier.moved(entry, doubt=fate.doubt))
            case Failure():
                moves.append(frontier.moved(entry, now + _PARKED_FOR, parked=True))
                letters.append(Letter(batch.lane, moves[-1].key, fate))
    return moves, letters


def _stays(task: Task) -> bool:
    return not task.named and task.fate == Later(doubt=task.entry.doubt)


def _kept_keys(batch: Batch, moves: list[Entry]) -> set[str]:
    """A crash can leave a job's old row beside its new one, and moving the old one again gives the new one's key."""
    again = {entry.key for entry in moves if frontier.lane_of(batch.crawl.run, entry) == batch.lane}
    return again | {task.entry.key for task in batch.tasks if _stays(task)}


def _counts(batch: Batch, finished: Finished, **more: int) -> dict[str, int]:
    counts = Counter(commits=1, done=len(finished), **more)
    counts["bytes"] = sum(len(task.response.body) for task in batch.tasks if task.response and task.how == "fetched")
    for task, result in finished:
        counts["pages"] += run_limits.counts_as_page(task.entry.job) and not task.entry.replay
        counts["failed"] += result.outcome in FAULTS
    return {name: count for name, count in counts.items() if count}
