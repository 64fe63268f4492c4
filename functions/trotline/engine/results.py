"""What a store holds, in the form that people and their programs read."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec

from trotline.authoring.errors import TrotlineError
from trotline.engine.data import Data, counters, file_blob, run_key
from trotline.engine.merge import flags_of, values_of
from trotline.engine.rows import LISTED, Column, EntityRow, Job, PageRow, Run, file_job, urls_in
from trotline.engine.store import Store
from trotline.engine.wording import iso

Record = dict[str, Any]
ADDED = ("_spider", "_type", "_url", "_flags", "_first_seen", "_changed", "_gone")
"""What Trotline adds to each entity's own fields."""
_CHUNK = 200


class Reader:
    """Reads a store. `spider` may be left out wherever the store has only one."""

    def __init__(self, store: Store) -> None:
        self.data = Data(store)

    def spiders(self) -> list[str]:
        return [name for name, _ in self.data.agenda.items()]

    def choose(self, spider: str | None = None) -> str:
        """The spider's name, checked."""
        names = self.spiders()
        if spider in names or (spider is None and len(names) == 1):
            return spider or names[0]
        if not names:
            raise TrotlineError("nothing has been crawled into this store yet")
        problem = "say which spider" if spider is None else f"there is no spider named {spider}"
        raise TrotlineError(f"{problem}; this store has {', '.join(names)}")

    def types(self, spider: str | None = None) -> dict[str, list[str]]:
        """The types of a spider's entities, each with the names of its fields."""
        return {kind: list(columns) for kind, columns in self.data.types(self.choose(spider)).items()}

    def entities(self, spider: str | None = None, type: str | None = None) -> Iterator[Record]:
        """Entities as they are exported, by type and then by key. Only a few are in memory at a time."""
        name = self.choose(spider)
        types = dict(self.data.types(name).items())
        if type is not None and type not in types:
            raise TrotlineError(f"{name} has no entities of type {type}; it has {', '.join(types) or 'none at all'}")
        return (each for kind in types if type in (None, kind) for each in self._records(name, kind, types[kind]))

    def file(self, sha256: str) -> bytes:
        """The bytes of an `Image` or `File`."""
        if len(sha256) != 64 or not sha256.isalnum():
            raise TrotlineError(f"{sha256!r} is not a SHA-256 hash")
        return self.data.store.get_blob(file_blob(sha256))

    def errors(self, spider: str | None = None) -> Iterator[Record]:
        """The pages and files that the latest run did not get or could not read, so far."""
        run = self.run(spider)
        for _, page in self.data.pages(run.spider).items():
            if page.run == run.number and (page.outcome in LISTED or (page.outcome == "parsed" and page.cause)):
                yield {
                    "spider": run.spider,
                    "url": page.job.url,
                    "method": page.job.method,
                    "step": None if page.job.is_file else page.job.step,
                    "outcome": page.outcome,
                    "cause": page.cause,
                    "tries": max(page.tries, 1),
                    "found_on": page.referrer,
                }

    def status(self, spider: str | None = None) -> Record:
        """The spider's latest run."""
        return self.describe(self.run(spider))

    def describe(self, run: Run) -> Record:
        counts = self.data.store.counts(counters(run))
        return {
            "spider": run.spider,
            "run": run.number or None,
            "state": state_of(run),
            "started": iso(run.started) if run.number else None,
            "finished": iso(run.finished) if run.finished else None,
            "done": counts.get("done", 0),
            "waiting": max(counts.get("queued", 0) - counts.get("done", 0), 0) if run.is_open else 0,
            "bytes": counts.get("bytes", 0),
            "outcomes": {} if run.is_open else run.tally.outcomes,
            "entities": {} if run.is_open else {k: msgspec.structs.asdict(v) for k, v in run.tally.entities.items()},
            "limits": list(run.limits),
            "paused": run.paused,
        }

    def run(self, spider: str | None = None, number: int | None = None) -> Run:
        name = self.choose(spider)
        run = self.data.agenda.get(name) if number is None else self.data.runs(name).get(run_key(number))
        assert run is not None
        return run

    def _records(self, spider: str, kind: str, columns: dict[str, Column]) -> Iterator[Record]:
        rows = (row for _, row in self.data.entities(spider, kind).items(_CHUNK))
        files = {name: column.file for name, column in columns.items() if column.file}
        while records := [_record(spider, kind, columns, row) for row in islice(rows, _CHUNK)]:
            wanted = [
                file_job(url, of) for each in records for name, of in files.items() for url in urls_in(each[name])
            ]
            pages = self.data.pages(spider).get_many(set(map(Job.identity, wanted)))
            for record in records:
                for name, of in files.items():
                    record[name] = _with_files(record, name, record[name], of, pages)
                yield record


def state_of(run: Run) -> str:
    if not run.number:
        return "never run"
    return run.verdict or ("paused" if run.paused else "running")


def _record(spider: str, kind: str, columns: dict[str, Column], row: EntityRow) -> Record:
    flags = flags_of(row)
    # A default must not pass for the value of a field that could not be read.
    record: Record = {name: None if name in flags else column.default for name, column in columns.items()}
    return record | {
        **values_of(row),
        "_spider": spider,
        "_type": kind,
        "_url": row.claims[0].url,
        "_flags": {name: {"raw": flag.raw, "cause": flag.cause, "url": by.url} for name, (flag, by) in flags.items()},
        "_first_seen": iso(row.first_seen),
        "_changed": iso(row.changed),
        "_gone": iso(row.gone) if row.gone else None,
    }


def _with_files(record: Record, name: str, value: Any, kind: str, pages: dict[str, PageRow]) -> Any:
    """Entities hold only URLs. What became of each is in its own job's row, so neither waits for the other."""
    if isinstance(value, list):
        return [_with_files(record, name, item, kind, pages) for item in value]
    if not isinstance(value, str):
        return value
    page = pages.get(file_job(value, kind).identity())
    if page and page.outcome == "missing":
        record["_flags"].setdefault(name, {"raw": value, "cause": page.cause, "url": record["_url"]})
    stored = msgspec.structs.asdict(page.file) if page and page.file else dict.fromkeys(("sha256", "type", "size"))
    return {"url": value, **stored}
