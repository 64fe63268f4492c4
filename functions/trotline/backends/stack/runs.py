"""Giving a stack's runs a command, and watching them until they end."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from trotline.authoring.errors import TrotlineError
from trotline.authoring.urls import absolute
from trotline.aws.stack import Stack
from trotline.backends.base import Observer
from trotline.engine.model.runs import Run
from trotline.engine.query.waits import is_reparsing, is_stalled
from trotline.engine.reader import Reader
from trotline.engine.storage.data import Data
from trotline.local import targets

_POLL = 1.0


def to_crawl(stack: Stack, texts: Sequence[str], arguments: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    """Return the arguments of each spider that the targets of `crawl` stand for, by its name."""
    chosen = {}
    known = dict(Data(stack.store).current_runs.items()) if any(map(targets.is_url, texts)) else {}
    for text in texts:
        if not targets.is_url(text):
            # The stack runs its own copy of a spider, so a file only gives the name.
            chosen[targets.from_file(Path(text)).name if text.endswith(".py") else text] = arguments
            continue
        if "@" in text.split("/")[2]:
            raise TrotlineError("a URL with a password cannot be sent to a stack; put it in a spider's file")
        # If the stack has a spider of that name, it runs that.
        chosen[targets.from_url(text, known).name] = {**arguments, "url": absolute(text)}
    return chosen


def see_through(
    stack: Stack, command: str, arguments: Mapping[str, Mapping[str, Any]], observer: Observer, status_hint: str
) -> list[Run]:
    """Give a command to each spider that `arguments` names, and wait until the runs end or stall."""
    reader, numbers = Reader(stack.store), {}
    data = reader.data
    for name, own in arguments.items():
        try:
            before = data.current_runs.get(name)
            numbers[name] = stack.command(command, name, **own)["run"]
            observer.started(command, reader.run(name), before)
        except TrotlineError as error:
            observer.refused(error)
    runs = data.current_runs.get_many(numbers)
    try:
        with observer.progress(data, list(runs.values())) as show:
            while going := [
                name for name, run in runs.items() if run.number == numbers[name] and _goes(data, run, command)
            ]:
                show()
                time.sleep(_POLL)
                runs |= data.current_runs.get_many(going)
    except KeyboardInterrupt:
        observer.note(f"The run goes on without this command. To see how far it is: {status_hint}")
        raise
    # The schedule may have started the next run already.
    return [runs[name] if runs[name].number == number else reader.run(name, number) for name, number in numbers.items()]


def _goes(data: Data, run: Run, command: str) -> bool:
    return run.is_open and (is_reparsing(data, run) if command == "reparse" else not is_stalled(data, run, time.time()))
