"""`export`. The writers of databases, archives and sites are imported only when they are asked for."""

import re
import shutil
import sys
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from typing import BinaryIO

from trotline.authoring.errors import TrotlineError
from trotline.cli.losses import Losses
from trotline.cli.output import note, say_json
from trotline.engine.records import ADDED, Columns, Record
from trotline.engine.results import Reader, state_of
from trotline.exports.lines import write_csv, write_jsonl
from trotline.reader import open_store

_EXTENSIONS = {
    "jsonl": (".jsonl", ".ndjson"),
    "csv": (".csv",),
    "sqlite": (".db", ".sqlite", ".sqlite3"),
    "warc": (".warc", ".warc.gz"),
}
_ABANDONED_AFTER = 24 * 3600
_FITS = {
    "type": ("jsonl", "csv", "sqlite"),
    "since": ("jsonl", "csv", "sqlite"),
    "as_of": ("jsonl", "csv", "sqlite"),
    "history": ("jsonl", "csv", "sqlite"),
    "gone": ("jsonl", "csv", "sqlite", "site"),
    "private": ("site",),
}


def export(options: Namespace) -> int:
    path = None if options.output in (None, "-") else Path(options.output)
    format = options.format or _format_of(path)
    for option, formats in _FITS.items():
        if getattr(options, option) not in (None, False) and format not in formats:
            flag = option.replace("_", "-")
            raise TrotlineError(f"--{flag} does not go with the format {format}; it is for {', '.join(formats)}")
    if path and not options.stack and path.resolve() == Path(options.data, "trotline.db").resolve():
        raise TrotlineError(f"{path} is the store itself; choose another file")
    reader = open_store(options.data, stack=options.stack)
    spiders = [reader.choose(*options.spiders[:1])] if format in ("site", "warc") else reader.select(options.spiders)
    if len(options.spiders) > 1 and format in ("site", "warc"):
        raise TrotlineError(f"the format {format} holds one spider")
    losses = Losses(reader, spiders, path)
    if format == "site":
        result, summary = _site(reader, spiders[0], path, options, losses)
    elif format == "warc":
        result, summary = _warc(reader, spiders[0], path, losses)
    else:
        result, summary = _entities(reader, spiders, path, format, options, losses)
    for name, run in reader.data.agenda.get_many(spiders).items():
        state = state_of(run)
        if state in ("complete", "limited", "never run") or options.as_of:
            continue
        if format == "warc" or state not in ("suspect", "running", "paused") or run.edition == 1:
            note(
                f"The latest run of {name} is {state}, so {'pages' if format == 'warc' else 'entities'} may be missing."
            )
        else:
            note(f"The latest run of {name} is {state}, so this is the data from before it.")
    if "cursor" in result:
        note(f"For what comes after these: --since {result['cursor']}")
    if path and options.json:
        say_json({"spider": ", ".join(spiders), **result, "path": str(path)})
    elif path:
        note(summary)
    return 3 if losses.finish() else 0


def _format_of(path: Path | None) -> str:
    if path is None or not path.suffix:
        return "jsonl"
    for format, extensions in _EXTENSIONS.items():
        if path.name.lower().endswith(extensions):
            return format
    raise TrotlineError(
        f"{path.suffix.lower()} is not a format; name the file .jsonl, .csv, .db, .warc or .warc.gz, "
        "or choose one with --format"
    )


def _entities(
    reader: Reader, spiders: list[str], path: Path | None, format: str, options: Namespace, losses: Losses
) -> tuple[Record, str]:
    feed = options.since and reader.changes(spiders, options.since, options.type)
    if feed and options.history:
        raise TrotlineError("--since and --history do not go together; `trotline changes` has the earlier values")
    if feed and options.as_of is not None:
        raise TrotlineError("--since and --as-of do not go together")
    if feed:
        records: Iterable[Record] = (change["entity"] for change in feed)
    else:
        records = reader.entities(
            spiders, options.type, gone=options.gone, history=options.history, as_of=options.as_of
        )
    types: dict[str, Columns] = {}
    for own in reader.columns(spiders, options.type, ever=bool(feed or options.gone), as_of=options.as_of).values():
        types |= {kind: {**types.get(kind, {}), **columns} for kind, columns in own.items()}
    if format == "csv" and len(types) > 1:
        raise TrotlineError(f"a CSV file holds one type; choose one with --type: {', '.join(types)}")
    if format == "sqlite":
        from trotline.exports.database import write_database

        with _database_file(path) as file:
            count = write_database(records, types, losses.file, file, history=options.history, several=len(spiders) > 1)
    else:
        with _opened(path) as out:
            if format == "csv":
                fields = next(iter(types.values()), {})
                count = write_csv(records, [*fields, *ADDED, *["_history"] * options.history], out)
            else:
                count = write_jsonl(records, out)
    result = {"entities": count} | ({"cursor": feed.cursor} if feed else {})
    return result, f"Wrote {count:,} {'entity' if count == 1 else 'entities'} to {path}"


def _warc(reader: Reader, spider: str, path: Path | None, losses: Losses) -> tuple[Record, str]:
    from trotline.engine.redaction import redactor_for
    from trotline.exports.warc import write_warc

    compressed = path is not None and path.suffix.lower() == ".gz"
    redactor = redactor_for(reader.data, reader.run(spider))
    with _opened(path, binary=True) as out:
        count = write_warc(losses.responses(spider), spider, out, compressed=compressed, redactor=redactor)
    return {"responses": count}, f"Wrote {count:,} {'response' if count == 1 else 'responses'} to {path}"


def _site(reader: Reader, spider: str, folder: Path | None, options: Namespace, losses: Losses) -> tuple[Record, str]:
    if folder is None:
        raise TrotlineError("a site is a folder of pages; name one with -o FOLDER")
    from trotline.exports.site import write_site

    with _explained(folder):
        counts = write_site(reader, spider, folder, private=options.private, gone=options.gone, read_file=losses.file)
    index, listed = folder / "index.html", ", ".join(f"{name}: {count:,}" for name, count in counts.items())
    return {**counts, "index": str(index)}, f"Wrote the site ({listed}). Open {index}"


@contextmanager
def _database_file(path: Path | None) -> Iterator[Path]:
    """SQLite cannot write to a pipe, so what goes to one is copied there afterwards."""
    if path is None or _is_stream(path):
        with _opened(path, binary=True) as out, TemporaryDirectory() as folder:
            yield (file := Path(folder, "export.db"))
            with file.open("rb") as whole:
                shutil.copyfileobj(whole, out)
        return
    # SQLite would apply the old database's log to the new one.
    for log in (Path(f"{path.resolve()}-wal"), Path(f"{path.resolve()}-journal")):
        if log.exists():
            raise TrotlineError(f"{path} is in use; close the program that has it open, or remove {log.name}")
    with _replacing(path) as part:
        yield part


@contextmanager
def _opened(path: Path | None, *, binary: bool = False) -> Iterator[BinaryIO]:
    def checked(out: BinaryIO) -> BinaryIO:
        if binary and out.isatty():
            raise TrotlineError("this format is not for a terminal; name a file with -o, or use a pipe")
        return out

    if path is None:
        yield checked(sys.stdout.buffer)
        return
    with _explained(path) if _is_stream(path) else _replacing(path) as target, target.open("wb") as file:
        yield checked(file)


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """An empty file that takes the path's place once it is whole, so that a failure leaves the last good export."""
    final = path.resolve()
    part = final.with_name(f".{final.name}.{token_hex(4)}.part")  # of its own, since two exports may overlap
    with _explained(path):
        _remove_abandoned_parts(final)
        part.touch(exist_ok=False)
        try:
            yield part
            part.replace(final)
        finally:
            part.unlink(missing_ok=True)


def _remove_abandoned_parts(final: Path) -> None:
    """A killed export leaves its part behind. A recent part may belong to an export that is still at work."""
    for part in final.parent.glob(".*.part"):
        with suppress(OSError):
            is_ours = re.fullmatch(rf"\.{re.escape(final.name)}\.[0-9a-f]{{8}}\.part", part.name)
            if is_ours and part.stat().st_mtime < time.time() - _ABANDONED_AFTER:
                part.unlink()


@contextmanager
def _explained(path: Path) -> Iterator[Path]:
    try:
        yield path
    except OSError as error:
        raise TrotlineError(f"{path} cannot be written: {error.strerror}") from None


def _is_stream(path: Path) -> bool:
    """Whether it is a device or a pipe, which is written to and not replaced."""
    return path.exists() and not path.is_file()
