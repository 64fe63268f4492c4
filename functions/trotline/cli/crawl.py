"""The `crawl` command."""

from typing import Any

from trotline.authoring.errors import TrotlineError
from trotline.cli.arguments import Options
from trotline.cli.runs import Terminal


def crawl(options: Options) -> int:
    texts = list(dict.fromkeys(text.strip() for text in options.targets))
    if bool(texts) == options.all:
        raise TrotlineError("say what to crawl: a URL, a spider's name or a .py file, or several; or else --all")
    several = options.all or len(texts) > 1
    if several and options.only:
        raise TrotlineError("--only is for one spider")
    arguments = {"options": _settings(options), "full": options.full, "only": options.only, "kind": options.kind}
    terminal = Terminal(options, several=several)
    return terminal.finish(options.backend.crawl(texts, arguments, terminal))


def _settings(options: Options) -> dict[str, Any]:
    """Return the settings that the command line replaces. They are checked like a spider's own."""
    names = ("delay", "concurrency", "max_pages", "max_depth", "max_time", "timeout", "retries", "api")
    settings = {name: getattr(options, name) for name in names if getattr(options, name) is not None}
    if options.max_items is not None:
        kind, _, most = options.max_items.rpartition("=")
        if not most.isdecimal():
            raise TrotlineError(f"--max-items takes a number, or a type and a number as in post=100, not {most!r}")
        settings["max_items"] = {kind: int(most)} if kind else int(most)
    if options.user_agent is not None:
        settings["headers"] = {"user-agent": options.user_agent}
    if options.ignore_robots:
        settings["robots"] = False
    return settings | {name: True for name in ("render", "capture") if getattr(options, name)}
