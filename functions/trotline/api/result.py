"""A run as a program gets it: how it went, and the spider's entities."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any, Self

from trotline.api.runs import Call
from trotline.authoring.entity import Entity, type_of
from trotline.authoring.errors import TrotlineError
from trotline.cli import summary
from trotline.engine.model.runs import Run
from trotline.engine.query.messages import holds_changes
from trotline.engine.query.records import Columns, Record
from trotline.engine.query.summary import summary_of
from trotline.engine.reader import Reader
from trotline.engine.util.text import printable
from trotline.exports.extras import require
from trotline.exports.typed import typed_records

Kind = type[Entity] | str | None
"""A type of entity, by its class or its name. It may be left out if the spider has only one."""


class CrawlResult:
    """A spider's run. Its entities are all that the spider has stored after it, whichever run first found them."""

    def __init__(self, call: Call, run: Run) -> None:
        self._call, self._run = call, run
        with call.reading() as reader:
            self.summary: Record = summary_of(reader.data, run)
            """All that is known of the run, as `trotline status --json` gives it."""
            lines = [*summary.lines_about(reader, run, self.verdict), *summary.problems(reader, run, 8)]
        self._text = "\n".join(map(printable, lines))
        self.spider = run.spider
        self.number = run.number

    @property
    def verdict(self) -> str:
        """How the run ended: complete, limited, incomplete, suspect or cancelled. An open one is paused or running."""
        return str(self.summary["state"])

    @property
    def ok(self) -> bool:
        """Whether the run is complete, or stopped at a limit that you set."""
        return self.verdict in ("complete", "limited")

    @property
    def counts(self) -> dict[str, int]:
        """The number of entities of each type."""
        return {kind: each["stored"] for kind, each in self.summary["entities"].items()}

    @property
    def pages(self) -> dict[str, int]:
        """The number of pages and files with each outcome, such as "parsed" or "failed"."""
        return dict(self.summary["outcomes"])

    @property
    def errors(self) -> list[Record]:
        """The pages and files that the run could not get or read, as `trotline errors --json` lists them."""
        with self._call.reading() as reader:
            self._require_latest(reader)
            return list(reader.errors(self.spider))

    def check(self) -> Self:
        """Return this run if it is `ok`, and raise `IncompleteRun` if not."""
        if not self.ok:
            raise IncompleteRun(self, "\n".join([self._text, *self._advice()]))
        return self

    def retry(self, *, check: bool = True) -> "CrawlResult":
        """Fetch again the pages that the run did not get, and return the run as it then is."""
        with self._call.reading() as reader:
            self._require_latest(reader)
        result = CrawlResult(self._call, self._call.command("retry"))
        return result.check() if check else result

    def accept(self) -> "CrawlResult":
        """Publish a suspect run as the site's new normal, and return the run as it then is."""
        return CrawlResult(self._call, self._call.command("accept", number=self.number, revision=self._run.revision))

    def entities(self, type: Kind = None, *, gone: bool = False) -> Iterator[Record]:
        """Yield the entities of one type, or of all, as dicts. A `Decimal`, a date and a time have those types."""
        with self._call.reading() as reader:
            yield from typed_records(*self._read(reader, type, gone))

    def to_arrow(self, type: Kind = None, *, gone: bool = False) -> Any:
        """Return the entities of one type as a `pyarrow.Table`, with the column types of a Parquet export."""
        require("an Arrow table", "pyarrow")
        from trotline.exports.frames import arrow_table

        with self._call.reading() as reader:
            records, types = self._read(reader, type, gone)
            if len(types) > 1:
                raise TrotlineError(f"a data frame holds one type; name one of {', '.join(map(repr, types))}")
            return arrow_table(records, next(iter(types.values()), {}))

    def to_pandas(self, type: Kind = None, *, gone: bool = False) -> Any:
        """Return the entities of one type as a pandas `DataFrame`."""
        require("a pandas data frame", "pandas", "pyarrow")
        from trotline.exports.frames import pandas_frame

        return pandas_frame(self.to_arrow(type, gone=gone))

    def to_polars(self, type: Kind = None, *, gone: bool = False) -> Any:
        """Return the entities of one type as a Polars `DataFrame`."""
        require("a Polars data frame", "polars", "pyarrow")
        return import_module("polars").from_arrow(self.to_arrow(type, gone=gone))

    def __repr__(self) -> str:
        return self._text

    def _read(self, reader: Reader, kind: Kind, gone: bool) -> tuple[Iterator[Record], dict[str, Columns]]:
        name = kind if kind is None or isinstance(kind, str) else type_of(kind)
        as_of = None if reader.run(self.spider).number == self.number else self.number
        types = reader.columns(self.spider, name, ever=gone, as_of=as_of)[self.spider]
        if name is None and len(types) > 1 and not (gone or self._run.is_open):
            # A type that the spider no longer yields must not stand in the way of its only one.
            types = {each: types[each] for each in types if self._has_any(reader, each, as_of)} or types
        return reader.entities(self.spider, name, gone=gone, as_of=as_of), types

    def _has_any(self, reader: Reader, kind: str, as_of: int | None) -> bool:
        return any(reader.entities(self.spider, kind, as_of=as_of))

    def _require_latest(self, reader: Reader) -> None:
        if (latest := reader.run(self.spider).number) != self.number:
            raise TrotlineError(f"run {self.number} of {self.spider} has been followed by run {latest}")

    def _advice(self) -> Iterator[str]:
        run, outcomes = self._run, self.pages
        yield f"The run is the error's `run`, and also {self._call.hint(self.spider)}."
        if holds_changes(run):
            yield "Its entities are those from before it. If the change is meant, its accept() publishes it."
        elif any(self.counts.values()):
            yield "Its entities() and to_pandas() give what is stored."
        if run.is_open:
            yield "The same call goes on with it."
        elif outcomes.get("failed") or outcomes.get("unfetched"):
            yield "Its retry() fetches the missing pages."
        if outcomes.get("unparsed") or run.result.findings:
            yield "After mending the spider, trotline.reparse() runs it over the archive."


class IncompleteRun(TrotlineError):
    """A run is incomplete, suspect, cancelled or paused, so its entities may not be what the site has."""

    exit_code = 3

    def __init__(self, run: CrawlResult, message: str) -> None:
        super().__init__(message)
        self.run = run

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.run, str(self))
