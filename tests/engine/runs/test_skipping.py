"""A recrawl does the work of what changed. tests/histories/web.py checks its results on random sites."""

import itertools
import time

import pytest

from tests.harness import Crash, FakeClock, Faulty, Fleet
from tests.site import PNG, Reply, links, redirect
from trotline import Entity, Image, Request, Roll, Spider, field, follow
from trotline.engine.fetch import reuse
from trotline.engine.operations import control
from trotline.engine.pipeline import process
from trotline.engine.query.messages import ending_lines
from trotline.sites import Website

HOUR, DAY = 3600, 86400


class Post(Entity):
    url: str = field(key=True)
    text: str
    avatar: Image | None


class Board(Spider):
    delay = 0
    ending: str = ""

    def parse(self, page):
        yield follow([Request(a["href"], stamp=a.attr("title")) for a in page.all("a")], self.thread)

    def thread(self, page):
        yield Post(url=page.url, text=page.text("p") + self.ending, avatar=page.attr("src", of="img"))
        yield follow([Request(url, stamp=page.stamp) for url in page.links("a")], self.thread)


@pytest.fixture
def fleet(store, clock):
    return Fleet(Faulty(store), clock)


@pytest.fixture
def parsed(monkeypatch):
    """The paths of the pages that steps are run on."""
    paths, extract = [], process.extract

    def noting(loaded, job, page, *more):
        paths.append("/" + page.url.split("/", 3)[3])
        return extract(loaded, job, page, *more)

    monkeypatch.setattr(process, "extract", noting)
    return paths


def listing(threads):
    return "".join(f'<a href="/t/{n}" title="{stamp}">thread</a>' for n, stamp in threads.items())


def board(serve, count):
    """Each thread has two pages, and all show one avatar."""
    routes = {"/": listing(dict.fromkeys(range(count), "old")), "/a.png": Reply(PNG, type="image/png")}
    for n in range(count):
        routes[f"/t/{n}"] = f'<p>first of {n}</p><img src="/a.png">' + links(f"/t/{n}/2")
        routes[f"/t/{n}/2"] = f"<p>second of {n}</p>"
    return serve(routes)


def again(fleet, site, spider=Board, after=HOUR, **settings):
    fleet.clock.sleep(after)
    site.log.clear()
    fleet.store.calls.clear()
    return fleet.crawl(spider, url=site.url, **settings)


def rows(fleet, calls, partition):
    """How many rows of a partition were named in calls of these kinds."""
    own = [call for call in fleet.store.calls if call[0] in calls and call[1].startswith(partition)]
    return sum(1 if call[0] == "swap" else len(call[2]) for call in own)


def asked(site):
    return sorted(set(site.paths()) - {"/robots.txt"})


def test_what_lies_under_an_unchanged_stamp_is_neither_read_nor_written(fleet, serve, parsed):
    site = board(serve, 150)
    first = fleet.crawl(Board, url=site.url)
    parsed.clear()
    run = again(fleet, site)
    assert (asked(site), parsed) == (["/"], [])
    assert rows(fleet, ("put", "swap"), "pages/") == 1
    assert rows(fleet, ("put", "swap"), "index/") + rows(fleet, ("get", "put", "swap"), "entities/") == 0
    assert rows(fleet, ("get",), "pages/") < 160  # the threads' first pages
    assert run.result.stats.outcomes == first.result.stats.outcomes == {"parsed": 301, "stored": 1}
    assert (run.result.stats.trusted, run.result.stats.entities["post"].stored) == (301, 300)
    assert fleet.data.healthy.get("test")[0].yields == fleet.data.healthy.get("test")[1].yields


def test_a_changed_and_a_deleted_thread_cost_only_their_own_pages(fleet, serve, parsed):
    site = board(serve, 150)
    fleet.crawl(Board, url=site.url)
    site.routes |= {"/": listing(dict.fromkeys(range(149), "old") | {3: "new"}), "/t/3/2": "<p>edited</p>"}
    parsed.clear()
    run = again(fleet, site)
    assert asked(site) == sorted(parsed) == ["/", "/t/3", "/t/3/2"]
    gone = [("gone", f"{site.url}/t/149"), ("gone", f"{site.url}/t/149/2")]
    assert sorted(fleet.changes()) == [("changed", f"{site.url}/t/3/2"), *gone]
    assert rows(fleet, ("put", "swap"), "pages/") < 15
    assert not [call for call in fleet.store.calls if call[0] == "scan" and call[1].startswith("entities/")]
    assert run.result.stats.entities["post"].stored == 298


def test_a_page_behind_trusted_ones_is_asked_for_when_its_own_trust_runs_out(fleet, serve):
    site = board(serve, 30)
    fleet.crawl(Board, url=site.url)
    site.routes |= {f"/t/{n}/2": f"<p>second of {n}, edited</p>" for n in range(30)}
    requests = []
    for _ in range(7):
        again(fleet, site, after=DAY)
        requests += [path for path in site.paths() if path.endswith("/2")]
    assert sum("edited" in post["text"] for post in fleet.entities()) == 30
    assert len(requests) < 40


@pytest.mark.parametrize("change", [{"ending": "!"}, {"timezone": "Asia/Tokyo"}])
def test_a_changed_setting_reaches_every_page_from_the_archive(fleet, serve, parsed, change):
    site = board(serve, 5)
    fleet.crawl(Board, url=site.url)
    again(fleet, site)
    parsed.clear()
    again(fleet, site, **change)
    assert (asked(site), len(parsed)) == (["/"], 11)
    assert {post["text"].endswith("!") for post in fleet.entities()} == {"ending" in change}
    parsed.clear()
    again(fleet, site, **change, delay=0.5)
    assert parsed == []


@pytest.mark.parametrize("earlier_runs", [0, 1])
def test_a_retry_after_an_edit_reaches_the_earlier_pages_without_asking_for_them(fleet, serve, earlier_runs):
    site = board(serve, 5)
    for _ in range(earlier_runs):
        fleet.crawl(Board, url=site.url)
    site.routes |= {"/": listing(dict.fromkeys(range(6), "old")), "/t/5": [500, "<p>new</p>"]}
    assert again(fleet, site, retries=0).result.verdict == "incomplete"
    fleet.add(Board, url=site.url, ending="!")
    site.log.clear()
    run = fleet.do("retry")
    assert (run.result.verdict, asked(site), run.result.stats.trusted) == ("complete", ["/t/5"], 11 * earlier_runs)
    assert [post["text"][-1] for post in fleet.entities()] == ["!"] * 11
    assert again(fleet, site, ending="!").skips


@pytest.mark.parametrize("earlier_runs", [0, 1])
def test_a_run_that_is_killed_and_taken_up_with_an_edit_ends_as_a_first_crawl_would(fleet, serve, earlier_runs):
    site = board(serve, 5)
    edit = {"ending": "!", "deny": ["/t/0"]}
    for _ in range(earlier_runs):
        fleet.crawl(Board, url=site.url)
    site.routes |= {"/": listing(dict.fromkeys(range(6), "old")), "/t/5": links("/last") + "<p>new", "/last": "<p>last"}
    fleet.clock.sleep(HOUR)
    control.crawl(fleet.engine_with(Board, url=site.url), "test")
    site.routes["/last"] = lambda _: setattr(fleet.store, "crash_at", len(fleet.store.calls) + 1) or "<p>last"
    with pytest.raises(Crash):
        fleet.drain()
    fleet.store.crash_at, site.routes["/last"] = None, "<p>last"
    fleet.restart()
    run = again(fleet, site, **edit)
    assert (run.number, run.result.verdict, site.hits("/"), site.hits("/t/5")) == (earlier_runs + 1, "complete", [], [])
    assert [post["text"][-1] for post in fleet.entities()] == ["!"] * 10


def test_a_run_whose_workers_never_agree_on_the_version_ends_and_says_so(fleet, serve, monkeypatch):
    site, numbers = board(serve, 2), itertools.count()
    monkeypatch.setattr(reuse, "version", lambda _: str(next(numbers)))
    run = fleet.crawl(Board, url=site.url)
    assert (len(fleet.entities()), len(site.hits("/")), "different versions" in ending_lines(run)[0]) == (4, 1, True)


def test_a_spider_that_asks_for_the_time_is_parsed_whole_and_told_so(fleet, serve, parsed):
    class Timed(Board):
        def check(self, page):
            time.time()

    site = board(serve, 2)
    assert ending_lines(fleet.crawl(Timed, url=site.url)) == []
    for _ in range(2):
        parsed.clear()
        run = again(fleet, site, Timed)
        assert (len(parsed), asked(site), "asks for the time" in ending_lines(run)[0]) == (5, ["/"], True)
    fleet.add(Board, url=site.url)
    assert ending_lines(fleet.do("reparse")) == []


def test_an_edit_reaches_every_page_wherever_the_start_of_the_run_crashes(fleet, serve):
    site = board(serve, 2)
    fleet.crawl(Board, url=site.url)
    for call in range(1, 25):
        control.crawl(fleet.engine_with(Board, url=site.url, ending=f" {call}"), "test")
        fleet.store.calls, fleet.store.crash_at = [], call
        with pytest.raises(Crash):
            fleet.drain()
        fleet.store.crash_at = None
        fleet.restart()
        fleet.drain()
        assert {post["text"].split()[-1] for post in fleet.entities()} == {str(call)}
        again(fleet, site, ending=f" {call}")


def test_an_upgrade_reaches_every_page(fleet, serve, parsed, monkeypatch):
    site = board(serve, 5)
    fleet.crawl(Board, url=site.url)
    monkeypatch.setattr("trotline.engine.core.spider_version.trotline_version", lambda: "the next")
    parsed.clear()
    again(fleet, site)
    assert (asked(site), len(parsed)) == (["/"], 11)


class Total(Entity):
    id: int = field(key=True)
    total: str


def test_the_same_body_is_parsed_again_if_a_header_differs_or_the_step_reads_the_time(fleet, serve, parsed):
    class Totals(Spider):
        def parse(self, page):
            yield Total(id=1, total=page.headers["x-total"])
            yield follow(["/clock", "/plain"], self.other)

        def other(self, page):
            yield Total(id=len(page.url), total=str(page.fetched) if "clock" in page.url else "none")

    site = serve({"/": [Reply("same", headers={"X-Total": total}) for total in "112"], "*": "same too"})
    fleet.crawl(Totals, url=site.url)
    for expected in (["/clock"], ["/", "/clock"]):
        parsed.clear()
        again(fleet, site, Totals)
        assert parsed == expected
    assert fleet.entities()[0] == {"id": 1, "total": "2"}


def test_a_listing_that_is_not_parsed_again_still_falls_short_of_its_total(fleet, serve, parsed):
    class Short(Spider):
        def parse(self, page):
            yield Total(id=1, total="")
            yield Roll([1, 2], total=5)

    site = serve({"/": "same"})
    fleet.crawl(Short, url=site.url)
    run = again(fleet, site, Short)
    assert (parsed, run.result.verdict, run.result.stats.listed) == (["/"], "incomplete", 2)


def test_a_page_whose_stored_links_are_lost_is_parsed_again_once(fleet, serve, parsed):
    site = board(serve, 3)
    fleet.crawl(Board, url=site.url)
    fleet.store.delete_blobs(dict(fleet.store.blobs("claims")))
    for expected in (["/"], ["/t/0", "/t/1", "/t/2"], []):
        parsed.clear()
        run = again(fleet, site)
        assert (parsed, run.result.stats.entities["post"].stored) == (expected, 6)


def sitemap(site, pages):
    urls = "".join(f"<url><loc>{site.url}/{n}</loc><lastmod>2020-01-01</lastmod></url>" for n in pages)
    return Reply(f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{urls}</urlset>', type="text/xml")


def test_a_page_that_leaves_the_sitemap_stays_while_a_link_leads_to_it(fleet, serve):
    site = serve({"/": links("/0"), **{f"/{n}": f"page {n}" + links(f"/{(n + 1) % 10}") for n in range(12)}})
    site.routes["/sitemap.xml"] = sitemap(site, range(12))
    fleet.crawl(Website, url=site.url, delay=0)
    again(fleet, site, Website, delay=0)
    assert asked(site) == ["/", "/sitemap.xml"]
    site.routes["/sitemap.xml"] = sitemap(site, [1, 2, 3, 4, 6, 7, 8, 9, 10])
    for changes in ([("gone", f"{site.url}/11")], []):
        again(fleet, site, Website, delay=0)
        assert (asked(site), fleet.changes()) == (["/", "/0", "/5", "/sitemap.xml"], changes)


def test_retired_pages_cost_later_runs_nothing(fleet, serve):
    site = board(serve, 600)
    fleet.crawl(Board, url=site.url)
    site.routes["/"] = listing({0: "old"})
    again(fleet, site)
    assert fleet.do("accept").result.stats.entities["post"].gone == 1198
    site.routes |= {"/": listing({0: "new"}), "/t/0": "<p>edited</p>"}
    run = again(fleet, site)
    scans = [call for call in fleet.store.calls if call[0] == "scan" and call[1].startswith(("pages/", "entities/"))]
    assert rows(fleet, ("get",), "pages/") + rows(fleet, ("get",), "entities/") < 40
    assert len(scans) == 2  # a sample of the rows, for their number and size
    assert run.result.stats.entities["post"].stored == 1


def test_pages_that_a_clock_far_ahead_has_trusted_are_asked_for_again(store, serve):
    site = board(serve, 3)
    Fleet(store, FakeClock(1_800_000_000)).crawl(Board, url=site.url)
    store.delete("hosts", [site.host])
    again(Fleet(Faulty(store), FakeClock()), site)
    assert len(asked(site)) == 8


def test_a_full_run_skips_nothing(fleet, serve, parsed):
    site = board(serve, 3)
    fleet.crawl(Board, url=site.url)
    parsed.clear()
    assert not fleet.do("crawl", full=True).skips
    assert len(parsed) == 7


SESSION = "sessionid=0123456789abcde"


@pytest.mark.parametrize(
    ("before", "after", "is_asked"),
    [
        ({}, {"Accept-Language": "de"}, True),
        ({"X-Region": "eu"}, {"X-Region": "us"}, True),
        ({"Cookie": f"{SESSION}1; currency=EUR"}, {"Cookie": f"{SESSION}1; currency=USD"}, True),
        ({"Authorization": "Bearer one"}, {}, True),
        ({"Authorization": "Basic YW5uOjE="}, {"Authorization": "Basic Ym9iOjE="}, True),  # ann:1, bob:1
        ({"Authorization": "Basic YW5uOjE="}, {"Authorization": "Basic YW5uOjI="}, False),  # ann:1, ann:2
        ({"Cookie": f"{SESSION}1; currency=EUR"}, {"Cookie": f"{SESSION}2; currency=EUR"}, False),
        ({"X-Api-Key": "one"}, {"X-Api-Key": "two", "User-Agent": "Other/1"}, False),
    ],
)
def test_other_headers_end_all_trust_unless_they_only_renew_a_credential(fleet, serve, before, after, is_asked):
    site = board(serve, 3)
    site.routes["/t/0/2"] = lambda hit: 304 if "if-none-match" in hit.headers else Reply("<p>2", headers={"ETag": "1"})
    fleet.crawl(Board, url=site.url, headers=before)
    run = again(fleet, site, headers=after)
    assert (len(asked(site)), run.result.stats.unchanged, run.skips) == (8 if is_asked else 1, 0, not is_asked)
    again(fleet, site, headers=after)
    assert asked(site) == ["/"]


def test_a_file_that_redirects_to_another_host_stays_trusted_with_headers(fleet, serve):
    site, other = board(serve, 1), serve({"/a.png": Reply(PNG, type="image/png")})
    site.routes["/a.png"] = redirect(other.url + "/a.png")
    settings = {"headers": {"X-Region": "eu"}, "hosts": [other.host]}
    fleet.crawl(Board, url=site.url, **settings)
    again(fleet, site, ending="!", **settings)
    assert (asked(site), asked(other)) == (["/"], ["/a.png"])


def test_a_stamped_link_that_redirects_is_trusted_as_long_as_the_page_behind_it(fleet, serve):
    site = serve({"/": listing({0: "old", 1: "old"}), "/t/0": redirect("/t/0/"), "/t/1": redirect("/t/1/")})
    site.routes["*"] = "<p>text</p>"
    first = fleet.crawl(Board, url=site.url)
    for _ in range(2):
        run = again(fleet, site)
        assert (asked(site), run.result.stats.outcomes) == (["/"], first.result.stats.outcomes)
    site.routes |= {"/": listing({0: "old", 1: "new"}), "/t/0": redirect("/zero"), "/t/1": redirect("/one")}
    again(fleet, site)
    assert asked(site) == ["/", "/one", "/t/1"]
    again(fleet, site, after=7 * DAY)
    assert sorted(post["url"] for post in fleet.entities()) == [site.url + "/one", site.url + "/zero"]
    again(fleet, site, deny=["/one"])
    assert (asked(site), [post["url"] for post in fleet.entities()]) == (["/"], [site.url + "/zero"])


def test_the_page_that_only_names_is_asked_for_whatever_its_stamp(fleet, serve):
    site = board(serve, 2)
    fleet.crawl(Board, url=site.url)
    site.routes["/t/1/2"] = "<p>edited</p>"
    fleet.do("crawl", only=site.url + "/t/1/2")
    assert fleet.changes() == [("changed", site.url + "/t/1/2")]
