"""Keeping a batch within `max_pages` and `max_items`."""

from collections.abc import Sequence

from trotline.authoring.settings import ANY_TYPE
from trotline.engine.core.context import RunContext
from trotline.engine.fetch.batch import Batch, Done, Dropped
from trotline.engine.frontier.run_limits import admit, counts_as_page, record_limit


def enforce_max_pages(batch: Batch) -> None:
    """Drop the tasks that are beyond `max_pages`, just before they would be requested."""
    context, tasks = batch.context, [task for task in batch.open() if counts_as_page(task.entry.job)]
    if context.settings.max_pages is None or not tasks:
        return
    admitted = admit(context, "pages", context.settings.max_pages, [task.entry.id for task in tasks])
    for task in tasks:
        if task.entry.id not in admitted:
            record_limit(context, "max_pages")
            task.disposition = Dropped()


def enforce_max_items(context: RunContext, results: Sequence[Done]) -> None:
    """Take out the entities that are beyond `max_items`. An entity counts once, however many pages yield it.

    A page that loses some keeps the jobs that it yielded among those that it keeps: a listing's rows, each followed
    by its detail page, then make whole entities.
    """
    for limited, most in sorted(context.settings.max_items.items(), key=lambda limit: limit[0] == ANY_TYPE):
        found = [
            (result, [(kind, key) for kind, key in result.jobs_before if limited in (kind, ANY_TYPE)])
            for result in results
        ]
        ids = ["/".join(id) for _, ids in found for id in ids]
        admitted = admit(context, f"items/{limited}", most, ids) if ids else set()
        for result, own in found:
            if refused := [id for id in own if "/".join(id) not in admitted]:
                result.cut = True
                result.jobs = result.jobs[result.jobs_before[own[0]] : result.jobs_before[refused[0]]]
                for kind, key in refused:
                    del result.jobs_before[kind, key], (result.claims or {})[kind][key]
