import pytest

from tests.site import Reply, links
from tests.spiders import Book, Seen, Shop, Walker, seen, shop
from trotline import Entity, Spider, field, follow
from trotline.authoring.errors import TrotlineError
from trotline.engine.query import review


class MendedShop(Shop):
    def parse(self, page):
        for row in page.all("li.book, li.item"):
            yield Book(id=row["data-id"], title=row.text("a"))
            yield follow(row.links("a"), self.book, id=row["data-id"])
        yield follow(page.links("a[rel=next]"), self.parse)

    def book(self, page, id):
        yield Book(id=id, published=page.text(".date, .when"), cover=page.attr("src", of="img.cover, img.art"))


def renamed(routes, old, new):
    return {path: route.replace(old, new) if isinstance(route, str) else route for path, route in routes.items()}


@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        ('"book"', '"item"', ("book", None, "yielded 12 times", "0", "/books")),
        ('"date"', '"when"', ("book", "published", "filled in 6 of 6", "0 of 6", "/book/")),
        ('"cover"', '"art"', ("book", "cover", "filled in 6 of 6", "0 of 6", "/book/")),
    ],
)
def test_a_renamed_class_is_suspect_and_a_reparse_makes_it_right(fleet, serve, old, new, finding):
    site = serve(shop(books=6))
    fleet.crawl(Shop, url=site.url + "/books")
    before = fleet.entities()
    site.routes = (
        renamed(renamed(site.routes, old, new), "Book 2", "Book two")
        if old == '"book"'
        else renamed(site.routes, old, new)
    )
    for _ in range(2):
        run = fleet.crawl(Shop, url=site.url + "/books")
        (found,) = run.result.findings
        assert (run.result.verdict, found.type, found.field, found.before, found.after) == ("suspect", *finding[:4])
        assert found.example.startswith(site.url + finding[4])
        assert (fleet.entities(), fleet.changes()) == (before, [])
    (alert,) = fleet.alerts
    assert all(
        words in alert.text
        for words in ("Stack Test", found.before, found.example, "trotline reparse test --stack Test")
    )
    site.log.clear()
    fleet.add(MendedShop, url=site.url + "/books")
    assert (fleet.do("reparse").result.verdict, site.log, list(fleet.reader.review())) == ("complete", [], [])
    assert fleet.changes() == ([("changed", 2)] if old == '"book"' else [])
    assert fleet.alerts[-1].subject == "test: recovered"


def test_accepting_a_collapse_sweeps_and_makes_it_the_new_normal(fleet, serve):
    site = serve(shop(books=30, per_page=10))
    fleet.crawl(Shop, url=site.url + "/books")
    site.routes = shop(books=4)
    assert (fleet.crawl(Shop, url=site.url + "/books").result.verdict, len(fleet.entities())) == ("suspect", 30)
    assert (fleet.do("accept").result.verdict, len(fleet.entities()), len(fleet.changes())) == ("complete", 4, 26)
    assert fleet.crawl(Shop, url=site.url + "/books").result.verdict == "complete"
    with pytest.raises(TrotlineError, match="nothing to accept"):
        fleet.do("accept")


def test_a_first_run_that_yields_nothing_is_suspect_and_a_reparse_names_the_links_to_crawl(fleet, serve):
    site = serve(renamed(shop(books=2), '"book"', '"item"'))
    assert fleet.crawl(Shop, url=site.url + "/books").result.verdict == "suspect"
    fleet.add(MendedShop, url=site.url + "/books")
    site.log.clear()
    assert (fleet.do("reparse").result.verdict, site.log, len(fleet.entities())) == ("limited", [], 2)
    assert {path: outcome for path, (outcome, _) in fleet.errors().items()} == {
        "/book/1": "unfetched",
        "/book/2": "unfetched",
    }
    assert (fleet.do("retry").result.verdict, fleet.entities()[1]["published"]) == ("complete", "2002-01-02")


def test_a_reparse_with_a_broken_spider_is_suspect_and_takes_nothing_away(fleet, serve):
    class Broken(Shop):
        def parse(self, page):
            pass

        def book(self, page, id):
            pass

    site = serve(shop())
    fleet.crawl(Shop, url=site.url + "/books")
    fleet.add(Broken, url=site.url + "/books")
    assert (fleet.do("reparse").result.verdict, len(fleet.entities())) == ("suspect", 4)


class Post(Entity):
    id: int = field(key=True)
    text: str
    likes: int | None


class Posts(Spider):
    style: object = staticmethod(str)

    def parse(self, page):
        for row in page.all("p"):
            yield Post(id=row["id"], text=self.style(row.text()), likes=row.attr("data-likes"))
        yield follow(page.links(), self.parse)


@pytest.mark.parametrize("swept", [True, False])
@pytest.mark.parametrize(("old", "new"), [("/a", "/b"), ("/b", "/a")])
def test_an_older_page_never_overwrites_a_newer_one_or_brings_back_what_is_gone(fleet, serve, old, new, swept):
    site = serve({"/": links(old), old: '<p id="1">old<p id="2">deleted'})
    fleet.crawl(Posts, url=site.url)
    site.routes = {"/": links(new, "/other"), new: '<p id="1">new', "/other": "ok"}
    fleet.do("crawl", options={} if swept else {"max_pages": 2})
    fleet.add(Posts, url=site.url, style=str.upper)
    fleet.do("reparse")
    posts = [(each["text"], bool(each["_gone"])) for each in fleet.reader.entities(gone=True)]
    assert posts == [("NEW", False), ("DELETED", swept)]


def test_a_reparse_can_take_only_the_unparsed_pages_or_one_step(fleet, serve):
    calls = []

    class Noting(Shop):
        broken: bool = True

        def parse(self, page):
            calls.append("parse")
            return super().parse(page)

        def book(self, page, id):
            calls.append(id)
            assert id != "2" or not self.broken
            return super().book(page, id)

    site = serve(shop(books=3) | {"/book/2": "<p class='date'>2002-01-02"})
    fleet.crawl(Noting, url=site.url + "/books")
    assert [item["url"] for item in fleet.reader.review()] == [site.url + "/book/2"]
    fleet.add(Noting, url=site.url + "/books", broken=False)
    calls.clear()
    assert (fleet.do("reparse", faults_only=True).result.verdict, calls) == ("complete", ["2"])
    calls.clear()
    assert (fleet.do("reparse", step="book").result.verdict, sorted(calls)) == ("complete", ["1", "2", "3"])


def test_a_run_that_is_still_open_can_be_reparsed(fleet, serve):
    class Loud(Walker):
        def parse(self, page):
            yield Seen(path="/" + page.url.split("/", 3)[3], text=page.text("p").upper())
            yield follow(page.links("a"), self.parse)

    site = serve({"/": "<p>home</p>" + links("/a"), "/a": [Reply(status=429, headers={"Retry-After": "900"}), "ok"]})
    fleet.crawl(Walker, url=site.url)
    fleet.add(Loud, url=site.url)
    assert (fleet.do("reparse").is_open, fleet.entities()[0]["text"]) == (True, "HOME")
    assert (fleet.drain(patience=1000)["test"].result.verdict, seen(fleet)) == ("complete", ["/", "/a"])


def test_a_correction_stays_until_the_raw_value_changes(fleet, serve, clock):
    def crawl(likes, text="hello"):
        site.routes["/"] = f'<p id="1" data-likes="{likes}">{text}'
        fleet.crawl(Posts, url=site.url)
        (post,) = fleet.reader.entities()
        return post["likes"], list(post["_flags"])

    site = serve()
    assert crawl("a dozen") == (None, ["likes"])
    (item,) = fleet.reader.review()
    assert (item["key"], item["raw"]) == ({"id": 1}, "a dozen")
    assert b"a dozen" in review.archived_page(fleet.data, "test", item["page"])[1].body
    review.correct(fleet.data, fleet.reader.run(), "post", ["1"], "likes", "12", clock.now())
    assert [each["fields"] for each in fleet.reader.changes(since="test:1")] == [
        {"likes": {"before": None, "after": 12}}
    ]
    assert crawl("a dozen", "edited") == (12, [])
    fleet.do("reparse")
    assert (fleet.entities()[0]["likes"], list(fleet.reader.review())) == (12, [])
    assert crawl("13") == (13, [])


def test_a_reparse_withdraws_what_a_step_gave_by_mistake(fleet, serve):
    class Wrong(Shop):
        def book(self, page, id):
            yield from super().book(page, id)
            yield Book(id=id, title=page.text())

    site = serve(shop(books=4))
    fleet.crawl(Wrong, url=site.url + "/books")
    fleet.add(Shop, url=site.url + "/books")
    fleet.do("reparse")
    fleet.do("accept")
    assert [book["title"] for book in fleet.entities()] == [f"Book {n}" for n in range(1, 5)]


def test_a_renamed_step_with_other_arguments_still_finds_its_pages_in_the_archive(fleet, serve):
    class Renamed(Spider):
        def parse(self, page):
            for row in page.all("li.book"):
                yield Book(id=row["data-id"], title=row.text("a"))
                yield follow(row.links("a"), self.detail, number=int(row["data-id"]))

        def detail(self, page, number):
            yield Book(id=number, published=f"{number}999-01-01", cover=page.attr("src", of="img"))

    site = serve(shop(books=2))
    fleet.crawl(Shop, url=site.url + "/books")
    fleet.add(Renamed, url=site.url + "/books")
    site.log.clear()
    assert (fleet.do("reparse").result.verdict, site.log) == ("complete", [])
    assert [book["published"] for book in fleet.entities()] == ["1999-01-01", "2999-01-01"]


def test_a_reparse_after_a_partial_run_reports_what_it_cannot_parse(fleet, serve):
    class Fragile(Shop):
        def book(self, page, id):
            raise KeyError(id)

    site = serve(shop(books=3))
    fleet.crawl(Shop, url=site.url + "/books")
    fleet.do("crawl", only=site.url + "/book/1")
    fleet.add(Fragile, url=site.url + "/books")
    assert (fleet.do("reparse").result.stats.outcomes["unparsed"], len(list(fleet.reader.review()))) == (3, 3)


def test_a_reparse_does_not_make_its_run_last_for_weeks(fleet, serve, clock):
    took = fleet.crawl(Walker, url=serve({"/": links("/a"), "/a": "ok"}).url).result.took
    clock.sleep(30 * 86400)
    assert 2 < fleet.do("reparse").result.took == took < 10
