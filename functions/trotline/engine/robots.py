"""robots.txt, by RFC 9309. Asking for it is also how a host is found to be up or down."""

import re
from functools import lru_cache

from protego import Protego

from trotline.engine.batch import Batch, NotNow
from trotline.engine.connections import PrivateAddress
from trotline.engine.host_rows import Robots
from trotline.engine.redirects import BrokenRedirect, follow_redirects
from trotline.engine.responses import setback_in
from trotline.engine.rows import Job
from trotline.engine.visit import Visit
from trotline.engine.wire import NoAnswer, Response

_FRESH_FOR = 24 * 3600
_MOST_BYTES = 512 * 1024
_MOST_HOPS = 5
# In each spelling that Protego takes. The group is the product token, or the star.
_AGENT = re.compile(r"\s*user(?:-|\s*+)agent(?:\s*+:|\s|$)\s*+(\*(?![\w*-])|[\w*-]*)", re.IGNORECASE)


class Rules:
    def __init__(self, text: str, agent: str) -> None:
        self._parsed = _parse(text, agent)

    def allow(self, url: str) -> bool:
        return self._parsed.can_fetch(url, "us")

    @property
    def delay(self) -> float:
        return min(self._parsed.crawl_delay("us") or 0, _FRESH_FOR)  # or it could never be asked for again


@lru_cache(maxsize=16)
def _parse(text: str, agent: str) -> Protego:
    """Protego is told only which groups are for us.

    The RFC matches whole product tokens, and Protego prefixes. It would also copy each rule for each agent of a group.
    """
    lines = [(line, _agent_in(line)) for line in text.splitlines()]
    named = {token for _, token in lines}
    # A user who renames the agent is still bound by what a site says to Trotline, unless it names theirs.
    own = [token for token in re.findall(r"[\w-]+", agent.lower()) if token in named]
    ours = max(own, key=len, default="trotline" if "trotline" in named else "*")
    renamed = (line if token is None else f"User-agent: {'us' if token == ours else 'them'}" for line, token in lines)
    return Protego.parse("\n".join(renamed))


def _agent_in(line: str) -> str | None:
    found = _AGENT.match(line)
    return found and (found[1] if found[1] == "*" else found[1].replace("*", "").lower())


def text_of(body: bytes) -> str:
    if len(body) > _MOST_BYTES:
        body = body[:_MOST_BYTES].rpartition(b"\n")[0]
    return body.decode("utf-8-sig", "replace")


def current(batch: Batch, visit: Visit, origin: str) -> Robots | None:
    """The origin's robots.txt, asked for once a run, once a day, and whenever the host is in doubt.

    None if the spider ignores it. If the host is down, this pauses it and raises `NotNow`.
    """
    crawl, obeyed = batch.crawl, batch.crawl.settings.robots
    robots = crawl.data.robots.get(origin)
    since = max(crawl.run.started, crawl.now() - _FRESH_FOR, visit.host.doubted)
    if obeyed and (robots is None or not since <= robots.fetched < crawl.now() + _FRESH_FOR):
        robots = Robots(text=_ask(batch, visit, origin), fetched=crawl.now())
        crawl.data.robots.put({origin: robots})
    elif not obeyed and any(task.entry.doubt for task in batch.open()):
        _ask(batch, visit, origin)
    return robots if obeyed else None


def _ask(batch: Batch, visit: Visit, origin: str) -> str:
    first = Job(origin + "/robots.txt", "")

    def fetch(job: Job) -> Response:
        try:
            response = visit.fetch(job, _MOST_BYTES)
        except PrivateAddress:
            if job is first:
                raise
            raise BrokenRedirect("is redirected to a private address") from None
        batch.asides.append(response)
        return response

    try:
        response = follow_redirects(first, fetch, _MOST_HOPS + 1)
    except BrokenRedirect:
        return ""  # which counts as having no robots.txt
    except NoAnswer as error:
        cause, told = str(error), None
    else:
        setback = setback_in(response, "robots" if batch.crawl.settings.robots else "probe")
        if setback is None:
            return text_of(response.body) if 200 <= response.status < 300 else ""
        cause, told = f"robots.txt answered {setback.cause}", setback.retry_after
    visit.pause(f"it is down ({cause})", told=told, down=True)
    raise NotNow
