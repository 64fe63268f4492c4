"""Queueing the jobs that a run starts with. A list of URLs is queued in parts, so it may be of any length."""

from collections.abc import Sequence

from msgspec.structs import replace

from trotline.authoring.settings import settings_of
from trotline.engine.core.context import RunContext
from trotline.engine.core.loaded_spider import configure
from trotline.engine.core.transitions import transition
from trotline.engine.frontier.enqueue import Enqueuer, Found
from trotline.engine.model.jobs import Job
from trotline.engine.model.timetable import timetable_of
from trotline.engine.storage import api_keys
from trotline.engine.storage.data import counters

_CHUNK = 1000


def seed(context: RunContext) -> None:
    """Queue the next part of a run's first jobs, and with the last part set the run going."""
    run, loaded, enqueuer = context.run, context.loaded, Enqueuer(context)
    urls = loaded.listed.urls if not run.spec.only or "urls" in run.spec.options else []
    # The list may have been edited since its first part was queued.
    at = run.seeded[1] if run.seeded and run.seeded[0] == loaded.list_digest else 0
    jobs = [job for url in urls[at : at + _CHUNK] for job in loaded.jobs_for_listed(url)]
    if run.spec.only and urls:
        jobs = _as_last_fetched(context, jobs)
    elif not at:
        jobs = [run.spec.only] if run.spec.only else [*loaded.starts, *jobs]
    keys = api_keys.in_jobs(jobs) | api_keys.in_jobs(() if at else loaded.starts)
    api_keys.note(context.data, run.spider, set() if at else api_keys.in_older_rows(context.data, run) - keys)
    api_keys.note(context.data, run.spider, keys)
    if is_last := at + _CHUNK >= len(urls):
        deadline = None if run.offline else context.settings.max_time and context.now() + context.settings.max_time
        # A scheduled run has none of this run's options, such as a shorter delay. Only its start is needed here.
        start = {name: value for name, value in run.spec.options.items() if name in ("url", "urls")}
        own = settings_of(configure(context.engine.find_spider(run), start)) if run.spec.options else context.settings
        notes = list(dict.fromkeys([*run.notes, *(loaded.listed.notes if urls else ())]))
    with context.data.store.atomic():
        enqueuer.take(map(Found, jobs))
        context.data.store.add(counters(run), {"commits": 1, "queued": enqueuer.queued})
        if is_last:
            done = {"deadline": deadline, "timetable": timetable_of(own), "notes": notes, "listed": len(urls)}
            transition(context.data, run, state="running", seeded=None, **done)
        else:
            transition(context.data, run, seeded=(loaded.list_digest, at + _CHUNK))


def _as_last_fetched(context: RunContext, jobs: Sequence[Job]) -> list[Job]:
    """Give each URL of a part of the site to the step that last got it, as `--only` does."""
    if context.loaded.chooses_listed_jobs:
        return list(jobs)
    wanted = {job.label for job in jobs}
    pages = (page.job for _, page in context.data.pages(context.name).items() if page.job.label in wanted)
    known = {job.label: replace(job, listed=True) for job in pages if not job.is_file and context.loaded.can_do(job)}
    return [known.get(job.label, job) for job in jobs]
