"""The limits of a run. Those that the user sets are exact, across workers and through crashes."""

from collections.abc import Collection, Sequence

from trotline.authoring.settings import ANY_TYPE, RUNAWAY
from trotline.engine.batch import Batch, Done, Dropped
from trotline.engine.context import Crawl
from trotline.engine.rows import Entry, Job, Quota


def meet(crawl: Crawl, limit: str) -> None:
    """Note that a limit cost the run something. This comes before the job ends, so that no crash can hide it."""
    if limit not in crawl.run.limits:
        by_user = getattr(crawl.settings, limit) is not None
        crawl.amend(lambda run: run.limits.update({limit: by_user}))


def is_stopping(crawl: Crawl) -> bool:
    """Whether the run takes no more pages. It still fetches the files of the entities that it has."""
    return is_halted(crawl) or crawl.run.fault is not None or any(limit != "max_depth" for limit in crawl.run.limits)


def is_halted(crawl: Crawl) -> bool:
    """Whether the run takes nothing more at all: it is out of time, or was cancelled."""
    return is_overdue(crawl) or crawl.run.halted


def is_overdue(crawl: Crawl) -> bool:
    return crawl.run.deadline is not None and crawl.now() >= crawl.run.deadline


def still_wanted(crawl: Crawl, entries: Sequence[Entry]) -> set[str]:
    """The keys of the entries that no limit has ruled out."""
    if entries and is_overdue(crawl):
        meet(crawl, "max_time")
    if is_halted(crawl):
        return set()
    if not is_stopping(crawl):
        return {entry.key for entry in entries}
    admitted = _admit(crawl, "pages", 0, [entry.id for entry in entries]) if "max_pages" in crawl.run.limits else set()
    return {entry.key for entry in entries if entry.job.is_file or entry.spared or entry.id in admitted}


def counts_as_page(job: Job) -> bool:
    return not job.is_file and (job.guest or not job.optional)


def hold_max_pages(batch: Batch) -> None:
    """Drop the tasks that are beyond `max_pages`, just before they would be requested."""
    crawl, tasks = batch.crawl, [task for task in batch.open() if counts_as_page(task.entry.job)]
    if crawl.settings.max_pages is None or not tasks:
        return
    admitted = _admit(crawl, "pages", crawl.settings.max_pages, [task.entry.id for task in tasks])
    for task in tasks:
        if task.entry.id not in admitted:
            meet(crawl, "max_pages")
            task.fate = Dropped()


def hold_max_items(crawl: Crawl, results: Sequence[Done]) -> None:
    """Take out the entities that are beyond `max_items`. An entity counts once, however many pages yield it.

    A page that loses some keeps the jobs that it yielded among those that it keeps: a listing's rows, each followed
    by its detail page, then make whole entities.
    """
    for limited, most in sorted(crawl.settings.max_items.items(), key=lambda limit: limit[0] == ANY_TYPE):
        found = [
            (result, [(kind, key) for kind, key in result.jobs_before if limited in (kind, ANY_TYPE)])
            for result in results
        ]
        ids = ["/".join(id) for _, ids in found for id in ids]
        admitted = _admit(crawl, f"items/{limited}", most, ids) if ids else set()
        for result, own in found:
            if refused := [id for id in own if "/".join(id) not in admitted]:
                result.cut = True
                result.jobs = result.jobs[result.jobs_before[own[0]] : result.jobs_before[refused[0]]]
                for kind, key in refused:
                    del result.jobs_before[kind, key], (result.claims or {})[kind][key]


def max_depth(crawl: Crawl) -> int:
    return RUNAWAY["max_depth"] if crawl.settings.max_depth is None else crawl.settings.max_depth


def brake(crawl: Crawl, pages_so_far: int) -> None:
    if crawl.settings.max_pages is None and pages_so_far >= RUNAWAY["max_pages"]:
        meet(crawl, "max_pages")


def _admit(crawl: Crawl, limit: str, most: int, ids: Collection[str]) -> set[str]:
    """Which of `ids` are among the first `most` distinct ids that this run has asked about.

    One swap both counts new ids and names them. Whoever comes next copies those names to rows before looking, so
    an id is counted once wherever a worker dies.
    """
    members, number = crawl.data.admitted(crawl.name, limit), crawl.run.number
    admitted: set[str] = set()

    def take(quota: Quota | None) -> Quota | None:
        nonlocal admitted
        quota = quota or Quota()
        members.put(dict.fromkeys(quota.latest, number))
        admitted = {id for id, run in members.get_many(set(ids)).items() if run == number}
        new = [id for id in dict.fromkeys(ids) if id not in admitted][: max(most - quota.used, 0)]
        admitted.update(new)
        return Quota(quota.used + len(new), new)

    crawl.data.quotas(crawl.name).update(f"{number}/{limit}", take)
    return admitted
