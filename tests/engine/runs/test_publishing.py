"""What readers see of a run: nothing until it is judged, and nothing of a suspect one."""

import gzip

import pytest

from tests.site import Reply, links, with_etags
from tests.spiders import Shop, Walker, seen, shop
from trotline import Entity, Spider, field
from trotline.authoring.errors import TrotlineError
from trotline.engine.query import review
from trotline.engine.util.text import iso

SLOW = Reply(status=429, headers={"Retry-After": "900"})


def rows(ids, **more):
    return "".join(f'<li id="{id}" title="s{id}">Item {id}<b>{more.get(f"n{id}", id)}</b></li>' for id in ids)


class Item(Entity):
    id: int = field(key=True)
    price: int


class Items(Spider):
    def parse(self, page):
        for row in page.all("li"):
            yield Item(id=row["id"], price=row.text("b"))


def everything(fleet):
    return list(fleet.reader.entities(gone=True, history=True)), list(fleet.reader.changes(since="0"))


def test_an_open_run_shows_nothing_unless_it_is_the_first(fleet, serve):
    site = serve({"/": "<p>old</p>" + links("/a"), "/a": [SLOW, "ok", SLOW, "ok"]})
    assert (fleet.crawl(Walker, url=site.url).is_open, seen(fleet)) == (True, ["/"])
    fleet.drain(patience=1000)
    site.routes["/"] = "<p>new</p>" + links("/a")
    assert (fleet.crawl(Walker, url=site.url).is_open, fleet.entities()[0]["text"]) == (True, "old")
    fleet.drain(patience=1000)
    assert fleet.entities()[0]["text"] == "new"


@pytest.fixture
def suspect(fleet, serve):
    """A second run that lost most items, changed one and added one. Gives the site, and how things stood before."""
    site = serve({"/": rows(range(40))})
    fleet.crawl(Items, url=site.url)
    review.correct(fleet.data, fleet.reader.run(), "item", ["3"], "price", "333", fleet.clock.now())
    before, site.routes["/"] = everything(fleet), rows([1, 2, 3, 50], n1=99)
    assert fleet.crawl(Items, url=site.url).result.verdict == "suspect"
    return site, before


def test_a_suspect_run_changes_nothing_and_held_is_what_accept_publishes(fleet, suspect):
    held = [(each["change"], each["key"]["id"], each["fields"]) for each in fleet.reader.held()]
    assert (everything(fleet), fleet.changes()) == (suspect[1], [])
    assert fleet.events[-1]["entities"] == {"item": {"stored": 40, "new": 0, "changed": 0, "gone": 0, "flagged": 0}}
    assert held[:2] == [("gone", 0, {}), ("changed", 1, {"price": {"before": 1, "after": 99}})]
    assert (len(held), held[-1]) == (39, ("new", 50, {}))
    fleet.do("accept", number=2)
    assert [(each["change"], each["key"]["id"], each["fields"]) for each in fleet.reader.changes()] == held
    assert ([each["price"] for each in fleet.entities()], list(fleet.reader.held())) == ([99, 2, 333, 50], [])


def test_a_healthy_run_discards_what_was_held(fleet, suspect):
    site, before = suspect
    site.routes["/"] = rows(range(40))
    assert (fleet.crawl(Items, url=site.url).result.verdict, everything(fleet)) == ("complete", before)


def test_accept_is_refused_for_a_run_that_another_has_followed(fleet, suspect):
    site, before = suspect
    site.routes["/"] = ""
    fleet.crawl(Items, url=site.url)
    with pytest.raises(TrotlineError, match="is run 3, not run 2"):
        fleet.do("accept", number=2)
    assert everything(fleet) == before


def test_a_suspect_run_changes_no_file(fleet, serve):
    site = serve(shop(books=6))
    fleet.crawl(Shop, url=site.url + "/books")
    before = everything(fleet)
    site.routes |= {f"/cover/{n}": "<html>Back soon" for n in range(1, 7)}
    site.routes |= {f"/book/{n}": f'<img class="cover" src="/cover/{n}">' for n in range(1, 7)}
    assert (fleet.do("crawl", full=True).result.verdict, everything(fleet)) == ("suspect", before)


def test_an_answer_that_was_held_is_not_asked_about_by_its_validator(fleet, serve):
    def answer(hit):
        if is_down:
            return Reply("Back soon", headers={"ETag": '"1"'})
        return 304 if "if-none-match" in hit.headers else Reply(rows(range(40)), headers={"ETag": '"1"'})

    site, is_down = serve({"/": answer}), False
    verdicts = []
    for is_down in (False, True, True, False, False):  # noqa: B007
        verdicts.append(fleet.crawl(Items, url=site.url).result.verdict)
    assert verdicts == ["complete", "suspect", "suspect", "complete", "complete"]
    assert ["if-none-match" in hit.headers for hit in site.hits("/")] == [False, True, False, False, True]


@pytest.mark.parametrize(("etag", "downloads"), [('"a1-gzip"', 1), ('W/"never-matched"', 2)])
def test_a_validator_that_the_server_does_not_honour_is_not_what_is_asked_with(fleet, serve, etag, downloads):
    modified, sent = "Mon, 01 Jan 2018 00:00:00 GMT", []

    def apache(hit):
        tags = hit.headers.get("if-none-match")
        if '"a1"' in tags.split(", ") if tags else hit.headers.get("if-modified-since") == modified:
            return 304
        sent.append(hit)
        return Reply(
            gzip.compress(b"<p>a"), headers={"ETag": etag, "Last-Modified": modified, "Content-Encoding": "gzip"}
        )

    site = serve({"/": apache})
    for _ in range(5):
        fleet.crawl(Walker, url=site.url)
    assert len(sent) == downloads


def test_as_of_gives_the_entities_after_a_run_at_a_cursor_and_at_a_time(fleet, serve, clock):
    site, exports, times = serve(), [], []
    for page in (rows(range(9)), rows(range(1, 10), n4="odd"), rows(range(8), n4=44), rows(range(8), n5=55)):
        site.routes["/"] = page
        fleet.crawl(Items, url=site.url)
        exports.append(list(fleet.reader.entities(gone=True, history=True)))
        times.append(iso(clock.now() + 60))
        clock.sleep(3600)
    for number, (then, time) in enumerate(zip(exports, times, strict=True), 1):
        for as_of in (number, f"test:{number}", time):
            assert list(fleet.reader.entities(gone=True, history=True, as_of=as_of)) == then
    assert list(fleet.reader.entities(as_of="2020-01-01")) == []
    for wrong, words in (("9", "no run 9"), ("soon", "--as-of takes"), ("test:9", "no cursor")):
        with pytest.raises(TrotlineError, match=words):
            fleet.reader.entities(as_of=wrong)


def test_a_dropped_field_leaves_living_entities_and_stays_in_history_and_in_gone_ones(fleet, serve):
    class Renamed(Entity, type="item"):
        id: int = field(key=True)
        cost: int

    class Edited(Spider):
        def parse(self, page):
            return [Renamed(id=row["id"], cost=row.text("b")) for row in page.all("li")]

    site = serve({"/": rows(range(9))})
    fleet.crawl(Items, url=site.url)
    site.routes["/"] = rows(range(1, 9))
    assert fleet.crawl(Edited, url=site.url).result.verdict == "suspect"
    assert fleet.reader.types() == {"item": ["id", "price"]}
    fleet.do("accept")
    gone, first, *_ = fleet.reader.entities(gone=True, history=True)
    assert (fleet.entities()[0], gone["price"]) == ({"id": 1, "cost": 1}, 0)
    assert [(each["field"], each["value"]) for each in first["_history"]] == [("price", 1)]


def test_two_classes_of_one_type_keep_each_others_fields(fleet, serve):
    class Named(Entity, type="item"):
        id: int = field(key=True)
        name: str

    class Both(Items):
        def parse(self, page):
            yield from super().parse(page)
            yield Named(id=1, name="one")

    site = serve({"/": rows([1])})
    for _ in range(2):
        fleet.crawl(Both, url=site.url)
        assert fleet.entities() == [{"id": 1, "price": 1, "name": "one"}]


def test_a_limited_run_shows_the_value_that_it_saw_over_that_of_a_page_that_it_did_not(fleet, serve):
    site = serve({"/a": rows([1]), "/b": rows([1])})
    fleet.crawl(Items, url=[site.url + "/a", site.url + "/b"])
    for price, path in enumerate(["/a", "/b"], 10):
        site.routes[path] = rows([1], n1=price)
        fleet.do("crawl", only=site.url + path)
        assert fleet.entities() == [{"id": 1, "price": price}]


def test_a_staged_output_that_is_lost_fails_its_page_and_the_next_run_mends_it(fleet, serve):
    routes = {"/": "<p>old</p>" + links("/a"), "/a": "ok"}
    site = serve(with_etags(routes))
    fleet.crawl(Walker, url=site.url)
    routes["/"], site.routes["/a"] = "<p>new</p>" + links("/a"), [SLOW, "ok"]
    fleet.crawl(Walker, url=site.url)
    fleet.store.delete_blobs([name for name, _ in fleet.store.blobs("claims")])
    assert (fleet.drain(patience=1000)["test"].result.verdict, fleet.entities()[0]["text"]) == ("incomplete", "old")
    assert fleet.errors() == {"/": ("failed", "what was read from it has been lost from the store")}
    assert (fleet.do("retry").result.verdict, fleet.entities()[0]["text"]) == ("complete", "new")
