"""One login for the whole fleet."""

import hashlib
from collections.abc import Callable
from urllib.parse import quote_plus

from msgspec.structs import replace

from trotline.authoring.errors import Blocked, Refused, Retry, SpiderError
from trotline.authoring.follow import Follow, Request
from trotline.authoring.page import Page
from trotline.authoring.session import Credentials, MissingSecret, Session
from trotline.authoring.urls import host_of
from trotline.engine import browser_needs, challenges
from trotline.engine.batch import Batch, NotNow
from trotline.engine.check import describe, page_of
from trotline.engine.connections import PrivateAddress
from trotline.engine.context import Crawl
from trotline.engine.cookies import Jars
from trotline.engine.host_rows import Login
from trotline.engine.jobs import MOST_HOPS, jobs_of
from trotline.engine.redirects import BrokenRedirect, follow_redirects
from trotline.engine.responses import setback_in, status_text
from trotline.engine.rows import Job
from trotline.engine.run_rows import Hold
from trotline.engine.visit import Visit
from trotline.engine.wire import NoAnswer, Response

_FRESH_FOR = 120
_UNFINISHED_LOGINS = 3


class Interrupted(BaseException):
    """Carries an error of the store through the spider's code, which must neither catch it nor get the blame."""


class _Stuck(Exception):
    """The browser could not do what a login asked of it."""


class _Unavailable(NotNow):
    """The site answered a login's request with an error of its own. The message says which."""


def hash_of(spider: str, credentials: Credentials | None) -> str | None:
    if credentials is None:
        return None
    salt = f"trotline/{spider}/{credentials.username}".encode(errors="replace")
    return hashlib.scrypt(credentials.password.encode(errors="replace"), salt=salt, n=2**14, r=8, p=1, dklen=16).hex()


def ensure(batch: Batch, visit: Visit) -> None:
    """Log in unless the fleet has a session. Raises `NotNow` if there is none afterwards: never a guest's crawl."""
    crawl = batch.crawl
    only_files = all(task.entry.job.is_file for task in batch.open())
    if not crawl.setup.logs_in or (only_files and not crawl.setup.scope.names(batch.lane.host)):
        return
    if batch.login.valid and crawl.setup.login_checked:
        return
    with crawl.engine.lease(f"login/{crawl.name}") as mine:
        if not mine:
            crawl.engine.clock.sleep(1)
            raise NotNow
        login = crawl.data.logins.get(crawl.name) or Login()
        credentials = crawl.engine.credentials(crawl.name)
        password = hash_of(crawl.name, credentials)
        visit.jars.save()
        visit.jars = Jars(crawl.data, crawl.name, login.generation, batch.session_ids)
        # New credentials replace a session that is still good, but not one made of the operator's own cookies.
        if not login.valid or (password not in (None, login.password, *login.refused) and not login.by_hand):
            login = _log_in(batch, visit, login, credentials, password)
    batch.login, visit.storage, crawl.setup.login_checked = login, login.storage, True


def _log_in(batch: Batch, visit: Visit, login: Login, credentials: Credentials | None, password: str | None) -> Login:
    crawl, visit.storage = batch.crawl, {}
    if password in login.refused:
        hold(crawl, "the site refused its password, which is not tried again", password)
        raise NotNow
    # A login that broke off may have been refused. One with a password that has worked is tried a few times.
    tries = _UNFINISHED_LOGINS if password is None or (login.proven and password == login.password) else 1
    unfinished = login.unfinished

    def note_attempt() -> None:
        nonlocal unfinished
        unfinished = login.unfinished + 1
        crawl.data.logins.put({crawl.name: replace(login, valid=False, unfinished=unfinished)})

    def hold_if_out_of_tries(cause: str) -> bool:
        if unfinished >= tries:
            hold(crawl, f"{cause}, so it is not known whether the password is right", password)
            crawl.data.logins.put({crawl.name: replace(login, valid=False, unfinished=0)})
        return unfinished >= tries

    if hold_if_out_of_tries("its login did not come to an end"):
        raise NotNow
    send = Sender(batch, visit, note_attempt)
    try:
        if login.username and credentials is None:
            raise MissingSecret  # to a guest, all that only members see would look gone
        crawl.setup.spider.login(Session(send, credentials, crawl.engine.clock.sleep))
    except _Unavailable as error:
        hold_if_out_of_tries(str(error))
        raise
    except NotNow:
        raise
    except Interrupted as interruption:
        raise interruption.args[0] from None
    except (NoAnswer, Retry) as error:
        visit.pause(cause := f"its login failed ({_without(credentials, str(error))})")
        hold_if_out_of_tries(cause)
        raise NotNow from None
    except Blocked as error:
        visit.block(_without(credentials, str(error)))
        raise NotNow from None
    except MissingSecret:
        hold(crawl, "it needs a login, and is waiting for a user name and password", password)
        raise NotNow from None
    except Refused as error:
        crawl.data.logins.put(
            {crawl.name: replace(login, valid=False, unfinished=0, refused=[*login.refused, *filter(None, [password])])}
        )
        said = _without(credentials, str(error))
        hold(crawl, f"the site refused its password{f' ({said})' if said else ''}{send.last_error}", password)
        raise NotNow from None
    except _Stuck as error:
        crawl.data.logins.put({crawl.name: replace(login, valid=False, unfinished=0)})
        hold(crawl, _without(credentials, str(error)), password)
        raise NotNow from None
    except Exception as error:
        crawl.data.logins.put({crawl.name: replace(login, valid=False, unfinished=0)})
        said = describe(error, lambda text: _without(credentials, text))
        hold(crawl, f"its login() raised {said}{send.last_error}", password)
        raise NotNow from None
    username = credentials.username if credentials else None
    login = replace(
        login,
        generation=login.generation + 1,
        valid=True,
        fresh_until=crawl.now() + _FRESH_FOR + 2 * visit.delay,
        unfinished=0,
        by_hand=False,
        storage=visit.storage,
        username=username,
        password=password,
        proven=login.proven and password == login.password,
        since=login.since if login.generation and username == login.username else crawl.now(),
    )
    visit.jars.generation = login.generation
    visit.jars.save()
    crawl.data.logins.put({crawl.name: login})
    return login


class Sender:
    """Makes a login's requests. Without `before_form` it only looks at a page."""

    def __init__(self, batch: Batch, visit: Visit, before_form: Callable[[], None] | None) -> None:
        self._before_form = before_form
        self._batch = batch
        self._crawl = crawl = batch.crawl
        self._visit = visit
        self._base = crawl.settings.url[0]
        self.last_error = ""
        """The end of a sentence that names the latest answer's status, if that was an error."""

    def __call__(self, request: Request) -> Page:
        job = next(jobs_of(Follow([request], "login", {}), self._base), None)
        if job is None:
            raise SpiderError("a login's request names no web URL")
        try:
            response = follow_redirects(job, self._fetch, MOST_HOPS)
        except BrokenRedirect as error:
            raise SpiderError(f"the login {error}") from None
        if response.unfinished and self._before_form:
            raise _Stuck(f"its login got stuck in the browser: {response.unfinished}")
        page = page_of(response)
        self._base = page.base
        return page

    def _fetch(self, job: Job) -> Response:
        if not self._crawl.setup.scope.allows_redirect(job.url):
            raise SpiderError(f"the login leads to {host_of(job.url)}, which is not in `url` or `hosts`")
        then = None
        if isinstance(job.render, list):
            from trotline.engine import rendering

            if why := browser_needs.missing(self._crawl.engine, self._crawl.setup.spider):
                raise _Stuck(f"its login needs a browser, but {why}")
            then = rendering.sequel(self._batch, self._visit, job, job.render, before_login=self._before_form)
        try:
            if job.body is not None and self._before_form:
                self._visit.await_turn(job)  # a form that never got its turn is no attempt
                self._before_form()
            response = self._visit.fetch(job, self._crawl.settings.max_size, urgent=True, then=then)
        except PrivateAddress:
            raise SpiderError(f"the login leads to {host_of(job.url)}, whose address is private") from None
        except (NotNow, NoAnswer, SpiderError):
            raise
        except Exception as error:
            raise Interrupted(error) from None
        if vendor := challenges.challenge(response):
            raise Blocked(vendor)
        if setback := setback_in(response, "login"):
            self._visit.pause(cause := f"its login answered {setback.cause}", told=setback.retry_after)
            raise _Unavailable(cause)
        self.last_error = f", after {status_text(response.status)}" if response.status >= 400 else ""
        return response


def hold(crawl: Crawl, reason: str, password: str | None) -> None:
    crawl.amend(lambda run: setattr(run, "held", run.held or Hold(reason, "login", password)))


def _without(credentials: Credentials | None, text: str) -> str:
    """An error may quote the form that was sent."""
    password = credentials.password if credentials else ""
    for spelling in filter(None, (password, quote_plus(password), repr(password)[1:-1])):
        text = text.replace(spelling, "***")
    return text[:300]
