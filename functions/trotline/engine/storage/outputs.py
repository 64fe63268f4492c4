"""What a step made of a page: its claims, and the jobs that it leads to. A batch stores them in one blob."""

from collections.abc import Mapping

import msgspec

from trotline.engine.model.entities import Claim
from trotline.engine.model.jobs import Output, Row
from trotline.engine.storage.data import Data
from trotline.engine.storage.packs import BlobPack
from trotline.engine.storage.store import StoreError
from trotline.engine.storage.table import UNDECODABLE, decompress
from trotline.engine.util.digest import digest
from trotline.engine.util.threads import run_parallel

Claims = dict[str, dict[str, Claim]]
"""The claims of one page, by type and key."""


class Contents(Row):
    claims: Claims = {}
    links: list[str] = []
    """The ids of the jobs that the page leads to."""


_DECODER = msgspec.json.Decoder(Contents)


class Pack(BlobPack[Contents]):
    """The outputs of one batch."""

    folder = "claims"
    encode = staticmethod(msgspec.json.encode)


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
