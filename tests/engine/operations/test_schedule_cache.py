"""The tick's work, and closing's, grow with what is due or has changed, and not with what is stored."""

import pytest

from tests.harness import Faulty, Fleet
from tests.site import links
from tests.spiders import Seen, Walker
from trotline import Spider
from trotline.authoring.settings import settings_of
from trotline.engine.frontier import open_jobs
from trotline.engine.model.jobs import Job, QueuedJob
from trotline.engine.operations import control, schedule_cache
from trotline.engine.operations.schedule import tick
from trotline.engine.operations.schedule_cache import ScheduleCache


@pytest.fixture
def fleet(store, clock):
    return Fleet(Faulty(store), clock)


@pytest.fixture
def next_tick(fleet, clock):
    """Gives the calls that the tick made, and the number of rows that it asked for by key."""
    warm = ScheduleCache()

    def run(seconds=60):
        clock.sleep(seconds)
        fleet.store.calls.clear()
        tick(fleet.engine, {name: settings_of(spider) for name, spider in fleet.spiders.items()}, schedule_cache=warm)
        calls = fleet.store.calls
        return len(calls), sum(len(call[2]) for call in calls if call[0] == "get")

    return run


@pytest.mark.parametrize("spiders", [1, 200])
def test_spiders_that_are_not_due_cost_a_tick_one_read_in_all(fleet, next_tick, spiders):
    for number in range(spiders):
        fleet.add(Walker, f"s{number}", url="http://127.0.0.1:9/", every="0 0 1 1 *")
    next_tick()
    next_tick()
    assert next_tick() == (1, 1)


def test_a_spider_that_is_passed_over_still_starts_on_time(fleet, next_tick, serve):
    fleet.crawl(Walker, url=serve({"/": "<p>ok"}).url, every="5m")
    numbers = [next_tick() and fleet.reader.run().number for _ in range(6)]
    assert numbers == [1, 1, 1, 1, 2, 2]


def test_a_run_that_another_process_opens_is_seen_at_once_or_else_by_the_next_survey(fleet, next_tick):
    for name in ("told", "untold"):
        fleet.add(Walker, name, url="http://127.0.0.1:9/")
    next_tick()
    next_tick()
    schedule_cache.invalidate(fleet.engine)
    control.crawl(fleet.engine, "told", {})
    next_tick()
    assert fleet.reader.run("told").state == "running"
    next_tick(300)
    control.crawl(fleet.engine, "untold", {})
    next_tick(schedule_cache.REFRESH_EVERY)
    assert fleet.reader.run("untold").state == "running"


def test_host_queues_that_are_empty_or_wait_cost_a_tick_nothing_until_they_are_due(fleet, next_tick, clock):
    control.crawl(fleet.engine_with(Walker, url="http://127.0.0.1:9/"), "test", {})
    next_tick()
    next_tick()
    alone = next_tick()
    crawl, due = fleet.engine.context(fleet.reader.run()), open_jobs.micros(clock.now() + 400)
    entries = [QueuedJob(f"{n:024}", Job(f"http://127.0.0.1:{1000 + n}/", "parse"), due) for n in range(200)]
    open_jobs.put(crawl, entries)
    for entry in entries[100:]:
        fleet.data.frontier(open_jobs.host_queue_of(crawl.run, entry)).delete([entry.key])
    next_tick()
    assert (next_tick() <= (alone[0] + 3, alone[1] + 3), len(fleet.data.host_queues_of(crawl.run))) == (True, 101)
    offered = []
    fleet.offer = lambda _, host_queue: offered.append(host_queue)
    next_tick(240)
    assert len(offered) == 101


class Many(Spider):
    def parse(self, page):
        yield from (Seen(path=link, text=page.text("p")) for link in page.attrs("href", of="a"))


def entity_calls(fleet, method):
    return [call for call in fleet.store.calls if call[0] == method and call[1].startswith("entities/")]


def test_new_entities_are_not_read_first_and_a_few_old_ones_among_them_are_still_merged(fleet, serve):
    site = serve({"/": "<p>old</p>" + links("1", "2")})
    fleet.crawl(Many, url=site.url)
    site.routes["/"] = "<p>new</p>" + links(*map(str, range(100)))
    fleet.store.calls.clear()
    run = fleet.crawl(Many, url=site.url)
    assert sum(len(call[2]) for call in entity_calls(fleet, "get")) == 5 + 2
    assert (run.result.stats.entities["seen"].new, run.result.stats.entities["seen"].changed) == (98, 2)


def test_a_large_type_is_counted_from_the_entities_that_were_written(fleet, serve):
    site, found = serve(), []
    for count in (300, 300, 299, 301, 301):
        site.routes["/"] = "<p>ok</p>" + links(*map(str, range(count)))
        fleet.store.calls.clear()
        run = fleet.crawl(Many, url=site.url)
        entity_counts = run.result.stats.entities["seen"]
        found.append(
            (
                len(entity_calls(fleet, "scan")),
                entity_counts.stored,
                entity_counts.gone,
                round(run.result.row_bytes, -4),
            )
        )
    size = found[0][-1]
    assert found == [(2, 300, 0, size), (0, 300, 0, size), (0, 299, 1, size), (0, 301, 0, size), (0, 301, 0, size)]
