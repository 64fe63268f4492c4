"""Locks between processes and threads, which end with their holder however that ends."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from trotline.engine.storage.store import StoreError
from trotline.local.errors import explained, explanation

_OTHER_FILES = 2048


class Taken(Exception):
    """Another process or thread holds the lock."""


@contextmanager
def locked(folder: Path, name: str, *, wait: float = 86400) -> Iterator[None]:
    """Hold a named lock. It is a write transaction on an empty database: SQLite knows each system's file locks."""
    path = folder / "locks" / hashlib.sha256(name.encode()).hexdigest()[:24]
    with explained(folder):
        path.parent.mkdir(exist_ok=True)
        connection = sqlite3.connect(path, timeout=wait, isolation_level=None)
    with closing(connection):
        try:
            connection.execute("PRAGMA journal_mode = OFF")
            connection.execute("BEGIN IMMEDIATE")
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise Taken from None
            raise explanation(folder, error) from error
        yield


def allow_locks(count: int) -> None:
    """Let this process hold that many locks beside its connections. Each is an open file, and macOS allows 256."""
    with suppress(ImportError, ValueError, OSError):  # Windows has neither the module nor the limit
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= allowed < (wanted := count + _OTHER_FILES):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if most < 0 else min(wanted, most), most))


def spider_lock(spider: str) -> str:
    return f"spider {spider}"


def is_crawling(folder: Path, spider: str) -> bool:
    """Whether some process is at work on the spider."""
    try:
        with locked(folder, spider_lock(spider), wait=0):
            return False
    except Taken:
        return True
    except StoreError:
        return False  # the store cannot be written
