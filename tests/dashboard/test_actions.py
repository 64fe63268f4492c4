"""On a local store, with real worker processes."""

import threading
from pathlib import Path

import pytest

from tests.harness import wait_until
from tests.spiders import shop, shop_source
from trotline.cli.main import main
from trotline.local.locks import is_crawling


def write_spider(site, **settings):
    Path("spiders/shop.py").write_text(shop_source(site.url + "/books", **{"delay": 0, "retries": 0} | settings))


def held_up(serve):
    """A shop that gives its second book only once the event is set."""
    routes, event = shop(), threading.Event()
    return serve(routes | {"/book/2": lambda _: event.wait(60) and routes["/book/2"]}), event


@pytest.mark.slow
def test_pause_resume_and_cancel_while_a_worker_crawls(serve, store, dashboard):
    site, event = held_up(serve)
    write_spider(site)
    assert (dashboard.spider()["state"], dashboard.spider()["schedule"]["every"]) == ("never run", 6 * 3600)
    dashboard.do("crawl")
    wait_until(lambda: site.hits("/book/2"))
    assert "still open" in dashboard.post("command", spider="shop", command="crawl")["error"]
    dashboard.do("pause")
    event.set()
    wait_until(lambda: not is_crawling(store.folder, "shop"))
    assert (dashboard.spider()["actions"], site.hits("/book/4")) == (["resume", "cancel"], [])
    dashboard.do("resume")
    assert dashboard.wait_for("complete")["entities"]["book"]["stored"] == 4

    # Stopping the dashboard stops its worker; and a run can be cancelled though its spider no longer loads.
    event.clear()
    dashboard.do("crawl")
    wait_until(lambda: len(site.hits("/book/2")) == 2)
    dashboard.server.place.close()
    event.set()
    Path("spiders/shop.py").write_text("class Shop(")
    dashboard.wait_for("interrupted")
    assert "shop.py, line 1" in dashboard.get("overview")["faults"][0]
    assert "shop.py, line 1" in dashboard.post("command", spider="shop", command="resume")["error"]
    dashboard.do("cancel")
    dashboard.wait_for("cancelled")


def test_a_process_that_has_the_spider_does_the_work(serve, trotline, dashboard):
    site = serve(shop() | {"/book/2": [500, shop()["/book/2"]]})
    write_spider(site)
    trotline.start("watch", "--data", "data")
    dashboard.wait_for("incomplete")
    assert dashboard.spider()["schedule"]["kept"]
    dashboard.do("retry")
    assert dashboard.wait_for("complete")["run"]["number"] == 1
    assert len(site.hits("/book/2")) == 2


def test_run_now_keeps_the_limits_that_were_typed(serve, dashboard):
    site = serve(shop())
    main(["crawl", site.url + "/books", "--data", "data", "--delay", "0", "--max-pages", "1"])
    [name] = [each["name"] for each in dashboard.get("overview")["spiders"]]
    dashboard.do("crawl", name)
    assert dashboard.wait_for("limited", name)["run"]["number"] == 2


def test_a_spider_that_kills_its_worker_is_reported(serve, dashboard):
    write_spider(serve(shop()))
    with Path("spiders/shop.py").open("a") as file:
        file.write("    def parse(self, page):\n        __import__('os')._exit(7)\n")
    dashboard.do("crawl")
    assert "died with code 7" in dashboard.wait_for("interrupted")["trouble"]["lines"][0]


@pytest.mark.slow
def test_a_mended_spider_is_reparsed_and_a_suspect_run_accepted(serve, store, dashboard):
    site = serve(shop(books=12))
    write_spider(site)
    with Path("spiders/shop.py").open("a") as file:
        file.write("    def book(self, page, id):\n        yield 1 / 0\n")
    main(["crawl", "shop", "--data", "data"])
    assert [what for what, _ in dashboard.queue("review")] == ["unparsed"]
    write_spider(site)
    asked = len(site.log)
    dashboard.do("reparse")
    dashboard.wait_for("limited")  # its covers are still to fetch
    assert (dashboard.queue("review"), len(site.log)) == ({}, asked)

    wait_until(lambda: not is_crawling(store.folder, "shop"))
    main(["crawl", "shop", "--data", "data"])
    site.routes["/books"] = shop(books=1)["/books"]
    main(["crawl", "shop", "--data", "data"])
    assert "accept" in dashboard.wait_for("suspect")["actions"]
    dashboard.do("accept")
    assert dashboard.wait_for("complete")["entities"]["book"]["stored"] == 1
