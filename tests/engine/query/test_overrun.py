import pytest

from tests.site import Reply, links
from trotline import Entity, Request, Spider, field, follow
from trotline.engine.fetch import trust
from trotline.engine.operations import control
from trotline.engine.query.overrun import origins_in, overrun_of
from trotline.engine.storage.data import counters

PAGES = 30


class Note(Entity):
    url: str = field(key=True)


class Notes(Spider):
    """A first crawl takes five minutes."""

    delay = 10
    every = "2m"

    def parse(self, page):
        yield follow([Request(link["href"], stamp=link.attr("title")) for link in page.all("a")], self.note)

    def note(self, page):
        yield Note(url=page.url)


def listing(stamp=None):
    return "".join(f"<a href=/{n}{f' title={stamp}' if stamp else ''}>a</a>" for n in range(PAGES))


@pytest.fixture
def site(serve):
    return serve({"/robots.txt": 404, "/": listing(), "*": "<p>note"})


def overrun(fleet):
    run = fleet.reader.run()
    return overrun_of(fleet.data, run, run.timetable)


def test_pages_without_stamps_overrun_a_schedule_that_is_shorter_than_their_delays(fleet, site):
    fleet.crawl(Notes, url=site.url)
    assert overrun(fleet) == (site.url.removeprefix("http://"), 31, 10, False, 310, 120, None)


@pytest.mark.parametrize(
    ("every", "interval"),
    [("6m", None), (None, None), ("*/5 * * * *", 300), ("*/5 9-17 * * *", 300), ("0 6 * * *", None)],
)
def test_the_schedule_may_be_an_interval_or_cron(fleet, site, every, interval):
    fleet.crawl(Notes, url=site.url, every=every)
    assert getattr(overrun(fleet), "interval", None) == interval


@pytest.mark.parametrize(("robots", "delay"), [(True, 20), (False, None)])
def test_crawl_delay_counts_if_it_is_obeyed(fleet, site, robots, delay):
    site.routes["/robots.txt"] = "User-agent: *\nCrawl-delay: 20"
    fleet.crawl(Notes, url=site.url, delay=1, robots=robots)
    found = overrun(fleet)
    assert (found and found.is_crawl_delay and found.delay) == delay


@pytest.mark.parametrize(("stamp", "max_age"), [("a", "7d"), (None, ("1d", "60d"))])
def test_a_long_first_crawl_whose_recrawls_will_be_short_is_no_overrun(fleet, site, stamp, max_age):
    site.routes["/"] = listing(stamp)
    for _ in range(2):
        fleet.crawl(Notes, url=site.url, max_age=max_age)
        assert overrun(fleet) is None


@pytest.mark.parametrize("max_age", ["3m", "5m", "1h"])
def test_the_forecast_for_stamped_pages_is_what_later_runs_do(fleet, site, max_age, monkeypatch):
    # A page's share of `max_age` follows from its id, which has the site's port in it. These are spread evenly.
    ids, span = {}, trust.span
    monkeypatch.setattr(
        trust, "span", lambda age, id, quiet=0: span(age, f"{ids.setdefault(id, len(ids)) * 157 % 256:02x}", quiet)
    )
    site.routes["/"] = listing("a")
    run = fleet.crawl(Notes, url=site.url, max_age=max_age, every="1m")
    forecast, lengths = overrun(fleet), []
    for _ in range(12):
        fleet.clock.sleep(run.started + 60 - fleet.clock.now())
        run = fleet.crawl(Notes, url=site.url, max_age=max_age, every="1m")
        lengths.append(run.result.took)
    if max_age == "3m":  # less than one pass, so stamps gain little
        assert (forecast.takes, forecast.max_age) == (pytest.approx(sum(lengths) / len(lengths), rel=0.3), 180)
    assert (forecast is not None) == (sum(lengths) / len(lengths) > 60)


@pytest.mark.parametrize(("since_last", "overruns"), [(0, True), (86400, False)])
def test_stamps_that_changed_count_unless_they_had_a_long_break_to_do_so(fleet, site, since_last, overruns):
    for stamp in "ab":
        site.routes["/"] = listing(stamp)
        fleet.crawl(Notes, url=site.url, every="4m")
        fleet.clock.sleep(since_last)
    assert (overrun(fleet) is not None) == overruns


def test_a_pause_is_no_overrun(fleet, site):
    control.crawl(fleet.engine_with(Notes, url=site.url, every="6m"), "test", {})
    fleet.do("pause")
    fleet.clock.sleep(86400)
    assert overrun(fleet) is None
    assert (fleet.do("resume").result.took > 86400, overrun(fleet)) == (True, None)


def test_a_run_with_limits_or_a_delay_of_its_own_hides_nothing(fleet, site):
    fleet.add(Notes, url=site.url)
    for options in ({"delay": 0}, {"max_pages": 2}):
        fleet.do("crawl", options=options)
        assert overrun(fleet).takes == 310
    assert fleet.do("reparse") and overrun(fleet).takes == 310


def test_an_open_run_overruns_once_its_requests_so_far_do(fleet, site):
    site.routes["/"] = links(*(f"/{n}" for n in range(25)), "/more")
    site.routes["/more"] = Reply("", status=429, headers={"Retry-After": "3600"})
    assert fleet.crawl(Notes, url=site.url).is_open
    assert overrun(fleet).takes > 120


def test_hosts_are_crawled_side_by_side_and_only_a_few_are_counted(fleet, serve):
    urls = [serve({"/robots.txt": 404, "/": links("/1"), "*": "<p>note"}).url for _ in range(14)]
    run = fleet.crawl(Notes, url=urls)
    assert (overrun(fleet), len(origins_in(fleet.store.counts(counters(run))))) == (None, 12)
