import threading
import time
from unittest.mock import Mock

import pytest

from tests.harness import wait_until
from tests.site import PNG, Reply, links, redirect
from tests.spiders import Walker, seen
from trotline.engine.fetch.host_lease import HostLease
from trotline.engine.http.robots_rules import Rules
from trotline.engine.model.hosts import Host
from trotline.engine.operations import control
from trotline.engine.storage.store import StoreError


def many(count=12, **routes):
    return {"/": links(*(f"/{n}" for n in range(count))), "/robots.txt": 404, "*": "ok", **routes}


def test_requests_start_a_second_apart_by_default_robots_and_redirects_included(fleet, serve):
    site = serve(many() | {"/3": redirect("/elsewhere")})
    fleet.crawl(Walker, url=site.url, concurrency=1)
    assert len(site.log) == 15
    assert 1 <= min(site.gaps()) <= max(site.gaps()) < 1.1


def test_two_spiders_on_a_host_keep_the_longer_of_their_delays(fleet, serve):
    site = serve(many(30))
    for name, delay in (("slow", 2), ("fast", 0)):
        fleet.add(Walker, name, url=site.url, delay=delay, concurrency=1, headers={"User-Agent": name})
    for name in fleet.spiders:
        control.crawl(fleet.engine, name, {})
    fleet.drain()
    slow = [n for n, hit in enumerate(site.log) if hit.headers["user-agent"] == "slow"]
    assert slow[-1] - slow[0] > len(slow) + 10  # the other spider's requests came in between
    assert min(site.gaps()[slow[0] : slow[-1]]) >= 2


def test_a_spider_whose_run_is_over_no_longer_slows_a_host(fleet, serve):
    site = serve(many())
    fleet.crawl(Walker, "slow", url=site.url, delay=5)
    site.log.clear()
    fleet.crawl(Walker, "fast", url=site.url, delay=0)
    assert sum(site.gaps()) < 1


@pytest.mark.parametrize(("asked", "own", "kept"), [(2.5, 0, 2.5), (0.5, 2, 2), (200, 1, 200)])
def test_crawl_delay_raises_the_delay_and_never_lowers_it(fleet, serve, asked, own, kept):
    site = serve(many(5) | {"/robots.txt": f"User-agent: *\nCrawl-delay: {asked}"})
    assert fleet.crawl(Walker, url=site.url, delay=own, concurrency=1).result.verdict == "complete"
    assert kept <= min(site.gaps()) <= max(site.gaps()) < kept + 0.1


def test_a_redirect_to_another_host_meets_that_hosts_robots_and_delay(fleet, serve):
    other = serve({"/robots.txt": "User-agent: *\nCrawl-delay: 7\nDisallow: /private", "*": "ok"})
    site = serve(
        {"/": links("/a", "/b", "/private"), "/robots.txt": 404, "*": lambda hit: redirect(other.url + hit.path)}
    )
    fleet.crawl(Walker, url=site.url, hosts=[other.host], concurrency=1)
    assert other.paths() == ["/robots.txt", "/a", "/b"]
    assert min(other.gaps()) >= 7


def test_robots_txt_that_redirects_to_another_host_keeps_that_hosts_delay(fleet, serve):
    other = serve({"/robots.txt": "User-agent: *\nCrawl-delay: 7", "*": "ok"})
    site = serve({"/robots.txt": redirect(other.url + "/robots.txt"), "*": "ok"})
    for name, url in (("first", other.url), ("second", site.url), ("first", other.url)):
        fleet.crawl(Walker, name, url=url, delay=3, hosts=[other.host])
    assert len(other.log) == 5
    assert (other.gaps()[1] >= 7, min(other.gaps()) >= 3) == (True, True)


def test_a_login_at_another_host_waits_until_the_worker_there_has_left(fleet, serve):
    class Member(Walker):
        def login(self, session):
            session.get(other.url + "/door")

    other, site = serve({"*": "ok"}), serve({"*": "ok"})
    leaves = fleet.clock.now() + 40
    fleet.data.hosts.put({other.host: Host(busy=True, lease_until=leaves)})
    assert fleet.crawl(Member, url=site.url, hosts=[other.host]).result.verdict == "complete"
    assert [hit.at >= leaves + 1 for hit in other.log] == [True]


def test_a_write_that_fails_does_not_take_a_host_from_the_worker_that_has_it(fleet, serve, monkeypatch):
    run = fleet.crawl(Walker, url=serve({"/": "ok"}).url)
    fleet.as_on_a_stack()
    crawl, until = fleet.engine.context(run), fleet.engine.invocation.deadline
    first, second = HostLease(crawl, "a.test"), HostLease(crawl, "a.test")
    assert first.acquire(until)
    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setattr(fleet.store, "swap", Mock(side_effect=StoreError))
        second.acquire(until - 1)
    assert not second.acquire(until - 2)


def test_a_host_is_not_held_up_by_a_clock_that_was_a_year_ahead(fleet, serve, clock):
    site = serve({"*": "ok"})
    fleet.crawl(Walker, url=site.url)
    clock._now -= 365 * 86400
    assert fleet.crawl(Walker, url=site.url).result.verdict == "complete"
    assert site.paths() == ["/robots.txt", "/"] * 2


def test_requests_overlap_up_to_concurrency(fleet, serve):
    open_now, most, lock = 0, 0, threading.Lock()

    def slow(hit):
        nonlocal open_now, most
        with lock:
            open_now += 1
            most = max(most, open_now)
        wait_until(lambda: most >= 3)
        time.sleep(0.1)  # in which a fourth would come
        with lock:
            open_now -= 1
        return "ok"

    fleet.crawl(Walker, url=serve(many(9) | {"*": slow}).url, delay=0, concurrency=3)
    assert most == 3


@pytest.mark.parametrize(
    ("answer", "allowed"),
    [
        ("User-agent: *\nDisallow: /a", False),
        (Reply(b"\xef\xbb\xbfUser-agent: *\r\nDisallow: /a\r\n"), False),
        ("User-agent: Trotline\nDisallow: /a\n\nUser-agent: *\nAllow: /", False),
        ("User-agent: Trotline/0.1\nDisallow: /a", False),
        ("User-agent: trot\nDisallow: /", True),
        ("User-agent: *\nDisallow: /*.png$\nDisallow: /a", False),
        ("User-agent: *\nDisallow: /a\n" + "# padding\n" * 200_000, False),
        (redirect("/moved.txt"), False),
        (redirect("/robots.txt"), True),
        ("<html><body>Welcome</body></html>", True),
        (404, True),
        (403, True),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_robots_txt_is_obeyed(fleet, serve, answer, allowed):
    site = serve({"/robots.txt": answer, "/moved.txt": "User-agent: *\nDisallow: /a", "/": links("/a"), "/a": "ok"})
    assert fleet.crawl(Walker, url=site.url).result.verdict == "complete"
    assert ("/a" in site.paths()) == allowed
    assert fleet.errors() == ({} if allowed else {"/a": ("forbidden", "robots.txt forbids it")})


def test_robots_txt_covers_images_and_fails_a_forbidden_start(fleet, serve):
    site = serve({"/robots.txt": "User-agent: *\nDisallow: /i", "/": '<img src="/i">', "/i": Reply(PNG)})
    assert fleet.crawl(Walker, url=site.url).result.verdict == "complete"
    assert fleet.crawl(Walker, url=site.url + "/i").result.verdict == "incomplete"
    assert not site.hits("/i")


def test_robots_txt_can_be_ignored_even_when_it_fails(fleet, serve):
    site = serve({"/robots.txt": 500, "/": links("/a", "/b"), "/a": "ok", "/b": 500})
    fleet.crawl(Walker, url=site.url, robots=False)
    assert (seen(fleet), fleet.errors()["/b"][0]) == (["/", "/a"], "failed")


def test_a_renamed_agent_follows_its_own_group_or_else_trotlines():
    text = "User-agent: archiver\nDisallow: /a\n\nUser-agent: trotline\nDisallow: /b\n"
    assert not Rules(text, "Mozilla/5.0 (compatible; Archiver/2.0)").allow("http://x/a")
    assert Rules(text, "Archiver/2.0").allow("http://x/b")
    assert not Rules(text, "Other/1.0").allow("http://x/b")


def test_a_delay_that_is_learned_counts_from_whatever_a_sharer_may_have_sent(fleet, clock):
    engine = fleet.engine_with(Walker, url="http://a.test/", delay=0)
    lease = HostLease(engine.context(control.crawl(engine, "test")), "a.test")
    assert lease.acquire(clock.now() + 60)
    lease.host.last = clock.now()
    clock.sleep(1)
    learned = clock.now()
    lease.ask_for(3)
    assert lease.acquire(clock.now() + 60)
    assert lease.ready_at >= learned + 3
