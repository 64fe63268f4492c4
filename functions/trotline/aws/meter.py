"""Counts what each AWS call is billed as, and adds it to the counters of the run that it was made for."""

import math
import platform
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from trotline.aws.prices import LOG_BYTES, METERED, read_units, write_units
from trotline.engine.storage.store import Store

Item = Mapping[str, Mapping[str, Any]]

ARCHITECTURE = "arm64" if platform.machine() in ("arm64", "aarch64") else "x86_64"
_MOST_SIZES = 10_000  # a closing run reads every row, and writes few
_CHUNK = 64 * 1024  # SQS and SNS bill a request for each


class Account:
    """What one invocation uses for one run."""

    def __init__(self) -> None:
        self.usage = Counter[str]()
        self.seconds = 0.0
        self._sizes: dict[tuple[str, str], int] = {}
        """The sizes of the large items that were seen. Replacing or deleting one is billed by its size."""
        self._lock = threading.Lock()

    def note(self, service: str, operation: str, asked: Mapping[str, Any], reply: Mapping[str, Any]) -> None:
        with self._lock:
            if service == "dynamodb":
                # A throttled or malformed call is free; one whose condition failed is not.
                if reply.get("Error", {}).get("Code") in (None, "ConditionalCheckFailedException"):
                    self._note_table(operation, asked, reply)
            elif service == "s3" and not operation.startswith("Delete"):
                self.usage["gets" if operation == "GetObject" else "puts"] += 1
            elif service in ("sqs", "sns"):
                bodies = [asked.get("Message", ""), *(each.get("MessageBody", "") for each in asked.get("Entries", ()))]
                self.usage[service] += max(math.ceil(len("".join(bodies).encode()) / _CHUNK), 1)
            elif service == "ssm":
                self.usage["kms"] += "Parameter" in reply  # only the decryption is billed

    def _note_table(self, operation: str, asked: Mapping[str, Any], reply: Mapping[str, Any]) -> None:
        match operation:
            case "Query":
                self.usage["reads"] += read_units(sum(map(self._seen, reply["Items"])))
            case "GetItem":
                self.usage["reads"] += read_units(self._seen(reply["Item"]) if "Item" in reply else 0)
            case "BatchGetItem":
                for table, wanted in asked["RequestItems"].items():
                    found = reply["Responses"].get(table, [])
                    left = reply.get("UnprocessedKeys", {}).get(table, {}).get("Keys", [])
                    absent = len(wanted["Keys"]) - len(left) - len(found)
                    self.usage["reads"] += absent + sum(read_units(self._seen(item)) for item in found)
            case "BatchWriteItem":
                for table, requests in asked["RequestItems"].items():
                    left = {_id(_item_in(each)) for each in reply.get("UnprocessedItems", {}).get(table, [])}
                    for item in map(_item_in, requests):
                        if _id(item) not in left:
                            self._written(item)
            case _:
                self._written(asked.get("Item") or reply.get("Attributes") or asked["Key"])

    def _seen(self, item: Item) -> int:
        size = size_of(item)
        if write_units(size) > 1 and "pk" in item and len(self._sizes) < _MOST_SIZES:
            self._sizes[_id(item)] = size
        return size

    def _written(self, item: Item) -> None:
        self.usage["writes"] += write_units(max(self._sizes.pop(_id(item), 0), self._seen(item)))


_account: ContextVar[Account | None] = ContextVar("account", default=None)


class Meter:
    """One invocation's accounts, by the name of each run's counters."""

    def __init__(self, now: Callable[[], float], megabytes: int, *, from_queue: bool) -> None:
        self._now = now
        self._began = now()
        self._megabytes = megabytes
        self._from_queue = from_queue
        self._accounts: dict[str, Account] = defaultdict(Account)
        self._lock = threading.Lock()

    @contextmanager
    def charging(self, counters: str) -> Iterator[None]:
        """Charge a run for the calls from this thread, and from the threads that it starts with `run_parallel`."""
        with self._lock:
            account = self._accounts[counters]
        began, token = self._now(), _account.set(account)
        try:
            yield
        finally:
            _account.reset(token)
            with self._lock:
                account.seconds += self._now() - began

    def settle(self, store: Store) -> None:
        """Add each run's usage to its counters, in one write.

        Runs that were worked on in parallel share the billed time.
        """
        elapsed, charged = self._now() - self._began, sum(each.seconds for each in self._accounts.values())
        scale = elapsed / charged if charged > elapsed else 1
        for position, (counters, account) in enumerate(self._accounts.items()):
            usage = account.usage + Counter(writes=1)
            usage[ARCHITECTURE] = math.ceil(account.seconds * scale * 1000) * self._megabytes
            if self._from_queue and not position:
                # Lambda receives and deletes the batch. A tick is paid for whether or not a run is open.
                usage.update(invocations=1, sqs=2, logs=LOG_BYTES)
            store.add(counters, {METERED + name: amount for name, amount in usage.items() if amount})


def watch(client: Any) -> None:
    """Meter a botocore client."""
    client.meta.events.register("before-parameter-build", _before)
    client.meta.events.register("after-call", _after)


def charge(**usage: int) -> None:
    """Add what another function has used for this thread's run."""
    if account := _account.get():
        with account._lock:
            account.usage.update(usage)


def size_of(item: Item) -> int:
    """Return an item's billed size, which counts names and values.

    A number takes a byte for two digits, and one more.
    """
    size = 0
    for name, typed in item.items():
        ((kind, value),) = typed.items()
        size += len(name.encode())
        size += len(value) if kind == "B" else len(value.encode()) if kind == "S" else (len(value) + 3) // 2
    return size


def _before(params: Mapping[str, Any], context: dict[str, Any], **_: Any) -> None:
    context["metered"] = params


def _after(model: Any, parsed: Mapping[str, Any], context: Mapping[str, Any], **_: Any) -> None:
    if account := _account.get():
        account.note(model.service_model.service_name, model.name, context["metered"], parsed)


def _item_in(request: Mapping[str, Any]) -> Item:
    item: Item = request["PutRequest"]["Item"] if "PutRequest" in request else request["DeleteRequest"]["Key"]
    return item


def _id(item: Item) -> tuple[str, str]:
    return item["pk"]["S"], item["sk"]["S"]
