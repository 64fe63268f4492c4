"""Stage 3: decide whether a response is the page that was asked for."""

import traceback
from datetime import UTC, datetime
from pathlib import Path

import trotline
from trotline.authoring.errors import Blocked, LoggedOut, Retry, Skip, SpiderError
from trotline.authoring.page import Page
from trotline.authoring.urls import host_of
from trotline.engine.batch import Batch, Done, Fate, Hop, Later, Task, refusal
from trotline.engine.jobs import redirected
from trotline.engine.responses import REDIRECTS, status_text
from trotline.engine.rows import Failure
from trotline.engine.visit import Visit
from trotline.engine.wire import Response

_MOST_HOPS = 20
_TROTLINE = Path(trotline.__file__).parent


def check(batch: Batch, visit: Visit, task: Task) -> Fate | None:
    """None if the task may go on to extraction; a page is then ready in `task.page`."""
    response = task.response
    assert response is not None
    fate = _by_status(batch, task, response)
    if fate is None and not task.entry.job.is_file:
        fetched = datetime.fromtimestamp(response.at, UTC)
        task.page = Page(response.url, response.body, status=response.status, headers=response.headers, fetched=fetched)
        try:
            batch.crawl.setup.spider.check(task.page)
        except Exception as error:
            fate = fate_of(error, visit)
    return fate


def fate_of(error: Exception, visit: Visit) -> Fate:
    """What it means when a spider's code raises."""
    said = _legible(str(error))
    match error:
        case Skip():
            return Done("skipped", said or None)
        case Retry():
            return Failure(said or "the spider asked for a retry")
        case Blocked() | LoggedOut():
            what = "it blocks the crawl" if isinstance(error, Blocked) else "the spider is logged out"
            visit.pause(f"{what} ({said})" if said else what, at_length=True)
            return Later(rebuffed=True)
    return Done("unparsed", describe(error) + _place_of(error))


def describe(error: Exception) -> str:
    said = _legible(str(error))
    return said if isinstance(error, SpiderError) else f"{type(error).__name__}: {said}".removesuffix(": ")


def _by_status(batch: Batch, task: Task, response: Response) -> Fate | None:
    entry, status = task.entry, response.status
    if status in REDIRECTS and "location" in response.headers:
        return _redirect(batch, task, response)
    if status in (404, 410):
        return refusal(entry, "dead", status_text(status))
    if status in (401, 403, 451):
        return refusal(entry, "forbidden", status_text(status))
    if not 200 <= status < 300:
        return Failure(status_text(status), "permanent")
    if response.cut == "too large":
        return Failure(f"larger than max_size ({batch.crawl.settings.max_size:,} bytes)", "permanent")
    if response.cut == "not html":
        return refusal(entry, "skipped", f"not HTML but {response.headers.get('content-type', 'unknown')[:80]}")
    return None


def _redirect(batch: Batch, task: Task, response: Response) -> Fate:
    entry = task.entry
    target = redirected(entry.request, response.status, response.headers["location"])
    if target is None:
        return refusal(entry, "dead", "it redirects to something that is no web URL")
    if entry.hops >= _MOST_HOPS:
        return Failure(f"a redirect loop, or more than {_MOST_HOPS} redirects", "permanent")
    if not entry.job.is_file and not batch.crawl.setup.scope.allows_redirect(target.url):
        return refusal(entry, "forbidden", f"it redirects to {host_of(target.url)}, which is not in `url` or `hosts`")
    return Hop(target)


def _place_of(error: Exception) -> str:
    """The innermost line of the spider's own code, if the error passed through any."""
    frames = traceback.extract_tb(error.__traceback__)
    outside = [frame for frame in frames if not Path(frame.filename).is_relative_to(_TROTLINE)]
    own = [frame for frame in outside if frame.filename == outside[0].filename]
    return f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""


def _legible(text: str) -> str:
    """Short, on one line, and fit to be stored: an error's message may quote anything that a page held."""
    return " ".join(text[:300].encode(errors="replace").decode().split())
