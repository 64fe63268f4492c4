"""Redirects that are followed at once, as for a login or robots.txt. A page's redirect goes through the frontier."""

from collections.abc import Callable

from trotline.engine.http.jobs import redirected
from trotline.engine.http.status import REDIRECTS
from trotline.engine.model.jobs import Job
from trotline.engine.model.response import Response


class BrokenRedirect(Exception):
    """A chain of redirects leads to no answer. The message says why."""


def follow_redirects(job: Job, fetch: Callable[[Job], Response], most_requests: int) -> Response:
    """Fetch a job, and return the response at the end of its redirects. Raises `BrokenRedirect`."""
    for _ in range(most_requests):
        response = fetch(job)
        if response.status not in REDIRECTS or "location" not in response.headers:
            return response
        if (onward := redirected(job, response.status, response.headers["location"])) is None:
            raise BrokenRedirect("is redirected to something that is no web URL")
        job = onward
    raise BrokenRedirect("is redirected without end")
