"""`crawl` and `retry`: start a run, see it through, and say how it went."""

import sys
import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from trotline.authoring.errors import TrotlineError
from trotline.cli import summary, targets
from trotline.cli.output import hint, note
from trotline.cli.progress import Progress
from trotline.cli.targets import Target
from trotline.engine import loader, runs
from trotline.engine.context import Engine
from trotline.engine.results import Reader
from trotline.engine.rows import Run
from trotline.engine.waiting import is_stalled
from trotline.local.runner import Runner
from trotline.local.store import LocalStore
from trotline.reader import open_store

_POLL = 1.0


def crawl(options: Namespace) -> int:
    settings = _settings(options)
    if options.stack:
        return _on_stack(options, "crawl", lambda reader: _deployed(options.target, reader, settings))
    folder = Path(options.data)
    known = dict(open_store(folder).data.agenda.items()) if LocalStore.exists(folder) else {}
    return crawl_locally(options, targets.resolve(options.target, known), settings)


def crawl_locally(options: Namespace, target: Target, settings: dict[str, Any]) -> int:
    loader.configure(target.spider, settings)  # a mistake should leave no empty store behind
    return _locally(
        options, target, lambda engine: runs.start(engine, target.name, settings, url=target.url, path=target.path)
    )


def retry(options: Namespace) -> int:
    if options.stack:
        return _on_stack(options, "retry", lambda reader: {"spider": reader.choose(options.spider)})
    reader = open_store(options.data)
    name, known = reader.choose(options.spider), dict(reader.data.agenda.items())
    target = targets.from_run(known[name]) or targets.resolve(name, known)
    return _locally(options, target, lambda engine: runs.retry(engine, name))


def _locally(options: Namespace, target: Target, begin: Callable[[Engine], Run]) -> int:
    store = LocalStore(Path(options.data))
    runner, reader = Runner(store, target.spider), Reader(store)
    # What a spider prints is no part of the result, which another program may be reading.
    with runner.alone(), redirect_stdout(sys.stderr):
        before = reader.data.agenda.get(target.name)
        run = begin(runner.engine)
        _announce(run, before)
        try:
            with Progress(reader.data, run) as progress:
                run = runner.drain(progress.show)
        except KeyboardInterrupt:
            note("Stopped. Nothing is lost: the same command resumes the run.")
            raise
    code = summary.report(options, reader, run)
    store.close()
    return code


def _on_stack(options: Namespace, command: str, arguments: Callable[[Reader], dict[str, Any]]) -> int:
    from trotline.aws.stack import Stack

    stack = Stack(options.stack)
    reader = Reader(stack.store)
    given = arguments(reader)
    agenda, name = reader.data.agenda, given["spider"]
    before = agenda.get(name)
    number = stack.command(command, **given)
    run = agenda.get(name)
    assert run is not None
    _announce(run, before)
    try:
        with Progress(reader.data, run) as progress:
            while run.is_open and run.number == number and not is_stalled(reader.data, run, time.time()):
                progress.show()
                time.sleep(_POLL)
                run = agenda.get(name) or run
    except KeyboardInterrupt:
        note(f"The run goes on without this command. To see how far it is: {hint(options, 'status', name)}")
        raise
    # The schedule may have started the next run already.
    return summary.report(options, reader, run if run.number == number else reader.run(name, number))


def _deployed(text: str, reader: Reader, settings: dict[str, Any]) -> dict[str, Any]:
    """The stack runs its own copy of a spider, so a file only gives the name."""
    if targets.is_url(text):
        if "@" in text.split("/")[2]:
            raise TrotlineError("a URL with a password cannot be sent to a stack; put it in a spider's file")
        target = targets.from_url(text.strip(), dict(reader.data.agenda.items()))
        return {"spider": target.name, "url": target.url, "options": settings}
    return {"spider": targets.from_file(Path(text)).name if text.endswith(".py") else text, "options": settings}


def _announce(run: Run, before: Run | None) -> None:
    verb = "Starting" if before is None or before.number != run.number else "Resuming"
    note(f"{verb} run {run.number} of {run.spider}")


def _settings(options: Namespace) -> dict[str, Any]:
    """The settings that the command line replaces. They are checked like a spider's own."""
    names = ("delay", "concurrency", "max_pages", "max_depth", "max_time", "timeout", "retries")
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
