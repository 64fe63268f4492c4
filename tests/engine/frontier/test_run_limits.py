import pytest

from tests.site import Reply, links
from tests.spiders import Book, Shop, Walker, seen, shop
from trotline.authoring.settings import RUNAWAY

ENDLESS = {"/robots.txt": 404, "*": lambda hit: links(f"/{int(hit.path[1:] or 0) + 1}")}
WIDE = {"/robots.txt": 404, "/": links(*(f"/{n}" for n in range(50))), "*": "ok"}


@pytest.mark.parametrize("most", [1, 7, 11, 50])
def test_max_pages_is_exact(fleet, serve, most):
    site = serve(WIDE)
    run = fleet.crawl(Walker, url=site.url, max_pages=most)
    assert len(seen(fleet)) == len(site.log) - 1 == most
    assert (run.result.verdict, run.limits, fleet.alerts) == ("limited", {"max_pages": True}, [])


def test_a_limit_that_the_site_just_fits_is_not_met(fleet, serve):
    assert (
        fleet.crawl(Walker, url=serve(WIDE).url, max_pages=51, max_items=51, max_depth=1).result.verdict == "complete"
    )


def test_pages_within_max_pages_still_get_their_retries_and_files(fleet, serve):
    routes = shop(books=4, per_page=4)
    routes["/book/1"] = [503, routes["/book/1"]]
    fleet.crawl(Shop, url=serve(routes).url + "/books", max_pages=3)
    assert [bool(book["cover"] and book["cover"]["sha256"]) for book in fleet.entities()] == [True, True, False, False]


@pytest.mark.parametrize("limit", [5, {"book": 5}, {Book: 5}, {"book": 5, "seen": 1}])
def test_max_items_counts_each_entity_once(fleet, serve, limit):
    site = serve(shop(books=40))
    run = fleet.crawl(Shop, url=site.url + "/books", max_items=limit)
    assert [(book["id"], book["cover"]["type"]) for book in fleet.entities()] == [(n, "image/png") for n in range(1, 6)]
    assert (run.limits, len(site.log) < 20) == ({"max_items": True}, True)


def test_max_items_of_one_type_leaves_the_others_alone(fleet, serve):
    assert fleet.crawl(Walker, url=serve(WIDE).url, max_items={"book": 1}).result.verdict == "complete"


def test_max_time_ends_a_run(fleet, serve):
    site = serve(ENDLESS)
    run = fleet.crawl(Walker, url=site.url, max_time="20s")
    assert (run.result.verdict, run.limits) == ("limited", {"max_time": True})
    assert 18 < site.log[-1].at - site.log[0].at <= 20


def test_max_time_ends_a_run_that_is_waiting(fleet, serve):
    site = serve({"/": Reply(status=429, headers={"Retry-After": "5000"})})
    assert fleet.crawl(Walker, url=site.url, max_time=60).limits == {"max_time": True}


def test_max_depth_counts_the_shortest_way_even_if_that_is_found_last(fleet, serve):
    routes = {"/": links("/short", "/long"), "/short": [503, links("/x")], "/long": links("/longer")}
    site = serve(routes | {"/longer": links("/x"), "/x": links("/y"), "/y": links("/z")})
    run = fleet.crawl(Walker, url=site.url, max_depth=3, retry_after=60)
    assert seen(fleet) == ["/", "/long", "/longer", "/short", "/x", "/y"]
    assert run.result.verdict == "limited"


@pytest.mark.slow
def test_a_chain_of_1500_pages_meets_no_default(fleet, serve):
    run = fleet.crawl(Walker, url=serve(ENDLESS | {"/1500": "the end"}).url, delay=0)
    assert (run.result.verdict, run.result.stats.entities["seen"].stored) == ("complete", 1501)


@pytest.mark.parametrize("limit", ["max_depth", "max_pages"])
def test_an_endless_site_ends_at_a_default_limit_with_an_alert_that_names_it(fleet, serve, monkeypatch, limit):
    monkeypatch.setitem(RUNAWAY, limit, 30)
    run = fleet.crawl(Walker, url=serve(ENDLESS).url)
    assert (run.result.verdict, run.limits) == ("incomplete", {limit: False})
    assert f"set a higher {limit}" in fleet.alerts[0].text
