"""One suite for both stores."""

import os

import pytest

from tests.moto_stack import make_store
from trotline.engine.storage.store import StoreError
from trotline.engine.storage.table import Table


@pytest.fixture(params=["sqlite", "moto"])
def either(request):
    if request.param == "sqlite":
        return request.getfixturevalue("store")
    request.getfixturevalue("moto")
    return make_store()


def test_rows_come_back_from_their_own_partition_only(either):
    either.put("a", {"1": b"one", "2": b"\x00\xff"})
    either.put("ab", {"1": b"other"})
    either.put("a", {"1": b"uno"})
    assert either.get("a", ["1", "2", "2", "3"]) == {"1": b"uno", "2": b"\x00\xff"}
    either.delete("a", ["1", "1", "3"])
    assert (either.scan("a", "", 10), either.scan("ab", "", 10)) == ([("2", b"\x00\xff")], [("1", b"other")])


def test_more_rows_than_one_call_takes(either):
    rows = {f"{n:04d}": b"x" for n in range(1100)}
    either.put("a", rows)
    assert either.get("a", rows) == rows
    either.delete("a", list(rows)[2:])
    assert len(either.scan("a", "", 10)) == 2


def test_a_scan_goes_by_utf8_bytes_and_starts_after_its_key(either):
    keys = ["1", "A", "a", "a\tb", "a b", "z'; --", "é", "\uffee", "😀"]
    either.put("a", dict.fromkeys(reversed(keys), b"x"))
    assert [key for key, _ in either.scan("a", "", 100)] == keys
    assert [key for key, _ in either.scan("a", "A", 2)] == ["a", "a\tb"]


def test_a_scan_is_not_cut_short_by_large_rows(either):
    either.put("a", {f"{n:02d}": bytes(30_000) for n in range(50)})
    assert len(either.scan("a", "", 45)) == 45


def test_a_swap_writes_only_over_what_it_expects(either):
    assert not either.swap("a", "k", b"old", b"new")
    assert either.swap("a", "k", None, b"one")
    assert not either.swap("a", "k", None, b"two")
    assert not either.swap("a", "k", b"stale", b"two")
    assert either.swap("a", "k", b"one", b"two")
    assert either.get("a", ["k"]) == {"k": b"two"}


def test_a_row_may_be_of_any_size(either):
    first, second = os.urandom(2_000_000), os.urandom(500_000)
    either.put("a", {"k": first})
    assert either.get("a", ["k"]) == {"k": first}
    assert either.swap("a", "k", first, second)
    assert either.scan("a", "", 1) == [("k", second)]


def test_counters_add_up(either):
    assert either.counts("run") == {}
    either.add("run", {"bytes": 2**40, "done": 2})
    assert (
        either.add("run", {"done": -1, "failed": 0}) == either.counts("run") == {"bytes": 2**40, "done": 1, "failed": 0}
    )


def test_blobs_are_read_whole_or_in_part(either):
    for _ in range(2):
        either.put_blob("a/b/c", b"0123456789")
    assert (either.get_blob("a/b/c"), either.get_blob("a/b/c", (2, 3))) == (b"0123456789", b"234")
    with pytest.raises(StoreError):
        either.get_blob("a/none")


def test_a_blob_is_opened_as_a_file_and_written_from_one(either):
    either.put_blob("a/large", content := os.urandom(5_000_000))
    with either.open_blob("a/large") as file:
        either.put_blob("a/copy", file)
    with either.open_blob("a/copy") as file:
        assert (file.read(), file.seek(7), file.read(3)) == (content, 7, content[7:10])
    with pytest.raises(StoreError):
        either.open_blob("a/none")


def test_blobs_are_listed_by_folder_and_deleted(either):
    for name in ("a/b/1", "a/b/c/22", "a/bc/3"):
        either.put_blob(name, name.encode())
    assert dict(either.blobs("a/b")) == {"a/b/1": 5, "a/b/c/22": 8}
    either.delete_blobs(["a/b/1", "a/b/c/22", "a/none"])
    assert (dict(either.blobs("a")), dict(either.blobs("none"))) == ({"a/bc/3": 6}, {})


def test_erasing_leaves_nothing_of_large_rows_or_their_earlier_values(either):
    large = os.urandom(50_000)
    for value in (os.urandom(50_000), large):
        either.put("a", {"1": value, "2": b"small"})
        either.put("a/b", {"1": value, "2": value})
    either.erase("a")
    either.erase("a/b", "1")
    assert (either.scan("a", "", 10), either.scan("a/b", "", 10)) == ([], [("2", large)])
    either.erase("a/b", "2")
    assert list(either.blobs("rows")) == []


def test_counters_are_erased(either):
    either.add("a", {"done": 1})
    either.add("a/1", {"done": 2})
    either.erase_counts("a")
    assert (either.counts("a"), either.counts("a/1")) == ({}, {"done": 2})


def test_an_update_that_loses_a_race_is_made_again(either):
    table, rivals = Table(either, "a", list[int]), [1]

    def append(row):
        if rivals:
            table.put({"k": [rivals.pop()]})
        return [*(row or []), 2]

    assert table.update("k", append) == table.get("k") == [1, 2]


@pytest.mark.parametrize("value", [b"small", bytes(40_000)], ids=["small", "large"])
def test_a_row_is_deleted_only_if_it_is_unchanged(either, value):
    either.put("p", {"k": value})
    assert (either.swap("p", "k", value + b"!", None), either.get("p", ["k"])) == (False, {"k": value})
    assert (either.swap("p", "k", value, None), either.get("p", ["k"])) == (True, {})
