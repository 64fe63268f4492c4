"""The clock was ahead, and has been put right."""

import time

import pytest

from tests.harness import FakeClock, Fleet, wait_until
from tests.site import PNG, Reply, links
from tests.spiders import Walker
from trotline.authoring.settings import settings_of
from trotline.engine.operations.schedule import tick
from trotline.engine.operations.schedule_cache import ScheduleCache
from trotline.local.reloading import Spiders
from trotline.local.runner import Runner
from trotline.local.targets import Target

YEAR = 365 * 86400


def runs_after(fleet, minutes, schedule_cache=None):
    for _ in range(minutes):
        tick(fleet.engine, {"test": settings_of(fleet.spiders["test"])}, schedule_cache=schedule_cache)
        run = fleet.drain(patience=20)["test"]
        fleet.clock.sleep(60)
    return run.number


@pytest.mark.parametrize("remembers", [False, True])
@pytest.mark.parametrize("settings", [{"every": "1h"}, {"every": "0 6 * * *"}, {"every": "1m", "min_interval": "1h"}])
def test_a_run_in_the_future_is_followed_by_one_run(fleet, serve, clock, settings, remembers):
    schedule_cache = ScheduleCache() if remembers else None
    fleet.crawl(Walker, url=serve({"/": "ok"}).url, delay=0, **settings)
    assert runs_after(fleet, 2, schedule_cache) == 1
    clock._now -= YEAR
    assert runs_after(fleet, 5, schedule_cache) == 2


def test_a_file_that_was_fetched_in_the_future_is_not_taken_on_trust(fleet, serve, clock):
    site = serve({"/": '<img src="/a.png">', "/a.png": Reply(PNG, type="image/png")})
    fleet.crawl(Walker, url=site.url)
    clock._now -= YEAR
    for _ in range(2):
        fleet.crawl(Walker, url=site.url)
    assert len(site.hits("/a.png")) == 2


def test_a_batch_ends_when_the_clock_is_set_back_under_it(store, serve):
    clock = FakeClock(time.time() + YEAR)

    def set_back(_):
        wait_until(lambda: site.hits("/a")[0].at + 0.2 < time.time())  # the crawler notes when it sent the request
        clock._now -= YEAR
        return "ok"

    site, fleet = serve({"/": links("/a", "/b"), "/a": set_back, "/b": "ok"}), Fleet(store, clock)
    fleet.crawl(Walker, url=site.url, delay=0.1, concurrency=1)
    assert clock.now() < time.time() + 3600
    with Runner(store, Spiders([Target(fleet.spiders["test"])])) as runner:
        assert runner.drain(["test"])[0].result.verdict == "complete"


def test_a_small_step_back_starts_no_run(fleet, serve, clock):
    fleet.crawl(Walker, url=serve({"/": "ok"}).url, every="1h")
    clock._now -= 120
    assert runs_after(fleet, 5) == 1


def test_a_cron_spider_that_was_first_seen_in_the_future_starts_at_its_next_match(fleet, serve, clock):
    fleet.add(Walker, url=serve({"/": "ok"}).url, every="20 * * * *")  # the clock begins at 13 minutes past
    assert runs_after(fleet, 1) == 0
    clock._now -= YEAR
    assert (runs_after(fleet, 3), runs_after(fleet, 7)) == (0, 1)


def test_an_alert_in_the_future_holds_back_no_other(fleet, serve, clock):
    site = serve({"/": links("/a"), "/a": [400, "ok", 400, "ok"]})
    for _ in range(2):
        fleet.crawl(Walker, url=site.url)
    clock._now -= YEAR
    for _ in range(2):
        fleet.crawl(Walker, url=site.url)
    assert [alert.subject for alert in fleet.alerts] == ["test: pages failed", "test: recovered"] * 2


@pytest.mark.parametrize("answer", [Reply(status=429, headers={"Retry-After": "3600"}), 500], ids=["pause", "retry"])
def test_a_run_that_was_left_open_in_the_future_goes_on(store, serve, answer):
    other = serve({"/": "ok"})
    site = serve({"/": links("/a", other.url), "/a": [answer, "ok"]})
    fleet = Fleet(store, FakeClock(time.time() + YEAR))
    settings = {"hosts": [other.host], "delay": 0, "retry_after": 600, "max_time": "2h"}
    assert fleet.crawl(Walker, url=site.url, **settings).is_open
    with Runner(store, Spiders([Target(fleet.spiders["test"])])) as runner:
        (run,) = runner.drain(["test"])
    assert (run.result.verdict, len(site.hits("/a"))) == ("complete", 2)
    assert run.started < run.result.finished < run.deadline < time.time() + 7200
