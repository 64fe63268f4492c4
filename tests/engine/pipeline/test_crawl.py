import hashlib
import json

from tests.site import PNG, Reply, links, redirect
from tests.spiders import Book, Shop, Walker, seen, shop
from trotline import Blocked, Entity, File, Request, Retry, Skip, Spider, field, follow
from trotline.engine.operations import control
from trotline.engine.storage import archive


def test_the_example_spider_fills_each_book_from_two_pages(fleet, serve):
    site = serve(shop(books=3))
    run = fleet.crawl(Shop, url=site.url + "/books")
    cover = PNG + b"2"
    assert run.result.verdict == "complete"
    assert [book["id"] for book in fleet.entities()] == [1, 2, 3]
    assert fleet.entities()[1] == {
        "id": 2,
        "title": "Book 2",
        "published": "2002-01-02",
        "cover": {
            "url": site.url + "/cover/2",
            "sha256": hashlib.sha256(cover).hexdigest(),
            "type": "image/png",
            "size": len(cover),
        },
    }
    assert fleet.reader.file(hashlib.sha256(cover).hexdigest()) == cover
    assert sorted(site.paths()) == sorted([*site.routes, "/robots.txt"])
    assert fleet.alerts == []


def test_every_response_is_archived_without_its_cookies(fleet, serve):
    home = Reply(links("/gone", "/moved", "/flaky") + '<img src="/i">', headers={"Set-Cookie": "s=secret"})
    site = serve({"/": home, "/moved": redirect("/here"), "/here": "here", "/flaky": [503, "ok"], "/i": Reply(PNG)})
    fleet.crawl(Walker, url=site.url)
    archived = list(archive.read_all(fleet.data, "test"))
    assert sorted(each.url.removeprefix(site.url) for each in archived) == sorted([*set(site.paths()), "/flaky"])
    assert {(each.status, each.body) for each in archived} >= {(200, b"here"), (503, b""), (302, b"")}
    assert [fleet.data.file(each.file) for each in archived if each.file] == [PNG]
    assert "secret" not in repr(archived)
    page = next(page for _, page in fleet.data.pages("test").items() if page.job.url.endswith("/here"))
    assert archive.read(fleet.data, page.fetched.place).body == b"here"


def test_a_step_that_raises_costs_only_its_page(fleet, serve):
    class Fragile(Walker):
        def parse(self, page):
            yield from super().parse(page)
            if page.text("p") == "odd":
                raise KeyError("price")

    site = serve({"/": links("/a", "/b"), "/a": "<p>odd", "/b": "<p>fine"})
    run = fleet.crawl(Fragile, url=site.url)
    assert seen(fleet) == ["/", "/b"]
    outcome, cause = fleet.errors()["/a"]
    assert outcome == "unparsed"
    assert cause.startswith("KeyError: 'price' (test_crawl.py, line ")
    assert (run.result.verdict, len(site.hits("/a"))) == ("incomplete", 1)


def test_a_row_without_a_usable_key_is_reported_and_its_neighbours_are_kept(fleet, serve):
    routes = shop(books=3)
    routes["/books"] = routes["/books"].replace('data-id="1"', 'data-id="n/a"')
    run = fleet.crawl(Shop, url=serve(routes).url + "/books")
    assert [book["id"] for book in fleet.entities()] == [2, 3]
    assert fleet.errors()["/books"] == ("unparsed", "book.id is a key, and 'n/a' is not a whole number")
    assert run.result.verdict == "incomplete"


def test_an_odd_value_is_flagged_and_the_good_one_from_before_is_kept(fleet, serve):
    site = serve(shop(books=6))
    fleet.crawl(Shop, url=site.url + "/books")
    site.routes["/book/1"] = '<p class="date">Published soon</p>'
    fleet.crawl(Shop, url=site.url + "/books")
    book = next(fleet.reader.entities())
    assert book["published"] == "2001-01-02"
    assert book["_flags"]["published"]["raw"] == "Published soon"
    assert book["_flags"]["published"]["url"] == site.url + "/book/1"


def test_the_detail_page_wins_over_the_listing_wherever_parse_is_defined(fleet, serve):
    class DetailFirst(Spider):
        def book(self, page):
            yield Book(id=1, title="The whole title")
            yield follow("/again", self.parse)

        def parse(self, page):
            yield Book(id=1, title="The whole…")
            yield follow("/book", self.book)

    fleet.crawl(DetailFirst, url=serve({"*": "ok"}).url)
    assert fleet.entities()[0]["title"] == "The whole title"


def test_posts_to_one_url_are_told_apart_by_their_bodies(fleet, serve):
    class Api(Spider):
        def start(self):
            yield follow(Request("/jobs", json={"offset": 0}), self.parse)

        def parse(self, page):
            yield Book(id=page.json()["offset"], title=page.json()["type"])
            yield follow(Request("/jobs", json={"offset": min(page.json()["offset"] + 1, 2)}), self.parse)
            yield follow(Request("/form", form={"q": "a b", "n": [1, 2]}), self.ignore)

        def ignore(self, page):
            pass

    def echo(hit):
        return Reply(json.dumps(json.loads(hit.body) | {"type": hit.headers["content-type"]}), type="application/json")

    site = serve({"/jobs": echo, "/form": "ok"})
    assert fleet.crawl(Api, url=site.url).result.verdict == "complete"
    assert [(book["id"], book["title"]) for book in fleet.entities()] == [(n, "application/json") for n in range(3)]
    assert [(hit.method, hit.body) for hit in site.hits("/form")] == [("POST", b"q=a+b&n=1&n=2")]


def test_check_can_skip_a_page_or_have_it_fetched_again(fleet, serve):
    class Careful(Walker):
        def check(self, page):
            if page.text("p") == "busy":
                raise Retry("the database is busy")
            if page.text("p") == "advert":
                raise Skip

    site = serve({"/": links("/a", "/b", "/c"), "/a": ["<p>busy", "<p>fine"], "/b": "<p>advert", "/c": "<p>busy"})
    fleet.crawl(Careful, url=site.url, retries=1)
    assert seen(fleet) == ["/", "/a"]
    assert fleet.errors() == {"/c": ("failed", "the database is busy")}


def test_a_blocked_page_pauses_the_run_and_is_fetched_again_later(fleet, serve):
    class Careful(Walker):
        def check(self, page):
            if page.text("p") == "prove it":
                raise Blocked("a CAPTCHA")

    site = serve({"/": links("/a"), "/a": ["<p>prove it", "<p>fine"]})
    run = fleet.crawl(Careful, url=site.url, retries=0)
    assert run.paused == {site.host: "it blocks the crawl (a CAPTCHA)"}
    assert (seen(fleet), len(fleet.alerts)) == (["/"], 1)
    assert fleet.crawl(Careful, url=site.url, retries=0).result.verdict == "complete"
    assert fleet.entities()[1]["text"] == "fine"


def test_a_session_id_in_every_link_does_not_make_new_pages(fleet, serve):
    tokens = (f"{n:032x}" for n in range(1000))
    site = serve({"*": lambda hit: links(*"/a?sid={0} /b?sid={0}".format(next(tokens)).split())})
    fleet.crawl(Walker, url=site.url, robots=False)
    assert len(site.log) == 3


def test_files_are_stored_once_with_their_real_type(fleet, serve, store):
    images = "".join(f'<img src="{path}">' for path in ("/a", "/moved", "/error.png", "/dead.png"))
    png = Reply(PNG, type="application/octet-stream")
    site = serve({"/": images, "/a": png, "/moved": redirect("/b"), "/b": png, "/error.png": "<html>Oops"})
    run = fleet.crawl(Walker, url=site.url)
    (page,) = fleet.reader.entities()
    assert [image["type"] for image in page["images"]] == ["image/png", "image/png", "text/html", None]
    assert page["images"][1]["url"] == site.url + "/moved"
    assert page["_flags"]["images"]["cause"] == "not an image but text/html"
    assert {path.read_bytes() for path in store.folder.glob("files/*/*")} == {PNG, b"<html>Oops"}
    assert (run.result.verdict, set(fleet.errors())) == ("complete", {"/error.png", "/dead.png"})


def test_a_login_page_in_place_of_a_document_is_flagged_and_replaces_no_stored_file(fleet, serve):
    class Paper(Entity):
        id: int = field(key=True)
        pdf: File

    class Papers(Spider):
        def parse(self, page):
            yield Paper(id=1, pdf="/paper.pdf")

    site = serve({"/": "ok", "/paper.pdf": Reply(b"%PDF-1.4 words", type="application/pdf")})
    fleet.crawl(Papers, url=site.url)
    site.routes["/paper.pdf"] = "<html>Please log in"
    fleet.clock.sleep(30 * 86400)
    fleet.crawl(Papers, url=site.url)
    (paper,) = fleet.reader.entities()
    assert paper["pdf"]["type"] == "application/pdf"
    assert paper["_flags"]["pdf"]["cause"] == "a web page in place of application/pdf"


def test_a_job_whose_step_is_gone_fails_with_that_cause_unless_the_run_sets_out_again(fleet, serve):
    class Renamed(Spider):
        def parse(self, page):
            pass

    site = serve(shop(books=1) | {"/book/1": Reply(status=429, headers={"Retry-After": "400"})})
    failed = {"/book/1": ("failed", "the spider no longer has the step book")}
    for only, errors in [(site.url + "/books", failed), (None, {})]:
        fleet.add(Shop, url=site.url + "/books")
        assert fleet.do("crawl", only=only).is_open
        fleet.add(Renamed, url=site.url + "/books")
        fleet.drain(patience=1000)
        assert fleet.errors() == errors


def test_retry_fetches_only_what_failed_and_follows_on_from_it(fleet, serve):
    site = serve({"/": links("/a", "/b", "/gone") + '<img src="/i">', "/a": 500, "/b": "ok", "/c": "ok", "/i": 500})
    assert fleet.crawl(Walker, url=site.url, retries=0).result.verdict == "incomplete"
    site.routes |= {"/a": links("/b", "/c"), "/i": Reply(PNG)}
    site.log.clear()
    control.retry(fleet.engine, "test")
    run = fleet.drain()["test"]
    assert (run.number, run.result.verdict) == (1, "complete")
    assert sorted(site.paths()) == ["/a", "/c", "/i"]
    assert run.result.stats.outcomes == {"parsed": 4, "stored": 1, "dead": 1}


def test_a_link_that_is_queued_hides_no_other_request_for_its_url(fleet, serve):
    got = []

    class Asker(Spider):
        def parse(self, page):
            yield follow(page.resolve("/a"), self.note, n=1)
            yield follow("/later", self.later)

        def later(self, page):
            url = page.resolve("/a")
            yield follow([url, Request(url, json=0), Request(url, method="PUT")], self.note, n=1)
            yield follow(url, self.note, n=2)

        def note(self, page, n):
            got.append(n)

    site = serve({"/": "", "/a": "", "/later": ""})
    fleet.crawl(Asker, url=site.url)
    assert (sorted(got), sorted(hit.method for hit in site.hits("/a"))) == ([1, 1, 1, 2], ["GET", "GET", "POST", "PUT"])
