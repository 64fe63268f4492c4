"""A video made of pictures. A lossy WebP holds one VP8 key frame, which is what WebM holds, so nothing is encoded."""

import struct
from collections.abc import Sequence

WIDTH, HEIGHT = 1280, 768
SECONDS_A_FRAME = 1
_INFO, _TRACKS, _CUES = "1549A966", "1654AE6B", "1C53BB6B"


def of_frames(pictures: Sequence[bytes]) -> bytes:
    """Join WebP pictures into a WebM file. It has a duration and an index, so that a player can seek in it."""
    step = SECONDS_A_FRAME * 1000
    info = _element(
        _INFO,
        _number("2AD7B1", 1_000_000),  # times are in milliseconds
        _element("4489", struct.pack(">d", len(pictures) * step)),  # duration
        _element("4D80", b"Trotline"),
        _element("5741", b"Trotline"),
    )
    track = _number("D7", 1), _number("73C5", 1), _number("83", 1), _element("86", b"V_VP8")  # number, id, type, codec
    size = _element("E0", _number("B0", WIDTH), _number("BA", HEIGHT))
    tracks = _element(_TRACKS, _element("AE", *track, _number("23E383", step * 1_000_000), size))
    # A cluster for each frame: its time, and a block for track 1 that is marked as a key frame.
    clusters = [
        _element("1F43B675", _number("E7", index * step), _element("A3", b"\x81\0\0\x80", _key_frame(picture)))
        for index, picture in enumerate(pictures)
    ]
    start = len(_contents(0, 0, 0))
    offset, points = start + len(info) + len(tracks), []
    for index, cluster in enumerate(clusters):
        points.append(
            _element("BB", _number("B3", index * step), _element("B7", _number("F7", 1), _number("F1", offset)))
        )
        offset += len(cluster)
    head = _element("1A45DFA3", _element("4282", b"webm"), _number("4287", 2), _number("4285", 2))
    contents = _contents(start, start + len(info), offset)
    return head + _element("18538067", contents, info, tracks, *clusters, _element(_CUES, *points))


def _contents(*offsets: int) -> bytes:
    """Return the table of contents, which says where the info, the tracks and the index are."""
    parts = zip((_INFO, _TRACKS, _CUES), offsets, strict=True)
    return _element(
        "114D9B74", *(_element("4DBB", _element("53AB", bytes.fromhex(id)), _number("53AC", at)) for id, at in parts)
    )


def _element(id: str, *parts: bytes) -> bytes:
    """Encode an EBML element. Sizes and numbers have a fixed width, so that offsets can be worked out in advance."""
    return b"".join([bytes.fromhex(id), (1 << 56 | sum(map(len, parts))).to_bytes(8), *parts])


def _number(id: str, value: int) -> bytes:
    return _element(id, value.to_bytes(4))


def _key_frame(webp: bytes) -> bytes:
    offset = 12
    while True:
        name, size = struct.unpack_from("<4sI", webp, offset)
        if name == b"VP8 ":
            return webp[offset + 8 : offset + 8 + size]
        offset += 8 + size + size % 2
