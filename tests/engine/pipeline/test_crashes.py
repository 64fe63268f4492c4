from contextlib import nullcontext
from unittest.mock import Mock

import pytest

from tests.harness import Crash, FakeClock, Faulty, Fleet
from tests.site import PNG, Reply, links, redirect
from tests.spiders import Shop, Walker, seen, shop
from trotline.engine.operations import control
from trotline.local.store import LocalStore


def crawl_with_a_crash(folder, clock, crash_at, spider, **settings):
    """Gives the fleet and the run, after a crash before that store call and whatever a stack would do next."""
    store = Faulty(LocalStore(folder), crash_at)
    fleet = Fleet(store, clock)
    try:
        run = fleet.crawl(spider, **settings)
    except Crash:
        store.crash_at = None
        fleet.restart()
        clock.sleep(130)
        if fleet.data.current_runs.get("test") is None:
            control.crawl(fleet.engine, "test", {})
        run = fleet.drain(patience=1000)["test"]
    return fleet, run


@pytest.mark.parametrize("limits", [{}, {"max_pages": 3}, {"max_items": 2}], ids=str)
@pytest.mark.slow
def test_a_crash_before_any_store_call_loses_nothing(tmp_path, serve, limits):
    clock = FakeClock()
    images = serve({"*": Reply(PNG)})
    site = serve(now=clock.now)
    settings = {"url": site.url + "/books", "hosts": [images.host], "retries": 1, "concurrency": 1, **limits}

    def attempt(crash_at):
        site.routes = shop(books=3, per_page=3)
        site.routes |= {
            "/book/2": [503, site.routes["/book/2"]],
            "/book/3": 500,
            "/cover/1": redirect(images.url + "/i"),
        }
        site.log.clear()
        fleet, run = crawl_with_a_crash(tmp_path / str(crash_at), clock, crash_at, Shop, **settings)
        assert min(site.gaps()) >= 1, crash_at
        alerts = {alert.text for alert in fleet.alerts}
        # A page that was cut short by `max_items` is not counted if the crash comes just after that.
        counts = (run.result.stats, alerts) if "max_items" not in limits else None
        return fleet, (fleet.entities(), fleet.errors(), run.result.verdict, run.limits, counts)

    fleet, undisturbed = attempt(None)
    calls = len(fleet.store.calls)
    assert calls > 50
    assert fleet.entities()[0]["cover"]["type"] == "image/png"
    for crash_at in range(1, calls + 1):
        assert attempt(crash_at)[1] == undisturbed, crash_at


@pytest.mark.parametrize("in_between", ["Emma", "A slip"])
def test_a_crash_leaves_an_unchanged_entity_as_it_was(fleet, serve, monkeypatch, in_between):
    """Its page has changed elsewhere, and may have said something else to the attempt that crashed."""
    listing = '<li class="book" data-id="1"><a>{}</a></li><p>{}'.format
    site = serve({"/": [listing("Emma", "old"), listing(in_between, "new"), listing("Emma", "new")]})
    fleet.crawl(Shop, url=site.url)
    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(fleet.store, "atomic", nullcontext)
        patch.setattr("trotline.engine.pipeline.commit._write_pages", Mock(side_effect=Crash))
        fleet.do("crawl")
    fleet.drain()
    ((_, book),) = fleet.data.entities("test", "book").items()
    assert [(claim.values["title"], claim.run) for claim in book.claims] == [("Emma", 1)]


def test_an_entity_that_only_a_crashed_attempt_saw_goes_when_its_run_ends(fleet, serve, monkeypatch):
    def listing(*ids):
        return "".join(f'<li class="book" data-id="{id}"><a>Book {id}</a></li>' for id in ids)

    site = serve({"/": [listing(1, 2), listing(1, 3), listing(1, 3)]})
    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(fleet.store, "atomic", nullcontext)
        patch.setattr("trotline.engine.pipeline.commit._write_pages", Mock(side_effect=Crash))
        fleet.crawl(Shop, url=site.url)
    fleet.drain()
    assert [book["id"] for book in fleet.entities()] == [1, 3]


def test_a_page_that_kills_its_worker_costs_only_itself(fleet, serve):
    class Deadly(Walker):
        def check(self, page):
            if page.text("p") == "poison":
                raise Crash

    site = serve({"/": links("/a", "/b", "/c"), "/b": "<p>poison", "*": "ok"})
    control.crawl(fleet.engine_with(Deadly, url=site.url, retries=0), "test", {})
    for _ in range(20):
        try:
            fleet.drain()
        except Crash:
            fleet.restart()
    assert seen(fleet) == ["/", "/a", "/c"]
    assert fleet.errors() == {"/b": ("failed", "its worker crashed or ran out of time")}


@pytest.mark.parametrize(("command", "run_and_data_version"), [("crawl", (2, 2)), ("retry", (1, 2))])
def test_a_command_whose_write_is_sent_twice_takes_effect_once(fleet, serve, command, run_and_data_version):
    """The workers have finished the run by the time that the write comes again, and loses to itself."""

    def sent_twice(*arguments):
        del fleet.store.swap
        fleet.store.swap(*arguments)
        fleet.drain()
        return False

    fleet.crawl(Walker, url=serve({"/": "ok"}).url)
    fleet.store.swap = sent_twice
    run = fleet.do(command)
    assert (run.number, run.data_version) == run_and_data_version


def test_a_lost_dead_letter_only_delays_its_page(fleet, serve, monkeypatch):
    monkeypatch.setattr(fleet, "dead_letters", lambda crawl, letters: None)
    assert fleet.crawl(Walker, url=serve({"/": [500, "ok"]}).url, patience=1000).result.verdict == "complete"
