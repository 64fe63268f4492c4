"""`crawl`."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from trotline.authoring.errors import TrotlineError
from trotline.authoring.urls import absolute
from trotline.cli.runs import Refusals, locally, on_stack
from trotline.engine import loader
from trotline.local import targets
from trotline.reader import open_store


def crawl(options: Namespace) -> int:
    texts = list(dict.fromkeys(text.strip() for text in options.targets))
    if bool(texts) == options.all:
        raise TrotlineError("say what to crawl: a URL, a spider's name or a .py file, or several; or else --all")
    refusals = Refusals(several=options.all or len(texts) > 1)
    if refusals.several and options.only:
        raise TrotlineError("--only is for one spider")
    arguments = {"options": _settings(options), "full": options.full, "only": options.only, "kind": options.kind}
    return (_on_stack if options.stack else _locally)(options, texts, arguments, refusals)


def _locally(options: Namespace, texts: list[str], arguments: dict[str, Any], refusals: Refusals) -> int:
    known, chosen = targets.known_in(options.data), dict[str, targets.Target]()
    sources: Sequence[Path | str] = loader.spider_files(targets.FOLDER) if options.all else texts
    for source in sources:
        try:
            for target in targets.all_in(source) if isinstance(source, Path) else [targets.resolve(source, known)]:
                target.check_kind(options.kind)
                loader.configure(target.spider, arguments["options"])  # a mistake should leave no empty store behind
                if (other := chosen.setdefault(target.name, target)).path != target.path or other.url != target.url:
                    raise TrotlineError(
                        f"{other.path or other.url} and {source} both make a spider named {target.name}"
                    )
        except TrotlineError as error:
            refusals.add(error)
    if not chosen:
        raise TrotlineError(f"there is no spider to crawl{f' in ./{targets.FOLDER}' * options.all}")
    return locally(options, "crawl", list(chosen.values()), arguments, refusals)


def _on_stack(options: Namespace, texts: list[str], arguments: dict[str, Any], refusals: Refusals) -> int:
    from trotline.aws.stack import stack_named

    stack, chosen = stack_named(options.stack), {}
    known = dict(open_store(stack=options.stack).data.agenda.items()) if any(map(targets.is_url, texts)) else {}
    for text in texts or stack.command("list", "")["spiders"]:
        if not targets.is_url(text):
            # The stack runs its own copy of a spider, so a file only gives the name.
            chosen[targets.from_file(Path(text)).name if text.endswith(".py") else text] = arguments
            continue
        if "@" in text.split("/")[2]:
            raise TrotlineError("a URL with a password cannot be sent to a stack; put it in a spider's file")
        # If the stack has a spider of that name, it runs that.
        chosen[targets.from_url(text, known).name] = arguments | {"url": absolute(text)}
    return on_stack(options, "crawl", chosen, refusals)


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
    return settings | {name: True for name in ("render", "capture") if getattr(options, name)}
