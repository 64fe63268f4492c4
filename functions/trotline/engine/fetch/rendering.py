"""Handing a page to the browser, and taking back what the browser learned.

The page itself is fetched like any other first, so redirects, errors and challenges never reach a browser.
"""

from collections.abc import Callable

from trotline.authoring.actions import Action
from trotline.authoring.media import is_html
from trotline.authoring.urls import host_of, origin_of
from trotline.engine.core import browser_needs
from trotline.engine.core.context import RunContext
from trotline.engine.fetch import secret_use
from trotline.engine.fetch.batch import Batch, Disposition, Done
from trotline.engine.fetch.fetcher import AfterFetch, HostFetcher
from trotline.engine.http import challenges
from trotline.engine.http.client import TransportError
from trotline.engine.http.secret_jobs import filled, filled_actions
from trotline.engine.model.jobs import Defer, Failure, Job
from trotline.engine.model.render import BY_ADDRESS, BY_ROBOTS, MOST_NAVIGATIONS, RenderRequest
from trotline.engine.model.response import Response
from trotline.engine.privacy.secrets import hide
from trotline.engine.video import capture

_MOST_JARS = 20
_REMEDIES = {
    BY_ROBOTS: ("that robots.txt forbids", "If you have the site's permission, set `robots = False`."),
    BY_ADDRESS: ("from a private address", "Add its host to `hosts` if you mean it."),
}


def without_browser(context: RunContext, job: Job) -> Disposition | None:
    """Return the disposition of a job that needs a browser and has none, or None if there is a browser."""
    spider = context.loaded.spider
    why = browser_needs.missing(context.engine, spider)
    if why is None:
        return None
    if not job.optional:
        return Failure(f"it needs a browser, but {why}", "permanent")
    context.note(f"Left out: {spider.browser_adds or 'some optional pages'}.", f"They need a browser, but {why}.")
    return Done("skipped", "it needs a browser", unverified=True)


def after_fetch(
    batch: Batch,
    fetcher: HostFetcher,
    job: Job,
    actions: list[Action],
    *,
    before_login: Callable[[], None] | None = None,
) -> AfterFetch:
    """Return the function that renders a job's page once it has been fetched.

    Pass `before_login` if the page is part of a login. It is called when the browser is about to get the page.
    """

    def render(page: Response, time_left: float) -> Response:
        is_page = 200 <= page.status < 204 and is_html(page.headers.get("content-type", ""), page.body)
        if not is_page or page.cut or challenges.challenge(page):
            return page
        if before_login and actions:
            before_login()
        return _render(batch, fetcher, job, actions, before_login is not None, page, time_left)

    return render


def _render(
    batch: Batch,
    fetcher: HostFetcher,
    job: Job,
    actions: list[Action],
    is_login: bool,
    page: Response,
    time_left: float,
) -> Response:
    context, engine, settings = batch.context, batch.context.engine, batch.context.settings
    assert engine.browser is not None
    robots = context.data.robots.get(origin_of(job.url)) if settings.robots and not is_login else None
    hosts = {host_of(job.url), host_of(context.loaded.first.url), *fetcher.jars.hosts(_MOST_JARS)}
    secrets, stand_ins = engine.secrets, secret_use.stand_ins(context, job, fetcher.left)
    scope, own_headers = context.loaded.scope, filled(job, secrets).headers
    render_request = RenderRequest(
        page=page,
        route=job.route,
        actions=filled_actions(actions, secrets) if job.has_secrets or actions is not job.render else actions,
        run=f"{context.name} {context.run.started} {context.run.revision} {batch.login.generation}",
        url=tuple(secrets.fill(url, "url") for url in settings.url if not scope.is_only_listed),
        hosts=(*settings.hosts, *[host_of(job.url)] * scope.names(host_of(job.url))),
        headers={name: secrets.fill_header(value) for name, value in (settings.headers | fetcher.left).items()},
        origins=sorted(scope.origins_for(job.url)),
        own_headers={name: value for name, value in own_headers.items() if name != "content-type"},
        guest=job.guest,
        may_leave_host=is_login,
        robots=robots.text if robots else "",
        proxy=settings.proxy and secrets.fill(settings.proxy, "url"),
        max_size=settings.max_size,
        cookies={} if job.guest else {host: fetcher.jars.listed(host) for host in hosts},
        storage={} if job.guest else fetcher.storage,
        delay=fetcher.delay,
        since=context.now() - fetcher.present.last,
        timeout=time_left,
        limit=min(time_left + 2 * MOST_NAVIGATIONS * fetcher.delay, engine.invocation.deadline - context.now()),
    )
    if capture.wants_more(context):
        render_request.secrets = capture.secrets_of(context) + [
            id for host in hosts for id in fetcher.jars.session_ids(host, "")
        ]
        render_request.secrets += [
            value for kept in fetcher.storage.values() for value in kept.values() if len(value) >= 12
        ]
        render_request.secrets += stand_ins
    result = engine.browser.render(render_request)
    if fetcher.delay and (result.since is not None or result.failure):
        fetcher.present.last = context.now() - (result.since or 0)
    for host, cookies in {} if job.guest else result.cookies.items():
        fetcher.jars.change(host, render_request.cookies.get(host, []), cookies)
    fetcher.storage = fetcher.storage | result.storage
    if result.page is None:
        raise Defer if engine.clock.stopping.is_set() else TransportError(hide(result.failure or "", stand_ins))
    capture.keep_live(context, job, result.frames)
    for cause in _REMEDIES.keys() & result.page.missed.keys():
        context.note(
            f"Pages went without something {_REMEDIES[cause][0]},",
            f"such as {hide(result.page.missed[cause], stand_ins)}. {_REMEDIES[cause][1]}",
        )
    return result.page
