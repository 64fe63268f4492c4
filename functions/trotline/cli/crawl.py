"""`crawl`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from trotline.authoring.errors import TrotlineError
from trotline.cli import targets
from trotline.cli.runs import locally, on_stack
from trotline.engine import loader
from trotline.reader import open_store


def crawl(options: Namespace) -> int:
    text = options.target.strip()
    arguments: dict[str, Any] = {
        "options": _settings(options),
        "full": options.full,
        "only": options.only,
        "kind": options.kind,
    }
    if not options.stack:
        target = targets.resolve(text, targets.known_in(options.data))
        loader.configure(target.spider, arguments["options"])  # a mistake should leave no empty store behind
        return locally(options, "crawl", target, url=target.url, path=target.path, **arguments)
    if not targets.is_url(text):
        # The stack runs its own copy of a spider, so a file only gives the name.
        name = targets.from_file(Path(text)).name if text.endswith(".py") else text
        return on_stack(options, "crawl", name, **arguments)
    if "@" in text.split("/")[2]:
        raise TrotlineError("a URL with a password cannot be sent to a stack; put it in a spider's file")
    target = targets.from_url(text, dict(open_store(stack=options.stack).data.agenda.items()))
    return on_stack(options, "crawl", target.name, url=target.url, **arguments)


def _settings(options: Namespace) -> dict[str, Any]:
    """The settings that the command line replaces. They are checked like a spider's own."""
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
    return settings
