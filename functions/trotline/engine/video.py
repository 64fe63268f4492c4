"""A run's video: its first rendered pages as they were loaded, and a sample of its other pages from the archive.

Each page's frames are a *take*, kept as a blob until the run closes and they are joined.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from secrets import token_hex
from urllib.parse import unquote, urlsplit

import msgspec
from msgspec.structs import replace

from trotline.authoring.errors import TrotlineError
from trotline.engine import api_keys, archive, browser_needs, webm
from trotline.engine.agenda import pass_on
from trotline.engine.batch import NotNow
from trotline.engine.check import describe
from trotline.engine.context import Crawl, Engine
from trotline.engine.data import Data, counters
from trotline.engine.orders import Still, Stills
from trotline.engine.rows import Fetched, Job
from trotline.engine.run_rows import ClosingState, Run, Video
from trotline.engine.scenery import Scenery
from trotline.engine.store import StoreError
from trotline.engine.table import chunks_of

MOST_LIVE = 50
MOST_PAGES = 100
_MOST_ROWS = 20_000
_AT_ONCE = 10
_MOST_TRIES = 5
_LEAST_TIME = 30
_FOR_STILLS = 60
_LARGEST_STILL = 4 * 1024 * 1024


def secrets_of(crawl: Crawl) -> list[str]:
    """The passwords and tokens that the spider has been given."""
    settings, credentials = crawl.settings, crawl.engine.credentials(crawl.name)
    found = [unquote(urlsplit(url).password or "") for url in (*settings.url, settings.proxy or "")]
    public = crawl.setup.scope.headers(crawl.setup.starts[0].url, guest=True)
    for name in settings.headers.keys() - public.keys() - {"referer", "origin", "content-type"}:
        values = (part.partition("=")[2] for part in settings.headers[name].split(";"))
        found += [each for each in (*values, *settings.headers[name].split()) if len(each) >= 12]
    keys = [key.value for key in api_keys.known(crawl.data, crawl.run) if key.is_distinct]
    found += sorted({*keys, *map(unquote, keys)})
    return list(filter(None, [*found, credentials.password if credentials else ""]))


def has_room(crawl: Crawl) -> bool:
    """Whether the next rendered page is to be filmed."""
    if not crawl.settings.capture or crawl.run.result.video:
        return False
    return crawl.data.store.counts(counters(crawl.run)).get("filmed", 0) < MOST_LIVE


def keep_live(crawl: Crawl, job: Job, frames: Sequence[bytes]) -> None:
    if frames and crawl.data.store.add(counters(crawl.run), {"filmed": 1})["filmed"] <= MOST_LIVE:
        _keep(crawl, crawl.now(), job, frames)


def make(engine: Engine, run: Run) -> bool:
    """The last step in closing a run. False if it is left to another worker. It may fail, and the run ends still."""
    if not engine.invocation.films or engine.invocation.deadline - engine.clock.now() < _LEAST_TIME:
        return False
    # Counted first, so that even a video that brings its worker down is given up in the end.
    tries, data, video = run.closing.film_tries, engine.data, None
    pass_on(data, run, closing=(counted := replace(run.closing, film_tries=tries + 1)))
    run = replace(run, closing=counted)
    try:
        crawl = engine.crawl(run)
        engine.notifier.note(f"Making the video of run {run.number} of {run.spider}")
        if tries < _MOST_TRIES and not _film_archive(crawl):
            return False
        if tries <= _MOST_TRIES and (found := joined(data, run)):
            name = f"{_folder(run)}/{token_hex(4)}.webm"
            data.keep_blob(run.spider, name, found[0])
            video = Video(name, len(found[0]), found[1] * webm.SECONDS_A_FRAME, found[2])
        notes = [] if video else ["There is no video: no page could be drawn."]
    except NotNow:
        return False
    except Exception as error:
        notes = [f"There is no video: {describe(error).removeprefix('TrotlineError: ')}."]
    pass_on(data, run, closing=ClosingState("end"), result=replace(run.result, video=video), notes=run.notes + notes)
    with suppress(Exception):  # what is left only takes room
        data.store.delete_blobs(_takes(data, run) if video else [])
    return True


def _film_archive(crawl: Crawl) -> bool:
    """Add takes from the archive. False if the worker's time ran out first."""
    engine, secrets, scenery = crawl.engine, secrets_of(crawl), Scenery(crawl)
    if why := browser_needs.missing(engine, crawl.setup.spider):
        raise TrotlineError(f"it needs a browser, but {why}")
    assert engine.browser is not None
    chosen = _sample(crawl, {name.rpartition("-")[2] for name in _takes(crawl.data, crawl.run)})
    for part in chunks_of(chosen, _AT_ONCE):
        stills = {}
        for index, (_, fetched) in enumerate(part):
            with suppress(StoreError):
                page = archive.read(crawl.data, fetched.place)
                page = replace(page, url=fetched.url, body=page.body[:_LARGEST_STILL])
                secrets += {*archive.secrets_in(page), *fetched.secrets}.difference(secrets)
                stills[index] = Still(page, scenery.of(page))
        limit = min(_FOR_STILLS, engine.invocation.deadline - crawl.now())
        frames = engine.browser.film(Stills(list(stills.values()), secrets, limit)) if engine.has_time() else []
        for index, frame in zip(stills, frames, strict=False):
            _keep(crawl, part[index][1].checked, part[index][0], [frame] if frame else [])
        if not engine.has_time():
            return False
    return True


def joined(data: Data, run: Run) -> tuple[bytes, int, int] | None:
    """The takes so far as a file, with its numbers of frames and pages."""
    takes = [msgspec.msgpack.decode(data.store.get_blob(name), type=list[bytes]) for name in _takes(data, run)]
    frames = [frame for take in takes for frame in take]
    return (webm.of_frames(frames), len(frames), sum(map(bool, takes))) if frames else None


def _sample(crawl: Crawl, filmed: set[str]) -> Iterator[tuple[Job, Fetched]]:
    """The first pages, and then any: rows are in the order of a hash, so the first of them are a fair sample."""
    table, starts = (
        crawl.data.pages(crawl.name),
        [crawl.run.spec.only] if crawl.run.spec.only else crawl.setup.starts[:3],
    )
    firsts = table.get_many([job.identity() for job in starts])
    for _, page in (each for rows in (firsts.items(), islice(table.items(), _MOST_ROWS)) for each in rows):
        if len(filmed) >= MOST_PAGES:
            return
        is_shown = page.outcome in ("parsed", "unparsed") and not page.job.optional
        if page.run == crawl.run.number and is_shown and page.fetched and page.job.request_identity() not in filmed:
            filmed.add(page.job.request_identity())
            yield page.job, page.fetched


def _keep(crawl: Crawl, at: float, job: Job, frames: Sequence[bytes]) -> None:
    name = f"{_folder(crawl.run)}/takes/{at:017.6f}-{job.request_identity()}"
    crawl.data.store.put_blob(name, msgspec.msgpack.encode(frames))


def _takes(data: Data, run: Run) -> list[str]:
    return sorted(name for name, _ in data.store.blobs(f"{_folder(run)}/takes"))


def _folder(run: Run) -> str:
    return f"videos/{run.spider}/{run.number:06d}"
