import pytest

from tests.moto_stack import make_store
from trotline.engine.store import StoreError


def test_what_dynamodb_leaves_unprocessed_is_sent_again(moto, monkeypatch):
    store = make_store()
    dispatch = store._db.dispatch

    def only_the_first(operation, arguments):
        asked = arguments["RequestItems"]["table"]
        if operation == "BatchWriteItem":
            now, rest, label = asked[:1], asked[1:], "UnprocessedItems"
        else:
            now, label = asked | {"Keys": asked["Keys"][:1]}, "UnprocessedKeys"
            rest = asked["Keys"][1:] and {"Keys": asked["Keys"][1:]}
        return dispatch(operation, {"RequestItems": {"table": now}}) | {label: {"table": rest} if rest else {}}

    monkeypatch.setattr(store._db, "dispatch", only_the_first)
    rows = {"a": b"\x00one", "b": b"\xfftwo", "c": b"three"}
    store.put("p", rows)
    assert store.get("p", rows) == rows
    store.delete("p", rows)
    assert store.get("p", rows) == {}


def test_a_table_of_a_newer_format_is_refused(moto):
    store = make_store()
    store.check_format(claim=True)
    assert store.swap("meta", "format", b"1", b"2")
    with pytest.raises(StoreError, match="format 2"):
        store.check_format()
