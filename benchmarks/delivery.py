"""What each kind of destination costs for a small and a large feed, beside `changes --json` for the same changes.

    python benchmarks/delivery.py [CHANGES...]

Each figure is the CPU of a whole `trotline deliver`, without the receiver's. The changes are one run's, of one field of
every entity. PostgreSQL is real. The other destinations are a server on loopback that accepts whatever it is sent.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from measure import TROTLINE, row, table, timed

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests import offline, postgres
from tests.site import Hit, Reply, Site

SPIDER = """\
from datetime import date
from decimal import Decimal
from trotline import Entity, Spider, field, follow

class Item(Entity):
    id: int = field(key=True)
    title: str
    price: Decimal
    added: date
    tags: list[str]
    text: str

class Shop(Spider):
    url, delay, robots, deliver = {urls!r}, 0, False, {deliver!r}

    def notable(self, change):
        return change.fell("price")

    def parse(self, page):
        yield from map(Item, page.json())
"""
_ON_A_PAGE = 1000
_KEYS = {"pk": "HASH", "sk": "RANGE"}
_TABLE = {
    "KeySchema": [{"AttributeName": name, "KeyType": kind} for name, kind in _KEYS.items()],
    "AttributeDefinitions": [{"AttributeName": name, "AttributeType": "S"} for name in _KEYS],
}


def report(sizes: list[int]) -> None:
    def accept(hit: Hit) -> Reply:
        receiver.log.clear()
        answer = {"Table": _TABLE, "UnprocessedItems": {}, "Items": []}
        return Reply(json.dumps(answer) if "x-amz-target" in hit.headers else "", type="application/json")

    receiver = Site({"*": accept})
    with postgres.server() as server, tempfile.TemporaryDirectory() as scratch:
        os.environ.update(offline.environment(receiver.url, Path(scratch)))
        for size in sizes:
            urls = {"webhook": receiver.url, "PostgreSQL": postgres.new_database(server), "S3": "s3://lake"}
            urls |= {"DynamoDB": "dynamodb://items", "channel": f"json://{receiver.host}"}
            (folder := Path(scratch, str(size))).mkdir()
            _measure(size, urls, folder)


def _measure(size: int, urls: dict[str, str], folder: Path) -> None:
    def items(hit: Hit) -> Reply:
        ids = range(first := int(hit.path[1:]), min(first + _ON_A_PAGE, size))
        fields = {"added": "2024-03-01", "tags": ["new", "sale"], "text": "A few words about it. " * 10}
        return Reply(json.dumps([{"id": id, "title": f"Item {id}", "price": f"{id}.{cents}"} | fields for id in ids]))

    def run(*words: str, deliver: list[str]) -> tuple[float, float, float]:
        pages = [f"{site.url}/{first}" for first in range(0, size, _ON_A_PAGE)]
        (folder / "shop.py").write_text(SPIDER.format(urls=pages, deliver=deliver))
        return timed([*TROTLINE, *words], folder / "printed")

    site, cents = Site({"*": items}), 99
    run("crawl", "shop.py", deliver=[])
    loads = {name: run("deliver", deliver=[url]) for name, url in urls.items()}
    cents = 49
    run("crawl", "shop.py", deliver=[])
    table(f"{size:,} changes", "destination", "first load, CPU s", "a run, CPU s", "seconds", "peak MB", "to `changes`")
    base, wall, megabytes = run("changes", "--json", deliver=[])
    row("`changes --json`", "", f"{base:.2f}", f"{wall:.2f}", f"{megabytes:.0f}", "1")
    for name, url in urls.items():
        cpu, wall, megabytes = run("deliver", deliver=[url])
        row(name, f"{loads[name][0]:.2f}", f"{cpu:.2f}", f"{wall:.2f}", f"{megabytes:.0f}", f"{cpu / base:.1f}")
    site.close()


if __name__ == "__main__":
    report([*map(int, sys.argv[1:])] or [100, 100_000])
