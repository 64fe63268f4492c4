from contextlib import suppress

import pytest

from tests.harness import Crash
from tests.site import Reply, links
from tests.spiders import Walker
from trotline.authoring.settings import settings_of
from trotline.engine.model.jobs import Lease
from trotline.engine.operations import control
from trotline.engine.operations.schedule import tick
from trotline.engine.operations.schedule_cache import ScheduleCache

HOUR = 3600


def ticks(fleet, count, apart=HOUR, work=True):
    for _ in range(count):
        tick(fleet.engine, {name: settings_of(spider) for name, spider in fleet.spiders.items()})
        if work:
            fleet.drain(patience=60, review=False)
        fleet.clock.sleep(apart)
    return [alert.subject for alert in fleet.alerts]


@pytest.mark.slow
def test_one_cause_across_spiders_is_one_alert_a_day_and_then_a_recovery(fleet, serve):
    site = serve({"/": links("/a"), "/a": 500})
    for name in ("one", "two", "three"):
        fleet.add(Walker, name, url=site.url, every="1h", retries=0)
    assert ticks(fleet, 23) == ["3 spiders: pages failed"]
    for words in ("Stack Test", site.url + "/a", "trotline retry two --stack Test"):
        assert words in fleet.alerts[0].text
    assert len(ticks(fleet, 3)) == 2
    site.routes["/a"] = "ok"
    assert ticks(fleet, 30)[2:] == ["3 spiders: recovered"]


def test_a_spider_that_flaps_does_not_alert_with_each_run(fleet, serve):
    fleet.add(Walker, url=serve({"/": links("/a"), "/a": [500, "ok"] * 10}).url, every="1h", retries=0)
    assert ticks(fleet, 20) == ["test: pages failed", "test: recovered", "test: pages failed"]


def test_another_kind_of_trouble_is_told_at_once(fleet, serve):
    class Fragile(Walker):
        def check(self, page):
            assert page.text() != "odd"

    fleet.add(Fragile, url=serve({"/": links("/a"), "/a": [500, "odd"]}).url, every="1h", retries=0)
    assert ticks(fleet, 4) == ["test: pages failed", "test: pages could not be parsed"]


def test_an_old_trouble_is_not_repeated_while_the_next_run_is_open(fleet, serve):
    fleet.add(Walker, url=serve({"/": links("/a"), "/a": [500, "ok"]}).url, every="2d", retries=0)
    assert ticks(fleet, 48) == ["test: pages failed"]
    assert ticks(fleet, 3, apart=60, work=False) == ["test: pages failed"]
    assert ticks(fleet, 2) == ["test: pages failed", "test: recovered"]


@pytest.mark.parametrize("crash_at", [1, 2])
def test_a_message_that_was_sent_and_not_recorded_is_put_right(fleet, serve, monkeypatch, crash_at):
    """By the next tick the spider has recovered, or has failed again."""

    def send(alert):
        fleet.alerts.append(alert)
        if len(fleet.alerts) == crash_at:
            raise Crash

    monkeypatch.setattr(fleet, "alert", send)
    fleet.add(Walker, url=serve({"/": links("/a"), "/a": [500, "ok", 500]}).url, retries=0)
    for _ in range(3):
        with suppress(Crash):
            fleet.do("crawl")
    assert [each.subject for each in fleet.alerts] == ["test: pages failed", "test: recovered", "test: pages failed"]


def test_an_alert_that_had_to_wait_for_a_dead_workers_lease_goes_at_the_next_tick(fleet, serve):
    fleet.add(Walker, url=serve({"/": 500}).url, retries=0)
    control.crawl(fleet.engine, "test", {})
    fleet.drain(review=False)
    fleet.data.leases.put({"alerts": Lease("dead", fleet.clock.now() + 30)})
    schedule_cache, sent = ScheduleCache(), []
    for _ in range(2):
        fleet.as_on_a_stack()
        tick(fleet.engine, {"test": settings_of(fleet.spiders["test"])}, schedule_cache=schedule_cache)
        sent.append(len(fleet.alerts))
        fleet.clock.sleep(60)
    assert sent == [0, 1]


def test_a_trial_run_does_not_count_as_a_recovery(fleet, serve):
    fleet.crawl(Walker, url=serve({"/": links("/a"), "/a": 500}).url, retries=0)
    fleet.do("crawl", options={"max_pages": 1})
    assert len(fleet.alerts) == 1


@pytest.mark.parametrize("warm", [None, ScheduleCache], ids=["laptop", "stack"])
def test_a_spider_alerts_for_a_pause_that_another_met(fleet, serve, warm):
    site = serve({"/": [Reply("", status=429, headers={"Retry-After": "7200"}), "ok"]})
    fleet.crawl(Walker, "first", url=site.url)
    fleet.add(Walker, "second", url=site.url, every="1d")
    for _ in range(2):
        tick(fleet.engine, {"second": settings_of(fleet.spiders["second"])}, schedule_cache=warm and warm())
    assert ([alert.subject for alert in fleet.alerts], len(site.hits("/"))) == (["first: paused", "second: paused"], 1)
    fleet.drain(patience=3 * HOUR)
    assert fleet.alerts[-1].subject == "2 spiders: recovered"


def test_a_run_that_has_stopped_moving_alerts(fleet, serve):
    site = serve({"/": "ok"})
    fleet.add(Walker, url=site.url, every="1d")
    assert ticks(fleet, 14, apart=60, work=False) == []
    assert ticks(fleet, 10, apart=60, work=False) == ["test: run has stopped moving"]
    assert site.url in fleet.alerts[0].text
    assert ticks(fleet, 2, apart=60)[1:] == ["test: recovered"]


def test_a_run_that_waits_as_it_was_told_or_is_paused_by_hand_has_not_stopped_moving(fleet, serve):
    fleet.add(Walker, url=serve({"/robots.txt": "User-agent: *\nCrawl-delay: 3000", "/": "ok"}).url, every="1d")
    assert ticks(fleet, 40, apart=60) == []
    control.pause(fleet.data, "test")
    assert ticks(fleet, 80) == []


def test_a_scheduled_run_that_did_not_start_alerts(fleet, serve):
    site = serve({"/": "ok"})
    fleet.add(Walker, url=site.url, every="1h")
    assert ticks(fleet, 2, apart=5 * HOUR)[0] == "test: scheduled run did not start"
    assert site.url in fleet.alerts[0].text


def test_a_run_that_keeps_the_next_from_starting_alerts(fleet, serve):
    slow = {"/robots.txt": "User-agent: *\nCrawl-delay: 600", "/": links(*(f"/{n}" for n in range(50))), "*": Reply()}
    fleet.add(Walker, url=serve(slow).url, every="1h")
    assert ticks(fleet, 15, apart=600) == ["test: scheduled run did not start"]
    assert "run 1 is still open" in fleet.alerts[0].text
