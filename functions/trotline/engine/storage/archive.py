"""The archive: one blob for each batch, holding each response as a zstd frame of its own."""

from collections.abc import Callable, Collection, Iterator
from typing import IO

import msgspec
import zstandard
from msgspec.structs import replace

from trotline.engine.model.jobs import ArchiveRef
from trotline.engine.model.response import Response
from trotline.engine.privacy import spellings
from trotline.engine.privacy.redact import blanker
from trotline.engine.privacy.session_ids import session_ids_in_urls
from trotline.engine.storage.data import Data, sizes
from trotline.engine.storage.packs import BlobPack
from trotline.engine.storage.store import StoreError, damage_to
from trotline.engine.storage.table import UNDECODABLE, decompress
from trotline.engine.util.text import size_text


class Pack(BlobPack[Response]):
    """The responses of one batch."""

    folder = "archive"
    encode = staticmethod(msgspec.msgpack.encode)


def read(data: Data, place: ArchiveRef) -> Response:
    try:
        response = _decode(decompress(data.store.get_blob(place.blob, (place.offset, place.length))))
    except UNDECODABLE as error:
        raise damage_to(place.blob) from error
    return _with_file(data, response)


def _stop(error: StoreError) -> None:
    raise error


def read_all(
    data: Data, spider: str, lose: Callable[[StoreError], None] = _stop, *, with_files: bool = True
) -> Iterator[Response]:
    """Yield every archived response, errors and redirects too. What cannot be read is skipped, unless `lose` raises.

    Without `with_files`, a response whose body is a stored file comes with an empty one.
    """
    if lost := lost_bytes(data, spider):
        lose(StoreError(f"{size_text(lost)} of the archive of {spider} have been deleted"))
    for name in sorted(_packs(data, spider)):
        for response in _responses(data, name, lose):
            try:
                yield _with_file(data, response) if with_files else response
            except StoreError as error:
                lose(error)


def lost_bytes(data: Data, spider: str) -> int:
    """Return how many fewer bytes the archive holds than were put into it."""
    written = data.store.counts(sizes(spider)).get("archive", 0)
    return max(written - sum(_packs(data, spider).values()), 0)


def _packs(data: Data, spider: str) -> dict[str, int]:
    return {name: size for name, size in data.store.blobs(f"archive/{spider}") if name.endswith(".zst")}


def with_secret_spans(response: Response, session_ids: Collection[str]) -> Response:
    """Return the response with the places where it shows the session ids.

    The ids can then be blanked when the session is long forgotten.
    """
    spans = spellings.spans(frozenset(session_ids), _shown(response)) if session_ids else []
    return replace(response, session_spans=spans)


def secrets_in(response: Response, file: IO[bytes] | None = None) -> set[str]:
    """Return what may be a session id in an archived response. It is for hiding, and errs towards too much.

    `file` holds the body, if the response came without it.
    """
    shown = _shown(response)

    def text_at(start: int, end: int) -> bytes:
        if file is None or start < len(shown):
            return shown[start:end]
        file.seek(start - len(shown))
        return file.read(end - start)

    # What looks like a session id in a stored file is its author's, and changing it would damage the file.
    searched = _shown(replace(response, body=b"")) if response.file else shown
    cookies = {text_at(start, end).decode() for start, end in response.session_spans}
    return cookies | session_ids_in_urls(searched.decode("latin-1"))


def blanked(response: Response, secrets: Collection[str]) -> Response:
    """Return the response with each secret overwritten with zeros, so that lengths and links still agree."""
    blank = blanker(secrets, lambda secret: "0" * len(secret.encode()))
    blank_bytes = blanker([each.encode().decode("latin-1") for each in secrets], lambda secret: "0" * len(secret))
    return replace(
        response,
        url=blank(response.url),
        request_body=blank(response.request_body),
        headers=blank(response.headers),
        body=blank_bytes(response.body.decode("latin-1")).encode("latin-1") if secrets else response.body,
        session_spans=[],
    )


def _shown(response: Response) -> bytes:
    texts = (response.url, response.request_body or "", *response.headers.values(), "")
    return "\n".join(texts).encode(errors="replace") + response.body


def _responses(data: Data, pack: str, lose: Callable[[StoreError], None]) -> Iterator[Response]:
    try:
        rest = data.store.get_blob(pack)
        while rest:
            frame = zstandard.ZstdDecompressor().decompressobj()
            yield _decode(frame.decompress(rest))
            rest = frame.unused_data
    except UNDECODABLE:
        lose(damage_to(pack))
    except StoreError as error:
        lose(error)


def _decode(record: bytes) -> Response:
    return msgspec.msgpack.decode(record, type=Response)


def _with_file(data: Data, response: Response) -> Response:
    if response.file:
        response.body = data.file(response.file)
    return response
