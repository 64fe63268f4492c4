"""A store for a run that leaves nothing behind, except what keeps other runs polite."""

from collections.abc import Collection, Mapping
from pathlib import Path

from trotline.engine.storage.data import Data
from trotline.local.store import LocalStore


class ScratchStore(LocalStore):
    """A store in a temporary folder, whose rows about hosts and robots.txt are those of the `shared` store."""

    def __init__(self, folder: Path, shared: LocalStore) -> None:
        super().__init__(folder)
        self._shared, data = shared, Data(shared)
        self._partitions = data.hosts.partition, data.robots.partition
        self._runs = data.current_runs.partition
        self.host_locks = shared.folder

    def get(self, partition: str, keys: Collection[str]) -> dict[str, bytes]:
        if partition in self._partitions:
            return self._shared.get(partition, keys)
        own = super().get(partition, keys)
        if partition == self._runs and len(own) < len(keys):  # another spider's delay counts while its run is open
            return self._shared.get(partition, keys) | own
        return own

    def scan(self, partition: str, after: str, limit: int) -> list[tuple[str, bytes]]:
        return (self._shared.scan if partition in self._partitions else super().scan)(partition, after, limit)

    def put(self, partition: str, rows: Mapping[str, bytes]) -> None:
        (self._shared.put if partition in self._partitions else super().put)(partition, rows)

    def swap(self, partition: str, key: str, old: bytes | None, new: bytes | None) -> bool:
        return (self._shared.swap if partition in self._partitions else super().swap)(partition, key, old, new)
