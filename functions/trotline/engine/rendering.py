"""Handing a page to the browser, and taking back what the browser learned.

The page itself is fetched like any other first, so redirects, errors and challenges never reach a browser.
"""

from collections.abc import Callable

from trotline.authoring.actions import Action
from trotline.authoring.page import is_html
from trotline.authoring.urls import host_of, origin_of
from trotline.engine import browser_needs, challenges, video
from trotline.engine.batch import Batch, Done, Fate, NotNow
from trotline.engine.context import Crawl
from trotline.engine.orders import BY_ADDRESS, BY_ROBOTS, MOST_NAVIGATIONS, Order
from trotline.engine.rows import Failure, Job
from trotline.engine.visit import Sequel, Visit
from trotline.engine.wire import NoAnswer, Response

_MOST_JARS = 20
_REMEDIES = {
    BY_ROBOTS: ("that robots.txt forbids", "If you have the site's permission, set `robots = False`."),
    BY_ADDRESS: ("from a private address", "Add its host to `hosts` if you mean it."),
}


def without_browser(crawl: Crawl, job: Job) -> Fate | None:
    """What becomes of a job that needs a browser, if there is none."""
    spider = crawl.setup.spider
    why = browser_needs.missing(crawl.engine, spider)
    if why is None:
        return None
    if not job.optional:
        return Failure(f"it needs a browser, but {why}", "permanent")
    crawl.note(f"Left out: {spider.browser_adds or 'some optional pages'}.", f"They need a browser, but {why}.")
    return Done("skipped", "it needs a browser", blind=True)


def sequel(
    batch: Batch, visit: Visit, job: Job, actions: list[Action], *, before_login: Callable[[], None] | None = None
) -> Sequel:
    """`before_login` makes it a login's, and is called when the browser is about to get the page."""

    def render(page: Response, time_left: float) -> Response:
        is_page = 200 <= page.status < 204 and is_html(page.headers.get("content-type", ""), page.body)
        if not is_page or page.cut or challenges.challenge(page):
            return page
        if before_login and actions:
            before_login()
        return _render(batch, visit, job, actions, before_login is not None, page, time_left)

    return render


def _render(
    batch: Batch, visit: Visit, job: Job, actions: list[Action], is_login: bool, page: Response, time_left: float
) -> Response:
    crawl, engine, settings = batch.crawl, batch.crawl.engine, batch.crawl.settings
    assert engine.browser is not None
    robots = crawl.data.robots.get(origin_of(job.url)) if settings.robots and not is_login else None
    hosts = {host_of(job.url), host_of(crawl.setup.starts[0].url), *visit.jars.hosts(_MOST_JARS)}
    order = Order(
        page=page,
        route=job.route,
        actions=actions,
        run=f"{crawl.name} {crawl.run.started} {crawl.run.revision} {batch.login.generation}",
        url=settings.url,
        hosts=settings.hosts,
        headers=settings.headers,
        origins=sorted(crawl.setup.scope.origins),
        own_headers={name: value for name, value in job.headers.items() if name != "content-type"},
        guest=job.guest,
        roams=is_login,
        robots=robots.text if robots else "",
        proxy=settings.proxy,
        max_size=settings.max_size,
        cookies={} if job.guest else {host: visit.jars.listed(host) for host in hosts},
        storage={} if job.guest else visit.storage,
        delay=visit.delay,
        since=crawl.now() - visit.present.last,
        timeout=time_left,
        limit=min(time_left + 2 * MOST_NAVIGATIONS * visit.delay, engine.invocation.deadline - crawl.now()),
    )
    if video.has_room(crawl):
        order.secrets = video.secrets_of(crawl) + [id for host in hosts for id in visit.jars.session_ids(host, "")]
        order.secrets += [value for kept in visit.storage.values() for value in kept.values() if len(value) >= 12]
    result = engine.browser.render(order)
    if visit.delay and (result.since is not None or result.failure):
        visit.present.last = crawl.now() - (result.since or 0)
    for host, cookies in {} if job.guest else result.cookies.items():
        visit.jars.change(host, order.cookies.get(host, []), cookies)
    visit.storage = visit.storage | result.storage
    if result.page is None:
        raise NotNow if engine.clock.stopping.is_set() else NoAnswer(result.failure)
    video.keep_live(crawl, job, result.frames)
    for cause in _REMEDIES.keys() & result.page.missed.keys():
        crawl.note(
            f"Pages went without something {_REMEDIES[cause][0]},",
            f"such as {result.page.missed[cause]}. {_REMEDIES[cause][1]}",
        )
    return result.page
