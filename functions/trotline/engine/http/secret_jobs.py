"""Which jobs have their placeholders filled.

A page can spell a placeholder in a link or a form, and must not get the secret for it. So a job is filled only if its
`Job.has_secrets` says that the placeholders are the spider's own.
"""

import html
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace

from trotline.authoring.actions import Action, Fill
from trotline.authoring.secrets import MARK, PLACEHOLDER, names_in
from trotline.authoring.urls import host_of, origin_of
from trotline.engine.http import compression
from trotline.engine.http.scope import Scope
from trotline.engine.model.jobs import Job
from trotline.engine.model.response import Response, page_of
from trotline.engine.privacy.secrets import Secrets

_SLOT = re.compile(rf"[^?&;,{{]{{0,200}}?{PLACEHOLDER.pattern}")
_IN_SCRIPT = re.compile(r"\\u([0-9a-fA-F]{4})|\\x([0-9a-fA-F]{2})|\\[tnr]")
_BETWEEN = re.compile(r"[\s\0\\]+")
_TAG = re.compile(r"<[^<>]*>")
_MOST_UNPACKED = 64 * 2**20


def secrets_of(job: Job) -> set[str]:
    """Return the names of the secrets that a job refers to, in its request or in its arguments."""
    if job.body or job.headers or job.args or job.stamp or job.render is not True:
        return names_in(msgspec.json.encode(job).decode())
    return names_in(job.url)


def as_written(job: Job) -> Job:
    """Return a job that the user wrote, such as a start job, set to have its placeholders filled."""
    return replace(job, has_secrets=True) if secrets_of(job) else job


def filled(job: Job, secrets: Secrets) -> Job:
    """Return a job as it is sent. Raises `SecretNotSet`."""
    if not job.has_secrets:
        return job
    is_json = "json" in job.headers.get("content-type", "") or (job.body or "").startswith(("{", "[", '"'))
    return replace(
        job,
        url=secrets.fill(job.url, "url"),
        body=job.body and secrets.fill(job.body, "json" if is_json else "form"),
        headers={name: secrets.fill_header(value) for name, value in job.headers.items()},
    )


def filled_actions(actions: list[Action], secrets: Secrets) -> list[Action]:
    return [replace(each, text=secrets.fill(each.text)) if isinstance(each, Fill) else each for each in actions]


class Provenance:
    """The judge of whether the placeholders in the jobs that come from a page are the spider's own."""

    def __init__(self, scope: Scope, job: Job, response: Response, written: Iterable[Job]) -> None:
        """Judge what comes from the `response` to `job`. The `written` jobs show where the spider puts secrets."""
        self._scope, self._job, self._response, self._written = scope, job, response, written

    def refusal(self, job: Job) -> str | None:
        """Return why a job that has placeholders is not to be filled, or None if it is."""
        host, page = host_of(job.url), self._response.url
        if not self._scope.names(host):
            return f"{host} is not named in `url` or `hosts`"
        if job.url.startswith("http:") and page.startswith("https:") and origin_of(job.url) not in self._scope.origins:
            return "the link is to plain http"
        is_echo = host != host_of(page) and not self._shown.isdisjoint(secrets_of(job))
        if (is_echo or self.is_forged) and not self._known.issuperset(_slots(job)):
            return "the page itself names the secret" if self.is_forged else f"the page hands it on to {host}"
        return None

    @cached_property
    def is_forged(self) -> bool:
        """Whether the page spells a placeholder that stands for no echo, however it hides that from a plain search."""
        if not self._job.has_secrets and MARK in _plain(msgspec.json.encode(self._job).decode()):
            return True  # an earlier page did, and a step has handed it on
        texts = self._text, _TAG.sub("", self._text)
        return any(_plain(text).count(MARK) > self._response.echoes for text in texts)

    @cached_property
    def _text(self) -> str:
        response = self._response
        if response.body.startswith(b"\x1f\x8b"):  # such as a sitemap, which a step unpacks
            body = bytearray()
            with suppress(Exception):
                for piece in compression.unpack(iter([response.body]), "gzip", lambda: 1.0):
                    body += piece
                    if len(body) > _MOST_UNPACKED:
                        break
            response = replace(response, body=bytes(body))
        return "\n".join([*response.headers.values(), page_of(response).source])

    @cached_property
    def _shown(self) -> set[str]:
        return names_in(self._text) if self._response.echoes else set()

    @cached_property
    def _known(self) -> set[tuple[str, str]]:
        return {slot for job in (self._job, *self._written) if job.has_secrets for slot in _slots(job)}


def _slots(job: Job) -> Iterator[tuple[str, str]]:
    """Yield the origin with each placeholder, and the name that it has in the request."""
    rest = msgspec.json.encode([job.headers, job.args, job.stamp, job.render]).decode()
    for text in (job.url, job.body or "", rest):
        yield from ((origin_of(job.url), found[0].strip()) for found in _SLOT.finditer(text) if MARK in text)


def _plain(text: str) -> str:
    """Return a text without the escapes that a parser or a step may undo."""
    for _ in range(2):
        text = _IN_SCRIPT.sub(lambda found: chr(int(found[1] or found[2] or "20", 16)), text)
        text = unquote(html.unescape(text))
    return _BETWEEN.sub("", text)
