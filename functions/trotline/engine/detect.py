"""The first page of a URL's first run shows which ready spider the site needs."""

from msgspec.structs import replace

from trotline.authoring.urls import absolute
from trotline.engine.batch import Batch, Later, Task
from trotline.engine.check import page_of
from trotline.engine.ports import Kinds
from trotline.engine.responses import REDIRECTS
from trotline.engine.wire import Response


def detect(batch: Batch, task: Task) -> Later | None:
    """Hand the batch to that spider. All of them start with the same job, so the run just goes on."""
    crawl, response = batch.crawl, task.response
    if crawl.run.spec.kind or not crawl.run.spec.url or task.entry.depth or response is None:
        return None
    kind = _kind_shown(crawl.engine.kinds, response)
    if kind is None:
        return None
    crawl.amend(lambda run: setattr(run.spec, "kind", kind))
    batch.crawl = crawl = crawl.engine.crawl(crawl.run)
    task.entry = replace(task.entry, job=replace(task.entry.job, refusals=crawl.setup.starts[0].refusals))
    # This was a guest's view.
    return Later() if crawl.setup.logs_in and crawl.engine.credentials(crawl.name) else None


def _kind_shown(kinds: Kinds, response: Response) -> str | None:
    if response.status in REDIRECTS:  # a careers page may only lead on to its board
        return kinds.of_url(absolute(response.headers.get("location", "")) or response.url)
    if response.status not in (200, 401, 403):
        return None
    kind = kinds.of_page(page_of(response))
    return kind if kind != "website" or response.status == 200 else None
