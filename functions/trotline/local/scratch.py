"""A store for a run that leaves nothing behind, except what keeps other runs polite."""

import sqlite3
from collections.abc import Collection, Iterator, Mapping
from io import BytesIO
from pathlib import Path
from typing import IO, Any

from trotline.engine.storage.data import Data
from trotline.local.store import SCHEMA, LocalStore


class ScratchStore(LocalStore):
    """A store in memory, whose locks and whose rows about hosts and robots.txt are those of the `shared` store.

    With `own_robots` it keeps robots.txt to itself. It never shows the shared run of the spider `name`.
    """

    def __init__(self, shared: LocalStore, name: str = "", *, own_robots: bool = False) -> None:
        super().__init__(shared.folder, create=False)
        self._shared, data = shared, Data(shared)
        self._partitions = [data.hosts.partition] + [data.robots.partition] * (not own_robots)
        self._name = name
        self._runs = data.current_runs.partition
        self._blobs: dict[str, bytes] = {}

    def get(self, partition: str, keys: Collection[str]) -> dict[str, bytes]:
        if partition in self._partitions:
            return self._shared.get(partition, keys)
        own = super().get(partition, keys)
        if partition == self._runs and len(own) < len(keys):  # another spider's delay counts while its run is open
            return self._shared.get(partition, set(keys) - {self._name}) | own
        return own

    def scan(self, partition: str, after: str, limit: int) -> list[tuple[str, bytes]]:
        return (self._shared.scan if partition in self._partitions else super().scan)(partition, after, limit)

    def put(self, partition: str, rows: Mapping[str, bytes]) -> None:
        (self._shared.put if partition in self._partitions else super().put)(partition, rows)

    def swap(self, partition: str, key: str, old: bytes | None, new: bytes | None) -> bool:
        return (self._shared.swap if partition in self._partitions else super().swap)(partition, key, old, new)

    def put_blob(self, name: str, data: bytes | IO[bytes]) -> None:
        self._blobs[name] = data if isinstance(data, bytes) else data.read()

    def get_blob(self, name: str, span: tuple[int, int] | None = None) -> bytes:
        return self._blobs[name][span[0] : sum(span)] if span else self._blobs[name]

    def open_blob(self, name: str) -> IO[bytes]:
        return BytesIO(self._blobs[name])

    def blobs(self, folder: str) -> Iterator[tuple[str, int]]:
        return iter([(name, len(blob)) for name, blob in self._blobs.items() if name.startswith(f"{folder}/")])

    def delete_blobs(self, names: Collection[str]) -> None:
        for name in names:
            self._blobs.pop(name, None)

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        db.executescript(";".join(SCHEMA))
        return db


def trial_store(folder: Path, known: Data | None, name: str) -> LocalStore:
    """Return a store to try the spider `name` in. It takes turns with the crawls that are under way in `known`.

    If there are none it is a new one in `folder`, so a failed try pauses no host for the next.
    """
    if known and isinstance(known.store, LocalStore):
        runs = (run for _, run in known.current_runs.items())
        if any(run.is_open and not run.suspension for run in runs):
            return ScratchStore(known.store, name, own_robots=True)
    return LocalStore(folder)


def open_delay(known: Data | None, name: str) -> dict[str, Any]:
    """Return the delay that the spider's open run was given, as an option for a trial beside it."""
    run = known.current_runs.get(name) if known else None
    return {"delay": run.spec.options["delay"]} if run and run.is_open and "delay" in run.spec.options else {}
