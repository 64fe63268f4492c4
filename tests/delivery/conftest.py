import json
from pathlib import Path

import pytest

from tests.cli.conftest import cli  # noqa: F401
from tests.site import Reply

SPIDER = """\
from datetime import date, datetime
from decimal import Decimal
from typing import Literal
from trotline import Entity, Image, Spider, field, secret

class Item(Entity):
{fields}

class Shop(Spider):
    url, delay, retries = "{url}/items", 0, 0
{settings}

    def parse(self, page):
        for item in page.json():
            yield Item(**{{name: item.get(name) for name in Item.__annotations__}})
"""
FIELDS = ["id: int = field(key=True)", "title: str", "price: Decimal | None"]


class Shop:
    """A site with a list of items that a test edits, and its spider in ./spiders."""

    def __init__(self, cli, serve):  # noqa: F811
        self.cli, self.fields, self.settings = cli, list(FIELDS), []
        self.stock(10)
        self.site = serve({"/items": lambda _: Reply(json.dumps(list(self.items.values())), type="application/json")})

    def stock(self, count):
        self.items = {id: {"id": id, "title": f"Item {id}", "price": "10.00"} for id in range(1, count + 1)}

    def write(self, *settings, name="shop"):
        self.settings = list(settings) or self.settings
        parts = {"fields": self.fields, "settings": self.settings}
        indented = {part: "\n".join(f"    {line}" for line in lines) for part, lines in parts.items()}
        Path("spiders").mkdir(exist_ok=True)
        Path(f"spiders/{name}.py").write_text(SPIDER.format(url=self.site.url, **indented))

    def crawl(self, *settings, name="shop", code=0):
        self.write(*settings, name=name)
        result = self.cli("crawl", name)
        assert result.code == code, result
        return result

    def export(self):
        return self.cli("export").lines()

    def destinations(self):
        return self.cli("status", "shop", "--json").json()[0]["destinations"]


@pytest.fixture
def shop(cli, serve):  # noqa: F811
    return Shop(cli, serve)


@pytest.fixture
def hook(serve):
    """A receiver of webhooks. `hook.take()` gives the messages that have come since the last call."""
    site = serve({"*": 200})

    def take():
        hits, site.log[:] = list(site.log), []
        return [json.loads(hit.body) for hit in hits]

    site.take = take
    return site


def changes_in(messages):
    return [(each["change"], *each["key"].values()) for message in messages for each in message["changes"]]


def everything_stored():
    return b"".join(path.read_bytes() for path in Path("trotline-data").rglob("*") if path.is_file())
