"""The stored jobs of one host queue, many to a row.

A row for each job would cost two write units, one to add it and one to delete it. Jobs that are found together are due
a microsecond apart, so those of the same 100 microseconds share a *bucket*: a row whose key is the start of all their
keys. A bucket is changed only by compare-and-swap, so workers that take different jobs from it lose none.

A job has a row of its own if it is put alone or its bucket is full. So has every job of format 1.
"""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice

import msgspec

from trotline.engine.model.jobs import QueuedJob
from trotline.engine.storage.store import Store
from trotline.engine.storage.table import Table

_BUCKET_DIGITS = 14  # of the 16 that a due time has
_MOST_BYTES = 40_000  # before compression

_Stored = QueuedJob | list[QueuedJob]


class Frontier:
    """A host queue's open jobs, ordered by `QueuedJob.key`."""

    def __init__(self, store: Store, partition: str) -> None:
        self.partition = partition
        self.rows: Table[_Stored] = Table(store, partition, _Stored)  # type: ignore[arg-type]  # msgspec takes a union
        """The rows as they are stored. Each holds at least one job."""

    def get(self, key: str) -> QueuedJob | None:
        return self.get_many([key]).get(key)

    def get_many(self, keys: Collection[str]) -> dict[str, QueuedJob]:
        shared = _jobs_in(*self.rows.get_many(_by_bucket(keys)).values())
        found = {key: shared[key] for key in keys if key in shared}
        return found | _jobs_in(*self.rows.get_many([key for key in keys if key not in found]).values())

    def first(self, limit: int, after: str = "") -> dict[str, QueuedJob]:
        return dict(islice(self.items(limit + 1, after), limit))

    def items(self, chunk: int = 200, after: str = "") -> Iterator[tuple[str, QueuedJob]]:
        """Yield the jobs after a key in key order, reading at most `chunk` rows at a time."""
        bucket = _jobs_in(self.rows.get(after[:_BUCKET_DIGITS])) if after else {}
        waiting = {key: entry for key, entry in bucket.items() if key > after}
        order, size = sorted(waiting), 3
        while True:
            # Few rows at first, since one may hold all that the caller wants, and reads are billed by size.
            size = min(size, chunk)
            rows = self.rows.peek(size, after)
            for after in rows:
                # No job of this row or a later one sorts before the row's key.
                while order and order[0] < after:
                    yield order[0], waiting.pop(heapq.heappop(order))
                for key, entry in _jobs_in(rows[after]).items():
                    if waiting.setdefault(key, entry) is entry:
                        heapq.heappush(order, key)
            if len(rows) < size:
                yield from sorted(waiting.items())
                return
            size *= 4

    def put(self, entries: Mapping[str, QueuedJob]) -> None:
        """Add jobs by their keys, or replace them.

        To replace a job, put it alone. Among others it may get into a bucket though it has a row of its own, and then
        come up twice.
        """
        groups, alone = _by_bucket(entries), dict[str, list[str]]()

        def fill(bucket: str, stored: _Stored | None) -> _Stored | None:
            jobs, keys, alone[bucket] = _jobs_in(stored), groups[bucket], []
            room = _MOST_BYTES - len(msgspec.json.encode(stored)) if len(keys) > 1 else 0
            for key in keys:
                if key in jobs or (room := room - len(msgspec.json.encode(entries[key]))) > 0:
                    jobs[key] = entries[key]
                else:
                    alone[bucket].append(key)
            return None if alone[bucket] == keys else list(jobs.values())

        self.rows.update_many(groups, fill)
        self.rows.put({key: entries[key] for keys in alone.values() for key in keys})

    def delete(self, keys: Collection[str]) -> None:
        groups, alone = _by_bucket(keys), set(keys)

        def drain(bucket: str, stored: _Stored | None) -> _Stored | None:
            jobs = _jobs_in(stored)
            taken = [key for key in groups[bucket] if jobs.pop(key, None)]
            alone.difference_update(taken)
            return list(jobs.values()) if taken else None

        self.rows.update_many(groups, drain, delete_empty=True)
        self.rows.delete(alone)


def _by_bucket(keys: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for key in keys:
        groups[key[:_BUCKET_DIGITS]].append(key)
    return groups


def _jobs_in(*rows: _Stored | None) -> dict[str, QueuedJob]:
    return {entry.key: entry for row in rows if row for entry in (row if isinstance(row, list) else [row])}
