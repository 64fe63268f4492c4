"""What the engine needs of storage. A store holds and fetches; it decides nothing."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import IO, Protocol

from trotline.authoring.errors import TrotlineError

FORMAT = 2
"""The version of the stored data's layout. Earlier ones are read too; see `format1`."""


class StoreError(TrotlineError):
    """Raised when the store cannot be opened, read or written."""

    exit_code = 1


def damage_to(what: str) -> StoreError:
    return StoreError(f"{what} is damaged: it is not what was stored")


class Store(Protocol):
    """Rows of bytes in partitions, counters, and blobs. Every read sees every earlier write."""

    width: int
    """How many calls are worth making at once."""
    bills_size: bool
    """Whether rows are billed by their size, so that smaller ones are worth some CPU."""

    def get(self, partition: str, keys: Collection[str]) -> dict[str, bytes]:
        """Return the rows that exist among `keys`."""

    def scan(self, partition: str, after: str, limit: int) -> list[tuple[str, bytes]]:
        """Return the first rows whose key sorts after `after`, by UTF-8 bytes. Fewer than `limit` means no more."""

    def put(self, partition: str, rows: Mapping[str, bytes]) -> None:
        """Write rows. A failure may leave any of them written."""

    def delete(self, partition: str, keys: Collection[str]) -> None:
        """Remove the rows that exist among `keys`."""

    def erase(self, partition: str, key: str | None = None) -> None:
        """Remove a partition, or one row of it, and give back all the space that it has ever taken."""

    def swap(self, partition: str, key: str, old: bytes | None, new: bytes | None) -> bool:
        """Write a row only if it still holds `old`, or is still absent if that is None. Without `new`, delete it."""

    def add(self, name: str, amounts: Mapping[str, int]) -> dict[str, int]:
        """Add to a set of counters at once, and return all of their totals."""

    def counts(self, name: str) -> dict[str, int]:
        """Return the totals of a set of counters."""

    def erase_counts(self, name: str) -> None:
        """Remove a set of counters."""

    def put_blob(self, name: str, data: bytes | IO[bytes]) -> None:
        """Write a blob, from memory or from a file that `open_blob` gave. A name always gets the same bytes."""

    def get_blob(self, name: str, span: tuple[int, int] | None = None) -> bytes:
        """Return a blob, or the part of it that `span` gives as (offset, length)."""

    def open_blob(self, name: str) -> IO[bytes]:
        """Return a blob as a seekable file, which takes little memory whatever its size. The caller closes it."""

    def blobs(self, folder: str) -> Iterator[tuple[str, int]]:
        """Yield the name and size of each blob whose name starts with `folder` and a slash, in any order."""

    def delete_blobs(self, names: Collection[str]) -> None:
        """Remove the blobs that exist among `names`."""

    def overflow_blobs(self, partition: str) -> Iterator[tuple[str, int]]:
        """Yield the name and size of each blob that holds, or once held, a value too large for a partition's rows."""

    def overflow_blob(self, partition: str, key: str, value: bytes) -> str | None:
        """Return the name of the blob that holds a row's value, or None if the row itself does."""

    def scrub(self) -> bool:
        """Remove the remains of deleted rows from the store's own files. Return False if a reader keeps some."""

    def atomic(self) -> AbstractContextManager[object]:
        """Group writes into one transaction, where the store has them. The engine's order of writes needs none."""


def check_format(found: int, where: str) -> None:
    if found > FORMAT:
        raise StoreError(
            f"{where} holds data in format {found}, and this Trotline reads format {FORMAT}. "
            "Nothing was changed. Upgrade Trotline to use it."
        )
