import random

import boto3
import pytest

from tests.moto_stack import make_store
from trotline.aws import clients
from trotline.aws.store import AwsStore
from trotline.engine.storage.store import FORMAT, StoreError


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
    monkeypatch.setattr("trotline.aws.models.time.sleep", lambda _: None)
    rows = {f"{n}": bytes([n, 255]) for n in range(25)}  # as long as some get through, it goes on
    store.put("p", rows)
    assert store.get("p", rows) == rows
    store.delete("p", rows)
    assert store.get("p", rows) == {}


def test_a_table_of_a_newer_format_is_refused(moto):
    store = make_store()
    store.check_format(claim=True)
    assert store.swap("meta", "format", str(FORMAT).encode(), str(FORMAT + 1).encode())
    with pytest.raises(StoreError, match=f"format {FORMAT + 1}"):
        store.check_format()


def test_a_table_of_an_older_format_is_only_read_until_its_own_functions_upgrade_it(moto):
    store = make_store()
    store.put("meta", {"format": b"1"})
    store.check_format(claim=True)
    for write in (lambda: store.put("p", {"k": b"1"}), lambda: store.swap("p", "k", None, b"1")):
        with pytest.raises(StoreError, match="trotline deploy"):
            write()
    store.check_format(upgrade=True)
    assert store.get("meta", ["format"]) == {"format": str(FORMAT).encode()}


@pytest.mark.parametrize("key", ["", "h" * 1025, "é" * 600])
def test_keys_that_dynamodb_would_refuse_are_kept(moto, key):
    store, partition = make_store(), "frontier/" + "h" * 3000
    store.put(partition, {key: b"1", key + "x": bytes(40_000)})
    assert store.swap(partition, key, b"1", b"2")
    assert store.get(partition, [key]) == {key: b"2"}
    assert dict(store.scan(partition, "", 5)) == {key: b"2", key + "x": bytes(40_000)}
    store.erase(partition)
    assert store.scan(partition, "", 5) == []


def test_a_write_whose_answer_was_lost_does_not_lose_to_itself(moto):
    store, losses = make_store(), [0]
    store._db.client.meta.events.register_first(
        "needs-retry.dynamodb.PutItem", lambda **_: next(iter(losses and [losses.pop()]), None)
    )
    assert (store.swap("p", "k", None, b"1"), losses) == (True, [])
    assert not store.swap("p", "k", None, b"1")


def test_a_function_waits_less_for_an_answer_than_it_keeps_for_its_commit(moto, monkeypatch):
    assert clients.client("s3").meta.config.read_timeout == 60
    monkeypatch.setenv("AWS_LAMBDA_FUNCTION_NAME", "spider")
    store = make_store()
    for config in (store._s3.meta.config, store._db.client.meta.config):
        assert (config.connect_timeout + config.read_timeout < 15, config.retries["mode"]) == (True, "standard")


def test_neighbouring_spans_share_a_request_and_each_gets_its_own_bytes(moto):
    store, blob, requests = make_store(), random.Random(0).randbytes(1_200_000), []
    store.put_blob("archive/pack", blob)
    store._s3.meta.events.register("before-call.s3.GetObject", lambda **_: requests.append(1))
    spans = [(start, min(70_000, len(blob) - start)) for start in range(0, len(blob), 70_000)]
    assert (b"".join(store.get_blob("archive/pack", span) for span in spans), len(requests)) == (blob, 3)
    assert store.get_blob("archive/pack", (7, 900_000)) == blob[7:900_007]


@pytest.mark.parametrize("call", [lambda store: store.get("p", ["k"]), lambda store: store.put("p", {"k": b"1"})])
def test_a_batch_that_stays_unprocessed_is_given_up_after_growing_waits(moto, monkeypatch, call):
    store, waits = make_store(), []

    def nothing(_, asked):
        return {"Responses": {}, "UnprocessedKeys": asked["RequestItems"], "UnprocessedItems": asked["RequestItems"]}

    monkeypatch.setattr(store._db, "dispatch", nothing)
    monkeypatch.setattr("trotline.aws.models.time.sleep", waits.append)
    with pytest.raises(StoreError, match="keeps leaving requests unprocessed"):
        call(store)
    assert len(waits) == 11 and waits[0] <= 0.05 and 0.5 <= waits[-1] <= 1


def test_a_scan_over_several_pages_asks_for_no_more_rows_than_it_lacks(moto):
    store, limits = make_store(), []
    store.put("p", {f"{n:02}": bytes(30_000) for n in range(60)})
    store._db.client.meta.events.register("before-parameter-build", lambda params, **_: limits.append(params["Limit"]))
    assert [key for key, _ in store.scan("p", "04", 40)] == [f"{n:02}" for n in range(5, 45)]
    assert len(limits) == 2 and limits[1] < 10


def test_stores_of_other_tables_and_regions_keep_apart_in_one_process(moto):
    stores = [make_store()]
    for table, region in [("other", None), ("table", "eu-north-1")]:
        boto3.client("dynamodb", region).create_table(
            TableName=table,
            KeySchema=[{"AttributeName": "pk", "KeyType": "HASH"}, {"AttributeName": "sk", "KeyType": "RANGE"}],
            AttributeDefinitions=[{"AttributeName": name, "AttributeType": "S"} for name in ("pk", "sk")],
            BillingMode="PAY_PER_REQUEST",
        )
        stores.append(AwsStore(table, "bucket", region))
    for number, store in enumerate(stores):
        store.put("p", {"k": bytes(number)})
        store.add("run", {"v": number})
    assert [(store.get("p", ["k"]), store.counts("run")) for store in stores] == [
        ({"k": bytes(number)}, {"v": number}) for number in range(3)
    ]
