"""Whether the workers' shared session still holds, and what is done when it is lost."""

import re
from typing import Any

from msgspec.structs import replace

from trotline.authoring.errors import Blocked, LoggedOut, Retry
from trotline.authoring.follow import Request
from trotline.authoring.media import is_html
from trotline.authoring.patterns import lazy
from trotline.engine.fetch.batch import Batch, Deferred, Done, Task
from trotline.engine.fetch.fetcher import HostFetcher
from trotline.engine.fetch.logins import Interrupted, Sender, hash_of, suspend
from trotline.engine.http.client import TransportError
from trotline.engine.model.hosts import Login
from trotline.engine.model.jobs import Defer, Failure
from trotline.engine.model.response import Response

_FRUITLESS_LOGINS = 5
_REFUSALS = (401, 403, 404)
_LOGOUT = lazy(
    r"""(?:href|action|data-url)=["']?[^"'\s<>]{0,300}?(?<![-.])"""
    r"(?:log[-_]?(?:out|off)|sign[-_]?out|abmelden|ausloggen|deconnexion|uitloggen|cerrar[-_]?sesion|wyloguj)(?![a-z-])",
    re.IGNORECASE,
)


def recheck_login(batch: Batch, fetcher: HostFetcher) -> None:
    """Defer a batch's refused jobs if the session turns out to be lost, or cannot be checked.

    A guest is refused what only members may have, often with no page to check, so the start page is checked instead.
    Without a `check`, the sign of a session is a way to log out, and any page that lacks one is in doubt.
    """
    loaded = batch.context.loaded
    if not ((batch.login.username or batch.login.by_hand) and loaded.scope.is_start(batch.host_queue.host)):
        return
    answered = [
        (task, task.response)
        for task in batch.tasks
        if task.response and task.how == "fetched" and not task.entry.job.guest
        if isinstance(task.disposition, Done | Failure)
    ]
    if not (loaded.checks or _learn_sign(batch, answered)):
        return
    refused = [
        task for task, sent in answered if (sent.status in _REFUSALS if loaded.checks else _may_be_a_guests(sent))
    ]
    disposition = Deferred() if any(map(_is_lost, batch.tasks)) else _probe(batch, fetcher) if refused else None
    for task in refused if disposition else ():
        task.disposition = disposition


def _learn_sign(batch: Batch, answered: list[tuple[Task, Response]]) -> bool:
    """Return whether the start page is known to show a member a way to log out."""
    context = batch.context
    first = context.loaded.starts[0].identity() if context.loaded.starts else None
    starts = (sent for task, sent in answered if task.entry.id == first and sent.status == 200)
    if not batch.login.shows_logout and any(_has_logout(sent.body) for sent in starts):
        batch.login.shows_logout = True
        context.data.logins.update(context.name, lambda row: row and replace(row, shows_logout=True))
    return batch.login.shows_logout


def _has_logout(body: bytes) -> bool:
    return bool(_LOGOUT.search(body.decode("latin-1")))


def _may_be_a_guests(sent: Response) -> bool:
    is_page = sent.status == 200 and is_html(sent.headers.get("content-type", ""), sent.body)
    return (is_page or sent.status in _REFUSALS) and not _has_logout(sent.body)


def _probe(batch: Batch, fetcher: HostFetcher) -> Deferred | None:
    loaded = batch.context.loaded
    start = Request(
        loaded.settings.url[0], render=loaded.actions_for(loaded.first) if loaded.starts or loaded.listed.urls else None
    )
    try:
        loaded.spider.check(page := Sender(batch, fetcher, None)(start))
        if not loaded.checks and not _has_logout(page.body):
            raise LoggedOut
    except Interrupted as interruption:
        raise interruption.args[0] from None
    except LoggedOut:
        return Deferred(logged_out=True)
    except (Defer, TransportError, Retry, Blocked):
        return Deferred(throttled=True)
    except Exception:
        return None  # a start page that `check` cannot read says nothing of the session
    return None


def _is_lost(task: Task) -> bool:
    return isinstance(task.disposition, Deferred) and task.disposition.logged_out


def _has_passed(task: Task) -> bool:
    return isinstance(task.disposition, Done) and task.disposition.claims is not None and not task.entry.job.guest


def update_login(batch: Batch) -> None:
    """Learn from a batch's pages whether the session still holds."""
    context, login = batch.context, batch.login
    lost = list(filter(_is_lost, batch.tasks))
    if lost and not context.loaded.logs_in:
        reason = "the site shows it a guest's view, and it has no login(); resume it with --cookies"
        suspend(context, reason, hash_of(context.name, context.engine.credentials(context.name)))
        return
    fresh, changes = login.fresh_until > context.now(), dict[str, Any]()
    passed = {task.how for task in batch.tasks if _has_passed(task)}
    if passed - {"trusted"} and context.loaded.logs_in:
        fresh, changes = False, {"fresh_until": 0, "fruitless": 0, "proven": login.proven or "fetched" in passed}
    refused = []
    if lost:
        changes |= {"valid": False} | ({"fruitless": login.fruitless + 1} if fresh else {})
        if fresh and (not login.proven or login.fruitless + 1 >= _FRUITLESS_LOGINS):
            # A site that answers a wrong password like a right one has refused it all the same.
            changes["fruitless"], refused = 0, [login.password] if login.password else []
            suspend(context, "pages are still a guest's after logging in", login.password)
        elif fresh and lost[0].entry.times_throttled:
            lost[0].disposition = Failure("it is a guest's view even right after a login", "permanent")
        elif fresh:
            lost[0].disposition = Deferred(logged_out=True, throttled=True)  # once may be chance

    def amend(row: Login | None) -> Login | None:
        """Apply only what this batch learned, since another worker may have noted a refusal meanwhile."""
        return (
            replace(row, refused=row.refused + refused, **changes)
            if row and row.generation == login.generation
            else None
        )

    if replace(login, **changes) != login:
        context.data.logins.update(context.name, amend)
