"""Giving a run a command and seeing it through, in this process or on a stack."""

import sys
import time
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from trotline.cli import summary, targets
from trotline.cli.output import hint, note
from trotline.cli.progress import Progress
from trotline.cli.targets import Target
from trotline.engine.commands import carry_out
from trotline.engine.results import Reader
from trotline.engine.run_rows import Run
from trotline.engine.waiting import is_reparsing, is_stalled
from trotline.local.runner import Runner
from trotline.local.store import LocalStore
from trotline.reader import open_store

_POLL = 1.0
_VERBS = {"retry": "Retrying", "reparse": "Reparsing", "accept": "Accepting", "cancel": "Cancelling"}


def on_latest(options: Namespace, command: str, **arguments: Any) -> int:
    """For the latest run of the spider that the options name."""
    reader = open_store(options.data, stack=options.stack)
    name = reader.choose(options.spider)
    if options.stack:
        return on_stack(options, command, name, **arguments)
    target = targets.from_store(name, dict(reader.data.agenda.items()))
    if command == "reparse":  # its other processes load the spider from what the run says
        arguments |= {"url": target.url, "path": target.path}
    return locally(options, command, target, **arguments)


def locally(options: Namespace, command: str, target: Target, /, **arguments: Any) -> int:
    store = LocalStore(Path(options.data))
    runner, reader = Runner(store, {target.name: target.spider}), Reader(store)
    # What a spider prints is no part of the result, which another program may be reading.
    with runner.alone(), redirect_stdout(sys.stderr):
        before = reader.data.agenda.get(target.name)
        run = carry_out(runner.engine, command, target.name, **arguments)
        _announce(command, run, before)
        try:
            with Progress(reader.data, run) as progress:
                run = runner.drain(target.name, progress.show, archive_only=command == "reparse")
        except KeyboardInterrupt:
            note("Stopped. Nothing is lost: the same command resumes the run.")
            raise
    code = summary.report(options, reader, run, reparsed=command == "reparse")
    store.close()
    return code


def on_stack(options: Namespace, command: str, name: str, /, **arguments: Any) -> int:
    from trotline.aws.stack import stack_named

    stack = stack_named(options.stack)
    reader = Reader(stack.store)
    data, before = reader.data, reader.data.agenda.get(name)
    number = stack.command(command, name, **arguments)
    run = reader.run(name)
    _announce(command, run, before)
    try:
        with Progress(data, run) as progress:
            while run.is_open and run.number == number:
                if not is_reparsing(data, run) if command == "reparse" else is_stalled(data, run, time.time()):
                    break
                progress.show()
                time.sleep(_POLL)
                run = data.agenda.get(name) or run
    except KeyboardInterrupt:
        note(f"The run goes on without this command. To see how far it is: {hint(options, 'status', name)}")
        raise
    # The schedule may have started the next run already.
    run = run if run.number == number else reader.run(name, number)
    return summary.report(options, reader, run, reparsed=command == "reparse")


def _announce(command: str, run: Run, before: Run | None) -> None:
    verb = _VERBS.get(command) or ("Resuming" if before and before.number == run.number else "Starting")
    note(f"{verb} run {run.number} of {run.spider}")
