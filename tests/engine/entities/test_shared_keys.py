"""Rows of one page that have the same key."""

import pytest

from trotline import Entity, Page, Spider, field
from trotline.testing import run_step


class Row(Entity):
    group: str = field(key=True)
    text: str | None
    size: int | None
    views: int | None = field(volatile=True)


def read(*rows):
    class Rows(Spider):
        url = "http://site.example/"

        def parse(self, page):
            yield from (Row(group="a", **row) for row in rows)

    [entity] = run_step(Rows, "parse", Page(Rows.url, b""))["entities"]
    return entity


def test_the_fields_that_they_disagree_on_are_flagged():
    entity = read(*({"text": text, "size": 1} for text in ("one", "two", "three", "three")), {"size": 1})
    cause = "rows of this page that share a key give 3 different values; is the key (group) wrong?"
    assert (entity["text"], list(entity["_flags"])) == ("three", ["text"])
    assert {"raw": ["one", "two", "three"], "cause": cause}.items() <= entity["_flags"]["text"].items()


@pytest.mark.parametrize(
    "rows",
    [
        [{"text": "one"}, {"size": 1}],
        [{"text": "one", "size": "1"}, {"text": "one", "size": 1}],
        [{"text": "one", "size": None}, {"text": "", "size": 1}],
        [{"text": "one", "size": 1, "views": 7}, {"text": "one", "views": 8}],
    ],
)
def test_rows_that_agree_or_add_to_each_other_are_not(rows):
    entity = read(*rows)
    assert (entity["text"], entity["size"], entity["_flags"]) == ("one", 1, {})
