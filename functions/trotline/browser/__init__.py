"""Chromium, driven by Playwright. Importing this much costs nothing: both are loaded when a page first needs them."""

import os
import shutil
import threading
from importlib.util import find_spec
from typing import TYPE_CHECKING

from trotline.authoring.errors import TrotlineError

if TYPE_CHECKING:
    from trotline.browser.chromium import Pool
    from trotline.engine.model.render import Rendered, RenderRequest, Screenshots

_SETTING = "TROTLINE_CHROMIUM"
_PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "chromium-headless-shell"),
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


class Chromium:
    """The engine's `Browser` on this machine. Any thread may use it."""

    def __init__(self, program: str | None = None, *, on_lambda: dict[str, str] | None = None) -> None:
        """Set up the browser without starting it. `on_lambda` has the environment variables that it needs on Lambda."""
        self._program, self._on_lambda = program, on_lambda
        self._lock = threading.Lock()
        self._pool: Pool | None = None
        self._missing: str | None = None

    def missing(self) -> str | None:
        """Return what keeps Chromium from working, or None. This starts it, since only that shows whether it works."""
        with self._lock:
            if self._pool is None and self._missing is None:
                try:
                    self._pool = _start(self._program, self._on_lambda)
                except TrotlineError as error:
                    self._missing = str(error)
            return self._missing

    def render(self, render_request: "RenderRequest") -> "Rendered":
        return self._started().render(render_request)

    def film(self, screenshots: "Screenshots") -> list[bytes | None]:
        return self._started().film(screenshots)

    def close(self) -> None:
        with self._lock:
            if self._pool:
                self._pool.close()

    def _started(self) -> "Pool":
        if missing := self.missing():
            raise TrotlineError(missing)
        assert self._pool is not None
        return self._pool


def find_chromium(given: str | None = None) -> str:
    """Return the path of the Chromium program. Raises `TrotlineError` if there is none."""
    given = given or os.environ.get(_SETTING, "").strip()
    if program := next(filter(None, map(shutil.which, [os.path.expanduser(given)] if given else _PROGRAMS)), None):  # noqa: PTH111
        return program
    if given:
        raise TrotlineError(f"{_SETTING} is {given}, which is no program")
    raise TrotlineError(
        f"Chromium is not on the PATH: install it (`apt install chromium`), or put its path in {_SETTING}"
    )


def _start(given: str | None, on_lambda: dict[str, str] | None) -> "Pool":
    lacks = []
    if find_spec("playwright") is None:
        lacks.append("Playwright is not installed: add Trotline's `browser` extra, or run `pip install playwright`")
    try:
        program = find_chromium(given)
    except TrotlineError as error:
        lacks.append(str(error))
    if lacks:
        raise TrotlineError("; and ".join(lacks))
    from trotline.browser.chromium import Pool

    return Pool(program, on_lambda)
