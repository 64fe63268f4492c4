"""A record stored as its difference from an earlier one, its base.

A delta is a byte that says how long its length is, that length, the id of its base, and a zstd frame that has the
base as its dictionary. The id is the base's checksum and not its place, so that a base can move to another blob.
"""

import zstandard

LARGEST = 8 * 1024 * 1024
"""The size of the largest record that is worth the memory of a comparison."""
_ID = 4
_FORMAT = zstandard.FORMAT_ZSTD1_MAGICLESS


def id_of(base_frame: bytes) -> bytes:
    return base_frame[-_ID:]


def is_delta(frame: bytes) -> bool:
    return b"\x01" <= frame[:1] <= b"\x04"


def length_at(blob: bytes, offset: int) -> int:
    """Return the length of the delta that starts at an offset."""
    width = blob[offset]
    return 1 + width + int.from_bytes(blob[offset + 1 : offset + 1 + width])


def base_id(delta: bytes) -> bytes:
    return delta[1 + delta[0] :][:_ID]


def encode(record: bytes, base: bytes, id: bytes) -> bytes:
    # The window and the table must span the whole base, or a large page's start would find no match.
    bits = max((len(base) + len(record)).bit_length(), 10)
    parameters = zstandard.ZstdCompressionParameters(
        format=_FORMAT,
        strategy=zstandard.STRATEGY_DFAST,
        window_log=bits,
        hash_log=min(bits, 21),
        chain_log=min(bits, 20),
        min_match=5,
        write_checksum=True,
        write_content_size=False,
    )
    body = id + zstandard.ZstdCompressor(dict_data=_dictionary(base), compression_params=parameters).compress(record)
    width = (len(body).bit_length() + 7) // 8
    return bytes([width]) + len(body).to_bytes(width) + body


def decode(delta: bytes, base: bytes) -> bytes:
    """Return a delta's record. Raises `ZstdError` if it is damaged, or if that is not its base."""
    reader = zstandard.ZstdDecompressor(_dictionary(base), format=_FORMAT).decompressobj()
    record = reader.decompress(delta[1 + delta[0] + _ID :]) if is_delta(delta) else b""
    if not reader.eof:
        raise zstandard.ZstdError("the delta is cut short")
    return record


def _dictionary(base: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(base, zstandard.DICT_TYPE_RAWCONTENT)
