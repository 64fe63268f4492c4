"""The functions that `trotline` offers to programs."""

from os import PathLike
from pathlib import Path
from typing import Any

from trotline.api.result import CrawlResult
from trotline.api.runs import Call, Source, refuse_in_a_step
from trotline.authoring.errors import TrotlineError
from trotline.authoring.follow import Request
from trotline.authoring.page import Page
from trotline.backends.base import DEFAULT_DATA
from trotline.cli.output import note
from trotline.engine.model.runs import Run
from trotline.local import fetching

Folder = str | PathLike[str]


def fetch(url: str | Request, *, data: Folder = DEFAULT_DATA, **settings: Any) -> Page:
    """Fetch one page as a crawl would, and raise `NotFetched` if it cannot be had.

    It obeys robots.txt, follows redirects, tries again after a passing failure, and keeps the delay between calls and
    beside the crawls of the store in `data`. `settings` are a spider's, such as `headers`, `timeout` or `render`.
    """
    refuse_in_a_step("fetch")
    if not isinstance(url, str | Request):
        raise TrotlineError(f"fetch takes one URL as text, or a Request, not a {type(url).__name__}")
    return fetching.fetch(Request(url.strip()) if isinstance(url, str) else url, settings, Path(data), note)


def crawl(
    spider: Source,
    *,
    data: Folder = DEFAULT_DATA,
    stack: str | None = None,
    kind: str | None = None,
    only: str | None = None,
    full: bool = False,
    check: bool = True,
    quiet: bool = False,
    **settings: Any,
) -> CrawlResult:
    """Run a spider, or resume its open run. It is given as a class, a file, a name or a URL.

    `settings` replace the spider's own, and the other options are those of `trotline crawl`. Unless `check` is false,
    a run that is not complete, or stopped at a limit that you set, raises `IncompleteRun`.
    """
    call = Call(spider, settings, data, stack, quiet)
    return _result(call, call.crawl(kind=kind, only=only, full=full), check)


def reparse(
    spider: Source,
    *,
    data: Folder = DEFAULT_DATA,
    stack: str | None = None,
    check: bool = True,
    quiet: bool = False,
    **settings: Any,
) -> CrawlResult:
    """Run a spider's steps, as they are now, over the pages of its latest run. It makes no request."""
    call = Call(spider, settings, data, stack, quiet)
    return _result(call, call.command("reparse"), check)


def latest_run(spider: Source, *, data: Folder = DEFAULT_DATA, stack: str | None = None) -> CrawlResult:
    """Return a spider's latest run without crawling, however that run went and whatever started it."""
    call = Call(spider, {}, data, stack, quiet=False)
    return CrawlResult(call, call.latest())


def _result(call: Call, run: Run, check: bool) -> CrawlResult:
    result = CrawlResult(call, run)
    return result.check() if check else result
