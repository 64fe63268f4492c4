"""What a step made of a page: its claims, and the jobs that it leads to. A batch stores them in one blob."""

from collections.abc import Mapping
from secrets import token_hex

import msgspec

from trotline.engine.model.entities import Claim
from trotline.engine.model.jobs import ArchiveRef, Output, Row
from trotline.engine.storage.data import Data
from trotline.engine.storage.store import StoreError
from trotline.engine.storage.table import UNDECODABLE, compress, decompress
from trotline.engine.util.digest import digest
from trotline.engine.util.threads import run_parallel

Claims = dict[str, dict[str, Claim]]
"""The claims of one page, by type and key."""


class Contents(Row):
    claims: Claims = {}
    links: list[str] = []
    """The ids of the jobs that the page leads to."""


_DECODER = msgspec.json.Decoder(Contents)


class Pack:
    """The outputs of one batch, each a zstd frame of its own."""

    def __init__(self, data: Data, spider: str, run: int, now: float) -> None:
        self._data, self._spider = data, spider
        self._name = f"claims/{spider}/{run:06d}/{now:.6f}-{token_hex(4)}.zst"
        self._frames = bytearray()

    def add(self, contents: Contents) -> ArchiveRef:
        offset = len(self._frames)
        self._frames += compress(msgspec.json.encode(contents))
        return ArchiveRef(self._name, offset, len(self._frames) - offset)

    def write(self) -> None:
        if self._frames:
            self._data.keep_blob(self._spider, self._name, bytes(self._frames))


def digests_of(claims: Claims) -> dict[str, dict[str, str]]:
    return {
        kind: {key: digest((claim.values, claim.flags)) for key, claim in by_key.items()}
        for kind, by_key in claims.items()
        if by_key
    }


def read(data: Data, outputs: Mapping[str, Output]) -> dict[str, Contents]:
    """Return the contents of outputs, by the same keys. Any that are lost, or were never stored, are left out."""
    found = {}

    def fetch(id: str) -> None:
        if place := outputs[id].place:
            try:
                frame = data.store.get_blob(place.blob, (place.offset, place.length))
                found[id] = _DECODER.decode(decompress(frame))
            except (StoreError, *UNDECODABLE):
                return

    run_parallel(fetch, list(outputs), data.store.width)
    return found
