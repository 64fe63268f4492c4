"""Setting, emptying and undoing values by hand: between runs, during one, and after a suspect one."""

import json
from enum import Enum

import pytest
from msgspec.structs import replace

from trotline import Entity, Spider, field
from trotline.authoring.errors import TrotlineError
from trotline.engine.operations import control
from trotline.engine.query import review
from trotline.engine.runs import closing


class Condition(Enum):
    NEW = "new"
    USED = "used"


class Item(Entity):
    id: int = field(key=True)
    title: str
    price: int
    condition: Condition | None
    note: str | None
    tags: list[str]
    label: str = "plain"
    stock: int = 5


class Items(Spider):
    delay, retries = 0, 0

    def parse(self, page):
        for row in page.json():
            yield Item(**row)


class Stall:
    def __init__(self, fleet, serve):
        self.fleet, self._site = fleet, serve({"/": lambda _: json.dumps(list(self.rows.values()))})
        same = {"price": 1, "condition": "new", "note": "a note", "tags": ["a"], "label": "red", "stock": 1}
        self.rows = {id: {"id": id, "title": f"Item {id}", **same} for id in range(1, 41)}

    def crawl(self):
        return self.fleet.crawl(Items, url=self._site.url + "/")

    def correct(self, id, name, text):
        return review.correct(self.fleet.data, self.fleet.reader.run(), "item", [str(id)], name, text, self._now())

    def undo(self, id, name):
        return review.uncorrect(self.fleet.data, self.fleet.reader.run(), "item", [str(id)], name, self._now())

    def value(self, id, name):
        return next(each[name] for each in self.fleet.entities() if each["id"] == id)

    def queue(self):
        """The review queue, and how many entities the run counts as flagged."""
        reader = self.fleet.reader
        items = [(each["key"]["id"], each["field"]) for each in reader.review()]
        return items, reader.status()["entities"]["item"]["flagged"]

    def fed(self, change):
        """The fields in the change feed for what `change` does."""
        cursor = self.fleet.reader.changes().cursor
        change()
        return [each["fields"] for each in self.fleet.reader.changes("test", cursor)]

    def _now(self):
        return self.fleet.clock.now()


@pytest.fixture
def stall(fleet, serve):
    return Stall(fleet, serve)


def test_a_correction_is_checked_against_the_whole_type(stall):
    stall.crawl()
    assert stall.correct(1, "condition", "used") == "used"
    with pytest.raises(TrotlineError, match='not one of "new", "used"'):
        stall.correct(1, "condition", '"usde"')
    with pytest.raises(TrotlineError, match="cannot be the tags"):
        stall.correct(1, "tags", "42")
    assert (stall.value(1, "condition"), stall.value(1, "tags")) == ("used", ["a"])


def test_columns_without_shapes_refuse_what_they_can_until_a_run_describes_them(stall, fleet):
    stall.crawl()
    fleet.data.types("test").update("item", lambda it: {name: replace(it[name], shape=None) for name in it})
    assert stall.correct(1, "condition", "used") == "used"
    with pytest.raises(TrotlineError, match="cannot be the tags"):
        stall.correct(1, "tags", "42")
    assert stall.fed(stall.crawl) == []
    with pytest.raises(TrotlineError, match="not one of"):
        stall.correct(1, "condition", "usde")


@pytest.mark.parametrize(
    ("name", "empty"), [("title", ""), ("note", None), ("condition", None), ("tags", []), ("label", ""), ("stock", 5)]
)
def test_a_field_is_emptied_and_given_back_and_the_feed_has_both(stall, name, empty):
    stall.crawl()
    was = stall.value(1, name)
    assert stall.fed(lambda: stall.correct(1, name, " ")) == [{name: {"before": was, "after": empty}}]
    stall.rows[1]["price"] = 2
    stall.crawl()
    assert stall.value(1, name) == empty
    assert stall.fed(lambda: stall.undo(1, name)) == [{name: {"before": empty, "after": was}}]


def test_what_is_refused_changes_nothing(stall, fleet):
    stall.crawl()
    run = fleet.reader.run()
    with pytest.raises(TrotlineError, match="not optional"):
        stall.correct(1, "price", "")
    with pytest.raises(TrotlineError, match="nothing to undo"):
        stall.undo(1, "price")
    assert fleet.reader.run() == run


@pytest.mark.parametrize("others", [[], [1], [40], [1, 4, 40]])
def test_undoing_brings_a_flag_back_into_the_queue_and_its_count(stall, monkeypatch, others):
    monkeypatch.setattr(closing, "_CHUNK", 7)
    for id in [3, *others]:
        stall.rows[id]["price"] = "free"
    stall.rows[3]["condition"] = "worn"
    stall.crawl()
    before, rest = stall.queue(), ([(id, "price") for id in others], len(others))
    stall.correct(3, "price", "7")
    assert stall.queue()[1] == before[1] == len(others) + 1
    stall.correct(3, "condition", "")
    assert stall.queue() == rest
    stall.crawl()
    assert stall.queue() == rest
    assert (stall.undo(3, "price"), stall.undo(3, "condition")) == (None, None)
    assert stall.queue() == before


def test_a_correction_in_an_open_run_shows_at_once_and_is_fed_when_that_ends(stall, fleet):
    stall.crawl()
    cursor = fleet.reader.changes().cursor
    control.crawl(fleet.engine, "test")
    stall.correct(1, "price", "7")
    stall.correct(2, "price", "7")
    stall.undo(2, "price")
    assert [stall.value(id, "price") for id in (1, 2)] == [7, 1]
    stall.rows[1]["title"] = "Another"
    fleet.drain()
    assert (stall.value(1, "price"), fleet.changes(cursor)) == (7, [("changed", 1)])


def test_a_value_that_is_undone_in_an_open_run_is_not_kept_beside_the_flag(stall, fleet):
    stall.rows[1]["price"] = "free"
    stall.crawl()
    stall.correct(1, "price", "7")
    control.crawl(fleet.engine, "test")
    stall.undo(1, "price")
    stall.rows[1]["title"] = "Another"
    fleet.drain()
    assert (stall.value(1, "price"), stall.queue()) == (None, ([(1, "price")], 1))


@pytest.mark.parametrize("while_open", [True, False])
def test_a_correction_is_untouched_by_a_suspect_run_and_outlasts_accept_unless_its_page_differs(
    stall, fleet, while_open
):
    stall.crawl()
    stall.rows = {1: stall.rows[1] | {"title": "Another"}, 2: stall.rows[2] | {"price": 3}}
    control.crawl(fleet.engine, "test")
    if not while_open:
        fleet.drain()
    for id in (1, 2):
        stall.correct(id, "price", "7")
        assert stall.value(id, "price") == 7
    assert fleet.drain()["test"].result.verdict == "suspect"
    assert [each["price"] for each in fleet.entities()] == [7, 7] + [1] * 38
    assert fleet.changes() == [("changed", 1), ("changed", 2)]
    fleet.do("accept")
    assert [(each["title"], each["price"]) for each in fleet.entities()] == [("Another", 7), ("Item 2", 3)]


@pytest.mark.parametrize("id", [1, 39])
def test_a_correction_during_the_census_is_counted_once_and_brings_no_removed_value_back(stall, fleet, monkeypatch, id):
    stall.rows[id]["price"] = "free"
    stall.crawl()
    stall.correct(id, "price", "7")
    del stall.rows[id]["note"]
    step = closing.transition

    def interrupted(data, run, **changes):
        step(data, run, **changes)
        if run.closing.phase == "entities" and run.closing.type and not run.closing.cursor:
            stall.undo(id, "price")

    monkeypatch.setattr(closing, "_CHUNK", 7)
    monkeypatch.setattr(closing, "transition", interrupted)
    stall.crawl()
    assert (stall.queue(), stall.value(id, "note")) == (([(id, "price")], 1), None)
