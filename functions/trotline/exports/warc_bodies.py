"""The body of a WARC record, which is read in pieces since a stored file may be larger than memory."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import IO, NamedTuple

_PIECE = 4 * 2**20
_MARGIN = 2**16  # far more than the longest spelling of a secret


class Body(NamedTuple):
    size: int
    pieces: Callable[[], Iterable[bytes]]
    """A function that reads the body from its start. A record's digests come before its body, so it is read twice."""

    @classmethod
    def of(cls, content: bytes) -> "Body":
        return cls(len(content), lambda: [content])

    @classmethod
    def of_file(cls, file: IO[bytes], blank: Callable[[bytes], bytes]) -> "Body":
        """Return a file's body after `blank`, which overwrites secrets and keeps the length."""
        size = file.seek(0, os.SEEK_END)

        def pieces() -> Iterator[bytes]:
            for start in range(0, size, _PIECE):
                # With a margin on each side, so that a secret is found where it lies across two pieces.
                before = start - file.seek(max(start - _MARGIN, 0))
                yield blank(file.read(before + _PIECE + _MARGIN))[before : before + _PIECE]

        return cls(size, pieces) if size > _PIECE else cls.of(b"".join(pieces()))
