"""How rows are packed for a store that bills them by size."""

import random
import zlib

import pytest

from trotline.engine.storage import deflate
from trotline.engine.storage.store import StoreError
from trotline.engine.storage.table import Table

ROW = [
    'I think that <a href="https://www.example.org/">this</a> is the problem.',
    random.Random(0).randbytes(500).hex(),
]


def test_a_billed_store_gets_smaller_rows_which_any_store_can_read(store):
    table = Table(store, "rows", list[str])
    table.put({"quick": ROW})
    store.bills_size = True
    table.put({"tight": ROW})
    store.bills_size = False
    stored = store.get("rows", ["quick", "tight"])
    assert len(stored["tight"]) < len(stored["quick"])
    assert table.first(5) == {"quick": ROW, "tight": ROW}


def test_a_row_that_was_packed_otherwise_counts_as_unchanged(store):
    table = Table(store, "rows", list[str])
    table.put({"key": ROW})
    store.bills_size = True
    assert table.update("key", lambda row: row) is None
    table.delete_unchanged("key", ROW[:1])
    assert table.get("key") == ROW
    table.delete_unchanged("key", ROW)
    assert table.get("key") is None


@pytest.mark.parametrize("harm", [lambda data: data[:-2], lambda data: data[:-1] + bytes([data[-1] ^ 1])])
def test_a_cut_or_altered_row_is_reported_as_damaged(store, harm):
    store.put("rows", {"key": harm(deflate.compress(b'["text"]'))})
    with pytest.raises(StoreError, match="a row of rows is damaged"):
        Table(store, "rows", list[str]).get("key")


def test_the_dictionary_that_stored_rows_need_does_not_change():
    assert zlib.adler32(deflate._DICTIONARY) == 0x9A22138
