from pathlib import Path

import pytest

from tests.cli.conftest import cli  # noqa: F401
from tests.repair.shop import SPIDER, Shop


class Story:
    """A shop whose spider has crawled it once, in the old design."""

    def __init__(self, cli, serve, source, encode=str.encode, **shop):  # noqa: F811
        self.cli, self.shop, self.file = cli, Shop(**shop), Path("spiders/shop.py")
        self.site = serve({"*": self.shop})
        self.file.parent.mkdir(exist_ok=True)
        self.file.write_bytes(encode(source.format(url=self.site.url)))
        self.crawl(0)
        self.first = self.export()

    def crawl(self, code):
        result = self.cli("crawl", "shop")
        assert result.code == code, result.out + result.err
        return result

    def redesign(self, *parts, code=3):
        self.shop.new |= set(parts)
        return self.crawl(code)

    def repair(self, *flags, code=0):
        asked, result = len(self.site.log), self.cli("repair", "shop", *flags)
        assert result.code == code, result.out + result.err
        assert len(self.site.log) == asked
        return result

    def export(self):
        rows = [{k: v for k, v in row.items() if k[0] != "_" or k == "_flags"} for row in self.cli("export").lines()]
        return sorted(rows, key=str)


@pytest.fixture
def story(cli, serve):  # noqa: F811
    return lambda source=SPIDER, **more: Story(cli, serve, source, **more)
