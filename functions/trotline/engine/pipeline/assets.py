"""The jobs for a page's assets. They are files: any host may have them, and one that is missing fails nothing."""

from collections import Counter
from collections.abc import Iterable
from re import IGNORECASE

from trotline.authoring import assets, limits
from trotline.authoring.page import Page
from trotline.authoring.patterns import lazy
from trotline.authoring.settings import RUNAWAY
from trotline.authoring.urls import canonical_url
from trotline.engine.core.loaded_spider import LoadedSpider
from trotline.engine.model.jobs import STYLE, Job, QueuedJob
from trotline.engine.model.response import Response, page_of
from trotline.engine.util.log import log

_MOST_REPEATS = 3  # of a folder's name. A server that sends its style sheet for any path would lead on for ever
# Anyone who may post on a site can make an image of such a URL.
_ACTS = lazy(r"(?<![a-z])(?:(?:log|sign)[-_]?(?:out|off)|(?:un)?subscribe|delete|cron|_?wpnonce)(?![a-z])", IGNORECASE)
_STATIC = lazy(r"^[^?]*\.(?:png|jpe?g|gif|svg|webp|avif|ico|css|m?js|woff2?|ttf|otf|eot)(?:\?|$)", IGNORECASE)


def jobs_of_page(loaded: LoadedSpider, page: Page) -> list[Job]:
    return _jobs(loaded, page, assets.in_page(page))


def jobs_of_file(loaded: LoadedSpider, entry: QueuedJob, response: Response) -> list[Job]:
    """Return the jobs for what a style sheet or a script loads in turn."""
    if len(response.body) > limits.MARKUP or entry.depth > RUNAWAY["max_depth"]:
        return []
    file = page_of(response)
    return _jobs(loaded, file, (assets.in_style if entry.job.step == STYLE else assets.in_script)(file.source))


def _jobs(loaded: LoadedSpider, page: Page, references: Iterable[assets.Reference]) -> list[Job]:
    jobs = []
    for kind, reference in dict.fromkeys(references):
        url = page.resolve(reference) if reference.partition("#")[0].strip() else None
        if url is None or len(url) > limits.LONGEST_URL or canonical_url(url) == canonical_url(page.url):
            continue
        if why := _refusal(loaded, url, kind):
            log.debug("not followed (%s): %s, on %s", why, url, page.url)
        else:
            jobs.append(Job(url, f":{kind}"))
    return jobs[: limits.LINKS]


def _refusal(loaded: LoadedSpider, url: str, kind: assets.Kind) -> str | None:
    path = url[url.index("/", 8) :]
    if kind == "media" and _ACTS.search(path) and not _STATIC.match(path):
        return "unsafe"
    folders = [name for name in path.partition("?")[0].split("/") if len(name) > 1]
    if len(folders) > _MOST_REPEATS and max(Counter(folders).values()) > _MOST_REPEATS:
        return "its path repeats itself"
    return loaded.link_rules.refusal(url, lists_others=True)
