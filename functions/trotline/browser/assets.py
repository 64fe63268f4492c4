"""The requests of pages, made like any other of Trotline's, and a cache of what a site's pages share."""

import asyncio
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from http.cookiejar import CookieJar
from typing import TypeVar

from trotline.engine.http.client import HttpClient, RequestOptions
from trotline.engine.model.jobs import Job
from trotline.engine.model.render import RenderRequest
from trotline.engine.model.response import Response

T = TypeVar("T")
_SHARED = ("Script", "Stylesheet", "Image", "Font")
_PERSONAL = re.compile(r"no-store|no-cache|private|max-age=0(?!\d)|cookie|authorization|\*", re.IGNORECASE)
_MOST_BYTES = 64 * 1024 * 1024


class Assets:
    def __init__(self) -> None:
        self._http = HttpClient()
        self._kept: dict[object, Response] = {}
        self._bytes = 0

    async def get(
        self, render_request: RenderRequest, job: Job, kind: str, timeout: float, *, guarded: bool
    ) -> tuple[Response, list[str]]:
        """Return the response to a page's request, with the cookies that it sets.

        Raises `TransportError` or `PrivateAddress`.
        """
        key = render_request.run, render_request.guest, job.url, job.headers.get("origin")
        if kind in _SHARED and key in self._kept:
            self._kept[key] = self._kept.pop(key)
            return self._kept[key], []
        cookies: list[str] = []
        options = RequestOptions(
            {},
            CookieJar(),
            timeout,
            render_request.max_size,
            render_request.proxy,
            guarded,
            lambda: None,
            cookies.extend,
        )
        response = await in_daemon_thread(lambda: self._http.send(job, options, lambda: None))
        said = f"{response.headers.get('cache-control')} {response.headers.get('vary')}"
        if kind in _SHARED and response.status == 200 and not (cookies or response.cut or _PERSONAL.search(said)):
            self._keep(key, response)
        return response, cookies

    def _keep(self, key: object, response: Response) -> None:
        if self._kept.setdefault(key, response) is response:
            self._bytes += _weight(response)
        while self._bytes > _MOST_BYTES:
            self._bytes -= _weight(self._kept.pop(next(iter(self._kept))))


def _weight(response: Response) -> int:
    return len(response.body) + 2048


async def in_daemon_thread(work: Callable[[], T]) -> T:
    """Run a function on a daemon thread. With `asyncio.to_thread`, Ctrl-C would have to wait for a slow site."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
