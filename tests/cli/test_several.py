"""Several spiders in one command."""

import sqlite3
from contextlib import closing

import pytest

from tests.site import Reply, links, redirect
from tests.sites import job_boards
from tests.spiders import shop, shop_source
from trotline.cli import arguments
from trotline.sites import KINDS


@pytest.fixture
def shops(serve, tmp_path):
    (tmp_path / "spiders").mkdir()
    sites = {name: serve(shop(books=2)) for name in ("north", "south")}
    for name, site in sites.items():
        (tmp_path / f"spiders/{name}.py").write_text(shop_source(site.url + "/books", delay=0, retries=0))
    return sites


def test_one_spiders_failure_stops_no_other(cli, shops, serve, tmp_path):
    shops["north"].routes["/books"] = 400
    (tmp_path / "spiders/broken.py").write_text("class Oops(")
    waiting = serve({"/books": Reply(status=429, headers={"Retry-After": "900"})})
    (tmp_path / "spiders/west.py").write_text(shop_source(waiting.url + "/books", delay=0))
    done = cli("crawl", "--all", "--json")
    assert [(each["spider"], each["state"]) for each in done.json()] == [
        ("south", "complete"),
        ("north", "incomplete"),
        ("west", "paused"),
    ]
    assert (done.code, "broken.py, line 1" in done.err, len(cli("export").lines())) == (4, True, 2)


@pytest.mark.slow
def test_fifty_spiders_on_one_host_share_its_delay_and_its_robots_txt(cli, serve):
    site = serve({"/robots.txt": 404, "*": lambda hit: f"<p>{hit.path}" + links()})
    done = cli("crawl", *(f"{site.url}/{n}/" for n in range(50)), "--delay", "0.05", "--max-depth", "0")
    assert (done.code, "50 spiders: 50 complete" in done.out, len(site.log)) == (0, True, 51)
    assert min(site.gaps()) > 0.02
    assert sum(site.gaps()) > 50 * 0.049


def test_one_cursor_follows_all_spiders_also_one_that_comes_later(cli, shops):
    cli("crawl", "north")
    cursor = cli("changes", "--json").json()["cursor"]
    shops["north"].routes["/books"] = shops["north"].routes["/books"].replace("Book 2", "Two")
    assert cli("crawl", "north", "south").code == 0
    feed = cli("changes", "--since", cursor, "--json").json()
    found = [(each["spider"], each["change"], each["key"]["id"]) for each in feed["changes"]]
    assert (found, feed["cursor"]) == (
        [("north", "changed", 2), ("south", "new", 1), ("south", "new", 2)],
        "north:2,south:1",
    )
    assert cli("export", "--since", feed["cursor"]).lines() == []
    assert "changed north: book 2" in cli("changes").out


def test_entities_of_several_spiders_with_one_key_are_all_exported(cli, shops):
    cli("crawl", "--all")
    assert (cli("export", "-o", "all.db").code, len(cli("export", "--format", "csv").out.splitlines())) == (0, 5)
    with closing(sqlite3.connect("all.db")) as db:
        assert db.execute("SELECT count(*) FROM book WHERE id = 1").fetchone() == (2,)
        assert {row[1] for row in db.execute("PRAGMA table_info(book)") if row[5]} == {"id", "_spider"}
    assert "say which spider" in cli("export", "-o", "all.warc").err


def test_all_spiders_can_be_reparsed(cli, shops):
    cli("crawl", "--all")
    shops["north"].log.clear()
    assert ("2 spiders: 2 complete" in cli("reparse", "--all").out, shops["north"].log) == (True, [])


def test_review_covers_every_spider_and_a_url_names_its_spider(cli, shops, serve):
    for site in shops.values():
        site.routes["/book/1"] = '<p class="date">Published one day</p>'
    url = serve({"/robots.txt": 404, "/": "<p>hello"}).url + "/"
    cli("crawl", "north", "south", url, "--delay", "0")
    assert {each["spider"] for each in cli("review", "--json").json()} == {"north", "south"}
    assert len(cli("export", url).lines()) == 1


def test_every_kind_of_site_can_be_named():
    assert list(KINDS) == arguments._KINDS


@pytest.mark.slow
def test_a_careers_page_that_redirects_to_a_board_is_crawled_as_that_board(cli, serve, monkeypatch):
    api = serve(job_boards.greenhouse([job_boards.greenhouse_job(7)]))
    board = "http://boards.greenhouse.io/acme"
    proxy = serve({board: "<p>Jobs at Acme"})
    careers = serve({"/careers": redirect(board)})
    # The board's host is reached only through the proxy, and its name is never looked up.
    monkeypatch.setattr("trotline.engine.http.client.vet_for_proxy", lambda name: None)
    monkeypatch.setattr(
        "trotline.engine.http.client.proxy_of_environment", lambda origin: None if "127.0.0.1" in origin else proxy.url
    )
    done = cli("crawl", careers.url + "/careers", "--api", api.url, "--delay", "0")
    assert (done.code, [job["id"] for job in cli("export").lines()]) == (0, ["7"])
