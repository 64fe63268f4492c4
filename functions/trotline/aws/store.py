"""A store on DynamoDB, through PynamoDB, and S3."""

import hashlib
import random
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

from pynamodb.connection.base import Connection, MetaTable
from pynamodb.exceptions import DeleteError, PutError, PynamoDBException
from pynamodb.expressions.condition import Condition
from pynamodb.expressions.operand import Path

from trotline.aws import clients
from trotline.engine.store import FORMAT, StoreError, check_format
from trotline.engine.table import chunks_of
from trotline.engine.threads import side_by_side

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

T = TypeVar("T")
Item = dict[str, dict[str, Any]]

# Each KB of an item is a write unit, and one S3 PUT costs as much as eight. Items end at 400 KB in any case.
_SPILL_ABOVE = 32 * 1024
_ATTEMPTS = 10
_LONGEST_KEY = 1024  # bytes
_BLOCK = 512 * 1024


class _Connection(Connection):
    """With a client like the others, in place of one from a session of its own."""

    def __init__(self, region: str | None) -> None:
        super().__init__(region)
        self._shared = clients.client("dynamodb", region)

    @property
    def client(self) -> Any:
        return self._shared


class AwsStore:
    """An item has its partition in `pk` and its key in `sk`; the value in `v`, or else in the blob that `h` names.

    A key that DynamoDB would refuse is in `k`, with a stand-in for it in `sk`.
    """

    width = 8

    def __init__(self, table: str, bucket: str, region: str | None = None) -> None:
        self._table = table
        self._bucket = bucket
        self._s3: S3Client = clients.client("s3", region)
        self._db = _Connection(region)
        keys = {"pk": "HASH", "sk": "RANGE"}
        description = {
            "TableName": table,
            "KeySchema": [{"AttributeName": name, "KeyType": kind} for name, kind in keys.items()],
            "AttributeDefinitions": [{"AttributeName": name, "AttributeType": "S"} for name in keys],
        }
        self._db.add_meta_table(MetaTable(description))
        self._is_older = False
        self._recent = lru_cache(maxsize=4)(self._read)

    def check_format(self, *, claim: bool = False, upgrade: bool = False) -> None:
        """Refuse data of a newer format. With `claim`, an empty table is marked as holding this one.

        Only the stack's own functions `upgrade` an older table. Until then it is read-only here, since the
        functions that are deployed could not read what would be written.
        """
        found = self.get("meta", ["format"]).get("format")
        check_format(int(found or FORMAT), f"the table {self._table}")
        self._is_older = int(found or FORMAT) < FORMAT and not upgrade
        if (claim and found is None) or (upgrade and int(found or 0) < FORMAT):
            self.swap("meta", "format", found, str(FORMAT).encode())

    def get(self, partition: str, keys: Collection[str]) -> dict[str, bytes]:
        found: dict[str, bytes] = {}

        def read(chunk: Sequence[Any]) -> Sequence[Any]:
            reply = self._db.batch_get_item(self._table, chunk, consistent_read=True)
            found.update(self._row(partition, item) for item in reply["Responses"].get(self._table, []))
            return list(reply.get("UnprocessedKeys", {}).get(self._table, {}).get("Keys", []))

        self._in_batches(read, [_key(partition, key) for key in set(keys)], 100)
        return found

    def scan(self, partition: str, after: str, limit: int) -> list[tuple[str, bytes]]:
        rows: list[tuple[str, bytes]] = []
        pk, after = _fit(partition), after and _fit(after)
        while len(rows) < limit:
            condition = Path("sk") > after if after else None
            reply = self._db.query(self._table, pk, condition, consistent_read=True, limit=limit - len(rows))
            rows += (self._row(partition, item) for item in reply["Items"])
            if "LastEvaluatedKey" not in reply:
                break
            after = reply["LastEvaluatedKey"]["sk"]["S"]
        return rows

    def put(self, partition: str, rows: Mapping[str, bytes]) -> None:
        items = [_key(partition, key) | self._attributes(partition, key, value) for key, value in rows.items()]
        self._in_batches(self._write, [{"PutRequest": {"Item": item}} for item in items], 25)

    def delete(self, partition: str, keys: Collection[str]) -> None:
        self._in_batches(self._write, [{"DeleteRequest": {"Key": _key(partition, key)}} for key in set(keys)], 25)

    def erase(self, partition: str, key: str | None = None) -> None:
        if key is not None:
            self.delete(partition, [key])
        else:
            pk = _fit(partition)
            while items := self._db.query(self._table, pk, attributes_to_get=["sk"], consistent_read=True)["Items"]:
                self.delete(partition, [item["sk"]["S"] for item in items])
        spilled = (name for name, _ in self.blobs(_spill_folder(partition, key)))
        for names in chunks_of(spilled, 1000):
            self.delete_blobs(names)

    def swap(self, partition: str, key: str, old: bytes | None, new: bytes | None) -> bool:
        self._check_writable()
        where = self._table, _fit(partition), _fit(key)
        try:
            if new is None:
                self._db.delete_item(*where, _holds(old))
            else:
                self._db.put_item(*where, self._attributes(partition, key, new), _holds(old))
        except (PutError, DeleteError) as error:
            if error.cause_response_code != "ConditionalCheckFailedException":
                raise
            # A write whose answer was lost is sent again, and then loses to itself.
            return _was_sent_again(error) and self.get(partition, [key]).get(key) == new
        return True

    def add(self, name: str, amounts: Mapping[str, int]) -> dict[str, int]:
        actions = [Path([counter]).add(amount) for counter, amount in amounts.items()]
        reply = self._db.update_item(self._table, f"counters/{name}", "-", actions, return_values="ALL_NEW")
        return _totals(reply["Attributes"])

    def counts(self, name: str) -> dict[str, int]:
        return _totals(self._db.get_item(self._table, f"counters/{name}", "-", consistent_read=True).get("Item", {}))

    def erase_counts(self, name: str) -> None:
        self.delete(f"counters/{name}", ["-"])

    def put_blob(self, name: str, data: bytes) -> None:
        self._s3.put_object(Bucket=self._bucket, Key=name, Body=data)

    def get_blob(self, name: str, span: tuple[int, int] | None = None) -> bytes:
        """A recrawl reads pages in about the order that they were archived in, and S3 bills requests, not bytes."""
        if span is None or span[1] > _BLOCK or not name.startswith("archive/"):
            return self._read(name, span)
        offset, length = span
        starts = range(offset - offset % _BLOCK, offset + length, _BLOCK)
        return b"".join(self._recent(name, (start, _BLOCK)) for start in starts)[offset % _BLOCK :][:length]

    def blobs(self, folder: str) -> Iterator[tuple[str, int]]:
        for page in self._s3.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=f"{folder}/"):
            yield from ((each["Key"], each["Size"]) for each in page.get("Contents", []))

    def delete_blobs(self, names: Collection[str]) -> None:
        for chunk in chunks_of(names, 1000):
            reply = self._s3.delete_objects(Bucket=self._bucket, Delete={"Objects": [{"Key": name} for name in chunk]})
            for error in reply.get("Errors", []):  # under HTTP 200
                raise StoreError(f"{error['Key']} cannot be deleted from the bucket {self._bucket}: {error['Message']}")

    def atomic(self) -> AbstractContextManager[object]:
        return nullcontext()

    def _check_writable(self) -> None:
        if self._is_older:
            raise StoreError("the stack runs an older Trotline, so nothing was changed. Upgrade it: trotline deploy")

    def _read(self, name: str, span: tuple[int, int] | None) -> bytes:
        part: dict[str, Any] = {"Range": f"bytes={span[0]}-{span[0] + span[1] - 1}"} if span else {}
        try:
            return self._s3.get_object(Bucket=self._bucket, Key=name, **part)["Body"].read()
        except (self._s3.exceptions.NoSuchKey, self._s3.exceptions.InvalidObjectState):
            raise StoreError(f"the bucket {self._bucket} has no {name}, or has it only in cold storage") from None

    def _attributes(self, partition: str, key: str, value: bytes) -> Item:
        attributes: Item = {} if _fit(key) == key else {"k": {"S": key}}
        if len(value) <= _SPILL_ABOVE:
            return attributes | {"v": {"B": value}}
        self.put_blob(f"{_spill_folder(partition, key)}/{_hash(value)}", value)
        return attributes | {"h": {"S": _hash(value)}}

    def _row(self, partition: str, item: Item) -> tuple[str, bytes]:
        key = item.get("k", item["sk"])["S"]
        if "v" in item:
            return key, item["v"]["B"]
        return key, self.get_blob(f"{_spill_folder(partition, key)}/{item['h']['S']}")

    def _write(self, requests: Sequence[Any]) -> Sequence[Any]:
        self._check_writable()
        puts = [each["PutRequest"]["Item"] for each in requests if "PutRequest" in each]
        deletes = [each["DeleteRequest"]["Key"] for each in requests if "DeleteRequest" in each]
        reply = self._db.batch_write_item(self._table, puts or None, deletes or None)
        return list(reply.get("UnprocessedItems", {}).get(self._table, []))

    def _in_batches(self, call: Callable[[Sequence[T]], Sequence[T]], requests: Sequence[T], size: int) -> None:
        """`call` gives back what DynamoDB left unprocessed, which it does under HTTP 200."""

        def finish(chunk: Sequence[T]) -> None:
            # As a rule each call gets some done; if it gets none, DynamoDB answers with an error.
            for attempt in range(len(chunk) + _ATTEMPTS):
                if not (chunk := call(chunk)):
                    return
                time.sleep(random.uniform(0.5, 1) * min(0.05 * 2**attempt, 1))
            raise StoreError(f"the table {self._table} keeps leaving requests unprocessed; it may be throttled")

        side_by_side(finish, list(chunks_of(requests, size)), self.width)


def _key(partition: str, key: str) -> Item:
    return {"pk": {"S": _fit(partition)}, "sk": {"S": _fit(key)}}


def _fit(key: str) -> str:
    """A key may be neither empty nor long, and a link can name a host of any length."""
    encoded = key.encode()
    return key if 0 < len(encoded) <= _LONGEST_KEY else encoded[:900].decode(errors="ignore") + _hash(encoded)


def _holds(value: bytes | None) -> Condition:
    if value is None:
        return Path("pk").does_not_exist()
    return Path("v") == {"B": value} if len(value) <= _SPILL_ABOVE else Path("h") == _hash(value)


def _was_sent_again(error: PynamoDBException) -> bool:
    """PynamoDB wraps botocore's error twice, and only that one has the count."""
    original: Any = error.cause and error.cause.__cause__
    return bool(original.response.get("ResponseMetadata", {}).get("RetryAttempts"))


def _spill_folder(partition: str, key: str | None) -> str:
    """Of a row or a partition, so that `erase` also finds the values that rows once had."""
    return "/".join(["rows", *(_hash(part.encode()) for part in (partition, key) if part is not None)])


def _hash(value: bytes) -> str:
    return hashlib.sha256(value).hexdigest()[:32]


def _totals(item: Item) -> dict[str, int]:
    return {name: int(value["N"]) for name, value in item.items() if "N" in value}
