"""Writing an export's file so that a failure leaves the last good one."""

import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from gzip import GzipFile
from io import BufferedWriter
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from typing import IO, BinaryIO

from trotline.authoring.errors import TrotlineError

OpenFile = Callable[[str], IO[bytes] | None]
"""A function that opens a stored file by its hash, or returns None if the file is lost."""

_ABANDONED_AFTER = 24 * 3600
_GZIP_LEVEL = 3


@contextmanager
def database_file(path: Path | None) -> Iterator[Path]:
    """Yield an empty file for SQLite to fill.

    SQLite cannot write to a pipe, so what goes to one is copied afterwards.
    """
    if path is None or _is_stream(path):
        with opened(path, binary=True) as out, TemporaryDirectory() as folder:
            yield (file := Path(folder, "export.db"))
            with file.open("rb") as whole:
                shutil.copyfileobj(whole, out)
        return
    # SQLite would apply the old database's log to the new one.
    for log in (Path(f"{path.resolve()}-wal"), Path(f"{path.resolve()}-journal")):
        if log.exists():
            raise TrotlineError(f"{path} is in use; close the program that has it open, or remove {log.name}")
    with _replacing(path) as part:
        yield part


@contextmanager
def opened(path: Path | None, *, binary: bool = False) -> Iterator[BinaryIO]:
    """Yield the stream to write an export to, which is standard output if there is no path.

    `binary` refuses a terminal.
    """

    def checked(out: BinaryIO) -> BinaryIO:
        if binary and out.isatty():
            raise TrotlineError("this format is not for a terminal; name a file with -o, or use a pipe")
        return out

    if path is None:
        yield checked(sys.stdout.buffer)
        return
    with explained(path) if _is_stream(path) else _replacing(path) as target, target.open("wb") as file:
        yield checked(file)


@contextmanager
def opened_text(path: Path | None) -> Iterator[BinaryIO]:
    """Yield the stream to write a text format to. It is compressed if the path ends in .gz."""
    is_packed = path is not None and path.suffix.lower() == ".gz"
    with opened(path, binary=is_packed) as out:
        if not is_packed:
            yield out
            return
        # With no name and no time in its header, the same entities give the same bytes.
        with GzipFile("", "wb", _GZIP_LEVEL, out, mtime=0) as packed, BufferedWriter(packed, 2**18) as buffered:
            yield buffered


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """Yield an empty file that takes the path's place once it is whole, so a failure leaves the last good export."""
    final = path.resolve()
    part = final.with_name(f".{final.name}.{token_hex(4)}.part")  # of its own, since two exports may overlap
    with explained(path):
        _remove_abandoned_parts(final)
        part.touch(exist_ok=False)
        try:
            yield part
            part.replace(final)
        finally:
            part.unlink(missing_ok=True)


def _remove_abandoned_parts(final: Path) -> None:
    """Remove the parts that killed exports left. A recent one may belong to an export that is still at work."""
    for part in final.parent.glob(".*.part"):
        with suppress(OSError):
            is_ours = re.fullmatch(rf"\.{re.escape(final.name)}\.[0-9a-f]{{8}}\.part", part.name)
            if is_ours and part.stat().st_mtime < time.time() - _ABANDONED_AFTER:
                part.unlink()


@contextmanager
def explained(path: Path) -> Iterator[Path]:
    """Turn a failure to write the path into a message."""
    try:
        yield path
    except OSError as error:
        raise TrotlineError(f"{path} cannot be written: {error.strerror}") from None


def _is_stream(path: Path) -> bool:
    """Whether a path is a device or a pipe, which is written to and not replaced."""
    return path.exists() and not path.is_file()
