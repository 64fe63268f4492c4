"""Logging in once for all of a spider's workers."""

import hashlib
from collections.abc import Callable
from urllib.parse import quote_plus

from msgspec.structs import replace

from trotline.authoring.errors import Blocked, Refused, Retry, SpiderError
from trotline.authoring.follow import Follow, Request, check_headers
from trotline.authoring.page import Page
from trotline.authoring.secrets import names_in
from trotline.authoring.session import Credentials, MissingSecret, Session
from trotline.authoring.settings import seconds
from trotline.authoring.urls import host_of
from trotline.engine.core import browser_needs
from trotline.engine.core.context import Engine, RunContext
from trotline.engine.fetch.batch import Batch
from trotline.engine.fetch.fetcher import HostFetcher
from trotline.engine.http import challenges
from trotline.engine.http.adapter import PrivateAddress
from trotline.engine.http.client import TransportError
from trotline.engine.http.cookies import Jars
from trotline.engine.http.jobs import MOST_REDIRECTS, jobs_of
from trotline.engine.http.redirects import BrokenRedirect, follow_redirects
from trotline.engine.http.secret_jobs import Provenance, secrets_of
from trotline.engine.http.status import setback_in, status_text
from trotline.engine.model.hosts import Login
from trotline.engine.model.jobs import Defer, Job
from trotline.engine.model.response import Response, page_of
from trotline.engine.model.runs import Suspension
from trotline.engine.privacy.secrets import SecretNotSet
from trotline.engine.util.text import error_text

_FRESH_FOR = 120
_UNFINISHED_LOGINS = 3
_MARGIN = 60
_LEAST_USE = 1  # seconds beyond the delay, so that each login serves at least one page


class Interrupted(BaseException):
    """A wrapper that takes a store's error through the spider's code, which must neither catch it nor get the blame."""


class _Stuck(Exception):
    """The browser could not do what a login asked of it."""


class _Unavailable(Defer):
    """The site answered a login's request with an error of its own. The message says which."""


def hash_of(spider: str, credentials: Credentials | None) -> str | None:
    if credentials is None:
        return None
    salt = f"trotline/{spider}/{credentials.username}".encode(errors="replace")
    return hashlib.scrypt(credentials.password.encode(errors="replace"), salt=salt, n=2**14, r=8, p=1, dklen=16).hex()


def hash_of_secrets(engine: Engine, spider: str, names: list[str]) -> str | None:
    """Return a hash of the secrets' values, or None if one is not set."""
    try:
        return hash_of(spider, Credentials("", "\0".join(map(engine.secrets.value, names))))
    except SecretNotSet:
        return None


def ensure(batch: Batch, fetcher: HostFetcher) -> None:
    """Log in unless the workers have a session. Raises `Defer` if there is still none, rather than crawl as a guest."""
    context = batch.context
    only_files = all(task.entry.job.is_file for task in batch.open())
    if not context.loaded.logs_in or (only_files and not context.loaded.scope.names(batch.host_queue.host)):
        return
    if batch.login.valid and context.loaded.login_checked and not batch.login.has_expired(context.now()):
        return
    with context.engine.lease(f"login/{context.name}") as mine:
        if not mine:
            context.engine.clock.sleep(1)
            raise Defer
        login = context.data.logins.get(context.name) or Login()
        credentials = context.engine.credentials(context.name)
        password = hash_of(context.name, credentials)
        fetcher.jars.save()
        fetcher.jars = Jars(context.data, context.name, login.generation, batch.session_ids)
        # New credentials replace a session that is still good, but not one made of the operator's own cookies.
        is_replaced = password not in (None, login.password, *login.refused) and not login.by_hand
        if not login.valid or login.has_expired(context.now()) or is_replaced:
            login = _log_in(batch, fetcher, login, credentials, password)
    batch.login, fetcher.storage, context.loaded.login_checked = login, login.storage, True
    fetcher.left = login.headers


def _log_in(
    batch: Batch, fetcher: HostFetcher, login: Login, credentials: Credentials | None, password: str | None
) -> Login:
    context, fetcher.storage, fetcher.left = batch.context, {}, {}
    if password in login.refused:
        suspend(context, "the site refused its password, which is not tried again", password)
        raise Defer
    # A login that broke off may have been refused. One with a password that has worked is tried a few times.
    tries = _UNFINISHED_LOGINS if password is None or (login.proven and password == login.password) else 1
    unfinished = login.unfinished

    def note_attempt() -> None:
        nonlocal unfinished
        unfinished = login.unfinished + 1
        context.data.logins.put({context.name: replace(login, valid=False, unfinished=unfinished)})

    def suspend_if_out_of_tries(cause: str) -> bool:
        if unfinished >= tries:
            suspend(context, f"{cause}, so it is not known whether the password is right", password)
            context.data.logins.put({context.name: replace(login, valid=False, unfinished=0)})
        return unfinished >= tries

    if suspend_if_out_of_tries("its login did not come to an end"):
        raise Defer
    send = Sender(batch, fetcher, note_attempt)
    try:
        if login.username and credentials is None:
            raise MissingSecret  # to a guest, all that only members see would look gone
        session = send.session = Session(send, credentials, context.engine.clock.sleep)
        context.loaded.spider.login(session)
        headers, expires = send.headers_left(), _renewal(session, send.answered or context.now())
    except _Unavailable as error:
        suspend_if_out_of_tries(str(error))
        raise
    except Defer:
        raise
    except Interrupted as interruption:
        raise interruption.args[0] from None
    except (TransportError, Retry) as error:
        fetcher.pause(cause := f"its login failed ({_without(credentials, str(error))})")
        suspend_if_out_of_tries(cause)
        raise Defer from None
    except Blocked as error:
        fetcher.block(_without(credentials, str(error)))
        raise Defer from None
    except MissingSecret:
        suspend(context, "it needs a login, and is waiting for a user name and password", password)
        raise Defer from None
    except Refused as error:
        context.data.logins.put(
            {
                context.name: replace(
                    login, valid=False, unfinished=0, refused=[*login.refused, *filter(None, [password])]
                )
            }
        )
        said = _without(credentials, str(error))
        suspend(context, f"the site refused its password{f' ({said})' if said else ''}{send.last_error}", password)
        raise Defer from None
    except _Stuck as error:
        context.data.logins.put({context.name: replace(login, valid=False, unfinished=0)})
        suspend(context, _without(credentials, str(error)), password)
        raise Defer from None
    except Exception as error:
        context.data.logins.put({context.name: replace(login, valid=False, unfinished=0)})
        said = error_text(error, lambda text: _without(credentials, text))
        suspend(context, f"its login() raised {said}{send.last_error}", password)
        raise Defer from None
    username = credentials.username if credentials else None
    login = replace(
        login,
        generation=login.generation + 1,
        valid=True,
        fresh_until=context.now() + _FRESH_FOR + 2 * fetcher.delay,
        unfinished=0,
        by_hand=False,
        storage=fetcher.storage,
        headers=headers,
        expires=expires and max(expires, context.now() + 2 * fetcher.delay + _LEAST_USE),
        username=username,
        password=password,
        proven=login.proven and password == login.password,
        since=login.since if login.generation and username == login.username else context.now(),
    )
    fetcher.jars.generation = login.generation
    fetcher.jars.save()
    context.data.logins.put({context.name: login})
    return login


def _renewal(session: Session, since: float) -> float | None:
    """Return when to log in again: early enough that no request is under way as the login ends."""
    if session.expires_in is None:
        return None
    try:
        lifetime = seconds(session.expires_in)
    except ValueError as error:
        raise SpiderError(f"session.expires_in {error}") from None
    return since + lifetime - min(lifetime / 10, _MARGIN) if lifetime else None  # some sites say 0 for "never"


class Sender:
    """The callable that makes a login's requests. Without `before_form` it only looks at a page."""

    def __init__(self, batch: Batch, fetcher: HostFetcher, before_form: Callable[[], None] | None) -> None:
        self._before_form = before_form
        self._batch = batch
        self._context = context = batch.context
        self._fetcher = fetcher
        self._base = context.settings.url[0]
        self.session: Session | None = None
        self.answered = 0.0
        """When the latest answer came."""
        self._earlier: list[Provenance] = []
        self.last_error = ""
        """The end of a sentence that names the latest answer's status, if that was an error."""

    def __call__(self, request: Request) -> Page:
        job = next(jobs_of(Follow([request], "login", {}), self._base), None)
        if job is None:
            raise SpiderError("a login's request names no web URL")
        loaded = self._context.loaded
        if self.session:
            self._fetcher.left = self.headers_left()
        if names := secrets_of(job):
            if why := next(filter(None, (each.refusal(job) for each in self._earlier)), None):
                raise SpiderError(f"the secret {min(names)} is not sent: {why}")
            job.has_secrets = True
        try:
            response = follow_redirects(job, self._fetch, MOST_REDIRECTS)
        except BrokenRedirect as error:
            raise SpiderError(f"the login {error}") from None
        if response.unfinished and self._before_form:
            raise _Stuck(f"its login got stuck in the browser: {response.unfinished}")
        self._earlier.append(Provenance(loaded.scope, job, response, loaded.starts))
        page, self.answered = page_of(response), response.at
        self._base = page.base
        return page

    def headers_left(self) -> dict[str, str]:
        """Return the session's headers, checked."""
        check_headers(headers := self.session.headers if self.session else {})
        if names_in(" ".join(headers.values())) and any(each.is_forged for each in self._earlier):
            raise SpiderError("session.headers names a secret, and so does a page of the login")
        return {name.lower(): value.strip() for name, value in headers.items()}

    def _fetch(self, job: Job) -> Response:
        if not self._context.loaded.scope.allows_redirect(job.url):
            raise SpiderError(f"the login leads to {host_of(job.url)}, which is not in `url` or `hosts`")
        after_fetch = None
        if isinstance(job.render, list):
            from trotline.engine.fetch import rendering

            if why := browser_needs.missing(self._context.engine, self._context.loaded.spider):
                raise _Stuck(f"its login needs a browser, but {why}")
            after_fetch = rendering.after_fetch(
                self._batch, self._fetcher, job, job.render, before_login=self._before_form
            )
        try:
            if job.body is not None and self._before_form:
                self._fetcher.wait_until_ready_for(job)  # a form that was never sent is no attempt
                self._before_form()
            response = self._fetcher.fetch(job, self._context.settings.max_size, urgent=True, after_fetch=after_fetch)
        except PrivateAddress:
            raise SpiderError(f"the login leads to {host_of(job.url)}, whose address is private") from None
        except (Defer, TransportError, SpiderError):
            raise
        except Exception as error:
            raise Interrupted(error) from None
        if vendor := challenges.challenge(response):
            raise Blocked(vendor)
        if setback := setback_in(response, "login"):
            self._fetcher.pause(cause := f"its login answered {setback.cause}", retry_after=setback.retry_after)
            raise _Unavailable(cause)
        self.last_error = f", after {status_text(response.status)}" if response.status >= 400 else ""
        return response


def suspend(context: RunContext, reason: str, password: str | None) -> None:
    names = sorted(context.loaded.secret_names)
    used = (names, values) if names and (values := hash_of_secrets(context.engine, context.name, names)) else None
    suspension = Suspension(reason, "login", password, used=used)
    context.amend(lambda run: setattr(run, "suspension", run.suspension or suspension))


def _without(credentials: Credentials | None, text: str) -> str:
    """Return an error's text, shortened and without the password. It may quote the form that was sent."""
    password = credentials.password if credentials else ""
    for spelling in filter(None, (password, quote_plus(password), repr(password)[1:-1])):
        text = text.replace(spelling, "***")
    return text[:300]
