from datetime import datetime

import pytest

from tests.site import Reply
from tests.spiders import Walker
from trotline.authoring.errors import SpiderError
from trotline.authoring.settings import settings_of
from trotline.engine.core.loaded_spider import configure
from trotline.engine.model.runs import Run
from trotline.engine.operations.schedule import next_start, tick


def minutes(fleet, count):
    """Tick twice each minute, and give the starts of the runs."""
    for minute in range(count):
        begun = fleet.clock.now()
        for _ in range(2):
            tick(fleet.engine, {name: settings_of(spider) for name, spider in fleet.spiders.items()})
            fleet.drain(patience=20)
        fleet.clock.sleep(begun + 60 + (-1) ** minute * 0.5 - fleet.clock.now())
    return [run.started for _, run in fleet.data.runs("test").items()]


def test_an_interval_starts_at_once_and_does_not_drift(fleet, serve):
    fleet.add(Walker, url=serve({"/": "ok"}).url, every="5m")
    starts = minutes(fleet, 21)
    assert [round((start - starts[0]) / 60) for start in starts] == [0, 5, 10, 15, 20]


def test_min_interval_counts_from_the_end_of_a_run(fleet, serve):
    fleet.add(Walker, url=serve({"/": "ok"}).url, every="1m", min_interval="3m", delay=10)
    starts = minutes(fleet, 9)
    assert [round((start - starts[0]) / 60) for start in starts] == [0, 4, 8]


@pytest.mark.parametrize(
    ("zone", "deployed", "expected"),
    [
        ("UTC", "2024-07-01T05:30:10Z", "2024-07-01T06:00:10Z"),
        ("America/New_York", "2024-07-01T09:30:10Z", "2024-07-01T10:00:10Z"),
        ("America/New_York", "2024-12-01T10:30:10Z", "2024-12-01T11:00:10Z"),
    ],
)
def test_cron_goes_by_the_spiders_zone(fleet, serve, clock, zone, deployed, expected):
    clock.sleep(datetime.fromisoformat(deployed).timestamp() - clock.now())
    fleet.add(Walker, url=serve({"/": "ok"}).url, every="0 6 * * *", timezone=zone)
    assert minutes(fleet, 100) == [pytest.approx(datetime.fromisoformat(expected).timestamp(), abs=2)]


@pytest.mark.parametrize(
    ("every", "schedule_base", "expected"),
    [
        ("30 1 * * *", "2025-11-02T01:30:05-04:00", "2025-11-03T01:30:00-05:00"),
        ("30 1 * * *", "2025-11-02T01:10:00-05:00", "2025-11-03T01:30:00-05:00"),
        ("0 * * * *", "2025-11-02T01:00:05-04:00", "2025-11-02T01:00:00-05:00"),
        ("30 2 * * *", "2025-03-08T02:30:05-05:00", "2025-03-09T03:00:00-04:00"),
    ],
)
def test_daylight_saving_neither_repeats_nor_skips_a_run(every, schedule_base, expected):
    settings = settings_of(
        configure(Walker(), {"url": "http://a.test/", "name": "a", "every": every, "timezone": "US/Eastern"})
    )
    at = datetime.fromisoformat(schedule_base).timestamp()
    assert next_start(settings, Run("a", 1, "done", at, at)) == datetime.fromisoformat(expected).timestamp()


def test_no_run_starts_while_one_is_open(fleet, serve):
    fleet.add(Walker, url=serve({"/": Reply(status=429, headers={"Retry-After": "900"})}).url, every="1m")
    assert minutes(fleet, 10) == []
    assert fleet.data.current_runs.get("test").number == 1


def test_a_spider_without_every_waits_to_be_asked(fleet, serve):
    site = serve({"/": "ok"})
    fleet.add(Walker, url=site.url)
    assert (minutes(fleet, 3), site.log, fleet.reader.status()["state"]) == ([], [], "never run")


def test_the_run_of_a_removed_spider_is_ended(fleet, serve):
    def nowhere(run):
        raise SpiderError("the stack has no spider named test")

    fleet.add(Walker, url=serve({"/": Reply(status=429, headers={"Retry-After": "100"})}).url, every="1m")
    minutes(fleet, 1)
    fleet.restart()
    fleet.use(find_spider=nowhere)
    tick(fleet.engine, {})
    assert fleet.reader.status()["state"] == "incomplete"
