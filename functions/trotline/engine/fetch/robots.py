"""robots.txt, by RFC 9309. Asking for it is also how a host is found to be up or down."""

from trotline.engine.fetch.batch import Batch
from trotline.engine.fetch.fetcher import HostFetcher
from trotline.engine.http.adapter import PrivateAddress
from trotline.engine.http.client import TransportError
from trotline.engine.http.redirects import BrokenRedirect, follow_redirects
from trotline.engine.http.robots_rules import FRESH_FOR, MOST_BYTES, text_of
from trotline.engine.http.status import setback_in
from trotline.engine.model.hosts import Robots
from trotline.engine.model.jobs import Defer, Job
from trotline.engine.model.response import Response

_MOST_REDIRECTS = 5


def current(batch: Batch, fetcher: HostFetcher, origin: str) -> Robots | None:
    """Return an origin's robots.txt, or None if the spider ignores it.

    It is fetched once a run, once a day, and after an unconfirmed failure on the host. If the host is down, this
    pauses it and raises `Defer`.
    """
    context, obeyed = batch.context, batch.context.settings.robots
    robots = context.data.robots.get(origin)
    since = max(context.run.started, context.now() - FRESH_FOR, fetcher.host.unconfirmed_at)
    if obeyed and (robots is None or not since <= robots.fetched < context.now() + FRESH_FOR):
        robots = Robots(text=_ask(batch, fetcher, origin), fetched=context.now())
        context.data.robots.put({origin: robots})
    elif not obeyed and any(task.entry.unconfirmed_failure for task in batch.open()):
        _ask(batch, fetcher, origin)
    return robots if obeyed else None


def _ask(batch: Batch, fetcher: HostFetcher, origin: str) -> str:
    first = Job(origin + "/robots.txt", "")

    def fetch(job: Job) -> Response:
        try:
            response = fetcher.fetch(job, MOST_BYTES)
        except PrivateAddress:
            if job is first:
                raise
            raise BrokenRedirect("is redirected to a private address") from None
        batch.extra_responses.append(response)
        return response

    try:
        response = follow_redirects(first, fetch, _MOST_REDIRECTS + 1)
    except BrokenRedirect:
        return ""  # which counts as having no robots.txt
    except TransportError as error:
        cause, retry_after = str(error), None
    else:
        setback = setback_in(response, "robots" if batch.context.settings.robots else "probe")
        if setback is None:
            return text_of(response.body) if 200 <= response.status < 300 else ""
        cause, retry_after = f"robots.txt answered {setback.cause}", setback.retry_after
    fetcher.pause(f"it is down ({cause})", retry_after=retry_after, down=True)
    raise Defer
