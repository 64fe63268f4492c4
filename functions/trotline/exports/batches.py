"""Records set aside in a temporary file, for a format whose head depends on all of its rows.

Reading the store twice would cost twice as much on a stack, and a run might be published in between.
"""

from collections.abc import Iterator
from tempfile import SpooledTemporaryFile, gettempdir

import msgspec

from trotline.authoring.errors import TrotlineError
from trotline.engine.query.records import Record

_BATCH_BYTES = 2**20


class Batches:
    """A sequence of records, which is written once and can then be read in batches of about a megabyte."""

    def __init__(self) -> None:
        self.count = 0
        self._file = SpooledTemporaryFile(_BATCH_BYTES)  # noqa: SIM115  `close` closes it
        self._encode = msgspec.json.Encoder().encode

    def add(self, record: Record) -> int:
        """Keep a record, and return its size in bytes."""
        self.count += 1
        try:
            return self._file.write(self._encode(record) + b"\n")
        except OSError as error:
            raise TrotlineError(f"{gettempdir()} cannot be written: {error.strerror}. TMPDIR names another") from None

    def __iter__(self) -> Iterator[list[Record]]:
        self._file.seek(0)
        while lines := self._file.readlines(_BATCH_BYTES):
            yield list(map(msgspec.json.decode, lines))

    def close(self) -> None:
        self._file.close()
