"""The `copy` and `drop` commands."""

import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from trotline.authoring.errors import TrotlineError
from trotline.backends import backend_for
from trotline.cli.arguments import Options
from trotline.cli.output import note, say, say_json
from trotline.cli.summary import stored_text
from trotline.engine.operations import copying, dropping, inventory
from trotline.engine.util.text import counted, size_text

_PROGRESS_EVERY = 5.0


def copy(options: Options) -> int:
    here, there = options.backend, backend_for(options.to, options.to_stack)
    if here.title == there.title:
        raise TrotlineError(f"{there.title} is where the data is already")
    reader, shown = options.backend.reader, time.monotonic()
    spider = reader.choose(options.spider)

    def show(counts: Mapping[str, int]) -> None:
        nonlocal shown
        if time.monotonic() - shown > _PROGRESS_EVERY:
            shown = time.monotonic()
            note(f"{_amounts(counts)} so far")

    with there.explained():
        target = there.create().data
        with there.alone(spider), resumable():
            counts = copying.copy(reader.data, target, spider, time.time(), overwrite=options.replace, on_progress=show)
    if lost := counts["missing_bytes"]:
        note(f"{size_text(lost)} of the archive and files are missing from {here.title}, and so from the copy.")
    if options.json:
        say_json({"spider": spider, "to": there.location, **counts})
        return 0
    say(f"Copied {spider} to {there.title}: wrote {_amounts(counts)}.")
    if reader.data.logins.get(spider):
        secret = f"; to set its login: {there.hint('secret', spider)}" if there.is_stack else "."
        say(f"Its session and cookies stay here, so it logs in again there{secret}")
    say(f"To go on there: {there.hint('crawl', spider)}")
    return 0


def drop(options: Options) -> int:
    reader = options.backend.reader
    data, where = reader.data, options.backend.title
    spider = options.spider if data.current_runs.get(options.spider or "-") else reader.choose(options.spider)
    with options.backend.alone(spider):
        run = data.current_runs.get(spider)
        if run is None:
            raise TrotlineError(f"{spider} has just been dropped")
        stored = inventory.stored(data, run)
        if not options.yes:
            _ask(spider, f"This deletes {spider} from {where}, with its history: {stored_text(stored)}.")
        with resumable():
            shared = dropping.drop(data, run, time.time())
    if options.json:
        say_json({"spider": spider, "stored": stored, "shared_files": shared})
        return 0
    say(f"Dropped {spider} from {where}." + f" Kept {counted(shared, 'file')} that other spiders have." * bool(shared))
    if options.backend.is_stack:
        say("The table's backups and the bucket's old versions expire in 35 days.")
        say("If the spider is still deployed with a schedule, it starts over.")
    return 0


def _amounts(counts: Mapping[str, int]) -> str:
    return f"{counted(counts['rows'], 'row')} and {counted(counts['blobs'], 'blob')} ({size_text(counts['bytes'])})"


def _ask(spider: str, warning: str) -> None:
    if not sys.stdin.isatty():
        raise TrotlineError(f"there is no terminal to ask on, so nothing was deleted. To drop {spider}, add --yes")
    note(warning)
    print("Type the spider's name to go on: ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip() != spider:
        raise TrotlineError("that is not its name, so nothing was deleted")


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        note("Stopped. The same command goes on from here.")
        raise
