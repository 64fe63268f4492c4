"""The forms of `trotline correct`."""

from pathlib import Path

import pytest

SPIDER = """\
from typing import Literal
from trotline import Entity, Spider, field

class Seat(Entity):
    row: Literal["a", "b"] = field(key=True)
    number: int = field(key=True)
    price: int | None

class Hall(Spider):
    url, delay = "{url}/", 0

    def parse(self, page):
        yield Seat(row="a", number=1, price=page.text("p"))
"""


@pytest.fixture
def correct(cli, serve):
    Path("hall.py").write_text(SPIDER.format(url=serve({"/": "<p>5</p>"}).url))
    cli("crawl", "hall.py")
    return lambda *words: cli("correct", "hall", "seat.price", *words)


def test_a_value_is_set_emptied_and_undone(cli, correct):
    for words, price in (
        (["a", "1", "7"], 7),
        (["a", "1", "--empty"], None),
        (["a", "1", "-8"], -8),
        (["a", "1", ""], None),
        (["--undo", "a", "1"], 5),
    ):
        assert correct("--json", *words).json() == {"type": "seat", "key": ["a", "1"], "field": "price", "value": price}
        assert cli("export").lines()[0]["price"] == price


def test_a_key_of_one_field_is_not_taken_for_a_value(cli, site):
    cli("crawl", "shop.py")
    assert "give a VALUE" in cli("correct", "shop", "book.title", "1").err
    assert 'is "Mine"' in cli("correct", "shop", "book.title", "1", "--data", "trotline-data", "Mine").out
    assert 'is "", until' in cli("correct", "shop", "book.title", "1", "--empty").out
    assert 'is "Book 1"' in cli("correct", "shop", "book.title", "1", "--undo").out


def test_wrong_usage_is_refused(correct):
    for words, said in (
        (["a", "1"], "the key of a seat is row and number"),
        (["a", "1", "7", "--undo"], "the key of a seat is row and number"),
        (["a", "1", "--undo", "--empty"], "not allowed with"),
        (["a", "1", "--undo"], "nothing to undo"),
        (["c", "1", "7"], 'not one of "a", "b"'),
    ):
        result = correct(*words)
        assert result.code and said in result.err
