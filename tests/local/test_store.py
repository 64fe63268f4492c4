import sqlite3
from contextlib import closing

import pytest

from trotline.engine.storage.store import FORMAT, StoreError
from trotline.local.locks import Taken, locked
from trotline.local.store import LocalStore


def test_the_database_is_in_wal_mode_and_carries_its_format(store):
    with closing(sqlite3.connect(store.folder / "trotline.db")) as db:
        assert [db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("journal_mode", "user_version")] == [
            "wal",
            FORMAT,
        ]


def test_a_store_of_a_newer_format_is_refused(store):
    with closing(sqlite3.connect(store.folder / "trotline.db")) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    with pytest.raises(StoreError, match="Upgrade Trotline"):
        LocalStore(store.folder)


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "trotline.db").write_text("not a database, but long enough to be taken for one" * 9)
    with pytest.raises(StoreError, match="not a database"):
        LocalStore(tmp_path)


def test_a_batch_that_fails_halfway_writes_nothing(store):
    with pytest.raises(ZeroDivisionError), store.atomic():
        store.put("a", {"k": b"v"})
        store.add("run", {"done": 1 // 0})
    assert store.scan("a", "", 1) == []


def test_a_lock_has_one_holder_at_a_time(tmp_path):
    with locked(tmp_path, "a"), locked(tmp_path, "b"), pytest.raises(Taken), locked(tmp_path, "a", wait=0):
        pass
    with locked(tmp_path, "a", wait=0):
        pass
