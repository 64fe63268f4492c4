"""Going through some or all of a table's rows in key order, a chunk at a time."""

from bisect import bisect_right
from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

from trotline.engine.storage.table import Chunk, Table

T = TypeVar("T")

_MOST_KEYS = 300_000  # to hold in memory
_DENSE = 4  # DynamoDB bills a scan by its bytes, and a row that is asked for by key as 4 KB


class Part(NamedTuple, Generic[T]):
    rows: Chunk[T]
    cursor: str | None
    """The key that the next part comes after, or None if this is the last."""
    missing: list[str]
    """The selected keys in this part's range that have no row."""


class Selection(Generic[T]):
    def __init__(self, table: Table[T], keys: Iterable[str] | None = None, *, among: int | None = None) -> None:
        """Select the rows with these keys, or all rows if there are no keys or too many.

        `among` is about how many rows the table has. If many of them are selected, they are read by a scan.
        """
        self._table, self.is_everything, unique = table, keys is None, set[str]()
        for key in keys or ():
            unique.add(key)
            if len(unique) > _MOST_KEYS:
                self.is_everything = True
                break
        self._keys = [] if self.is_everything else sorted(unique)
        self._is_dense = among is not None and len(self._keys) * _DENSE > among

    def part(self, size: int, after: str) -> Part[T]:
        start = bisect_right(self._keys, after)
        if not (self.is_everything or self._is_dense):
            keys = self._keys[start : start + size]
            rows, cursor = self._table.pick(keys), keys[-1] if start + size < len(self._keys) else None
        else:
            rows = self._table.peek(size, after)
            cursor = list(rows)[-1] if len(rows) == size else None
            keys = self._keys[start : None if cursor is None else bisect_right(self._keys, cursor)]
            rows = rows if self.is_everything else rows.only(set(keys))
        return Part(rows, cursor, sorted({*keys}.difference(rows)))
