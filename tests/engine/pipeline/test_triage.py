import itertools
import socket
import time
from itertools import pairwise

import pytest

from tests.site import PNG, Reply, links
from tests.spiders import Walker, seen


def closed_port():
    with socket.socket() as sock:
        sock.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{sock.getsockname()[1]}"


def test_a_passing_failure_goes_through_the_dead_letters_with_growing_waits(fleet, serve):
    site = serve({"/": links("/a"), "/a": [503, 503, 503, "ok"]})
    assert fleet.crawl(Walker, url=site.url, delay=0, retry_after=5).result.verdict == "complete"
    assert [round(b.at - a.at) for a, b in pairwise(site.hits("/a"))] == [5, 20, 80]
    assert [letter.failure.cause for letter in fleet.dead] == ["HTTP 503 Service Unavailable"] * 3


def test_pages_out_of_tries_make_one_alert_between_them(fleet, serve):
    site = serve({"/": links("/a", "/b", "/c", "/d", "/ok"), "/a": 500, "/b": 500, "/c": 500, "/d": 400, "/ok": "ok"})
    run = fleet.crawl(Walker, url=site.url, retries=2)
    assert [len(site.hits(path)) for path in ("/a", "/b", "/c", "/d")] == [3, 3, 3, 1]
    assert (run.result.verdict, seen(fleet)) == ("incomplete", ["/", "/ok"])
    (alert,) = fleet.alerts
    assert "3 pages failed: HTTP 500" in alert.text
    assert site.url + "/d" in alert.text
    assert "trotline retry test --stack Test" in alert.text


@pytest.mark.parametrize(("status", "outcome"), [(404, "dead"), (410, "dead"), (401, "forbidden"), (403, "forbidden")])
def test_a_page_that_cannot_be_had_fails_nothing_unless_it_is_the_start(fleet, serve, status, outcome):
    site = serve({"/": links("/a"), "/a": status})
    assert fleet.crawl(Walker, url=site.url).result.verdict == "complete"
    assert fleet.errors()["/a"][0] == outcome
    assert fleet.crawl(Walker, url=site.url + "/a").result.verdict == "incomplete"
    assert len(site.hits("/a")) == 2


@pytest.mark.parametrize("incident", [503, lambda hit: None], ids=["503", "hangs up"])
def test_an_outage_spends_no_try_and_is_probed_at_growing_intervals(fleet, serve, clock, incident):
    pages = [f"/{n}" for n in range(8)]
    outage = []

    def answer(hit):
        if hit.path == "/2" and not outage:
            outage.append(clock.now())
        if outage and clock.now() < outage[0] + 100:
            return incident(hit) if callable(incident) else incident
        return links(*pages)

    site = serve({"*": answer})
    assert fleet.crawl(Walker, url=site.url, retries=0, delay=0.1).result.verdict == "complete"
    assert (len(seen(fleet)), fleet.dead, fleet.alerts) == (9, [], [])
    assert [round(b.at - a.at) for a, b in pairwise(site.hits("/robots.txt")[1:])] == [1, 2, 4, 8, 16, 32, 64]


def test_a_host_that_stays_down_pauses_the_run_with_one_alert_and_it_goes_on_later(fleet, serve, clock):
    back = clock.now() + 5000
    site = serve({"*": lambda hit: 502 if clock.now() < back else "ok"})
    run = fleet.crawl(Walker, url=site.url, retries=0)
    assert run.paused == {site.host: "it is down (robots.txt answered HTTP 502 Bad Gateway)"}
    assert set(site.paths()) == {"/robots.txt"}
    assert fleet.drain(patience=4000)["test"].result.verdict == "complete"
    assert [alert.subject for alert in fleet.alerts] == ["test: paused", "test: recovered"]


def test_a_dead_image_host_is_given_up(fleet, serve):
    dead = closed_port()
    site = serve({"/": "".join(f'<img src="http://{dead}/{n}.png">' for n in range(25))})
    run = fleet.crawl(Walker, url=site.url, hosts=[dead])
    assert (run.result.verdict, run.result.stats.outcomes, fleet.alerts) == (
        "complete",
        {"parsed": 1, "missing": 25},
        [],
    )
    assert fleet.errors()["/7.png"] == ("missing", "its host was given up: it is down (connection refused)")


def test_a_named_host_of_pages_is_waited_for(fleet, serve):
    dead = closed_port()
    run = fleet.crawl(Walker, url=serve({"/": links(f"http://{dead}/a")}).url, hosts=[dead])
    assert (run.is_open, list(run.paused)) == (True, [dead])


def test_a_busy_image_host_is_waited_for(fleet, serve):
    images = serve({"/i": [Reply(status=429, headers={"Retry-After": "900"}), Reply(PNG)]})
    site = serve({"/": f'<img src="{images.url}/i">'})
    assert fleet.crawl(Walker, url=site.url, hosts=[images.host], patience=1000).result.stats.outcomes["stored"] == 1


@pytest.mark.parametrize(
    ("status", "header", "least", "most"),
    [
        (429, {"Retry-After": "30"}, 30, 31),
        (503, {"Retry-After": "30"}, 30, 31),
        (429, {"Retry-After": "2.503"}, 3, 4),
        (429, {"Retry-After": "Tue, 01 Jan 2019 00:01:00 GMT", "Date": "Tue, 01 Jan 2019 00:00:00 GMT"}, 60, 61),
        (429, {"Retry-After": "1m0s"}, 1, 2),
        (429, {}, 1, 2),
    ],
)
def test_retry_after_pauses_the_whole_host(fleet, serve, status, header, least, most):
    site = serve({"/": links("/a", "/b"), "/a": [Reply(status=status, headers=header), "ok"], "/b": "ok"})
    run = fleet.crawl(Walker, url=site.url, delay=0, concurrency=1, retries=int(status == 503))
    refused = site.paths().index("/a")
    assert least <= site.log[refused + 1].at - site.log[refused].at < most
    assert (run.result.verdict, len(seen(fleet))) == ("complete", 3)


def test_an_absurd_retry_after_is_capped_and_the_operator_is_told(fleet, serve, clock):
    site = serve({"/": Reply(status=429, headers={"Retry-After": "9999999999"})})
    fleet.crawl(Walker, url=site.url)
    assert fleet.data.hosts.get(site.host).paused_until == pytest.approx(clock.now() + 6 * 3600, abs=5)
    assert "9999999999 s that was cut to 6 hours" in fleet.alerts[0].text
    fleet.crawl(Walker, url=site.url)
    assert len(site.hits("/")) == 1


def test_a_rate_limit_that_lets_some_through_never_pauses_the_run(fleet, serve):
    site = serve({"*": lambda hit: 429 if len(site.log) % 3 == 0 else links(*(f"/{n}" for n in range(40)))})
    assert fleet.crawl(Walker, url=site.url, retries=0).result.verdict == "complete"
    assert (len(seen(fleet)), fleet.alerts) == (41, [])


def test_pages_that_arrive_just_after_a_429_count_as_served(fleet, serve):
    turns = itertools.count(1)

    def limited(hit):
        if next(turns) % 4 == 0:
            return 429
        time.sleep(0.03)  # a refusal is quicker than a page
        return links(*(f"/{n}" for n in range(60)))

    assert fleet.crawl(Walker, url=serve({"*": limited}).url, retries=0, delay=0).result.verdict == "complete"
    assert (len(seen(fleet)), fleet.alerts) == (61, [])


def test_one_page_that_is_always_turned_away_costs_only_itself(fleet, serve):
    site = serve({"/": links("/a", "/b"), "/a": 429, "/b": "ok"})
    assert fleet.crawl(Walker, url=site.url, patience=4000).result.verdict == "incomplete"
    assert (seen(fleet), list(fleet.errors())) == (["/", "/b"], ["/a"])
