"""What goes wrong with a disk or a database, in words that say what to do."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from trotline.engine.storage.store import StoreError

_FULL = "has no room to grow ({}). What it holds is safe: free some space, and run the same command again"
_READ_ONLY = (
    "cannot be written ({}). Nothing was changed. Check its owner and permissions, or choose another folder with --data"
)
_DAMAGED = "is damaged ({}). Restore trotline.db from a backup, or move the folder aside and crawl again"
_BUSY = "has been locked by another program for a minute ({}). Close that, and run the same command again"

_BY_ERRNO = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), _FULL),
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), _READ_ONLY),
}
# SQLite calls only ENOSPC full. A quota or a size limit is a failed write, or an index of the log that cannot grow.
_BY_SQLITE_CODE = {
    **dict.fromkeys((sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE), _FULL),
    **dict.fromkeys((sqlite3.SQLITE_IOERR_SHMOPEN, sqlite3.SQLITE_IOERR_SHMSIZE), _FULL),
    **dict.fromkeys((sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN), _READ_ONLY),
    **dict.fromkeys((sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB), _DAMAGED),
    sqlite3.SQLITE_BUSY: _BUSY,
}


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise explanation(folder, error) from error


def explanation(folder: Path, error: sqlite3.Error | OSError) -> StoreError:
    words = _words_for(error) or "cannot be used: {}"
    return StoreError(f"the store in {folder} {words.format(getattr(error, 'strerror', None) or error)}")


def damaged(folder: Path, how: str) -> StoreError:
    return StoreError(f"the store in {folder} {_DAMAGED.format(how)}")


def only_stops_writing(error: sqlite3.Error) -> bool:
    return _words_for(error) in (_FULL, _READ_ONLY)


def _words_for(error: sqlite3.Error | OSError) -> str | None:
    if isinstance(error, OSError):
        return _BY_ERRNO.get(error.errno or 0)
    code = getattr(error, "sqlite_errorcode", 0)
    return _BY_SQLITE_CODE.get(code) or _BY_SQLITE_CODE.get(code & 0xFF)
