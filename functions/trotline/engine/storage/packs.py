"""Writing many values to one blob, from which each can be read alone."""

from collections.abc import Callable
from secrets import token_hex
from typing import Generic, TypeVar

from trotline.engine.model.jobs import ArchiveRef
from trotline.engine.storage.data import Data
from trotline.engine.storage.table import compress

T = TypeVar("T")


class BlobPack(Generic[T]):
    """The values of one batch, each a zstd frame of its own. A subclass names the blob's folder and the encoding."""

    folder: str
    encode: Callable[[T], bytes]

    def __init__(self, data: Data, spider: str, run: int, now: float) -> None:
        self._data, self._spider = data, spider
        self._name = f"{self.folder}/{spider}/{run:06d}/{now:.6f}-{token_hex(4)}.zst"
        self._frames = bytearray()

    def add(self, value: T) -> ArchiveRef:
        offset = len(self._frames)
        self._frames += compress(self.encode(value))
        return ArchiveRef(self._name, offset, len(self._frames) - offset)

    def write(self) -> None:
        if self._frames:
            self._data.keep_blob(self._spider, self._name, bytes(self._frames))
