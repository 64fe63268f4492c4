"""The archive: one blob for each batch, holding each response as a zstd frame of its own."""

from collections.abc import Iterator
from secrets import token_hex

import msgspec
import zstandard

from trotline.engine.context import Crawl
from trotline.engine.data import Data, file_blob
from trotline.engine.rows import Place
from trotline.engine.table import compress, decompress
from trotline.engine.wire import Response


class Pack:
    """The responses of one batch."""

    def __init__(self, crawl: Crawl) -> None:
        self._crawl = crawl
        self._name = f"archive/{crawl.name}/{crawl.run.number:06d}/{crawl.now():.6f}-{token_hex(4)}.zst"
        self._frames = bytearray()

    def add(self, response: Response) -> Place:
        offset = len(self._frames)
        self._frames += compress(msgspec.msgpack.encode(response))
        return Place(self._name, offset, len(self._frames) - offset)

    def write(self) -> None:
        if self._frames:
            self._crawl.data.store.put_blob(self._name, bytes(self._frames))
            self._crawl.data.packs(self._crawl.name).put({self._name: len(self._frames)})


def read(data: Data, place: Place) -> Response:
    return _decode(data, decompress(data.store.get_blob(place.blob, (place.offset, place.length))))


def read_all(data: Data, spider: str) -> Iterator[Response]:
    """Every archived response, errors and redirects too."""
    for name, _ in data.packs(spider).items():
        rest = data.store.get_blob(name)
        while rest:
            frame = zstandard.ZstdDecompressor().decompressobj()
            yield _decode(data, frame.decompress(rest))
            rest = frame.unused_data


def _decode(data: Data, record: bytes) -> Response:
    response = msgspec.msgpack.decode(record, type=Response)
    if response.file:
        response.body = data.store.get_blob(file_blob(response.file))
    return response
