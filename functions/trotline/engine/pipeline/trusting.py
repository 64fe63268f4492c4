"""What a batch leaves behind so that pages can be skipped: each page's trust, and the run's journal."""

from collections.abc import Mapping, Sequence

from trotline.engine.core.context import RunContext
from trotline.engine.fetch import trust
from trotline.engine.fetch.batch import Done, Task
from trotline.engine.model.jobs import QueuedJob
from trotline.engine.model.pages import PageRow, Trust, short_id
from trotline.engine.pipeline import links, quiet
from trotline.engine.storage import journal
from trotline.engine.storage.data import unsettle
from trotline.engine.storage.outputs import Links

_MOST_LINKS = 500  # of a page that is skipped, since the page index holds them

Ended = tuple[Task, Done, Mapping[str, PageRow]]
"""A task, how it ended, and its new page rows."""


def grant_trust(context: RunContext, ended: Ended) -> None:
    """Note in a page's new row for how long runs may skip it.

    A page is skipped only if all that a run says about it can be had from the page index.
    """
    (task, result, rows), max_age = ended, context.settings.max_age
    if (page := rows.get(task.page_id)) is None or task.entry.replay == "old":
        return
    if max_age.is_range:
        page.quiet = quiet.quiet_of(page, task.before.get(task.page_id), result, context.loaded.queued)
    is_plain = not (
        page.cause or page.unverified or result.listings or result.cut or len(result.links.to) > _MOST_LINKS
    )
    is_linked = page.depth and task.page_id == task.entry.id
    # Each run holds its own trials, so it must come to all the links that are on trial.
    is_in_trials = page.job.trial or any(template.trial for template in result.links.templates)
    if is_plain and is_linked and not is_in_trials and (until := trust.until(max_age, task.page_id, page, task.stamp)):
        page.trust = Trust(int(until), " ".join(sorted({short_id(link[0]) for link in result.links.to})))


def note(context: RunContext, all_ended: Sequence[Ended]) -> list[QueuedJob]:
    """Note in the journal the rows that are about to be written, and the jobs that their pages no longer lead to.

    Return the jobs that ask for trusted pages which may have changed along with these.
    """
    run, is_range = context.run, context.settings.max_age.is_range
    pages = {
        id: (task.before[id], row, result.links if id == task.page_id else Links())
        for task, result, rows in all_ended
        for id, row in rows.items()
        if id in task.before and task.entry.replay != "old"
    }
    dropped = links.dropped(context.data, pages) if run.skips or is_range else {}
    # What a page led to earlier in this run stays reached, and lost links cannot be traced.
    if any(ids is None or (ids and _was_followed(context, pages[id][0])) for id, ids in dropped.items()):
        unsettle(context.data, run)
    doubted = {link for ids in dropped.values() for link in ids or ()} if run.skips else set()
    journal.note(context.data, run, {"visited": [id for *_, rows in all_ended for id in rows], "doubted": doubted})
    asked = {id for id, (_, row, _) in pages.items() if row.how != "trusted"}
    distrusted = {
        entry.id: entry
        for task, result, _ in (all_ended if is_range else ())
        if task.page_id in pages and result.claims is not None and not (result.is_reused or task.entry.replay)
        for entry in quiet.neighbours(context, task, result, dropped.get(task.page_id) or ())
    }
    return [entry for id, entry in distrusted.items() if id not in asked]


def _was_followed(context: RunContext, page: PageRow) -> bool:
    return context.run.visited(page) and not page.outdated
