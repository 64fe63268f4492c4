"""A page's view: what, beside its job's identity, decides what the site shows.

An answer that was had with another view says nothing about this one, whatever its stamp and validators are.
"""

import re
from base64 import b64decode
from contextlib import suppress

from trotline.authoring.actions import Action
from trotline.engine.http.cookies import session_ids_in_header
from trotline.engine.http.scope import DEFAULT_HEADERS, Scope
from trotline.engine.model.jobs import Job
from trotline.engine.util.digest import digest

_NO_CHOICE = {"user-agent", "from", "referer", "accept-encoding", "content-type"}
_CREDENTIAL = re.compile(r"auth|token|key|secret|sess|passw|signature|[cx]srf|jwt")


def view_of(scope: Scope, job: Job, actions: list[Action] | None) -> str | None:
    """Return a digest of a job's headers and of what a browser does on its page, or None if there is neither."""
    sent = scope.headers(job.url, guest=job.guest).items() - DEFAULT_HEADERS.items()
    # A step may work out a new value for each request, so only its choice of a format or a language counts.
    own = {name: value if name.startswith("accept") else "" for name, value in job.headers.items()}
    headers = {name: _lasting(name, value) for name, value in (dict(sent) | own).items() if name not in _NO_CHOICE}
    if headers:
        return digest((actions, headers), 4)
    return None if actions is None else digest(actions)


def _lasting(name: str, value: str) -> str:
    """Return a header's value without passwords, tokens and session ids, which are renewed for the same account."""
    if name == "cookie":
        for id in sorted(session_ids_in_header(value), key=len, reverse=True):
            value = value.replace(id, "")
    elif name == "authorization" and value.startswith("Basic "):
        with suppress(ValueError):
            return ascii(b64decode(value.removeprefix("Basic ")).partition(b":")[0])
    return "" if _CREDENTIAL.search(name) else value
