"""The `shell` command: a Python prompt with one page."""

import code
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import trotline
from trotline.authoring.errors import NotFetched, TrotlineError
from trotline.authoring.follow import Request
from trotline.authoring.page import Page
from trotline.authoring.urls import absolute
from trotline.cli.arguments import Options
from trotline.cli.author import saved_page
from trotline.cli.output import note, say, say_json
from trotline.engine.util.text import error_text, printable, size_text
from trotline.local import fetching, targets

_NOWHERE = "https://example.invalid/"
_HELP = 'It is in `page`; try page.text("h1") or page.links(). fetch(URL) gets another.'


def shell(options: Options) -> int:
    settings: dict[str, Any] = {"robots": not options.ignore_robots, "render": options.render}
    settings |= {"headers": {"user-agent": options.user_agent}} if options.user_agent else {}
    names: dict[str, Any] = {name: getattr(trotline, name) for name in trotline.__all__} | {"trotline": trotline}

    def fetch(url: str | Request, **more: Any) -> Page:
        """Fetch a page, and put it in `page`. A relative URL starts from the present page."""
        if isinstance(url, str):
            url = Request(("page" in names and not targets.is_url(url) and names["page"].resolve(url)) or url)
        page = names["page"] = fetching.fetch(url, settings | more, Path(options.data), note)
        return page

    names["fetch"] = fetch
    if options.json and options.code is None:
        raise TrotlineError("--json is for the value of -c")
    if targets.is_url(options.page):
        try:
            fetch(options.page.strip())
        except NotFetched as error:
            if error.page is None or options.code is not None:
                raise
            note(f"trotline: {error}")  # what a refusal says is worth a look
            names["page"] = error.page
    else:
        names["page"] = _saved(options)
    if options.code is not None:
        return _evaluate(options, names)
    page = names["page"]
    _prompt(names, f"{printable(repr(page))}, {size_text(len(page.body))}\n{_HELP}")
    return 0


def _saved(options: Options) -> Page:
    if options.render:
        raise TrotlineError("--render is for a URL")
    url = absolute(options.url or _NOWHERE)
    if url is None:
        raise TrotlineError(f"--url takes a whole URL, as in https://{options.url}")
    return saved_page(options.page, url)


def _evaluate(options: Options, names: dict[str, Any]) -> int:
    try:
        value = eval(options.code, names)
    except TrotlineError:
        raise
    except Exception as error:
        raise TrotlineError(f"-c failed: {error_text(error)}") from None
    if not options.json:
        say(*str(value).split("\n"))
        return 0
    try:
        say_json(value)
    except (TypeError, ValueError) as error:
        raise TrotlineError(f"the value of -c is not JSON: {error}") from None
    return 0


def _prompt(names: dict[str, Any], banner: str) -> None:
    print(banner, file=sys.stderr, flush=True)
    if sys.stdin.isatty():
        try:
            ipython = import_module("IPython")
        except ImportError:
            _complete_from(names)
        else:
            ipython.start_ipython(["--no-banner", "--no-confirm-exit"], user_ns=names)
            return
    code.interact("", local=names, exitmsg="")


def _complete_from(names: dict[str, Any]) -> None:
    with suppress(ImportError):  # Windows has no readline
        import readline
        import rlcompleter

        readline.set_completer(rlcompleter.Completer(names).complete)
        readline.parse_and_bind("bind ^I rl_complete" if "libedit" in (readline.__doc__ or "") else "tab: complete")
