"""S3 and DynamoDB as destinations, on moto."""

import gzip
import json
import re
from decimal import Decimal

import boto3
import pytest

from trotline.delivery import dynamodb


@pytest.fixture
def table(moto, monkeypatch):
    monkeypatch.setattr(dynamodb, "_CALLS_AT_ONCE", 1)  # moto is not safe among threads
    keys = {"kind": "HASH", "title": "RANGE"}
    return boto3.resource("dynamodb").create_table(
        TableName="items",
        KeySchema=[{"AttributeName": name, "KeyType": kind} for name, kind in keys.items()],
        AttributeDefinitions=[{"AttributeName": name, "AttributeType": "S"} for name in keys],
        BillingMode="PAY_PER_REQUEST",
    )


def items_in(table):
    return {item["title"]: item for item in table.scan()["Items"]}


def test_s3_gets_a_file_for_each_run_that_changed_something(shop, moto):
    bucket = boto3.resource("s3").create_bucket(Bucket="lake")
    shop.crawl('deliver = "s3://lake/shops/"')
    shop.crawl()
    shop.items[1]["price"] = "9.5"
    del shop.items[2]
    shop.crawl()
    files = {each.key: gzip.decompress(each.get()["Body"].read()) for each in bucket.objects.all()}
    names = [re.fullmatch(r"shops/item/spider=shop/dt=\d{4}-\d\d-\d\d/\d+-(.*)", name)[1] for name in files]
    assert names == ["00000001-00000.jsonl.gz", "00000003-00000.jsonl.gz"]
    latest = {row["_id"]: row for body in files.values() for row in map(json.loads, body.splitlines())}
    living = [row for row in latest.values() if row["_change"] != "gone"]
    ours = ("_id", "_change", "_load", "_version")
    assert [{name: row[name] for name in row if name not in ours} for row in living] == shop.export()


def test_a_missing_bucket_or_table_is_named(shop, moto):
    assert "NoSuchBucket" in shop.crawl('deliver = "s3://lake"').err
    assert "there is no such table in eu-west-1" in shop.crawl('deliver = "dynamodb://items?region=eu-west-1"').err


def test_dynamodb_gets_plain_items_that_can_be_asked_for_by_key(shop, table):
    shop.fields += ["tags: list[str]", "weight: float | None"]
    shop.items[7] |= {"tags": ["a"], "weight": 0.1}
    shop.crawl('deliver = "dynamodb://items"')
    item = table.get_item(Key={"kind": "shop#item", "title": "7"})["Item"]
    expected = {"id": 7, "title_": "Item 7", "price": Decimal("10.00"), "tags": ["a"], "weight": Decimal("0.1")}
    assert {name: item[name] for name in expected} == expected
    shop.items[1]["price"] = None
    del shop.items[2]
    shop.crawl()
    assert ("price" in (items := items_in(table))["1"], "2" in items, len(items)) == (False, False, 9)


def test_a_change_of_key_leaves_only_the_new_items_and_those_of_others(shop, table):
    table.put_item(Item={"kind": "shop#item", "title": "the user's own"})
    shop.crawl('deliver = "dynamodb://items"')
    shop.fields[0] = "id: str = field(key=True)"
    shop.crawl()
    assert [item["id"] for item in items_in(table).values() if "id" in item] == sorted(map(str, shop.items))
    shop.fields[1] = "title: str = field(key=True)"
    shop.crawl()
    assert items_in(table).keys() == {"the user's own", *(f"{id}#Item {id}" for id in shop.items)}


def test_what_is_beyond_dynamodbs_limits_still_arrives(shop, table):
    shop.fields = ["id: str = field(key=True)", "title: str", "price: Decimal | None", "more: dict | None"]
    deep = {}
    for _ in range(40):
        deep = {"in": deep}
    shop.items[1] |= {"id": "é" * 2000, "title": "é" * 300_000, "price": "1" * 40, "more": {"": 1}}
    shop.items[2] |= {"id": "é" * 2000 + "x", "more": deep}
    shop.crawl('deliver = "dynamodb://items"')
    large, nested = sorted((it for key, it in items_in(table).items() if len(key) > 9), key=lambda it: len(it["id"]))
    assert (large["_cut"], large["price"], large["more"]) == (["title"], "1" * 40, '{"":1}')
    assert 190_000 < len(large["title_"]) < 200_000 and len(large["title"].encode()) <= 1024
    assert json.dumps(nested["more"]).count("in") == 40


def test_unprocessed_items_are_sent_again(shop, table, monkeypatch):
    write = boto3.client("dynamodb").batch_write_item
    made = dynamodb.DynamoDb.__init__

    def throttled(RequestItems):
        first, *rest = RequestItems["items"]
        write(RequestItems={"items": [first]})
        return {"UnprocessedItems": {"items": rest} if rest else {}}

    def make(self, url):
        made(self, url)
        self._client.batch_write_item = throttled

    monkeypatch.setattr(dynamodb.DynamoDb, "__init__", make)
    shop.stock(3)
    shop.crawl('deliver = "dynamodb://items"')
    assert items_in(table).keys() == {"1", "2", "3"}


def test_a_trial_in_another_store_does_not_replace_the_items_unless_it_is_asked_to(shop, table, cli):
    shop.crawl('deliver = "dynamodb://items"')
    shop.stock(2)
    assert "it holds shop from another store" in cli("crawl", "shop", "--data", "trial").err
    assert len(items_in(table)) == 10
    assert (cli("deliver", "--data", "trial", "--from-start").code, len(items_in(table))) == (0, 2)
