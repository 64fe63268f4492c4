"""A run's secrets on their way into its requests, and out of the answers."""

import re
from base64 import b64encode
from collections.abc import Mapping

from trotline.authoring.secrets import MARK, names_in
from trotline.engine.core.context import RunContext
from trotline.engine.http.secret_jobs import secrets_of
from trotline.engine.model.jobs import Defer, Job
from trotline.engine.model.response import Response
from trotline.engine.model.runs import Suspension
from trotline.engine.privacy.secrets import SecretNotSet, hide, hide_in, is_credential, is_token

_HIDDEN = "REDACTED"


def stand_ins(context: RunContext, job: Job, left: Mapping[str, str]) -> dict[str, str]:
    """Return what stands in for each of the spider's secrets, and for the tokens that its login has `left`, by value.

    If a secret is not set, the run waits for it.
    """
    loaded, secrets = context.loaded, context.engine.secrets
    names = loaded.secret_names | secrets_of(job) if job.has_secrets else loaded.secret_names
    if not (names or left):
        return {}
    names = names | names_in(" ".join(left.values()))
    try:
        found = secrets.stand_ins(names)
    except SecretNotSet as error:
        waiting = Suspension(str(error), "secret", secret=error.name)
        context.amend(lambda run: setattr(run, "suspension", run.suspension or waiting))
        raise Defer from None
    loaded.secret_names = names  # a later page may echo it
    tokens = [b64encode(each).decode() for each in loaded.scope.basic_logins(secrets.fill)]
    tokens += [
        word for name, value in left.items() if is_credential(name) for word in value.split() if MARK not in word
    ]
    own = *loaded.settings.headers.values(), *(job.headers.values() if job.has_secrets else ())
    tokens += [secrets.fill_header(value)[6:] for value in own if value.startswith("Basic ") and MARK in value]
    return dict.fromkeys(filter(is_token, tokens), _HIDDEN) | found


def without_secrets(response: Response, job: Job, sent: Job, stand_ins: dict[str, str]) -> Response:
    """Return the response to a job, which went out as `sent`, as it may be stored."""
    if (location := response.headers.get("location")) and MARK in (joined := re.sub("[\t\r\n]", "", location)):
        response.headers["location"] = joined.replace(MARK, "_%5Fsecret%2E")  # the same URL, which is not filled
    if not stand_ins:
        return response
    response = hide_in(response, stand_ins)
    response.url = job.url if response.url == sent.url else hide(response.url, stand_ins)
    if body := response.request_body:
        response.request_body = job.body if body == sent.body else hide(body, stand_ins)
    response.unfinished = response.unfinished and hide(response.unfinished, stand_ins)
    return response
