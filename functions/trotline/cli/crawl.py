"""The `crawl` command."""

import logging
from typing import Any

from trotline.authoring.errors import TrotlineError
from trotline.authoring.page import Page
from trotline.authoring.urls import shown_url
from trotline.backends.base import GivenList
from trotline.cli import given
from trotline.cli.arguments import Options
from trotline.cli.output import note
from trotline.cli.runs import Terminal
from trotline.engine.query.redaction import Redactor
from trotline.engine.util.log import log


class _ToTerminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        """Print a line of the log, without what looks like a key or a session id."""
        words = [str(each) for each in record.args or ()]
        words = [shown_url(each) if each.startswith(("http://", "https://")) else each for each in words]
        note(Redactor().message(record.msg % tuple(words)))


def crawl(options: Options) -> int:
    texts = list(dict.fromkeys(text.strip() for text in options.targets))
    if options.urls is not None and (options.all or len(texts) > 1 or any("://" in text for text in texts)):
        raise TrotlineError("--urls goes with one spider, or with none to store just the listed pages")
    if options.urls is None and bool(texts) == options.all:
        raise TrotlineError(
            "say what to crawl: a URL, a spider's name or a .py file, or several; or else --all or --urls"
        )
    several = options.all or len(texts) > 1
    if several and options.only:
        raise TrotlineError("--only is for one spider")
    arguments: dict[str, Any] = {
        "options": _settings(options),
        "full": options.full,
        "only": options.only,
        "kind": options.kind,
    }
    # On a stack they outlast the command, in SSM.
    headers, typed = given.headers(options.header, (texts, options.urls) if options.backend.is_stack else None)
    if typed and options.all:
        raise TrotlineError("a credential in --header would go to every spider's site; name the spider that it is for")
    if headers:
        arguments["options"]["headers"] = arguments["options"].get("headers", {}) | headers
        arguments["typed"] = typed
    if options.urls is not None:
        arguments["urls"] = GivenList(*given.urls(options.urls))
    if options.verbose:
        if options.backend.is_stack:
            raise TrotlineError("-v is for a crawl on this machine; a stack's functions log to CloudWatch")
        log.addHandler(_ToTerminal())
        log.setLevel(logging.DEBUG)
    terminal = Terminal(options, several=several)
    return terminal.finish(options.backend.crawl(texts, arguments, terminal))


def _settings(options: Options) -> dict[str, Any]:
    """Return the settings that the command line replaces. They are checked like a spider's own."""
    names: tuple[str, ...] = ("delay", "concurrency", "max_pages", "max_depth", "max_time", "timeout", "retries", "api")
    names += ("allow", "deny", "ignore_params", "keep_params", "also_follow", "content_in")
    settings = {name: getattr(options, name) for name in names if getattr(options, name) is not None}
    if options.content_in is not None:
        Page("", b"").first(options.content_in)  # raises unless it is a selector
    if options.max_items is not None:
        kind, _, most = options.max_items.rpartition("=")
        if not most.isdecimal():
            raise TrotlineError(f"--max-items takes a number, or a type and a number as in post=100, not {most!r}")
        settings["max_items"] = {kind: int(most)} if kind else int(most)
    if options.user_agent is not None:
        settings["headers"] = {"user-agent": options.user_agent}
    if options.ignore_robots:
        settings["robots"] = False
    return (
        given.attributes(options.set)
        | settings
        | {name: True for name in ("render", "capture", "files", "assets") if getattr(options, name)}
    )
