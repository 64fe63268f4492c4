import json
from dataclasses import dataclass

import pytest

from tests.spiders import shop
from trotline.cli.main import main

SPIDER = """\
from tests import spiders

class Shop(spiders.Shop):
    url = "{url}/books"
    delay = 0
    retries = 0
"""


@dataclass
class Result:
    code: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)

    def lines(self):
        return list(map(json.loads, self.out.splitlines()))


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            code = main(arguments)
        except SystemExit as stop:
            code = stop.code
        return Result(code, *capsys.readouterr())

    return run


@pytest.fixture
def site(serve, tmp_path):
    """A shop of two books, with its spider in shop.py."""
    site = serve(shop(books=2))
    (tmp_path / "shop.py").write_text(SPIDER.format(url=site.url))
    return site
