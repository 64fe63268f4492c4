import pytest

from tests.harness import Crash, FakeClock, Faulty, Fleet
from tests.site import Reply, links, redirect, with_etags
from tests.spiders import Book, Shop, Walker, seen, shop
from trotline import Skip, Spider, follow
from trotline.authoring.errors import TrotlineError
from trotline.engine.operations import control
from trotline.engine.runs import closing
from trotline.local.store import LocalStore
from trotline.sites import Website


def pages(count=10):
    return {"/": links(*(f"/{n}" for n in range(count)))} | {f"/{n}": f"<p>page {n}" for n in range(count)}


@pytest.mark.parametrize("how", ["unlinked", 404, 410, redirect("/4")], ids=str)
def test_a_removed_page_is_gone_and_comes_back(fleet, serve, how):
    routes = pages()
    site = serve(with_etags(routes))
    fleet.crawl(Walker, url=site.url)
    routes |= {"/": routes["/"].replace('href="/3"', "")} if how == "unlinked" else {"/3": how}
    run = fleet.crawl(Walker, url=site.url)
    assert (fleet.changes(), run.result.stats.entities["seen"].gone, "/3" in seen(fleet)) == (
        [("gone", "/3")],
        1,
        False,
    )
    (gone,) = [each for each in fleet.reader.entities(gone=True) if each["_gone"]]
    assert gone["text"] == "page 3"
    fleet.crawl(Walker, url=site.url)
    assert fleet.changes() == []
    routes |= pages()
    fleet.crawl(Walker, url=site.url)
    assert (fleet.changes(), len(seen(fleet))) == ([("new", "/3")], 11)


def test_a_page_that_the_spider_now_skips_is_gone(fleet, serve):
    class Careful(Walker):
        def check(self, page):
            if page.text() == "closed":
                raise Skip

    site = serve(pages())
    fleet.crawl(Careful, url=site.url)
    site.routes["/3"] = "closed"
    fleet.crawl(Careful, url=site.url)
    assert fleet.changes() == [("gone", "/3")]


@pytest.mark.parametrize("answer", [500, "<p>odd"], ids=["failed", "unparsed"])
def test_a_page_that_fails_shields_only_what_lies_behind_it(fleet, serve, answer):
    class Fragile(Walker):
        def check(self, page):
            assert page.text() != "odd"

    site = serve(pages() | {"/3": links("/behind"), "/behind": "<p>behind"})
    fleet.crawl(Fragile, url=site.url, retries=0)
    site.routes |= {"/3": answer, "/4": 404}
    for expected in ([("gone", "/4")], []):
        assert (fleet.crawl(Fragile, url=site.url, retries=0).result.verdict, fleet.changes()) == (
            "incomplete",
            expected,
        )
    assert {"/3", "/behind"} <= set(seen(fleet))


@pytest.mark.parametrize("status", [403, 500])
def test_a_failure_behind_a_new_redirect_shields_the_page_that_it_leads_to(fleet, serve, status):
    site = serve(pages())
    fleet.crawl(Walker, url=site.url, retries=0)
    site.routes |= {"/": site.routes["/"].replace('"/3"', '"/go"'), "/go": redirect("/3"), "/3": status}
    fleet.crawl(Walker, url=site.url, retries=0)
    assert (fleet.changes(), "/3" in seen(fleet)) == ([], True)


def test_a_failed_page_shields_a_page_that_another_had_led_to_first(fleet, serve):
    routes = {"/1": links("/shared"), "/2": links("/late"), "/late": links("/shared"), "/shared": links("/deep")}
    site = serve(pages() | routes | {"/deep": "ok"})
    fleet.crawl(Walker, url=site.url, retries=0)
    site.routes |= {"/1": "no link", "/2": 500}
    assert (fleet.crawl(Walker, url=site.url, retries=0).result.verdict, fleet.changes()) == ("incomplete", [])
    site.routes["/2"] = "no link"
    fleet.crawl(Walker, url=site.url)
    assert fleet.changes() == [("gone", "/deep"), ("gone", "/late"), ("gone", "/shared")]


def test_a_failed_listing_is_no_collapse_however_much_lies_behind_it(fleet, serve):
    behind = [f"/deep/{n}" for n in range(40)]
    site = serve(pages() | {"/3": links(*behind), "*": "ok"})
    fleet.crawl(Walker, url=site.url, retries=0)
    site.routes |= {"/3": 500, "/4": "<p>edited"}
    assert (fleet.crawl(Walker, url=site.url, retries=0).result.verdict, fleet.changes()) == (
        "incomplete",
        [("changed", "/4")],
    )


def test_one_dead_start_url_of_several_is_an_ordinary_dead_page_and_all_of_them_are_an_error(fleet, serve):
    site = serve(pages())
    urls = [f"{site.url}/{n}" for n in range(10)]
    fleet.crawl(Walker, url=urls)
    site.routes["/7"] = 404
    assert (fleet.crawl(Walker, url=urls).result.verdict, fleet.changes()) == ("complete", [("gone", "/7")])
    site.routes = {}
    assert (fleet.crawl(Walker, url=urls).result.verdict, fleet.changes()) == ("incomplete", [])
    assert "Every start URL is dead" in fleet.alerts[-1].text


def test_a_dead_start_host_stops_no_other_from_being_recrawled(fleet, serve):
    dying, living = serve({"/a": "<p>a"}), serve(pages())
    urls = [dying.url + "/a", living.url]
    fleet.crawl(Walker, url=urls)
    dying.routes = {"*": 503}
    for n in (1, 2):
        living.routes[f"/{n}"] = 404
        assert (fleet.crawl(Walker, url=urls).result.verdict, fleet.changes()) == ("incomplete", [("gone", f"/{n}")])
    living.routes = {"*": 503}
    assert fleet.crawl(Walker, url=urls).is_open
    assert "/a" in seen(fleet)


def test_a_lasting_failure_does_not_hide_a_suspect_run(fleet, serve):
    site = serve(pages() | {"/3": 500})
    fleet.crawl(Walker, url=site.url, retries=0)
    fleet.clock.sleep(8 * 86400)
    site.routes["/"] = links("/3")
    assert (fleet.crawl(Walker, url=site.url, retries=0).result.verdict, len(seen(fleet))) == ("suspect", 10)


class Listing(Spider):
    def parse(self, page):
        for row in page.all("li"):
            yield Book(id=row["id"], title=row.text(), cover=row.attr("data-cover"))
        yield follow(page.links("a.next"), self.parse)
        yield follow(page.links("a.book"), self.book)

    def book(self, page):
        yield Book(id=page.text("b"), title=page.text("h1"))


def rows(*ids):
    return "".join(f'<li id="{id}">Book {id}</li>' for id in ids)


def test_an_entity_that_moved_to_another_page_survives(fleet, serve):
    site = serve({"/": rows(1, 2, 3) + '<a class="next" href="/2">', "/2": rows(4, 5, 6)})
    fleet.crawl(Listing, url=site.url)
    site.routes = {"/": rows(2, 3, 4) + '<a class="next" href="/2">', "/2": rows(5, 6, 7)}
    fleet.crawl(Listing, url=site.url)
    assert fleet.changes() == [("gone", 1), ("new", 7)]


@pytest.mark.parametrize("lost", ["/a", "/b"])
def test_the_value_of_a_lost_page_gives_way_to_a_page_that_once_agreed_with_it(fleet, serve, lost):
    nav = '<a class="next" href="/a"></a><a class="next" href="/b"></a>'
    site = serve({"/": rows(2, 3, 4, 5) + nav, "/a": rows(1), "/b": rows(1)})
    for site.routes[lost] in (rows(1), '<li id="1">A slip', 404, 404):
        fleet.crawl(Listing, url=site.url)
    assert fleet.entities()[0]["title"] == "Book 1"
    fleet.crawl(Listing, url=site.url)
    assert fleet.changes() == []


def test_a_detail_page_that_is_no_more_gives_way_to_the_listing(fleet, serve):
    site = serve({"/": rows(1, 2, 3) + '<a class="book" href="/1">', "/1": "<b>1</b><h1>The whole title"})
    fleet.crawl(Listing, url=site.url)
    site.routes["/1"] = 404
    fleet.crawl(Listing, url=site.url)
    assert fleet.entities()[0]["title"] == "Book 1"


def test_a_field_that_is_now_empty_is_blanked_only_by_a_run_of_the_whole_site(fleet, serve):
    site = serve(pages())
    fleet.crawl(Walker, url=site.url)
    site.routes["/3"] = "no paragraph"
    assert fleet.do("crawl", only=site.url + "/3").result.verdict == "limited"
    assert fleet.entities()[4]["text"] == "page 3"
    fleet.crawl(Walker, url=site.url)
    assert [each["fields"] for each in fleet.reader.changes()] == [{"text": {"before": "page 3", "after": None}}]


LOGIN_FORM = '<title>Sign in</title><form><input name="u"><input type="password"></form>'


@pytest.mark.parametrize("refusal", [403, LOGIN_FORM, "robots"], ids=["403", "login form", "robots"])
def test_what_lies_behind_a_forbidden_page_is_not_gone(fleet, serve, refusal):
    site = serve(pages() | {"/3": links("/deep"), "/deep": links("/deeper"), "/deeper": "ok"})
    fleet.crawl(Walker, url=site.url)
    site.routes |= {"/robots.txt": "User-agent: *\nDisallow: /3"} if refusal == "robots" else {"/3": refusal}
    site.routes["/5"] = 404
    assert fleet.crawl(Walker, url=site.url).result.verdict == "complete"
    assert fleet.changes() == [("gone", "/5")]


@pytest.mark.parametrize("ending", ["max_pages", "max_depth", "only", "cancel"])
def test_a_run_that_did_not_check_everything_marks_nothing_gone(fleet, serve, ending):
    site = serve(pages())
    fleet.crawl(Walker, url=site.url)
    slow = Reply(status=429, headers={"Retry-After": "900"})
    site.routes |= {"/0": 404, "/9": slow if ending == "cancel" else "<p>page 9"}
    arguments = {"max_pages": {"options": {"max_pages": 9}}, "max_depth": {"options": {"max_depth": 0}}}
    run = fleet.do("crawl", **({"only": site.url + "/1"} if ending == "only" else arguments.get(ending, {})))
    if ending == "cancel":
        run = fleet.do("cancel")
    assert run.result.verdict in ("limited", "cancelled")
    assert (fleet.changes(), len(seen(fleet))) == ([], 11)


def test_a_consumer_that_missed_runs_or_reads_twice_ends_up_right(fleet, serve):
    site, copy, cursor = serve(), {}, "0"

    def consume(since):
        feed = fleet.reader.changes(since=since)
        for each in feed:
            copy[each["key"]["id"]] = None if each["change"] == "gone" else each["entity"]["title"]
        assert {id: title for id, title in copy.items() if title} == {b["id"]: b["title"] for b in fleet.entities()}
        return feed.cursor

    for day, ids in enumerate([(1, 2, 3, 4), (2, 3, 4, 5), (1, 3, 4, 6), (1, 3, 4, 5), (2, 3, 4, 5), (2, 3, 4, 7)]):
        site.routes["/"] = rows(*ids).replace("Book 3", f"Edition {day // 2}")
        fleet.crawl(Listing, url=site.url)
        if day in (0, 3, 5):
            consume(cursor)
            cursor = consume(cursor)
    assert fleet.changes(cursor) == []
    assert [each["fields"] for each in fleet.reader.changes(since="test:1") if each["key"]["id"] == 3] == [
        {"title": {"before": "Edition 0", "after": "Edition 2"}}
    ]


def test_the_feed_holds_back_what_an_open_run_has_changed(fleet, serve):
    site = serve({"/": rows(1)})
    fleet.crawl(Listing, url=site.url)
    site.routes = {"/": '<li id="1">Renamed</li>' + rows(2) + '<a class="next" href="/2">'}
    site.routes["/2"] = Reply(status=429, headers={"Retry-After": "900"})
    assert fleet.crawl(Listing, url=site.url).is_open
    feed = fleet.reader.changes(since="0")
    assert ([each["entity"]["title"] for each in feed], feed.cursor) == (["Book 1"], "test:1")
    fleet.do("cancel")
    assert fleet.changes("test:1") == [("changed", 1), ("new", 2)]


@pytest.mark.parametrize("since", ["yesterday", "other:1", "test:9", "2024-13-01", "", "5"])
def test_a_cursor_that_cannot_be_right_is_refused(fleet, serve, since):
    fleet.crawl(Listing, url=serve({"/": rows(1)}).url)
    with pytest.raises(TrotlineError, match="--since"):
        fleet.changes(since)


@pytest.mark.slow
def test_a_crash_before_any_store_call_of_a_recrawl_changes_nothing(tmp_path, serve, monkeypatch):
    monkeypatch.setattr(closing, "_CHUNK", 3)
    site = serve()

    def attempt(crash_at):
        routes = shop(books=4)
        site.routes = with_etags(routes)
        fleet = Fleet(Faulty(LocalStore(tmp_path / str(crash_at))), FakeClock())
        fleet.crawl(Shop, url=site.url + "/books", delay=0, concurrency=1)
        routes["/books"] = routes["/books"].replace('<li class="book" data-id="1">', "<li>").replace("Book 2", "Two")
        routes["/book/3"] = routes["/book/3"].partition("<img")[0]
        control.crawl(fleet.engine, "test")
        fleet.store.calls, fleet.store.crash_at = [], crash_at
        try:
            fleet.drain()
        except Crash:
            fleet.store.crash_at = None
            fleet.restart()
            fleet.drain()
        return len(fleet.store.calls), (fleet.entities(), fleet.changes(), {event["cursor"] for event in fleet.events})

    calls, undisturbed = attempt(None)
    assert undisturbed[1:] == ([("gone", 1), ("changed", 2), ("changed", 3)], {"test:1", "test:2"})
    for crash_at in range(1, calls + 1):
        assert attempt(crash_at)[1] == undisturbed, crash_at


@pytest.mark.parametrize("refusal", [403, 503])
def test_what_lies_behind_a_redirect_that_is_now_refused_is_not_gone(fleet, serve, refusal):
    site = serve(pages() | {"/3": redirect("/inner"), "/inner": links("/deep"), "/deep": "ok"})
    fleet.crawl(Walker, url=site.url)
    site.routes["/inner"] = refusal
    fleet.crawl(Walker, url=site.url)
    assert fleet.changes() == []


def test_a_sitemap_that_worked_and_now_fails_makes_the_run_incomplete(fleet, serve):
    site = serve({"/": "home", "/a": "a"})
    site.routes["/sitemap.xml"] = f"<urlset><url><loc>{site.url}/a</loc></url></urlset>"
    fleet.crawl(Website, url=site.url)
    site.routes["/sitemap.xml"] = 503
    assert (fleet.crawl(Website, url=site.url).result.verdict, fleet.changes()) == ("incomplete", [])


def test_a_value_that_its_page_withdraws_gives_way_to_another_pages(fleet, serve):
    pages = {"/a": '<li id="1">/a', "/b": '<li id="1">/b'}
    site = serve(pages | {"/": '<a class="next" href="/a"></a><a class="next" href="/b"></a>'})
    fleet.crawl(Listing, url=site.url)
    winner = fleet.entities()[0]["title"]
    (other,) = pages.keys() - {winner}
    titles = []
    for body in ("over", pages[winner]):
        site.routes[winner] = body
        fleet.crawl(Listing, url=site.url)
        titles.append(fleet.entities()[0]["title"])
    assert titles == [other, winner]


def test_a_cancelled_run_never_becomes_complete_and_can_be_reparsed(fleet, serve):
    site = serve(pages())
    fleet.crawl(Walker, url=site.url)
    site.routes["/2"] = [Reply(status=429, headers={"Retry-After": "400"}), "<p>page 2"]
    fleet.crawl(Walker, url=site.url, concurrency=1)
    fleet.do("cancel")
    site.log.clear()
    assert [fleet.do(command).result.verdict for command in ("reparse", "retry")] == ["cancelled"] * 2
    assert (len(seen(fleet)), site.hits("/9")) == (11, [])


def test_a_long_history_leaves_the_row_and_stays_whole(fleet, serve):
    site = serve()
    for day in range(30):
        site.routes["/"] = f"<p>{day} {'words ' * 2000}"
        fleet.crawl(Walker, url=site.url)
    ((_, row),) = fleet.data.entities("test", "seen").items()
    (page,) = fleet.reader.entities(history=True)
    assert (len(row.earlier) < 8, [each["value"].split()[0] for each in page["_history"]]) == (
        True,
        list(map(str, range(29))),
    )
    assert next(iter(fleet.reader.changes(since="test:2")))["fields"]["text"]["before"].startswith("1 ")
