"""`export`."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from trotline.authoring.errors import TrotlineError
from trotline.cli.output import note, say_json
from trotline.engine.records import ADDED, Record
from trotline.engine.results import state_of
from trotline.exports.lines import write_csv, write_jsonl
from trotline.reader import open_store

_FORMATS = {"": "jsonl", ".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv"}


def export(options: Namespace) -> int:
    reader = open_store(options.data, stack=options.stack)
    spider = reader.choose(options.spider)
    path = None if options.output in (None, "-") else Path(options.output)
    types, feed = reader.types(spider), options.since and reader.changes(spider, options.since, options.type)
    if feed and options.history:
        raise TrotlineError("--since and --history do not go together; `trotline changes` has the earlier values")
    if feed:
        records: Iterable[Record] = (change["entity"] for change in feed)
    else:
        records = reader.entities(spider, options.type, gone=options.gone, history=options.history)
    as_csv = (options.format or _format_of(path)) == "csv"
    if as_csv and options.type is None and len(types) > 1:
        raise TrotlineError(f"a CSV file holds one type; choose one with --type: {', '.join(types)}")
    with _opened(path) as out:
        if as_csv:
            own = types.get(options.type or next(iter(types), ""), [])
            count = write_csv(records, [*own, *ADDED, *["_history"] * options.history], out)
        else:
            count = write_jsonl(records, out)
    if (state := state_of(reader.run(spider))) not in ("complete", "limited"):
        note(f"The latest run of {spider} is {state}, so entities may be missing.")
    if feed:
        note(f"For what comes after these: --since {feed.cursor}")
    if path and options.json:
        say_json({"spider": spider, "entities": count, "path": str(path)} | ({"cursor": feed.cursor} if feed else {}))
    elif path:
        note(f"Wrote {count:,} {'entity' if count == 1 else 'entities'} to {path}")
    return 0


def _format_of(path: Path | None) -> str:
    suffix = path.suffix.lower() if path else ""
    if suffix not in _FORMATS:
        raise TrotlineError(f"{suffix} is not a format; name the file .jsonl or .csv, or choose one with --format")
    return _FORMATS[suffix]


@contextmanager
def _opened(path: Path | None) -> Iterator[BinaryIO]:
    """An export that fails halfway leaves the last good file in place."""
    if path is None:
        yield sys.stdout.buffer
        return
    in_place = path.exists() and not path.is_file()  # a device or a pipe
    final = path if in_place else path.resolve()
    part = final if in_place else final.with_name(f".{final.name}.part")
    try:
        with part.open("wb") as file:
            yield file
        if not in_place:
            part.replace(final)
    except OSError as error:
        raise TrotlineError(f"{path} cannot be written: {error.strerror}") from None
    finally:
        if not in_place and part.is_file():
            part.unlink()
