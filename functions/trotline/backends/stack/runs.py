"""Giving a stack's runs a command, and watching them until they end."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from trotline.authoring.errors import TrotlineError
from trotline.authoring.urls import absolute
from trotline.aws.stack import Stack
from trotline.backends.base import GivenList, Observer
from trotline.engine.model.runs import GIVEN, Run
from trotline.engine.query.records import Record
from trotline.engine.query.waits import is_reparsing, is_stalled
from trotline.engine.reader import Reader
from trotline.engine.storage.data import Data
from trotline.engine.util.digest import digest
from trotline.local import targets

_POLL = 1.0


def to_crawl(
    stack: Stack, texts: Sequence[str], arguments: Mapping[str, Any], deployed: Callable[[], Mapping[str, Record]]
) -> dict[str, Mapping[str, Any]]:
    """Return the arguments of each spider that the targets of `crawl` stand for, by its name."""
    chosen: dict[str, Mapping[str, Any]] = {}
    listing = {} if texts and all(map(targets.is_url, texts)) else deployed()
    known = dict(Data(stack.store).current_runs.items()) if any(map(targets.is_url, texts)) else {}
    for text in texts or listing:
        if not targets.is_url(text):
            # The stack runs its own copy of a spider, so a file only gives the name.
            if text.endswith(".py"):
                names = [each.name for each in targets.resolve_all(text, {})]
            else:
                names = [text] if text in listing else [name for name, it in listing.items() if it.get("table") == text]
            chosen |= dict.fromkeys(names or [text], arguments)
            continue
        if "@" in text.split("/")[2]:
            raise TrotlineError("a URL with a password cannot be sent to a stack; put it in a spider's file")
        # If the stack has a spider of that name, it runs that.
        chosen[targets.from_url(text, known).name] = {**arguments, "url": absolute(text)}
    return chosen


def with_list(
    stack: Stack, chosen: Mapping[str, Mapping[str, Any]], arguments: Mapping[str, Any], given: GivenList
) -> dict[str, Mapping[str, Any]]:
    """Store a list of URLs for the chosen spider, or with none for the ready one, and return that one's arguments."""
    data = Data(stack.store)
    if len(chosen) > 1:
        raise TrotlineError("--urls is for one spider")
    if not chosen:
        target = targets.for_list(given.file, dict(data.current_runs.items()))
        chosen = {target.name: {**arguments, "url": target.url, "kind": target.kind}}
    ((name, own),) = chosen.items()
    data.url_lists.put({name: given.content})
    return {name: {**own, "options": own["options"] | {"urls": GIVEN}, "list_id": digest(given.content.urls)}}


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
