"""One export: what a format's writer is given, and what it gives back."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from trotline.authoring.errors import TrotlineError
from trotline.engine.query.changes import Feed
from trotline.engine.query.messages import held_text, is_partly_published
from trotline.engine.query.records import Columns, Record
from trotline.engine.query.summary import status_of
from trotline.engine.reader import Reader
from trotline.exports.formats import Format
from trotline.exports.losses import Losses


class Written(NamedTuple):
    result: Record
    """The counts, for `--json`."""
    summary: str


@dataclass
class Export:
    reader: Reader
    spiders: list[str]
    path: Path | None
    """The file or folder to write, or None for standard output."""
    losses: Losses
    """The source of files and responses, which keeps track of those that cannot be read."""
    type: str | None = None
    since: str | None = None
    as_of: str | None = None
    history: bool = False
    gone: bool = False
    private: bool = False
    notes: list[str] = field(default_factory=list)
    """What the writer has to say beside its summary, such as how it made values fit its format."""

    def write(self, format: Format) -> Written:
        module, _, function = format.write.partition(":")
        written: Written = getattr(import_module(f"trotline.exports.{module}"), function)(self)
        return written

    def entities(self) -> tuple[Iterable[Record], dict[str, Columns]]:
        """Return the entities that the options select, and the columns of each of their types."""
        reader, feed = self.reader, self._feed
        if feed and self.history:
            raise TrotlineError("--since and --history do not go together; `trotline changes` has the earlier values")
        if feed and self.as_of is not None:
            raise TrotlineError("--since and --as-of do not go together")
        if feed:
            records: Iterable[Record] = (change["entity"] for change in feed)
        else:
            records = reader.entities(self.spiders, self.type, gone=self.gone, history=self.history, as_of=self.as_of)
        types: dict[str, Columns] = {}
        for own in reader.columns(self.spiders, self.type, ever=bool(feed or self.gone), as_of=self.as_of).values():
            types |= {kind: {**types.get(kind, {}), **columns} for kind, columns in own.items()}
        return records, types

    def entities_of_one_type(self, holder: str) -> tuple[Iterable[Record], Columns]:
        """Return the entities and their columns, for a `holder` such as "a CSV file" that takes only one type."""
        records, types = self.entities()
        if len(types) > 1:
            raise TrotlineError(f"{holder} holds one type; choose one with --type: {', '.join(types)}")
        return records, next(iter(types.values()), {})

    def wrote_entities(self, count: int) -> Written:
        """Return the result of a writer that has written all of `entities()`."""
        result = {"entities": count} | ({"cursor": self._feed.cursor} if self._feed else {})
        return Written(result, f"Wrote {count:,} {'entity' if count == 1 else 'entities'} to {self.path}")

    def warnings(self, format: Format) -> Iterator[str]:
        """Yield the notes, and a sentence for each spider whose latest run leaves the export incomplete or old."""
        yield from dict.fromkeys(self.notes)
        for name, run in self.reader.data.current_runs.get_many(self.spiders).items():
            state = status_of(run)
            if state in ("complete", "limited", "never run") or self.as_of:
                continue
            if format.holds != "pages" and is_partly_published(run):
                yield f"The latest run of {name} is suspect. {held_text(run)}"
            elif format.holds == "pages" or state not in ("suspect", "running", "paused") or run.data_version == 1:
                yield f"The latest run of {name} is {state}, so {format.holds} may be missing."
            else:
                yield f"The latest run of {name} is {state}, so this is the data from before it."

    @cached_property
    def _feed(self) -> Feed | None:
        return self.reader.changes(self.spiders, self.since, self.type) if self.since else None
