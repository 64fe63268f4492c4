"""Giving runs a command and seeing them through, side by side, in this process or on a stack."""

import sys
import time
from argparse import Namespace
from collections.abc import Collection, Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from trotline.authoring.errors import TrotlineError
from trotline.cli import summary
from trotline.cli.output import hint, note
from trotline.cli.progress import Progress
from trotline.engine.commands import carry_out
from trotline.engine.data import Data
from trotline.engine.options import FLAGS, of_open_run
from trotline.engine.results import Reader
from trotline.engine.run_rows import Run
from trotline.engine.waiting import is_reparsing, is_stalled
from trotline.local import passwords, targets
from trotline.local.reloading import Spiders
from trotline.local.runner import Runner
from trotline.local.store import LocalStore
from trotline.local.targets import Target
from trotline.reader import open_store

_POLL = 1.0
_VERBS = {"retry": "Retrying", "reparse": "Reparsing", "accept": "Accepting", "cancel": "Cancelling"}


class Refusals:
    """Of several spiders, one that cannot start stops no other. A single one's error is raised."""

    def __init__(self, *, several: bool) -> None:
        self.several = several
        self.exit_code = 0

    def add(self, error: TrotlineError) -> None:
        if not self.several:
            raise error
        note(f"trotline: {error}")
        self.exit_code = self.exit_code or error.exit_code


def on_latest(options: Namespace, command: str, **arguments: Any) -> int:
    """For the latest run of the spider that the options name, or of each with `--all`."""
    reader, every = open_store(options.data, stack=options.stack), getattr(options, "all", False)
    known, refusals = dict(reader.data.agenda.items()), Refusals(several=every)
    names = [name for name in known if known[name].number] if every else [reader.choose(options.spider)]
    if options.stack:
        return on_stack(options, command, dict.fromkeys(names, arguments), refusals)
    chosen = []
    for name in names:
        try:
            chosen.append(targets.from_store(name, known))
        except TrotlineError as error:
            refusals.add(error)
    return locally(options, command, chosen, arguments, refusals)


def locally(
    options: Namespace, command: str, chosen: Sequence[Target], arguments: Mapping[str, Any], refusals: Refusals
) -> int:
    store = LocalStore(Path(options.data))
    runner, reader = Runner(store, Spiders(chosen, note)), Reader(store)
    runner.engine.on_filming = lambda run: note(f"Making the video of run {run.number} of {run.spider}")
    # What a spider prints is no part of the result, which another program may be reading.
    with runner, redirect_stdout(sys.stderr):
        runs = []
        for target in chosen:
            # A run says where its spider is, for later commands and for a reparse's other processes.
            origin = {"url": target.url, "path": target.path} if command in ("crawl", "reparse") else {}
            try:
                runner.hold(target.name)
                before = reader.data.agenda.get(target.name)
                own = {**arguments, **origin}
                if command == "crawl":
                    kept = target.options | of_open_run(before)
                    own["options"] = kept | arguments["options"]
                    announce_target(target, kept.keys() - arguments["options"].keys())
                runs.append(carry_out(runner.engine, command, target.name, **own))
                passwords.keep(runner.engine.data, target.name, target.userinfo)
                _announce(command, runs[-1], before)
            except TrotlineError as error:
                refusals.add(error)
        try:
            with Progress(reader.data, *runs) as progress:
                runs = runner.drain([run.spider for run in runs], progress.show, archive_only=command == "reparse")
        except KeyboardInterrupt:
            note("Stopped. Nothing is lost: the same command resumes the run.")
            raise
    code = _report(options, command, reader, runs, refusals)
    store.close()
    return code


def on_stack(options: Namespace, command: str, arguments: Mapping[str, Mapping[str, Any]], refusals: Refusals) -> int:
    """`arguments` has those of each spider, by its name."""
    from trotline.aws.stack import stack_named

    stack = stack_named(options.stack)
    reader, numbers = Reader(stack.store), {}
    data = reader.data
    for name, own in arguments.items():
        try:
            before = data.agenda.get(name)
            numbers[name] = stack.command(command, name, **own)["run"]
            _announce(command, reader.run(name), before)
        except TrotlineError as error:
            refusals.add(error)
    runs = data.agenda.get_many(numbers)
    try:
        with Progress(data, *runs.values()) as progress:
            while going := [
                name for name, run in runs.items() if run.number == numbers[name] and _goes(data, run, command)
            ]:
                progress.show()
                time.sleep(_POLL)
                runs |= data.agenda.get_many(going)
    except KeyboardInterrupt:
        note(f"The run goes on without this command. To see how far it is: {hint(options, 'status')}")
        raise
    # The schedule may have started the next run already.
    ended = [
        runs[name] if runs[name].number == number else reader.run(name, number) for name, number in numbers.items()
    ]
    return _report(options, command, reader, ended, refusals)


def announce_target(target: Target, kept: Collection[str] = ()) -> None:
    """Say what the command line does not show: the file that stands in for a URL, and the options that are `kept`."""
    if target.typed and target.path:
        note(f"Using {target.path}, which is the spider for this URL")
    if kept:
        note(f"{target.name} keeps {', '.join(sorted(FLAGS[name] for name in kept))} from before")


def _goes(data: Data, run: Run, command: str) -> bool:
    return run.is_open and (is_reparsing(data, run) if command == "reparse" else not is_stalled(data, run, time.time()))


def _report(options: Namespace, command: str, reader: Reader, runs: Sequence[Run], refusals: Refusals) -> int:
    if refusals.several:
        return max(refusals.exit_code, summary.report_all(options, reader, runs, reparsed=command == "reparse"))
    return summary.report(options, reader, runs[0], reparsed=command == "reparse")


def _announce(command: str, run: Run, before: Run | None) -> None:
    verb = _VERBS.get(command) or ("Resuming" if before and before.number == run.number else "Starting")
    note(f"{verb} run {run.number} of {run.spider}")
