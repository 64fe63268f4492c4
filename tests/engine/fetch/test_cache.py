import shutil
from email.utils import formatdate

import pytest

from tests.harness import Faulty, Fleet
from tests.site import PNG, Reply, links, redirect, with_etags
from tests.spiders import Shop, Walker, seen, shop
from trotline import Entity, Request, Spider, field, follow
from trotline.engine.storage import archive
from trotline.sites import Website

DAY = 86400


def test_an_unchanged_site_sends_no_body_and_writes_no_entity(store, clock, serve):
    fleet, site = Fleet(Faulty(store), clock), serve(with_etags(shop(books=6)))
    fleet.crawl(Shop, url=site.url + "/books")
    first, site.sent = fleet.entities(), 0
    fleet.store.calls.clear()
    run = fleet.crawl(Shop, url=site.url + "/books")
    assert (run.result.verdict, site.sent, run.result.stats.unchanged, run.result.stats.trusted) == (
        "complete",
        0,
        9,
        6,
    )
    assert (fleet.entities(), fleet.changes()) == (first, [])
    assert not [call for call in fleet.store.calls if call[0] in ("put", "swap") and call[1].startswith("entities")]


def test_a_page_without_validators_is_fetched_again_but_not_archived_twice(fleet, serve):
    site = serve({"/": "<p>same"})
    for _ in range(2):
        fleet.crawl(Walker, url=site.url)
    assert (len(site.hits("/")), [each.body for each in archive.read_all(fleet.data, "test")].count(b"<p>same")) == (
        2,
        1,
    )


@pytest.mark.parametrize(("age", "asked"), [(60, True), (0, False)])
def test_last_modified_is_used_unless_it_is_the_second_of_the_fetch(fleet, serve, age, asked):
    headers = {"Date": formatdate(1000, usegmt=True), "Last-Modified": formatdate(1000 - age, usegmt=True)}
    site = serve({"/": Reply("ok", headers=headers)})
    for _ in range(2):
        fleet.crawl(Walker, url=site.url)
    assert ("if-modified-since" in site.hits("/")[1].headers) == asked


def test_a_redirected_page_is_asked_for_conditionally_where_it_ends(fleet, serve):
    site = serve(with_etags({"/": links("/old"), "/old": redirect("/new"), "/new": "<p>text"}))
    fleet.crawl(Walker, url=site.url)
    assert (fleet.crawl(Walker, url=site.url).result.stats.unchanged, seen(fleet)) == (2, ["/", "/new"])


def test_a_lost_archive_is_fetched_anew(fleet, serve, store):
    site = serve(with_etags({"/": links("/a"), "/a": "<p>text"}))
    fleet.crawl(Walker, url=site.url)
    shutil.rmtree(store.folder / "archive")
    assert fleet.crawl(Walker, url=site.url).result.verdict == "complete"
    assert fleet.crawl(Walker, url=site.url).result.stats.unchanged == 2


class Thread(Entity):
    id: int = field(key=True)
    text: str
    views: int | None = field(volatile=True)


class Board(Spider):
    def parse(self, page):
        for row in page.all("li"):
            yield Thread(id=row["id"], views=row["data-views"])
            yield follow(Request(f"/t/{row['id']}", stamp=row.text()), self.thread, id=row["id"])

    def thread(self, page, id):
        yield Thread(id=id, text=page.text())


def board(threads=40, views=0, **stamps):
    rows = "".join(f'<li id="{n}" data-views="{views}">{stamps.get(f"t{n}", 1)}' for n in range(threads))
    return {"/": rows} | {f"/t/{n}": f"thread {n}" for n in range(threads)}


def threads_asked_for(site):
    asked = [path for path in site.paths() if path.startswith("/t/")]
    site.log.clear()
    return asked


def test_only_a_changed_stamp_is_fetched_and_full_finds_a_silent_edit(fleet, serve, clock):
    site = serve(board())
    fleet.crawl(Board, url=site.url)
    clock.sleep(DAY)
    site.routes, _ = board(t3=2) | {"/t/3": "a reply", "/t/4": "edited"}, threads_asked_for(site)
    run = fleet.crawl(Board, url=site.url)
    assert (threads_asked_for(site), fleet.changes(), run.result.stats.trusted) == (["/t/3"], [("changed", 3)], 39)
    assert clock.now() - run.result.stats.oldest_trusted == pytest.approx(DAY, abs=60)
    fleet.do("crawl", full=True)
    assert (len(threads_asked_for(site)), fleet.changes()) == (40, [("changed", 4)])
    (earlier,) = list(fleet.reader.entities(history=True))[4]["_history"]
    assert (earlier["field"], earlier["value"], earlier["from"] < earlier["until"]) == ("text", "thread 4", True)


def test_stamps_expire_within_max_age_spread_over_the_runs(fleet, serve, clock):
    site, by_day = serve(board()), []
    for _ in range(8):
        fleet.crawl(Board, url=site.url)
        by_day.append(threads_asked_for(site))
        clock.sleep(DAY)
    assert [len(day) for day in by_day[:4]] == [40, 0, 0, 0]
    assert all(0 < len(day) < 25 for day in by_day[4:])
    assert len({path for day in by_day[4:] for path in day}) == 40


def test_a_page_that_was_dead_is_not_taken_on_trust(fleet, serve):
    site = serve(board(3))
    fleet.crawl(Board, url=site.url)
    site.routes["/t/1"] = 404
    fleet.do("crawl", full=True)
    assert fleet.crawl(Board, url=site.url).result.stats.outcomes["dead"] == 1


def test_a_volatile_field_is_updated_and_makes_no_change(fleet, serve):
    site = serve(board(3))
    fleet.crawl(Board, url=site.url)
    site.routes = board(3, views=7)
    run = fleet.crawl(Board, url=site.url)
    assert [(each["views"], each["_history"]) for each in fleet.reader.entities(history=True)] == [(7, [])] * 3
    assert (fleet.changes(), run.result.stats.entities["thread"].changed) == ([], 0)


@pytest.mark.parametrize(
    ("lastmod", "asked"), [("2020-01-01", []), ("2023-11-14", ["/a", "/b"])], ids=["past", "today"]
)
def test_a_sitemaps_lastmod_is_a_stamp_also_for_pages_that_links_find_first(fleet, serve, lastmod, asked):
    site = serve({"/": links("/a"), "/a": links("/b"), "/b": "ok"})
    entries = "".join(f"<url><loc>{site.url}/{name}</loc><lastmod>{lastmod}</lastmod></url>" for name in "ab")
    site.routes["/sitemap.xml"] = f"<sitemapindex><sitemap><loc>{site.url}/pages.xml</loc></sitemap></sitemapindex>"
    site.routes["/pages.xml"] = f"<urlset>{entries}</urlset>"
    fleet.crawl(Website, url=site.url)
    site.log.clear()
    assert fleet.crawl(Website, url=site.url).result.stats.entities["page"].stored == 3
    assert sorted(path for path in site.paths() if path in ("/a", "/b")) == asked


def test_a_stored_file_is_asked_for_again_only_after_max_age(fleet, serve, clock):
    site = serve({"/": '<img src="/i">', "/i": [Reply(PNG), Reply(PNG + b"new")]})
    sizes = []
    for _ in range(3):
        fleet.crawl(Walker, url=site.url, max_age="3d")
        sizes.append(fleet.entities()[0]["images"][0]["size"] - len(PNG))
        clock.sleep(DAY if len(sizes) == 1 else 2 * DAY)
    assert sizes == [0, 0, 3]


def test_only_covers_one_part_with_the_step_that_it_had(fleet, serve):
    site = serve(shop(books=6))
    fleet.crawl(Shop, url=site.url + "/books")
    site.routes["/book/3"] = site.routes["/book/3"].replace("2003", "1999")
    site.log.clear()
    run = fleet.do("crawl", only=site.url + "/book/3")
    assert (run.result.verdict, site.paths(), fleet.changes()) == (
        "limited",
        ["/robots.txt", "/book/3"],
        [("changed", 3)],
    )
    assert (fleet.do("crawl").result.verdict, fleet.changes()) == ("complete", [])


def test_only_with_a_website_takes_that_page_and_what_is_under_it(fleet, serve):
    site = serve({"/": links("/a", "/ab"), "/a": links("/a/1", "/ab"), "/a/1": "one", "/ab": "other"})
    fleet.crawl(Website, url=site.url)
    site.routes["/a"] += "edited"
    site.log.clear()
    fleet.do("crawl", only=site.url + "/a")
    assert (site.paths(), fleet.changes()) == (["/robots.txt", "/a", "/a/1"], [("changed", site.url + "/a")])
