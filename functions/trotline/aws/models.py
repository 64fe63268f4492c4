"""The DynamoDB table's items, as PynamoDB models."""

import random
import time
from collections.abc import Iterator, Sequence
from typing import Any, Self, TypeVar

from pynamodb.attributes import BinaryAttribute, UnicodeAttribute
from pynamodb.connection import Connection
from pynamodb.models import Model

from trotline.aws import clients
from trotline.engine.storage.store import StoreError

_ATTEMPTS = 10


class Item(Model):
    """The keys that every item of the table has."""

    pk = UnicodeAttribute(hash_key=True)
    sk = UnicodeAttribute(range_key=True)


M = TypeVar("M", bound=Item)


class Row(Item):
    """One row of the store, with its partition in `pk` and its key in `sk`."""

    long_key = UnicodeAttribute(attr_name="k", null=True)
    """The row's key, if DynamoDB would refuse it. `sk` then holds a stand-in."""
    value = BinaryAttribute(attr_name="v", null=True, legacy_encoding=False)
    blob_hash = UnicodeAttribute(attr_name="h", null=True)
    """The name of the blob that holds a value too large for `value`."""


class Counters(Item):
    """A set of counters. Each is a number attribute under its own name, so the model cannot declare them."""

    totals: dict[str, int]

    def deserialize(self, attribute_values: dict[str, dict[str, Any]]) -> None:
        super().deserialize(attribute_values)
        self.totals = {name: int(value["N"]) for name, value in attribute_values.items() if "N" in value}

    @classmethod
    def from_raw_data(cls, data: dict[str, Any]) -> Self:
        counters = cls()
        counters.deserialize(data)
        return counters


class MeteredConnection(Connection):
    """A connection to one table that uses the metered client, and backs off when a batch is left unfinished.

    A model on its own sends unprocessed items again at once, and for reads it does so without end.
    """

    def __init__(self, table: str, region: str | None) -> None:
        super().__init__(region)
        self._table = table
        self._metered = clients.client("dynamodb", region)
        self._has_schema = False

    @property
    def client(self) -> Any:
        return self._metered

    def bind(self, model: type[M]) -> type[M]:
        """Make a subclass of a model that uses this connection, since a model keeps its table on its class."""
        bound: type[M] = type(model.__name__, (model,), {"Meta": type("Meta", (), {"table_name": self._table})})
        table = bound._get_connection()  # PynamoDB has no public way to give a model a client
        if not self._has_schema:
            self.add_meta_table(table.get_meta_table())
            self._has_schema = True
        table.connection = self
        return bound

    def batch_get_item(self, table_name: str, keys: Sequence[Any], *args: Any, **options: Any) -> dict[str, Any]:
        items = []
        for _ in self._attempts(len(keys)):
            reply = super().batch_get_item(table_name, keys, *args, **options)
            items += reply["Responses"].get(table_name, [])
            if not (keys := reply.get("UnprocessedKeys", {}).get(table_name, {}).get("Keys", [])):
                break
        return {"Responses": {table_name: items}, "UnprocessedKeys": {}}

    def batch_write_item(
        self, table_name: str, put_items: Any = None, delete_items: Any = None, *args: Any, **options: Any
    ) -> dict[str, Any]:
        for _ in self._attempts(len(put_items or ()) + len(delete_items or ())):
            reply = super().batch_write_item(table_name, put_items, delete_items, *args, **options)
            if not (left := reply.get("UnprocessedItems", {}).get(table_name)):
                break
            put_items = [each["PutRequest"]["Item"] for each in left if "PutRequest" in each]
            delete_items = [each["DeleteRequest"]["Key"] for each in left if "DeleteRequest" in each]
        return {}

    def _attempts(self, requests: int) -> Iterator[None]:
        """Yield once for each attempt at a batch, with growing waits between them. Raise when none is left."""
        # As a rule each call gets some done; if it gets none, DynamoDB answers with an error.
        for attempt in range(requests + _ATTEMPTS):
            yield
            time.sleep(random.uniform(0.5, 1) * min(0.05 * 2**attempt, 1))
        raise StoreError(f"the table {self._table} keeps leaving requests unprocessed; it may be throttled")
