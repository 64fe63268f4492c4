"""Types that are kept, types with no key, plain dicts, and entities made from an API's object."""

import json
import random
from datetime import date
from decimal import Decimal

import pytest

from tests.engine.storage.test_archive import prose
from tests.site import Reply, with_etags
from trotline import Entity, Page, Spider, SpiderError, field, follow
from trotline.engine.operations.pruning import prune
from trotline.testing import run_step


def news(*, keep=True, ending=""):
    class Story(Entity, keep=keep):
        id: int = field(key=True)
        title: str | None
        text: str | None

    class News(Spider):
        delay = 0

        def parse(self, page):
            for link in page.all("a[id]"):
                yield Story(id=link["id"], title=link.text())
            yield follow(page.links("a.story"), self.story)
            yield follow(page.links("a.next"), self.parse)

        def story(self, page):
            yield Story(id=page.url.rpartition("/")[2], text=page.text() + ending)

    return News


class Paper:
    """The latest six stories, three to a page, and a sidebar that links to any."""

    def __init__(self, serve):
        self.titles, self.texts, self.sidebar, self.routes = {}, {}, [], {}
        self.url = serve(with_etags(self.routes)).url
        self.add(6)

    def add(self, count):
        for id in range(len(self.titles), len(self.titles) + count):
            self.titles[id], self.texts[id] = f"Title {id}", f"Text {id}"

    @property
    def listed(self):
        return sorted(self.titles, reverse=True)[:6]

    def crawl(self, fleet, spider=None, **settings):
        rows = [f'<a class=story id={id} href="/story/{id}">{self.titles[id]}</a>' for id in self.listed]
        sidebar = "".join(f'<a class=story href="/story/{id}">see</a>' for id in self.sidebar)
        self.routes |= {"/": "".join(rows[:3]) + sidebar + "<a class=next href=/2>on</a>", "/2": "".join(rows[3:])}
        self.routes |= {f"/story/{id}": f"<p>{text}" for id, text in self.texts.items()}
        fleet.clock.sleep(86400)
        run = fleet.crawl(spider or news(), url=self.url, **settings)
        return fleet.do("accept") if run.result.findings else run


@pytest.mark.parametrize("seed", range(6))
def test_a_kept_entity_has_the_last_that_the_site_said_of_each_field(fleet, serve, seed):
    paper, chance, expected = Paper(serve), random.Random(seed), {}
    for day in range(10):
        if day and chance.random() < 0.2:
            paper.crawl(fleet, max_pages=2)
        before = set(expected)
        for id in paper.listed:
            expected.setdefault(id, {"id": id})["title"] = paper.titles[id]
        for id in paper.listed + paper.sidebar:
            expected[id]["text"] = paper.texts[id]
        run = paper.crawl(fleet)
        assert (run.result.verdict, fleet.entities()) == ("complete", [expected[id] for id in sorted(expected)])
        assert (run.result.stats.entities["story"].gone, run.result.stats.entities["story"].stored) == (
            0,
            len(expected),
        )
        assert before <= set(expected)
        assert not fleet.data.removal_candidates("test").peek(1)  # or each run would look at all that were ever kept
        paper.sidebar = chance.sample(sorted(paper.titles), 2)
        for edited in (paper.titles, paper.texts):
            edited[chance.choice([*edited])] += " edited"
        paper.add(chance.randint(0, 4))


def test_a_story_that_leaves_the_feed_is_no_change_and_its_page_outlasts_a_prune(fleet, serve):
    paper = Paper(serve)
    paper.crawl(fleet)
    paper.add(2)
    paper.crawl(fleet)
    assert sorted(fleet.changes()) == [("new", 6), ("new", 7)]
    paper.crawl(fleet)
    prune(fleet.data, fleet.reader.run(), 0, fleet.clock, history=True)
    fleet.add(news(ending="!"), url=paper.url)
    fleet.do("reparse")
    assert fleet.entities() == [{"id": id, "title": f"Title {id}", "text": f"Text {id}!"} for id in range(8)]


def test_what_was_kept_goes_when_the_type_is_kept_no_more(fleet, serve):
    paper = Paper(serve)
    paper.crawl(fleet)
    paper.add(2)
    paper.sidebar = [1]
    paper.crawl(fleet)
    paper.crawl(fleet, news(keep=False))
    assert [(each["id"], each["title"]) for each in fleet.entities()][:2] == [(1, None), (2, "Title 2")]


class Quote(Entity):
    text: str
    year: int | None
    views: int | None = field(volatile=True)


class Quotes(Spider):
    delay = 0

    def parse(self, page):
        return map(Quote, page.json())


class Dicts(Quotes):
    def parse(self, page):
        yield from page.json()["items"]
        yield follow(page.json().get("next"), self.parse)


def as_json(value):
    return Reply(json.dumps(value), type="application/json")


def test_values_identify_an_entity_without_a_key(fleet, serve):
    rows = [
        {"text": "a", "views": 1},
        {"text": "a", "views": 1},
        {"text": "b", "year": "?"},
        {"text": "b", "year": "x"},
    ]
    site = serve({"/": as_json(rows)})
    fleet.crawl(Quotes, url=site.url)
    assert sorted(each["text"] for each in fleet.entities()) == ["a", "b", "b"]
    site.routes["/"] = as_json([{"text": "a", "views": 2}, rows[2], {"text": "c", "year": "x"}])
    fleet.crawl(Quotes, url=site.url)
    assert sorted((each["change"], each["entity"]["text"]) for each in fleet.reader.changes()) == [
        ("gone", "b"),
        ("new", "c"),
    ]


def test_dicts_have_the_columns_of_them_all_also_when_their_pages_are_not_parsed_again(fleet, serve):
    first = [{"name": "a", "price": 1, "note": None, "_id": "x"}, {"name": "b", "price": 2.5, "tags": ["t"]}]
    routes = {"/": {"items": first, "next": "/2"}, "/2": {"items": [{"name": 3, "note": "n", "a.b": {"c": 1}}]}}
    site = serve({path: as_json(each) for path, each in routes.items()})
    for name in (3, 4):
        routes["/2"]["items"][0]["name"] = name
        site.routes["/2"] = as_json(routes["/2"])
        assert fleet.crawl(Dicts, url=site.url).result.verdict == "complete"
        types = [(field, column.type) for field, column in fleet.data.types("test").get("item").items()]
        assert types == [
            *{"name": "Any", "price": "float", "note": "str", "_id": "str"}.items(),
            *{"tags": "list", "a.b": "dict", "_key": "str"}.items(),
        ]
        found = {each["name"]: each for each in fleet.reader.entities()}
        assert (found.keys(), found["a"]["_id"], found["b"]["tags"]) == ({"a", "b", name}, "x", ["t"])


def test_a_field_of_dicts_that_collapses_is_noticed_and_a_listing_that_moves_on_is_not(fleet, serve):
    def books(first, **more):
        rows = [
            {"title": f"The {prose(4, id)}", "price": id * 7 % 50, "state": "new"} | more
            for id in range(first, first + 20)
        ]
        return as_json({"items": rows})

    site, verdicts = serve({}), []
    for answer in (books(0), books(3), books(40), books(40, title="Add to basket")):
        site.routes["/"] = answer
        verdicts.append(fleet.crawl(Dicts, url=site.url).result.verdict)
    assert verdicts == ["complete", "complete", "complete", "suspect"]


def one_step(*results):
    class One(Spider):
        url = "https://a.example/"

        def parse(self, page):
            return results[0] if len(results) == 1 else results

    return run_step(One, "parse", Page(One.url, b"<p>x"))["entities"]


def test_a_dicts_values_keep_their_types_and_one_that_cannot_be_stored_is_flagged():
    [item] = one_step({"price": Decimal("1.10"), "day": date(2020, 1, 2), 7: True, "row": Page("https://a/", b"")})
    assert (item["price"], item["day"], item["7"], item["row"], [*item["_flags"]]) == (
        "1.10",
        "2020-01-02",
        True,
        None,
        ["row"],
    )
    with pytest.raises(SpiderError, match=r"the key '_type'.* rename it"):
        one_step({"_type": "book"})


def test_an_apis_object_gives_the_declared_fields_and_one_that_it_lacks_is_flagged():
    class Issue(Entity):
        id: int = field(key=True)
        title: str
        author: str
        body: str | None

    [issue] = one_step(Issue({"id": 7, "name": "Renamed", "author": {"login": "ann"}, "_links": []}, author="ann"))
    assert (issue["id"], issue["author"], issue["body"], [*issue["_flags"]]) == (7, "ann", None, ["title"])
    with pytest.raises(SpiderError, match="needs its key, id"):
        Issue({"number": 7})
    with pytest.raises(SpiderError, match="takes a dict or names, not a str"):
        Issue("id")
